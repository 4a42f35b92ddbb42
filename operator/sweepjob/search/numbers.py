"""The numeric expressions, each as a map between the unit interval and its values."""

import math
import sys
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from statistics import NormalDist

from sweepjob.api import expressions
from sweepjob.api.base import Json
from sweepjob.values.parameters import is_number
from sweepjob.values.scalars import stored_number

# Drawn reals keep this many digits of their range. That reads well, and it hides the last bits of exp and log,
# which differ between machines.
DIGITS = 6
_SAFE_DIGITS = 12
_MOST_DIGITS = 15
_MAX_EXPONENT = 700
_TAIL_SIGMAS = 6
_TOLERANCE = 1e-11
_NORMAL = NormalDist()
_TAIL = _NORMAL.cdf(-_TAIL_SIGMAS)


def _rounded(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")


def _decimal(number: float) -> Fraction:
    """The number as it was written: one tenth for 0.1."""
    return Fraction(repr(number))


@dataclass(frozen=True)
class Distribution:
    """A uniform or normal distribution, of a number or of its logarithm. A normal one ends at six sigmas."""

    low: float
    high: float
    log_scaled: bool = False
    normal: NormalDist | None = None

    def quantile(self, position: float) -> float:
        if self.normal:
            scaled = self.normal.inv_cdf(min(max(position, _TAIL), 1 - _TAIL))
        else:
            scaled = self._scale(self.low) * (1 - position) + self._scale(self.high) * position
        return math.exp(scaled) if self.log_scaled else scaled

    def position(self, value: float) -> float:
        return self.extended_position(min(max(value, self.low), self.high))

    def extended_position(self, value: float) -> float:
        scaled = self._scale(value)
        if self.normal:
            return self.normal.cdf(scaled)
        width = self._scale(self.high) - self._scale(self.low)
        return (scaled - self._scale(self.low)) / width if width else 0.5

    def _scale(self, value: float) -> float:
        return math.log(value) if self.log_scaled else value


class Real:
    """Any number that a distribution gives."""

    def __init__(self, distribution: Distribution) -> None:
        self.distribution = distribution
        low, high = distribution.low, distribution.high
        self.finite = low == high
        # Enumeration, the samplers' last resort, sees this many evenly spaced quantiles.
        self.count = 1 if self.finite else 10**DIGITS
        shared_digits = 0 if self.finite else Decimal(max(abs(low), abs(high)) / (high - low)).adjusted()
        self._digits = DIGITS + max(0, shared_digits)
        if self._digits > _MOST_DIGITS:
            raise ValueError("its values differ only past the tenth digit: widen it, or use type: constant")

    def draw(self, position: float) -> float:
        value = _rounded(self.distribution.quantile(position), self._digits)
        return min(max(value, self.distribution.low), self.distribution.high)

    def at(self, index: int) -> float:
        return self.draw((index + 0.5) / self.count)

    def normalize(self, value: Json) -> float:
        _require_number(value)
        low, high = self.distribution.low, self.distribution.high
        if self.distribution.normal:
            if self.distribution.log_scaled and value <= 0:
                raise ValueError(f"{value} is not above 0")
        elif not low - abs(low) * _TOLERANCE <= value <= high + abs(high) * _TOLERANCE:
            raise ValueError(f"{value} is not between {low:g} and {high:g}")
        return float(value)


class Lattice:
    """The numbers `origin + k * step` for k in a range, computed in decimal. A draw is rounded to the nearest."""

    def __init__(self, distribution: Distribution, origin: Fraction, step: Fraction, first: int, last: int) -> None:
        self.distribution = distribution
        self.finite = distribution.normal is None
        self.count = last - first + 1
        self._first, self._last = first, last
        self._denominator = math.lcm(origin.denominator, step.denominator)
        self._origin, self._step = int(origin * self._denominator), int(step * self._denominator)

    def draw(self, position: float) -> float:
        value = self.distribution.quantile(position)
        if self.distribution.log_scaled or self.distribution.normal:
            value = _rounded(value, _SAFE_DIGITS)
        return self._value(min(max(self._nearest(value), self._first), self._last))

    def at(self, index: int) -> float:
        return self._value(self._first + index)

    def normalize(self, value: Json) -> float:
        _require_number(value)
        multiple = self._nearest(value)
        if self.finite:
            multiple = min(max(multiple, self._first), self._last)
        elif self.distribution.log_scaled:
            multiple = max(multiple, 0)
        nearest = self._value(multiple)
        if not math.isclose(value, nearest, rel_tol=1e-14):
            raise ValueError(f"{value} is not one of its values; the nearest is {nearest}")
        return nearest

    def _nearest(self, value: float) -> int:
        numerator, denominator = value.as_integer_ratio()
        offset, step = numerator * self._denominator - self._origin * denominator, self._step * denominator
        return (2 * offset + step) // (2 * step)

    def _value(self, multiple: int) -> float:
        numerator = self._origin + multiple * self._step
        return stored_number(numerator) if self._denominator == 1 else numerator / self._denominator


def _require_number(value: Json) -> None:
    if not (is_number(value) and abs(value) <= sys.float_info.max):
        raise ValueError(f"{value!r:.60} is not a finite number")


def number_range(expression: expressions.Expression) -> Real | Lattice:
    """The values of a numeric expression. Raises ValueError, with advice, if there are none to draw."""
    if isinstance(expression, expressions.RandInt):
        return _steps(0, expression.upper - 1, 1)
    if isinstance(expression, expressions.Steps):
        return _steps(expression.min, expression.max, expression.step)
    distribution = _distribution(expression)
    q: float | None = getattr(expression, "q", None)
    return Real(distribution) if q is None else _multiples(distribution, q)


def _steps(low: float, high: float, step: float) -> Lattice:
    last = (_decimal(high) - _decimal(low)) // _decimal(step)
    if last > 2**53:
        raise ValueError(f"a step of {step:g} gives too many values: use a larger one, or type: uniform")
    # Half a step past each end gives the ends as large a share as the other values.
    cells = _uniform(low - step / 2, low + step * (last + 0.5))
    return Lattice(cells, _decimal(low), _decimal(step), 0, last)


def _multiples(distribution: Distribution, q: float) -> Lattice:
    low, high = (_decimal(bound) / _decimal(q) for bound in (distribution.low, distribution.high))
    first, last = (round(low), round(high)) if distribution.normal else (math.ceil(low), math.floor(high))
    if first > last:
        raise ValueError(
            f"no multiple of q ({q:g}) lies between {distribution.low:g} and {distribution.high:g}: use a smaller q"
        )
    return Lattice(distribution, Fraction(0), _decimal(q), first, last)


def _uniform(low: float, high: float, normal: NormalDist | None = None) -> Distribution:
    if not math.isfinite(high - low):
        raise ValueError("its range overflows a floating-point number: narrow it")
    return Distribution(float(low), float(high), normal=normal)


def _exponential(low: float, high: float, normal: NormalDist | None = None) -> Distribution:
    if max(-low, high) > _MAX_EXPONENT:
        raise ValueError("its values overflow: mu and sigma describe the natural logarithm, so make them smaller")
    return Distribution(_rounded(math.exp(low), _SAFE_DIGITS), _rounded(math.exp(high), _SAFE_DIGITS), True, normal)


def _distribution(expression: expressions.Expression) -> Distribution:
    match expression:
        case expressions.Uniform() | expressions.QUniform():
            return _uniform(expression.min, expression.max)
        case expressions.LogUniform() | expressions.QLogUniform():
            if expression.min is not None and expression.max is not None:
                return Distribution(float(expression.min), float(expression.max), log_scaled=True)
            assert expression.log_min is not None
            assert expression.log_max is not None
            return _exponential(expression.log_min, expression.log_max)
        case expressions.Normal() | expressions.QNormal() | expressions.LogNormal() | expressions.QLogNormal():
            scale = _exponential if "log" in expression.type else _uniform
            reach = _TAIL_SIGMAS * expression.sigma
            return scale(expression.mu - reach, expression.mu + reach, NormalDist(expression.mu, expression.sigma))
    raise TypeError(f"{expression.type} is not numeric")
