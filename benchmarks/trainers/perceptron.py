"""Two hidden layers of `size` units."""

import torch
from torch import nn

import epochs
from fitting import fit

ROWS, FEATURES, CLASSES = 4096, 64, 10
width = epochs.options().size
model = nn.Sequential(
    nn.Linear(FEATURES, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, CLASSES)
)
fit(model, torch.randn(ROWS, FEATURES), torch.randint(CLASSES, [ROWS]), batch_size=64)
