"""`python [OPTIONS] __main__.py SETTINGS`, with the socket that brings requests as standard input."""

import sys

if not getattr(sys.flags, "safe_path", False):
    del sys.path[0]

from sweepjob_preload.server import main

main()
