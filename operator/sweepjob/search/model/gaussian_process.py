"""Gaussian process regression with a Matérn 5/2 kernel and a length scale for each axis."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.optimize import minimize

from sweepjob.search.model import Array

_FIT_EVALUATIONS = 12
_JITTER = 1e-6


class Kernel(NamedTuple):
    scales: Array
    """The inverse length scale of each column."""
    variance: float
    noise: float

    def __call__(self, rows: Array, columns: Array) -> Array:
        return self.variance * _matern(rows * self.scales, columns * self.scales)[0]


def _matern(rows: Array, columns: Array) -> tuple[Array, Array]:
    """The correlations, and their derivative by minus half the squared distance."""
    squares = (rows**2).sum(axis=1)[:, None] + (columns**2).sum(axis=1) - 2 * rows @ columns.T
    distances = np.sqrt(5 * np.abs(squares))
    decay = np.exp(-distances)
    linear = (1 + distances) * decay
    return linear + distances**2 / 3 * decay, 5 / 3 * linear


def _inverse_factor(covariance: Array) -> Array:
    """The inverse of the lower Cholesky factor."""
    inverse: Array = lapack.dtrtri(np.linalg.cholesky(covariance), lower=1)[0]
    return inverse


def fit_kernel(inputs: Array, targets: Array, owners: NDArray[np.int_]) -> Kernel:
    """The most probable kernel under log-normal priors, for standardised targets.

    Columns with one owner share a length scale.
    """
    axes = int(owners.max()) + 1
    # Length scales grow with the diagonal of the cube, or every point of a large space would be far from all others.
    centre = np.array([*[-np.log(0.3 * np.sqrt(axes))] * axes, 0, np.log(0.05)])
    spread = np.array([*[0.8] * axes, 0.7, 1.5])

    def kernel(offsets: Array) -> Kernel:
        values = np.exp(centre + spread * offsets)
        return Kernel(values[owners], values[-2], values[-1])

    def loss(offsets: Array) -> tuple[float, Array]:
        scales, variance, noise = kernel(offsets)
        scaled = inputs * scales
        correlation, slope = _matern(scaled, scaled)
        factor = _inverse_factor(variance * correlation + (noise + _JITTER) * np.eye(len(inputs)))
        precision = factor.T @ factor
        weights = precision @ targets
        misfit = precision - np.outer(weights, weights)
        pull = misfit * slope * variance
        by_column = (scaled * (pull @ scaled)).sum(axis=0) - pull.sum(axis=1) @ scaled**2
        by_amplitude = [variance * (misfit * correlation).sum() / 2, noise * np.trace(misfit) / 2]
        gradient = np.concatenate([np.bincount(owners, by_column, axes), by_amplitude])
        value = targets @ weights / 2 - np.log(np.diag(factor)).sum() + offsets @ offsets / 2
        return value, spread * gradient + offsets

    bounds = [(-4.0, 4.0)] * len(centre)
    found = minimize(
        loss,
        np.zeros_like(centre),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"maxfun": _FIT_EVALUATIONS, "ftol": 1e-3},
    )
    return kernel(found.x)


class Posterior:
    """What the kernel and some observations say of every other input."""

    def __init__(self, kernel: Kernel, inputs: Array, targets: Array, pending: Array) -> None:
        """`pending` inputs have no target yet. They leave the mean alone, and take away the doubt around them."""
        self._kernel, self._inputs = kernel, np.vstack([inputs, pending])
        noise = np.concatenate([np.full(len(inputs), kernel.noise), np.zeros(len(pending))]) + _JITTER
        self._factor = _inverse_factor(kernel(self._inputs, self._inputs) + np.diag(noise))
        observed = self._factor[: len(inputs), : len(inputs)]
        self._weights = observed.T @ (observed @ targets)

    def predict(self, inputs: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation at each input."""
        covariance = self._kernel(self._inputs, inputs)
        variance = self._kernel.variance - ((self._factor @ covariance) ** 2).sum(axis=0)
        return self._weights @ covariance[: len(self._weights)], np.sqrt(np.maximum(variance, _JITTER))
