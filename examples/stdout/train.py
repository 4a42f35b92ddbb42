"""Fits gradient-boosted trees to the diabetes data, and prints the validation error as trees are added."""

import argparse

from sklearn.datasets import load_diabetes
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.1)
parser.add_argument("--depth", type=int, default=3)
options = parser.parse_args()

train_x, valid_x, train_y, valid_y = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
model = GradientBoostingRegressor(learning_rate=options.lr, max_depth=options.depth, warm_start=True, random_state=0)
for trees in range(10, 201, 10):
    model.set_params(n_estimators=trees).fit(train_x, train_y)
    print(f"trees: {trees}  val_rmse: {root_mean_squared_error(valid_y, model.predict(valid_x)):.3f}")
