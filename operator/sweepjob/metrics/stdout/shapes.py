"""Reads the log lines that common libraries print, with no configuration."""

import json
import re

from sweepjob.metrics.nesting import is_too_deep
from sweepjob.metrics.notes import Notes, quote
from sweepjob.metrics.report import Report
from sweepjob.metrics.stdout.labels import LabelledIntervals
from sweepjob.metrics.stdout.pairs import PairReader
from sweepjob.metrics.values import flatten, make_reports, to_number

_RANK = re.compile(r"\[(?:default|rank|\d{1,3},)(\d{1,5})\](?:<std(?:out|err)>)?:")
_TQDM = re.compile(
    r"(?:(?<!\d)(?P<done>[\d.]{1,12}[kMG]?)/(?P<total>[\d.]{1,12}[kMG]?|\?)|\d[A-Za-z]{1,12})"
    r" \[[\d:]{5,12}(?:<[\d:?]{1,12})?, {1,8}[\d.?]{1,12}[^\s,\]]{2,30}(?P<postfix>[^\]]{0,2000})\]"
)
_MAX_BAR_LENGTH = 2000
_KERAS_BAR = re.compile(
    r" {0,12}(?P<done>\d{1,12})/(?P<total>\d{1,12}|Unknown)(?: ━| \[[=>.]| \d{1,9}s | - \d{1,9}s \d)"
)
_KERAS_EPOCH = re.compile(r"Epoch \d{1,9}/\d{1,9}")
_LIGHTNING_BANNER = b"TPU available: "
_AZURE = re.compile(r"Attempted to log scalar metric (.{1,250}):$")

# Lines without the primary metric are read only this far past the start and each interval. That finds the other
# metrics, and lets a log of any size stream past.
_LINES_AT_START = 2000
_LINES_AFTER_INTERVAL = 50


class Shapes:
    def __init__(self, primary_metric: str, notes: Notes) -> None:
        self._name = primary_metric
        self._notes = notes
        self._pairs = PairReader(primary_metric, notes)
        self._labelled = LabelledIntervals(primary_metric, notes)
        # Colours, JSON's escapes and nesting leave at least the name's last run of letters in one piece.
        self._needle = (re.findall(r"[A-Za-z]+", primary_metric) or [""])[-1].encode()
        self._lines_to_read = _LINES_AT_START
        self._is_lightning = False
        self._azure_name: str | None = None
        self._held: list[Report] = []
        self._last_bar = ""

    def wants(self, line: bytes) -> bool:
        """A quick test that spares most lines of a large log the slow reading."""
        if self._lines_to_read or self._held or self._azure_name:
            self._lines_to_read = max(0, self._lines_to_read - 1)
            self._is_lightning = self._is_lightning or line.startswith(_LIGHTNING_BANNER)
            return True
        return self._needle in line and (b"\r" not in line or self._needle in line.rstrip(b"\r").rpartition(b"\r")[2])

    def read(self, text: str, *, redraws_earlier_line: bool) -> list[Report]:
        text = _rank_zero(text)
        if bar := _KERAS_BAR.match(text):
            return self._read_keras(text, bar, redraws_earlier_line)
        if bar := _TQDM.search(text, 0, _MAX_BAR_LENGTH) if "/s" in text or "s/" in text else None:
            text = text[bar.end() :].strip() or self._finished_postfix(text, bar)
        reports = self._read_text(text)
        return self._release() + reports if self._has_interval(reports) or _KERAS_EPOCH.match(text) else reports

    def finish(self) -> list[Report]:
        return self._labelled.finish() + self._release()

    def _release(self) -> list[Report]:
        held, self._held = self._held, []
        return held

    def _read_keras(self, text: str, bar: re.Match[str], redraws_earlier_line: bool) -> list[Report]:
        # A callback that prints breaks the bar's line before the epoch's final frame, which then replaces it.
        earlier = self._release()
        if redraws_earlier_line:
            earlier = []
        if bar["done"] != bar["total"] or " - ETA: " in text:
            return earlier
        self._held = self._read_text(text)
        return earlier + self._release() if " - val_" in text else earlier

    def _finished_postfix(self, text: str, bar: re.Match[str]) -> str:
        """The values of a tqdm bar count once, when it is full."""
        postfix = bar["postfix"]
        if self._is_lightning or "v_num=" in postfix:
            if self._pairs.mentions_primary(postfix):
                self._notes.add(
                    "lightning",
                    f"{quote(self._name)} in Lightning's progress bar was ignored, as the bar repeats the previous "
                    "epoch's value, rounded. Use TensorBoardLogger with spec.metrics.source: tensorboard, or print "
                    "the value in on_validation_end.",
                )
            return ""
        if bar["done"] != bar["total"] or text == self._last_bar:
            return ""
        self._last_bar = text
        return f"{text[: bar.start()].partition('%|')[0].rstrip('0123456789 ')} |{postfix}"

    def _read_text(self, text: str) -> list[Report]:
        values = self._read_azure(text) or self._read_json(text)
        values, label = (values, None) if values else self._pairs.read(text)
        step = None
        # Beside an epoch, a step may count from the epoch's start.
        if self._name != "step" and "step" in values and "epoch" not in text.lower():
            step = values.pop("step")
        reports = make_reports(values, step, self._notes)
        if not self._has_interval(reports):
            return reports
        self._lines_to_read = max(self._lines_to_read, _LINES_AFTER_INTERVAL)
        return self._labelled.admit(reports, label)

    def _has_interval(self, reports: list[Report]) -> bool:
        return any(self._name in report.values for report in reports)

    def _read_azure(self, text: str) -> dict[str, float]:
        """Outside Azure, `Run.get_context().log` prints the name on one line and the value on the next."""
        name, announcement = self._azure_name, _AZURE.match(text)
        self._azure_name = announcement[1] if announcement else None
        number = to_number(text) if name else None
        return {name: number} if name and number is not None else {}

    def _read_json(self, text: str) -> dict[str, float]:
        if not text.startswith('{"') or is_too_deep(text):
            return {}
        try:
            fields = list(flatten(json.loads(text, parse_int=float)))
        except ValueError:
            return {}
        values = {name: number for name, value in fields if (number := to_number(value)) is not None}
        if self._name in values:
            return values
        nested = [name for name in values if name.endswith(f"/{self._name}")]
        if len(nested) > 1:
            self._pairs.note_ambiguity(nested, "such lines were ignored")
            return values
        # A logger may have wrapped the metric in a message or an object, where the text's pairs show it.
        return {} if self._pairs.mentions_primary(text) else values


def _rank_zero(text: str) -> str:
    """torchrun and mpirun mark each process's output, and two can land on one line."""
    if "]" not in text:
        return text
    before, *marked = _RANK.split(text)
    return before + " ".join(part for rank, part in zip(marked[::2], marked[1::2], strict=True) if int(rank) == 0)
