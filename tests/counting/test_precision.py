"""Precision and notices, against brute force and closed forms."""

import importlib.util
import itertools
import math
import random
import subprocess
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from support import example_4, flags_explainer, subsets
from worlds import FAMILIES, MORE_FAMILIES, make_world

import suffice
from suffice.counting import clauses, estimates
from suffice.counting.measure import Measure

SPACES = ("all", "feasible", "nearby", "data")
needs_counter = pytest.mark.skipif(importlib.util.find_spec("pyganak") is None, reason="pyganak is not installed")


def truth(world, number, names, over, share=0.5):
    reference = world.reference(number)
    rows = np.array(sorted(reference.coverage(frozenset(names), constrained=over != "all")))
    if over == "nearby":
        rows = rows[(~reference.agrees[rows]).sum(axis=1) <= share * world.rows.shape[1]]
    return Fraction(int((world.classes[rows] == reference.label).sum()), len(rows))


def cases(family, seeds, each):
    for seed in range(seeds):
        if (world := make_world(seed, family)) is not None:
            rng, explainer = random.Random(seed), world.explainer()
            for number in rng.choices(np.flatnonzero(world.feasible).tolist(), k=each):
                yield world, explainer, number, rng.sample(list(world.rows), rng.randint(0, 2))


def limit(monkeypatch, **limits):
    """Makes small spaces count as large."""
    estimate = estimates.estimate
    monkeypatch.setattr(
        "suffice.counting.spaces.estimate", lambda m, settings: estimate(m, replace(settings, **limits))
    )


def flags(count):
    return [f"f{n}" for n in range(count)]


@pytest.mark.parametrize("family", FAMILIES + MORE_FAMILIES)
def test_exact_counts_equal_brute_force(family):
    methods = set()
    for world, explainer, number, names in cases(family, 6 if family in FAMILIES else 3, 3):
        for over in SPACES:
            found, expected = (
                explainer.precision(world.rows.iloc[number], names, over),
                truth(world, number, names, over),
            )
            assert found.fraction == expected and found.low == found.value == found.high == float(expected)
            assert found.sufficient == (truth(world, number, names, "all" if over == "all" else "feasible") == 1)
            methods.add(found.method)
    assert methods - {"proof"} == {"enumeration", "data"}


@pytest.mark.parametrize(
    ("family", "limits", "method"),
    [
        ("tree", {"listed": 0}, "exact counting"),
        ("rules", {"listed": 0}, "exact counting"),
        ("forest", {"work": 0}, "enumeration"),
    ],
)
def test_other_exact_ways_equal_brute_force(monkeypatch, family, limits, method):
    limit(monkeypatch, **limits)
    methods = set()
    for world, explainer, number, names in cases(family, 25, 2):
        for over in SPACES[:3]:
            found = explainer.precision(world.rows.iloc[number], names, over, share=0.7)
            assert found.fraction == truth(world, number, names, over, 0.7)
            methods.add(found.method)
    assert methods == {"proof", method}


@needs_counter
@pytest.mark.parametrize("family", ["tree", "rules"])
def test_the_counter_equals_brute_force(monkeypatch, family):
    monkeypatch.setattr(estimates, "_count", lambda *_: None)
    counted = 0
    for index, (world, explainer, number, names) in enumerate(cases(family, 12, 1)):
        over = SPACES[index % 3]
        found = explainer.precision(world.rows.iloc[number], names, over, method="exact")
        assert found.fraction == truth(world, number, names, over)
        counted += found.method == "exact counting"
    assert counted >= 4


@pytest.mark.parametrize("way", ["enumeration", "exact counting", pytest.param("counter", marks=needs_counter)])
def test_numbers_follow_the_data(monkeypatch, way):
    """The measure is the product of the columns, so brute force is a cross join."""
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.choice([0.5, 1.5, 2.5, 7.25, np.nan], 14), "y": rng.normal(size=14).round(1)})
    data["n"] = rng.integers(0, 3, 14)
    model = DecisionTreeClassifier(random_state=0).fit(data, rng.integers(0, 2, 14))
    explainer = suffice.Explainer(model, ["n is integer", "0 <= n <= 6", "x > 2 -> n <= 4"], data)
    rows = pd.DataFrame(itertools.product(data.x, data.y, range(7)), columns=list(data))
    rows = rows[~((rows.x > 2) & (rows.n > 4))]
    row = data[data.y > -0.25].iloc[0]
    agrees = model.predict(rows) == model.predict(row.to_frame().T)
    if way == "counter":
        monkeypatch.setattr(estimates, "_count", lambda *_: None)
    elif way == "exact counting":
        limit(monkeypatch, listed=0)
    for rule in ("y > -0.25", "y > -0.25 or n >= 5", "n <= 3 and y != 0.123"):
        met = rows.eval(rule).to_numpy()
        found = explainer.precision(row, rule, method="exact")
        assert found.fraction == Fraction(int(agrees[met].sum()), int(met.sum())) < 1
        assert found.method == ("enumeration" if way == "enumeration" else "exact counting")
        assert "x, y as in the data" in found.measure


@pytest.mark.parametrize(
    ("last", "method"),
    [
        (LogisticRegression(), "sampling"),
        (MLPClassifier((3,), solver="lbfgs", random_state=0, max_iter=500), "sampling"),
        (DecisionTreeClassifier(max_depth=4, random_state=0), "exact counting"),
    ],
    ids=["linear", "network", "tree"],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_pipelines_over_continuous_columns(monkeypatch, last, method):
    """`n` has no bounds, so it follows the data although a linear model takes a range from there."""
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"x": rng.normal(size=24).round(1), "n": rng.choice([0, 0, 0, 1, 9], 24)})
    data["colour"], data["y"] = rng.choice(["red", "red", "green", "blue"], 24), rng.normal(size=24).round(1)
    encoder = make_column_transformer((OneHotEncoder(), ["colour"]), remainder=StandardScaler())
    model = make_pipeline(encoder, last).fit(data, data.x + data.y + data.n / 4 + (data.colour == "red") > 1)
    explainer, row = suffice.Explainer(model, ["n is integer"], data), data.iloc[0]
    rows = pd.DataFrame(itertools.product(data.x, data.n, ["red", "green", "blue"], data.y), columns=list(data))
    agrees = model.predict(rows) == model.predict(data[:1])
    asked = [(["colour"], "feasible", rows.colour == row.colour), ("y > -9 and x != 7", "all", rows.y > -9)]
    if method == "sampling":  # where any change of a number counts
        asked.append(([], "nearby", (rows != row).sum(axis=1) <= 2))
    expected = [Fraction(int(agrees[met].sum()), int(met.sum())) for _, _, met in asked]
    assert [explainer.precision(row, given, over).fraction for given, over, _ in asked] == expected
    notice = explainer.notice(row, 1, "feasible")
    assert notice.precision.fraction == max(explainer.precision(row, [n]).fraction for n in notice.reason.features)
    limit(monkeypatch, listed=0)
    for (given, over, _), share in zip(asked, expected, strict=True):
        found = explainer.precision(row, given, over, delta=1e-5)
        assert found.method == method and found.low <= float(share) <= found.high < 1


@pytest.mark.parametrize("learner", ["DecisionSetClassifier", "DecisionListClassifier", "OptimalTreeClassifier"])
def test_learned_models(monkeypatch, learner):
    rows = pd.DataFrame(itertools.product([0, 1], repeat=4), columns=flags(4))
    model = getattr(suffice, learner)().fit(rows, rows.f0 & rows.f1 | rows.f2)
    explainer = suffice.Explainer(model, [f"{name} in {{0, 1}}" for name in rows])
    classes = model.predict(rows)
    limit(monkeypatch, listed=0)
    found = explainer.precision([1, 1, 0, 0], ["f0"])
    assert (found.method, found.value) == ("exact counting", np.mean(classes[rows.f0 == 1] == classes[12]))
    assert explainer.audit([1, 1, 0, 0], ["f0"]).added == ("f1",)


def test_sums_of_numbers():
    rng = np.random.default_rng(2)
    data = pd.DataFrame(rng.integers(0, 12, (30, 3)) / 10, columns=list("abc"))
    explainer = suffice.Explainer(suffice.Rules([("a + b <= 0.9", 1)], 0, list("abc")), ["b + c <= 1.3"], data)
    a, b, c = np.meshgrid(*(np.rint(data[name] * 10) for name in data))
    expected = Fraction(int(((a + b <= 9) & (b + c <= 13)).sum()), int((b + c <= 13).sum()))
    row = data[(data.a + data.b < 0.8) & (data.b + data.c < 1.2)].iloc[0]
    assert explainer.precision(row, []).fraction == expected
    sampled = explainer.precision(row, [], method="sampling")
    assert sampled.low < expected < sampled.high


def test_whole_numbers_too_many_to_list():
    constraints = [line for name in "ab" for line in (f"{name} is integer", f"0 <= {name} < 1000000")]
    found = suffice.Explainer(suffice.Rules([("a + b < 500000", 1)]), constraints).precision([1, 2], [])
    assert found.method == "sampling" and found.low < 500_000 * 500_001 / 2 / 10**12 < found.high < found.low + 0.02


def test_large_spaces_are_counted_exactly():
    names = flags(60)
    majority = flags_explainer(f"{' + '.join(names)} >= 30", names)
    found = majority.precision([1] * 60, names[:5])
    assert found.method == "exact counting"
    assert found.fraction == Fraction(sum(math.comb(55, n) for n in range(25, 56)), 2**55)
    nearby = majority.precision([1] * 60, names[:5], "nearby", share=0.55)
    assert nearby.fraction == Fraction(*(sum(math.comb(55, n) for n in range(most + 1)) for most in (30, 33)))
    tied = example_4(41).precision([1] * 41, ["f1"])
    assert tied.fraction == Fraction(sum(math.comb(39, n) for n in range(19, 40)), 2**39)


def test_almost_all_is_not_printed_as_all():
    found = flags_explainer(" or ".join(flags(70)), flags(70)).precision([1] * 70, [])
    assert found.fraction == 1 - Fraction(1, 2**70) and found.value < 1 and found.sufficient is False
    assert "almost 100%" in str(found)


def test_rare_feasible_rows_are_drawn_directly():
    """One row in 10^11 meets a one-hot constraint over 42 columns."""
    names = flags(42)
    rows = pd.DataFrame(np.eye(42), columns=names)
    model = RandomForestClassifier(2, bootstrap=False, random_state=0).fit(rows, np.arange(42) % 3 == 0)
    explainer = suffice.Explainer(model, [*(f"{name} in {{0, 1}}" for name in names), f"{' + '.join(names)} == 1"])
    assert explainer.precision(rows.iloc[0], []).fraction == Fraction(1, 3)
    sampled = explainer.precision(rows.iloc[0], [], method="sampling")
    assert sampled.rows == 20_000 and sampled.low < 1 / 3 < sampled.high


@pytest.mark.parametrize("work", [0, 10**5])
def test_sampled_bounds_hold_at_their_rate(monkeypatch, work):
    limit(monkeypatch, work=work)
    misses, errors = [], []
    for index, (world, explainer, number, names) in enumerate(cases("rules", 40, 3)):
        over = SPACES[index % 3]
        expected = truth(world, number, names, over)
        for seed in range(4) if expected < 1 else ():
            options = {"method": "sampling", "samples": 1000, "delta": 0.1, "seed": 4 * index + seed}
            found = explainer.precision(world.rows.iloc[number], names, over, **options)
            misses.append(not found.low <= expected <= found.high)
            errors.append((found.value - expected) / math.sqrt(expected * (1 - expected) / 1000))
    assert len(misses) > 150
    assert 0.02 < np.mean(misses) < 0.1 + 2 * math.sqrt(0.09 / len(misses))
    assert 0.8 < np.std(errors) < 1.2 and abs(np.mean(errors)) < 0.25


def network(inputs, hidden, seed):
    rng = np.random.default_rng(seed)
    weights = [rng.choice([-1, 0, 1], (hidden, inputs)), rng.choice([-1, 1], (1, hidden))]
    return suffice.BinarisedNetwork(weights, [rng.integers(-2, 3, hidden), [0]], flags(inputs))


@needs_counter
def test_approximate_bounds_hold_at_their_rate():
    rows = np.array(list(itertools.product([0, 1], repeat=12)))
    misses, inexact = 0, 0
    for seed in range(12):
        model = network(12, 3, seed)
        explainer, classes = suffice.Explainer(model), model.predict(rows)
        expected = Fraction(int((classes[:2048] == classes[0]).sum()), 2048)
        found = explainer.precision(rows[0], ["f0"], method="approximate", epsilon=0.5, delta=0.2, seed=seed)
        assert (found.method, found.epsilon, found.confidence, found.exact) == ("approximate counting", 0.5, 0.8, False)
        assert found.high <= 1.5**2 * found.low + 1e-9 and found.low <= found.value <= found.high
        misses += not found.low <= expected <= found.high
        inexact += found.value != expected
        assert explainer.precision(rows[0], ["f0"]).fraction == expected
    assert misses <= 0.2 * 12 and inexact


@needs_counter
def test_the_counter_takes_over_where_samples_see_nothing(monkeypatch):
    monkeypatch.setattr(estimates, "_COUNTER_SECONDS", math.inf)
    model = suffice.BinarisedNetwork([np.ones((1, 24)), [[1]]], [[20], [0]], flags(24))  # class 1 from two ones up
    found = suffice.Explainer(model).precision([1] * 24, [])
    assert found.method == "approximate counting" and found.low <= 1 - 25 / 2**24 <= found.high < 1


@needs_counter
def test_the_counter_is_stopped(monkeypatch):
    children = []

    class Watched(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            children.append(self)

    explainer = suffice.Explainer(network(70, 21, 0))
    monkeypatch.setattr(subprocess, "Popen", Watched)
    found = explainer.precision([1] * 70, [], method="exact", time_limit=2)
    assert (found.value, found.low, found.high, found.complete) == (None, 0, 1, False)
    assert "time ran out" in str(found) and all(child.poll() is not None for child in children)


def test_without_the_counter(monkeypatch):
    monkeypatch.setattr(clauses, "installed", lambda: False)
    explainer = suffice.Explainer(suffice.BinarisedNetwork([np.ones((1, 24)), [[1]]], [[20], [0]], flags(24)))
    found = explainer.precision([1] * 24, [])
    assert (found.method, found.value, found.sufficient) == ("sampling", 1, False) and found.low < 1
    assert "Not sufficient all the same" in str(found)
    with pytest.raises(suffice.SufficeError, match="pyganak"):
        explainer.precision([1] * 24, [], method="approximate")


def test_no_time_gives_no_figure(loans):
    explainer = suffice.Explainer(loans.model, loans.constraints, loans.data)
    for over in SPACES:
        found = explainer.precision(loans.data.iloc[0], ["income"], over, time_limit=0)
        assert (found.value, found.low, found.high, found.complete, found.sufficient) == (None, 0, 1, False, None)
        notice = explainer.notice(loans.data.iloc[0], 2, over, time_limit=0)
        assert not (notice.complete or notice.sufficient or notice.best) and "Not proved sufficient" in str(notice)


def test_a_row_unlike_the_data_has_weight():
    data = pd.DataFrame({"x": [1.0, 2.0, 3.0], "y": [1.0, 2.0, 8.0]})
    explainer = suffice.Explainer(suffice.Rules([("x > 10 and y < 5", 1)]), data=data)
    assert explainer.precision([11, 1], ["x"]).fraction == Fraction(2, 3)
    assert explainer.precision([11, 1], [], "nearby", share=0).fraction == 1
    none = explainer.precision([11, 1], ["x"], "data")
    assert (none.value, none.rows, none.complete) == (None, 0, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "how to weigh the values of .*'debt_ratio'. Give data"),
        ({"over": "data"}, "needs data"),
        ({"over": "near"}, "Did you mean 'nearby'"),
        ({"over": "nearby", "share": 50}, "share is a number from 0 to 1"),
        ({"method": "approximate"}, "takes only rules, single trees and binarised networks"),
        ({"samples": 0}, "samples is a whole number"),
        ({"delta": float("nan")}, "delta is a number"),
    ],
)
def test_clear_errors(loans, options, message):
    with pytest.raises(suffice.SufficeError, match=message):
        suffice.Explainer(loans.model, loans.constraints).precision(loans.data.iloc[0], ["age"], **options)


@pytest.mark.parametrize("family", ["soft forest", "rules", "linear", "binarised"])
def test_notices_are_the_best_choice(family):
    cut = 0
    for index, (world, explainer, number, _) in enumerate(cases(family, 12, 3)):
        over, most = SPACES[index % 3], index % 4 // 3 + 1
        notice = explainer.notice(world.rows.iloc[number], most, over)
        choices = [names for names in subsets(notice.reason.features) if len(names) <= most]
        assert frozenset(notice.features) in choices and notice.best
        best = max(truth(world, number, names, over) for names in choices if names or not notice.features)
        assert notice.precision.fraction == truth(world, number, notice.features, over) == best
        assert (
            notice.sufficient
            == (len(notice.reason.features) <= most)
            == ("Proved" in str(notice) or not notice.features)
        )
        singles = [truth(world, number, [name], over) for name in notice.features]
        assert singles == sorted(singles, reverse=True)
        cut += not notice.sufficient
    assert cut >= 4


def test_a_value_that_no_other_row_has_is_no_notice():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"amount": rng.normal(size=200), "late": rng.integers(0, 2, 200)})
    model = LogisticRegression().fit(data, data.amount + 2 * data.late > 1)
    row = data[(data.late == 1) & data.amount.between(-0.5, 0.5)].iloc[0]
    notice = suffice.Explainer(model, data=data).notice(row, 1, "data")
    assert notice.reason.features == ("amount", "late") and notice.features == ("late",)
    assert notice.precision.value == model.predict(data[data.late == 1]).mean()


def test_a_sampled_notice_finds_the_weighty_features():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(0, 2, (3000, 22)), columns=flags(22))
    weights = np.r_[np.ones(18), 3, 4, 5, 6]
    model = xgboost.XGBClassifier(n_estimators=150, max_depth=1, learning_rate=1).fit(rows, rows @ weights > 24)
    explainer = suffice.Explainer(model, [f"{name} in {{0, 1}}" for name in rows])
    notice = explainer.notice([1] * 22, 3, reason=flags(22)[6:])
    assert notice.features == ("f21", "f20", "f19") and not notice.sufficient and not notice.best
    assert notice.precision == explainer.precision([1] * 22, notice.features)
    with pytest.raises(suffice.SufficeError, match="not sufficient"):
        explainer.notice([1] * 22, reason=["f0"])


def test_no_clause_is_written_for_the_counter_past_the_deadline(monkeypatch):
    explainer = suffice.Explainer(suffice.Rules([("a and b", 1)], default=0))
    decision = explainer.problem.instance({"a": 1, "b": 1}, True, None)
    monkeypatch.setattr(clauses.subprocess, "run", lambda *args, **kwargs: pytest.fail("It was started."))
    with pytest.raises(suffice.Undecided):
        clauses.weigh(Measure(decision.question(), None, [], None), 0.8, 0.01, 0, deadline=0.0)
