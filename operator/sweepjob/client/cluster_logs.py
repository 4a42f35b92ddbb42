"""Finds an attempt's log on a cluster: in its SweepLog, in its pod, or at least its end in the trial's record."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from itertools import chain

from sweepjob.api import names
from sweepjob.api.base import Json
from sweepjob.api.log import LogKey, LogSpec, SweepLog, end_of_log, may_be_cut
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial, TrialPhase
from sweepjob.client.connection import Connection, RefusedError
from sweepjob.errors import NotFoundError, SweepError
from sweepjob.values.log_notes import note
lazy from sweepjob.launch.commands import Trainer
lazy from sweepjob.worker.logs import lines_of

_STORING_TIME = timedelta(seconds=5)
"""A stopped trial's pod is deleted first, and its log is stored a moment later."""
_SECOND = 2
_HELP = "See docs/logs.md#when-a-log-is-missing"


class ClusterLogs:
    def __init__(self, connection: Connection, job: SweepJob, read_trial: Callable[[int], SweepTrial]) -> None:
        self._connection, self._job, self._read_trial = connection, job, read_trial
        self._is_forbidden = False

    def read(self, trial: SweepTrial, attempt: int | None, node: int | None, *, follow: bool) -> Iterator[bytes]:
        while (pieces := self._of_attempt(trial, attempt or trial.status.attempt, node, follow)) is None:
            trial = self._read_trial(trial.spec.index)
            is_live = trial.status.phase in (TrialPhase.PENDING, TrialPhase.RUNNING)
            is_awaited = follow and is_live and attempt in (None, trial.status.attempt)
            if not (is_awaited or self._may_be_on_its_way(trial)):
                return self._what_is_left(trial, attempt, node)
            time.sleep(0.5)
        return pieces

    def _of_attempt(self, trial: SweepTrial, attempt: int, node: int | None, follow: bool) -> Iterator[bytes] | None:
        key = LogKey(trial.metadata.name, attempt, node or 0)
        stored = self._stored(key)
        # A queue that suspends a Job resumes it as the same attempt, so one that is running may have a stored log.
        is_running = trial.status.phase is TrialPhase.RUNNING and attempt == trial.status.attempt
        if (stored is None or stored.position or is_running) and (live := self._in_pod(trial, key, follow)):
            return live
        if stored is None:
            return None
        nodes = self._job.spec.trial.nodes
        return self._all_nodes(key, stored, nodes) if node is None and nodes > 1 else _text(key, stored)

    def _all_nodes(self, first: LogKey, stored: LogSpec, nodes: int) -> Iterator[bytes]:
        """Any one of them may hold the error."""
        piece = b"\n"
        for key in (first._replace(node=node) for node in range(nodes)):
            log = self._stored(key) if key.node else stored
            yield (b"" if piece.endswith(b"\n") else b"\n") + note(f"node {key.node}{'' if log else ' has no log'}")
            piece = b"\n"
            for piece in _text(key, log) if log else ():
                yield piece

    def _may_be_on_its_way(self, trial: SweepTrial) -> bool:
        tail, ended_at = trial.status.log_tail, trial.status.completion_time
        is_recent = ended_at is not None and abs(datetime.now(UTC) - ended_at) < _STORING_TIME
        return is_recent and tail is not None and may_be_cut(tail) and not self._is_forbidden

    def _what_is_left(self, trial: SweepTrial, attempt: int | None, node: int | None) -> Iterator[bytes]:
        name, status = trial.metadata.name, trial.status
        cause = "You lack the right to get sweeplogs" if self._is_forbidden else _HELP
        if attempt is None and status.attempt > 1 and not status.phase.finished:
            return self._of_attempt(trial, status.attempt - 1, node, follow=False) or end_of_log(trial, cause)
        # The record holds a short first log until a second attempt starts.
        is_still_first = status.attempt == _SECOND and (status.phase is TrialPhase.PENDING or not status.start_time)
        if node or not (attempt in (None, status.attempt) or is_still_first):
            whose = f"attempt {attempt or status.attempt}" + (f", node {node}" if node else "")
            raise NotFoundError(f"the trial {name} has no log of {whose}. {cause}")
        if not status.phase.finished and (status.log_tail is None or (attempt or 1) > 1):
            raise SweepError(f"the trial {name} has no log yet: add --follow to wait for it")
        return end_of_log(trial, cause)

    def _stored(self, key: LogKey) -> LogSpec | None:
        try:
            body = self._connection.find("sweeplogs", key.name)
        except RefusedError as error:
            if error.code != HTTPStatus.FORBIDDEN:
                raise
            self._is_forbidden = True
            return None
        return None if body is None else SweepLog.model_validate(body).spec

    def _in_pod(self, trial: SweepTrial, key: LogKey, follow: bool) -> Iterator[bytes] | None:
        """None if the trainer has yet to start, or its pod is gone."""
        connection, settings = self._connection, self._job.spec.trial
        if (pod := self._pod_of(trial, key)) is None or settings.template is None:
            return None
        follow = follow and (trial.status.worker is None or trial.status.phase is TrialPhase.RUNNING)
        container = Trainer.find(settings).container["name"]
        path = connection.path("pods", pod["metadata"]["name"], "log")
        pieces = connection.stream(path, patience=None, container=container, follow=str(follow).lower())
        if trial.status.worker is not None:
            pieces = lines_of(key.name, pieces)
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

    def _pod_of(self, trial: SweepTrial, key: LogKey) -> Json | None:
        connection, status = self._connection, trial.status
        if status.worker is not None:
            selector = f"{names.SWEEP_LABEL}={self._job.metadata.name},{names.WORKER_LABEL}={status.worker}"
            pods = connection.items(connection.path("pods"), labelSelector=selector)
            return next((pod for pod in pods if pod["metadata"]["uid"] == status.bookkeeping.pod_uid), None)
        selector = f"{names.TRIAL_LABEL}={key.trial},{names.ATTEMPT_LABEL}={key.attempt}"
        pods = connection.items(connection.path("pods"), labelSelector=selector)
        return next((pod for pod in pods if _rank(pod) == str(key.node)), None)


def _rank(pod: Json) -> str:
    return str(pod["metadata"].get("annotations", {}).get(names.RANK_ANNOTATION, "0"))


def _text(key: LogKey, log: LogSpec) -> Iterator[bytes]:
    try:
        yield from log.pieces()
    except ValueError as error:
        raise SweepError(f"the SweepLog {key.name} is damaged: {error}") from None
    if log.position:
        yield note("the rest may be missing, as the pod went before the operator had read it")
