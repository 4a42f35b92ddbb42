from tests.unit.convert.conftest import azure, katib, wandb  # noqa: F401
