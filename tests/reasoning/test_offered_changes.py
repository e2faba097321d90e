"""What may change and how far, ranges, margins and options, against brute force and the library's `predict`."""

import itertools
import json
import pickle
import random

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from support import applicants, like
from theories import some_worlds
from xgboost import XGBClassifier

import suffice

GRID = pd.DataFrame(itertools.product(range(9), repeat=3), columns=list("abc"))
MODELS = {
    "xgboost": lambda: XGBClassifier(n_estimators=6),
    "forest": lambda: RandomForestClassifier(4, random_state=0),
    "linear": LogisticRegression,
}


def fitted(family, seed):
    rng = np.random.default_rng(seed)
    sample = pd.DataFrame(rng.uniform(0, 8, (150, 3)), columns=list("abc"))
    score = sample @ rng.normal(size=3) + rng.normal(size=150)
    return MODELS[family]().fit(sample, (score > score.median()).astype(int))


def within(change, rows, row):
    """The rows that keep all but the changed features, and lie in their ranges."""
    inside = np.ones(len(rows), bool)
    for name, column in rows.items():
        span = change.ranges.get(name, [row[name]])
        if isinstance(span, list):
            inside &= column.isin([v for v in span if v == v]) | (column.isna() & pd.isna(span).any())
        else:
            inside &= column.between(-np.inf if span[0] is None else span[0], np.inf if span[1] is None else span[1])
    return inside.to_numpy()


def random_offers(rng, row):
    options, allowed = {"limits": {}, "steps": {}, "change": rng.sample("abc", rng.randint(2, 3))}, True
    for name, column in GRID.items():
        low, high, kind = rng.choice([None, 1, 2.5, 4]), rng.choice([None, 4, 6.5]), rng.randrange(4)
        fine = pd.Series(name in options["change"], GRID.index)
        if kind == 0:
            options["limits"][name] = set(rng.sample(range(9), 4))
            fine &= column.isin(options["limits"][name])
        elif kind < 3:
            options["limits"][name] = (low, high)
            fine &= column.between(low or 0, high or 8)
        if kind > 1 and rng.random() < 0.7:
            options["steps"][name] = rng.choice([2, 3])
            fine &= column % options["steps"][name] == 0
        allowed &= (fine | (column == row[name])).to_numpy()
    return options, allowed


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", MODELS)
def test_limits_steps_margins_and_options_agree_with_brute_force(family, seed):
    model, rng, extra = (
        fitted(family, seed),
        random.Random(seed),
        ["a >= 0", "a + 2 * b <= 18", "a <= 3 or c < 6"][seed],
    )
    explainer = suffice.Explainer(model, [*(f"0 <= {name} <= 8" for name in GRID), extra], GRID, missing=False)
    chances, classes, feasible = model.predict_proba(GRID)[:, 1], model.predict(GRID), GRID.eval(extra).to_numpy()
    found = 0
    for number in rng.choices(np.flatnonzero(feasible), k=6):
        row, margin = GRID.iloc[number], rng.choice([0, 0, 0.2])
        options, offered = random_offers(rng, row)
        good = feasible & (classes != classes[number]) & (abs(chances - 0.5) >= margin)
        moves = (GRID - row).abs()[offered & good]
        for distance in ("count", "scaled"):
            listing = explainer.all_why_not(row, distance=distance, margin=margin, **options)
            left, first = moves, explainer.why_not(row, distance=distance, margin=margin, **options)
            assert first == next(iter(listing), None)
            for change in listing:
                if not len(moves):  # the grid has no change, so only a fraction can be one
                    assert not change.typical and any(value % 1 for value in change.changes.values())
                    break
                count = (left > 0).sum(axis=1) * (distance == "count")
                assert change.optimal and (distance == "scaled" or len(change.features) == count.min())
                assert change.scaled_distance == pytest.approx(left[count == count.min()].sum(axis=1).min() / 8)
                [at] = np.flatnonzero((pd.Series(change.example) == GRID).all(axis=1))
                assert offered[at] and within(change, GRID, row)[at] and good[within(change, GRID, row)].all()
                assert (change.score.value, change.score.cut) == (pytest.approx(chances[at]), 0.5)
                left, found = left[~(left[list(change.features)] > 0).all(axis=1)], found + 1
            assert not len(left)
    assert found >= 3


@pytest.mark.parametrize("family", ["xgboost", "softmax", "rules", "lightgbm", "linear", "network", "binarised"])
def test_every_row_in_the_ranges_is_feasible_and_gets_the_class(family):
    seen = 0
    for world, explainer, rng in some_worlds(family, range(50, 56)):
        for number in rng.choices(np.flatnonzero(world.feasible), k=3):
            row = world.rows.iloc[number]
            for change in explainer.all_why_not(row, reportable=rng.random() < 0.7):
                inside, seen = within(change, world.rows, row), seen + 1
                assert inside[world.locate(change.example)] and tuple(change.ranges) == change.features
                assert world.feasible[inside].all() and (world.classes[inside] == change.outcome).all()
    assert seen


@pytest.mark.parametrize("model", [XGBClassifier(n_estimators=20), LogisticRegression(max_iter=3000)], ids=type)
def test_predict_agrees_at_both_ends_of_every_range(model):
    frame, refused = applicants()
    frame["debt"] = frame.debt / 41
    explainer, wide = suffice.Explainer(model.fit(frame, refused), data=frame), 0
    for number, distance in itertools.product(range(8), ("count", "scaled")):
        change = explainer.why_not(frame.iloc[number], change=["income", "debt"], distance=distance)
        ends = [(-1e9 if low is None else low, 1e9 if high is None else high) for low, high in change.ranges.values()]
        rows = [change.example | dict(zip(change.ranges, own, strict=True)) for own in itertools.product(*ends)]
        assert (model.predict(like([change.example, *rows], frame)) == change.outcome).all()
        wide += all(low < high for low, high in ends)
    assert wide >= 12


def test_a_change_reads_as_a_letter_would_put_it(loans):
    explainer = suffice.Explainer(loans.model, loans.constraints, loans.data, labels=loans.labels)
    change = explainer.why_not(loans.data.iloc[5], change=["income", "debt_ratio"])
    assert change.changes == {"income": 31500, "debt_ratio": 0.45} and change.ranges["debt_ratio"][1] == 0.45999
    assert "income from 31,500" in change.advice and change.advice.endswith("to 0.45")
    record = json.loads(json.dumps(change.to_dict()))
    assert record["ranges"]["income"][0] == 31500 and record["score"]["value"] == change.score.value
    assert pickle.loads(pickle.dumps(change)) == change


def test_limits_bind_new_values_alone_and_steps_are_exact_decimals():
    model = suffice.Rules([("term <= 50 and rate >= 0.26", "yes")], default="no", features=["term", "rate"])
    explainer = suffice.Explainer(model)
    change = explainer.why_not([72, 0.1], limits={"term": (12, 60)}, steps={"term": 12, "rate": 0.1})
    assert change.changes == {"term": 48, "rate": 0.3} and change.ranges == {"term": (12, 48), "rate": (0.3, None)}
    assert "term from 12 up to 60, term in steps of 12" in change.space
    assert explainer.why_not([6, 0.1], limits={"term": (12, 60)}).features == ("rate",)
    assert explainer.why_not([72, 0.1], limits={"term": (51, None)}) is None
    assert explainer.why_not([72, 0.1], change=[]) is None
    assert explainer.why_not([np.nan, 0.3], limits={"term": {36, 60}}).ranges == {"term": (36, 36)}


def test_limits_beyond_the_data_are_met_by_values_unlike_it():
    frame, refused = applicants()
    explainer = suffice.Explainer(LogisticRegression(max_iter=3000).fit(frame, refused), data=frame)
    row = frame[(frame.income < 20_000) & (frame.debt > 20)].iloc[0]
    change = explainer.why_not(row, change="income", limits={"income": (500_000, None)})
    assert change.changes == {"income": 500_000} and not change.typical and change.ranges["income"][1] is None


def test_a_limit_beyond_the_data_is_searched_even_where_more_is_worse():
    frame = pd.DataFrame({"x": [*np.linspace(0, 10, 60), *[np.nan] * 30]})
    model = make_pipeline(SimpleImputer(add_indicator=True), LogisticRegression(C=100))
    model.fit(frame, [1] * 50 + [1, 0, 1, 1, 1, 1, 0, 1, 1, 1] + [0] * 30)
    assert model[-1].coef_[0, 0] < 0 and model.predict(pd.DataFrame({"x": [10.5]}))[0] == 1
    explainer = suffice.Explainer(model, data=frame)
    for options in ({"limits": {"x": (10.5, None)}}, {"limits": {"x": (1, None)}, "steps": {"x": 10.5}}):
        assert explainer.why_not([np.nan], **options).changes == {"x": 10.5}


def test_ordered_categories_rise_and_fall():
    levels = ["none", "school", "college", "doctor"]
    rules = suffice.Rules([("degree != 'school'", 1)], default=0, features=["degree"])
    data = pd.DataFrame({"degree": pd.Categorical(levels * 5, levels, ordered=True)})
    ordered, plain = suffice.Explainer(rules, data=data), suffice.Explainer(rules, data=data.astype(str))
    for ask in (ordered.why_not, lambda row, **options: plain.why_not(row, orders={"degree": levels}, **options)):
        change = ask(["school"], only_rise="degree")
        assert change.changes == {"degree": "college"} and change.ranges == {"degree": ["college", "doctor"]}
        assert ask(["school"], only_fall="degree").ranges == {"degree": ["none"]}
        assert ask(["college"], only_rise="degree") is None
        assert ask(["school"], limits={"degree": ("school", "college")}).ranges == {"degree": ["college"]}
    assert plain.why_not(["school"], limits={"degree": ["doctor"]}).changes == {"degree": "doctor"}
    with pytest.raises(suffice.SufficeError, match="lacks 'doctor'"):
        plain.why_not(["school"], orders={"degree": levels[:3]})


def test_an_order_over_categories_too_rare_to_be_listed_is_refused_and_never_called_impossible():
    polars = pytest.importorskip("polars")
    data = polars.DataFrame({"grade": polars.Series(list("abc"), dtype=polars.Enum(list("cba")))})
    rules = suffice.Rules([("grade != 'b'", 1)], default=0)
    with pytest.raises(suffice.SufficeError, match="in a constraint"):
        suffice.Explainer(rules, data=data).why_not(["b"], only_rise="grade", orders={"grade": list("cba")})
    with pytest.raises(suffice.SufficeError, match="neither rise nor fall"):
        suffice.Explainer(rules, data=data).why_not(["b"], only_rise="grade")
    listed = suffice.Explainer(rules, ["grade in {'a', 'b', 'c'}"], data)
    assert listed.why_not(["b"], only_rise="grade").ranges == {"grade": ["a"]}


def test_a_group_of_dummies_changes_as_one():
    home = pd.Series(["own", "rent", "van"] * 20)
    frame = pd.get_dummies(home, "home", dtype=float).assign(age=np.arange(60.0))
    explainer = suffice.Explainer(DecisionTreeClassifier().fit(frame, home == "own"), data=frame)
    for name in ("home", "home_own"):
        change = explainer.why_not(frame.iloc[1], change=name, only_rise="home_own", limits={"home_van": (0, 0)})
        assert change.typical and change.ranges == {"home_own": [1], "home_rent": [0]}
    assert explainer.why_not(frame.iloc[1], fixed="home") is None


def test_a_margin_counts_from_the_threshold_and_is_refused_where_it_means_nothing():
    data = pd.DataFrame([(x, i < x) for x in range(11) for i in range(10)], columns=["x", "y"])
    model = DecisionTreeClassifier().fit(data[["x"]], data.y)
    explainer = pickle.loads(pickle.dumps(suffice.Explainer(model, data=data[["x"]], threshold=0.55)))
    assert [explainer.why_not([x], margin=0.2).changes["x"] for x in (0, 10)] == [8, 3]
    short = explainer.why_not([6], to=True, margin=0.2)
    assert (short.prediction, short.changes, short.score.before, short.score.cut) == (True, {"x": 8}, 0.6, 0.55)
    with pytest.raises(suffice.SufficeError, match="smaller margin"):
        explainer.why_not([0], margin=0.5)
    with pytest.raises(suffice.SufficeError, match="two classes"):
        suffice.Explainer(suffice.Rules([("x > 1", 1)], default=0)).why_not([0], margin=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"change": ["incme"]}, "Did you mean 'income'"),
        ({"limits": [1, 2]}, "limits maps feature names"),
        ({"limits": {"age": 3}}, r"needs \(low, high\)"),
        ({"limits": {"age": (1, 2, 3)}}, r"needs \(low, high\)"),
        ({"limits": {"age": ("a", np.nan)}}, r"needs \(low, high\)"),
        ({"limits": {"age": (10**400, None)}}, r"needs \(low, high\)"),
        ({"limits": {"age": (60, 20)}}, "low end above"),
        ({"limits": {"housing": ["tenat"]}}, "Did you mean 'tenant'"),
        ({"steps": {"age": 0}}, "above 0"),
        ({"steps": {"housing": 2}}, "holds categories"),
        ({"steps": {"age": 2}, "limits": {"age": {20}}}, "both steps and a set"),
        ({"orders": {"age": [1]}}, "its own order"),
        ({"margin": -0.1}, "margin is a number"),
    ],
)
def test_bad_options_are_refused(loans, options, message):
    with pytest.raises(suffice.SufficeError, match=message):
        suffice.Explainer(loans.model, data=loans.data[:50]).why_not(loans.data.iloc[0], **options)
