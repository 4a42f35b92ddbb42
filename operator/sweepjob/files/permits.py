"""A courier's calls to the operator, and its patience."""

import json
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from sweepjob.files.protocol import PERMIT_PATH, VAULT_PORT, Ask, Permit
from sweepjob.files.transfer import PassingError, QueuedError, RefusedError, Transfer, UnreachableError
from sweepjob.sidecar.channels import DeliveryError, HttpChannel
from sweepjob.sidecar.config import TOKEN_FILE

PATIENCE_SECONDS = 600.0
BLOCKED_SECONDS = 30.0
"""For a peer that seems to be cut off, and not merely away. Every trial of the sweep would wait as long."""
_TELLING_SECONDS = 15
_POLL_SECONDS, _SLOWEST_POLL_SECONDS = 0.1, 1.0


class Permits:
    def __init__(self, operator_url: str, credentials: Path, *, has_answered: bool) -> None:
        self._operator_url, self._credentials = operator_url, credentials
        self.has_answered = has_answered

    def ask(self, ask: Ask) -> Permit:
        """Raises PassingError."""
        with closing(HttpChannel(self._operator_url, self._credentials)) as channel:
            try:
                reply = channel.post(PERMIT_PATH, json.dumps(ask._asdict()))
                self.has_answered = True
                return Permit(reply["verdict"], reply.get("vault", ""))
            except (DeliveryError, KeyError, TypeError) as error:
                raise PassingError(f"{channel.peer} did not answer ({error})") from None

    def tell(self, ask: Ask) -> None:
        if self.has_answered:
            with suppress(PassingError):
                _Patience(_TELLING_SECONDS).retry(lambda: self.obtain(ask))

    def obtain(self, ask: Ask) -> Transfer | None:
        """None if the operator wants no transfer. Raises PassingError."""
        if (permit := self.ask(ask)).verdict == "skip":
            return None
        if permit.verdict != "go":
            raise PassingError("the place for them did not become ready")
        return Transfer(permit.vault, ask, self._credentials / TOKEN_FILE)

    def insist(self, ask: Ask, exchange: Callable[[Transfer], None]) -> bool:
        """Tries for as long as there is progress. False if the operator wants no transfer."""
        patience, unblocked, farthest = _Patience(PATIENCE_SECONDS), _Patience(BLOCKED_SECONDS), 0

        def try_once() -> bool:
            nonlocal farthest
            try:
                if (transfer := self.obtain(ask)) is None:
                    return False
            except PassingError as error:
                if self.has_answered:
                    unblocked.renew()
                elif unblocked.is_over:
                    raise RefusedError(error) from None
                raise
            try:
                exchange(transfer)
            except UnreachableError as error:
                # The operator has just heard from it.
                if unblocked.is_over:
                    raise RefusedError(f"{error}: let trials reach its pod on port {VAULT_PORT}") from None
                raise
            except PassingError as error:
                unblocked.renew()
                if isinstance(error, QueuedError) or transfer.moved_bytes > farthest:
                    patience.renew()
                farthest = max(farthest, transfer.moved_bytes)
                raise
            return True

        return patience.retry(try_once)


class _Patience:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._since = seconds, time.monotonic()

    @property
    def is_over(self) -> bool:
        return time.monotonic() > self._since + self._seconds

    def renew(self) -> None:
        self._since = time.monotonic()

    def retry[T](self, action: Callable[[], T]) -> T:
        started = time.monotonic()
        while True:
            try:
                return action()
            except PassingError:
                if self.is_over:
                    raise
                time.sleep(min(max(_POLL_SECONDS, (time.monotonic() - started) / 50), _SLOWEST_POLL_SECONDS))
