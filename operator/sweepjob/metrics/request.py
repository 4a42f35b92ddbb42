"""One HTTP request from a trainer."""

import json
import socket
from collections.abc import Callable, Iterator
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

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

    def __init__(
        self, connection: socket.socket, address: tuple[str, int], prefix: str, answer: Callable[[Request], bool]
    ) -> None:
        self._prefix, self._on_request = prefix, answer
        super().__init__(connection, address, None)  # type: ignore[arg-type]

    def _answer(self) -> None:
        is_ours = self.path.startswith(f"{self._prefix}/")
        self.path = self.path.removeprefix(self._prefix)
        try:
            if not (is_ours and self._on_request(self)):
                raise RefusedError(HTTPStatus.NOT_FOUND, "Use the URL in $SWEEP_METRICS_URL as it is.")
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
