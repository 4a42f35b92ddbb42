"""`python -m sweepjob.worker SETTINGS`"""

import os
import sys


def main() -> None:
    sys.set_lazy_imports("all")  # The standard library and the sources import much that they seldom use.
    from sweepjob.worker.config import Config

    config = Config.decode(sys.argv[1])
    if not config.needs_tls:
        sys.modules["ssl"] = None  # type: ignore[assignment]

    from sweepjob.worker.agent import Agent

    Agent(config).run()
    os._exit(0)  # The pod holds its GPU until then, and threads may still be waiting on the network.


main()
