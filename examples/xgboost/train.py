"""Fits boosted trees to handwritten digits with XGBoost, which prints each round's error."""

import argparse

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

parser = argparse.ArgumentParser()
parser.add_argument("--learning_rate", type=float, default=0.1)
parser.add_argument("--max_depth", type=int, default=6)
options = parser.parse_args()

train_x, valid_x, train_y, valid_y = train_test_split(*load_digits(return_X_y=True), random_state=0)
model = XGBClassifier(n_estimators=30, **vars(options))
model.fit(train_x, train_y, eval_set=[(train_x, train_y), (valid_x, valid_y)])
