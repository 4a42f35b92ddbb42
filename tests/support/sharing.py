"""Workers whose trials slow each other down by a given law, in virtual time."""

import random

from sweepjob.engine import events
from sweepjob.engine.driver import Driver, Host, with_seed
from sweepjob.engine.executor import Executor
from sweepjob.engine.seating import Seating, Seats
from sweepjob.manifest.parsing import parse_sweep
from sweepjob.metrics.report import Report
from tests.support import manifests

OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"


class SharedWorkers(Executor):
    """`throughput(crowd, trial)` is a worker's, in seconds of training a second. `memory(trial)` is a share of it."""

    def __init__(self, throughput, *, count=1, epochs=10, memory=lambda _: 0, seed=0):
        self.throughput, self.epochs, self.memory, self.random = throughput, epochs, memory, random.Random(seed)
        self.seating, self.workers = Seating(), [Seats(number) for number in range(count)]
        self.now, self.left, self.done = 1.0, {}, {}

    def capacity(self, trials_each):
        self.seating.trials_each = trials_each
        self._seat()
        return self.seating.capacity(self.workers)

    def start(self, attempt, channel):
        self.seating.waiting[attempt] = channel
        self._seat()

    def halt(self, attempt, *, is_pause):
        for worker in self.workers:
            if attempt in worker.taken:
                self._end(worker, attempt)

    def run(self, trials_each, trials, **limits):
        workers = {"count": len(self.workers), "trialsEach": trials_each}
        manifest = manifests.sweep(
            sampling={"algorithm": "random", "seed": 0}, limits={"maxTotalTrials": trials, **limits}, workers=workers
        )
        driver = Driver(Host(self, lambda: self.now), with_seed(parse_sweep(manifest)))
        driver.settle()
        while not driver.status().phase.finished:
            self._pass_time(driver.wake_at)
            driver.settle()
        return driver.result()

    def _seat(self):
        for attempt, worker in self.seating.seat(self.workers):
            self.left[attempt], self.done[attempt] = self._epoch(attempt), 0
            worker.taken[attempt].tell(events.Started())
            worker.announce()

    def _epoch(self, attempt):
        """Trials differ in cost by several times, and epochs by a few per cent."""
        return random.Random(attempt.index).lognormvariate(0, 0.5) * self.random.gauss(1, 0.03)

    def _pass_time(self, wake_at):
        seated = [(each, attempt) for each in self.workers for attempt in each.taken]
        speeds = {attempt: self.throughput(each.crowd, attempt.index) / each.crowd for each, attempt in seated}
        seconds = min(self.left[attempt] / speed for attempt, speed in speeds.items())
        seconds = min(seconds, wake_at - self.now + 1e-9) if wake_at else seconds
        self.now += seconds
        for worker, attempt in seated:
            self.left[attempt] -= seconds * speeds[attempt]
            if self.left[attempt] < 1e-9:
                self._finish_epoch(worker, attempt)

    def _finish_epoch(self, worker, attempt):
        channel = worker.taken[attempt]
        if sum(self.memory(each.index) for each in worker.taken) > 1:
            channel.tell(events.Noted(log_tail=OUT_OF_MEMORY))
            return self._end(worker, attempt, events.Failed(1))
        self.left[attempt], self.done[attempt] = self._epoch(attempt), self.done[attempt] + 1
        channel.tell(events.Reported([Report({"accuracy": self.done[attempt]})]))
        return self._end(worker, attempt, events.Completed()) if self.done[attempt] == self.epochs else None

    def _end(self, worker, attempt, *outcome):
        channel = worker.taken.pop(attempt)
        for event in (*outcome, events.Gone()):
            channel.tell(event)
        worker.announce()
