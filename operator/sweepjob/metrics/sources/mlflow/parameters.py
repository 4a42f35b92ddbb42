"""The parameters in MLflow's requests. They show whether a trial's own values reached its script."""

from itertools import islice
from typing import Any

from sweepjob.metrics.sources.mlflow.points import LOG_BATCH

LOG_PARAMETER = "runs/log-parameter"
MAX_PARAMETERS = 200
MAX_PARAMETER_LENGTH = 100

_REMEMBERED = 10 * MAX_PARAMETERS


def read_parameters(route: str, fields: dict[str, Any]) -> list[tuple[str, str]]:
    parameters = [fields] if route == LOG_PARAMETER else fields.get("params", []) if route == LOG_BATCH else []
    return [(str(parameter["key"]), str(parameter.get("value", ""))) for parameter in parameters]


class LoggedParameters:
    """Keeps the names that have one short value in all of a script's runs."""

    def __init__(self) -> None:
        self.values: dict[str, str] = {}
        """Replaced and never changed, so any thread may read it."""
        self._seen: dict[str, str | None] = {}

    def add(self, parameters: list[tuple[str, str]]) -> None:
        for name, value in parameters:
            if len(name) <= MAX_PARAMETER_LENGTH and (name in self._seen or len(self._seen) < _REMEMBERED):
                is_usable = len(value) <= MAX_PARAMETER_LENGTH and self._seen.get(name, value) == value
                self._seen[name] = value if is_usable else None
        if parameters:
            usable = ((name, value) for name, value in self._seen.items() if value is not None)
            self.values = dict(islice(usable, MAX_PARAMETERS))
