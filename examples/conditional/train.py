"""Cross-validates whichever model the sweep chose on the breast cancer data."""

import json
import os
from pathlib import Path

from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

MODELS = {"svm": SVC, "forest": RandomForestClassifier}

# Such as {"name": "svm", "C": 3.1, "gamma": 0.02}: only the chosen model's parameters are there.
settings = json.loads(os.environ["SWEEP_PARAMETERS"])["model"]
model = MODELS[settings.pop("name")](**settings, random_state=0)

scores = cross_val_score(make_pipeline(StandardScaler(), model), *load_breast_cancer(return_X_y=True), cv=3)
with Path(os.environ["SWEEP_METRICS_FILE"]).open("a") as file:
    print(json.dumps({"accuracy": scores.mean(), "spread": scores.std()}), file=file)
