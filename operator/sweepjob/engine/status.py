"""Sums a sweep up in its `status`."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from sweepjob.api.base import to_datetime
from sweepjob.api.reasons import QUEUEING_REASONS, SweepReason
from sweepjob.api.sweep import BestTrial, CodeVersion, Condition, SweepPhase, SweepStatus, TrialCounts, WorkersStatus
from sweepjob.api.trial import TrialPhase
from sweepjob.engine import endings, misnaming
from sweepjob.engine.endings import Ending
from sweepjob.engine.executor import Workforce
from sweepjob.engine.sweep import Sweep
from sweepjob.stopping.track import STEP

_MESSAGE_LENGTH = 2000
_VERSIONS_LISTED = 20


class _Standing(NamedTuple):
    phase: SweepPhase
    reason: str | None = None
    message: str | None = None
    stalled: bool = False


def summarize(sweep: Sweep, ending: Ending | None, workforce: Workforce | None, now: float) -> SweepStatus:
    """Updates and returns `sweep.status`. The sweep is finished only once none of its trainers is left."""
    standing = _standing(sweep, ending)
    if standing.phase.finished:
        sweep.stop_clock(now)
        _warn_of_a_check(sweep)
    planned, versions = sweep.next_index + sweep.trials_left, _code_versions(sweep)
    summary = _restate(sweep.status, standing, sweep.metadata.generation, now)
    sweep.status = summary.model_copy(
        update={
            "progress": f"{sweep.next_index - len(sweep.live) - len(sweep.paused)}/{planned}",
            "trials": TrialCounts(total=sweep.next_index, **{phase.lower(): n for phase, n in sweep.counts.items()}),
            "best_trial": _best_trial(sweep, is_mixed=versions is not None),
            "code_versions": versions,
            "leaders": sweep.leaderboard.leaders,
            **_on_starts(sweep, workforce, standing),
            "active_seconds": sweep.active_seconds,
            "active_since": to_datetime(sweep.active_since),
        }
    )
    return sweep.status


def refuse(status: SweepStatus, problem: str, generation: int | None, now: float) -> SweepStatus:
    """The status of a sweep whose spec cannot be run."""
    return _restate(status, _Standing(SweepPhase.FAILED, SweepReason.INVALID_SPEC, problem), generation, now)


def _on_starts(sweep: Sweep, workforce: Workforce | None, standing: _Standing) -> dict[str, object]:
    ready = workforce.ready if workforce and not standing.phase.finished else 0
    is_cheap = sweep.spec.workers or (workforce and workforce.is_preloading)
    return {
        "workers": WorkersStatus(ready=ready, trials_each=sweep.trials_each) if sweep.spec.workers else None,
        "preloading": (workforce and workforce.preloading) or sweep.status.preloading,
        "advice": None if is_cheap else sweep.starts.advice(sweep.status.advice),
    }


def _warn_of_a_check(sweep: Sweep) -> None:
    """Steps that run 0, 1, 2 do not tell a check from before training from a first epoch."""
    best = sweep.leaderboard.best
    steps = best.curve.tracks.get(STEP) if best and best.curve.score_interval == 1 and not best.has_check else None
    if steps and steps.gap and steps.first == 0:
        sweep.warn(
            "The best score is from a report at step 0. If that is a check from before training, "
            "report it with step -1, and it will not count."
        )


def _standing(sweep: Sweep, ending: Ending | None) -> _Standing:
    if ending and not (sweep.live or sweep.paused or sweep.slots):
        result = endings.outcome(sweep, ending)
        return _Standing(result.phase, result.reason, result.message)
    if sweep.spec.suspend and not ending:
        phase = SweepPhase.SUSPENDED
    elif sweep.status.phase is SweepPhase.RUNNING or any(
        trial.started_at is not None for trial in sweep.trials.values()
    ):
        phase = SweepPhase.RUNNING
    else:
        phase = SweepPhase.PENDING
    if sweep.obstructed:
        trial = min(sweep.obstructed.values(), key=lambda trial: (trial.reason in QUEUEING_REASONS, trial.index))
        stalled = trial.reason not in QUEUEING_REASONS or not sweep.counts[TrialPhase.RUNNING]
        return _Standing(phase, trial.reason, f"{trial.name}: {trial.message}", stalled)
    if ending:
        return _Standing(phase, ending.reason, ending.message)
    doubt = misnaming.doubt(sweep)
    return _Standing(phase, SweepReason.METRIC_NOT_REPORTED, doubt.message) if doubt else _Standing(phase)


def _restate(status: SweepStatus, standing: _Standing, generation: int | None, now: float) -> SweepStatus:
    moment = datetime.fromtimestamp(int(now), UTC)
    standing = standing._replace(message=standing.message and standing.message[:_MESSAGE_LENGTH])
    return status.model_copy(
        update={
            "phase": standing.phase,
            "reason": standing.reason and str(standing.reason),
            "message": standing.message,
            "start_time": status.start_time or to_datetime(now),
            "completion_time": (status.completion_time or to_datetime(now)) if standing.phase.finished else None,
            "observed_generation": generation,
            "conditions": list(_conditions(status, standing, generation, moment)),
        }
    )


def _conditions(
    status: SweepStatus, standing: _Standing, generation: int | None, moment: datetime
) -> Iterator[Condition]:
    since = {(condition.type, condition.status): condition.last_transition_time for condition in status.conditions}
    facts: dict[Literal["Complete", "Failed", "Stalled"], bool] = {
        "Complete": standing.phase in (SweepPhase.SUCCEEDED, SweepPhase.CANCELLED),
        "Failed": standing.phase is SweepPhase.FAILED,
        "Stalled": standing.stalled,
    }
    for kind, holds in facts.items():
        truth: Literal["True", "False"] = "True" if holds else "False"
        yield Condition(
            type=kind,
            status=truth,
            reason=(holds and standing.reason) or standing.phase,
            message=(holds and standing.message) or "",
            last_transition_time=since.get((kind, truth), moment),
            observed_generation=generation,
        )


def _code_versions(sweep: Sweep) -> list[CodeVersion] | None:
    if len(sweep.code_versions) < 2:
        return None
    started = (trial for trial in sweep.trials.values() if trial.started_at is not None)
    counts = Counter(trial.code_version for trial in sorted(started, key=lambda trial: trial.started_at or 0))
    versions = [CodeVersion(name=name or "unknown", trials=count) for name, count in counts.items()]
    return versions[-_VERSIONS_LISTED:] if len(versions) > 1 else None


def _best_trial(sweep: Sweep, *, is_mixed: bool) -> BestTrial | None:
    trial = sweep.leaderboard.best
    deleted = sweep.deleted_best
    if (
        trial is None
        or trial.score is None
        or (deleted and deleted.score * sweep.spec.objective.sign > trial.curve.score)
    ):
        return deleted
    return BestTrial(
        name=trial.name,
        phase=trial.phase,
        reason=trial.reason if trial.phase.finished else None,
        score=trial.score,
        interval=trial.curve.score_interval,
        parameters=trial.parameters,
        outputs=trial.outputs,
        code_version=trial.code_version if is_mixed else None,
    )
