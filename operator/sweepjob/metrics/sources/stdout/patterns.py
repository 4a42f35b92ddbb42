"""Reads log lines with the user's regular expressions. RE2 runs them, in linear time whatever they are."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import re2  # type: ignore[import-untyped]

from sweepjob.metrics.notes import Notes, quote
from sweepjob.metrics.report import MAX_METRICS_PER_REPORT, Report
from sweepjob.metrics.sources.stdout.checks import Signs
from sweepjob.metrics.sources.stdout.positions import position_in
from sweepjob.metrics.sources.stdout.ranks import rank_zero
from sweepjob.metrics.sources.stdout.reading import Check
from sweepjob.metrics.sources.stdout.terminal import shown
from sweepjob.metrics.values import make_reports, to_number

_MAX_INSTRUCTIONS = 5000
# Linear time can still be slow. Patterns get this much CPU time, tens of times what useful ones need.
_SECONDS_IN_HAND = 1
_SECONDS_PER_BYTE = 1e-5
_SECONDS_PER_SEARCH = 1e-3

_GROUPS = (
    "use one group for the value, two for a name and its value, or groups named after metrics, "
    "such as (?P<accuracy>[0-9.]+)"
)


class _Pattern:
    def __init__(self, text: str, primary_metric: str) -> None:
        options = re2.Options()
        options.log_errors = False
        options.max_mem = 1024 * 1024
        try:
            self._regex = re2.compile(text.encode(errors="replace"), options)
        except re2.error as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
            raise ValueError(
                f"the pattern {text!r} is not a valid regular expression ({cause}): "
                "the syntax is RE2's, which has no lookaround and no backreferences"
            ) from None
        if self._regex.programsize > _MAX_INSTRUCTIONS:
            raise ValueError(f"the pattern {text!r} is too large: use + or * in place of long counted repeats")
        self.text = text
        self._seconds_left: float = _SECONDS_IN_HAND
        named = {_decode(name): group for name, group in self._regex.groupindex.items()}
        unnamed = [group for group in range(1, self._regex.groups + 1) if group not in named.values()]
        self.name_group: int | None = None
        if "name" in named and "value" in named:
            self.name_group = named.pop("name")
        elif named.keys() <= {"step"}:
            if not unnamed:
                raise ValueError(f"the pattern {text!r} has no group for a value: {_GROUPS}")
            self.name_group = unnamed[0] if len(unnamed) > 1 else None
            named["value"] = unnamed[1] if len(unnamed) > 1 else unnamed[0]
        self.groups = {primary_metric if name == "value" else name: group for name, group in named.items()}
        self._value_group = named.get("value")

    @property
    def is_too_slow(self) -> bool:
        return self._seconds_left < 0

    def find(self, line: bytes) -> Iterator[tuple[str, str]]:
        allowed = min(self._seconds_left + _SECONDS_PER_SEARCH + len(line) * _SECONDS_PER_BYTE, _SECONDS_IN_HAND)
        deadline = time.thread_time() + allowed
        for match in islice(self._regex.finditer(line), MAX_METRICS_PER_REPORT):
            if time.thread_time() > deadline:
                break
            for name, group in self.groups.items():
                if self.name_group and group == self._value_group:
                    name = _decode(match[self.name_group] or b"").strip()
                if name and match[group]:
                    yield name, _decode(match[group])
        self._seconds_left = deadline - time.thread_time()


def _decode(text: Any) -> str:
    return text if isinstance(text, str) else str(text, errors="replace")


class Patterns:
    def __init__(self, primary_metric: str, patterns: Sequence[str], notes: Notes) -> None:
        self._primary_metric = primary_metric
        self._notes = notes
        self._patterns = [_Pattern(text, primary_metric) for text in patterns]
        self._signs = Signs(primary_metric)
        self._picks_a_rank = any(word in text for text in patterns for word in ("rank", "default", "<stdout>"))
        if not any(primary_metric in pattern.groups for pattern in self._patterns):
            raise ValueError(
                f"neither the pattern {patterns[0]!r} nor any other gives the primary metric {primary_metric!r}: "
                "name its group (?P<value>...)"
            )

    def read(self, lines: bytes, *, drawn_over: bytes) -> list[Report]:
        texts = (shown(line, self._primary_metric, self._notes) for line in lines.split(b"\n")[:-1])
        return [report for text in texts if text is not None for report in self._read_line(text)]

    def _read_line(self, text: str) -> list[Report]:
        line = (text if self._picks_a_rank else rank_zero(text, with_marks=True)).encode()
        values: dict[str, float] = {}
        for pattern in self._patterns:
            for name, found in pattern.find(line):
                if (number := to_number(found.strip().removesuffix("%"))) is not None:
                    values.setdefault(name, number)
                elif name == self._primary_metric:
                    self._notes.add(
                        "pattern", f"The pattern {quote(pattern.text)} found {quote(found)}, which is not a number."
                    )
            if pattern.is_too_slow:
                self._patterns = [other for other in self._patterns if other is not pattern]
                self._notes.add("slow", f"The pattern {quote(pattern.text)} was given up as too slow: simplify it.")
        step = None if self._primary_metric == "step" else values.pop("step", None)
        if self._primary_metric in values:
            position = position_in(text)
            if self._signs.check_in(text, position, values) is Check.BEFORE_TRAINING:
                return []
            if position.epoch is not None:
                values.setdefault("epoch", position.epoch)
        return make_reports(values, step, self._notes)

    def finish(self) -> list[Report]:
        return []
