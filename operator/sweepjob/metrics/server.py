"""The small HTTP server that a trainer reports to, on loopback."""

import json
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

MAX_CONNECTIONS = 64
PIECE_BYTES = 64 * 1024


class RefusedError(Exception):
    """Answers the request with an error, in the shape that MLflow's client shows to its user."""

    def __init__(self, status: HTTPStatus, message: str, code: str = "BAD_REQUEST") -> None:
        super().__init__(message)
        self.status = status
        self.code = code


class Request(BaseHTTPRequestHandler):
    """One connection, which holds the request being answered."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 120
    server: "Server"  # type: ignore[assignment]

    def _answer(self) -> None:
        try:
            if not self.path.startswith(f"{self.server.prefix}/"):
                raise RefusedError(HTTPStatus.NOT_FOUND, "Use the URL in $SWEEP_METRICS_URL.")
            self.path = self.path.removeprefix(self.server.prefix)
            self.server.answer(self)
        except RefusedError as error:
            self.reply({"error_code": error.code, "message": str(error)}, error.status)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _answer  # noqa: N815

    def pieces(self) -> Iterator[bytes]:
        """The body, however large."""
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            yield from self._read(_length(self.headers.get("Content-Length", "0"), 10))
            return
        while length := _length(self.rfile.readline(100).decode("latin-1").partition(";")[0], 16):
            yield from self._read(length)
            self.rfile.readline(2)
        self.rfile.readline(2)

    def _read(self, length: int) -> Iterator[bytes]:
        while length:
            piece = self.rfile.read(min(length, PIECE_BYTES))
            if not piece:
                raise ConnectionResetError
            length -= len(piece)
            yield piece

    def body(self, limit: int) -> bytes:
        body = bytearray()
        for piece in self.pieces():
            body += piece
            if len(body) > limit:
                raise RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"it is longer than {limit // 1024} KiB")
        return bytes(body)

    def reply(self, fields: dict[str, Any], status: HTTPStatus = HTTPStatus.OK) -> None:
        body = json.dumps(fields).encode() + b"\n"
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if status != HTTPStatus.OK:
            self.send_header("Connection", "close")  # Its body may be unread.
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""


def _length(text: str, base: int) -> int:
    with suppress(ValueError):
        if (length := int(text, base)) >= 0:
            return length
    raise RefusedError(HTTPStatus.BAD_REQUEST, "its length is not a number")


class Server:
    """Answers requests whose path starts with `prefix`, which keeps out other users of the same loopback.

    Unlike the standard library's servers, it does not wake while idle and closes at once.
    """

    def __init__(self, listener: socket.socket, prefix: str, answer: Callable[[Request], None]) -> None:
        self.prefix = prefix
        self.answer = answer
        self._listener = listener
        self._address = listener.getsockname()
        self._connections: dict[socket.socket, None] = {}
        self._closed = False
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._closed = True
        with suppress(OSError):
            socket.create_connection(self._address, timeout=1).close()  # The portable way to wake accept().
        for connection in list(self._connections):
            _hang_up(connection)

    def _accept(self) -> None:
        with self._listener:
            while not self._closed:
                try:
                    connection, address = self._listener.accept()
                except OSError:
                    threading.Event().wait(0.1)  # Out of file descriptors, for now.
                    continue
                # The oldest make room, as clients that leak idle connections would otherwise lock themselves out.
                for oldest in list(self._connections)[:-MAX_CONNECTIONS]:
                    _hang_up(oldest)
                self._connections[connection] = None
                threading.Thread(target=self._serve, args=(connection, address), daemon=True).start()

    def _serve(self, connection: socket.socket, address: tuple[str, int]) -> None:
        try:
            with connection, suppress(OSError):
                Request(connection, address, self)  # type: ignore[arg-type]
        finally:
            del self._connections[connection]


def _hang_up(connection: socket.socket) -> None:
    """Ends a connection after the reply that it may be waiting for."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RD)
