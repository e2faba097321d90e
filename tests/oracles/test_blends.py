"""The search for blends of trees, and of trees with linear models, against `predict` on every row of a grid."""

import gc
import itertools
import math
import random
import weakref
from functools import cache

import numpy as np
import pandas as pd
import pytest
import xgboost
from oracles.needles import check_needles
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import suffice
from suffice import _native
from suffice.oracles import trees
from suffice.space import Interval

pytestmark = pytest.mark.filterwarnings("ignore")

GRID = pd.DataFrame(itertools.product([0, 1, 2, 3, 4, 5], repeat=4), columns=list("abcd"), dtype=float)
DOMAINS = [f"{name} is integer and 0 <= {name} <= 5" for name in GRID]
TIES = {
    "none": ([], np.ones(len(GRID), bool)),
    "clauses": (["a > 2 -> b < 3", "c == 1 <-> d >= 4"], GRID.eval("(~(a > 2) | (b < 3)) & ((c == 1) == (d >= 4))")),
    "linear": (["a + b <= c + 4"], GRID.eval("a + b <= c + 4")),
}


def boosted(trees=15):
    return xgboost.XGBClassifier(n_estimators=trees, max_depth=3, n_jobs=1)


def forest(seed=0, **settings):
    return ensemble.RandomForestClassifier(6, random_state=seed, **settings)  # an even number, so that votes tie


def named(*members):
    return [(f"m{at}", member) for at, member in enumerate(members)]


def contrary(rows, labels):
    """A stack whose last step holds some members against the class."""
    model = ensemble.StackingClassifier(named(boosted(), forest(), LinearSVC(), forest(1)), cv=2).fit(rows, labels)
    model.final_estimator_.coef_, model.final_estimator_.intercept_ = np.array([[5, -1.5, -0.7, 1]]), np.array([-2.2])
    return model


def stacked_votes(rows, labels):
    model = ensemble.StackingClassifier(named(forest(), forest(1), boosted()), cv=2, stack_method="predict")
    last = model.fit(rows, labels).final_estimator_
    last.coef_, last.intercept_ = np.array([[-1.0, 1.1, 1.2]]), np.array([-1.15])
    return model


MODELS = {
    "sigmoid folds": CalibratedClassifierCV(boosted(), cv=3).fit,
    "isotonic forests": CalibratedClassifierCV(forest(), method="isotonic", cv=3).fit,
    "forests that tie": ensemble.VotingClassifier(named(forest(), forest(1)), voting="soft").fit,
    "hard": ensemble.VotingClassifier(named(forest(), forest(1), forest(2, min_samples_leaf=3), boosted())).fit,
    "hard, mixed": ensemble.VotingClassifier(named(forest(), LinearSVC(), boosted())).fit,
    "soft, mixed": ensemble.VotingClassifier(
        named(LogisticRegression(), boosted(), LogisticRegression(C=0.002), forest()), voting="soft"
    ).fit,
    "no weight": ensemble.VotingClassifier(named(boosted(), forest()), voting="soft", weights=[1, 0]).fit,
    "contrary": contrary,
    "stacked votes": stacked_votes,
}


@cache
def fitted(name):
    rows = GRID.sample(300, random_state=0)
    noise = np.random.default_rng(0).normal(size=len(rows))
    return MODELS[name](rows, (rows.a - rows.b + (rows.c % 2) * (rows.d - 2) + 2 * noise > 1) * 1)


@pytest.mark.parametrize("name", MODELS)
def test_find_agrees_with_predict_on_every_row_of_a_box(monkeypatch, name):
    model, rng, outcomes = fitted(name), random.Random(0), set()
    predicted, points = model.predict(GRID), GRID.to_numpy()
    ways = [(1, trees.MASK_BUDGET), (10**9, trees.MASK_BUDGET), (trees.QUICK_STEPS, 0)]
    for (tie, (lines, feasible)), (quick, budget) in zip(TIES.items(), rng.sample(ways, 3), strict=True):
        monkeypatch.setattr(trees, "QUICK_STEPS", quick)
        monkeypatch.setattr(trees, "MASK_BUDGET", budget)
        problem = suffice.Explainer(model, [*DOMAINS, *lines], missing=False).problem
        assert [problem.oracle.reading.classify(tuple(row)) for row in points[::23]] == list(predicted[::23])
        search = problem.oracle.search((0.0,) * 4)
        for _ in range(20 if tie == "linear" else 80):
            box, inside, label = [None] * 4, np.array(feasible), rng.randrange(2)
            for position in rng.sample(range(4), rng.randint(2, 4)):
                low = rng.randrange(6)
                span = box[position] = Interval(low, low + rng.choice([0, 0, 1, 2]))
                inside &= (points[:, position] >= span.low) & (points[:, position] <= span.high)
            matching = points[inside & (predicted == label)]
            settled, found = search.attempt(box, (label,), math.inf, 5) if rng.random() < 0.3 else (False, None)
            found = found if settled else search.find(box, (label,), math.inf)
            assert (found is not None) == bool(len(matching)), (tie, box, label)
            assert found is None or (matching == found).all(axis=1).any(), (tie, box, label)
            outcomes.add((label, found is None))
    assert len(outcomes) == 4


@pytest.mark.parametrize("name", ["sigmoid folds", "soft, mixed", "contrary", "no weight"])
@pytest.mark.parametrize(("quick", "budget"), [(1, trees.MASK_BUDGET), (10**9, 0)])
def test_the_one_row_of_a_class_in_a_box_is_found(monkeypatch, name, quick, budget):
    monkeypatch.setattr(trees, "QUICK_STEPS", quick)
    monkeypatch.setattr(trees, "MASK_BUDGET", budget)
    model = fitted(name)
    shares = model.predict_proba(GRID)[:, 1].astype(float)
    threshold = np.sort(shares)[-100] - 1e-5  # so that some row wins by less than a step of the staircase
    problem = suffice.Explainer(model, DOMAINS, threshold=threshold, missing=False).problem
    check_needles(problem, GRID.to_numpy(), shares > threshold, abs(shares - threshold), random.Random(0), 100)


def test_cells_that_only_a_linear_member_tells_apart_are_all_weighed():
    model = ensemble.VotingClassifier(
        named(
            make_pipeline(make_column_transformer(("passthrough", ["a", "b"])), forest(max_depth=4)),
            make_pipeline(KBinsDiscretizer(6, strategy="uniform"), LogisticRegression()),
        ),
        voting="soft",
    ).fit(GRID, GRID.a - GRID.b + 3 * (GRID.c % 3) - 2 * (GRID.d % 2) > 4)
    problem, shares = suffice.Explainer(model, DOMAINS, missing=False).problem, model.predict_proba(GRID)[:, 1]
    check_needles(problem, GRID.to_numpy(), shares > 0.5, abs(shares - 0.5), random.Random(0), 60)


def test_a_linear_member_is_searched_inside_the_cells_of_the_trees():
    model = fitted("soft, mixed")
    explainer, line = suffice.Explainer(model, data=GRID), np.linspace(0, 5, 5001)
    crossed = 0
    for row in GRID.sample(12, random_state=1).to_dict("records"):
        classes = model.predict(pd.DataFrame(row | {"a": line}))
        search = explainer.problem.oracle.search(tuple(row.values()))
        rest = [Interval(row[name], row[name]) for name in "bcd"]
        for edge in np.flatnonzero(np.diff(classes))[:1].tolist():
            other, crossed = (1 - int(classes[0]),), crossed + 1
            assert search.find([Interval(0.0, line[edge]), *rest], other, math.inf) is None
            assert line[edge] < search.find([Interval(0.0, line[edge + 1]), *rest], other, math.inf)[0]
    assert crossed > 3


def test_a_gap_between_cells_that_share_a_leaf_hides_no_row():
    rows = GRID[["a", "b", "c"]].drop_duplicates()
    binned = make_pipeline(KBinsDiscretizer(6, strategy="uniform"), DecisionTreeClassifier(random_state=0))
    linear = make_pipeline(make_column_transformer(("passthrough", ["c"])), LogisticRegression())
    model = ensemble.VotingClassifier(named(binned, linear), voting="soft").fit(rows, (rows.a != 3) & (rows.c > 2))
    oracle = suffice.Explainer(model, [*DOMAINS[:3], "a + b >= 5"], missing=False).problem.oracle
    for b in range(6):
        found = oracle.search((3.0, 5.0, 5.0)).find([None, Interval(b, b), None], (1,), math.inf)
        assert found is not None and found[0] + b >= 5 and model.predict(pd.DataFrame([found], columns=list("abc")))


def unanimous(kind, voters, *lines):
    """A vote that the first two of three linear members must both win. A line is two weights and a bias."""
    rows = GRID[["a", "b"]].astype(kind)
    members = [LogisticRegression() for _ in lines] + [DecisionTreeClassifier(max_depth=1)] * voters
    model = ensemble.VotingClassifier(named(*members), weights=[2, 2, 0] + [0] * voters).fit(rows, rows.b > 4)
    for member, line in zip(model.estimators_, lines, strict=False):
        member.coef_, member.intercept_ = np.array([line[:2]], kind), np.array(line[2:], kind)
    return model


@pytest.mark.parametrize(("slope", "voters"), list(itertools.product([0, -0.1], [0, 1])))
def test_a_vast_value_does_not_pass_the_other_numbers_off_as_rounding(slope, voters):
    model, vast = unanimous(np.float32, voters, [slope, 1, -2], [slope, -1, 3], [-0.1, 0, -1]), 99999999.0
    oracle = suffice.Explainer(model, [f"0 <= a <= {vast}", "0 <= b <= 5"]).problem.oracle
    found = oracle.search((vast, 1.0)).find([Interval(0.0 if slope else vast, vast), None], (1,), math.inf)
    assert found is not None and model.predict(pd.DataFrame([found], columns=["a", "b"], dtype=np.float32))


@pytest.mark.parametrize("voters", [0, 1])
def test_a_corner_that_loses_a_vote_by_rounding_does_not_speak_for_its_box(voters):
    for slope, end in [(0.1, 3.0), (0.1, 6.0), (0.3, 7.0), (1 / 3, 4.0), (1 / 3, 9.0)]:
        model = unanimous(float, voters, [0, 1, -1.5], [0, -slope, slope * end], [0, 0, 0.5])
        oracle = suffice.Explainer(model, ["0 <= a <= 10", "0 <= b <= 10"], data=2 * GRID[["a", "b"]]).problem.oracle
        found = oracle.search((0.0, 0.0)).find([None, Interval(0.0, end)], (1,), math.inf)
        assert found is not None and model.predict(pd.DataFrame([found], columns=["a", "b"]))


def test_a_sum_of_real_numbers_is_met_at_the_edge_of_a_box():
    model = fitted("soft, mixed")
    oracle = suffice.Explainer(model, ["a + b == 4"], data=GRID).problem.oracle
    for high in (2.1, 3.3, 4.7):
        box = [Interval(0.1, high), Interval(0.1, 2.3), None, None]
        found = oracle.search((5.0, 5.0, 1.0, 5.0)).find(box, (1,), math.inf)
        assert oracle.theory.holds(found) and found[0] <= high
        assert model.predict(pd.DataFrame([found], columns=list(GRID)))


def test_a_mixed_search_is_freed():
    search = suffice.Explainer(fitted("hard, mixed"), data=GRID).problem.oracle.search((0.0,) * 4)
    assert search.find([None] * 4, (1,), math.inf) is not None
    units = weakref.ref(search._units)
    del search
    gc.collect()
    assert units() is None


def test_the_staircase_is_never_below_its_link():
    ends, empty = np.array(_native.stair_ends()), np.array([], dtype=np.int32)
    axis = (1, np.array([-np.inf, np.nan]), np.array([np.inf, np.nan]))
    arrays = [empty, empty, empty, np.zeros(1, dtype=np.int32), empty, empty, empty, np.array([])]
    straight = _native.Ensemble([axis], *arrays, 2, [(0, [0, 0], False, 1, 0)], [([ends], -1e4)] * 2)
    edges = np.round(ends[(np.abs(ends) < 4000)][::37], 11)
    scores = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf), [0, 5e3, -5e3, 1e30]])
    levels = np.array([straight.blend(0, [score])[0] for score in scores.tolist()])
    assert (levels >= scores + 1e4).all()
    assert (levels - 1e4 - scores <= (1 + np.abs(scores)) / 2000)[:-3].all()
    with pytest.raises(ValueError, match="must not fall"):
        _native.Ensemble([axis], *arrays, 2, [(0, [0, 0], False, 1, 0)], [([-ends], 0.0)] * 2)


def test_a_vote_of_members_without_splits_needs_no_condition():
    members = [ensemble.GradientBoostingClassifier(n_estimators=2, min_samples_leaf=len(GRID)) for _ in range(2)]
    model = ensemble.VotingClassifier(named(*members), voting="soft").fit(GRID, GRID.a > 3)
    reason = suffice.Explainer(model, data=GRID).why(GRID.iloc[-1])
    assert reason.complete and not reason.prediction and not reason.conditions
