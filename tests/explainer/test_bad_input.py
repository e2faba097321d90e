"""Bad input gets a `SufficeError` that names the cause, and never crashes the extension."""

import json
import pickle
import random

import numpy as np
import pytest
import xgboost
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.neighbors import KNeighborsClassifier

import suffice
from suffice import _native

X, Y = np.arange(40.0).reshape(20, 2), np.arange(20) % 2


class Contrary(RandomForestClassifier):
    def predict(self, rows):
        return 1 - super().predict(rows)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (xgboost.XGBClassifier, "not fitted"),
        (xgboost.Booster, "not trained"),
        (RandomForestClassifier, "not fitted"),
        (lambda: RandomForestClassifier, "is a class"),
        (lambda: xgboost.XGBRanker(n_estimators=1).fit(X, Y, group=[len(Y)]), "XGBRanker is not a classifier"),
        (lambda: KNeighborsClassifier().fit(X, Y), "KNeighborsClassifier .*not supported"),
        (lambda: Contrary(2).fit(X, Y), "Contrary"),
        (lambda: RandomForestClassifier(2).fit(X, np.c_[Y, Y]), "several labels"),
        (lambda: xgboost.XGBClassifier(n_estimators=1).fit(X, np.c_[Y, Y]), "several labels"),
        (lambda: xgboost.XGBClassifier(booster="gblinear").fit(X, Y), "gblinear"),
        (lambda: None, "NoneType .*not supported"),
        (lambda: "absent.json", "No such file"),
    ],
)
def test_models_that_cannot_be_explained(make, message):
    with pytest.raises(suffice.ModelError, match=message):
        suffice.Explainer(make())


@pytest.mark.parametrize(
    "make",
    [
        lambda: xgboost.XGBRegressor(n_estimators=1).fit(X, Y),
        lambda: xgboost.XGBRegressor(n_estimators=1).fit(X, Y).get_booster(),
        lambda: RandomForestRegressor(2).fit(X, Y),
    ],
)
def test_a_regressor_needs_bands_or_within(make):
    with pytest.raises(suffice.ModelError, match=r"regression.*bands=.*within="):
        suffice.Explainer(make()).why(None)


@pytest.mark.parametrize("content", [b"", b"hello", b"{}", b'{"learner": 3}', b"{" + b"[" * 9, pickle.dumps([1])])
def test_files_that_are_not_models(tmp_path, content):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(suffice.ModelError, match=r"model\.json"):
        suffice.Explainer(tmp_path / "model.json")


def leaves_of(value, path=()):
    if isinstance(value, dict | list) and value:
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from leaves_of(value[key], (*path, key))
    if path:
        yield path


def test_damaged_model_files_are_refused_or_read_faithfully(loans, tmp_path):
    model = xgboost.XGBClassifier(n_estimators=3, max_depth=2, enable_categorical=True)
    booster = model.fit(loans.data, loans.model.predict(loans.data)).get_booster()
    rng, refused = random.Random(0), 0
    text, binary = bytes(booster.save_raw("json")), bytes(booster.save_raw("ubj"))
    paths = list(leaves_of(json.loads(text)))
    for trial in range(400):
        if trial % 4:
            document = parent = json.loads(text)
            *steps, last = rng.choice(paths)
            for step in steps:
                parent = parent[step]
            parent[last] = rng.choice([-5, -1, 0, 1, 7, 2**31 - 1, 1e38, "0", "9", "x", None, [], {}])
            raw = json.dumps(document).encode()
        else:
            at = rng.randrange(len(binary))
            raw = binary[:at] + rng.choice([b"", bytes([rng.randrange(256)]) + binary[at + 1 :]])
        (tmp_path / "model").write_bytes(raw)
        try:
            assert suffice.Explainer(tmp_path / "model").why(loans.data.iloc[0]).complete
        except suffice.SufficeError:
            refused += 1
    assert 100 < refused < 400


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (
            lambda ex, row: ex.why({k.replace("income", "incme"): v for k, v in row.items()}),
            "'income' is absent.*'incme'",
        ),
        (lambda ex, row: ex.why([1, 2]), "Expected 7 values in a row, but got 2"),
        (lambda ex, row: ex.why(np.zeros((2, 7))), "Expected one row"),
        (lambda ex, row: ex.why("row"), "not str"),
        (lambda ex, row: ex.why(row | {"income": "lots"}), "'income' holds 'lots', which is not a number"),
        (lambda ex, row: ex.why(row | {"income": [1, 2]}), "not a number"),
        (lambda ex, row: ex.why(row | {"housing": "Owner "}), "Did you mean 'owner'"),
        (lambda ex, row: ex.why(row, "pcip"), "Did you mean 'pcpi'"),
        (lambda ex, row: ex.why(row, order=["tenur"]), "Did you mean 'tenure'"),
        (lambda ex, row: ex.check(row, ["Income"]), "Did you mean 'income'"),
        (lambda ex, row: ex.check(row, 3), "list of feature names"),
        (lambda ex, row: ex.why(row, time_limit=-1), "time_limit"),
        (lambda ex, row: ex.why(row, time_limit=float("nan")), "time_limit"),
        (lambda ex, row: ex.why(row).covers({"age": [1]}), "'income' is absent"),
    ],
)
def test_bad_questions(loans, ask, message):
    with pytest.raises(suffice.SufficeError, match=message):
        ask(suffice.Explainer(loans.model), loans.data.iloc[0].to_dict())


def test_bad_options(loans):
    for options, message in [
        ({"data": loans.data.drop(columns="age")}, "lacks the model's column 'age'"),
        ({"data": "file.csv"}, "dataframe"),
        ({"threshold": 1.5}, "between 0 and 1"),
        ({"labels": ["one"]}, "2 different names"),
    ]:
        with pytest.raises(suffice.SufficeError, match=message):
            suffice.Explainer(loans.model, **options)
    with pytest.raises(suffice.RowError, match="takes 2 columns by position, but the table has 3"):
        suffice.Explainer(RandomForestClassifier(2).fit(X, Y), data=np.c_[X, Y])


def test_the_extension_refuses_or_survives_any_arrays():
    rng, built = np.random.default_rng(0), 0
    axis = (1, np.array([-np.inf, 1, np.nan]), np.array([0.5, np.inf, np.nan]))
    good = [[0, -1, -1], [1, 0, 0], [2, 0, 0], [0, 2, 2, 2], [0, 1], [0], [1]]
    for _ in range(3000):
        arrays = [np.array(part, dtype=np.int32) for part in good]
        damaged = arrays[rng.integers(len(arrays))]
        damaged[rng.integers(len(damaged))] = rng.choice([-(2**31), -1, 0, 1, 2, 3, 4, 2**31 - 1])
        try:
            ensemble = _native.Ensemble([axis], *arrays, np.array([0, -1.0, 1]), 1, [(1, [0, 0], False, 1, 0)], [])
            engine = _native.Engine(ensemble, [[0, int(rng.integers(5))]], [[(int(rng.integers(2)), [0, 2])]], True, 9)
            search = _native.Search(engine, [rng.choice([np.nan, np.inf, 0])], print, print)
            point = search.find([(rng.normal(), rng.choice([np.nan, 9]), False)], (int(rng.integers(3)),), np.inf)
        except ValueError:
            continue
        built += 1
        assert point is None or len(point) == 1
    assert built > 50
