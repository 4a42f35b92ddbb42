"""The trainers that every contestant runs. Each writes what it did, and when, to a file of its own on the node."""

import json
import os
import random
import runpy
import socket
import sys
import time
from pathlib import Path

JOURNAL = Path(__file__).with_name(f"{socket.gethostname()}.journal").open("a", buffering=1)


def note(event: str) -> None:
    print(event, time.time(), file=JOURNAL)


def report(accuracy: float) -> None:
    print(f"accuracy={accuracy}", flush=True)
    with Path(os.environ.get("SWEEP_METRICS_FILE", os.devnull)).open("a") as file:
        print(json.dumps({"accuracy": accuracy}), file=file)


def sleep() -> None:
    """Uneven lengths keep the slots from turning over together."""
    time.sleep(random.uniform(3, 5))
    report(random.random())


def lose() -> None:
    """Trial 0 sets the bar. Each other falls short of it, and shows signs of life until it is stopped."""
    if os.environ["SWEEP_TRIAL"].endswith("-0"):
        # Twice, or a loser's first report would look like its last, after which it is left to save its model.
        report(1)
        report(1)
        return
    time.sleep(random.uniform(3, 5))
    note("lost")
    report(0)
    while True:
        note("alive")
        time.sleep(0.02)


def digits() -> None:
    runpy.run_path("/app/train.py")


if __name__ == "__main__":
    note("began")
    {"sleep": sleep, "lose": lose, "digits": digits}[sys.argv.pop(1)]()
    note("ended")
