"""The checks on a manifest that need more than its schema."""

from sweepjob.api.spec import MAX_TRIALS, SweepSpec
from sweepjob.api.sweep import SweepJob
from sweepjob.errors import ManifestError
from sweepjob.launch.launcher import Launcher
from sweepjob.metrics.sources.stdout import LogReader
from sweepjob.search import make_sampler
from sweepjob.search.space import Space
from sweepjob.values.placeholders import ATTEMPTED, TRIAL_VARIABLES, fill, written


def check_sweep(sweep: SweepJob) -> None:
    """Raises ManifestError unless the sweep can be run, locally or on a cluster."""
    spec = sweep.spec
    Launcher(spec.trial, check_search(spec))
    if spec.metrics.path:
        _check_metrics_path(spec.metrics.path)
    if spec.metrics.patterns:
        try:
            LogReader(spec.objective.primary_metric, spec.metrics.patterns)
        except ValueError as error:
            raise ManifestError(("spec.metrics.patterns", str(error))) from None


def check_search(spec: SweepSpec) -> Space:
    """The checks that a simulation needs too."""
    space = Space(spec.search_space)
    if spec.sampling.algorithm == "grid":
        _check_grid(spec, space)
    if unknown := sorted((spec.sampling.earlier_values or {}).keys() - spec.search_space.keys()):
        raise ManifestError((f"spec.sampling.earlierValues.{unknown[0]}", "the search space has no such parameter"))
    seen: dict[object, int] = {}
    for position, parameters in enumerate(spec.sampling.initial_parameters):
        path = f"spec.sampling.initialParameters[{position}]"
        try:
            key = space.key(space.normalize(parameters))
        except ValueError as error:
            raise ManifestError((path, str(error))) from None
        if seen.setdefault(key, position) != position:
            raise ManifestError((path, f"this repeats set {seen[key]}, and no set runs twice: remove one"))
    return space


def _check_metrics_path(path: str) -> None:
    if unknown := ATTEMPTED.search(fill(path, dict.fromkeys(TRIAL_VARIABLES, "x"))):
        known = ", ".join(map(written, TRIAL_VARIABLES))
        raise ManifestError(("spec.metrics.path", f"{unknown[0]} is not a placeholder here. These are: {known}"))


def _check_grid(spec: SweepSpec, space: Space) -> None:
    make_sampler("grid", space, 0)
    if spec.limits.max_total_trials is None and (space.size or 0) > MAX_TRIALS:
        advice = f"the grid has {space.size:,} points and a sweep runs at most {MAX_TRIALS:,}: shrink it, or set this"
        raise ManifestError(("spec.limits.maxTotalTrials", advice))
