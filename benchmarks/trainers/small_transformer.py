"""A text classifier with `size` layers that are 128 wide."""

import torch
from torch import nn

import epochs
from fitting import fit

TEXTS, TOKENS, WORDS, WIDTH, CLASSES = 1280, 128, 8000, 128, 4
layer = nn.TransformerEncoderLayer(WIDTH, nhead=4, dim_feedforward=4 * WIDTH, batch_first=True)
model = nn.Sequential(
    nn.Embedding(WORDS, WIDTH), nn.TransformerEncoder(layer, epochs.options().size), nn.Linear(WIDTH, CLASSES)
)
texts, labels = torch.randint(WORDS, [TEXTS, TOKENS]), torch.randint(CLASSES, [TEXTS])
fit(model, texts, labels, batch_size=32, logits_of=lambda output: output.mean(dim=1))
