"""XGBoost is read as its own `predict` computes."""

import json
import math

import numpy as np
import pandas as pd
import pytest
import xgboost
from support import as_printed, like

import suffice
from suffice.importers import xgboost_models

RELEASE = tuple(int(part) for part in xgboost.__version__.split(".")[:2])


def table(classes=2, rows=400, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    score = frame.a + frame.b * frame.c + rng.normal(0, 0.5, rows)
    frame.loc[rng.random(rows) < 0.15, "b"] = np.nan
    return frame, pd.qcut(score, [0, *np.linspace(0.3, 1, classes)], labels=False).to_numpy()


def edge_rows(booster, frame):
    """Rows moved onto each split, and to the floats of both widths on either side."""
    splits = booster.trees_to_dataframe().dropna(subset="Split").head(25)
    rows = []
    for number, (name, split) in enumerate(zip(splits.Feature, splits.Split.astype(np.float32), strict=True)):
        below = np.nextafter(split, np.float32(-np.inf))
        middle = (float(below) + float(split)) / 2
        for value in (split, below, middle, math.nextafter(middle, -math.inf), math.nextafter(middle, math.inf)):
            rows.append(frame.iloc[number].to_dict() | {name: float(value)})
    return pd.DataFrame(rows)


def assert_faithful(explainer, predict, frame):
    classes = predict(frame)
    for number in range(0, len(frame), max(1, len(frame) // 130)):
        reason = explainer.why(frame.iloc[number])
        assert reason.prediction == classes[number]
        if number % 10 == 0:
            covered = reason.covers(frame)
            assert covered[number] and (classes[covered] == classes[number]).all()
            printed = as_printed(reason, frame)
            assert printed[number] and (printed <= covered).all()
            assert (predict(like(reason.witnesses.values(), frame)) != classes[number]).all()


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (2, {}),
        (4, {}),
        (3, {"objective": "multi:softmax"}),
        (2, {"objective": "binary:logitraw"}),
        (2, {"objective": "binary:hinge"}),
        (2, {"tree_method": "exact", "gamma": 3}),  # leaves pruned nodes in the arrays
        (3, {"num_parallel_tree": 2, "subsample": 0.7}),
        (2, {"missing": 0.25}),
    ],
)
def test_classes_reasons_and_witnesses_match_predict_at_thresholds(classes, settings):
    frame, target = table(classes)
    frame = frame.fillna(0.25) if "missing" in settings else frame
    model = xgboost.XGBClassifier(n_estimators=12, max_depth=3, **settings).fit(frame, target)
    assert_faithful(suffice.Explainer(model, data=frame), model.predict, edge_rows(model.get_booster(), frame))


@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_early_stopping_follows_whoever_predicts(tmp_path, suffix):
    frame, target = table()
    model = xgboost.XGBClassifier(n_estimators=200, early_stopping_rounds=15, learning_rate=0.6)
    model.fit(frame[:200], target[:200], eval_set=[(frame[200:], target[200:])], verbose=False)
    booster = model.get_booster()
    whole = (booster.inplace_predict(frame) > 0.5).astype(int)
    differing = frame[whole != model.predict(frame)]
    assert len(differing)
    model.save_model(tmp_path / f"estimator.{suffix}")
    booster.save_model(tmp_path / f"booster.{suffix}")
    early, late = model.predict(differing), whole[differing.index]
    sources = [(model, early), (tmp_path / f"estimator.{suffix}", early)]
    with pytest.raises(suffice.ModelError, match="--rounds best or all"):
        suffice.Explainer(tmp_path / f"booster.{suffix}")
    for source, expected in [*sources, (booster, late)]:
        explainer = suffice.Explainer(source)
        assert [explainer.check(row, [], "waxp").prediction for _, row in differing.iterrows()] == list(expected)


def stump(split, left, right, **settings):
    """A classifier of one column `x`, with one split and the given margins."""
    frame = pd.DataFrame({"x": [0.0, 1.0] * 20})
    model = xgboost.XGBClassifier(n_estimators=1, base_score=0.5, **settings).fit(frame, [0, 1] * 20)
    document = json.loads(model.get_booster().save_raw("json"))
    document["learner"]["gradient_booster"]["model"]["trees"][0]["split_conditions"] = [split, left, right]
    model.get_booster().load_model(bytearray(json.dumps(document).encode()))
    return model


def test_a_bound_is_printed_rounded_inward_and_keeps_the_row():
    explainer = suffice.Explainer(stump(31500.0, 1.0, -1.0), missing=False)
    assert explainer.why([20000.0]).rule == "x <= 31499.99 -> 1"
    assert explainer.why([31499.9985]).rule == "x <= 31499.999 -> 1"
    assert explainer.why([40000.0]).rule == "x >= 31500 -> 0"
    assert explainer.why([31499.9995]).rule == "x >= 31499.9991 -> 0"


@pytest.mark.parametrize("margin", [0.0, 5e-8, 8.9e-8, 9e-8, 2e-7, -1e-9])
def test_margins_that_the_sigmoid_rounds_to_a_half(margin):
    model = stump(0.5, -1.0, margin)
    explainer, expected = suffice.Explainer(model), model.predict(pd.DataFrame({"x": [1.0]}))[0]
    assert explainer.why([1.0]).prediction == expected
    assert explainer.why([0.0]).features == (("x",) if expected else ())


def test_a_softmax_can_pick_an_earlier_class_that_trails():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (300, 3)), columns=list("xyz"), dtype=float)
    target = np.argmax(frame.to_numpy(), axis=1)
    model = xgboost.XGBClassifier(n_estimators=1, max_depth=1, base_score=0.5).fit(frame, target)
    grid = frame.drop_duplicates()
    overturned = 0
    for lead in (0.0, 3e-8, 6e-8, 1.2e-7):
        document = json.loads(model.get_booster().save_raw("json"))
        leaves = [(-0.5, -1.0), (lead - 0.5, -0.5 + 2 * lead), (-0.7, -0.5 + lead)]
        for column, tree in enumerate(document["learner"]["gradient_booster"]["model"]["trees"]):
            tree["split_indices"][0], tree["split_conditions"] = column, [0.5, *leaves[column]]
        model.get_booster().load_model(bytearray(json.dumps(document).encode()))
        classes, explainer = model.predict(grid), suffice.Explainer(model, missing=False)
        overturned += (classes != model.predict(grid, output_margin=True).argmax(axis=1)).sum()
        for (_, row), label in zip(grid.iterrows(), classes, strict=True):
            for held in ([], ["x"], ["y"], ["z"], ["x", "y"], ["x", "z"], ["y", "z"]):
                forced = (classes[(grid[held] == row[held]).all(axis=1)] == label).all()
                assert explainer.check(row, held, "waxp").holds == forced
    assert overturned


def test_a_threshold_is_met_by_a_score_equal_to_it():
    frame, target = table()
    model = xgboost.XGBClassifier(n_estimators=8, max_depth=2).fit(frame, target)
    for threshold in (0.7, float(model.predict_proba(frame)[0, 1])):
        explainer = suffice.Explainer(model, threshold=threshold)
        assert_faithful(explainer, lambda rows, t=threshold: model.predict_proba(rows)[:, 1] >= t, frame[:100])
    assert explainer.why(frame.iloc[0]).prediction == 1


def test_a_bool_column_reads_as_true_or_false():
    frame = pd.DataFrame({"owner": [True, False] * 30})
    explainer = suffice.Explainer(xgboost.XGBClassifier().fit(frame, frame.owner), missing=False)
    reason = explainer.why({"owner": True})
    assert reason.rule == "owner == true -> 1" and reason.witnesses == {"owner": {"owner": False}}


def test_a_missing_value_can_be_the_reason():
    frame = pd.DataFrame({"tenure": [np.nan, 1, 2, 3] * 30, "age": np.arange(120)})
    model = xgboost.XGBClassifier(n_estimators=5).fit(frame, frame.tenure.isna())
    reason = suffice.Explainer(model, ["tenure is missing or 0 <= tenure <= 4"]).why({"tenure": None, "age": 3})
    assert reason.rule == "tenure is missing -> 1"


def test_a_constant_model_with_single_leaves_says_so_in_words():
    frame, target = table()
    model = xgboost.XGBClassifier(n_estimators=3, gamma=1e6).fit(frame, target)
    reason = suffice.Explainer(model).why(frame.iloc[0])
    assert reason.features == () and reason.complete and reason.covers(frame).all()
    assert "no condition is needed, as every row of the space gets 1" in str(reason)


@pytest.mark.parametrize("categories", [["b, <c", 'say "x"', "a b", "None"], [30, 1, 5, 7], ["é", "über", "a", "zz"]])
def test_native_categories_are_matched_by_name(categories):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"odd name`": pd.Categorical(rng.choice(categories, 300), categories), "x": rng.random(300)})
    target = frame["odd name`"].isin(categories[::2]) ^ (frame.x > 0.8)
    model = xgboost.XGBClassifier(n_estimators=10, enable_categorical=True).fit(frame, target)
    assert_faithful(suffice.Explainer(model, data=frame), model.predict, frame[:60])
    with pytest.raises(suffice.RowError, match="'99', which is not one of its categories"):
        suffice.Explainer(model, data=frame).why(["99", 0.5])
    if "é" in categories and RELEASE < (3, 4):
        with pytest.raises(suffice.ModelError, match="garbles category names"):
            suffice.Explainer(model)


def test_category_codes_in_an_array_truncate_and_unknown_ones_go_left():
    codes = np.random.default_rng(0).integers(0, 6, (200, 1)).astype(float)
    model = xgboost.XGBClassifier(n_estimators=4, enable_categorical=True, feature_types=["c"])
    model.fit(codes, np.isin(codes[:, 0], [0, 3, 4]))
    explainer = suffice.Explainer(model)
    for value in (-3, -0.5, 0, 0.5, 2.99, 2.99999999, 3, 4.5, 5, 6, 1e9, np.nan):
        assert explainer.why([value]).prediction == model.predict(np.array([[value]]))[0]


def test_the_check_on_load_catches_a_misreading(monkeypatch):
    frame, target = table()
    model = xgboost.XGBClassifier(n_estimators=5).fit(frame, target)
    monkeypatch.setattr(xgboost_models.saved, "last_below", lambda bounds: bounds)  # '<' read as '<='
    with pytest.raises(suffice.ModelError, match="its own predict differs from our reading"):
        suffice.Explainer(model)


def test_fitting_the_model_again_leaves_the_explainer_alone():
    frame, target = table()
    model = xgboost.XGBClassifier(n_estimators=5).fit(frame, target)
    explainer = suffice.Explainer(model)
    before = explainer.why(frame.iloc[0])
    model.fit(frame, 1 - target)
    assert explainer.why(frame.iloc[0]) == before


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize(("classes", "settings"), [(2, {}), (3, {}), (2, {"missing": 0.0}), (2, {"booster": "dart"})])
def test_a_reasons_score_is_the_librarys_own_to_the_last_bit(classes, settings, saved, tmp_path):
    frame, target = table(classes)
    kinds = pd.Categorical.from_codes(np.minimum(target, 1) - (frame.c > 1), ["y", "x"])
    frame = frame.assign(a=frame.a.round(), kind=kinds)
    model = xgboost.XGBClassifier(n_estimators=4, max_depth=3, enable_categorical=True, **settings).fit(frame, target)
    model.save_model(path := tmp_path / "model.json")
    explainer = suffice.Explainer(path if saved else model, data=frame, missing_value=settings.get("missing"))
    for row, shares in zip(frame[:25].to_dict("records"), model.predict_proba(frame[:25]), strict=True):
        score = explainer.why(row, "axp", widen=False).score
        assert score.value == shares[score.label] and score.label == (1 if classes == 2 else shares.argmax())
