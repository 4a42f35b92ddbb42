"""Polling, for what Kubernetes does in its own time."""

import time

from tests.support.kube import ApiError


def eventually(check, timeout=60, interval=0.1):
    """Calls `check` until it returns something true, and returns that.

    A missing key, a 404 and a failed assertion all count as "not yet"; the last one is shown on timeout.
    """
    deadline = time.monotonic() + timeout
    while True:
        cause = None
        try:
            if outcome := check():
                return outcome
        except (AssertionError, LookupError, ApiError) as error:
            if isinstance(error, ApiError) and error.status != 404:
                raise
            outcome = cause = error
        if time.monotonic() > deadline:
            raise AssertionError(f"still {outcome!r} after {timeout} s") from cause
        time.sleep(interval)


def consistently(check, duration=2, interval=0.1):
    """Asserts that `check` keeps returning something true for a while."""
    deadline = time.monotonic() + duration
    while time.monotonic() < deadline:
        assert check()
        time.sleep(interval)
