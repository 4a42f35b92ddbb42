"""BERT-base on texts of 512 tokens. An epoch is four batches of `size`."""

import torch
from transformers import BertConfig, BertForSequenceClassification

import epochs
from fitting import fit

config, size = BertConfig(), epochs.options().size
texts = torch.randint(config.vocab_size, [4 * size, config.max_position_embeddings])
labels = torch.randint(config.num_labels, [len(texts)])
fit(BertForSequenceClassification(config), texts, labels, batch_size=size, logits_of=lambda output: output.logits)
