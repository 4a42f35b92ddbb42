"""What the trainers of `benchmarks.sharing` have in common. `size` is the parameter that sets an epoch's cost."""

import argparse
import time
from collections.abc import Callable

import journal


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("--device", default="cpu")
    for name in ("size", "epochs", "seed"):
        parser.add_argument(f"--{name}", type=int, default=1)
    return parser.parse_args()


def run(epoch: Callable[[], float]) -> None:
    given = options()
    for number in range(given.epochs):
        began = time.monotonic()
        loss = epoch()
        journal.note("epoch", number=number, size=given.size, seconds=time.monotonic() - began)
        journal.report(loss=loss)
