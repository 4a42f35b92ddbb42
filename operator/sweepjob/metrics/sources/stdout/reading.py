"""What one line or progress bar says, before it is known whether that counts."""

from enum import Enum, IntEnum, auto
from typing import NamedTuple


class Label(IntEnum):
    """Which data a value was measured on. A sweep would rather optimise a later one."""

    TRAINING = auto()
    UNLABELLED = auto()
    TEST = auto()
    VALIDATION = auto()


class Check(Enum):
    """Why a value is no result of training."""

    BEFORE_TRAINING = auto()
    ASIDE = auto()
    """A baseline, say. It is the result only of a script that gives no other."""
    POSSIBLE = auto()
    """The first that a script prints under Lightning, which may have been in its sanity check."""


class Position(NamedTuple):
    epoch: float | None = None
    step: float | None = None


class Reading(NamedTuple):
    values: dict[str, float]
    position: Position = Position()
    label: Label | None = None
    """None where the metric's name leaves no doubt about its data."""
    check: Check | None = None
    rank: int | None = None
