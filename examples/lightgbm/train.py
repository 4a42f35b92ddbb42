"""Fits boosted trees to the diabetes data with LightGBM, and stops once the validation error rises."""

import argparse

import lightgbm
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

parser = argparse.ArgumentParser()
parser.add_argument("--num_leaves", type=int, default=31)
parser.add_argument("--min_data_in_leaf", type=int, default=20)
options = parser.parse_args()

train_x, valid_x, train_y, valid_y = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
training = lightgbm.Dataset(train_x, train_y)
lightgbm.train(
    {"objective": "regression", "metric": "rmse", "verbosity": -1, **vars(options)},
    training,
    num_boost_round=200,
    valid_sets=[training, training.create_valid(valid_x, valid_y)],
    callbacks=[lightgbm.log_evaluation(5), lightgbm.early_stopping(20)],
)
