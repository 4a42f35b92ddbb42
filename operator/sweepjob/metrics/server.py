"""The small HTTP server that a trainer reports to, on loopback."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

# A sidecar whose trainer only writes to a file is spared the standard library's server.
lazy from sweepjob.metrics.request import Request

MAX_CONNECTIONS = 64


class Server:
    """Answers requests whose path starts with `prefix`, which keeps out other users of the same loopback.

    Unlike the standard library's servers, it does not wake while idle and closes at once.
    """

    def __init__(self, listener: socket.socket, prefix: str, answer: Callable[[Request], bool]) -> None:
        self._prefix = prefix
        self._answer = answer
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
                    time.sleep(0.1)  # Out of file descriptors, for now.
                    continue
                if self._closed:
                    connection.close()
                    return
                # The oldest make room, as clients that leak idle connections would otherwise lock themselves out.
                for oldest in list(self._connections)[:-MAX_CONNECTIONS]:
                    _hang_up(oldest)
                self._connections[connection] = None
                threading.Thread(target=self._serve, args=(connection, address), daemon=True).start()

    def _serve(self, connection: socket.socket, address: tuple[str, int]) -> None:
        try:
            with connection, suppress(OSError):
                Request(connection, address, self._prefix, self._answer)
        finally:
            del self._connections[connection]


def _hang_up(connection: socket.socket) -> None:
    """Ends a connection after the reply that it may be waiting for."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RD)
