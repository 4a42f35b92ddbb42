"""Learns to take the noise out of scikit-learn's digits. As a script, it is one trial of `benchmarks.quality`."""

import argparse
import math
from collections.abc import Iterator, Mapping
from functools import cache

import torch
from sklearn.datasets import load_digits
from torch import nn

import journal

EPOCHS, TRAINING_IMAGES, NOISE = 50, 1200, 0.4
PARAMETERS = ("learning_rate", "batch_size", "beta2", "init_scale", "momentum", "weight_decay", "width")


@cache
def _images() -> tuple[torch.Tensor, torch.Tensor]:
    generator = torch.Generator().manual_seed(0)
    clean = torch.tensor(load_digits().data / 8 - 0.6, dtype=torch.float32)
    clean = clean[torch.randperm(len(clean), generator=generator)]
    return clean + NOISE * torch.randn(clean.shape, generator=generator), clean


def train(config: Mapping[str, float]) -> Iterator[float]:
    """Yields each epoch's validation error, where 1 is that of the noisy images themselves."""
    torch.set_flush_denormal(True)
    noisy, clean = _images()
    width = round(config["width"])
    model = nn.Sequential(nn.Linear(64, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 64))
    for layer in model[::2]:
        nn.init.normal_(layer.weight, std=config["init_scale"] / math.sqrt(layer.in_features))
    betas = config["momentum"], config["beta2"]
    optimizer = torch.optim.Adam(
        model.parameters(), config["learning_rate"], betas, weight_decay=config["weight_decay"]
    )
    for _ in range(EPOCHS):
        for batch in torch.randperm(TRAINING_IMAGES).split(round(config["batch_size"])):
            optimizer.zero_grad()
            nn.functional.mse_loss(model(noisy[batch]), clean[batch]).backward()
            optimizer.step()
        with torch.no_grad():
            held = nn.functional.mse_loss(model(noisy[TRAINING_IMAGES:]), clean[TRAINING_IMAGES:])
        # Not every tuner takes NaN.
        error = (held.sqrt() / NOISE).nan_to_num(nan=100).clamp(max=100).item()
        journal.note("epoch", error=error)
        yield error


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for name in PARAMETERS:
        parser.add_argument(f"--{name}", type=float, required=True)
    for error in train(vars(parser.parse_args())):
        journal.report(error=error)
