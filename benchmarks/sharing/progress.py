"""How much training a sweep got done. Each epoch is worth the time that one of its size takes alone."""

from collections.abc import Mapping, Sequence
from statistics import median

from benchmarks.trainers.journal import Entry


def worth_by_size(alone: Sequence[Entry]) -> dict[float, float]:
    sizes = {epoch.facts["size"] for epoch in alone}
    return {size: median(epoch.facts["seconds"] for epoch in alone if epoch.facts["size"] == size) for size in sizes}


def rate(epochs: Sequence[Entry], worth: Mapping[float, float], since: float, until: float) -> float:
    """Seconds of training a second. What a trial repeats in a later attempt does not count again."""
    firsts = {(epoch.trial, epoch.facts["number"]): epoch for epoch in reversed(epochs)}.values()
    return sum(worth[epoch.facts["size"]] for epoch in firsts if since < epoch.time <= until) / (until - since)


def crowd(epochs: Sequence[Entry], since: float, until: float) -> float:
    """How many trials were inside an epoch, on average."""
    return sum(epoch.facts["seconds"] for epoch in epochs if since < epoch.time <= until) / (until - since)
