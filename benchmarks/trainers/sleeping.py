"""An epoch sleeps for `size` milliseconds."""

import time

import epochs

seconds = epochs.options().size / 1000


def epoch() -> float:
    time.sleep(seconds)
    return 1


epochs.run(epoch)
