"""Reads the tables that Ultralytics prints for each epoch: one of training losses, and one of validation metrics."""

import re

from sweepjob.metrics.notes import Notes, quote
from sweepjob.metrics.sources.stdout.reading import Check, Position, Reading
from sweepjob.metrics.values import to_number

_HEADER = re.compile(r" {2,20}(?:(?P<training>Epoch +(?:GPU|gpu)_mem)|Class +Images|classes(?= +top1_acc)) ")
_EPOCH_ROW = re.compile(r" {0,10}(?P<epoch>\d{1,9})/\d{1,9} +[\d.]{1,10}G ")
_BANNER = re.compile(r"Ultralytics (?:YOLOv)?\d")
_REMARKS = ("train: Fast image", "val: Fast image", "engine/trainer: ", "optimizer: ", "Using ", "Speed: ")
_COUNTS = frozenset({"Instances", "Labels", "labels", "Size", "img_size", "Pixels"})
_SYNONYMS = {
    "P": "precision",
    "R": "recall",
    "accuracy_top1": "top1_acc",
    "accuracy_top5": "top5_acc",
}


class Ultralytics:
    def __init__(self, primary_metric: str, notes: Notes) -> None:
        self._name = primary_metric
        self._notes = notes
        # Its results.csv and loggers call `mAP50` `metrics/mAP50(B)`, and `box_loss` `train/box_loss`.
        column = primary_metric.removeprefix("metrics/").removeprefix("train/").removesuffix("(B)")
        self._primary_column = _SYNONYMS.get(column, column)
        self._has_banner = False
        self._losses: list[str] = []
        self._metrics: list[str] = []
        self._epoch: Reading | None = None

    @property
    def is_active(self) -> bool:
        return bool(self._losses or self._metrics)

    def read(self, text: str) -> list[Reading] | None:
        """None for a line that is none of Ultralytics' own."""
        self._has_banner = self._has_banner or _BANNER.match(text) is not None
        if self._has_banner and text.startswith(_REMARKS):
            return []
        if header := _HEADER.match(text):
            names = _cells(text[header.end() :])
            if header["training"]:
                self._losses, self._metrics = names, []
                return self.finish()
            self._metrics = _metric_names(names)
            return []
        if self._losses and (row := _EPOCH_ROW.match(text)):
            epoch = Position(float(row["epoch"]))
            earlier = self.finish() if self._epoch and self._epoch.position != epoch else []
            if ": 100%" in text:
                self._epoch = Reading(self._values(self._losses, _cells(text[row.end() :])), epoch)
            return earlier
        return self._read_metrics(text) if self._metrics and text.startswith("  ") else None

    def finish(self) -> list[Reading]:
        epoch, self._epoch = self._epoch, None
        return [epoch] if epoch else []

    def _read_metrics(self, text: str) -> list[Reading] | None:
        """The first row is that of all classes."""
        cells = text.split()[1:]
        values = self._values(self._metrics, cells[-len(self._metrics) :])
        if not values:
            return None
        if (others := [name for name in self._metrics if name.startswith(f"{self._name}(")]) and self._name in values:
            self._notes.add(
                "boxes",
                f"{quote(self._name)} was read for boxes. To say which you mean, set spec.objective.primaryMetric: "
                f"{quote(f'{self._name}(B)')} or {quote(others[0])}.",
            )
        self._metrics = []
        # After the last epoch come the best weights again, and whatever else the script evaluates.
        if epoch := self.finish():
            return [Reading(values | epoch[0].values, epoch[0].position)]
        return [Reading(values, check=Check.ASIDE)] if not self._losses else []

    def _values(self, columns: list[str], cells: list[str]) -> dict[str, float]:
        numbers = [number for cell in cells if (number := to_number(cell)) is not None]
        if not len(columns) == len(cells) == len(numbers):
            return {}
        return {
            self._name if column == self._primary_column else column: number
            for column, number in zip(columns, numbers, strict=True)
            if column not in _COUNTS
        }


def _cells(text: str) -> list[str]:
    """A row may be the title of a progress bar."""
    return text.partition(": ")[0].split()


def _metric_names(columns: list[str]) -> list[str]:
    """`Box(P R mAP50) Mask(P R mAP50)` gives precision, recall, mAP50, precision(M), recall(M) and mAP50(M)."""
    names, suffix = [], ""
    for column in columns:
        group, _, name = column.removesuffix(")").rpartition("(")
        if group:
            suffix = "" if group == "Box" else f"({group[0]})"
        names.append(_SYNONYMS.get(name, name) + suffix)
    return names
