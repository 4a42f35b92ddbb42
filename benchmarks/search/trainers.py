"""Small models that really train, each a generator of one validation value per epoch."""

from collections.abc import Callable, Iterator
from functools import cache
from pydoc_data.topics import topics
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits, make_friedman1
from sklearn.ensemble import GradientBoostingRegressor

EPOCHS = 50
Array = NDArray[Any]
Config = dict[str, Any]


class Split(NamedTuple):
    inputs: Array
    targets: Array
    held_inputs: Array
    held_targets: Array


def _split(inputs: Array, targets: Array, training: int) -> Split:
    order = np.random.default_rng(0).permutation(len(inputs))
    inputs, targets = inputs[order].astype(np.float32), targets[order].astype(np.float32)
    return Split(inputs[:training], targets[:training], inputs[training:], targets[training:])


def _softmax(logits: Array) -> Array:
    weights: Array = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _network(
    data: Split, config: Config, rng: np.random.Generator, schedule: Callable[[float], float], *, classify: bool
) -> Iterator[Array]:
    """Trains one hidden ReLU layer, with Adam if the config has `beta2`, and yields its validation outputs."""
    sizes = [(data.inputs.shape[1], config["width"]), (config["width"], data.targets.shape[1])]
    weights = [rng.normal(0, config.get("init_scale", 1) / np.sqrt(size[0]), size).astype(np.float32) for size in sizes]
    weights += [np.zeros(size[1], np.float32) for size in sizes]
    first, second, first_bias, second_bias = weights
    means, squares = [np.zeros_like(w) for w in weights], [np.zeros_like(w) for w in weights]
    keep, momentum, updates = 1 - config.get("dropout", 0), config["momentum"], 0
    for epoch in range(EPOCHS):
        rate = float(config["learning_rate"] * schedule(epoch / EPOCHS))
        for batch in np.array_split(rng.permutation(len(data.inputs)), len(data.inputs) // config["batch_size"]):
            inputs = data.inputs[batch]
            hidden = inputs @ first + first_bias
            gate = ((hidden > 0) & (rng.random(hidden.shape, np.float32) < keep)) * np.float32(1 / keep)
            hidden *= gate
            outputs = hidden @ second + second_bias
            error = ((_softmax(outputs) if classify else outputs) - data.targets[batch]) / len(batch)
            hidden_error = error @ second.T * gate
            gradients = [inputs.T @ hidden_error, hidden.T @ error, hidden_error.sum(axis=0), error.sum(axis=0)]
            updates += 1
            for weight, gradient, mean, square in zip(weights, gradients, means, squares, strict=True):
                # The tiny term keeps dead units' numbers from becoming subnormal, which is very slow.
                gradient += config["weight_decay"] * weight + 1e-12
                mean += (1 - momentum) * (gradient - mean)
                if beta2 := config.get("beta2"):
                    square += (1 - beta2) * (gradient**2 - square)
                    weight -= rate * mean / (np.sqrt(square / (1 - beta2**updates)) + 1e-8)
                else:
                    weight -= rate * mean
        yield np.maximum(data.held_inputs @ first + first_bias, 0) @ second + second_bias


@cache
def _digits(noise: float, training: int, *, reconstruct: bool = False) -> Split:
    pixels, labels = load_digits(return_X_y=True)
    clean = pixels / 8 - 0.6
    noisy = clean + np.random.default_rng(1).normal(0, noise, clean.shape)
    return _split(noisy, clean if reconstruct else np.eye(10)[labels], training)


@cache
def _text() -> Split:
    """Three characters of Python's reference manual, and the one that follows."""
    letters = " ".join("".join(c if "a" <= c <= "z" else " " for c in topics["specialnames"].lower()).split())
    codes = np.eye(27)[[max(ord(letter) - ord("a") + 1, 0) for letter in letters[:3003]]]
    return _split(np.hstack([codes[:-3], codes[1:-2], codes[2:-1]]), codes[3:], 1500)


@cache
def _friedman() -> Split:
    return _split(*make_friedman1(1200, n_features=10, noise=1.5, random_state=0), 300)


def _cross_entropy(logits: Array, targets: Array) -> float:
    return float(-np.log((_softmax(logits) * targets).sum(axis=1) + 1e-12).mean())


def digits_classifier(config: Config, rng: np.random.Generator) -> Iterator[float]:
    data = _digits(0.5, 600)
    for logits in _network(data, config, rng, lambda _: 1, classify=True):
        right = logits.argmax(axis=1) == data.held_targets.argmax(axis=1)
        yield float(right.mean()) if np.isfinite(logits).all() else np.nan


def digits_denoiser(config: Config, rng: np.random.Generator) -> Iterator[float]:
    data = _digits(0.4, 700, reconstruct=True)
    for outputs in _network(data, config, rng, lambda _: 1, classify=False):
        yield float(np.sqrt(((outputs - data.held_targets) ** 2).mean()))


def friedman_network(config: Config, rng: np.random.Generator) -> Iterator[float]:
    """The learning rate drops tenfold at 60% and at 85% of the run."""
    raw = _friedman()
    inputs, held_inputs = (3.5 * (part - 0.5) for part in (raw.inputs, raw.held_inputs))
    data = Split(inputs, (raw.targets[:, None] - 14) / 5, held_inputs, raw.held_targets)
    for outputs in _network(data, config, rng, lambda done: 0.1 ** ((done >= 0.6) + (done >= 0.85)), classify=False):
        yield float(np.sqrt(((outputs[:, 0] * 5 + 14 - data.held_targets) ** 2).mean()))


def text_model(config: Config, rng: np.random.Generator) -> Iterator[float]:
    """The learning rate warms up for a share of the run, and follows a cosine down to zero."""

    def schedule(done: float) -> float:
        return float(min(1, (done + 1 / EPOCHS) / config["warmup"]) * (1 + np.cos(np.pi * done)) / 2)

    for logits in _network(_text(), config, rng, schedule, classify=True):
        yield _cross_entropy(logits, _text().held_targets)


def friedman_boosting(config: Config, rng: np.random.Generator) -> Iterator[float]:
    """An epoch is three trees."""
    data = _friedman()
    model = GradientBoostingRegressor(n_estimators=3 * EPOCHS, random_state=rng.integers(2**31), **config)
    for trees, outputs in enumerate(model.fit(data.inputs, data.targets).staged_predict(data.held_inputs), 1):
        if trees % 3 == 0:
            yield float(np.sqrt(((outputs - data.held_targets) ** 2).mean()))


@cache
def _ratings() -> tuple[Array, Array]:
    """A noisy matrix of rank 6, and the fifth of its entries that training sees."""
    rng = np.random.default_rng(0)
    ratings = rng.normal(size=(120, 6)) * np.geomspace(1, 0.25, 6) @ rng.normal(size=(6, 100))
    return ratings + rng.normal(0, 0.3, ratings.shape), rng.random(ratings.shape) < 0.2


def matrix_completion(config: Config, rng: np.random.Generator) -> Iterator[float]:
    """An epoch is six steps of gradient descent. Small first weights learn late, and generalise best."""
    ratings, seen = _ratings()
    factors = [rng.normal(0, config["init_scale"], (length, config["rank"])) for length in ratings.shape]
    velocities = [np.zeros_like(factor) for factor in factors]
    for _ in range(EPOCHS):
        for _ in range(6):
            error = (factors[0] @ factors[1].T - ratings) * seen
            gradients = [error @ factors[1], error.T @ factors[0]]
            for factor, gradient, velocity in zip(factors, gradients, velocities, strict=True):
                velocity += (1 - config["momentum"]) * (gradient + config["weight_decay"] * factor - velocity)
                factor -= config["learning_rate"] * velocity
        yield float(np.sqrt(((factors[0] @ factors[1].T - ratings)[~seen] ** 2).mean()))
