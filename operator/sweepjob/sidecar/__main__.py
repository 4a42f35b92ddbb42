"""`python -m sweepjob.sidecar HOST PORT SETTINGS`"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys
import time


def main() -> None:
    # The trainer starts moments after this process. These come before any slow import, so that its first
    # request waits in the backlog instead of being refused, and an early SIGTERM waits for its handler.
    _signal.pthread_sigmask(_signal.SIG_BLOCK, {_signal.SIGTERM})
    host, port, settings = sys.argv[1:]
    listener = _socket.socket()
    listener.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
    listener.bind((host, int(port)))
    listener.listen(128)
    start_time = time.time()

    from sweepjob.sidecar.config import Config
    from sweepjob.sidecar.imports import spare_memory

    config = Config.decode(settings)
    spare_memory(needs_tls=config.needs_tls)

    from sweepjob.sidecar.agent import run

    run(config, listener.detach(), start_time)
    os._exit(0)  # The pod holds its GPU until then, and threads may still be waiting on the network.


main()
