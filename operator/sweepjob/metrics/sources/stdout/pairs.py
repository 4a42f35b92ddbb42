"""Finds `name=value` and `name: value` in a line of text, and decides which of them is the primary metric.

Every repetition in these expressions is bounded, so a line takes time in proportion to its length.
"""

import re
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from sweepjob.metrics.notes import Notes, quote
from sweepjob.metrics.report import MAX_METRICS_PER_REPORT
from sweepjob.metrics.sources.stdout.labels import label_before
from sweepjob.metrics.sources.stdout.reading import Label

_NAME_START = r"(?:(?<![\w/.@\\-])|(?<=\.\.\.))"
_WRAPPER = (
    r"(?:(?:\w{1,10}\.)?(?:[Tt]ensor|[Aa]rray|float\d{0,2}|int\d{0,2}|Decimal)\("
    r"|<tf\.Tensor: shape=\(\), dtype=\w{1,10}, numpy=)?"
    r"(?:\[{1,2}(?=[^\],\s]{1,40}\]))?"  # An array of one element.
)
_NUMBER = r"[-+]?(?:(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})(?:[eE][-+]?\d{1,3})?|(?ai:nan|infinity|inf))"
REST_OF_FILE_NAME = r"[\w=,.+-]{1,200}\.(?:ckpt|pth?|h5|hdf5|keras|bin|safetensors|pkl|onnx|npz|tar|json|png)\b"
_NOT_A_VALUE = "|".join(
    [
        r"\w",
        r"\.\w",  # val_loss=0.40.keras, or a version
        r" ?/ ?\d|/",  # 9871/10000, or a folder
        r":\d|-\d\d-",  # a time or a date
        REST_OF_FILE_NAME,
    ]
)
_VALUE = (
    rf"""['"]?[ \t]{{0,80}}[:=][ \t]{{0,80}}['"]?{_WRAPPER}(?!-?\d{{1,40}},\d)"""  # 0,93 and 1,200 are ambiguous
    rf"(?P<number>(?>{_NUMBER}))(?P<unit> ?%|m?s\b)?(?!{_NOT_A_VALUE})"
)
_ANY_PAIR = re.compile(rf"{_NAME_START}(?P<name>(?>(?:\w{{1,40}}'s )?[^\W\d][\w/.@-]{{0,120}})){_VALUE}")
_WORDS_BEFORE = re.compile(r"(?<![\w'])(?:[^\W\d][\w']{0,30} ){1,3}$")

# Tracebacks and warnings quote lines of code, such as `    loss = 0.5 * error`.
_SOURCE_CODE = re.compile(r"[ \t]{2,80}[\w.]{1,120} = [\d.e-]{1,40} (?:[-+*/]|\*\*) (?![\w ]{1,120}[:=])")
# Scripts print their settings, as in `Namespace(lr=0.1, accuracy=0.99)`, where such a name is a goal or a threshold.
_SETTINGS = re.compile(r"(?:Namespace|Config|Configuration|Args|Arguments|Options|Settings|Params)\(")
_BRACKET_OR_QUOTED = re.compile(r"""[()]|'[^']*'|"[^"]*\"""")

_NOT_MEASURED = frozenset({"best", "target", "previous"})
_NEVER_THE_METRIC = _NOT_MEASURED | {"train", "training"}
_SPLITS = _NEVER_THE_METRIC | {"val", "valid", "validation", "dev", "eval", "evaluation", "test", "testing"}
_QUALIFIERS = _SPLITS | {"per"}

# With no sign between them, a name and a number are a pair only as a field of their own, and not within prose.
_BARE_PAIR = re.compile(
    rf"(?<!\w)(?:^|(?<=[|,:;\]\t*])|(?<=[\d-] ))(?P<name> {{0,20}}(?:(?i:{'|'.join(sorted(_SPLITS))}) )?"
    r"(?!(?i:epoch|step|to|from|in|at|of|by|is|was|vs|with|and|took) )[^\W\d][\w/@-]{0,120}+) {1,20}"
    # An integer needs bars around it. A number in brackets is the running mean of which this is one batch.
    rf"(?=(?=[-+]?\d{{0,40}}[.e]|nan|inf)(?>{_NUMBER})%?(?:$|[,;|\t]| (?! {{0,20}}\( {{0,8}}\d))|\d{{1,15}}(?: \||$))"
)
_DOUBT: dict[Label | None, int] = {Label.TEST: 1, Label.TRAINING: 2}


class Pair(NamedTuple):
    name: str
    number: str
    unit: str | None = None
    label: Label | None = None


class PairReader:
    def __init__(self, primary_metric: str, notes: Notes) -> None:
        self._name = primary_metric
        self._notes = notes
        self._primary = re.compile(f"{_NAME_START}{re.escape(primary_metric)}{_VALUE}")
        self._split: str | None = None
        """The word, such as `val`, before the values counted so far. Empty if they had none."""
        self.needs_label = not _names_its_data(primary_metric)

    def read(self, text: str) -> tuple[dict[str, float], Label | None]:
        """The values, and the label of the primary one.

        Whole numbers count only beside the primary metric: elsewhere they are mostly settings and counters.
        """
        if _SOURCE_CODE.match(text):
            return {}, None
        text = _BARE_PAIR.sub(_join_bare_pair, _without_settings(text))
        matches = list(islice(self._primary.finditer(text), MAX_METRICS_PER_REPORT))
        candidates = [self._candidate(match) for match in matches]
        chosen = self._choose(candidates) if candidates else None
        values = {self._name: float(chosen.number)} if chosen else {}
        ends = {match.end("number") for match in matches}
        others = [pair for pair in candidates if pair is not chosen]
        others += [
            Pair(_with_split(_full_name(match, match["name"]), match["name"]), match["number"])
            for match in islice(_ANY_PAIR.finditer(text), MAX_METRICS_PER_REPORT)
            if match.end("number") not in ends and match["name"] != "cuda"
        ]
        for pair in others:
            if pair.name != self._name and (chosen or not pair.number.lstrip("+-").isdecimal()):
                values.setdefault(pair.name, float(pair.number))
        if chosen and "%" in (chosen.unit or ""):
            self._notes.add(
                "percent",
                f"{quote(self._name)} is printed as a percentage and is read as printed: 93% is 93. "
                "A target of 0.95 would be met at once, so write objective.target and slackAmount in percent too.",
            )
        # Beside `val_loss`, plain `loss` will not turn out to have a better namesake.
        is_told_apart = chosen and chosen.label is Label.UNLABELLED and any(map(_names_its_data, values))
        return values, chosen.label if chosen and not is_told_apart else None

    def mentions_primary(self, text: str) -> bool:
        return self._primary.search(text) is not None

    def _candidate(self, match: re.Match[str]) -> Pair:
        name = _full_name(match, self._name)
        if self.needs_label:
            return Pair(name, match["number"], match["unit"], label_before(match.string, match.start()))
        is_measured = _NOT_MEASURED.isdisjoint(name.removesuffix(self._name).lower().split())
        return Pair(self._name if is_measured else name, match["number"], match["unit"])

    def _choose(self, candidates: list[Pair]) -> Pair | None:
        exact = [pair for pair in candidates if pair.name == self._name]
        if not exact and len({pair.name for pair in candidates}) > 1:
            self.note_ambiguity([pair.name for pair in candidates], "such lines were ignored")
            return None
        chosen = min(exact or candidates, key=lambda pair: _DOUBT.get(pair.label, 0))
        split = _split_word(chosen.name.removesuffix(self._name))
        if not exact and (split in _NEVER_THE_METRIC or self._split not in (None, split)):
            self._notes.add(
                "longer name",
                f"{quote(chosen.name)} in the log was not counted as {quote(self._name)}. "
                f"To optimise it, set spec.objective.primaryMetric: {quote(chosen.name)}.",
            )
            return None
        if self._split is None and chosen.label is not Label.TRAINING:
            self._split = split
        if len(candidates) > 1:
            which = "first" if chosen is (exact or candidates)[0] else "held-out"
            self.note_ambiguity([pair.name for pair in candidates], f"the {which} {quote(chosen.name)} was taken")
        return chosen

    def note_ambiguity(self, names: list[str], outcome: str) -> None:
        self._notes.add(
            "ambiguous",
            f"{quote(self._name)} is ambiguous: one log line has {' and '.join(map(quote, names[:3]))}, and {outcome}. "
            "Give the full name in spec.objective.primaryMetric, or set spec.metrics.patterns.",
        )


@lru_cache
def _names_its_data(name: str) -> bool:
    """As `val_acc` does, so that `training` or `test` before it is only prose."""
    return not (_SPLITS - _NOT_MEASURED).isdisjoint(re.findall("[a-z]+", name.lower()))


def _join_bare_pair(pair: re.Match[str]) -> str:
    text = pair.string
    is_integer = text[pair.end() : pair.end() + 20].partition(" ")[0].isdecimal()
    return pair[0] if is_integer and text[pair.start() - 1 : pair.start()] != "|" else f"{pair['name']}="


def _without_settings(text: str) -> str:
    if "(" not in text:
        return text
    kept, start = [], 0
    while settings := _SETTINGS.search(text, start):
        kept.append(text[start : settings.end()])
        start = _closing_bracket(text, settings.end())
    return "".join(kept) + text[start:]


def _closing_bracket(text: str, start: int) -> int:
    depth = 1
    for mark in _BRACKET_OR_QUOTED.finditer(text, start):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if not depth:
            return mark.start()
    return len(text)


def _full_name(match: re.Match[str], name: str) -> str:
    """The name with the words before it, as in `best val F1`."""
    start = match.start()
    words = _WORDS_BEFORE.search(match.string, max(0, start - 100), start) if match.string[start - 1] == " " else None
    return (words[0].removeprefix("nan ") if words else "") + name


def _split_word(words: str) -> str:
    found = [word for word in words.lower().split() if word in _SPLITS or word.endswith("'s")]
    found = [word.removesuffix("'s") for word in found]
    return next((word for word in found if word in _NEVER_THE_METRIC), found[0] if found else "")


def _with_split(full_name: str, name: str) -> str:
    """Of the words before a name, keeps those from `val`, `train` or the like on."""
    words = full_name.removesuffix(name).split()
    first = next((index for index, word in enumerate(words) if word.lower() in _QUALIFIERS), len(words))
    return " ".join([*words[first:], name])
