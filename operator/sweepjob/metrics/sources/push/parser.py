"""Reads the JSON objects that a script pushes."""

import json
import re
import threading

from sweepjob.metrics.notes import Notes, quote
from sweepjob.metrics.ranks import RankZero, rank_among
from sweepjob.metrics.report import Report
from sweepjob.metrics.values import MAX_DEPTH, flatten, is_too_deep, make_reports, to_number

MAX_LINE_BYTES = 64 * 1024
EXAMPLE = 'one JSON object a line, such as {"accuracy": 0.93}'

_NOT_BLANK = re.compile(r"[^\s\ufeff]")
_DECODER = json.JSONDecoder(parse_int=float)


class PushParser:
    def __init__(self, primary_metric: str, notes: Notes) -> None:
        self._primary_metric = primary_metric
        self._notes = notes
        self._rank_zero = RankZero[Report](primary_metric, notes, lambda one: rank_among(one.values, primary_metric))
        self._lock = threading.Lock()

    def parse(self, data: bytes) -> list[Report]:
        """The reports in one or more JSON objects. Raises ValueError, with the cause, for anything else."""
        if b"\0" in data:
            raise ValueError("it is not UTF-8 text")
        text, position = data.decode(errors="replace"), 0
        if is_too_deep(text):
            raise ValueError(f"it is nested too deeply: the limit is {MAX_DEPTH} levels")
        reports = []
        try:
            while start := _NOT_BLANK.search(text, position):
                value, position = _DECODER.raw_decode(text, start.start())
                for fields in value if isinstance(value, list) else [value]:
                    reports += self._read_object(fields)
        except json.JSONDecodeError as error:
            raise ValueError(f"{quote(text.strip())} is not JSON ({error.msg})") from None
        with self._lock:
            return self._rank_zero.admit(reports)

    def finish(self) -> list[Report]:
        """The reports that were waiting for a rank 0 that never came."""
        with self._lock:
            return self._rank_zero.release()

    def _read_object(self, fields: object) -> list[Report]:
        if not isinstance(fields, dict):
            raise ValueError(f"{quote(json.dumps(fields))} is not an object")
        values = {}
        for name, value in flatten(fields):
            if (number := to_number(value)) is not None:
                values[name] = number
            elif name == self._primary_metric and value is not None:
                self._notes.add(
                    "value", f"{quote(name)} was ignored where it is {quote(json.dumps(value))}: report one number."
                )
        step = values.get("step") if self._primary_metric == "step" else values.pop("step", None)
        return make_reports(values, step, self._notes)
