"""Drives the engine through seeded schedules of crashes, stale reads, lost writes and repeated or late reports.

The runner here keeps to the engine's terms and no more: it stores a trial's record before it starts or ends its
trainer, and after a crash it has only those records and the trainers that it finds.
"""

import random
from dataclasses import dataclass

import pytest

from sweepjob.engine import attempts
from sweepjob.engine.planner import advance
from sweepjob.engine.records import to_record
from sweepjob.engine.status import summarize
from sweepjob.engine.sweep import Sweep, with_seed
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


class World:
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
        self.sweep = Sweep(self.job)

    def run(self):
        steps = [self.plan, self.train, self.deliver, self.observe, self.store, self.act, self.crash, self.evict]
        weights = [6, 8, 8, 6, 5, 6, 0.7, 0.3]
        while not self.job.status.phase.finished:
            self.now += 1
            assert self.now < 20_000, "the sweep is stuck"
            self.random.choices(steps, weights)[0](
                self.random.choice([*self.sweep.live, *self.trainers, *self.behind, 0])
            )
            assert sum(trainer.fate is None for trainer in self.trainers.values()) <= self.concurrent
            assert len(self.records) <= self.total

    @property
    def behind(self):
        return self.sweep.unstored

    def plan(self, _):
        plan = advance(self.sweep, self.now)
        if plan.new_trials and len(self.records) == self.sweep.next_index:
            self.sweep.add_trial(self.sweep.prepare_draw()())
        elif not self.behind:
            self.job = self.job.model_copy(update={"status": summarize(self.sweep, plan.ending, self.now)})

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
        if not (trainer := self.current_trainer(index)) or index not in self.sweep.live:
            return
        trial = self.sweep.trials[index]
        attempts.started(self.sweep, trial, self.now)
        if trainer.fate and not trainer.fate_is_visible:
            trainer.fate_is_visible = self.random.random() < 0.5
        elif trainer.fate and not trial.attempt.exited:
            attempts.exited(self.sweep, trial, self.now)
            if trainer.fate == "completed":
                attempts.release(self.sweep, trial)
        elif trainer.fate:
            self.hand_over(index, trainer.forgotten, trainer.epochs)
            if trainer.fate == "completed":
                attempts.completed(self.sweep, trial, self.now)
            elif trainer.fate == "crashed":
                attempts.failed(self.sweep, trial, self.now, 1)
            else:
                attempts.interrupted(self.sweep, trial, self.now, "Preempted", "Preempted.")

    def store(self, index):
        if index not in self.behind:
            return
        record, before = to_record(self.sweep.trials[index], self.job.metadata), self.records.get(index)
        if before:
            assert record.spec == before.spec
            assert not before.status.phase.finished or record == before, "a final record changed"
        self.records[index] = record
        is_answered = self.random.random() < 0.8
        if is_answered:
            del self.behind[index]
            if trainer := self.current_trainer(index):
                trainer.forgotten = record.status.bookkeeping.reports

    def act(self, index):
        trial, trainer = self.sweep.trials.get(index), self.trainers.get(index)
        if trial is None or index in self.behind:
            return
        is_wanted = index in self.sweep.live and trial.attempt.launched
        if trainer and (trainer.attempt != trial.attempt.number or not is_wanted):
            self.crashes[index] = self.crashes.get(index, 0) + (trainer.fate == "crashed")
            del self.trainers[index]
            if not is_wanted:
                attempts.release(self.sweep, trial)
        elif is_wanted and not trainer:
            assert (index, trial.attempt.number) not in self.started, "an attempt ran twice"
            self.started.add((index, trial.attempt.number))
            self.trainers[index] = Trainer(trial.attempt.number, true_curve(trial.parameters))

    def crash(self, _):
        old = self.sweep
        self.sweep = Sweep(self.job, self.records.values())
        for index in self.trainers:
            if self.current_trainer(index) and index in self.sweep.live:
                self.sweep.occupy(self.sweep.trials[index])
            else:
                self.sweep.slots[index] = self.sweep.trials[index]
        if not old.unstored:
            assert verdicts(self.sweep) == verdicts(old), "a restart changed a decision"

    def current_trainer(self, index):
        trainer = self.trainers.get(index)
        return trainer if trainer and trainer.attempt == self.sweep.trials[index].attempt.number else None

    def hand_over(self, index, first, end):
        reports = [Report({"score": value}) for value in self.trainers[index].curve[first:end]]
        attempts.reported(self.sweep, self.sweep.trials[index], reports, self.now, first)


def verdicts(sweep):
    running = [trial for trial in sweep.live.values() if trial.phase == "Running"]
    best = sweep.leaderboard.best
    return best and best.index, {trial.index: sweep.judge.verdict(trial) for trial in running if sweep.judge}


def undisturbed_parameters(job, count):
    sweep = Sweep(job.model_copy(update={"status": with_seed(sweep_job()).status}))
    return [sweep.add_trial(sweep.prepare_draw()()).parameters for _ in range(count)]


@pytest.mark.parametrize("block", range(4))
def test_no_trial_or_report_is_lost_or_doubled_and_no_limit_is_exceeded(block):
    for seed in range(block * 500, (block + 1) * 500):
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
