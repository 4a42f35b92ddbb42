"""Reads a line of text or JSON, in the light of the lines before it."""

import json
import re

from sweepjob.metrics.notes import Notes
from sweepjob.metrics.sources.stdout.checks import Signs
from sweepjob.metrics.sources.stdout.labels import label_before
from sweepjob.metrics.sources.stdout.pairs import PairReader
from sweepjob.metrics.sources.stdout.positions import Headings, position_in
from sweepjob.metrics.sources.stdout.ranks import rank_in
from sweepjob.metrics.sources.stdout.reading import Label, Position, Reading
from sweepjob.metrics.values import flatten, is_too_deep, to_number

_AZURE = re.compile(r"Attempted to log scalar metric (.{1,250}):$")
_BEST_ROUND_FOLLOWS = "est iteration is:"
_SPLIT_FIELDS = ("split", "subset", "phase", "stage", "mode")


class LineReader:
    def __init__(self, primary_metric: str, notes: Notes) -> None:
        self._name = primary_metric
        self._pairs = PairReader(primary_metric, notes)
        self._signs = Signs(primary_metric)
        self._azure_name: str | None = None
        self._repeats_best_round = False
        self._headings = Headings()

    @property
    def awaits_value(self) -> bool:
        return self._azure_name is not None

    def pass_over(self, text: str) -> None:
        """For a line whose values are not wanted."""
        position = position_in(text)
        self._signs.pass_line(text, position)
        self._headings.locate(position, text, is_interval=False)

    def read(self, text: str) -> Reading | None:
        if not text:
            return None
        values, label = self._read_values(text)
        position = Position() if self._repeats_best_round else self._position(text, values)
        self._repeats_best_round = text.endswith(_BEST_ROUND_FOLLOWS)
        rank = None if self._name.lower().endswith("rank") else rank_in(text)
        if self._name in values:
            check = self._signs.check_in(text, position, values)
            return Reading(values, self._headings.locate(position, text, is_interval=True), label, check, rank)
        self._signs.pass_line(text, position)
        position = self._headings.locate(position, text, is_interval=False)
        return Reading(values, position, rank=rank) if values else None

    def _position(self, text: str, values: dict[str, float]) -> Position:
        """Takes the step out of the values."""
        epoch, step = position_in(text)
        if self._name != "step":
            step = values.pop("step", step)
        return Position(values.get("epoch", epoch), step)

    def _read_values(self, text: str) -> tuple[dict[str, float], Label | None]:
        if values := self._read_azure(text):
            return values, None
        fields = _json_fields(text)
        values = {name: number for name, value in fields.items() if (number := to_number(value)) is not None}
        if self._name in values:
            split = " ".join(str(fields[name]) for name in _SPLIT_FIELDS if name in fields)
            return values, label_before(split, len(split)) if split and self._pairs.needs_label else None
        nested = [name for name in values if name.endswith(f"/{self._name}")]
        if len(nested) > 1:
            self._pairs.note_ambiguity(nested, "such lines were ignored")
        # A logger may have wrapped the metric in a message or an object, where the text's pairs show it.
        elif not values or self._pairs.mentions_primary(text):
            return self._pairs.read(text)
        return values, None

    def _read_azure(self, text: str) -> dict[str, float]:
        """Outside Azure, `Run.get_context().log` prints the name on one line and the value on the next."""
        name, announcement = self._azure_name, _AZURE.match(text)
        self._azure_name = announcement[1] if announcement else None
        number = to_number(text) if name else None
        return {name: number} if name and number is not None else {}


def _json_fields(text: str) -> dict[str, object]:
    if not text.startswith('{"') or is_too_deep(text):
        return {}
    try:
        return dict(flatten(json.loads(text, parse_int=float)))
    except ValueError:
        return {}
