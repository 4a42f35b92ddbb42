"""What can be done with a sweep, wherever it runs."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import batched
from pathlib import Path

from sweepjob.api.names import trial_index
from sweepjob.api.ranking import Standing, best_first
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob, SweepStatus
from sweepjob.api.trial import SweepTrial, TrialPhase
from sweepjob.errors import NotFoundError, SweepError, UnreachableError
lazy from sweepjob.client import retrying
lazy from sweepjob.client.arguments import Form, arguments

TrialName = str | int | None
"""A trial's name or index. None stands for the best trial."""

_BATCH_SIZE = 100
_OUTAGE_SECONDS = 300
"""How long `wait` and `watch` sit out an API server that does not answer, as during its upgrade."""


def patiently[T](read: Callable[[], T]) -> T:
    deadline = time.monotonic() + _OUTAGE_SECONDS
    while True:
        try:
            return read()
        except UnreachableError:
            if time.monotonic() > deadline:
                raise
            time.sleep(2)


class SweepHandle(ABC):
    """A sweep on a cluster or on this machine. Every method reads it afresh, and may raise `SweepError`."""

    name: str
    location: str
    """Where it is, in words: `namespace NAME`, or a folder."""

    def __repr__(self) -> str:
        return f"<sweep {self.name} in {self.location}>"

    @abstractmethod
    def sweep(self) -> SweepJob:
        """The manifest, with its status."""

    def status(self) -> SweepStatus:
        """The sweep's progress and best trial, which is cheap to ask for however many trials there are."""
        return self.sweep().status

    @abstractmethod
    def result(self) -> SweepResult:
        """The sweep and all its trials."""

    @abstractmethod
    def watch(self) -> Iterator[SweepResult]:
        """Yields the result at once and then about every second, for ever. Only what has changed is read again."""

    def watch_latest(self, count: int) -> Iterator[SweepResult]:
        """Like `watch`, but each result has only the trials that may be among its `latest(count)`, and so is cheap."""
        shown: list[int] = []
        while True:
            yield (result := patiently(partial(self._excerpt, shown, count)))
            shown = [trial.spec.index for trial in result.latest(count)]
            time.sleep(1)

    def trials(self, job: SweepJob, wanted: Callable[[Standing], bool] | None = None) -> Iterator[SweepTrial]:
        """The trials of `job`, as `sweep` gave it, by index. Reads only those that it yields, a few at a time."""
        return self._read(job, sorted(standing.number for standing in filter(wanted, self._standings(job))))

    def ranked(
        self, job: SweepJob, wanted: Callable[[Standing], bool] | None = None, limit: int | None = None
    ) -> list[SweepTrial]:
        """Like `trials`, with the best first."""
        leaders = [] if wanted else job.status.leaders or []
        found = list(self._read(job, leaders[:limit])) if limit and limit <= len(leaders) else []
        if len(found) != limit:  # Also if a leader's record has been deleted.
            standings = sorted(filter(wanted, self._standings(job)), key=best_first(job))
            found = list(self._read(job, [standing.number for standing in standings[:limit]]))
        return SweepResult(sweep=job, trials=found).ranked()

    def wait(self, timeout: float | None = None) -> SweepResult:
        """Waits until the sweep has ended, in whichever way. Raises TimeoutError after `timeout` seconds."""
        started = time.monotonic()
        while not self._has_ended():
            left = float("inf") if timeout is None else started + timeout - time.monotonic()
            if left <= 0:
                raise TimeoutError(f"the sweep {self.name!r} has not ended after {timeout:g} seconds")
            time.sleep(min(left, 0.5))
        return self.result()

    def trial(self, trial: TrialName = None) -> SweepTrial:
        """One trial, by name or index, or else the best."""
        if trial is None:
            if (best := self.status().best_trial) is None:
                raise NotFoundError(f"the sweep {self.name!r} has no best trial: none has reported a score")
            trial = best.name
        if index := re.search(r"[0-9]{1,9}$", str(trial)):
            for each in self._read(self.sweep(), [int(index[0])]):
                if str(trial) in (each.metadata.name, str(each.spec.index)):
                    return each
        raise NotFoundError(f"the sweep {self.name!r} has no trial {trial}: `sweepjob trials {self.name}` lists them")

    def arguments(self, trial: TrialName = None, *, form: Form = "args") -> list[str]:
        """A trial's parameters as flags or, with `form="hydra"`, as overrides. The words are not quoted."""
        return arguments(self.sweep().spec, self.trial(trial).spec.parameters, form)

    def suspend(self) -> None:
        """Starts no new trials. Running ones go on."""
        self._set_while_unfinished("suspend", True)

    def resume(self) -> None:
        """Undoes `suspend`."""
        self._set_while_unfinished("suspend", False)

    def cancel(self) -> bool:
        """Cancels all trials and ends the sweep for good. Its results stay. False if it had already ended."""
        if self._is_finished():
            return False
        self._set("cancel", True)
        return True

    def stop(self, trial: str | int) -> None:
        """Stops one trial. Its score counts, and the sweep goes on."""
        record = self.trial(trial)
        if record.status.phase.finished:
            raise SweepError(f"the trial {record.metadata.name} has already finished: it is {record.status.phase}")
        self._stop(record)

    def retry(self, *trials: str | int, failed: bool = False, code: str | Path | None = None) -> list[int]:
        """Has finished trials run again from their start, at no charge, and gives their indices. It does not wait.

        A sweep that has ended continues. A local one that no process runs does so when it is next run.

        Args:
            trials: Names or indices. With none, the failed trials are meant.
            failed: The failed trials are meant too.
            code: On a cluster, a folder that trials start in from now on.
        """
        job, ends = self.sweep(), (TrialPhase.FAILED, TrialPhase.CANCELLED)
        ended = self.trials(job, lambda standing: standing.phase in ends) if failed or not trials else ()
        request = retrying.request(job, [self.trial(trial) for trial in trials], ended)
        self._retry(request, None if code is None else Path(code))
        return [trial.spec.index for trial in request.trials]

    @abstractmethod
    def delete(self) -> None:
        """Removes the sweep and its trials."""

    def logs(
        self, trial: TrialName = None, *, attempt: int | None = None, node: int | None = None, follow: bool = False
    ) -> Iterator[bytes]:
        """The log of one attempt, counted from 1, or else of the latest, in pieces. `node` counts from 0."""
        record = self.trial(trial)
        name, attempts = record.metadata.name, record.status.attempt
        if attempt is not None and not 1 <= attempt <= attempts:
            raise NotFoundError(f"the trial {name} has no attempt {attempt}: its latest is {attempts}")
        if node and not 0 <= node < (nodes := self.sweep().spec.trial.nodes):
            raise NotFoundError(f"the trial {name} has no node {node}: its last is {nodes - 1}")
        return self._logs(record, attempt, node, follow)

    def download(self, destination: str | Path, trial: TrialName = None) -> Path:
        """Copies a trial's output folder to `destination`, which must be new or empty."""
        record, destination = self.trial(trial), Path(destination)
        if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
            raise SweepError(f"{destination} exists and is not an empty folder: name another")
        self._download(record, destination)
        return destination

    def _is_finished(self) -> bool:
        job = self.sweep()
        return job.status.has_ended(job.metadata.generation)

    def _set_while_unfinished(self, field: str, value: bool) -> None:
        if self._is_finished():
            raise SweepError(f"the sweep {self.name!r} has ended ({self.status().phase}): raise a limit to continue it")
        self._set(field, value)

    def _excerpt(self, shown: list[int], count: int) -> SweepResult:
        job = self.sweep()
        counts, best = job.status.trials, job.status.best_trial
        running = self._standings(job, TrialPhase.RUNNING) if counts.running else ()
        # The status may not yet count the newest trials.
        indices = {*shown, *range(max(0, counts.total - count), counts.total + count)}
        indices.update(sorted(standing.number for standing in running)[:count])
        if best:
            indices.add(trial_index(best.name))
        return SweepResult(sweep=job, trials=list(self._read(job, sorted(indices))))

    def _read(self, job: SweepJob, indices: list[int]) -> Iterator[SweepTrial]:
        for batch in batched(indices, _BATCH_SIZE, strict=False):
            found = {trial.spec.index: trial for trial in self._numbered(job, batch)}
            yield from (found[index] for index in batch if index in found)

    @abstractmethod
    def _standings(self, job: SweepJob, phase: TrialPhase | None = None) -> Iterable[Standing]:
        """Those of all trials, or of the trials in one phase, in any order."""

    @abstractmethod
    def _numbered(self, job: SweepJob, indices: Sequence[int]) -> Iterable[SweepTrial]:
        """Some trials, among them those with these indices that exist."""

    def _has_ended(self) -> bool:
        """What `wait` waits for."""
        return patiently(self._is_finished)

    @abstractmethod
    def _set(self, field: str, value: bool) -> None: ...

    @abstractmethod
    def _stop(self, trial: SweepTrial) -> None: ...

    @abstractmethod
    def _logs(self, trial: SweepTrial, attempt: int | None, node: int | None, follow: bool) -> Iterator[bytes]: ...

    @abstractmethod
    def _retry(self, request: retrying.Request, code: Path | None) -> None: ...

    @abstractmethod
    def _download(self, trial: SweepTrial, destination: Path) -> None: ...
