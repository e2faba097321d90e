"""The models behind the files in tests/released, which release 0.1.0 wrote.

A booster is read from its file there. The others are built again, with weights that no platform rounds differently.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import suffice

FOLDER = Path(__file__).parent / "released"
FILES = {"xgboost": "xgboost.json", "lightgbm": "lightgbm.txt", "catboost": "catboost.cbm", "learned": "list.txt"}
NUMBERS = ["income", "debt", "owner"]


def table():
    frame = pd.read_csv(FOLDER / "table.csv")
    return frame, frame.pop("refused")


def pipeline(last):
    numbers = make_pipeline(SimpleImputer(strategy="median"), MinMaxScaler())
    steps = make_column_transformer((numbers, NUMBERS), (OneHotEncoder(handle_unknown="ignore"), ["plan"]))
    return make_pipeline(steps, last).fit(*table())


def linear():
    model = pipeline(LogisticRegression())
    model[-1].coef_, model[-1].intercept_ = np.array([[-4.0, 3.0, -0.5, 0.25, -0.25, 0.0]]), np.array([0.375])
    return model


def network():
    frame, refused = table()
    model = MLPClassifier((2,), max_iter=1).partial_fit(frame[NUMBERS], refused, classes=[0, 1])
    model.coefs_ = [np.array([[-1.0, 0.25], [1.0, -0.5], [-4.0, 2.0]]), np.array([[1.0], [-1.0]])]
    model.intercepts_ = [np.array([30.5, 0.25]), np.array([-0.125])]
    return model


BUILT = {
    "tree": lambda: pipeline(DecisionTreeClassifier(max_depth=3, random_state=0)),
    "linear": linear,
    "network": network,
    "rules": lambda: suffice.Rules([("income < 40 and not owner", 1), ("debt > 30", 1)], 0, NUMBERS),
    "binarised": lambda: suffice.BinarisedNetwork([[[1], [-1]], [[-1, 1]]], [[0, 0], [0]], features=["owner"]),
}
