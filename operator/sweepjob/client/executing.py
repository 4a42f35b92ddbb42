"""Runs a command in a pod, and streams its input and output."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from websocket import ABNF, WebSocket, WebSocketException

from sweepjob.client.connection import Connection
from sweepjob.errors import SweepError
from sweepjob.terminal.wording import one_line

_STDIN, _STDOUT, _STDERR, _OUTCOME = b"\0", b"\1", b"\2", b"\3"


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

    The command must know where `given` ends, as its input stays open, and must write little until then.
    """
    try:
        with closing(connection.execute(pod, container, command, has_input=given is not None)) as socket:
            with suppress(ConnectionError):  # It has failed, and its output tells why.
                for piece in given or ():
                    socket.send_binary(_STDIN + piece)
            yield _output(socket, failure)
    except (WebSocketException, ConnectionError) as error:
        cause = str(error).partition(" -+-")[0]
        if "403" in cause:
            advice = "ask an administrator for get and create on pods/exec"
            raise SweepError(f"the copy failed ({cause}): {advice}") from error
        raise CommandError(f"the copy failed ({cause}): try again") from error


def _output(socket: WebSocket, failure: str) -> Iterator[bytes]:
    """Each message's first byte names its stream. The outcome comes last."""
    complaint = outcome = b""
    while (message := socket.recv_data())[0] != ABNF.OPCODE_CLOSE:
        stream, data = message[1][:1], message[1][1:]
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
