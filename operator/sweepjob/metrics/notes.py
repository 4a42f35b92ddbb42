"""What the user should know about a trial's metrics."""

from collections.abc import Iterator

from sweepjob.metrics.batch import MAX_NOTE_LENGTH, MAX_NOTES
from sweepjob.values.parameters import shorten


class Notes:
    """Keeps the first note of each kind, so a mistake made on every line is told once."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def add(self, kind: str, text: str) -> None:
        if len(self._texts) < MAX_NOTES:
            self._texts.setdefault(kind, text[:MAX_NOTE_LENGTH])

    def wrong_source(self, deed: str, chosen: str, used: str) -> None:
        cause = f"The script {deed}, which do not count because spec.metrics.source is {chosen}"
        self.add("source", f"{cause}. To use them, set spec.metrics.source: {used}.")

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._texts.values()))


def quote(text: str) -> str:
    """A piece of the user's text, short enough to leave room for the advice."""
    return repr(shorten(text, 80))
