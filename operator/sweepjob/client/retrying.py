"""Works out the edit that has a sweep run some of its trials again."""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sweepjob.api.base import Json, seconds
from sweepjob.api.retry import Retry, counts_as_failed
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import SweepTrial
from sweepjob.errors import SweepError
from sweepjob.search.fitting import fit
from sweepjob.search.space import Space

_log = logging.getLogger(__name__)


class Request(NamedTuple):
    counters: dict[str, Json]
    """To be merged into `spec.retry`."""
    trials: list[SweepTrial]


def request(job: SweepJob, chosen: Sequence[SweepTrial], ended: Iterable[SweepTrial]) -> Request:
    """For the `chosen` trials, and those of the `ended` ones that have failed. Raises SweepError."""
    _check_sweep(job)
    name, spec = job.metadata.name, job.spec
    space, retry = Space(spec.search_space), spec.retry or Retry()

    def objection(trial: SweepTrial) -> str | None:
        return fit(space, trial.spec.parameters, spec.sampling.earlier_values).objection(spec.trial.template)

    def step(trial: SweepTrial) -> int:
        """More than 1 if the counters have been set back, as by `kubectl replace`."""
        mark = retry.mark(trial.spec.index, trial.status.phase, trial.status.reason)
        return 1 + max(0, (trial.status.bookkeeping.retry_mark or 0) - mark)

    for trial in chosen:
        index, phase = trial.spec.index, trial.status.phase
        if not phase.finished:
            raise SweepError(f"trial {index} is {phase}: wait for it, or `sweepjob stop {name} {index}` first")
        if cause := objection(trial):
            raise SweepError(f"trial {index} cannot run again, as {cause}. `sweepjob rerun` runs it as a new sweep")
    causes = [(trial, objection(trial)) for trial in ended if counts_as_failed(trial.status.phase, trial.status.reason)]
    failed, left = [trial for trial, cause in causes if not cause], [each for each in causes if each[1]]
    example = f"such as trial {left[0][0].spec.index}, as {left[0][1]}" if left else ""
    if not (chosen or failed):
        raise SweepError(
            f"no failed trial can run again, {example}"
            if left
            else f"the sweep {name!r} has no failed trials: name those that are to run again"
        )
    if left:
        _log.warning("%d of the failed trials cannot run again, %s", len(left), example)

    counters: dict[str, Json] = {"failed": retry.failed + max(map(step, failed))} if failed else {}
    own = {str(trial.spec.index): retry.trials.get(str(trial.spec.index), 0) + step(trial) for trial in chosen}
    trials = {trial.spec.index: trial for trial in (*chosen, *failed)}
    return Request(counters | {"trials": own}, [trials[index] for index in sorted(trials)])


def _check_sweep(job: SweepJob) -> None:
    name, timeout = job.metadata.name, job.spec.limits.timeout
    if job.spec.cancel:
        raise SweepError(f"the sweep {name!r} was cancelled for good: `sweepjob rerun` runs a trial as a new sweep")
    if timeout and job.status.active_seconds >= seconds(timeout):
        raise SweepError(f"the sweep {name!r} has used up its limits.timeout of {timeout}: raise that first")
