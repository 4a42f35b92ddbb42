from itertools import repeat

import pytest

from sweepjob.analysis.playback import Playback, Recording
from sweepjob.engine.executor import Attempt
from sweepjob.engine.savings import FullRun
from sweepjob.local.machine import Machine
from sweepjob.local.processes import Processes
from sweepjob.local.store import Store
from sweepjob.local.template import Template
from sweepjob.manifest.parsing import parse_sweep
from sweepjob.simulation.generators import Generators
from sweepjob.stopping.schedule import Schedule
from tests.support import local_sweeps, recorded
from tests.support.executors import ExecutorContract


def attempt_with(index, **parameters):
    return Attempt(f"trial-{index}", index, 1, parameters)


def train(parameters):
    yield from parameters["values"]
    if parameters["ending"] == "fail":
        raise RuntimeError
    yield from repeat(0, 150 if parameters["ending"] == "go on" else 0)


class TestGenerators(ExecutorContract):
    @pytest.fixture
    def bench(self):
        self.executor = Generators(train, "accuracy", start_seconds=1, seconds=lambda _: 1)
        return self

    def prepare(self, index, values, ending):
        return attempt_with(index, values=values, ending=ending)

    def has_trainers(self):
        return self.executor.is_busy

    def turn(self):
        if self.executor.pull() and self.executor.is_busy:
            self.executor.pass_time(until=None)


class TestPlayback(ExecutorContract):
    @pytest.fixture
    def bench(self):
        self.executor = None
        self.recordings = {index: self.record([0.8, 0.9], "complete") for index in range(2)}
        return self

    def record(self, values, ending):
        result = recorded.sweep(1, trainer=lambda _: train({"values": values, "ending": ending}), earlyTermination=None)
        return Recording(result.trials[0], result.sweep.spec.objective, Schedule(None), FullRun(3, 1))

    def prepare(self, index, values, ending):
        self.recordings[index] = self.record(values, ending)
        self.executor = self.executor or Playback(list(self.recordings.values()), judged=[])
        return attempt_with(index)

    def has_trainers(self):
        return bool(self.executor._running)

    def turn(self):
        self.executor.pass_time()


class TestProcesses(ExecutorContract):
    SCRIPT = 'for each in $X; do report $each; done; eval "$SWEEP_PARAM_THEN"'
    ENDINGS = (("complete", "true"), ("fail", "exit 3"), ("go on", "sleep 300"))

    @pytest.fixture
    def bench(self, tmp_path):
        spec = parse_sweep(local_sweeps.manifest(self.SCRIPT, trial={"arguments": "none"})).spec
        machine = Machine(spec, Template(spec))
        with (tmp_path / "lock").open("w") as lock:
            self.executor = Processes(
                spec, Store(tmp_path, "sweep"), machine, lock.fileno(), lambda: None, lambda: "version"
            )
            yield self
        assert not self.executor.is_busy

    def prepare(self, index, values, ending):
        return attempt_with(index, x=" ".join(map(str, values)), then=dict(self.ENDINGS)[ending])

    def has_trainers(self):
        return self.executor.is_busy

    def turn(self):
        self.executor.poll(is_shutting_down=lambda: False)
