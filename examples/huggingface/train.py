"""Trains a small vision transformer on handwritten digits with Hugging Face's Trainer."""

import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from transformers import HfArgumentParser, Trainer, TrainingArguments, ViTConfig, ViTForImageClassification, set_seed


def accuracy(prediction):
    return {"accuracy": (prediction.predictions.argmax(-1) == prediction.label_ids).mean()}


[arguments] = HfArgumentParser(TrainingArguments).parse_args_into_dataclasses()
set_seed(arguments.seed)

digits = load_digits()
images = torch.tensor(digits.images / 16, dtype=torch.float32).unsqueeze(1)
rows = [{"pixel_values": image, "label": int(label)} for image, label in zip(images, digits.target, strict=True)]
training, validation = train_test_split(rows, random_state=0)

model = ViTForImageClassification(
    ViTConfig(
        image_size=8,
        patch_size=4,
        num_channels=1,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_labels=10,
    )
)
trainer = Trainer(model, arguments, train_dataset=training, eval_dataset=validation, compute_metrics=accuracy)
trainer.train()
trainer.log_metrics("eval", trainer.evaluate())
trainer.save_model()
trainer.save_state()
