"""Stands in for a tracking server, for one trial: enough for a script to log, and to read back what it logged.

Artifact addresses are folders in the trial's output, so the client writes them there itself, as its own user.
"""

import os
import re
import time
from array import array
from http import HTTPStatus
from typing import Any

from sweepjob.metrics.request import RefusedError
from sweepjob.metrics.sources.mlflow.folders import Folders
from sweepjob.metrics.sources.mlflow.parameters import LOG_PARAMETER
from sweepjob.metrics.sources.mlflow.points import Point

Fields = dict[str, Any]

_MAX_ENTRIES = 500
"""Of runs, models and experiments, and of one run's parameters, tags and metric names. The oldest are forgotten."""
_MAX_HISTORY = 50_000
_PAGE = 1000
_MODEL_ROUTE = re.compile(r"logged-models/(?P<id>m-\w+)(?P<rest>/.*)?")


class _Run:
    def __init__(self, info: Fields) -> None:
        self.info = info
        self.params: dict[str, Fields] = {}
        self.tags: dict[str, Fields] = {}
        self.latest: dict[str, Point] = {}
        self.history: dict[str, array[float]] = {}
        self.models: dict[str, Fields] = {}

    def to_dict(self) -> Fields:
        metrics = [_metric(point.key, point.value, point.timestamp, point.step) for point in self.latest.values()]
        data = {"params": list(self.params.values()), "tags": list(self.tags.values()), "metrics": metrics}
        return {"info": self.info, "data": data, "inputs": {}, "outputs": {"model_outputs": list(self.models.values())}}


class Store:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._runs: dict[str, _Run] = {}
        self._models: dict[str, Fields] = {}
        self._experiments = {"0": "Default"}
        self._versions: dict[str, Fields] = {}
        self._history_length = 0

    def answer(self, method: str, route: str, fields: Fields, points: list[Point]) -> Fields:
        """`points` are the new metric values in the request."""
        kind, _, action = route.partition("/")
        if kind == "runs":
            return self._answer_runs(route, fields, points)
        if kind == "experiments":
            return self._answer_experiments(action, fields)
        if kind == "logged-models":
            return self._answer_models(method, route, fields)
        if kind in ("registered-models", "model-versions"):
            return self._answer_registry(route, fields)
        if route == "metrics/get-history":
            return self._history(self._run(fields), fields["metric_key"], int(fields.get("page_token") or 0))
        if method == "GET":
            raise RefusedError(
                HTTPStatus.NOT_FOUND,
                f"{route} needs a real MLflow server: name one in spec.metrics.forwardTo.",
                "ENDPOINT_NOT_FOUND",
            )
        return {}  # Traces and the like are accepted, so that training goes on, and are not kept.

    def _answer_runs(self, route: str, fields: Fields, points: list[Point]) -> Fields:
        if route == "runs/search":
            return {"runs": [run.to_dict() for run in reversed(self._runs.values())]}
        run = self._run(fields)
        if route == "runs/update":
            run.info |= {name: fields[name] for name in ("status", "end_time", "run_name") if name in fields}
            return {"run_info": run.info}
        self._remember(run, points)
        pair = [{"key": fields["key"], "value": fields.get("value", "")}] if "key" in fields else []
        _keep(run.params, pair if route == LOG_PARAMETER else fields.get("params", []))
        _keep(run.tags, pair if route == "runs/set-tag" else fields.get("tags", []))
        _keep(run.models, fields.get("models", []), "model_id")
        return {"run": run.to_dict()} if route in ("runs/create", "runs/get") else {}

    def _run(self, fields: Fields) -> _Run:
        """An unknown id, such as one saved in a checkpoint by an earlier attempt, starts a run under that id."""
        run_id = fields.get("run_id") or fields.get("run_uuid") or os.urandom(16).hex()
        if run_id not in self._runs:
            info = {
                "run_id": run_id,
                "run_uuid": run_id,
                "run_name": fields.get("run_name", run_id),
                "experiment_id": fields.get("experiment_id") or next(reversed(self._experiments)),
                "user_id": fields.get("user_id", ""),
                "status": "RUNNING",
                "start_time": fields.get("start_time", _now()),
                "artifact_uri": self._folders.for_run().as_uri(),
                "lifecycle_stage": "active",
            }
            _put(self._runs, run_id, _Run(info))
        self._runs[run_id] = self._runs.pop(run_id)  # A parent of many runs stays among the newest.
        return self._runs[run_id]

    def _remember(self, run: _Run, points: list[Point]) -> None:
        for point in points:
            if point.key not in run.latest or point.step >= run.latest[point.key].step:
                _put(run.latest, point.key, point)
            if self._history_length < _MAX_HISTORY:
                self._history_length += 1
                _put(run.history, point.key, run.history.get(point.key, array("d")))
                run.history[point.key].extend((point.value, point.timestamp, point.step))

    def _history(self, run: _Run, key: str, page: int) -> Fields:
        values = run.history.get(key, array("d"))
        start, end = 3 * _PAGE * page, 3 * _PAGE * (page + 1)
        metrics = [_metric(key, *values[index : index + 3]) for index in range(start, min(end, len(values)), 3)]
        return {"metrics": metrics} | ({"next_page_token": str(page + 1)} if end < len(values) else {})

    def _answer_experiments(self, action: str, fields: Fields) -> Fields:
        if action in ("create", "get-by-name"):
            # Every experiment exists, since a script may count on one that was made by hand on its usual server.
            name = fields["name" if action == "create" else "experiment_name"]
            known = (number for number, other in self._experiments.items() if other == name)
            number = next(known, str(int.from_bytes(os.urandom(6))))
        elif action == "get":
            number = fields["experiment_id"]
            name = self._experiments.get(number, number)
        else:
            return {"experiments": [_experiment(*entry) for entry in self._experiments.items()]}
        _put(self._experiments, number, name)
        return {"experiment_id": number} if action == "create" else {"experiment": _experiment(number, name)}

    def _answer_models(self, method: str, route: str, fields: Fields) -> Fields:
        if route == "logged-models/search":
            return {"models": list(reversed(self._models.values()))}
        if route == "logged-models":
            return {"model": self._create_model(fields)}
        target = _MODEL_ROUTE.fullmatch(route)
        if not target or target["id"] not in self._models:
            raise RefusedError(HTTPStatus.NOT_FOUND, f"This trial logged no {route}.", "RESOURCE_DOES_NOT_EXIST")
        model = self._models[target["id"]]
        if method == "PATCH" and "status" in fields:
            model["info"]["status"] = fields["status"]
        for entries, name in ((model["info"]["tags"], "tags"), (model["data"]["params"], "params")):
            entries[:] = _keep({entry["key"]: entry for entry in entries}, fields.get(name, [])).values()
        return {"model": model}

    def _create_model(self, fields: Fields) -> Fields:
        name, model_id = fields.get("name") or "model", f"m-{os.urandom(16).hex()}"
        info = {key: fields[key] for key in ("experiment_id", "model_type", "source_run_id") if key in fields} | {
            "model_id": model_id,
            "name": name,
            "artifact_uri": self._folders.for_model(name).as_uri(),
            "status": "LOGGED_MODEL_PENDING",
            "creation_timestamp_ms": _now(),
            "last_updated_timestamp_ms": _now(),
            "tags": fields.get("tags", []),
        }
        _put(self._models, model_id, {"info": info, "data": {"params": fields.get("params", [])}})
        return self._models[model_id]

    def _answer_registry(self, route: str, fields: Fields) -> Fields:
        """Lets `log_model(registered_model_name=...)` pass. Only a real server has a registry that lasts."""
        name = fields.get("name", "")
        if route == "model-versions/create":
            _put(self._versions, name, fields | {"version": "1", "status": "READY", "creation_timestamp": _now()})
        if route.startswith("registered-models/") and (route.endswith("/create") or name in self._versions):
            latest = [self._versions[name]] if name in self._versions else []
            return {"registered_model": {"name": name, "latest_versions": latest}, "model_versions": latest}
        if name in self._versions:
            return {"model_version": self._versions[name], "artifact_uri": self._versions[name].get("source")}
        if route.endswith("/search"):
            return {}
        raise RefusedError(
            HTTPStatus.NOT_FOUND,
            f"The registered model {name!r} needs a real MLflow server: name one in spec.metrics.forwardTo.",
            "RESOURCE_DOES_NOT_EXIST",
        )


def _put(entries: dict[str, Any], key: str, value: Any) -> None:
    entries[key] = value
    if len(entries) > _MAX_ENTRIES:
        del entries[next(iter(entries))]


def _keep(entries: dict[str, Fields], new: list[Fields], key: str = "key") -> dict[str, Fields]:
    for entry in new:
        _put(entries, entry[key], entry)
    return entries


def _metric(key: str, value: float, timestamp: float, step: float) -> Fields:
    # The client takes NaN and infinity only as text.
    text = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(repr(value))
    return {"key": key, "value": text or value, "timestamp": int(timestamp), "step": int(step)}


def _experiment(number: str, name: str) -> Fields:
    return {"experiment_id": number, "name": name, "lifecycle_stage": "active"}


def _now() -> int:
    return int(time.time() * 1000)
