"""Leaves out values that training did not produce: a sanity check on two batches, a baseline or a setting."""

import re

from sweepjob.metrics.filter import Filter
from sweepjob.metrics.notes import quote
from sweepjob.metrics.sources.stdout.reading import Check, Position, Reading

_WORD_START = r"(?<![\w/.=-])"
_BEFORE_TRAINING = (
    r"""sanity(?![\w/-]{0,60}['"]? ?[=:] ?(?:true|false|\d))|untrained\b"""
    r"|(?:before|prior to) (?:any |the )?(?:training|fine-?tuning|first epoch)"
)
_ASIDE = r"(?:initial|baseline|zero[- ]?shot|pre-?train(?:ed|ing))"
_ANNOUNCEMENT = re.compile(rf"{_WORD_START}(?:{_BEFORE_TRAINING}|{_ASIDE} (?:evaluation|validation)\b)")
_IS_OVER = re.compile(r"\b(?:passed|done|ok|finished|completed?|skip|disabled|100%)")
_NUMBER = re.compile(r"\d\.\d")
_WANDB_SUMMARY = "wandb: "
_LINES_ANNOUNCED = 5
_MAX_ASIDES = 3
_EARLY_READINGS = 20
_EARLY_METRICS = 12


class Signs:
    """Reads what a line, or one just before it, says of its values."""

    def __init__(self, primary_metric: str) -> None:
        self._name = primary_metric.lower()
        # Such words also describe settings, so what follows them has to be about an evaluation.
        aside = (
            rf"{_ASIDE}[\s:|\])-]{{1,5}}"
            rf"(?:model|eval|val|dev|test|check|metric|result|performance|score|\{{|{re.escape(self._name)})"
        )
        self._sign = re.compile(rf"{_WORD_START}(?:(?P<BEFORE_TRAINING>{_BEFORE_TRAINING})|(?P<ASIDE>{aside}))")
        self._announced_for = 0

    def pass_line(self, text: str, position: Position) -> None:
        """For a line without the primary metric, such as `Running a sanity check...`."""
        text = text.lower()
        if _ANNOUNCEMENT.search(text) and not _IS_OVER.search(text) and not any(position):
            self._announced_for = _LINES_ANNOUNCED
        else:
            self._announced_for = max(0, self._announced_for - 1) if position == Position() else 0

    def check_in(self, text: str, position: Position, values: dict[str, float]) -> Check | None:
        is_announced, self._announced_for = self._announced_for, 0
        # Past the start, such a word is only a run's name. Some scripts call the epoch that is about to begin 1.
        sign = self._sign_in(text.lower()) if all((count or 0) <= 1 for count in position) else None
        if sign is Check.BEFORE_TRAINING:
            return sign
        if text.startswith(_WANDB_SUMMARY):
            return Check.ASIDE
        if any(position):
            return None
        # Hugging Face counts the epochs that are done, so it has trained for none.
        is_hugging_face = position.epoch == 0 and any(name.endswith("_samples_per_second") for name in values)
        return Check.ASIDE if sign or is_hugging_face or (is_announced and position.epoch is None) else None

    def _sign_in(self, text: str) -> Check | None:
        """In `acc=0.9 (before training: 0.1)` the words are about another number."""
        sign = self._sign.search(text)
        if sign is None or (self._name in text[: sign.start()] and _NUMBER.search(text, sign.end())):
            return None
        return Check[str(sign.lastgroup)]


class UnannouncedChecks(Filter[Reading]):
    """Without its tqdm bar, Lightning's sanity check shows only in that the first epoch is printed twice."""

    _epoch: float | None = None

    def _judge(self, reading: Reading) -> list[Reading]:
        epoch, is_suspect = reading.position.epoch, reading.check is Check.POSSIBLE
        earlier = self.release(with_intervals=is_suspect or epoch is None or epoch != self._epoch)
        if self._epoch is None and earlier and not is_suspect:
            self._notes.add(
                "sanity",
                f"The first {quote(self._name)} counted, though it may be of Lightning's sanity check. Print the epoch "
                "beside it, or give the Trainer num_sanity_val_steps=0.",
            )
        if not is_suspect:
            return [*earlier, reading]
        self._epoch = epoch
        return earlier + self._hold(reading._replace(check=None))


class Checks(Filter[Reading]):
    _has_result = False
    _asides_are_results = False

    def _judge(self, reading: Reading) -> list[Reading]:
        if reading.check is None:
            self._has_result = True
            return [*self.release(with_intervals=False), reading]
        if reading.check is Check.BEFORE_TRAINING or self._has_result:
            return []
        if self._intervals_waiting == _MAX_ASIDES:
            self._asides_are_results = True
        return [*self.release(), reading] if self._asides_are_results else self._hold(reading)


class Settings(Filter[Reading]):
    """Scripts start by printing their settings, which would use up the names that a record keeps.

    So of all before the first interval, only the last few metrics are passed on.
    """

    _has_begun = False

    def _follow(self, other: Reading) -> list[Reading]:
        if self._has_begun:
            return [other]
        self._waiting = [*self._waiting, other][-_EARLY_READINGS:]
        return []

    def _judge(self, reading: Reading) -> list[Reading]:
        self._has_begun = True
        while len({name for earlier in self._waiting for name in earlier.values}) > _EARLY_METRICS:
            del self._waiting[0]
        return [*self.release(), reading]
