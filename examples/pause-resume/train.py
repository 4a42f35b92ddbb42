"""Trains on scikit-learn's handwritten digits, and carries on from its checkpoint when it is started again."""

import argparse
import json
import os
import pickle
import signal
import threading
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

parser = argparse.ArgumentParser()
parser.add_argument("--learning_rate", type=float, default=0.001)
parser.add_argument("--hidden_units", type=int, default=64)
parser.add_argument("--epochs", type=int, default=30)
options = parser.parse_args()

# A trial that is paused or evicted gets SIGTERM. This one then ends its epoch, so that no work is lost.
asked_to_leave = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: asked_to_leave.set())

images, labels = load_digits(return_X_y=True)
train_images, test_images, train_labels, test_labels = train_test_split(images / 16, labels, random_state=0)

# The folder belongs to this trial, and is the same each time that it starts.
checkpoint = Path(os.environ.get("SWEEP_OUTPUT_DIR", "."), "checkpoint.pickle")
if checkpoint.exists():
    epoch, model = pickle.loads(checkpoint.read_bytes())
    print(f"resuming after epoch {epoch}")
else:
    epoch, model = 0, MLPClassifier([options.hidden_units], learning_rate_init=options.learning_rate, random_state=0)

while epoch < options.epochs and not asked_to_leave.is_set():
    epoch += 1
    noisy = np.random.default_rng(epoch).normal(np.tile(train_images, (20, 1)), 0.2)
    model.partial_fit(noisy, np.tile(train_labels, 20), classes=range(10))
    loss = log_loss(test_labels, model.predict_proba(test_images))

    # Report first and save second: a repeated epoch is recognised by its step and dropped, so none is ever missing.
    with Path(os.environ.get("SWEEP_METRICS_FILE", os.devnull)).open("a") as file:
        print(json.dumps({"step": epoch, "validation_loss": loss}), file=file)
    unfinished = checkpoint.with_suffix(".partial")
    unfinished.write_bytes(pickle.dumps((epoch, model)))
    unfinished.replace(checkpoint)
