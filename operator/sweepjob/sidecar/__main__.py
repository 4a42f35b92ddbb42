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

    # The standard library's HTTP and TLS modules import much that they seldom use, and so do the sources.
    sys.set_lazy_imports("all")
    from sweepjob.sidecar.config import RUNTIME_FOLDER, TOOLS_FOLDER, Config

    config = Config.decode(settings)
    if config.copies_runtime:
        # In the init container this would delay the trainer, by the second in which the kubelet looks again.
        folders = f"{sys.prefix}/{RUNTIME_FOLDER}", f"{TOOLS_FOLDER}/{RUNTIME_FOLDER}"
        os.posix_spawnp("sh", ["sh", "-c", 'cp -R "$0" "$1.new" && mv "$1.new" "$1"', *folders], os.environ)
    if not config.needs_tls:
        # `http.client` imports it within a `try`, which is never lazy.
        sys.modules["ssl"] = None  # type: ignore[assignment]

    from sweepjob.sidecar.agent import run

    run(config, listener.detach(), start_time)
    if config.courier and os.listdir(config.output_folder):  # noqa: PTH208
        os.execv(sys.executable, [sys.executable, "-I", "-m", "sweepjob.files", config.courier, "--afterwards"])
    os._exit(0)  # The pod holds its GPU until then, and threads may still be waiting on the network.


main()
