"""One attempt of a trial: its trainer's process, its log and its reports."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from typing import NamedTuple, Self

from sweepjob import trainer_path
from sweepjob.api.spec import SweepSpec
from sweepjob.engine.crashes import LOG_SEARCH_BYTES
from sweepjob.engine.events import Noted
from sweepjob.engine.executor import Attempt
from sweepjob.launch import wandb_config
from sweepjob.launch.launcher import Launcher, escape
from sweepjob.launch.resources import grace_seconds
from sweepjob.local.machine import Machine
from sweepjob.local.store import Store
from sweepjob.local.template import declared_variables, expand, inherited_environment
from sweepjob.metrics.collector import Collector
from sweepjob.metrics.printout import Printout
from sweepjob.metrics.report import Report
from sweepjob.metrics.settings import CollectorSettings
from sweepjob.process import keeper
from sweepjob.search.space import Space

_GRACE_SECONDS = 5


class Setting(NamedTuple):
    """What all attempts of a run have in common."""

    spec: SweepSpec
    store: Store
    launcher: Launcher
    environment: Mapping[str, str]
    grace_seconds: float
    lock: int
    on_exit: Callable[[], None]

    @classmethod
    def of(cls, spec: SweepSpec, store: Store, machine: Machine, lock: int, on_exit: Callable[[], None]) -> Self:
        launcher, environment = Launcher(spec.trial, Space(spec.search_space)), inherited_environment()
        grace = grace_seconds(spec.trial, _GRACE_SECONDS)
        return cls(spec, store, launcher, machine.defaults() | environment, grace, lock, on_exit)


class TrialProcess:
    """Starts the trainer. Raises OSError or ValueError if the system will not."""

    def __init__(self, setting: Setting, attempt: Attempt, devices: Mapping[str, str]) -> None:
        spec, store = setting.spec, setting.store
        self.halted = False
        self.exit_code: int | None = None
        self.has_backlog = False
        """The last `poll` left reports unread."""

        scratch, outputs = store.attempt_folder(attempt.index, attempt.number), store.outputs(attempt.index)
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        outputs.mkdir(exist_ok=True)
        resume_from = attempt.resume_from.outputs if attempt.resume_from else None
        _, container = setting.launcher.render(attempt, str(outputs), resume_from)
        (wandb_file := scratch / wandb_config.FILE_NAME).write_text(wandb_config.text(attempt.parameters))
        container["env"].insert(0, {"name": wandb_config.VARIABLE, "value": escape(str(wandb_file))})
        with ExitStack() as undo:
            log = store.log(attempt.index, attempt.number)
            log.touch()
            self._log = undo.enter_context(log.open("rb", buffering=0))
            self._collector = Collector(
                CollectorSettings.of(spec, attempt.trial),
                scratch=scratch,
                output=outputs,
                workdir=store.project,
                printout=Printout(self._log.fileno()),
                environment={**setting.environment, **declared_variables(container, devices)},
            )
            undo.callback(self._collector.close, killed=True)
            variables = declared_variables(container, {**devices, **self._collector.environment})
            command = [expand(word, variables) for word in (*container["command"], *container.get("args", ()))]
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", keeper.__file__, log, str(setting.grace_seconds), *command],
                cwd=store.project,
                env=_with_trainer_path({**setting.environment, "PWD": str(store.project), **variables}),
                stdin=subprocess.PIPE,
                stdout=setting.lock,
                bufsize=0,
                start_new_session=True,
            )
            undo.pop_all()
        self._collector.source.started(self._keeper.pid)
        threading.Thread(target=self._await_exit, args=(setting.on_exit,), daemon=True).start()

    @property
    def noted(self) -> Noted:
        source = self._collector.source
        return Noted(self._collector.notes, source.logged_parameters, source.run_id)

    @property
    def printed_at(self) -> float | None:
        """When the trainer last printed, if it has."""
        log = os.fstat(self._log.fileno())
        return log.st_mtime if log.st_size else None

    def poll(self) -> list[Report]:
        """The next reports, in pieces small enough that one talkative trial does not hold up the others."""
        self._collector.arrived.clear()
        reports = self._collector.poll()
        self.has_backlog = bool(reports) or self._collector.arrived.is_set()
        return reports

    def halt(self, *, at_once: bool = False) -> None:
        assert self._keeper.stdin is not None
        if at_once or not self.halted:
            self.halted = True
            with suppress(BrokenPipeError):
                self._keeper.stdin.write(keeper.KILL if at_once else keeper.TERMINATE)

    def log_tail(self) -> str:
        start = max(0, os.fstat(self._log.fileno()).st_size - LOG_SEARCH_BYTES)
        return os.pread(self._log.fileno(), LOG_SEARCH_BYTES, start).decode(errors="replace")

    def close(self) -> list[Report]:
        """Waits for the trainer to be gone, and gives its last reports."""
        assert self._keeper.stdin is not None
        self._keeper.stdin.close()
        self._keeper.wait()
        with self._log:
            return self._collector.close(killed=self.halted)

    def _await_exit(self, on_exit: Callable[[], None]) -> None:
        code = self._keeper.wait()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._keeper.pid, signal.SIGKILL)
        self.exit_code = code if code >= 0 else 128 - code
        on_exit()


def _with_trainer_path(environment: dict[str, str]) -> dict[str, str]:
    paths = filter(None, [environment.get("PYTHONPATH"), str(trainer_path.FOLDER)])
    return environment | {"PYTHONPATH": os.pathsep.join(paths)}
