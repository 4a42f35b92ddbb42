"""The executor whose trainers are processes on this machine."""

from collections.abc import Callable

from sweepjob.engine import events
from sweepjob.engine.executor import Attempt, Channel, Executor
from sweepjob.errors import ManifestError
from sweepjob.local.machine import Machine
from sweepjob.local.process import Setting, TrialProcess


class Processes(Executor):
    """It has nothing to recover: a trainer's keeper ends it as soon as the process that started it is gone."""

    def __init__(self, setting: Setting, machine: Machine) -> None:
        self._setting, self._machine = setting, machine
        self._running: dict[Attempt, tuple[TrialProcess, Channel]] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    @property
    def has_backlog(self) -> bool:
        return any(process.has_backlog for process, _ in self._running.values())

    def start(self, attempt: Attempt, channel: Channel) -> None:
        channel.tell(events.Placed(str(self._setting.store.outputs(attempt.index))))
        channel.tell(events.Started())
        try:
            process = TrialProcess(self._setting, attempt, self._machine.take_gpus(attempt.index))
        except ManifestError:
            raise
        except (OSError, ValueError) as error:
            channel.tell(events.Failed(None, cause=f"The trainer could not be started: {error}"))
            self._release(attempt, channel)
        else:
            self._running[attempt] = process, channel

    def halt(self, attempt: Attempt, *, is_pause: bool) -> None:
        if attempt in self._running:
            self._running[attempt][0].halt()

    def look(self, attempt: Attempt, *, with_text: bool) -> None:
        process, channel = self._running[attempt]
        channel.tell(events.Looked(process.printed_at, process.log_tail() if with_text else ""))

    def halt_all(self, *, at_once: bool) -> None:
        for process, _ in self._running.values():
            process.halt(at_once=at_once)

    def poll(self, is_shutting_down: Callable[[], bool]) -> None:
        """A shutdown signals the trainers along with us, so their exit codes then say nothing."""
        for attempt, (process, channel) in list(self._running.items()):
            # Looked at first, so that whatever the trainer wrote before its exit is read below.
            exit_code = process.exit_code
            channel.tell(events.Reported(process.poll()))
            if exit_code is not None:
                channel.tell(events.Exited())
            if exit_code is None or process.has_backlog:
                channel.tell(process.noted)
                continue
            del self._running[attempt]
            log_tail = process.log_tail()
            channel.tell(events.Reported(process.close()))
            channel.tell(process.noted._replace(log_tail=log_tail))
            if not (process.halted or is_shutting_down()):
                channel.tell(events.Failed(exit_code) if exit_code else events.Completed())
            self._release(attempt, channel)

    def _release(self, attempt: Attempt, channel: Channel) -> None:
        self._machine.release_gpus(attempt.index)
        channel.tell(events.Gone())
