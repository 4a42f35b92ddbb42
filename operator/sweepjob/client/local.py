"""A sweep that `sweepjob run` keeps in a folder."""

import logging
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sweepjob.api.log import end_of_log
from sweepjob.api.outputs import Outputs
from sweepjob.api.ranking import Standing
from sweepjob.api.reasons import SweepReason
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial, TrialPhase
from sweepjob.client.handle import SweepHandle
from sweepjob.errors import NotFoundError, SweepError
from sweepjob.local import locks
from sweepjob.local.store import Store
from sweepjob.process.logs import read_log
lazy from sweepjob.client.retrying import Request
lazy from sweepjob.local import edits, state
lazy from sweepjob.local.files import TrialFiles

_log = logging.getLogger(__name__)


class LocalSweep(SweepHandle):
    def __init__(self, store: Store) -> None:
        self._store = store
        self._recovered: tuple[float, SweepResult] | None = None
        self.name = store.name
        self.location = str(store.project)

    def sweep(self) -> SweepJob:
        return self._after_kill().sweep if self._was_killed() else self._store.sweep()

    def result(self) -> SweepResult:
        return self._after_kill() if self._was_killed() else self._store.result()

    def watch(self) -> Iterator[SweepResult]:
        while True:
            yield self.result()
            time.sleep(1)

    def resume(self) -> None:
        self._has_ended()
        super().resume()

    def delete(self) -> None:
        if locks.is_running(self._store):
            self.cancel()
            while locks.is_running(self._store):
                time.sleep(0.1)
        with locks.exclusive(self._store):
            self._store.erase()
            shutil.rmtree(self._store.path)

    def _logs(self, trial: SweepTrial, attempt: int | None, node: int | None, follow: bool) -> Iterator[bytes]:
        latest = trial.status.attempt
        numbers = [attempt] if attempt else range(latest, 0, -1)
        if path := next(filter(Path.exists, (self._store.log(trial.spec.index, each) for each in numbers)), None):
            return read_log(path, lambda: follow and attempt in (None, latest) and self._is_training(trial))
        if attempt not in (None, latest):
            raise NotFoundError(f"the trial {trial.metadata.name} has no log of attempt {attempt}")
        return end_of_log(trial, "The rest is not on this machine")

    def _standings(self, job: SweepJob, phase: TrialPhase | None = None) -> Iterable[Standing]:
        if not self._was_killed():
            return self._store.standings(phase)
        return (Standing.of(trial) for trial in self._after_kill().trials if phase in (None, trial.status.phase))

    def _numbered(self, job: SweepJob, indices: Sequence[int]) -> Iterable[SweepTrial]:
        return self._after_kill().trials if self._was_killed() else self._store.numbered(indices)

    def _is_training(self, record: SweepTrial) -> bool:
        now = self.trial(record.spec.index).status
        return now.phase is TrialPhase.RUNNING and now.attempt == record.status.attempt

    def _has_ended(self) -> bool:
        running, status = locks.is_running(self._store), self.status()
        if not (running or status.phase.finished):
            raise SweepError(f"no process is running the sweep {self.name!r}: continue it with `sweepjob run`")
        return not running

    def _was_killed(self) -> bool:
        if locks.is_running(self._store):
            return False
        status = self._store.sweep().status
        return not status.phase.finished and status.reason != SweepReason.INTERRUPTED

    def _after_kill(self) -> SweepResult:
        """What the run would have stored, had it had the chance."""
        saved_at = self._store.saved_at()
        if self._recovered is None or self._recovered[0] != saved_at:
            self._recovered = saved_at, state.as_left(self._store)
        return self._recovered[1]

    def _set(self, field: str, value: bool) -> None:
        self._store.edit(lambda job: job.model_copy(update={"spec": job.spec.model_copy(update={field: value})}))
        self._settle_unless_running()

    def _stop(self, trial: SweepTrial) -> None:
        self._store.request_stop(trial.spec.index)
        self._settle_unless_running()

    def _retry(self, request: Request, code: Path | None) -> None:
        if code and code.resolve() != self._store.project.resolve():
            raise SweepError(f"--code is for a cluster. This sweep's trials start in {self.location}: edit it there")
        edits.request_retry(self._store, request.counters, [trial.spec.index for trial in request.trials])
        self._settle_unless_running()

    def _settle_unless_running(self) -> None:
        if not locks.is_running(self._store):
            with suppress(locks.AlreadyRunningError), locks.exclusive(self._store):
                state.settle(self._store)

    def _download(self, trial: SweepTrial, destination: Path) -> None:
        files = TrialFiles(self._store, trial.spec.index)
        if not files.outputs.is_dir():
            is_removed = trial.status.outputs and (self.sweep().spec.trial.outputs or Outputs()).keep is not None
            cause = "only the best trials' stay, as trial.outputs.keep is set" if is_removed else "it has not run here"
            raise SweepError(f"the trial {trial.metadata.name} has no files: {cause}")
        if files.is_empty:
            _log.warning("the trial %s has written no files in its own folders", trial.metadata.name)
        destination.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=destination) as draft:
            files.copy_to(Path(draft))
            for path in Path(draft).iterdir():
                path.rename(destination / path.name)
