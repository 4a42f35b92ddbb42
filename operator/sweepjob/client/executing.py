"""Runs a command in a pod, and streams its input and output."""

import json
import select
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import IO

from websocket import ABNF, WebSocket, WebSocketException, WebSocketTimeoutException

from sweepjob.client.connection import Connection
from sweepjob.errors import SweepError
from sweepjob.files.parcel import as_file
from sweepjob.terminal.wording import one_line

_STDIN, _STDOUT, _STDERR, _OUTCOME = b"\0", b"\1", b"\2", b"\3"
_PIECE_BYTES = 2**14
"""Small enough that a socket with room takes it at once."""
_LAST_WORDS_SECONDS = 2


class CommandError(SweepError):
    def __init__(self, message: str, exit_code: int | None = None) -> None:
        super().__init__(message)
        self.exit_code = exit_code


@contextmanager
def execute(
    connection: Connection,
    pod: str,
    container: str,
    command: list[str],
    failure: str,
    given: Iterable[bytes] | None = None,
) -> Iterator[Iterator[bytes]]:
    """The output ends in a CommandError, which starts with `failure`, unless the command succeeded.

    The command must know where `given` ends, as its input stays open, and be silent until then unless it fails.
    """
    try:
        socket = connection.execute(pod, container, command, has_input=given is not None)
        try:
            yield _output(_converse(socket, as_file(given or ())), failure)
        finally:
            # A closing handshake would wait behind input that nobody reads.
            socket.shutdown()  # type: ignore[no-untyped-call]
    except (WebSocketException, ConnectionError) as error:
        cause = str(error).partition(" -+-")[0]
        if "403" in cause:
            advice = "ask an administrator for get and create on pods/exec"
            raise SweepError(f"the copy failed ({cause}): {advice}") from error
        raise CommandError(f"the copy failed ({cause}): try again") from error


def _converse(socket: WebSocket, given: IO[bytes]) -> Iterator[bytes]:
    """The messages that come. Nothing more is sent after the first, since a command that has failed reads no more."""
    assert socket.sock is not None
    piece = given.read(_PIECE_BYTES)
    while piece:
        readable, writable, _ = select.select([socket.sock], [socket.sock], [], socket.gettimeout())
        if readable:
            kind, message = socket.recv_data(control_frame=True)
            if kind == ABNF.OPCODE_CLOSE:
                return
            if kind == ABNF.OPCODE_BINARY and message[1:]:
                yield message
                socket.settimeout(_LAST_WORDS_SECONDS)
                break
        elif writable:
            socket.send_binary(_STDIN + piece)
            piece = given.read(_PIECE_BYTES)
        else:
            raise WebSocketTimeoutException("the command takes no more input")
    with suppress(WebSocketTimeoutException) if piece else nullcontext():
        while (frame := socket.recv_data())[0] != ABNF.OPCODE_CLOSE:
            yield frame[1]


def _output(messages: Iterable[bytes], failure: str) -> Iterator[bytes]:
    """Each message's first byte names its stream. The outcome comes last."""
    complaint = outcome = b""
    for message in messages:
        stream, data = message[:1], message[1:]
        if stream == _STDOUT:
            yield data
        elif stream == _STDERR:
            complaint = (complaint + data)[:500]
        elif stream == _OUTCOME:
            outcome += data
    status = json.loads(outcome or "{}")
    if status.get("status") != "Success":
        said = complaint.decode(errors="replace") or status.get("message", "the connection was lost")
        codes = [
            each["message"] for each in status.get("details", {}).get("causes", ()) if each.get("reason") == "ExitCode"
        ]
        raise CommandError(f"{failure}: {one_line(said)}", int(codes[0]) if codes else None)
