"""Requests on a connection that is kept alive."""

from collections.abc import Iterator, Mapping
from http.client import HTTPConnection, HTTPResponse


def exchange(
    connection: HTTPConnection, method: str, path: str, body: bytes | Iterator[bytes], headers: Mapping[str, str]
) -> HTTPResponse:
    """Tries again on a new connection if the other side has dropped this one as idle."""
    if not isinstance(body, bytes):
        connection.close()  # A stream can be sent only once.
    if connection.sock is not None:
        try:
            connection.request(method, path, body, headers)
            return connection.getresponse()
        except TimeoutError:
            raise
        except OSError:
            connection.close()
    connection.request(method, path, body, headers)
    return connection.getresponse()
