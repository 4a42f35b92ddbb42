"""Fits a support vector machine to the wine data. MLflow's autologging records its metrics and the model."""

import argparse

import mlflow
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

parser = argparse.ArgumentParser()
parser.add_argument("--C", type=float, default=1.0)
parser.add_argument("--kernel", default="rbf")
options = parser.parse_args()

mlflow.autolog()

train_x, valid_x, train_y, valid_y = train_test_split(*load_wine(return_X_y=True), random_state=0)
model = make_pipeline(StandardScaler(), SVC(C=options.C, kernel=options.kernel)).fit(train_x, train_y)
# Autologging names this metric after the model's class and the variable that holds the data.
print(model.score(valid_x, valid_y))
