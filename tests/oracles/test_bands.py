"""Bands, held against the library's own output and against brute force."""

import itertools
import math

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, linear_model
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC, LinearSVR
from sklearn.tree import DecisionTreeRegressor

import suffice
from suffice.importers.options import Options
from suffice.problem import Problem
from suffice.space import Choice, Interval

GRID = pd.DataFrame(list(itertools.product(range(4), repeat=4)), columns=list("abcd")).astype(float)
LINES = [f"0 <= {name} <= 3 and {name} is integer" for name in GRID]
AMOUNT = 1 + GRID.a * 2 + GRID.b * GRID.c + np.random.default_rng(0).random(len(GRID)) * 4 + GRID.d
BAD = (AMOUNT + np.random.default_rng(1).normal(0, 4, len(GRID)) > 10).astype(int)
XGB = {"n_estimators": 6, "max_depth": 3, "min_child_weight": 0, "n_jobs": 1}
CAT = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
LGB = {"n_estimators": 6, "num_leaves": 6, "learning_rate": 0.4, "n_jobs": 1, "verbose": -1}


def encoded(last):
    return make_pipeline(make_column_transformer((OneHotEncoder(), ["a"]), remainder=StandardScaler()), last)


CLASSIFIERS = {
    "xgboost": xgboost.XGBClassifier(**XGB),
    "lightgbm": lightgbm.LGBMClassifier(**LGB),
    "forest": ensemble.RandomForestClassifier(5, max_depth=3, random_state=0),
    "logistic": linear_model.LogisticRegression(),
    "pipeline": encoded(linear_model.LogisticRegression()),
    "blend": CalibratedClassifierCV(LinearSVC(), cv=2),
}
XGB_LOSSES = "reg:squarederror reg:squaredlogerror reg:pseudohubererror reg:absoluteerror count:poisson reg:gamma"
LGB_LOSSES = "regression regression_l1 huber fair quantile mape poisson gamma tweedie cross_entropy"
REGRESSORS = {
    **{
        loss: xgboost.XGBRegressor(objective=loss, base_score=0.5 if loss == "reg:logistic" else 8, **XGB)
        for loss in [*XGB_LOSSES.split(), "reg:tweedie", "survival:cox", "reg:logistic"]
    },
    "reg:quantileerror": xgboost.XGBRegressor(objective="reg:quantileerror", quantile_alpha=0.4, **XGB),
    **{loss: lightgbm.LGBMRegressor(objective=loss, **LGB) for loss in LGB_LOSSES.split()},
    **{
        f"{loss} sqrt": lightgbm.LGBMRegressor(objective=loss, reg_sqrt=True, **LGB)
        for loss in ("regression", "regression_l1", "quantile")
    },
    **{
        loss: catboost.CatBoostRegressor(5, depth=3, loss_function=loss, **CAT)
        for loss in ("RMSE", "MAE", "Quantile:alpha=0.4", "MAPE", "Huber:delta=9", "Expectile:alpha=0.4")
    },
    "rf": lightgbm.LGBMRegressor(boosting_type="rf", subsample=0.6, subsample_freq=1, **LGB),
    "tree": DecisionTreeRegressor(max_depth=4),
    "forest": ensemble.RandomForestRegressor(3, max_depth=3, random_state=0),
    "extra": ensemble.ExtraTreesRegressor(3, max_depth=3, criterion="poisson", random_state=0),
    "gradient": ensemble.GradientBoostingRegressor(n_estimators=6),
    "histogram": ensemble.HistGradientBoostingRegressor(max_iter=5),
    "histogram gamma": ensemble.HistGradientBoostingRegressor(max_iter=5, loss="gamma"),
    **{
        name: getattr(linear_model, name)()
        for name in (
            *("LinearRegression", "Ridge", "RidgeCV", "LassoCV", "ElasticNet", "ElasticNetCV", "BayesianRidge"),
            *("HuberRegressor", "SGDRegressor", "PoissonRegressor", "GammaRegressor", "TweedieRegressor"),
        )
    },
    "Lasso": linear_model.Lasso(0.1),
    "QuantileRegressor": linear_model.QuantileRegressor(alpha=0),
    "svr": LinearSVR(random_state=0),
    "mlp": MLPRegressor(hidden_layer_sizes=[3], solver="lbfgs", max_iter=20, random_state=1),
    "pipeline": encoded(xgboost.XGBRegressor(**XGB)),
    "pca": make_pipeline(StandardScaler(), PCA(3), linear_model.Ridge()),
}
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def fitted(name, regressor):
    """A model, and its library's own figure for each row of the grid."""
    if not regressor:
        model = CLASSIFIERS[name].fit(GRID, BAD)
        return model, model.predict_proba(GRID)[:, 1]
    model = REGRESSORS[name].fit(GRID, AMOUNT / 30 if name in ("reg:logistic", "cross_entropy") else AMOUNT)
    return model, model.predict(GRID)


def banded(model, cuts, lines=LINES, labels=None):
    return Problem.open(model, lines, GRID, False, labels, Options(bands=cuts))


def bands_of(figures, cuts):
    return sum((figures >= cut).astype(int) for cut in cuts)


@pytest.mark.parametrize(("name", "regressor"), [*((n, False) for n in CLASSIFIERS), *((n, True) for n in REGRESSORS)])
def test_a_row_on_or_beside_a_cut_gets_the_band_that_the_library_gives(name, regressor):
    model, figures = fitted(name, regressor)
    distinct = np.unique(figures)
    on = distinct[len(distinct) // 2]
    cuts = [float(cut) for cut in (np.nextafter(on, -on.dtype.type("inf")), on, np.nextafter(on, on.dtype.type("inf")))]
    problem = banded(model, cuts)
    if problem.model.varies:  # the last bits of a matrix product depend on the batch
        for at in np.flatnonzero(np.isclose(figures, on, rtol=1e-9)):
            row = GRID.iloc[[at]]
            figures[at] = model.predict(row)[0] if regressor else model.predict_proba(row)[0, 1]
    ours = [problem.reading.classify(problem.space.read(row).point) for row in GRID.to_numpy().tolist()]
    assert ours == bands_of(figures, cuts).tolist()
    assert {0, 3} <= {*ours}


@pytest.mark.parametrize("tie", [None, "a + b <= 4"])
@pytest.mark.parametrize(
    ("name", "regressor"), [("xgboost", False), ("pipeline", False), ("poisson", True), ("Ridge", True)]
)
def test_the_search_finds_a_row_of_any_bands_just_when_there_is_one(name, regressor, tie):
    model, figures = fitted(name, regressor)
    distinct = np.unique(figures.astype(float).round(6))
    cuts = [
        (distinct[at] + distinct[at + 1]) / 2 for at in (len(distinct) * np.array([0.2, 0.5, 0.53, 0.8])).astype(int)
    ]
    problem, random = banded(model, cuts, LINES + [tie] * bool(tie)), np.random.default_rng(0)
    points = [problem.space.read(row).point for row in GRID.to_numpy().tolist()]
    allowed = GRID.a + GRID.b <= (4 if tie else 6)
    truth, features, outcomes = bands_of(figures, cuts), problem.oracle.theory.space.features, set()
    for _ in range(20):
        ends = np.sort(random.integers(4, size=(4, 2)))
        for feature, pair in zip(features, ends, strict=True):
            if not isinstance(feature, Choice):  # a box holds whole cells
                pair[:] = max(feature.keep(pair[0]).low, 0), min(feature.keep(pair[1]).high, 3)
        inside = allowed & ((ends[:, 0] <= GRID) & (ends[:, 1] >= GRID)).all(axis=1)
        box = [
            f.mask(range(low, high + 1)) if isinstance(f, Choice) else Interval(float(low), float(high))
            for f, (low, high) in zip(features, ends.tolist(), strict=True)
        ]
        search = problem.oracle.search(points[0])
        for classes in [(2,), (1, 3), tuple(np.flatnonzero(random.random(5) < 0.5).tolist())]:
            wanted = inside & np.isin(truth, classes)
            found = search.find(box, classes, math.inf)
            assert wanted[points.index(found)] if found else not wanted.any()
            outcomes.add(found is None)
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", ["count:poisson", "RMSE"])
def test_a_saved_regressor_has_the_same_bands(name, tmp_path):
    model, outputs = fitted(name, True)
    model.save_model(str(path := tmp_path / "model.ubj"))
    problem = banded(path, cuts := [float(outputs.mean())])
    ours = [problem.reading.classify(problem.space.read(row).point) for row in GRID.to_numpy().tolist()]
    assert ours == bands_of(outputs, cuts).tolist()


def test_rules_have_no_bands():
    with pytest.raises(suffice.ModelError, match="threshold"):
        banded(suffice.BinarisedNetwork([[[1, 1, 1, 1]]], [[0]], features=list(GRID)), [0.5], lines=None)


def test_a_middle_band_is_found_among_missing_values():
    gaps = GRID.mask(GRID == 1)
    model = xgboost.XGBRegressor(**XGB).fit(gaps, AMOUNT)
    outputs = np.unique(model.predict(gaps)).astype(float)
    for output in outputs[1:-1:5]:
        cuts = [output, output + 1e-5, output + 2e-5]
        problem = Problem.open(model, None, None, True, None, Options(bands=cuts))
        found = problem.oracle.search((0.0,) * 4).find([None] * 4, (1,), math.inf)
        assert cuts[0] <= model.predict(pd.DataFrame([found], columns=GRID.columns))[0] < cuts[1]


@pytest.mark.parametrize(
    ("model", "target", "cuts", "words"),
    [
        (linear_model.LogisticRegression(), BAD, [0.5, 0.2], "above the one before"),
        (linear_model.LogisticRegression(), BAD, [0, 0.2], "between 0 and 1"),
        (linear_model.LogisticRegression(), BAD, [], "list of finite cuts"),
        (linear_model.LogisticRegression(), BAD, 0.5, "list of finite cuts"),
        (linear_model.LogisticRegression(), GRID.a, [0.5], "two classes"),
        (LinearSVC(), BAD, [0.5], "gives no probability"),
        (linear_model.Ridge(), AMOUNT, [math.nan], "list of finite cuts"),
        (linear_model.Ridge(), GRID[["a", "b"]], [1], "several outputs"),
        (xgboost.XGBRegressor(**XGB), GRID[["a", "b"]], [1], "several outputs"),
        (linear_model.PoissonRegressor(), AMOUNT, [0, 1], "output is positive"),
        (catboost.CatBoostRegressor(2, loss_function="Poisson", **CAT), AMOUNT, [1], "the loss 'Poisson'"),
        (KNeighborsRegressor(), AMOUNT, [1], "The regressor KNeighborsRegressor"),
    ],
)
def test_what_has_no_bands_is_refused(model, target, cuts, words):
    with pytest.raises(suffice.ModelError, match=words):
        banded(model.fit(GRID, target), cuts)
