"""Trains a perceptron on handwritten digits, configured by Hydra."""

import logging

import hydra
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

log = logging.getLogger(__name__)


@hydra.main(config_path="conf", config_name="config", version_base=None)
def main(config):
    images, labels = load_digits(return_X_y=True)
    train_x, valid_x, train_y, valid_y = train_test_split(images / 16, labels, random_state=0)
    model = hydra.utils.instantiate(config.model, _convert_="all")
    for epoch in range(1, config.epochs + 1):
        model.partial_fit(train_x, train_y, classes=range(10))
        log.info("epoch %d | train loss: %.4f | val accuracy: %.4f", epoch, model.loss_, model.score(valid_x, valid_y))


if __name__ == "__main__":
    main()
