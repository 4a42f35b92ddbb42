"""Describes an attempt to whatever starts its trainer as a process."""

from sweepjob.api.base import Json
from sweepjob.api.spec import SweepSpec
from sweepjob.engine.executor import Attempt
from sweepjob.launch import wandb_config
from sweepjob.launch.commands import Trainer
from sweepjob.launch.launcher import Launcher
from sweepjob.metrics.settings import CollectorSettings
from sweepjob.process.order import Order
from sweepjob.search.space import Space
from sweepjob.values.placeholders import PLACEHOLDER


class Orders:
    """Serves one version of a sweep's spec. Raises ManifestError."""

    def __init__(self, spec: SweepSpec, grace_seconds: float) -> None:
        self._spec, self._grace_seconds = spec, grace_seconds
        self._launcher = Launcher(spec.trial, Space(spec.search_space))
        self._varying = varying_variables(Trainer.find(spec.trial).container)

    def order(self, attempt: Attempt, outputs: str, resume_from: str | None) -> Order:
        _, container = self._launcher.render(attempt, outputs, resume_from)
        ours = [variable["name"] for variable in container["env"] if variable["name"].startswith("SWEEP_")]
        return Order(
            command=[*container["command"], *container.get("args", ())],
            variables=container["env"],
            varying=[*ours, *self._varying],
            files={wandb_config.VARIABLE: (wandb_config.FILE_NAME, wandb_config.text(attempt.parameters))},
            collector=CollectorSettings.of(self._spec, attempt.trial),
            outputs=outputs,
            grace_seconds=self._grace_seconds,
        )


def varying_variables(container: Json) -> list[str]:
    """Those of a template's variables that differ between trials."""
    names: list[str] = []
    for variable in container.get("env", ()):
        value = variable.get("value") or ""
        if PLACEHOLDER.search(value) or "$(SWEEP_" in value or any(f"$({name})" in value for name in names):
            names.append(variable["name"])
    return names
