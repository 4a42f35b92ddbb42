"""Drives the engine by hand, in the part of its executor."""

from sweepjob.api.result import SweepResult
from sweepjob.engine import driver, events
from sweepjob.engine.executor import Executor, Found
from sweepjob.kube.sweeps.shelf import DiskShelf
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


class Driver(Executor):
    """Trials start as soon as they are planned and halted ones are gone at once, unless a test holds that back.

    `driver[0]` is the engine's own state of trial 0.
    """

    def __init__(self, parents=(), *, slow_to_start=(), slow_to_go=(), **spec):
        self._spec, self.parents = spec, parents
        self.slow_to_start, self.slow_to_go = slow_to_start, slow_to_go
        self.printing, self.log = (), ""
        self.channels, self.attempts, self.trainers = {}, {}, set()
        self.now, self.shelf = 0.0, DiskShelf()
        self._build(driver.with_seed(sweep_job(**spec)))
        self.settle()

    def start(self, attempt, channel):
        self.channels[attempt.index], self.attempts[attempt.index] = channel, attempt
        self.trainers.add(attempt.index)
        if attempt.index not in self.slow_to_start:
            channel.tell(events.Started())

    def halt(self, attempt, *, is_pause):
        if attempt.index not in self.slow_to_go:
            self.release(attempt.index)

    def look(self, attempt, *, with_text):
        self.tell(attempt.index, events.Looked(self.now if attempt.index in self.printing else None, self.log))

    def recover(self, attempt, channel, *, is_live):
        self.channels[attempt.index] = channel
        return Found.RUNNING if attempt.index in self.trainers else Found.NOTHING

    def __getitem__(self, index):
        return self.sweep.trials[index]

    @property
    def phases(self):
        return [trial.phase for trial in self.sweep.trials.values()]

    @property
    def wake_at(self):
        return self.engine._plan.wake_at

    def settle(self):
        self.engine.settle()
        self.status = self.engine.status()

    def tell(self, index, *told):
        for event in told:
            self.channels[index].tell(event)

    def release(self, index):
        self.trainers.discard(index)
        self.tell(index, events.Gone())

    def report(self, index, *values, settle=True):
        reports = [value if isinstance(value, Report) else Report({"score": value}) for value in values]
        self.tell(index, events.Reported(reports))
        if settle:
            self.settle()

    def report_together(self, *curves):
        """Trial 0 reports the first curve, and so on, before any is judged."""
        for index, curve in enumerate(curves):
            self.report(index, *curve, settle=False)
        self.settle()

    def complete(self, index, *values):
        self._end(index, values, events.Completed())

    def fail(self, index, *values):
        self._end(index, values, events.Failed(1))

    def evict(self, index, reason="Preempted"):
        self._end(index, (), events.Interrupted(reason, f"{reason}."))

    def wait(self, seconds):
        self.now += seconds
        self.settle()

    def edit(self, **spec):
        self._spec |= spec
        self.engine.edit(sweep_job(**self._spec).model_copy(update={"metadata": self.sweep.metadata}))
        self.settle()

    def retry(self, *indices, failed=False):
        before = self._spec.get("retry", {"failed": 0, "trials": {}})
        raised = {str(index): before["trials"].get(str(index), 0) + 1 for index in indices}
        self.edit(retry={"failed": before["failed"] + failed, "trials": before["trials"] | raised})

    def restart(self):
        """Forgets all but the records, in their JSON form."""
        stored = SweepResult.model_validate_json(self.sweep.result().model_dump_json(by_alias=True))
        self._build(stored.sweep, stored.trials)
        self.engine.recover(self.now)
        self.settle()

    def _build(self, job, records=()):
        self.engine = driver.Driver(
            driver.Host(self, lambda: self.now, shelf=self.shelf, trials_per_step=3), job, records, self.parents
        )
        self.sweep = self.engine._sweep

    def _end(self, index, values, outcome):
        self.report(index, *values, settle=False)
        self.tell(index, events.Exited(), outcome)
        if index not in self.slow_to_go:
            self.release(index)
        self.settle()
