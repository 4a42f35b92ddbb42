"""Explains why a trial that ran to its end has no score."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from sweepjob.metrics.notes import quote
from sweepjob.metrics.sources import find_source, other_sources
from sweepjob.metrics.sources.stdout import LogReader

_NAMES_SHOWN = 12


def explain_missing_metric(primary_metric: str, source: str, names_seen: Iterable[str], log_tail: str) -> str:
    """The message of a `MetricNotReported` failure: what was seen, and the likeliest fix."""
    names = sorted(set(names_seen) - {primary_metric})
    near = _near_names(primary_metric, names)
    shown = [*near, *(name for name in names if name not in near)][:_NAMES_SHOWN]
    seen = ", ".join(map(quote, shown)) + (f" and {len(names) - len(shown)} more" if len(names) > len(shown) else "")
    if near:
        fix = f"Set spec.objective.primaryMetric: {' or '.join(map(quote, near))}."
    elif names and source != "stdout":
        fix = f"Set spec.objective.primaryMetric to one of them, or report {quote(primary_metric)} too."
    else:
        fix = _fix_from_log(primary_metric, source, log_tail)
    return (
        f"The script never reported {quote(primary_metric)} (source: {source}). Metrics seen: {seen or 'none'}. {fix}"
    )


def _fix_from_log(primary_metric: str, source: str, log_tail: str) -> str:
    reader = LogReader(primary_metric)
    reports = reader.feed(log_tail.encode(errors="replace")) + reader.finish()
    printed = sorted({name for report in reports for name in report.values})
    if primary_metric in printed:
        if source == "stdout":
            return "Its log shows the metric, but spec.metrics.patterns did not match: correct or remove them."
        return "Its log shows the metric: set spec.metrics.source: stdout."
    for name, other in other_sources(source).items():
        if (sign := other.log_sign) and re.search(sign[1], log_tail, re.IGNORECASE):
            return f"Its log mentions {sign[0]}: if the script reports there, set spec.metrics.source: {name}."
    if near := _near_names(primary_metric, printed):
        also = "" if source == "stdout" else "spec.metrics.source: stdout and "
        return f"Its log shows {quote(near[0])}: set {also}spec.objective.primaryMetric: {quote(near[0])}."
    line = next((line.strip() for line in reversed(log_tail.splitlines()) if primary_metric in line), None)
    advice = find_source(source).advice.format(name=primary_metric)
    if line and source == "stdout":
        return f"No value counts in {quote(line)}: progress bars, counts and prose are not read. {advice}"
    return advice


def _near_names(wanted: str, names: list[str]) -> list[str]:
    """Those that differ in case or punctuation, or else hold all its words, or else look like it."""
    words = words_in(wanted)
    same = [
        name for name in names if sorted(words_in(name)) == sorted(words) or "".join(words_in(name)) == "".join(words)
    ]
    longer = [name for name in names if words and set(words) < set(words_in(name))]
    longer.sort(key=lambda name: "train" in name.lower())
    shorter = [name for name in names if len(name) >= 3 and wanted.lower().startswith(name.lower())]
    return (same or longer or get_close_matches(wanted, names, cutoff=0.7) or shorter)[:3]


def words_in(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())
