"""Runs a sweep on generators, in virtual time."""

from collections.abc import Callable, Mapping, Sequence

from sweepjob.api.base import Json, Parameters
from sweepjob.api.result import SweepResult
from sweepjob.api.sweep import SweepJob
from sweepjob.engine.driver import Driver, Host, with_seed
from sweepjob.engine.warm_start import choose_parents
from sweepjob.manifest.checks import check_search
from sweepjob.manifest.parsing import parse_sweep
from sweepjob.simulation.generators import Generators, Train


def simulate(
    manifest: Mapping[str, Json] | SweepJob,
    train: Train,
    parents: Sequence[SweepResult] = (),
    *,
    start_seconds: float = 0,
    seconds: Callable[[Parameters], float] = lambda _: 1,
) -> SweepResult:
    """Runs a manifest, which needs no `trial.template`, without running anything but `train`.

    `train(parameters)` yields the primary metric, or a dict of metrics with or without `step`. Each value takes
    `seconds(parameters)` of virtual time, and is pulled only when the trial gets there. An exception fails the
    attempt. `parents` are earlier results for `warmStart` to name.
    Each start of a trial, a resumed one too, holds its slot for `start_seconds` before it trains.
    """
    if not isinstance(manifest, SweepJob):
        manifest = parse_sweep(manifest)
    check_search(manifest.spec)
    results = {parent.sweep.metadata.name: parent for parent in parents}
    chosen = choose_parents(manifest, (parent.sweep for parent in parents))
    generators = Generators(train, manifest.spec.objective.primary_metric, start_seconds, seconds)
    host = Host(generators, clock=lambda: generators.now)
    driver = Driver(host, with_seed(manifest), parents=[results[parent.metadata.name] for parent in chosen])
    driver.settle()
    driver.status()
    while generators.is_busy:
        if generators.pull():
            generators.pass_time(until=driver.wake_at)
        driver.settle()
    return driver.result()
