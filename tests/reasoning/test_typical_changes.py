"""A change is one that somebody could make."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from support import applicants
from xgboost import XGBClassifier

import suffice
from suffice.space.habits import Grid, habit_of


@pytest.mark.parametrize("model", [XGBClassifier(n_estimators=10), LogisticRegression(max_iter=5000)], ids=type)
@pytest.mark.parametrize("form", ["floats", "flags", "first dropped", "unnamed"])
def test_dummies_stay_one_category(model, form):
    frame, _ = applicants(200)
    home = pd.Series(np.random.default_rng(1).choice(["own", "rent", "free", "van"], len(frame)))
    dummies = pd.get_dummies(home, "home", dtype=bool if form == "flags" else float, drop_first=form == "first dropped")
    frame = pd.concat([frame.income / 1000, dummies], axis=1)
    data = frame.to_numpy() if form == "unnamed" else frame
    explainer = suffice.Explainer(model.fit(data, home == "rent"), data=data)
    for number in range(6):
        row = frame.iloc[number].tolist()
        for change in (explainer.why_not(row), *explainer.all_why_not(row)):
            flags = sorted(list(change.example.values())[1:])
            assert change.typical and set(flags) <= {0, 1} and sum(flags) in {1, 1 - (form == "first dropped")}


def test_codes_are_ones_that_occur():
    rng = np.random.default_rng(2)
    late = np.where(rng.random(900) < 0.3, rng.choice([-9, -7], 900), rng.integers(0, 200, 900))
    frame = pd.DataFrame({"late": late.astype(float), "region": rng.integers(0, 5, 900)})
    model = LGBMClassifier(n_estimators=20, verbose=-1)
    model.fit(frame, (frame.late < -8) | (frame.late > 150) | (frame.region < 2), categorical_feature=["region"])
    for data in (frame, None):
        explainer = suffice.Explainer(model, data=data)
        changes = [explainer.why_not(frame.iloc[n], fixed=held) for n in range(30) for held in ("late", "region")]
        assert {change.example["region"] for change in changes if change} <= set(range(5 if data is not None else 6))
        assert data is None or all(c.example["late"] in (-9, -7, *range(200)) for c in changes if c)


def test_a_grid_agrees_with_its_list_of_values():
    grid = habit_of(np.repeat([-9.0, -7, 0, 1, 2, 5, 999], 5)).grid
    allowed = [value for value in range(-9, 1000) if grid.has(value)]
    assert allowed == [-9, -7, 0, 1, 2, 5, 999] and grid.holding(3).has(3) and not Grid(whole=True).has(0.5)
    for value in np.arange(-9, 10, 0.25):
        assert grid.up(value) == min(one for one in allowed if one >= value)
        assert grid.down(value) == max(one for one in allowed if one <= value)


def test_witnesses_keep_counts_whole_where_that_serves():
    data = pd.DataFrame({"kids": np.arange(60.0) % 7, "debt": np.arange(60) / 7})
    rules = suffice.Rules([("1.2 < kids < 1.8 or kids > 4.5 or debt > 5", 1)])
    assert suffice.Explainer(rules, data=data).why([1, 1]).witnesses["kids"]["kids"] == 5


def test_a_change_meets_the_constraints_in_float32():
    frame = pd.DataFrame({"rate": np.float32([*np.linspace(0, 0.09, 50), *np.linspace(0.71, 1, 50), 0.0])})
    model = DecisionTreeClassifier().fit(frame, frame.rate > 0.5)
    explainer = suffice.Explainer(model, ["rate <= 0.1 or rate >= 0.7"], frame)
    for number in (0, 99):
        changed = pd.DataFrame([explainer.why_not(frame.iloc[[number]]).example]).astype("float32")
        assert explainer.why(changed).prediction == model.predict(changed)[0] == (number == 0)
