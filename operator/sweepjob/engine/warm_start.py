"""What a sweep takes over from its parents."""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from sweepjob.api.base import Parameters
from sweepjob.api.outputs import OutputsStatus
from sweepjob.api.spec import MAX_PARENTS, SweepSpec
from sweepjob.api.sweep import SweepJob
from sweepjob.api.trial import ResumeSource, SweepTrial
from sweepjob.errors import ManifestError
from sweepjob.search.space import Space


class Records(Protocol):
    """In the order of their indices. They may be too many to hold at once."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[SweepTrial]: ...


class Parent(Protocol):
    @property
    def sweep(self) -> SweepJob: ...

    @property
    def trials(self) -> Records: ...


def choose_parents(sweep: SweepJob, candidates: Iterable[SweepJob]) -> list[SweepJob]:
    """Picks a sweep's parents among the others in its namespace. Once it has started, the choice stands."""
    warm_start = sweep.spec.warm_start
    if warm_start is None:
        return []
    others = {other.metadata.name: other for other in candidates if other.metadata.name != sweep.metadata.name}
    if sweep.status.parents is not None:
        return [
            others[name] for name in sweep.status.parents if name in others and not _objection(sweep.spec, others[name])
        ]
    if warm_start.selector is not None:
        wanted = warm_start.selector.items()
        matching = [
            other
            for other in others.values()
            if wanted <= (other.metadata.labels or {}).items() and _objection(sweep.spec, other) is None
        ]
        return sorted(matching, key=_age)[-MAX_PARENTS:]
    parents = list(dict.fromkeys(warm_start.parents or ()))
    for name in parents:
        objection = _objection(sweep.spec, others[name]) if name in others else "does not exist in this namespace"
        if objection:
            raise ManifestError(("spec.warmStart.parents", f"the sweep {name!r} {objection}"))
    return [others[name] for name in parents]


def trials_with_run_lengths(parents: Sequence[Parent]) -> Iterator[tuple[SweepTrial, int]]:
    """Each of the parents' trials, with the intervals of the longest run in its sweep."""
    for parent in parents:
        run_length = max((record.status.intervals for record in parent.trials), default=0)
        yield from ((record, run_length) for record in parent.trials)


class Fitted(NamedTuple):
    parameters: Parameters
    is_exact: bool


def in_space(parameters: Parameters, space: Space, seed: str) -> Fitted | None:
    """A parent's trial as a set of this space. None if one of its values lies outside, or no parameter is shared.

    A parameter that the parent lacked is drawn at random, so that its trials speak for none of the new values.
    """
    with suppress(ValueError):
        return Fitted(space.normalize(parameters), is_exact=True)
    shared = {name: value for name, value in parameters.items() if name in space.root.members}
    draw = random.Random(seed).random
    with suppress(ValueError):
        filled = space.normalize(space.draw([draw() for _ in range(space.axes)]) | shared)
        return Fitted(filled, is_exact=False) if shared else None
    return None


def trials_to_resume(spec: SweepSpec, parents: Sequence[Parent]) -> dict[str, tuple[SweepTrial, ResumeSource]]:
    """Those of `warmStart.resumeTrials` that the parents still have, by name."""
    wanted = set(spec.warm_start.resume_trials if spec.warm_start else ())
    found = {}
    for parent in parents if wanted else ():
        kept = (parent.sweep.status.outputs or OutputsStatus()).trials
        for record in parent.trials:
            if (name := record.metadata.name) in wanted:
                is_kept = record.status.outputs and (kept is None or record.spec.index in kept)
                claim = parent.sweep.claim_name if is_kept else None
                source = ResumeSource(trial=name, outputs=record.status.outputs, claim_name=claim)
                found[name] = record, source
    return found


def check_files_came_along(spec: SweepSpec, parents: Sequence[Parent]) -> None:
    """With no checkpoint, a resumed trial would train from its start and still be credited with its parent's curve."""
    needs_several_nodes = spec.trial.nodes > 1 or (spec.workers is not None and spec.workers.count > 1)
    on_own_claims = [
        parent for parent in parents if parent.sweep.status.outputs and parent.sweep.status.outputs.claim_name
    ]
    if needs_several_nodes and (name := next(iter(trials_to_resume(spec, on_own_claims)), None)):
        advice = f"only one node can mount the disk that {name} is on: use neither trial.nodes nor several workers"
        raise ManifestError(("spec.warmStart.resumeTrials", advice))
    moved = [parent for parent in parents if parent.sweep.status.origin]
    for name, (_, source) in trials_to_resume(spec, moved).items():
        if source.outputs is None:
            advice = f"{name} has no files here to resume from: put its parameters in sampling.initialParameters"
            raise ManifestError(("spec.warmStart.resumeTrials", advice))


def _objection(spec: SweepSpec, parent: SweepJob) -> str | None:
    ours, theirs = spec.objective, parent.spec.objective
    if (theirs.primary_metric, theirs.goal) != (ours.primary_metric, ours.goal):
        return f"set out to {theirs.goal} {theirs.primary_metric!r}, not to {ours.goal} {ours.primary_metric!r}"
    if not parent.status.phase.finished:
        return "has not finished: wait for it, or cancel it"
    return None


def _age(sweep: SweepJob) -> tuple[float, str]:
    created = sweep.metadata.creation_timestamp or sweep.status.start_time
    return created.timestamp() if created else 0, sweep.metadata.name
