import pytest

from tests.unit.convert.sources import AZURE, KATIB, WANDB, Converter


@pytest.fixture
def azure(tmp_path):
    return Converter(tmp_path, AZURE)


@pytest.fixture
def katib(tmp_path):
    return Converter(tmp_path, KATIB)


@pytest.fixture
def wandb(tmp_path):
    return Converter(tmp_path, WANDB)
