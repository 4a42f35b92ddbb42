"""Drives the engine through seeded schedules of crashes, stale reads, lost writes and repeated or late reports.

The world here is both executor and journal, and does each thing that it is asked for at some random later time. After
a crash the engine has only the records, and the trainers that it finds.
"""

import random
from dataclasses import dataclass

from sweepjob.engine import events
from sweepjob.engine.driver import Driver, Host, with_seed
from sweepjob.engine.executor import Executor, Found
from sweepjob.engine.sweep import Sweep
from sweepjob.metrics.report import Report
from tests.support.engine import sweep_job

EPOCHS = 4
POLICIES = [
    None,
    {"type": "median"},
    {"type": "bandit", "slackFactor": 0.3},
    {"type": "asha", "reductionFactor": 2},
    {"type": "truncation", "truncationPercentage": 40, "excludeFinishedTrials": True},
    {"type": "adaptive"},
]


def true_curve(parameters):
    return [parameters["x"] * (epoch + 1) for epoch in range(EPOCHS)]


@dataclass
class Trainer:
    attempt: int
    curve: list
    epochs: int = 0
    forgotten: int = 0
    fate: str | None = None
    fate_is_visible: bool = False
    has_exited: bool = False


class World(Executor):
    most_uncreated = 1

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.total, self.concurrent = self.random.randint(1, 6), self.random.randint(1, 3)
        self.policy, self.retries = self.random.choice(POLICIES), self.random.randint(0, 1)
        self.job = with_seed(
            sweep_job(
                total=self.total,
                concurrent=self.concurrent,
                limits={"maxFailedTrials": self.total},
                earlyTermination=self.policy,
                trial={"retries": self.retries},
            )
        )
        self.records, self.trainers, self.crashes, self.started = {}, {}, {}, set()
        self.now = 0
        self.wanted, self.halted, self.behind = {}, {}, {}
        self.host = Host(self, lambda: self.now, self, trials_per_step=2)
        self.driver = Driver(self.host, self.job)

    def run(self):
        steps = [self.plan, self.train, self.deliver, self.observe, self.store, self.act, self.crash, self.evict]
        weights = [6, 8, 8, 6, 5, 6, 0.7, 0.3]
        while not self.job.status.phase.finished:
            self.now += 1
            assert self.now < 20_000, "the sweep is stuck"
            indices = [*self.wanted, *self.halted, *self.trainers, *self.behind, 0]
            self.random.choices(steps, weights)[0](self.random.choice(indices))
            assert sum(trainer.fate is None for trainer in self.trainers.values()) <= self.concurrent
            assert len(self.records) <= self.total

    def start(self, attempt, channel):
        stored = self.records[attempt.index].status
        assert (stored.attempt, stored.phase.finished) == (attempt.number, False), "it started before its record"
        self.wanted[attempt.index] = attempt, channel

    def halt(self, attempt, *, is_pause):
        stored = self.records[attempt.index].status
        is_recorded = stored.phase.finished or stored.attempt > attempt.number
        assert is_recorded or not self.current_trainer(attempt.index), "it was halted before its record said so"
        self.halted[attempt.index] = self.wanted.pop(attempt.index)[1]

    def recover(self, attempt, channel, *, is_live):
        if attempt.index not in self.trainers:
            return Found.NOTHING
        self.wanted[attempt.index] = attempt, channel
        return Found.RUNNING if self.current_trainer(attempt.index) else Found.REMAINS

    def note(self, entry):
        self.behind[entry.index] = entry

    def plan(self, _):
        if not (self.driver.step() or self.behind or self.halted):
            self.job = self.job.model_copy(update={"status": self.driver.status()})

    def train(self, index):
        if (trainer := self.trainers.get(index)) and trainer.fate is None:
            if self.random.random() < 0.04:
                trainer.fate = "crashed"
            elif trainer.epochs == EPOCHS:
                trainer.fate = "completed"
            else:
                trainer.epochs += 1

    def evict(self, index):
        if trainer := self.trainers.get(index):
            trainer.fate = trainer.fate or "evicted"

    def deliver(self, index):
        """Any stretch of what the sidecar still holds: it may repeat reports, or come after a gap."""
        if trainer := self.current_trainer(index):
            first, end = sorted(self.random.randint(trainer.forgotten, trainer.epochs) for _ in range(2))
            self.hand_over(index, first, end)

    def observe(self, index):
        if not (trainer := self.current_trainer(index)):
            return
        tell = self.wanted[index][1].tell
        tell(events.Started())
        if trainer.fate and not trainer.fate_is_visible:
            trainer.fate_is_visible = self.random.random() < 0.5
        elif trainer.fate and not trainer.has_exited:
            trainer.has_exited = True
            tell(events.Exited(seems_complete=trainer.fate == "completed"))
        elif trainer.fate:
            self.hand_over(index, trainer.forgotten, trainer.epochs)
            outcomes = {"completed": events.Completed(), "crashed": events.Failed(1)}
            tell(outcomes.get(trainer.fate, events.Interrupted("Preempted", "Preempted.")))

    def store(self, index):
        if index not in self.behind:
            return
        draft, before = self.behind[index].draft(), self.records.get(index)
        if before:
            assert draft.record.spec == before.spec
            self.check_change(before, draft.record)
        self.records[index] = draft.record
        is_answered = self.random.random() < 0.8
        if is_answered:
            del self.behind[index]
            draft.confirm()
            if trainer := self.current_trainer(index):
                trainer.forgotten = self.wanted[index][1].reports_stored

    def check_change(self, before, after):
        assert not before.status.phase.finished or after == before, "a final record changed"

    def act(self, index):
        if index in self.halted:
            if trainer := self.trainers.pop(index, None):
                self.crashes[index] = self.crashes.get(index, 0) + (trainer.fate == "crashed")
            self.halted.pop(index).tell(events.Gone())
        elif index in self.wanted and index not in self.trainers:
            attempt, _ = self.wanted[index]
            assert (index, attempt.number) not in self.started, "an attempt ran twice"
            self.started.add((index, attempt.number))
            self.trainers[index] = Trainer(attempt.number, true_curve(attempt.parameters))

    def crash(self, _):
        old = self.driver._sweep
        was_stored = not (self.behind or old.changes or self.driver._revision)
        self.wanted, self.halted, self.behind = {}, {}, {}
        records = [self.records[index] for index in sorted(self.records)]
        self.driver = Driver(self.host, self.job, records)
        if was_stored:
            assert verdicts(self.driver._sweep) == verdicts(old), "a restart changed a decision"
        self.driver.recover(self.now)

    def current_trainer(self, index):
        trainer, wanted = self.trainers.get(index), self.wanted.get(index)
        return trainer if trainer and wanted and trainer.attempt == wanted[0].number else None

    def hand_over(self, index, first, end):
        reports = [Report({"score": value}) for value in self.trainers[index].curve[first:end]]
        self.wanted[index][1].tell(events.Reported(reports, first))


def verdicts(sweep):
    running = [trial for trial in sweep.live.values() if trial.phase == "Running"]
    best = sweep.leaderboard.best
    return best and best.index, {trial.index: sweep.judge.verdict(trial) for trial in running if sweep.judge}


def undisturbed_parameters(job, count):
    sweep = Sweep(job.model_copy(update={"status": with_seed(sweep_job()).status}))
    return [sweep.add_trial(sweep.prepare_draw()()).parameters for _ in range(count)]


def assert_nothing_is_lost_or_doubled(seed):
    world = World(seed)
    world.run()
    records = [world.records[index] for index in range(world.total)]
    assert [record.spec.parameters for record in records] == undisturbed_parameters(world.job, world.total), seed
    assert all(trainer.fate for trainer in world.trainers.values()), seed
    for record in records:
        status, curve = record.status, true_curve(record.spec.parameters)
        assert status.phase.finished, seed
        assert (status.curve.values if status.curve else []) == curve[: status.intervals], seed
        assert status.phase != "Succeeded" or status.intervals == EPOCHS, seed
        assert (status.phase == "Failed") == (status.failures == world.retries + 1), seed
        assert status.failures <= world.crashes.get(record.spec.index, 0), seed
    scores = [record.status.score for record in records if record.status.phase != "Failed"]
    assert not scores or world.job.status.best_trial.score == max(scores), seed
