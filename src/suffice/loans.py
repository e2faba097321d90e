"""A small synthetic loan model, for the demo and the docs. No row describes a real person."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from suffice import outputs
from suffice.errors import ModelError

LABELS = ("approved", "refused")

CONSTRAINTS = (
    "18 <= age <= 100",
    "age is integer",
    "income >= 0",
    "employment is not missing",
    'employment == "unemployed" <-> tenure is missing',
    "tenure is missing or 0 <= tenure <= age - 16",
    'mortgage -> housing == "owner"',
)


class Loans(NamedTuple):
    model: Any  # an XGBClassifier, whose class 1 is "refused"
    data: Any  # a pandas frame of applications
    constraints: tuple[str, ...] = CONSTRAINTS
    labels: tuple[str, ...] = LABELS

    def save(self, folder: Path) -> None:
        """Writes model.json, applications.csv and loans.constraints, unless one is there already."""
        with outputs.file_errors("write to", folder):
            folder.mkdir(parents=True, exist_ok=True)
        contents = {
            folder / "model.json": bytes(self.model.get_booster().save_raw("json")),
            folder / "applications.csv": self.data.to_csv(index=False).encode(),
            folder / "loans.constraints": "\n".join(
                ["# For the synthetic loan example.", *self.constraints, ""]
            ).encode(),
        }
        for path in contents:
            outputs.require_new(path)
        for path, raw in contents.items():
            with outputs.created(path) as file:
                file.write(raw)


def example(rows: int = 2000, seed: int = 0) -> Loans:
    """Generates applications, and fits a model to the decisions of an invented, noisy policy."""
    import pandas as pd

    try:
        import xgboost
    except ImportError:
        raise ModelError("The loan example needs the xgboost and scikit-learn packages. Install them.") from None
    random = np.random.default_rng(seed)
    age = random.integers(18, 76, rows)
    employment = random.choice(["salaried", "self-employed", "unemployed"], rows, p=[0.65, 0.2, 0.15])
    idle = employment == "unemployed"
    tenure = np.where(idle, np.nan, np.floor(random.random(rows) * np.minimum(age - 16, 20)))
    income = np.round(random.lognormal(10.55, 0.45, rows) * np.where(idle, 0.8, 1) / 500) * 500
    housing = random.choice(["owner", "tenant", "with family"], rows, p=[0.45, 0.4, 0.15])
    mortgage = (housing == "owner") & (random.random(rows) < 0.6)
    debt = np.round(random.beta(2, 5, rows), 2)
    risk = 2.5 * (income < 31_500) + 2.5 * idle + 2.5 * (debt > 0.45) + 0.8 * (tenure < 2) - 0.6 * (housing == "owner")
    refused = risk + random.logistic(0, 0.45, rows) > 3
    columns = {"age": age, "income": income, "employment": pd.Categorical(employment), "tenure": tenure}
    data = pd.DataFrame(columns | {"housing": pd.Categorical(housing), "mortgage": mortgage, "debt_ratio": debt})
    settings = {"n_estimators": 25, "max_depth": 2, "colsample_bytree": 0.6, "learning_rate": 0.5}
    model = xgboost.XGBClassifier(**settings, enable_categorical=True, random_state=seed, n_jobs=1)
    model.fit(data, refused.astype(int))
    categories = {name: list(data[name].cat.categories) for name in ("employment", "housing")}
    model.get_booster().set_attr(categories=json.dumps(categories))  # which XGBoost saves by itself only from 3.1
    return Loans(model, data)
