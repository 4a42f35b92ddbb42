"""The expressions of a search space, as users write them. `sweepjob.search` draws from them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sweepjob.api.base import Json, SpecModel

MAX_PARAMETERS = 100
MAX_CHOICES = 1000
PARAMETER_NAME_PATTERN = r"^[A-Za-z0-9_./-]{1,63}$"

Style = Literal["value", "switch", "negatable", "spread"]


class _Listed(SpecModel):
    style: Style | None = None
    """How a boolean, null or list is appended as a flag, also inside a map. `value`: `--x=true`. `switch`: `--x`
    or nothing. `negatable`: `--x` or `--no-x`. `spread`: `--x 64 32`. All but `value` pass nothing for null."""


class Choice(_Listed):
    """One of the listed values."""

    type: Literal["choice"] = "choice"
    values: list[Json] = Field(min_length=1, max_length=MAX_CHOICES)
    """Numbers, strings, booleans, nulls, lists or maps. A map's member that is a map with `type` is an
    expression again, searched only when that map is chosen."""


class Constant(_Listed):
    """The same value in every trial."""

    type: Literal["constant"] = "constant"
    value: Json = None
    """The value."""


class _Bounded(SpecModel):
    min: float
    """The lowest value."""
    max: float
    """The highest value."""

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min:g}) is above max ({self.max:g}): swap them")
        return self


class _LogBounded(SpecModel):
    min: float | None = None
    """The lowest value."""
    max: float | None = None
    """The highest value."""
    log_min: float | None = Field(None, ge=-700, le=700)
    """The natural logarithm of the lowest value, as Azure ML writes it. Instead of `min`."""
    log_max: float | None = Field(None, ge=-700, le=700)
    """The natural logarithm of the highest value. Instead of `max`."""

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        values, exponents = (self.min, self.max), (self.log_min, self.log_max)
        (low, high), unused = (exponents, values) if values == (None, None) else (values, exponents)
        if low is None or high is None or unused != (None, None):
            raise ValueError("give either min and max, or logMin and logMax")
        if self.min is not None and self.min <= 0:
            raise ValueError("min must be above 0; if these are exponents, call them logMin and logMax")
        if low > high:
            raise ValueError(f"the lower bound ({low:g}) is above the upper one ({high:g}): swap them")
        return self


class _Gaussian(SpecModel):
    mu: float
    """The mean of the normal distribution."""
    sigma: float = Field(gt=0)
    """The standard deviation of the normal distribution."""


class _Quantized(SpecModel):
    q: float = Field(gt=0)
    """Values are rounded to a multiple of this; past a bound, to the nearest multiple inside it."""


class Steps(_Bounded):
    """`min`, `min + step`, ... up to and including `max`, computed in decimal."""

    type: Literal["steps"] = "steps"
    step: float = Field(1, gt=0)
    """The gap between two values."""


class RandInt(SpecModel):
    """An integer from 0 up to, but not including, `upper`."""

    type: Literal["randint"] = "randint"
    upper: int = Field(ge=1, le=2**53)
    """One more than the highest value."""


class Uniform(_Bounded):
    """A real number, spread evenly between `min` and `max`."""

    type: Literal["uniform"] = "uniform"


class LogUniform(_LogBounded):
    """A positive number whose logarithm is spread evenly."""

    type: Literal["loguniform"] = "loguniform"


class Normal(_Gaussian):
    """A normally distributed number."""

    type: Literal["normal"] = "normal"


class LogNormal(_Gaussian):
    """A positive number whose logarithm is normally distributed."""

    type: Literal["lognormal"] = "lognormal"


class QUniform(_Quantized, _Bounded):
    """`uniform`, rounded to a multiple of `q`."""

    type: Literal["quniform"] = "quniform"


class QLogUniform(_Quantized, _LogBounded):
    """`loguniform`, rounded to a multiple of `q`."""

    type: Literal["qloguniform"] = "qloguniform"


class QNormal(_Quantized, _Gaussian):
    """`normal`, rounded to a multiple of `q`."""

    type: Literal["qnormal"] = "qnormal"


class QLogNormal(_Quantized, _Gaussian):
    """`lognormal`, rounded to a multiple of `q`."""

    type: Literal["qlognormal"] = "qlognormal"


Expression = Annotated[
    Choice
    | Constant
    | Steps
    | RandInt
    | Uniform
    | LogUniform
    | Normal
    | LogNormal
    | QUniform
    | QLogUniform
    | QNormal
    | QLogNormal,
    Field(discriminator="type"),
]
ParameterName = Annotated[str, Field(pattern=PARAMETER_NAME_PATTERN)]
