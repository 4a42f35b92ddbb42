"""A sweep on a cluster."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.meta import Metadata
from sweepjob.api.ranking import Standing
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob, SweepStatus
from sweepjob.api.trial import SweepTrial, TrialPhase
from sweepjob.client.connection import Connection
from sweepjob.client.handle import SweepHandle, patiently
from sweepjob.errors import ManifestError, NotFoundError, SweepError
from sweepjob.manifest.parsing import parse_sweep
lazy from sweepjob.client import shipping
lazy from sweepjob.client.cluster_logs import ClusterLogs
lazy from sweepjob.client.download import download_folder
lazy from sweepjob.client.retrying import Request

_CACHED = {"resourceVersion": "0"}
"""Has the API server answer from its cache, in one page. Otherwise it may decode the whole namespace from etcd."""


class ClusterSweep(SweepHandle):
    def __init__(self, connection: Connection, name: str) -> None:
        self.connection = connection
        self._path = connection.path("sweepjobs", name)
        self._trials_path = connection.path("sweeptrials")
        self.name = name
        self.location = f"namespace {connection.namespace}"

    def sweep(self) -> SweepJob:
        try:
            return parse_sweep(self._object())
        except ManifestError as error:
            raise SweepError(f"the sweep {self.name!r} is not valid: {'; '.join(str(error).splitlines())}") from None

    def status(self) -> SweepStatus:
        return SweepStatus.model_validate(self._object().get("status", {}))

    def result(self) -> SweepResult:
        return next(self.watch())

    def watch(self) -> Iterator[SweepResult]:
        job = self.sweep()
        trials = _Trials(self.connection, job)
        while True:
            yield trials.result(job)
            # The sweep is read first, so its trials are never older than its status.
            job = patiently(self.sweep)
            patiently(partial(trials.follow, job))

    def delete(self) -> None:
        self.connection.request("DELETE", self._path, {"propagationPolicy": "Background"})

    def _logs(self, trial: SweepTrial, attempt: int | None, node: int | None, follow: bool) -> Iterator[bytes]:
        return ClusterLogs(self.connection, self.sweep(), self.trial).read(trial, attempt, node, follow=follow)

    def _object(self) -> Json:
        try:
            return self.connection.request("GET", self._path)
        except NotFoundError as error:
            if f'"{self.name}" not found' not in str(error):
                raise
            advice = "`sweepjob list -A` shows those in all namespaces"
            raise NotFoundError(f"there is no sweep {self.name!r} in {self.location}: {advice}") from None

    def _standings(self, job: SweepJob, phase: TrialPhase | None = None) -> Iterable[Standing]:
        query = _CACHED | {"labelSelector": _selector(job), "fieldSelector": f"status.phase={phase}" if phase else ""}
        rows = self.connection.table(self._trials_path, "Name", "Phase", "Score", **query)
        stem = names.trial_name(self.name, job.metadata.origin, 0).removesuffix("0")
        # A copy of a record under another name keeps its labels.
        for name, own, score in rows:
            if (index := name.removeprefix(stem)).isdecimal():
                yield Standing(TrialPhase(own), score, int(index))

    def _numbered(self, job: SweepJob, indices: Sequence[int]) -> Iterable[SweepTrial]:
        selector = f"{_selector(job)},{names.INDEX_LABEL} in ({','.join(map(str, indices))})"
        items = self.connection.items(self._trials_path, labelSelector=selector, **_CACHED)
        return (
            SweepTrial.model_validate(item)
            for item in items
            if item["metadata"]["name"] == names.trial_name(self.name, job.metadata.origin, item["spec"]["index"])
        )

    def _is_finished(self) -> bool:
        found = self._object()  # Its spec may not be valid.
        metadata, status = Metadata.model_validate(found["metadata"]), found.get("status", {})
        return SweepStatus.model_validate(status).has_ended(metadata.generation) and not metadata.is_arriving

    def _set(self, field: str, value: bool) -> None:
        self.connection.request("PATCH", self._path, {"spec": {field: value}})

    def _stop(self, trial: SweepTrial, *, value: bool = True) -> None:
        path = self.connection.path("sweeptrials", trial.metadata.name)
        self.connection.request("PATCH", path, {"spec": {"stop": value}})

    def _retry(self, request: Request, code: Path | None) -> None:
        """Only the last call has any effect on trials, so one that is cut short can be repeated."""
        sweep, spec = self._object(), {"retry": request.counters}
        if Metadata.model_validate(sweep["metadata"]).is_arriving:
            raise SweepError(f"the sweep {self.name!r} is still being imported or restored: retry afterwards")
        if code:
            spec["trial"] = {"code": shipping.update(self.connection, sweep, shipping.archive_of(code))}
        for trial in request.trials:
            if trial.spec.stop:
                self._stop(trial, value=False)
        patch = {"metadata": {"uid": sweep["metadata"]["uid"]}, "spec": spec}
        # An earlier release's definition would drop the field without a word.
        self.connection.request("PATCH", self._path, patch, fieldValidation="Strict")

    def _download(self, trial: SweepTrial, destination: Path) -> None:
        download_folder(self.connection, self.sweep(), trial, destination)


class _Trials:
    """One sweep's trials, kept up to date by watching."""

    def __init__(self, connection: Connection, job: SweepJob) -> None:
        self._connection = connection
        self._path = connection.path("sweeptrials")
        self._trials: dict[str, SweepTrial] = {}
        self._selector = self._version = ""
        self._list(job)

    def result(self, job: SweepJob) -> SweepResult:
        return SweepResult(sweep=job, trials=sorted(self._trials.values(), key=lambda trial: trial.spec.index))

    def follow(self, job: SweepJob) -> None:
        """Takes in the changes so far, and those of the next second."""
        if _selector(job) != self._selector:
            self._list(job)
        query = {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": self._version}
        events = b"".join(
            self._connection.stream(self._path, patience=30, labelSelector=self._selector, timeoutSeconds=1, **query)
        )
        for event in map(json.loads, events.splitlines()):
            if event["type"] == "ERROR":  # The version is too old to go on from.
                self._list(job)
                return
            metadata = event["object"]["metadata"]
            self._version = metadata["resourceVersion"]
            if event["type"] == "DELETED":
                self._trials.pop(metadata["name"], None)
            elif event["type"] != "BOOKMARK":
                self._trials[metadata["name"]] = SweepTrial.model_validate(event["object"])

    def _list(self, job: SweepJob) -> None:
        trials: dict[str, SweepTrial] = {}
        for page in self._connection.pages(self._path, labelSelector=_selector(job)):
            trials.update((item["metadata"]["name"], SweepTrial.model_validate(item)) for item in page["items"])
        self._trials, self._selector, self._version = trials, _selector(job), str(page["metadata"]["resourceVersion"])


def _selector(job: SweepJob) -> str:
    """By uid, because the trials of a deleted sweep of the same name linger for a while."""
    return f"{names.SWEEP_UID_LABEL}={job.metadata.uid}"
