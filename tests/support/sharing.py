"""Workers whose trials slow each other down by a given law, in virtual time."""

import math
import random

from sweepjob.engine import events
from sweepjob.engine.driver import Driver, Host, with_seed
from sweepjob.engine.executor import Executor
from sweepjob.engine.seating import Seating, Seats
from sweepjob.manifest.parsing import parse_sweep
from sweepjob.metrics.report import Report
from tests.support import manifests

DRIFT_SECONDS = 20
OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"


class SharedWorkers(Executor):
    """`throughput(crowd, trial)` is a worker's, in seconds of training a second. `memory(trial)` is a share of it.

    With `noise`, the machine's speed wanders by that share. Starting a trial takes `start_seconds` of the worker's own
    time, in which it hears no report.
    """

    def __init__(self, throughput, *, count=1, epochs=10, memory=lambda _: 0, seed=0, noise=0, start_seconds=0):
        self.throughput, self.epochs, self.memory, self.random = throughput, epochs, memory, random.Random(seed)
        self.seating, self.workers = Seating(), [Seats(number) for number in range(count)]
        self.now, self.left, self.done = 1.0, {}, {}
        self.noise, self.start_seconds, self.drift = noise, start_seconds, 0
        self.deaf_until, self.unheard, self.choices = 0, [], []

    def capacity(self, trials_each):
        self.seating.trials_each = trials_each
        self.choices.append(trials_each)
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
            self.deaf_until = max(self.deaf_until, self.now) + self.start_seconds * worker.crowd

    def _epoch(self, attempt):
        """Trials differ in cost by several times, and epochs by a few per cent."""
        return random.Random(attempt.index).lognormvariate(0, 0.5) * self.random.lognormvariate(0, 0.03 + self.noise)

    def _pass_time(self, wake_at):
        seated = [(each, attempt) for each in self.workers for attempt in each.taken]
        pace = math.exp(self.drift)
        speeds = {attempt: pace * self.throughput(each.crowd, attempt.index) / each.crowd for each, attempt in seated}
        seconds = min(self.left[attempt] / speed for attempt, speed in speeds.items())
        moments = filter(None, (wake_at, self.unheard and self.deaf_until))
        seconds = min([seconds, *(max(0, moment - self.now) + 1e-9 for moment in moments)])
        self.now += seconds
        kept = math.exp(-seconds / DRIFT_SECONDS)
        self.drift = kept * self.drift + self.random.gauss(0, self.noise * math.sqrt(1 - kept**2))
        for worker, attempt in seated:
            self.left[attempt] -= seconds * speeds[attempt]
            if self.left[attempt] < 1e-9:
                self.done[attempt] += 1
                self.left[attempt] = self._epoch(attempt) if self.done[attempt] < self.epochs else math.inf
                self.unheard.append((worker, attempt, self.done[attempt]))
        while self.unheard and self.now >= self.deaf_until:
            self._hear(*self.unheard.pop(0))

    def _hear(self, worker, attempt, epoch):
        if (channel := worker.taken.get(attempt)) is None:
            return None
        if sum(self.memory(each.index) for each in worker.taken) > 1:
            channel.tell(events.Noted(log_tail=OUT_OF_MEMORY))
            return self._end(worker, attempt, events.Failed(1))
        channel.tell(events.Reported([Report({"accuracy": epoch})]))
        return self._end(worker, attempt, events.Completed()) if epoch == self.epochs else None

    def _end(self, worker, attempt, *outcome):
        channel = worker.taken.pop(attempt)
        for event in (*outcome, events.Gone()):
            channel.tell(event)
        worker.announce()
