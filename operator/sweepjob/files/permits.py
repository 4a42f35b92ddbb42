"""A courier's calls to the operator, and its patience."""

import json
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from sweepjob.files.protocol import PERMIT_PATH, Ask, Permit
from sweepjob.files.transfer import PassingError, QueuedError, Transfer
from sweepjob.sidecar.channels import DeliveryError, HttpChannel
from sweepjob.sidecar.config import TOKEN_FILE

PATIENCE_SECONDS = 600.0
_TELLING_SECONDS = 15
_POLL_SECONDS, _SLOWEST_POLL_SECONDS = 0.1, 1.0


class Permits:
    def __init__(self, operator_url: str, credentials: Path) -> None:
        self._operator_url, self._credentials = operator_url, credentials

    def ask(self, ask: Ask) -> Permit:
        """Raises PassingError."""
        with closing(HttpChannel(self._operator_url, self._credentials)) as channel:
            try:
                reply = channel.post(PERMIT_PATH, json.dumps(ask._asdict()))
                return Permit(reply["verdict"], reply.get("vault", ""))
            except (DeliveryError, KeyError, TypeError) as error:
                raise PassingError(f"{channel.peer} did not answer ({error})") from None

    def tell(self, ask: Ask) -> None:
        with suppress(PassingError):
            _Patience(_TELLING_SECONDS).retry(lambda: self.ask(ask))

    def obtain(self, ask: Ask) -> Transfer | None:
        """None if the operator wants no transfer. Raises PassingError."""
        if (permit := self.ask(ask)).verdict == "skip":
            return None
        if permit.verdict != "go":
            raise PassingError("the place for them did not become ready")
        return Transfer(permit.vault, ask, self._credentials / TOKEN_FILE)

    def insist(self, ask: Ask, exchange: Callable[[Transfer], None]) -> bool:
        """Tries for as long as there is progress. False if the operator wants no transfer."""
        patience, farthest = _Patience(PATIENCE_SECONDS), 0

        def try_once() -> bool:
            nonlocal farthest
            if (transfer := self.obtain(ask)) is None:
                return False
            try:
                exchange(transfer)
            except PassingError as error:
                if isinstance(error, QueuedError) or transfer.moved_bytes > farthest:
                    patience.renew()
                farthest = max(farthest, transfer.moved_bytes)
                raise
            return True

        return patience.retry(try_once)


class _Patience:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._since = seconds, time.monotonic()

    def renew(self) -> None:
        self._since = time.monotonic()

    def retry[T](self, action: Callable[[], T]) -> T:
        started = time.monotonic()
        while True:
            try:
                return action()
            except PassingError:
                if (now := time.monotonic()) > self._since + self._seconds:
                    raise
                time.sleep(min(max(_POLL_SECONDS, (now - started) / 50), _SLOWEST_POLL_SECONDS))
