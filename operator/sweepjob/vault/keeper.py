"""Orders what happens to each trial's files: saves, restores, and removals that the operator asks for."""

import asyncio
import errno
import itertools
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from cachetools import TTLCache

from sweepjob.files.parcel import Parcel, enclosed_bytes
from sweepjob.files.protocol import Holdings
from sweepjob.vault.calls import Operator, UnansweredError
from sweepjob.vault.place import Place

_log = logging.getLogger(__name__)

_ROUND_SECONDS = 1


class BusyError(Exception):
    """The courier is to try again."""


class FullError(Exception):
    pass


@dataclass
class _Shelf:
    """One trial's."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    users: int = 0
    last_arrival: int = 0
    used_at: int = 0
    interrupt: Callable[[], None] = lambda: None


class Keeper:
    """Time is counted in ticks. What the operator says about a trial is void if that was used since it was asked."""

    def __init__(self, place: Place, operator: Operator, *, prunes: bool) -> None:
        self.place, self._operator, self._prunes = place, operator, prunes
        self.tick = itertools.count(1).__next__
        self.trouble = ""
        self.is_open = False
        self._shelves: defaultdict[str, _Shelf] = defaultdict(_Shelf)
        self._sizes: dict[str, int] = {}
        self._warned: TTLCache[str, bool] = TTLCache(10_000, ttl=600)
        self._arriving: set[Parcel] = set()
        self._making_room = asyncio.Lock()
        self._changed = asyncio.Event()
        self._chores: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        """Until the operator says to leave."""
        while True:
            self._changed.clear()
            try:
                if await self._do_round():
                    return
            except (UnansweredError, OSError) as error:
                self._warn(str(error))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _ROUND_SECONDS)

    @asynccontextmanager
    async def turn(self, trial: str, arrival: int, interrupt: Callable[[], None]) -> AsyncIterator[None]:
        """A transfer ends the trial's earlier one, whose courier has given up or is gone."""
        shelf = self._shelves[trial]
        if arrival < shelf.last_arrival:
            raise BusyError("a later transfer has taken this one's place")
        shelf.interrupt()
        shelf.last_arrival, shelf.interrupt = arrival, interrupt
        shelf.users += 1
        try:
            async with shelf.lock:
                yield
        finally:
            shelf.users -= 1
            shelf.used_at = self.tick()

    async def store(
        self, trial: str, parcel: Parcel, displaces: Callable[[], Awaitable[Sequence[str]]], *, is_last: bool
    ) -> None:
        """Within the trial's turn."""
        async with self._making_room:
            promised = sum(enclosed_bytes(other.entries) - other.received_bytes for other in self._arriving)
            if lacking := await asyncio.to_thread(self.place.shortfall, parcel.entries, promised):
                await self._make_room(trial, parcel, lacking, displaces)
            self._arriving.add(parcel)
        try:
            try:
                await asyncio.to_thread(self.place.store, trial, parcel, is_last=is_last)
            finally:
                self._arriving.remove(parcel)
                self._changed.set()
                self._start(self._tidy(trial))
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            # A quota, or the room that folders take, shows only now.
            async with self._making_room:
                lacking = max(1, enclosed_bytes(parcel.entries) - parcel.received_bytes)
                await self._make_room(trial, parcel, lacking, displaces)
            raise BusyError("the disk was full") from None

    async def _make_room(
        self, trial: str, parcel: Parcel, lacking: int, displaces: Callable[[], Awaitable[Sequence[str]]]
    ) -> None:
        """Removes nothing unless that is enough."""
        if self._arriving:
            raise BusyError("the disk is too full for several saves at once")
        asked_at = self.tick()
        sizes = await asyncio.to_thread(self.place.sizes)
        offered = [other for other in await displaces() if other in sizes and other != trial and self._prunes]
        if sum(sizes[other] for other in offered) < lacking:
            needed = _in_units(enclosed_bytes(parcel.entries))
            advice = "give trial.outputs a larger size or a smaller keep"
            raise FullError(f"they take {needed}, and the sweep's disk is too full for that: {advice}")
        for other in offered:
            if lacking > 0 and await self._drop(other, asked_at):
                _log.warning("removed the files of %s to make room for those of %s", other, trial)
                lacking -= sizes[other]
        if lacking > 0:
            raise BusyError("the disk is full of files that are in use")

    async def _do_round(self) -> bool:
        """Whether to leave."""
        asked_at = self.tick()
        try:
            if not self.is_open:
                await asyncio.to_thread(self.place.recover)
            self._sizes = await asyncio.to_thread(self.place.sizes)
            self.is_open, self.trouble = True, ""
        except OSError as error:
            # Trouble makes trials end without saving, which a passing failure must not.
            self.trouble = "" if self.is_open else f"No files can be stored: {error}."
            self._warn(self.trouble or str(error))
        holdings = Holdings(sorted(self._sizes) if self._prunes else [], sum(self._sizes.values()), self.trouble)
        chores = await self._operator.tell(holdings)
        unwanted = [trial for trial in chores.drop if trial in holdings.trials]
        if await self._drop_all(unwanted, asked_at):
            self._changed.set()  # The operator hears of it before the vault leaves.
            return False
        return chores.leave and not self._chores and self._is_unused(self._shelves, asked_at)

    async def _drop_all(self, trials: Iterable[str], asked_at: int) -> bool:
        dropped = False
        for trial in trials:
            try:
                dropped |= await self._drop(trial, asked_at)
            except OSError as error:
                self._warn(f"the files of {trial} could not be removed: {error.strerror or error}")
        return dropped

    async def _drop(self, trial: str, asked_at: int) -> bool:
        if not self._is_unused([trial], asked_at):
            return False
        async with self._shelves[trial].lock:
            await asyncio.to_thread(self.place.drop, trial)
            await asyncio.to_thread(self.place.tidy, trial)
        return True

    def _is_unused(self, trials: Iterable[str], since: int) -> bool:
        return all(not (shelf := self._shelves[trial]).users and shelf.used_at < since for trial in list(trials))

    async def _tidy(self, trial: str) -> None:
        try:
            async with self._shelves[trial].lock:
                await asyncio.to_thread(self.place.tidy, trial)
        except OSError as error:
            _log.warning("what is left of an earlier save of %s could not be cleared away: %s", trial, error)

    def _warn(self, message: str) -> None:
        """For what may go wrong in every round."""
        if message not in self._warned:
            self._warned[message] = True
            _log.warning("%s", message)

    def _start(self, chore: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(chore)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)


def _in_units(size: int) -> str:
    return f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"
