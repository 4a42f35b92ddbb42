"""Notices, while the first trials still run, that the objective names a metric which the script does not report."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from sweepjob.api.reasons import TrialReason
from sweepjob.api.trial import TrialPhase
from sweepjob.engine.sweep import Sweep
from sweepjob.engine.trial import Trial
from sweepjob.metrics.hints import explain_missing_metric, words_in
from sweepjob.metrics.notes import quote
from sweepjob.stopping.track import STEP

_REPORTS_TO_TELL = 3
_TRIALS_READ = 20
_TYPO_LIKENESS = 0.8
_SYNONYMS = {"valid": "val", "validation": "val", "eval": "val"}
# Each is a metric of its own, however much it looks like another.
_LOOKALIKES = frozenset(
    {"auc", "aucpr", "auprc", "auroc", "bleu", "bleurt", "logloss", "mlogloss", "error", "merror", "rougel"}
    | {"rougelsum", "map", "mape", "smape", "wmape", "msle", "rmse", "nrmse", "rmsle", "rmspe", "ssim", "msssim"}
)


class Doubt(NamedTuple):
    message: str
    is_certain: bool
    """Otherwise the script may yet report the metric, for instance once at its end."""


def doubt(sweep: Sweep) -> Doubt | None:
    return _about_the_primary_metric(sweep) or _about_the_progress_metric(sweep)


def _about_the_primary_metric(sweep: Sweep) -> Doubt | None:
    wanted = sweep.spec.objective.primary_metric
    # The log can show the metric before its reports get through.
    if sweep.has_intervals or any(
        each.intervals or each.has_check or wanted in each.printed for each in _first_trials(sweep)
    ):
        return None
    is_overdue = _is_overdue(sweep)
    return _gravest(_doubt(sweep, trial, is_overdue) for trial in _first_trials(sweep))


def _about_the_progress_metric(sweep: Sweep) -> Doubt | None:
    wanted = sweep.spec.objective.progress_metric
    if wanted is None or sweep.judge is None or sweep.has_progress:
        return None
    trials = (each for each in _first_trials(sweep) if each.intervals - each.inherited_intervals >= _REPORTS_TO_TELL)
    return _gravest(_lack_of_progress(wanted, trial) for trial in trials)


def _lack_of_progress(wanted: str, trial: Trial) -> Doubt:
    seen = [*([STEP] if trial.curve.tracks.get(STEP) else []), *trial.others]
    message = (
        f"No trial has reported {quote(wanted)}, which objective.progressMetric names, so none can be compared or "
        f"stopped. Beside the primary metric, the script reports: {', '.join(map(quote, seen)) or 'nothing'}."
    )
    return Doubt(message, is_certain=trial.ran_its_course or any(_is_spelling_of(wanted, name) for name in seen))


def _gravest(doubts: Iterable[Doubt | None]) -> Doubt | None:
    return max(filter(None, doubts), key=lambda each: each.is_certain, default=None)


def _first_trials(sweep: Sweep) -> Iterator[Trial]:
    return islice(sweep.trials.values(), _TRIALS_READ)


def _is_overdue(sweep: Sweep) -> bool:
    """A script that gives up on bad parameters exits before its last evaluation, and before the healthy trials do."""
    trials = list(_first_trials(sweep))
    ended_without = sum(trial.reason == TrialReason.METRIC_NOT_REPORTED for trial in trials)
    return ended_without > 1 and not any(trial.phase is TrialPhase.RUNNING for trial in trials[: sweep.capacity])


def _doubt(sweep: Sweep, trial: Trial, is_overdue: bool) -> Doubt | None:
    wanted, source = sweep.spec.objective.primary_metric, sweep.spec.metrics.source
    names = [name for name, count in (trial.others.counts | trial.printed).items() if count >= _REPORTS_TO_TELL]
    misspelt = [name for name in names if _is_spelling_of(wanted, name)]
    has_ended_without = trial.reason == TrialReason.METRIC_NOT_REPORTED
    related = [name for name in names if set(_words(wanted)) & set(_words(name))]
    if misspelt or (is_overdue and has_ended_without and related):
        return Doubt(explain_missing_metric(wanted, source, names, ""), is_certain=True)
    if not names or (trial.phase.finished and not has_ended_without):
        return None
    shown = ", ".join(map(quote, sorted(names, key=lambda name: name not in related)[:8]))
    message = (
        f"No trial has reported {quote(wanted)} yet, only {shown}. If the script does not report it later, "
        "cancel the sweep and correct objective.primaryMetric."
    )
    return Doubt(message, is_certain=False)


def _is_spelling_of(wanted: str, name: str) -> bool:
    """The same words, apart from case, punctuation, order, abbreviations and typing errors."""
    ours, theirs = _words(wanted), _words(name)
    # Beside each epoch's validation, a script may have one last evaluation.
    if "eval" in wanted.lower() and "eval" not in name.lower() and "val" in theirs:
        return False
    if "".join(ours) == "".join(theirs):
        return True
    return len(ours) == len(theirs) and any(
        all(map(_is_same_word, ours, order, strict=True)) for order in (theirs, theirs[::-1])
    )


def _is_same_word(ours: str, theirs: str) -> bool:
    short, long = sorted((ours, theirs), key=len)
    if short == long or re.search(r"\d", short + long) or {short, long} <= _LOOKALIKES:
        return short == long
    is_typo = len(short) >= 4 and SequenceMatcher(None, short, long).ratio() >= _TYPO_LIKENESS
    return is_typo or (len(short) >= 3 and (long.startswith(short) or sorted(short) == sorted(long)))


def _words(name: str) -> list[str]:
    return [_SYNONYMS.get(word, word) for word in words_in(name)]
