"""`why_not` and `all_why_not`, against brute force and the cases on which other tools failed."""

import itertools
import random

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from support import flags_explainer, like, shared
from theories import EVERY_FAMILY, some_worlds

import suffice


def compare(explainer, rows, classes, allowed, row, scales, **options):
    """Checks both distances and the full list against every row that `allowed` marks."""
    own = rows.isna() & row.isna() | (rows.astype(object) == row)
    steps = (~own).astype(float)
    for name in rows.select_dtypes("number"):
        steps[name] = ((rows[name] - row[name]).abs() / scales[name]).fillna(steps[name])
    counts, distances = (~own).sum(axis=1)[allowed], steps.sum(axis=1)[allowed]
    sets = {frozenset(rows.columns[~same]) for same in own.to_numpy()[allowed]}
    listing = explainer.all_why_not(row, scales=scales, **options)
    changes = list(listing)
    assert listing.complete
    assert sorted(sorted(c.features) for c in changes) == sorted(
        sorted(s) for s in sets if not any(o < s for o in sets)
    )
    few, near = (explainer.why_not(row, scales=scales, distance=d, **options) for d in ("count", "scaled"))
    if not allowed.any():
        assert few is None and near is None
        return
    assert len(few.features) == few.lower_bound == counts.min() and few.optimal and few.nearest and near.optimal
    assert few.scaled_distance == pytest.approx(distances[counts == counts.min()].min())
    assert near.scaled_distance == pytest.approx(distances.min())
    for change in (few, near, *changes):
        same = [rows[name].isna() if pd.isna(value) else rows[name] == value for name, value in change.example.items()]
        [number] = np.flatnonzero(np.all(same, axis=0))
        assert allowed[number] and classes[number] == change.outcome
        assert change.features == tuple(rows.columns[~own.iloc[number]])
        assert change.scaled_distance == pytest.approx(distances[number])


def restrict(rng, rows, classes, number):
    """Random options, and the rows that they allow."""
    row, numbers = rows.iloc[number], list(rows.select_dtypes("number"))
    options = {"reportable": rng.random() < 0.7, "fixed": rng.sample(list(rows), rng.randint(0, 1))}
    options |= {key: rng.sample(numbers, min(len(numbers), rng.randint(0, 1))) for key in ("only_rise", "only_fall")}
    allowed = classes != classes[number]
    if allowed.any() and rng.random() < 0.5:
        options["to"] = rng.choice(classes[allowed])
        allowed = classes == options["to"]
    for name, column in rows.items():
        same = column.isna() if pd.isna(row[name]) else column == row[name]
        fine = column.notna() | (not options["reportable"])
        fine &= name not in options["fixed"]
        fine &= column > row[name] if name in options["only_rise"] else True
        fine &= column < row[name] if name in options["only_fall"] else True
        allowed = allowed & (same | fine).to_numpy()
    return options, allowed


@pytest.mark.parametrize("family", EVERY_FAMILY)
def test_finite_domains_agree_with_brute_force(family):
    for world, explainer, rng in some_worlds(family, range(50, 56)):
        rows = world.rows
        for number in rng.choices(np.flatnonzero(world.feasible), k=3):
            options, allowed = restrict(rng, rows, world.classes, number)
            scales = {name: rng.choice([0.5, 1, 4]) for name in rows.select_dtypes("number")}
            compare(explainer, rows, world.classes, allowed & world.feasible, rows.iloc[number], scales, **options)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("family", ["xgboost", "forest", "linear", "two classes"])
def test_whole_numbers_agree_with_brute_force(family, seed):
    """The model is fitted on fractions, so that some of its cells hold no whole number."""
    rng, random_ = random.Random(seed), np.random.default_rng(seed)
    rows = pd.DataFrame(itertools.product(range(8), repeat=3), columns=list("abc"))
    sample = pd.DataFrame(random_.uniform(0, 7, (150, 3)), columns=list("abc"))
    labels = (sample @ random_.normal(size=3) + random_.normal(size=150)).rank(pct=True) * 2.99 // 1
    trees = {"xgboost": xgboost.XGBClassifier(n_estimators=6), "forest": RandomForestClassifier(4, random_state=seed)}
    model, labels = trees.get(family, LogisticRegression()), labels > 0 if family == "two classes" else labels
    classes = model.fit(sample, labels.astype(int)).predict(rows)
    extra = ["a >= 0", "2 * a + 3 * b <= 22", "2 * a - 2 * c != 1 and 3 * b >= 2 * c - 5", "a > 3 -> c < 6"][seed]
    explainer = suffice.Explainer(model, [*(f"0 <= {name} <= 7" for name in rows), extra], rows, missing=False)
    feasible = rows.eval(extra.replace("a > 3 ->", "a <= 3 or")).to_numpy()
    for number in rng.choices(np.flatnonzero(feasible), k=3):
        options, allowed = restrict(rng, rows, classes, number)
        scales = {name: rng.choice([1, 3, 7]) for name in rows}
        options["reportable"] = True
        compare(explainer, rows, classes, allowed & feasible, rows.iloc[number], scales, **options)


def test_continuous_numbers_stop_just_past_the_limit():
    model = suffice.Rules([("x + 2 * y >= 10", "yes"), ("z > 0.45", "yes")], default="no", features=["x", "y", "z"])
    explainer, row, scales = suffice.Explainer(model), [1.0, 2.0, 0.2], {"x": 1, "y": 1, "z": 0.01}
    assert explainer.why_not(row, scales=scales).changes == {"y": 4.5}
    assert explainer.why_not(row, fixed=["y"], scales=scales).changes == {"x": 6}
    assert explainer.why_not(row, fixed=["x", "y"], distance="scaled").changes == {"z": 0.4501}
    change = explainer.why_not(row, fixed=["x", "y"])
    assert (change.changes, change.ranges, change.advice) == ({"z": 0.46}, {"z": (0.4501, None)}, "any z from 0.46")
    assert explainer.why_not(row, only_fall=["x", "y", "z"]) is None


def test_the_nearest_row_may_change_more_features_than_the_fewest():
    model = suffice.Rules([("a >= 9 or (a >= 1 and b >= 1)", 1)], default=0, features=["a", "b"])
    explainer = suffice.Explainer(model, ["0 <= a <= 10", "0 <= b <= 10"])
    assert explainer.why_not([0, 0]).changes == {"a": 9}
    near = explainer.why_not([0, 0], distance="scaled")
    assert near.changes == {"a": 1, "b": 1} and near.scaled_distance == pytest.approx(0.2)


def test_only_reportable_changes_are_proposed():
    rules = [("debt is missing", 1), ("job not in {'clerk', 'cook'}", 1), ("2 < kids < 3", 1)]
    data = pd.DataFrame({"debt": [1.5, 2], "job": ["clerk", "cook"], "kids": [1, np.nan]})
    explainer = suffice.Explainer(suffice.Rules(rules, default=0, features=list(data)), data=data)
    assert explainer.why_not(data.iloc[0], fixed=["job", "kids"]) is None
    unlike = [explainer.why_not(data.iloc[0], fixed=name) for name in ("job", "kids")]
    assert [(change.features, change.typical) for change in unlike] == [(("kids",), False), (("job",), False)]
    assert {c.features for c in explainer.all_why_not(data.iloc[0], reportable=False)} == {(name,) for name in data}


def test_without_data_the_thresholds_tell_which_columns_are_whole():
    rows = np.column_stack([np.arange(40) % 5, np.arange(40) % 4 / 10])
    model = DecisionTreeClassifier(random_state=0).fit(rows, (rows[:, 0] > 2) | (rows[:, 1] > 0.2))
    explainer = suffice.Explainer(model)
    assert sorted(item for c in explainer.all_why_not([0, 0]) for item in c.changes.items()) == [
        ("x0", 3),
        ("x1", 0.26),
    ]
    assert explainer.why_not([0, 0], fixed="x1", reportable=False).changes == {"x0": 2.501}
    assert explainer.why_not([0.5, 0], fixed="x1", to=np.array([True])).changes == {"x0": 2.6}


def test_on_adult_one_column_is_changed_where_one_is_enough_and_the_rest_come_back_as_given(adult):
    model, frame = adult
    explainer = suffice.Explainer(model, shared("tables/adult.constraints"), frame)
    for number in range(8):
        row = frame.iloc[number]
        change = explainer.why_not(row, fixed=["sex", "race"], only_rise=["age"])
        assert model.predict(like([change.example], frame))[0] == change.outcome != change.prediction
        assert change.complete and len(change.features) == 1 and change.example["age"] >= row.age
        assert all(change.example[name] == row[name] for name in frame if name not in change.features)
        assert all(isinstance(value, int | str) for value in change.changes.values())
        explainer.check(change.example, [], "waxpc")  # refuses an infeasible row


def test_fixed_columns_come_back_bit_for_bit():
    data = np.random.default_rng(0).normal(size=(200, 3))
    model = DecisionTreeClassifier(random_state=0).fit(data, data.sum(axis=1) > 0)
    change = suffice.Explainer(model).why_not([0.1 + 0.2, -0.0, 1.0], fixed=["x0", "x1"])
    assert [change.example[name].hex() for name in ("x0", "x1")] == [(0.1 + 0.2).hex(), (-0.0).hex()]


def test_it_crosses_the_threshold_and_not_one_half():
    shares = {0: 2, 1: 6, 2: 7, 3: 9}
    data = pd.DataFrame([(x, i < count) for x, count in shares.items() for i in range(10)], columns=["x", "y"])
    model = DecisionTreeClassifier().fit(data[["x"]], data.y)
    explainer = suffice.Explainer(model, data=data[["x"]], threshold=0.7)
    assert [explainer.why_not([x]).changes["x"] for x in shares] == [2, 2, 1, 1]


def test_impossible_is_distinct_from_out_of_time():
    rules = suffice.Rules([("a and b", "both"), ("a", "one")], default="none", features=["a", "b"])
    explainer = suffice.Explainer(rules, ["not (a and b)"])
    assert explainer.why_not([0, 0], to="both") is None
    assert explainer.why_not([0, 1], to=["both", "one"]).changes == {"a": 1, "b": 0}
    late = explainer.why_not([0, 0], to="both", time_limit=0)
    assert (late.example, late.complete, late.optimal, late.to_dict()["possible"]) == (None, False, False, None)
    assert "time ran out" in str(late) and "Impossible" not in str(late)
    assert "already gets none" in str(explainer.why_not([0, 0], to="none"))


def test_cut_short_it_keeps_a_valid_row_and_does_not_call_it_fewest():
    names = [f"f{i}" for i in range(40)]
    change = flags_explainer(f"{' + '.join(names)} >= 20", names).why_not([0] * 40, time_limit=0.5)
    assert not change.complete and not change.optimal and change.lower_bound <= 20
    assert change.example is None or sum(change.example.values()) >= 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": ["incme"]}, "Did you mean 'income'"),
        ({"only_rise": ["agee"]}, "Did you mean 'age'"),
        ({"only_fall": ["housing"]}, "neither rise nor fall"),
        ({"to": "aproved"}, "Did you mean 'approved'"),
        ({"to": []}, "at least one class"),
        ({"distance": "scale"}, "Did you mean 'scaled'"),
        ({"scales": {"age": 0}}, "above 0"),
    ],
)
def test_bad_options_are_refused(loans, options, message):
    explainer = suffice.Explainer(loans.model, data=loans.data[:50], labels=loans.labels)
    with pytest.raises(suffice.SufficeError, match=message):
        explainer.why_not(loans.data.iloc[0], **options)
