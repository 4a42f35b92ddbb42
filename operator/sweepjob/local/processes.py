"""The executor whose trainers are processes on this machine, and whose workers are its slots."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sweepjob.api.spec import SweepSpec
from sweepjob.engine import events
from sweepjob.engine.crashes import LOG_SEARCH_BYTES
from sweepjob.engine.executor import Attempt, Channel, Executor, Workforce
from sweepjob.engine.seating import Seating, Seats
from sweepjob.launch.orders import Orders
from sweepjob.launch.resources import grace_seconds
from sweepjob.local.housekeeping import Housekeeper
from sweepjob.local.machine import Machine
from sweepjob.local.store import Store
from sweepjob.local.template import Template, inherited_environment
from sweepjob.process.logs import Trimmer
from sweepjob.process.memory import Gauge
from sweepjob.process.preloading import Preloader
from sweepjob.process.trial import Site, TrialProcess

_GRACE_SECONDS = 5
_OWN_FOLDER = "SWEEP_OWN_FOLDER"


@dataclass(eq=False, kw_only=True)
class _Slot(Seats):
    site: Site


class Processes(Executor):
    """It has nothing to recover: a trainer's keeper ends it as soon as the process that started it is gone."""

    def __init__(
        self,
        spec: SweepSpec,
        store: Store,
        machine: Machine,
        lock: int,
        on_exit: Callable[[], None],
        version: Callable[[], str],
    ) -> None:
        self._code_version = version
        self._store, self._machine, self._lock, self._on_exit = store, machine, lock, on_exit
        self._has_workers = spec.workers is not None
        self._environment = machine.defaults() | inherited_environment()
        declared = {each["name"]: each.get("value") for each in Template(spec).container.get("env", ())}
        self._has_own_folders = (self._environment | declared).get(_OWN_FOLDER) != "0"
        self.housekeeper = Housekeeper(spec, store)
        self._preloaders: dict[tuple[str, ...], Preloader] = {}
        self._gauges: dict[tuple[str, ...], Gauge] = {}
        self._retired: list[Preloader] = []
        self._all_slots: list[_Slot] = []
        self._seating = Seating()
        self._running: dict[Attempt, tuple[TrialProcess, _Slot]] = {}
        self._trimmers: dict[Attempt, Trimmer] = {}
        self.edit(spec, machine)

    def edit(self, spec: SweepSpec, machine: Machine) -> None:
        """The template is the same. A slot that is surplus ends its trials and is given no more."""
        self._machine, self._orders = machine, Orders(spec, grace_seconds(spec.trial, _GRACE_SECONDS))
        if (environment := machine.defaults() | inherited_environment()) != self._environment:
            # Libraries read their share of the cores when they are imported.
            self._retired += self._preloaders.values()
            self._environment, self._preloaders = environment, {}
        self._slots = self._all_slots[: machine.slots]
        for slot in self._slots:
            slot.site = self._site(slot.number)
        added = [_Slot(number, site=self._site(number)) for number in range(len(self._slots), machine.slots)]
        self._slots += added
        self._all_slots += added
        if spec.workers and spec.workers.trials_each == "auto":
            for gpus in self._preloaders.keys() - self._gauges.keys():
                self._gauges[gpus] = Gauge(partial(self._crowd_on, gpus), gpus)

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    @property
    def has_backlog(self) -> bool:
        return any(process.has_backlog for process, _ in self._running.values())

    def capacity(self, trials_each: int) -> int:
        self._seating.trials_each = trials_each
        for slot in self._slots:
            if (gauge := self._gauges.get(gpus := self._machine.gpus_of(slot.number))) and gauge.fits:
                slot.fits = max(1, gauge.fits // (1 if gpus else len(self._slots)))
        self._seat()
        return self._seating.capacity(self._slots)

    def workforce(self) -> Workforce:
        preloaders = self._preloaders.values()
        description = next(filter(None, (preloader.describe() for preloader in preloaders)), None)
        return Workforce(len(self._slots), description, any(preloader.is_preloading for preloader in preloaders))

    def start(self, attempt: Attempt, channel: Channel) -> None:
        self._seating.waiting[attempt] = channel
        self._seat()

    def halt(self, attempt: Attempt, *, is_pause: bool) -> None:
        if attempt in self._running:
            self._running[attempt][0].halt()
        elif channel := self._seating.waiting.pop(attempt, None):
            channel.tell(events.Gone())

    def look(self, attempt: Attempt, *, with_text: bool) -> None:
        process, slot = self._running[attempt]
        text = process.log_tail(LOG_SEARCH_BYTES) if with_text else ""
        slot.taken[attempt].tell(events.Looked(process.printed_at, text))

    def halt_all(self, *, at_once: bool) -> None:
        for process, _ in self._running.values():
            process.halt(at_once=at_once)

    def close(self) -> None:
        for gauge in self._gauges.values():
            gauge.close()
        for preloader in (*self._preloaders.values(), *self._retired):
            preloader.close()

    def poll(self, is_shutting_down: Callable[[], bool]) -> None:
        """A shutdown signals the trainers along with us, so their exit codes then say nothing."""
        for attempt, (process, slot) in list(self._running.items()):
            # Looked at first, so that whatever the trainer wrote before its exit is read below.
            ended, channel = process.exit, slot.taken[attempt]
            channel.tell(events.Reported(process.poll()))
            self._trimmers[attempt].trim(process.log_read)
            if ended:
                channel.tell(events.Exited())
            if ended is None or process.has_backlog:
                channel.tell(_noted(process))
                continue
            del self._running[attempt]
            log_tail = process.log_tail(LOG_SEARCH_BYTES)
            channel.tell(events.Reported(process.close()))
            self._trimmers.pop(attempt).close()
            channel.tell(_noted(process)._replace(log_tail=log_tail))
            rerun_cause = process.find_rerun_cause()  # Later trials learn from a stopped one too.
            if not (process.is_halted or is_shutting_down()):
                channel.tell(events.outcome_of(ended.code, ended.cause, rerun_cause))
            self._release(attempt, slot)

    def _site(self, number: int) -> Site:
        store, gpus = self._store, self._machine.gpus_of(number)
        if gpus not in self._preloaders:
            self._preloaders[gpus] = Preloader(store.project, store.path, has_own_folders=self._has_own_folders)
        devices, preloader = self._machine.devices(number), self._preloaders[gpus]
        rewritten = self.housekeeper.rewritten
        return Site(store.project, rewritten, self._environment, {}, devices, preloader, self._lock, self._on_exit)

    def _crowd_on(self, gpus: tuple[str, ...]) -> int:
        return sum(slot.crowd for slot in self._all_slots if self._machine.gpus_of(slot.number) == gpus)

    def _seat(self) -> None:
        store = self._store
        for attempt, slot in self._seating.seat(self._slots):
            channel, outputs = slot.taken[attempt], str(store.outputs(attempt.index))
            channel.tell(events.Placed(outputs, None, slot.number if self._has_workers else None, self._code_version()))
            channel.tell(events.Started())
            self._announce(slot)
            order = self._orders.order(attempt, outputs, attempt.resume_from.outputs if attempt.resume_from else None)
            scratch, log = store.attempt_folder(attempt.index, attempt.number), store.log(attempt.index, attempt.number)
            try:
                mirror = self.housekeeper.admit(attempt, has_own_folder=self._has_own_folders)
                self._running[attempt] = TrialProcess(slot.site, order, scratch, log, mirror), slot
            except (OSError, ValueError) as error:
                channel.tell(events.Failed(None, cause=f"The trainer could not be started: {error}"))
                self._release(attempt, slot)
            else:
                self._trimmers[attempt] = Trimmer(log)

    def _release(self, attempt: Attempt, slot: _Slot) -> None:
        self.housekeeper.dismiss(attempt)
        slot.taken.pop(attempt).tell(events.Gone())
        self._announce(slot)

    def _announce(self, slot: _Slot) -> None:
        if self._has_workers:
            slot.announce()


def _noted(process: TrialProcess) -> events.Noted:
    collector = process.collector
    return events.Noted(collector.notes, collector.source.logged_parameters, collector.source.run_id)
