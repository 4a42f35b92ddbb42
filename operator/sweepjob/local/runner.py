"""Carries out the engine's decisions on processes."""

import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from sweepjob.api.base import Parameters
from sweepjob.api.spec import SweepSpec
from sweepjob.engine import attempts, silence
from sweepjob.engine.planner import Plan, advance
from sweepjob.engine.status import summarize
from sweepjob.engine.trial import Trial
from sweepjob.errors import ManifestError
from sweepjob.launch.launcher import Launcher
from sweepjob.local import state
from sweepjob.local.machine import Machine
from sweepjob.local.process import Setting, TrialProcess
from sweepjob.local.store import Store
from sweepjob.local.template import Template, inherited_environment
from sweepjob.metrics.report import Report

_POLL_SECONDS = 0.05
_ROUND_SECONDS = 0.25
"""How often curves are stored and shown, and the user's edits are read."""
_HEARTBEAT_SECONDS = 5
"""A quiet sweep is saved this often, so that its clocks lose little if the runner is killed."""
_QUICK_DRAW_SECONDS = 0.005
"""Draws that take no longer are waited for, so that their trials share one write to the disk."""
_STARTS_PER_STEP = 16


class Runner:
    """`signals` grows when the user wants the run to end, and `show` is called when there may be news."""

    def __init__(self, store: Store, machine: Machine, lock: int, signals: list[int], show: Callable[[], None]) -> None:
        self._store = store
        self._machine = machine
        self._signals = signals
        self._show = show
        self._sweep = state.restore(store)
        self._adopt(self._sweep.spec)
        self._wake = threading.Event()
        self._processes: dict[Trial, TrialProcess] = {}
        self._drawer = ThreadPoolExecutor(1)
        self._draw: Future[Parameters | None] | None = None
        self._plan = Plan()
        self._saved_at = self._last_round = 0.0
        spec = self._sweep.spec
        self._setting = Setting(
            spec=spec,
            store=store,
            launcher=Launcher(spec.trial, self._sweep.space),
            environment=machine.defaults() | inherited_environment(),
            grace_seconds=Template(spec).grace_seconds,
            lock=lock,
            on_exit=self._wake.set,
        )

    def run(self) -> None:
        try:
            while not (self._signals or self._step()):
                self._sleep()
        finally:
            self._drawer.shutdown(wait=False)
            self._wind_down()

    def _step(self) -> bool:
        """True once the sweep has ended."""
        sweep, now = self._sweep, time.time()
        is_round = not 0 <= now - self._last_round < _ROUND_SECONDS
        if is_round:
            self._take_edits()
        self._collect()
        now = time.time()
        self._plan = plan = advance(sweep, now)
        starting = [*plan.start, *self._drawn(plan)]
        for trial in starting:
            trial.outputs = str(self._store.outputs(trial.index))
            attempts.started(sweep, trial, now)
        if not (is_round or starting or plan.halt or plan.ending):
            return False

        before = sweep.status
        ended = summarize(sweep, plan.ending, now).phase.finished
        is_due = sweep.unstored or sweep.status != before or now - self._saved_at > _HEARTBEAT_SECONDS
        if starting or plan.halt or (is_round and is_due):
            self._save(now)
        for trial in plan.halt:
            self._processes[trial].halt()
        for trial in starting:
            self._start(trial)
        if is_round and not ended:
            self._last_round = now
            self._show()
        return ended

    def _sleep(self) -> None:
        if not any(process.has_backlog for process in self._processes.values()):
            self._wake.wait(_POLL_SECONDS)
        self._wake.clear()

    def _save(self, now: float) -> None:
        state.save(self._sweep, self._store, now)
        self._saved_at = now

    def _take_edits(self) -> None:
        job = self._store.sweep()
        if job.metadata.generation != self._sweep.metadata.generation:
            self._sweep.metadata = job.metadata
            self._adopt(job.spec)
        state.take_stops(self._sweep, self._store)

    def _adopt(self, spec: SweepSpec) -> None:
        """The engine is told this machine's concurrency. The stored spec stays as the user wrote it."""
        limits = spec.limits.model_copy(update={"max_concurrent_trials": self._machine.concurrency})
        self._sweep.edit(spec.model_copy(update={"limits": limits}))

    def _drawn(self, plan: Plan) -> list[Trial]:
        """Parameters are drawn in a thread, so that fitting a model does not delay the stopping of losers."""
        trials: list[Trial] = []
        while len(trials) < min(plan.new_trials, _STARTS_PER_STEP):
            if self._draw is None:
                self._draw = self._drawer.submit(self._sweep.prepare_draw())
                self._draw.add_done_callback(lambda _: self._wake.set())
            if not wait([self._draw], _QUICK_DRAW_SECONDS).done:
                break
            trial, self._draw = self._sweep.add_trial(self._draw.result()), None
            self._wake.set()
            if trial is None:
                break
            trials.append(trial)
        return trials

    def _start(self, trial: Trial) -> None:
        try:
            self._processes[trial] = TrialProcess(self._setting, trial, self._machine.take_gpus(trial.index))
        except ManifestError:
            raise
        except (OSError, ValueError) as error:
            attempts.failed(self._sweep, trial, time.time(), None, cause=f"The trainer could not be started: {error}")
            self._release(trial)

    def _collect(self) -> None:
        sweep = self._sweep
        for trial, process in list(self._processes.items()):
            # Looked at first, so that whatever the trainer wrote before its exit is read below.
            exit_code, now = process.exit_code, time.time()
            self._pass_on(trial, process, process.poll(), now)
            trial.mlflow_run_id = process.mlflow_run_id or trial.mlflow_run_id
            if exit_code is None:
                if (due := silence.next_look(sweep, trial)) is not None and due <= now:
                    attempts.looked(sweep, trial, now, process.printed_at, process.log_tail())
                continue
            if trial.attempt.launched:
                attempts.exited(sweep, trial, now)
            if not process.has_backlog:
                self._conclude(trial, process, exit_code, now)

    def _pass_on(self, trial: Trial, process: TrialProcess, reports: list[Report], now: float) -> None:
        """A trainer that timed out may still be ending when its trial already awaits another attempt."""
        if trial.attempt.launched:
            attempts.reported(self._sweep, trial, reports, now)
            attempts.logged(self._sweep, trial, process.logged_parameters)
            attempts.warn(self._sweep, trial, process.notes)

    def _conclude(self, trial: Trial, process: TrialProcess, exit_code: int, now: float) -> None:
        sweep = self._sweep
        del self._processes[trial]
        trial.log_tail = process.log_tail()
        self._pass_on(trial, process, process.close(), now)
        sweep.changed(trial)
        # A shutdown signals the trainers along with the runner, so their exit codes then say nothing.
        ended_by_itself = not (process.halted or self._signals)
        if ended_by_itself and exit_code == 0:
            attempts.completed(sweep, trial, now)
        elif ended_by_itself:
            attempts.failed(sweep, trial, now, exit_code)
        self._release(trial)

    def _release(self, trial: Trial) -> None:
        self._machine.release_gpus(trial.index)
        attempts.release(self._sweep, trial)

    def _announce(self, message: str) -> None:
        self._sweep.status = self._sweep.status.model_copy(update={"message": message})
        self._save(time.time())
        with suppress(OSError):  # The terminal may be what has gone.
            self._show()

    def _wind_down(self) -> None:
        """Ends every trainer, and keeps what they report meanwhile. A second Ctrl-C does not wait for them."""
        try:
            if self._signals and self._processes:
                self._announce("Waiting for the trainers to end. Ctrl-C again kills them.")
            while self._processes:
                for process in self._processes.values():
                    process.halt(at_once=self._signals.count(signal.SIGINT) > 1)
                self._sleep()
                self._collect()
        finally:
            for process in self._processes.values():
                process.halt(at_once=True)
        now = time.time()
        state.park(self._sweep, self._plan.ending, now)
        self._save(now)
