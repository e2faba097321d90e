"""scikit-learn's trees and forests are read as their own `predict` computes."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

import suffice
from suffice.models.floats import last_at_most, last_below
from suffice.oracles import trees


def noisy(rows, classes=2, columns=4):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(rows, columns))
    labels = np.array(["no", "yes", "maybe"])[
        (points[:, 0] + rng.normal(size=rows) > 0) + (points[:, 1] > 1) * (classes - 2)
    ]
    points[rng.random(points.shape) < 0.05] = np.nan
    return points, labels


def test_float32_splits_become_the_last_float64_that_goes_left():
    rng = np.random.default_rng(0)
    bounds = np.concatenate([rng.normal(size=2000) * 10.0 ** rng.integers(-45, 37, 2000), [0, 1, -1, 3.4028234e38]])
    bounds = np.concatenate([bounds, bounds.astype(np.float32)])
    for last, goes_left in ((last_at_most(bounds), np.less_equal), (last_below(bounds), np.less)):
        with np.errstate(over="ignore"):
            assert goes_left(last.astype(np.float32), bounds).all()
            assert not goes_left(np.nextafter(last, np.inf).astype(np.float32), bounds).any()


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(random_state=0),
        ExtraTreeClassifier(random_state=0),
        RandomForestClassifier(6, min_samples_leaf=5, n_jobs=2, random_state=0),
        ExtraTreesClassifier(6, class_weight="balanced", random_state=0),
    ],
)
@pytest.mark.parametrize("classes", [2, 3])
def test_classes_match_predict_on_thresholds_and_either_side(model, classes):
    points, labels = noisy(150, classes)
    tree = getattr(model.fit(points, labels), "estimators_", [model])[0].tree_
    rows = []
    for node in np.flatnonzero((tree.children_left >= 0) & np.isfinite(tree.threshold))[:20]:
        split = tree.threshold[node]
        for value in (split, math.nextafter(split, -9), math.nextafter(split, 9), np.float32(split), np.nan):
            rows.append(np.where(np.arange(4) == tree.feature[node], value, points[node % 150]))
    explainer = suffice.Explainer(model)
    reasons = [explainer.why(row) for row in rows]
    assert [reason.prediction for reason in reasons] == list(model.predict(np.array(rows)))
    for reason in reasons[::10]:
        assert (model.predict(pd.DataFrame(reason.witnesses.values()).to_numpy()) != reason.prediction).all()


def test_ties_go_to_the_first_class():
    points, labels = noisy(200)
    model = RandomForestClassifier(4, random_state=0).fit(points, labels)
    tied = points[model.predict_proba(points)[:, 0] == 0.5]
    assert len(tied) > 5
    assert {suffice.Explainer(model).why(row).prediction for row in tied[:5]} == {"no"}
    assert suffice.Explainer(model, threshold=0.5).why(tied[0]).prediction == "yes"


@pytest.mark.parametrize("budget", [trees.MASK_BUDGET, 40])
@pytest.mark.parametrize("threshold", [None, 0.6])
def test_trees_of_many_leaves_agree_with_brute_force(monkeypatch, budget, threshold):
    monkeypatch.setattr(trees, "MASK_BUDGET", budget)
    rng = np.random.default_rng(1)
    grid = np.stack(np.meshgrid(*[np.arange(6.0)] * 5, indexing="ij"), axis=-1).reshape(-1, 5)
    sample = grid[rng.choice(len(grid), 2500)]
    model = RandomForestClassifier(10, random_state=0).fit(
        sample, sample[:, :3].sum(axis=1) + rng.normal(0, 2, 2500) > 7
    )
    assert min(member.get_n_leaves() for member in model.estimators_) > 256
    classes = model.predict(grid) if threshold is None else model.predict_proba(grid)[:, 1] >= threshold
    explainer = suffice.Explainer(model, [f"x{i} in {{0, 1, 2, 3, 4, 5}}" for i in range(5)], threshold=threshold)
    for number in rng.choice(len(grid), 25):
        held = set(range(5))
        for column in range(5):
            rest = sorted(held - {column})
            if (classes[(grid[:, rest] == grid[number, rest]).all(axis=1)] == classes[number]).all():
                held.remove(column)
        reason = explainer.why(grid[number], "axp")
        assert reason.features == tuple(f"x{column}" for column in sorted(held))
        assert (classes[reason.covers(grid)] == classes[number]).all()


def test_a_tree_deeper_than_any_stack():
    points = np.arange(6000.0)[:, None]
    model = DecisionTreeClassifier().fit(points, np.arange(6000) % 2)
    assert model.get_depth() > 5000
    assert suffice.Explainer(model, ["x0 is integer"]).why([4001]).rule == "x0 == 4001 -> 1"


def test_a_model_of_one_class_needs_no_reason():
    model = RandomForestClassifier(3).fit([[0], [1]], ["only", "only"])
    assert suffice.Explainer(model).why([5]).rule == "true -> only"


def test_a_value_that_the_model_rejects_is_refused_and_not_covered():
    explainer = suffice.Explainer(DecisionTreeClassifier().fit([[0], [1]], [0, 1]))
    with pytest.raises(suffice.RowError, match="'x0' holds inf"):
        explainer.why([math.inf])
    assert explainer.why([1]).covers([[3e38], [4e38], [math.inf]]).tolist() == [True, False, False]
