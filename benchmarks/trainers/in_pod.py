"""What every contestant of `benchmarks.gpus` runs. `Workload.script` calls one of these functions."""

import itertools
import os
import random
import runpy
import sys
import time
from contextlib import suppress
from pathlib import Path

from journal import note, report

HERE = Path(__file__).parent


def next_draw(seed: str) -> random.Random:
    """The Nth trial to start gets the same numbers under every tuner, whatever that has drawn itself."""
    for number in itertools.count():
        with suppress(FileExistsError):
            (HERE / f"draw-{number}").touch(exist_ok=False)
            break
    return random.Random(f"{seed}-{number}")


def run_script(path: Path, **options: float) -> None:
    sys.argv = [str(path), *(f"--{name}={value}" for name, value in options.items())]
    runpy.run_path(str(path))


def sleep(draw: random.Random) -> None:
    """Uneven lengths keep the slots from turning over together."""
    time.sleep(draw.uniform(1, 2))
    report(loss=draw.random())


def torch(draw: random.Random) -> None:
    run_script(HERE / "perceptron.py", size=draw.choice([32, 64, 128]), epochs=3)


def scipy(draw: random.Random) -> None:
    from scipy.optimize import minimize, rosen

    report(loss=float(minimize(rosen, [draw.uniform(-2, 2) for _ in range(20)]).fun))


def digits(draw: random.Random) -> None:
    run_script(Path("/app/train.py"), learning_rate=10 ** draw.uniform(-4, 0), hidden_units=draw.choice([16, 64, 128]))


def steady(draw: random.Random) -> None:
    """It imports no library, so all else in its container is the worker's own."""
    note("steady", pid=os.getpid(), pid_namespace=Path("/proc/self/ns/pid").stat().st_ino)
    for _ in range(25):
        time.sleep(1)
        report(loss=draw.random())


def lose(draw: random.Random) -> None:
    """Trial 0 sets the bar. Each other falls short of it, and shows signs of life until it is stopped."""
    if os.environ["SWEEP_TRIAL"].endswith("-0"):
        # Twice, or a loser's first report would look like its last, after which it is left to save its model.
        report(loss=0)
        report(loss=0)
        return
    time.sleep(draw.uniform(3, 5))
    note("lost")
    report(loss=1)
    while True:
        note("alive")
        time.sleep(0.02)
