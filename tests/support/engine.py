"""Drives the engine by hand, as a runner would."""

from sweepjob.api.result import SweepResult
from sweepjob.engine import attempts
from sweepjob.engine.instant import settle
from sweepjob.engine.status import summarize
from sweepjob.engine.sweep import Sweep, with_seed
from sweepjob.manifest.parsing import parse_sweep
from sweepjob.metrics.report import Report


def sweep_job(*, name="sweep", goal="maximize", total=100, concurrent=100, objective=None, limits=None, **spec):
    return parse_sweep(
        {
            "metadata": {"name": name},
            "spec": {
                "objective": {"primaryMetric": "score", "goal": goal, **(objective or {})},
                "searchSpace": {"x": {"type": "uniform", "min": 0, "max": 1}},
                "sampling": {"algorithm": "random", "seed": 1},
                "limits": {"maxTotalTrials": total, "maxConcurrentTrials": concurrent, **(limits or {})},
                **spec,
            },
        }
    )


class Driver:
    """Trials start as soon as they are planned, and halted ones are gone at once. `driver[0]` is trial 0."""

    def __init__(self, parents=(), **spec):
        self._spec, self.parents = spec, parents
        self.sweep = Sweep(with_seed(sweep_job(**spec)), parents=parents)
        self.now = 0.0
        self.settle()

    def __getitem__(self, index):
        return self.sweep.trials[index]

    @property
    def status(self):
        return self.sweep.status

    @property
    def phases(self):
        return [trial.phase for trial in self.sweep.trials.values()]

    def settle(self):
        self.plan = settle(self.sweep, self.now)
        summarize(self.sweep, self.plan.ending, self.now)

    def report(self, index, *values, settle=True):
        reports = [value if isinstance(value, Report) else Report({"score": value}) for value in values]
        attempts.reported(self.sweep, self[index], reports, self.now)
        if settle:
            self.settle()

    def report_together(self, *curves):
        """Trial 0 reports the first curve, and so on, before any is judged."""
        for index, curve in enumerate(curves):
            self.report(index, *curve, settle=False)
        self.settle()

    def complete(self, index, *values):
        self.report(index, *values, settle=False)
        self._end(attempts.completed, index)

    def fail(self, index, *values):
        self.report(index, *values, settle=False)
        self._end(attempts.failed, index, 1)

    def evict(self, index, reason="Preempted"):
        self._end(attempts.interrupted, index, reason, f"{reason}.")

    def wait(self, seconds):
        self.now += seconds
        self.settle()

    def edit(self, **spec):
        self._spec |= spec
        self.sweep.edit(sweep_job(**self._spec).spec)
        self.settle()

    def restart(self):
        """Forgets all but the records, in their JSON form."""
        stored = SweepResult.model_validate_json(self.sweep.result().model_dump_json(by_alias=True))
        running = list(self.sweep.slots)
        self.sweep = Sweep(stored.sweep, stored.trials, self.parents)
        for index in running:
            self.sweep.occupy(self[index])
        self.settle()

    def _end(self, how, index, *details):
        attempts.exited(self.sweep, self[index], self.now)
        how(self.sweep, self[index], self.now, *details)
        attempts.release(self.sweep, self[index])
        self.settle()
