"""What a worker and the operator say to each other. Each side states how things stand, so a repeat is harmless.

The worker posts an `Update` whenever it has news, and gets a `Reply`. On a second connection it waits for the bell,
which tells it that a reply would hold something new. Attempts go by `names.job_name`.

A worker outlives an upgrade of the operator. So fields are only ever added, at the end, and a worker ignores new ones.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sweepjob.metrics.batch import Batch, Receipt
from sweepjob.metrics.report import storable
from sweepjob.process.order import Order

WORK_PATH = "/v1/work"
BELL_PATH = "/v1/work/bell"
BELL_SECONDS = 8
MAX_UPDATE_BYTES = 1024 * 1024
LOG_TAIL_BYTES = 32 * 1024

_MOST_ATTEMPTS = 1000
_LONGEST_TEXT = 1000


class Ending(NamedTuple):
    at: float
    code: int
    cause: str = ""
    was_halted: bool = False
    was_oom_killed: bool = False
    rerun_cause: str = ""
    is_saving: bool = False
    """Its files are still on their way."""


class Account(NamedTuple):
    """Of one attempt. Its times are by the worker's clock."""

    batch: Batch
    started_at: float
    printed_at: float | None = None
    log_tail: str | None = None
    """Comes with the last reports, and when it was asked for."""
    ending: Ending | None = None

    def encode(self) -> list[Any]:
        return [self.batch.encode(), *self[1:]]

    @classmethod
    def decode(cls, fields: list[Any]) -> Account:
        batch, started_at, printed_at, log_tail, ending = fields
        if ending is not None:
            at, code, cause, was_halted, was_oom_killed, rerun_cause, is_saving = ending
            ending = Ending(
                _time(at),
                int(code) % 256,
                _text(cause),
                bool(was_halted),
                bool(was_oom_killed),
                _text(rerun_cause),
                bool(is_saving),
            )
        printed_at = None if printed_at is None else _time(printed_at)
        log_tail = None if log_tail is None else storable(log_tail[-LOG_TAIL_BYTES:])
        return cls(Batch.decode(batch), _time(started_at), printed_at, log_tail, ending)


class Update(NamedTuple):
    serial: int
    """Counts up, so that a request which was given up cannot overtake a later one."""
    now: float
    held: Mapping[str, bool]
    """All its attempts, and whether each one's trainer still runs."""
    accounts: Mapping[str, Account]
    fits: int | None = None
    preloading: str | None = None
    is_leaving: bool = False

    def encode(self) -> str:
        return json.dumps(self._replace(accounts={key: each.encode() for key, each in self.accounts.items()}))  # type: ignore[misc]

    @classmethod
    def decode(cls, text: bytes) -> Update:
        """Raises ValueError for anything but a well-formed update: pods are not trusted."""
        try:
            serial, now, held, accounts, fits, preloading, is_leaving = json.loads(text)
            if len(held) > _MOST_ATTEMPTS or not accounts.keys() <= held.keys():
                raise ValueError(f"an update tells only of attempts that it holds, and of {_MOST_ATTEMPTS} at most")
            return cls(
                int(serial),
                _time(now),
                {key: bool(is_running) for key, is_running in held.items()},
                {key: Account.decode(fields) for key, fields in accounts.items()},
                None if fits is None else max(1, int(fits)),
                None if preloading is None else _text(preloading),
                bool(is_leaving),
            )
        except (AttributeError, KeyError, OverflowError, RecursionError, TypeError) as error:
            raise ValueError(f"malformed update: {error!r}") from None


class Reply(NamedTuple):
    receipts: Mapping[str, Receipt]
    """For the attempts that the operator still follows. The worker ends and forgets all others."""
    orders: Mapping[str, Order]
    halts: Sequence[str]
    looks: Sequence[str]
    resends: Sequence[str]
    """The attempts of which the operator has had no account since it started."""

    def encode(self) -> list[Any]:
        return [self.receipts, {key: order.encode() for key, order in self.orders.items()}, *self[2:]]

    @classmethod
    def decode(cls, fields: list[Any]) -> Reply:
        receipts, orders, *lists = fields[: len(cls._fields)]
        return cls(
            {key: Receipt(*receipt) for key, receipt in receipts.items()},
            {key: Order.decode(order) for key, order in orders.items()},
            *lists,
        )


def _text(value: Any) -> str:
    return storable(value)[:_LONGEST_TEXT]


def _time(value: Any) -> float:
    if type(value) not in (int, float) or not 0 <= value < 2**34:
        raise ValueError("a time is a number of seconds since 1970")
    return float(value)
