"""The expressions of a search space, as Python calls."""

from collections.abc import Iterable, Mapping

from sweepjob.api import expressions as models
from sweepjob.api.base import Json


def choice(values: Iterable[Json], *, style: models.Style | None = None) -> models.Choice:
    """One of the values. A dict among them may hold expressions, which are searched only when it is chosen.

    `style` says how a boolean, null or list is appended as a flag: as `--x=true` (value), as `--x` or nothing (switch),
    as `--x` or `--no-x` (negatable), or as `--x 64 32` (spread).
    """
    if isinstance(values, str | set | frozenset | Mapping):
        raise TypeError(f"choice takes a list of values, not a {type(values).__name__}")
    return models.Choice(values=list(values), style=style)


def constant(value: Json, *, style: models.Style | None = None) -> models.Constant:
    """The same value in every trial. `style` is as for `choice`."""
    return models.Constant(value=value, style=style)


def steps(min: float, max: float, step: float = 1) -> models.Steps:
    """`min`, `min + step`, ... up to and including `max`."""
    return models.Steps(min=min, max=max, step=step)


def randint(upper: int) -> models.RandInt:
    """An integer from 0 up to, but not including, `upper`."""
    return models.RandInt(upper=upper)


def uniform(min: float, max: float) -> models.Uniform:
    """A real number, spread evenly."""
    return models.Uniform(min=min, max=max)


def loguniform(min: float, max: float) -> models.LogUniform:
    """A number whose logarithm is spread evenly. The bounds are values, not exponents: `loguniform(1e-5, 1e-1)`."""
    return models.LogUniform(min=min, max=max)


def normal(mu: float, sigma: float) -> models.Normal:
    """A normally distributed number."""
    return models.Normal(mu=mu, sigma=sigma)


def lognormal(mu: float, sigma: float) -> models.LogNormal:
    """`exp(normal(mu, sigma))`."""
    return models.LogNormal(mu=mu, sigma=sigma)


def quniform(min: float, max: float, q: float) -> models.QUniform:
    """`uniform`, rounded to a multiple of `q`."""
    return models.QUniform(min=min, max=max, q=q)


def qloguniform(min: float, max: float, q: float) -> models.QLogUniform:
    """`loguniform`, rounded to a multiple of `q`."""
    return models.QLogUniform(min=min, max=max, q=q)


def qnormal(mu: float, sigma: float, q: float) -> models.QNormal:
    """`normal`, rounded to a multiple of `q`."""
    return models.QNormal(mu=mu, sigma=sigma, q=q)


def qlognormal(mu: float, sigma: float, q: float) -> models.QLogNormal:
    """`lognormal`, rounded to a multiple of `q`."""
    return models.QLogNormal(mu=mu, sigma=sigma, q=q)
