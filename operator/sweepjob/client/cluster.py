"""A sweep on a cluster."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from http import HTTPStatus
from itertools import chain
from pathlib import Path

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.meta import Metadata
from sweepjob.api.ranking import Standing
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob, SweepStatus
from sweepjob.api.trial import SweepTrial, TrialPhase
from sweepjob.client.connection import Connection, RefusedError
from sweepjob.client.handle import SweepHandle, TrialName, patiently
from sweepjob.errors import ManifestError, NotFoundError, SweepError
from sweepjob.manifest.parsing import parse_sweep
lazy from sweepjob.client.download import download_folder
lazy from sweepjob.launch.commands import Trainer
lazy from sweepjob.worker.logs import lines_of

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

    def logs(self, trial: TrialName = None, *, follow: bool = False) -> Iterator[bytes]:
        record = self.trial(trial)
        while True:
            if (pieces := self._pod_log(record, follow)) is not None:
                yield from pieces
                return
            record = self.trial(record.metadata.name)
            if not follow or record.status.phase not in (TrialPhase.PENDING, TrialPhase.RUNNING):
                break
            time.sleep(1)
        if record.status.log_tail is None and not record.status.phase.finished:
            raise SweepError(f"the trial {record.metadata.name} has no log yet: add --follow to wait for it")
        yield (record.status.log_tail or "").encode()

    def _pod_log(self, trial: SweepTrial, follow: bool) -> Iterator[bytes] | None:
        """None if the trainer has yet to start, or its pod is gone."""
        connection, settings = self.connection, self.sweep().spec.trial
        if (pod := self._pod_of(trial)) is None or settings.template is None:
            return None
        follow = follow and (trial.status.worker is None or trial.status.phase is TrialPhase.RUNNING)
        container = Trainer.find(settings).container["name"]
        path = connection.path("pods", pod["metadata"]["name"], "log")
        pieces = connection.stream(path, patience=None, container=container, follow=str(follow).lower())
        if trial.status.worker is not None:
            pieces = lines_of(names.job_name(trial.metadata.name, trial.status.attempt), pieces)
        try:
            first = next(pieces, b"")
        except RefusedError as error:
            if error.code != HTTPStatus.BAD_REQUEST:
                raise
            return None
        except NotFoundError:
            return None
        # For a container that has just been removed, the kubelet sends an excuse in place of the log.
        return None if not first or first.startswith(b"unable to retrieve container logs") else chain([first], pieces)

    def _pod_of(self, trial: SweepTrial) -> Json | None:
        """That of rank 0, or the worker's."""
        connection, status = self.connection, trial.status
        if status.worker is not None:
            selector = f"{names.SWEEP_LABEL}={self.name},{names.WORKER_LABEL}={status.worker}"
            pods = connection.items(connection.path("pods"), labelSelector=selector)
            return next((pod for pod in pods if pod["metadata"]["uid"] == status.bookkeeping.pod_uid), None)
        selector = f"{names.TRIAL_LABEL}={trial.metadata.name},{names.ATTEMPT_LABEL}={status.attempt}"
        pods = connection.items(connection.path("pods"), labelSelector=selector)
        return next(
            (pod for pod in pods if pod["metadata"].get("annotations", {}).get(names.RANK_ANNOTATION, "0") == "0"), None
        )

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

    def _stop(self, trial: SweepTrial) -> None:
        path = self.connection.path("sweeptrials", trial.metadata.name)
        self.connection.request("PATCH", path, {"spec": {"stop": True}})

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
