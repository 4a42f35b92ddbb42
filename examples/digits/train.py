"""Trains a small neural network on scikit-learn's handwritten digits, and reports its accuracy after each epoch."""

import argparse
import json
import os
import pickle
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

parser = argparse.ArgumentParser()
parser.add_argument("--learning_rate", type=float, default=0.05)
parser.add_argument("--hidden_units", type=int, default=64)
parser.add_argument("--batch_size", type=int, default=32)
parser.add_argument("--epochs", type=int, default=80)
options = parser.parse_args()


def report(**metrics: float) -> None:
    """All that SweepJob asks of a script: one line of JSON for each evaluation."""
    with Path(os.environ.get("SWEEP_METRICS_FILE", os.devnull)).open("a") as file:
        print(json.dumps(metrics), file=file)


def with_shifted_copies(images: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Adds each image moved by one pixel in each direction."""
    squares = images.reshape(-1, 8, 8)
    copies = [np.roll(squares, (down, right), axis=(1, 2)) for down in (-1, 0, 1) for right in (-1, 0, 1)]
    return np.concatenate(copies).reshape(-1, 64), np.tile(labels, len(copies))


images, labels = load_digits(return_X_y=True)
train_images, test_images, train_labels, test_labels = train_test_split(images / 16, labels, random_state=0)
train_images, train_labels = with_shifted_copies(train_images, train_labels)

model = MLPClassifier(
    hidden_layer_sizes=[options.hidden_units],
    solver="sgd",
    learning_rate_init=options.learning_rate,
    batch_size=options.batch_size,
    random_state=0,
)
best = 0.0
for epoch in range(1, options.epochs + 1):
    model.partial_fit(train_images, train_labels, classes=range(10))
    accuracy = model.score(test_images, test_labels)
    if accuracy > best and "SWEEP_OUTPUT_DIR" in os.environ:
        Path(os.environ["SWEEP_OUTPUT_DIR"], "model.pickle").write_bytes(pickle.dumps(model))
    best = max(best, accuracy)
    print(f"epoch {epoch}: accuracy={accuracy:.4f} loss={model.loss_:.4f}")
    report(accuracy=accuracy, loss=model.loss_)
