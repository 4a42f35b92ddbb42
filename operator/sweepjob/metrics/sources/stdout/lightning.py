"""Reads Lightning's progress bars, which repeat a metric at every batch until a validation changes it."""

import re
from typing import NamedTuple

from sweepjob.metrics.notes import Notes, quote
from sweepjob.metrics.sources.stdout.reading import Check, Position, Reading
from sweepjob.metrics.values import to_number

SIGNS = (b"TPU available: ", b"v_num", b"Sanity Checking")
"""A log is Lightning's from the first of these on."""

_BANNER = "TPU available: "
_STAGE = r"(?P<stage>Epoch (?P<epoch>\d{1,9})|Sanity Checking|Training|Validati(?:on|ng)|Testing|Predicting)"
_COUNT = r"(?P<done>\d{1,12})(?:/(?:(?P<total>\d{1,12})|\?|--)|it)"
# A narrow terminal cuts the bar's end off.
_TQDM = re.compile(
    rf"{_STAGE}(?: DataLoader \d{{1,4}})?: (?:[ \d]{{3}}%|: )?(?:\|[^|]{{0,400}}\| )?{_COUNT} "
    r"\[(?P<metrics>[^\]]{0,4000})(?P<end>\])?"
)
_RICH = re.compile(rf"{_STAGE}(?:/-?\d{{1,9}})? {{1,12}}[━╸╺ -]{{0,400}}?{_COUNT} [^/]{{1,60}}(?:it/s|…) {{0,20}}")
_RICH_METRIC = re.compile(r"(?<!\S)(?P<name>\S{1,250}?)(?::|(?P<cut>…)) (?P<value>\S{1,40})")
_RICH_INDENT = " " * 10
_MAX_RICH_ROWS = 200


class _Frame(NamedTuple):
    epoch: int
    done: int
    total: int | None
    values: dict[str, float]

    @property
    def position(self) -> Position:
        """The step counts batches."""
        return Position(float(self.epoch), None if self.total is None else self.epoch * self.total + self.done)


class Lightning:
    def __init__(self, primary_metric: str, notes: Notes) -> None:
        self._name = primary_metric
        self._notes = notes
        self.is_active = False
        self.rest: str | None = None
        """What the last frame holds beside a bar, if it holds one."""
        self._begin_trainer()

    def _begin_trainer(self) -> None:
        self._frame: _Frame | None = None
        self._old_value: float | None = None
        self._reported: tuple[int, int] | None = None
        self._has_validated = self._is_fresh = self._is_printed = self._is_rich = False
        self._check: Check | None = None
        self._rich: re.Match[str] | None = None
        self._rich_rows: list[str] = []

    def read(self, text: str) -> list[Reading]:
        """Takes every frame of the log, also those that are drawn over."""
        self.rest = None
        if self._rich and text.startswith(_RICH_INDENT) and len(self._rich_rows) < _MAX_RICH_ROWS:
            self._rich_rows.append(text[self._rich.end() :])
            self.rest = ""
            return []
        readings = self._end_rich_frame()
        if _BANNER in text:
            readings += self.finish()
            self._begin_trainer()
            self.is_active = True
        elif (bar := _TQDM.match(text) or _RICH.match(text)) and self._is_ours(text):
            self.is_active = True
            readings += self._read_bar(bar)
        return readings

    def finish(self) -> list[Reading]:
        readings, frame = self._end_rich_frame(), self._frame
        return readings + self._report(ends_epoch=frame is not None and frame.total in (None, frame.done))

    def place(self, printed: Reading) -> Reading:
        """The script prints the primary metric itself, and with more digits than the bar."""
        if check := self._check:
            self._check = check if check is Check.BEFORE_TRAINING else None
            return printed._replace(check=check)
        if printed.check:
            return printed
        is_first, self._is_printed = not self._is_printed, True
        if self._frame is None:
            return printed._replace(check=Check.POSSIBLE if is_first else None)
        if self._is_rich:
            return printed
        own_epoch, (epoch, step) = printed.position.epoch, self._frame.position
        return printed._replace(position=Position(epoch if own_epoch is None else own_epoch, step))

    def _is_ours(self, text: str) -> bool:
        return self.is_active or "v_num" in text or text.startswith("Sanity Checking")

    def _read_bar(self, bar: re.Match[str]) -> list[Reading]:
        is_rich, stage = bar.re is _RICH, bar["stage"]
        self.rest = "" if is_rich else bar.string[bar.end() :]
        if stage == "Sanity Checking":
            self._check = Check.BEFORE_TRAINING
        elif stage.startswith("Validati"):
            return self._read_validation(bar)
        elif stage == "Training" or bar["epoch"]:
            self._check = None
        if not bar["epoch"]:
            return []
        self._is_rich = is_rich
        if is_rich:
            self._rich, self._rich_rows = bar, [bar.string[bar.end() :]]
            return []
        items = bar["metrics"].split(", ")[: None if bar["end"] else -1]
        return self._advance(bar, [item.rpartition("=")[::2] for item in items])

    def _read_validation(self, bar: re.Match[str]) -> list[Reading]:
        if self._frame is None:
            self._check = self._check or Check.ASIDE
        if bar.re is _RICH:
            return []
        readings = self._report() if bar["done"] == "0" else []
        self._has_validated = bar["done"] != "0" and bar["total"] in (None, bar["done"])
        self._is_fresh = False
        return readings

    def _end_rich_frame(self) -> list[Reading]:
        """Rich wraps the metrics in a narrow column, and cuts longer names short."""
        bar, self._rich = self._rich, None
        if bar is None:
            return []
        found = list(_RICH_METRIC.finditer(" ".join(" ".join(self._rich_rows).split())))
        pairs = [(metric["name"], metric["value"]) for metric in found if not metric["cut"]]
        cut = [metric for metric in found if metric["cut"] and f"{self._name}:".startswith(metric["name"])]
        if len(cut) > 1:
            self._notes.add(
                "cut name",
                f"Lightning's progress bar cuts several names to {quote(cut[0]['name'])}, so none was read as "
                f"{quote(self._name)}. Set COLUMNS=200 in the trainer's env.",
            )
        elif cut:
            pairs.append((self._name, cut[0]["value"]))
        if self._frame is None and int(bar["done"]) and int(bar["epoch"]) and not self._is_printed:
            self._notes.add(
                "rich",
                "Outside a terminal, Lightning's rich progress bar prints only the last epoch. That is the score, "
                "and no trial can be stopped early. For every epoch, give the Trainer callbacks=[TQDMProgressBar()], "
                "or set spec.metrics.source: tensorboard.",
            )
        return self._advance(bar, pairs)

    def _advance(self, bar: re.Match[str], pairs: list[tuple[str, str]]) -> list[Reading]:
        """A batch is drawn several times, and only the last of them shows all that was logged with it."""
        values = {name: number for name, text in pairs if name and (number := to_number(text)) is not None}
        values.pop("v_num", None)
        total = int(bar["total"]) if bar["total"] else None
        last, frame = self._frame, _Frame(int(bar["epoch"]), int(bar["done"]), total, values)
        readings = []
        if last and last[:2] != frame[:2]:
            ends_epoch = frame.epoch != last.epoch or frame.done < last.done
            if ends_epoch and self._is_rich and frame.done != frame.total:
                # Rich draws by the clock, so an epoch's values may first show in the next one.
                self._frame = last._replace(values=values)
            readings = self._report(ends_epoch=ends_epoch)
            self._has_validated = self._is_fresh = False
        if frame.done == 0:
            self._old_value = values.get(self._name, self._old_value)
        self._is_fresh, self._has_validated = self._is_fresh or self._has_validated, False
        self._frame = frame
        return readings

    def _report(self, *, ends_epoch: bool = False) -> list[Reading]:
        frame = self._frame
        if frame is None or not frame.done or frame[:2] == self._reported:
            return []
        value = frame.values.get(self._name)
        # Rich shows no validation once it is over. NaN differs from itself, but not as text.
        if not (self._is_fresh or (ends_epoch and (self._is_rich or repr(value) != repr(self._old_value)))):
            return []
        is_printed, self._is_printed = self._is_printed, False
        self._old_value, self._reported = value, frame[:2]
        values = {name: other for name, other in frame.values.items() if not (is_printed and name == self._name)}
        return [Reading(values, frame.position)] if values else []
