"""A small mixed table, the learners, and the contract that every model fitted on that table must meet."""

import itertools
import math
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, linear_model
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import suffice
from suffice.importers.options import Options
from suffice.importers.registry import load
from suffice.tables.table import read_frame

NUMBERS, WORDS = ["income", "debts", "age"], ["job", "town"]


def table(classes=2, holes=True, rows=240, seed=0):
    """Numbers on very different scales, one of them often zero, and text with a rare category."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": rng.normal(30000, 9000, rows).round(2),
            "job": rng.choice(["clerk", "cook", "nurse", "pilot"], rows, p=[0.4, 0.3, 0.27, 0.03]),
            "debts": rng.integers(-1, 4, rows).astype(float),
            "town": rng.choice(["Ely", "Rye", "Looe"], rows),
            "age": rng.integers(18, 70, rows),
        }
    )
    score = frame.income / 9000 - frame.debts.abs() + (frame.job == "cook") + frame.age / 40 - (frame.town == "Ely")
    if holes:
        for name in ("income", "debts", "job"):
            frame[name] = frame[name].mask(rng.random(rows) < 0.1)
        score += frame.debts.isna()
    return frame, pd.qcut(score + rng.normal(0, 0.4, rows), classes, labels=False).to_numpy()


def lgbm(**settings):
    small = {"n_estimators": 8, "learning_rate": 0.5, "num_leaves": 6, "min_data_per_group": 5, "verbose": -1}
    small["n_jobs"] = 1
    return pytest.importorskip("lightgbm").LGBMClassifier(**small | settings)


def cat(**settings):
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1, "one_hot_max_size": 9}
    return pytest.importorskip("catboost").CatBoostClassifier(9, 0.5, 3, **quiet | settings)


# Each learner, and the table that it takes.
LEARNERS = {
    "xgboost": ("categories", lambda: xgboost.XGBClassifier(n_estimators=8, max_depth=3, enable_categorical=True)),
    "dart": ("holes", lambda: xgboost.XGBClassifier(n_estimators=8, max_depth=3, booster="dart", rate_drop=0.4)),
    "xgboost forest": ("holes", lambda: xgboost.XGBRFClassifier(n_estimators=5, max_depth=3)),
    "lightgbm": ("categories", lgbm),
    "lightgbm, zero missing": ("holes", lambda: lgbm(zero_as_missing=True)),
    "lightgbm, no missing": ("numbers", lambda: lgbm(sigmoid=0.6)),
    "lightgbm codes": ("holes", lambda: lgbm(categorical_column=[1])),
    "lightgbm forest": ("holes", lambda: lgbm(boosting_type="rf", subsample=0.7, subsample_freq=1)),
    "lightgbm dart": ("holes", lambda: lgbm(boosting_type="dart")),
    "catboost": ("text", lambda: cat(cat_features=WORDS)),
    "catboost, missing high": ("holes", lambda: cat(nan_mode="Max", boost_from_average=None)),
    "catboost depthwise": ("text", lambda: cat(cat_features=WORDS, grow_policy="Depthwise")),
    "forest": ("holes", lambda: ensemble.RandomForestClassifier(4, min_samples_leaf=5, random_state=0)),
    "gradient": ("numbers", lambda: ensemble.GradientBoostingClassifier(n_estimators=8, learning_rate=0.4)),
    "histogram": ("categories", lambda: ensemble.HistGradientBoostingClassifier(max_iter=8, learning_rate=0.4)),
    "ada": ("numbers", lambda: ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=8)),
    "logistic": ("scaled", linear_model.LogisticRegression),
    "sgd": ("scaled", lambda: linear_model.SGDClassifier("modified_huber", alpha=0.05, random_state=0)),
    "discriminant": ("numbers", LinearDiscriminantAnalysis),
    "svm": ("scaled", LinearSVC),
    "ridge": ("numbers", linear_model.RidgeClassifier),
    "mlp": ("scaled", lambda: MLPClassifier((4,), solver="lbfgs", max_iter=40, random_state=0)),
    "mlp in float32": ("single", lambda: MLPClassifier((3, 3), solver="lbfgs", max_iter=40, random_state=1)),
}


def fitted(name, classes=2):
    kind, make = LEARNERS[name]
    frame, target = table(classes, holes=kind in ("holes", "categories"))
    if kind == "categories":
        frame = frame.astype(dict.fromkeys(WORDS, "category"))
    elif kind != "text":
        frame = frame[NUMBERS]
    if kind in ("scaled", "single"):
        frame = ((frame - frame.mean()) / frame.std()).astype(np.float32 if kind == "single" else float)
    if "xgboost" not in name and name != "dart":
        target = np.array(["low", "mid", "top"])[target]
    return make().fit(frame, target), frame, target


def framed(rows, frame):
    """Rows given as dicts, with the types of `frame` where those can hold them."""
    made = pd.DataFrame(list(rows), columns=frame.columns, dtype=object)
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            extra = sorted(set(made[name].dropna()) - set(dtype.categories))
            made[name] = made[name].astype(pd.CategoricalDtype([*dtype.categories, *extra], dtype.ordered))
        elif dtype.kind in "biuf":
            made[name] = made[name].astype(dtype if dtype.kind == "f" else float)
    return made


def assert_contract(model, frame, predict=None, constraints=None, reasons=3, **settings):
    """The class is the library's on the data, round thresholds, and on missing and unseen values, which are
    refused just when the library refuses them. Reasons hold on all those rows, and their witnesses replay."""
    with warnings.catch_warnings(action="ignore"):
        loaded = pickle.loads(pickle.dumps(load(model, Options(settings.get("threshold"), read_frame(frame)))))
        explainer = suffice.Explainer(loaded, constraints, frame)

        def library(rows):
            return np.ravel((predict or model.predict)(framed(rows, frame)))

        data = frame.to_dict("records")
        rows, rng = data[:40], np.random.default_rng(0)
        for name, column in zip(frame, loaded.columns, strict=True):
            for cut in rng.permutation(column.cuts[np.abs(column.cuts) < 1e9])[:6].tolist():
                row = data[rng.integers(len(data))]
                near = [math.nextafter(cut, toward) for toward in (-math.inf, cut, math.inf)]
                rows += [row | {name: value} for value in near if value >= column.low]
            below = [math.nextafter(column.low, -math.inf)] * (column.low > -1e9)
            for odd in (math.nan, 77 if frame[name].dtype.kind in "biuf" else "unseen", *below):
                row = next(row for row in data if pd.notna(list(row.values())).all()) | {name: odd}
                try:
                    library([row])
                except Exception:
                    assert _is_refused(explainer, row), row
                else:
                    rows.append(row)
        classes = library(rows)
        assert len(set(classes)) > 1
        assert [explainer.check(row, list(frame), "waxp").prediction for row in rows] == list(classes)
        for row, label in zip(rows[:reasons], classes, strict=False):
            reason = explainer.why(row)
            assert reason.complete and reason.minimal, reason
            covered = reason.covers(framed([row, *rows], frame))
            assert covered[0] and (classes[covered[1:]] == label).all()
            assert reason.witnesses.keys() == set(reason.features)
            if reason.features:
                assert (library(reason.witnesses.values()) != label).all()
    return explainer


def assert_survives(reason, row, frame, predict):
    """`predict` gives a reason's class on every mix of values that it covers: its own ends, some of the data's,
    missing and unseen ones."""
    ends = {own.feature: [own.low, own.high] for own in reason.conditions}
    pools = []
    for name in frame:
        if frame[name].dtype.kind in "biuf":
            values = [*frame[name].quantile(np.linspace(0, 1, 21), "nearest"), *ends.get(name, ())]
            values = [*sorted({value for value in values if value is not None and abs(value) < 1000000000.0}), math.nan]
        else:
            values = [*frame[name].dropna().unique(), "unseen", math.nan]
        covered = reason.covers(framed([row | {name: value} for value in values], frame))
        values = [value for value, inside in zip(values, covered, strict=True) if inside]
        pools.append(values if len(values) < 7 else [*values[: -2 : len(values) // 3], *values[-2:]])
    rows = framed([dict(zip(frame, mix, strict=True)) for mix in itertools.product(*pools)], frame)
    rows = rows[reason.covers(rows)]
    assert len(rows) and (np.ravel(predict(rows)) == reason.prediction).all(), reason


def _is_refused(explainer, row):
    try:
        explainer.check(row, list(row), "waxp")
    except suffice.RowError:
        return True
    return False
