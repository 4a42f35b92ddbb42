"""Loopback ports for servers that bind them later, or again after a restart."""

import itertools
import os
import random
import socket

# Each test worker has its own range, below the ports that the kernel hands out by itself.
_PER_WORKER = 1000
_FIRST = 12000 + _PER_WORKER * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
# Shuffled, so that two test runs on one machine do not go in step.
_TURNS = itertools.cycle(random.sample(range(_FIRST, _FIRST + _PER_WORKER), _PER_WORKER))


def free_ports(count):
    return list(itertools.islice(filter(_is_free, _TURNS), count))


def _is_free(port):
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True
