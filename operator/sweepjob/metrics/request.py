"""One HTTP request from a trainer."""

import json
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from sweepjob.metrics.server import PIECE_BYTES, RefusedError, Server


class Request(BaseHTTPRequestHandler):
    """One connection, which holds the request being answered."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 120
    server: Server  # type: ignore[assignment]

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
