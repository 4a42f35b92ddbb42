"""What can go wrong, apart from a bad manifest, when a sweep is run, read or steered."""


class SweepError(Exception):
    """The message is one line that names the cause and the fix."""


class NotFoundError(SweepError):
    """There is no such sweep or trial."""


class UnreachableError(SweepError):
    """The cluster did not answer, which may pass."""
