"""Trains a YOLO classifier from scratch on handwritten digits."""

import argparse
import tempfile
from pathlib import Path

from PIL import Image
from sklearn.datasets import load_digits
from ultralytics import YOLO

parser = argparse.ArgumentParser()
parser.add_argument("--lr0", type=float, default=1e-3)
parser.add_argument("--project")
options = parser.parse_args()

with tempfile.TemporaryDirectory() as data:
    digits = load_digits(n_class=4)
    for index, (image, label) in enumerate(zip(digits.images, digits.target, strict=True)):
        folder = Path(data, "train" if index % 5 else "val", str(label))
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray((image * 15).astype("uint8")).resize((32, 32)).save(folder / f"{index}.png")

    YOLO("yolo11n-cls.yaml").train(
        data=data,
        project=options.project,
        epochs=3,
        imgsz=32,
        # The default optimizer, `auto`, ignores lr0.
        optimizer="AdamW",
        lr0=options.lr0,
        nbs=16,
        warmup_epochs=0,
        auto_augment=None,
        erasing=0,
        fliplr=0,
        plots=False,
    )
