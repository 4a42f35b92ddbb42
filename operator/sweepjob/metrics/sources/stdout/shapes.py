"""Reads the log lines that common libraries print, with no configuration."""

import re

from sweepjob.metrics.filter import Filter
from sweepjob.metrics.notes import Notes
from sweepjob.metrics.ranks import RankZero
from sweepjob.metrics.report import Report
from sweepjob.metrics.sources.stdout import lightning
from sweepjob.metrics.sources.stdout.checks import Checks, Settings, UnannouncedChecks
from sweepjob.metrics.sources.stdout.labels import LabelledIntervals
from sweepjob.metrics.sources.stdout.lines import LineReader
from sweepjob.metrics.sources.stdout.positions import Timeline
from sweepjob.metrics.sources.stdout.ranks import rank_zero
from sweepjob.metrics.sources.stdout.reading import Reading
from sweepjob.metrics.sources.stdout.terminal import MAX_LINE_BYTES, last_frame, plain, shown
from sweepjob.metrics.sources.stdout.ultralytics import Ultralytics

_TQDM = re.compile(
    r"(?:(?<!\d)(?P<done>[\d.]{1,12}[kMG]?)/(?P<total>[\d.]{1,12}[kMG]?|\?)|\d[A-Za-z]{1,12})"
    r" \[[\d:]{5,12}(?:<[\d:?]{1,12})?, {1,8}[\d.?]{1,12}[^\s,\]]{2,30}(?P<postfix>[^\]]{0,2000})\]"
)
_MAX_BAR_LENGTH = 2000
_KERAS_BAR = re.compile(
    r" {0,12}(?P<done>\d{1,12})/(?P<total>\d{1,12}|Unknown)(?: ━| \[[=>.]| \d{1,9}s | - \d{1,9}s \d)"
)
_KERAS_EPOCH = re.compile(r"Epoch \d{1,9}/\d{1,9}")

# Lines without the primary metric are read only this far past the start and each interval. That finds the other
# metrics, and lets a log of any size stream past.
_LINES_AT_START = 2000
_LINES_AFTER_INTERVAL = 50
_BYTES_AHEAD = 4096


class Shapes:
    def __init__(self, primary_metric: str, notes: Notes) -> None:
        self._name = primary_metric
        self._notes = notes
        self._lines = LineReader(primary_metric, notes)
        self._lightning = lightning.Lightning(primary_metric, notes)
        self._ultralytics = Ultralytics(primary_metric, notes)
        self._filters: list[Filter[Reading]] = [
            RankZero[Reading](primary_metric, notes, lambda reading: reading.rank),
            *(kind(primary_metric, notes) for kind in (UnannouncedChecks, Checks, LabelledIntervals, Settings)),
        ]
        self._timeline = Timeline(primary_metric, notes)
        # Colours, JSON's escapes and nesting leave at least the name's last run of letters in one piece.
        self._needle = (re.findall(r"[A-Za-z]+", primary_metric) or [""])[-1].encode()
        self._lines_to_read = _LINES_AT_START
        self._skipped_epoch = b""
        self._keras: Reading | None = None
        self._last_bar = ""

    def read(self, lines: bytes, *, drawn_over: bytes) -> list[Report]:
        """`drawn_over` holds the hidden frames of the line that follows `lines` and has not ended."""
        has_bars = self._lightning.is_active or any(sign in lines or sign in drawn_over for sign in lightning.SIGNS)
        reports, position = [], 0
        while (end := lines.find(b"\n", position if has_bars or self._wants_all else self._skip(lines, position))) >= 0:
            line, position = lines[lines.rfind(b"\n", 0, end) + 1 : end], end + 1
            if has_bars:
                reports += self._read_frames(line)
            if self._wants(line) and (text := shown(line, self._name, self._notes)) is not None:
                reports += self._read_line(text, redraws_earlier_line=line.startswith(b"\b"))
        return reports + self._read_frames(drawn_over) if has_bars else reports

    def _read_frames(self, frames: bytes) -> list[Report]:
        texts = (rank_zero(plain(frame)) for frame in frames.split(b"\r") if len(frame) <= MAX_LINE_BYTES)
        self._lightning.rest = None
        return self._select([reading for text in texts if text.strip() for reading in self._lightning.read(text)])

    @property
    def _wants_all(self) -> bool:
        return bool(self._lines_to_read or self._keras or self._lines.awaits_value or self._ultralytics.is_active)

    def _skip(self, lines: bytes, position: int) -> int:
        """A position within the next line that may be wanted. This spares most of a large log the slow reading."""
        end = position + _BYTES_AHEAD
        for word in (self._needle, b"poch", b"POCH"):
            if (found := lines.find(word, position, end)) >= 0:
                end = found
        return min(end, max(position, len(lines) - 1))

    def _wants(self, line: bytes) -> bool:
        if self._wants_all:
            self._lines_to_read = max(0, self._lines_to_read - 1)
            return True
        if self._needle in line and (b"\r" not in line or self._needle in last_frame(line)):
            return True
        if b"poch" in line or b"POCH" in line:
            self._skipped_epoch = last_frame(line)[:_MAX_BAR_LENGTH]
            return b"_mem" in self._skipped_epoch
        return False

    def _read_line(self, text: str, *, redraws_earlier_line: bool) -> list[Report]:
        if self._skipped_epoch:
            self._lines.pass_over(rank_zero(plain(self._skipped_epoch)))
            self._skipped_epoch = b""
        text = rank_zero(text) if self._lightning.rest is None else self._lightning.rest
        if (rows := self._ultralytics.read(text)) is not None:
            return self._select(rows)
        if bar := _KERAS_BAR.match(text):
            return self._select(self._read_keras(text, bar, redraws_earlier_line))
        if bar := _TQDM.search(text, 0, _MAX_BAR_LENGTH) if "/s" in text or "s/" in text else None:
            text = text[bar.end() :].strip() or self._finished_postfix(text, bar)
        reading = self._lines.read(text)
        is_interval = reading is not None and self._name in reading.values
        readings = self._release_keras() if is_interval or _KERAS_EPOCH.match(text) else []
        if reading:
            readings.append(self._lightning.place(reading) if is_interval and self._lightning.is_active else reading)
        return self._select(readings)

    def finish(self) -> list[Report]:
        last = self._release_keras() + self._lightning.finish() + self._ultralytics.finish()
        for each in self._filters:
            last = each.admit(last) + each.release()
        return [report for reading in last for report in self._timeline.place(reading)]

    def _select(self, readings: list[Reading]) -> list[Report]:
        if any(self._name in reading.values for reading in readings):
            self._lines_to_read = max(self._lines_to_read, _LINES_AFTER_INTERVAL)
        for each in self._filters:
            readings = readings and each.admit(readings)
        return [report for reading in readings for report in self._timeline.place(reading)]

    def _release_keras(self) -> list[Reading]:
        held, self._keras = self._keras, None
        return [held] if held else []

    def _read_keras(self, text: str, bar: re.Match[str], redraws_earlier_line: bool) -> list[Reading]:
        # A callback that prints breaks the bar's line before the epoch's final frame, which then replaces it.
        earlier = self._release_keras()
        replaced = earlier.pop() if redraws_earlier_line and earlier else None
        if bar["done"] != bar["total"] or " - ETA: " in text:
            return earlier
        if reading := self._lines.read(text):
            self._keras = reading._replace(label=None, position=(replaced or reading).position)
        return earlier + self._release_keras() if " - val_" in text else earlier

    def _finished_postfix(self, text: str, bar: re.Match[str]) -> str:
        """The values of a tqdm bar count once, when it is full. Its title may tell the epoch before that."""
        title = text[: bar.start()].partition("%|")[0].rstrip("0123456789 ")
        if bar["done"] != bar["total"] or text == self._last_bar:
            self._lines.pass_over(title)
            return ""
        self._last_bar = text
        return f"{title} |{bar['postfix']}"
