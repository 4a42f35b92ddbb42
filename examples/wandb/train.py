"""Trains a perceptron on handwritten digits. It takes no arguments: its settings are in `wandb.config`."""

import wandb
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

images, labels = load_digits(return_X_y=True)
train_x, valid_x, train_y, valid_y = train_test_split(images / 16, labels, random_state=0)

with wandb.init(project="digits", config={"lr": 1e-3, "hidden": 32, "epochs": 8}) as run:
    model = MLPClassifier([run.config.hidden], learning_rate_init=run.config.lr, batch_size=32, random_state=0)
    for epoch in range(1, run.config.epochs + 1):
        model.partial_fit(train_x, train_y, classes=range(10))
        run.log({"epoch": epoch, "train": {"loss": model.loss_}, "val": {"acc": model.score(valid_x, valid_y)}})
