"""The second opinion on curved inputs and on blends, against the library's own `predict`."""

import itertools
import json
import math

import deployed
import numpy as np
import pandas as pd
import pytest
from opinions import TIES, assert_as_by_brute_force, judge, voting
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PowerTransformer
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from support import full_lines

import suffice
from suffice.verification import checker, enclosures, proofs

pytestmark = pytest.mark.filterwarnings("ignore")

LINE = pd.DataFrame({"x": [1.0, 2, 3, 4]}), [0, 0, 1, 1]
FREE, CLAUSE, SUM = TIES


@pytest.mark.parametrize(("name", "tie"), [("folds after a curve", SUM), ("hard", CLAUSE), ("contrary", FREE)])
def test_the_program_judges_boxes_as_brute_force_does(name, tie, monkeypatch):
    monkeypatch.setattr(enclosures, "MAX_MEMBERS", 0)
    assert_as_by_brute_force(name, tie, 2)


@pytest.mark.parametrize(("name", "tie"), [("folds of boosters", CLAUSE), ("contrary", FREE)])
def test_planes_alone_judge_boxes_as_brute_force_does(name, tie, monkeypatch):
    monkeypatch.delattr(proofs, "counterexample")
    assert_as_by_brute_force(name, tie, 4)


def test_a_box_is_halved_where_only_a_mix_of_its_rows_would_win(monkeypatch):
    """Each tree is sure of the second class on one side, and only just against it on the other."""
    rows = pd.DataFrame({"x": [0] * 5 + [1] * 5})
    model = voting("hard", *(DecisionTreeClassifier() for _ in range(2)), LogisticRegression()).fit(rows, rows.x)
    model.estimators_[0].fit(rows, [1] * 7 + [0] * 3)
    model.estimators_[1].fit(rows, [0] * 3 + [1] * 7)
    monkeypatch.delattr(proofs, "counterexample")
    for bias, holds in ((-9.0, True), (9.0, False)):
        model.estimators_[2].intercept_ = np.array([bias])
        assert judge(model, ["0 <= x <= 1"], "x")({"x": (0, 1)}, 0).holds is holds


def pair(kind, *lines):
    """A vote of logistic regressions, each with a slope and a bias."""
    model = voting(kind, *(LogisticRegression() for _ in lines)).fit(*LINE)
    for member, (slope, bias) in zip(model.estimators_, lines, strict=True):
        member.coef_, member.intercept_ = np.array([[slope]], float), np.array([bias], float)
    return model


def test_a_peak_between_members_that_disagree_is_found_to_five_digits():
    model = pair("soft", (2, -1), (-0.7, 3))
    peak = model.predict_proba(pd.DataFrame({"x": np.linspace(-9, 9, 200_001)}))[:, 1].max()
    for gap in (1e-5, -1e-5):
        ruling = judge(model, ["-9 <= x <= 9"], "x", threshold=peak + gap)
        assert ruling({"x": (-9, 9)}, 0).holds is (gap > 0)


def test_votes_that_only_touch_are_told_from_votes_that_overlap():
    for end, holds in ((2, True), (2.0001, False)):
        assert judge(pair("hard", (1, -2), (-1, end)), ["0 <= x <= 9"], "x")({"x": (0, 9)}, 0).holds is holds


def test_a_curve_takes_only_the_values_that_its_column_gives():
    """The second class has just the x whose logarithm is within 0.05 of 1.25, and no whole number's is."""
    network = MLPClassifier((2,), max_iter=1)
    model = make_pipeline(FunctionTransformer(np.log), network).fit(*LINE)
    network.coefs_ = [np.array([[1.0, -1.0]]), np.array([[-1.0], [-1.0]])]
    network.intercepts_ = [np.array([-1.25, 1.25]), np.array([0.05])]
    assert judge(model, ["x > 0", "x is integer"], "x")({"x": (1, 50)}, 0).holds
    real = judge(model, ["x > 0"], "x")
    assert "x = 3.4903" in real({"x": (1e-300, 1e300)}, 0).cause
    for high, holds in ((math.exp(1.1999), True), (math.exp(1.2001), False)):
        assert real({"x": (1e-300, high)}, 0).holds is holds


@pytest.mark.parametrize("method", ["certificate", "solver"])
def test_a_run_is_verified_and_a_bound_that_was_moved_is_caught(method, tmp_path):
    frame, target = deployed.table(holes=False)
    frame, last = frame[deployed.NUMBERS], LogisticRegression()
    model = make_pipeline(PowerTransformer(), CalibratedClassifierCV(last, cv=2) if method == "solver" else last)
    explainer, path = suffice.Explainer(model.fit(frame, target), ["age >= 18"], frame), tmp_path / "r.jsonl"
    explainer.why_to_file(frame[:1], path, 1, kind="axp", why_not=True, change=[])
    found = suffice.verify(model, path, n_jobs=1, save_proofs=tmp_path / "p" if method == "certificate" else None)
    assert found and found.methods == {method: 2} and "curves of income, debts, age never fall" in str(found), found
    assert method == "solver" or checker.main([str(tmp_path / "p")]) == 0
    [record] = full_lines(path)
    [condition] = (own for own in record["conditions"] if own["feature"] == "income")
    condition["high"] += 100
    path.write_text(json.dumps(record) + "\n")
    [(_, fault)] = suffice.verify(model, path, n_jobs=1).faults
    assert "does not suffice" in fault


@pytest.mark.parametrize(
    ("seed", "noise", "lines", "box"),
    [
        (213, 1.5, [], [(1.75, 4.25), (6, 8.25)]),  # that a member only nearly votes for
        (1323, 2.5, ["x is integer", "y is integer"], [(0, 4), (0, 6)]),  # with a fraction
        (1221, 2.5, ["x <= y + 3"], [(2.75, 7.25), (0, 3.25)]),  # that only just breaks a constraint
    ],
)
def test_a_region_of_tied_votes_is_found_after_a_false_candidate(seed, noise, lines, box):
    """Two votes of four reach the upper band."""
    rng, whole = np.random.default_rng(seed), "x is integer" in lines
    rows = pd.DataFrame(rng.uniform(0, 10, (30, 2)).round(0 if whole else 2), columns=list("xy"))
    labels = (rows.sum(axis=1) / 2 + rng.normal(size=30) * noise > 5) * 1
    model = BaggingClassifier(LinearSVC(), 4, max_samples=20, random_state=0).fit(rows, labels)
    sides = (np.arange(low, high + 0.1, 1 if whole else 0.25) for low, high in box)
    inside = pd.DataFrame(itertools.product(*sides), columns=list("xy")).query("x <= y + 3")
    assert model.predict_proba(inside)[:, 1].max() == 0.5
    ruling = judge(model, ["0 <= x <= 10", "0 <= y <= 10", *lines], "xy", bands=[0.5])
    assert ruling(dict(zip("xy", box, strict=True)), 0).holds is False


def test_a_curve_is_followed_to_the_bounds_however_small_it_is_in_the_row():
    model = make_pipeline(FunctionTransformer(np.exp), pair("soft", (1, 0), (1, 0))).fit(*LINE)
    for member in model[-1].estimators_:
        member.coef_, member.intercept_ = np.array([[1e-4]]), np.array([-6.0])
    assert model.predict(pd.DataFrame({"x": [10.9, 11.1]})).tolist() == [0, 1]
    ruling = judge(model, ["0 <= x <= 12"], "x")
    assert [ruling({"x": (0, high)}, 0, own=0).holds for high in (10.9, 11.1)] == [True, False]
