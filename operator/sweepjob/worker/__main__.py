"""`python -m sweepjob.worker SETTINGS`"""

import os
import sys


def main() -> None:
    sys.set_lazy_imports("all")  # The standard library and the sources import much that they seldom use.
    from sweepjob.worker.agent import Agent
    from sweepjob.worker.config import Config

    Agent(Config.decode(sys.argv[1])).run()
    os._exit(0)  # The pod holds its GPU until then, and threads may still be waiting on the network.


main()
