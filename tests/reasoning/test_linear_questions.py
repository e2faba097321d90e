"""The questions on linear models and networks with continuous numbers, against sorting and linear programs."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import Bounds, LinearConstraint, linprog, milp
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import suffice
from suffice.space.habits import blurred


@pytest.fixture(scope="module")
def cancer():
    frame, target = load_breast_cancer(return_X_y=True, as_frame=True)
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(frame, target)
    return model, frame, suffice.Explainer(model, data=frame)


@pytest.mark.parametrize("number", [0, 3, 20, 40, 99])
def test_thirty_features_agree_with_sorting_and_knapsacks(cancer, number):
    model, frame, explainer = cancer
    row, score = frame.iloc[number], model.decision_function(frame.iloc[[number]])[0]
    weights = -np.sign(score) * model[-1].coef_[0] / model[0].scale_
    low, high = ([blurred(end, up) for end in ends] for ends, up in ((frame.min(), False), (frame.max(), True)))
    reach = np.where(weights > 0, high, low) - row.to_numpy()
    gains, ranges = weights * reach, (frame.max() - frame.min()).to_numpy()
    fewest = np.searchsorted(np.cumsum(np.sort(gains)[::-1]), abs(score)) + 1
    few, near = (explainer.why_not(row, distance=distance, time_limit=None) for distance in ("count", "scaled"))
    assert few.optimal and near.optimal and len(few.features) == fewest
    least = linprog(np.abs(reach) / ranges, [-gains], [-abs(score)], bounds=(0, 1)).fun
    assert least * 0.999 <= near.scaled_distance <= least * 1.003
    for change in (few, near):
        assert model.predict(pd.DataFrame([change.example]))[0] == change.outcome != change.prediction
    for costs in (np.ones(30), np.random.default_rng(number).integers(1, 20, 30)):
        held = milp(
            costs, integrality=1, bounds=Bounds(0, 1), constraints=LinearConstraint(gains, gains.sum() - abs(score))
        )
        reason = explainer.why(row, costs=dict(zip(frame, costs, strict=True)), widen=False, time_limit=None)
        assert reason.smallest and reason.cost == pytest.approx(held.fun)
    first = next(explainer.all_why_not(row, shortest_first=True, time_limit=None))
    assert len(first.features) == fewest


def test_three_classes_agree_with_the_corners_and_with_linear_programs():
    frame, target = load_iris(return_X_y=True, as_frame=True)
    model = LogisticRegression(max_iter=500).fit(frame, target)
    explainer, low, high = suffice.Explainer(model, data=frame), frame.min().to_numpy(), frame.max().to_numpy()
    for number in (0, 60, 120):
        row, label = frame.iloc[number].to_numpy(), model.predict(frame.iloc[[number]])[0]
        corners = pd.DataFrame(itertools.product(*zip(low, row, high, strict=True)), columns=frame.columns)
        flips = {frozenset(frame.columns[c != row]) for c in corners[model.predict(corners) != label].to_numpy()}
        listed = {frozenset(change.features) for change in explainer.all_why_not(row)}
        assert listed == {s for s in flips if not any(other < s for other in flips)}
        for to in {0, 1, 2} - {label}:
            leads, lead = model.coef_ - model.coef_[to], model.intercept_ - model.intercept_[to]
            bounds = [(0, room) for room in (*(high - row), *(row - low))]
            least = linprog(
                np.tile(1 / (high - low), 2), np.hstack([leads, -leads]), -lead - leads @ row, bounds=bounds
            )
            near = explainer.why_not(row, to=to, distance="scaled", time_limit=None)
            assert near.outcome == to and least.fun <= near.scaled_distance <= least.fun * 1.003


@pytest.mark.parametrize("network", [False, True])
def test_reasons_for_different_classes_break_each_other_and_the_datas_range_breaks_nothing(network):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(0, 10, (200, 3)), columns=["rent", "food", "income"]).round(1)
    model = MLPClassifier((3,), solver="lbfgs", random_state=1) if network else LogisticRegression()
    model.fit(frame, frame.rent > frame.food)
    explainer = suffice.Explainer(model, ["rent + food <= income"], frame, missing=False)
    assert explainer.breaks("rent > 6", "food > 6").example["income"] > 12
    first, second = (next(explainer.why_class(label, time_limit=None)) for label in (True, False))
    assert explainer.breaks(first, second) and model.predict(frame[first.covers(frame)]).all()
    assert not explainer.breaks(explainer.why([30, 1, 40], widen=False), "rent > 20")
