"""Each of an epoch's `size` steps takes 5 ms of processor time, and then sleeps as long."""

import time

import epochs

STEP_SECONDS = 0.005
steps = epochs.options().size


def epoch() -> float:
    for _ in range(steps):
        until = time.process_time() + STEP_SECONDS
        while time.process_time() < until:
            pass
        time.sleep(STEP_SECONDS)
    return 1


epochs.run(epoch)
