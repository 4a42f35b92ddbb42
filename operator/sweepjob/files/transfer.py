"""One exchange with the vault."""

import errno
import http.client
import json
import select
import socket
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

from sweepjob.files.parcel import (
    ASK_HEADER,
    FILES_PATH,
    SEAL,
    Contents,
    Entry,
    Parcel,
    enclosed_bytes,
    write_listing,
    write_parcel,
)
from sweepjob.files.protocol import Ask

_CONNECT_SECONDS = 3
_SILENT_SECONDS = 120
_SYNC_SECONDS = 600
_NO_ROUTE = (errno.EHOSTUNREACH, errno.ENETUNREACH)
# A vault whose node has died is noticed in 20 s, also while it is awaited for long.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}


class PassingError(Exception):
    """Another try may succeed."""


class QueuedError(PassingError):
    """The vault is at work on other trials' files."""


class UnreachableError(PassingError):
    pass


class RefusedError(Exception):
    """The vault will not do it. The message is the cause."""


class NotHeldError(Exception):
    """The vault lacks a file that was not enclosed."""


class Transfer:
    def __init__(self, vault_url: str, ask: Ask, token: Path) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(vault_url).netloc, timeout=_CONNECT_SECONDS)
        self._ask, self._token = ask, token
        self._is_cancelled = False
        self.moved_bytes = 0

    def cancel(self) -> None:
        """From another thread."""
        self._is_cancelled = True
        with suppress(OSError):
            if open_socket := self._connection.sock:
                open_socket.shutdown(socket.SHUT_RDWR)

    def send(self, entries: Sequence[Entry], contents: Contents) -> None:
        """Returns once the vault has them for good."""
        with self._requested("PUT", len(write_listing(entries)) + enclosed_bytes(entries) + len(SEAL)) as line:
            answer = select.poll()
            answer.register(line, select.POLLIN)
            # An early answer is a refusal, whose cause is worth more than a broken pipe.
            with suppress(BrokenPipeError, ConnectionResetError):
                for piece in write_parcel(entries, contents):
                    if answer.poll(0):
                        break
                    line.sendall(piece)
                    self.moved_bytes += len(piece)
            line.settimeout(_SYNC_SECONDS)
            self._answer().close()

    @contextmanager
    def fetched(self) -> Iterator[Parcel | None]:
        with self._requested("GET", 0), self._answer() as answer:
            parcel = None if answer.status == HTTPStatus.NO_CONTENT else Parcel(answer)
            try:
                yield parcel
            finally:
                self.moved_bytes = parcel.received_bytes if parcel else 0

    @contextmanager
    def _requested(self, method: str, length: int) -> Iterator[socket.socket]:
        headers = {
            "Authorization": f"Bearer {self._token.read_text().strip()}",
            ASK_HEADER: json.dumps(self._ask._asdict()),
            "Content-Length": str(length),
        }
        with closing(self._connection):
            try:
                self._connect()
                self._connection.request(method, FILES_PATH, headers=headers)
            except OSError as error:
                raise UnreachableError(f"the vault cannot be reached ({error})") from None
            try:
                yield self._connection.sock
            except OSError as error:
                if not isinstance(error, ConnectionError | TimeoutError) and error.errno not in _NO_ROUTE:
                    raise
                raise PassingError(f"the connection to the vault was lost ({error})") from None
            except (EOFError, http.client.HTTPException) as error:
                raise PassingError(f"the connection to the vault was lost ({error})") from None

    def _connect(self) -> None:
        self._connection.connect()
        if self._is_cancelled:
            raise ConnectionAbortedError
        line = self._connection.sock
        line.settimeout(_SILENT_SECONDS)
        line.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in _KEEP_ALIVE.items():
            line.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)

    def _answer(self) -> http.client.HTTPResponse:
        answer = self._connection.getresponse()
        if HTTPStatus(answer.status).is_success:
            return answer
        with answer:
            cause = answer.read(1000).decode(errors="replace")
        if answer.status == HTTPStatus.CONFLICT:
            raise NotHeldError
        if answer.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.INSUFFICIENT_STORAGE):
            raise RefusedError(cause)
        raise (QueuedError if answer.status == HTTPStatus.TOO_MANY_REQUESTS else PassingError)(cause)
