"""The native search on boxes that are hard enough to need it, with each of its shortcuts on and off."""

import itertools
import math
import os
import random
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import xgboost
from oracles.needles import check_needles
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier

import suffice
from suffice.oracles import trees
from suffice.reasoning.duality import mask_of
from suffice.space import Interval
from suffice.space.features import bits
from suffice.tables.table import read_frame

LEVELS = [*range(5), np.nan]
GRID = pd.DataFrame(itertools.product(LEVELS, repeat=5), columns=list("abcde"))
DOMAINS = [f"{name} is missing or ({name} is integer and 0 <= {name} <= 4)" for name in GRID]
TIES = {
    "none": ([], np.ones(len(GRID), bool)),
    "clauses": (["a > 2 -> b < 2", "c == 1 <-> d >= 3"], GRID.eval("(~(a > 2) | (b < 2)) & ((c == 1) == (d >= 3))")),
    "linear": (["not a + b > c + 3"], GRID.eval("~(a + b > c + 3)")),
}


def noisy_model(name, classes):
    rng = np.random.default_rng(classes)
    sample = GRID.sample(600, random_state=0)
    labels = np.where(rng.random(600) < 0.6, 0, rng.integers(0, classes, 600))
    return {
        "boosted": xgboost.XGBClassifier(n_estimators=40, max_depth=4),
        "votes": RandomForestClassifier(12, random_state=0),
        "fractions": RandomForestClassifier(12, min_samples_leaf=2, random_state=0),
    }[name].fit(sample, labels)


@pytest.mark.parametrize("quick", [1, trees.QUICK_STEPS, 10**9])
@pytest.mark.parametrize(("name", "classes"), list(itertools.product(["boosted", "votes", "fractions"], [2, 4])))
def test_find_agrees_with_predict_on_every_row_of_a_box(monkeypatch, quick, name, classes):
    monkeypatch.setattr(trees, "QUICK_STEPS", quick)
    model, rng, outcomes = noisy_model(name, classes), random.Random(quick), set()
    predicted, points = model.predict(GRID), GRID.to_numpy()
    for tie, (lines, feasible) in TIES.items():
        search = suffice.Explainer(model, [*DOMAINS, *lines]).problem.oracle.search((0.0,) * 5)
        for _ in range(15 if tie == "linear" else 120):
            box, inside = [None] * 5, np.array(feasible)
            for position in rng.sample(range(5), rng.randint(1, 5)):
                low = rng.randrange(5)
                span = box[position] = Interval(low, low + rng.choice([0, 0, 1, 2]), rng.random() < 0.2)
                column = points[:, position]
                inside &= ((column >= span.low) & (column <= span.high)) | (np.isnan(column) & span.missing)
            wanted = tuple(rng.sample(range(1, classes), rng.randint(1, classes - 1)))
            matching = points[inside & np.isin(predicted, wanted)]
            steps = rng.choice([None, None, 0, 2, 10**9])
            if steps is None:
                settled, found = True, search.find(box, wanted, math.inf)
            else:
                settled, found = search.attempt(box, wanted, math.inf, steps)
            outcomes.add((settled, found is None))
            if not settled:
                assert steps < 10**9
                continue
            assert (found is not None) == bool(len(matching))
            assert found is None or np.isclose(matching, found, equal_nan=True).all(axis=1).any(), (tie, box)
    assert outcomes == {(True, False), (True, True), (False, False)}


@pytest.mark.parametrize("tie", ["none", "clauses"])
def test_a_pulled_point_keeps_its_class_and_moves_only_toward_the_row(tie):
    model, moved = noisy_model("boosted", 2), 0
    problem = suffice.Explainer(model, [*DOMAINS, *TIES[tie][0]]).problem
    rows = GRID[np.array(TIES[tie][1]) & (model.predict(GRID) == 0)].dropna().sample(30, random_state=0).to_numpy()
    for row in rows:
        search = problem.oracle.search(tuple(row))
        _, point = search.attempt([None] * 5, (1,), math.inf, 10**9)
        pulled = np.array(search.pull(point, range(5), -1, 0.0))
        assert model.predict(pd.DataFrame([pulled], columns=list(GRID)))[0] == 1 and problem.theory.holds(tuple(pulled))
        assert not ((pulled - row) * (pulled - point) > 0).any()
        moved += np.nansum(np.abs(pulled - point)) > 0
    assert moved >= 10


@pytest.mark.parametrize(("name", "positive"), [("votes", 0), ("votes", 1), ("fractions", 1)])
@pytest.mark.parametrize("threshold", [0.25, 1 / 3, 7 / 12, math.nextafter(1 / 3, 1), math.nextafter(0.75, 0)])
def test_a_threshold_on_a_whole_vote_agrees_with_predict(name, positive, threshold):
    forest, rng = FrozenEstimator(noisy_model(name, 2)), random.Random(0)
    model = FixedThresholdClassifier(forest, threshold=threshold, pos_label=positive).fit(GRID[:2], [0, 1])
    points, predicted = GRID.to_numpy(), model.predict(GRID)
    search = suffice.Explainer(model, DOMAINS).problem.oracle.search((0.0,) * 5)
    for _ in range(300):
        held, row = rng.sample(range(5), rng.randint(3, 5)), [rng.randrange(5) for _ in range(5)]
        box = [Interval(row[at], row[at]) if at in held else None for at in range(5)]
        present = set(predicted[(points[:, held] == np.take(row, held)).all(axis=1)])
        assert {label for label in (0, 1) if search.find(box, (label,), math.inf)} == present


def test_votes_that_just_reach_a_threshold_are_not_visited_one_by_one():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, 6))
    model = RandomForestClassifier(4, random_state=0).fit(points, rng.random(300) < 0.5)
    model.estimators_[0].tree_.value[:] = [0, 1]  # so that every row has one vote of the four
    search = suffice.Explainer(model, threshold=0.25).problem.oracle.search((0.0,) * 6)
    assert search.attempt([None] * 6, (0,), math.inf, 100) == (True, None)


def test_vector_instructions_change_nothing():
    code = """
import math, oracles.test_search as t
search = t.suffice.Explainer(t.noisy_model("boosted", 4)).problem.oracle.search((0.0,) * 5)
boxes = [[t.Interval(a, a), t.Interval(b, b), None, None, t.Interval(0, 2)] for a in range(5) for b in range(5)]
print([search.find(box, (label,), math.inf) for box in boxes for label in (1, 2)], search.steps)
"""
    prelude = f"import sys; sys.path.append({os.path.dirname(os.path.dirname(__file__))!r})"
    plain, vector = (
        subprocess.run([sys.executable, "-c", prelude + code], env=os.environ | extra, capture_output=True, check=True)
        for extra in ({"SUFFICE_NO_SIMD": "1"}, {})
    )
    assert plain.stdout == vector.stdout and int(plain.stdout.split()[-1]) > 200


def test_the_native_probe_equals_find():
    rng, width = np.random.default_rng(0), 70  # more than one word of features
    points = rng.normal(size=(300, width))
    points[rng.random(points.shape) < 0.1] = np.nan
    model = xgboost.XGBClassifier(n_estimators=30, max_depth=3).fit(points, np.nansum(points[:, 60:], axis=1) > 0)
    explainer, answers = suffice.Explainer(model), set()
    for row in points[:20]:
        question = explainer.why(row, "axp", widen=False)._prover.instance.question()
        for _ in range(10):
            held = set(np.flatnonzero(rng.random(width) < 0.9).tolist())
            moved = question.search.probe(mask_of(held), question.kept, question.rivals, math.inf)
            answers.add(moved is None)
            assert (moved is None) == question.suffices(held)
            assert moved is None or not (
                moved & mask_of(held) or question.suffices(set(range(width)) - set(bits(moved)))
            )
    assert answers == {True, False}


@pytest.mark.parametrize(("budget", "quick"), [(0, 1), (0, 10**9), (2, 3), (trees.MASK_BUDGET, 3)])
def test_trees_with_shared_nodes_and_many_leaves_are_searched_exactly(monkeypatch, budget, quick):
    """CatBoost's statistics over pairs of categories. The budgets cut its trees short, or leave them crowded."""
    monkeypatch.setattr(trees, "MASK_BUDGET", budget)
    monkeypatch.setattr(trees, "QUICK_STEPS", quick)
    model, grid = combinations()
    problem, rng, outcomes = suffice.Explainer(model, data=grid).problem, random.Random(budget), set()
    assert problem.model.score.unfolded(10**4) is None
    predicted, points = model.predict(grid), problem.space.read_all(read_frame(grid))[0].astype(int)
    search = problem.oracle.search(tuple(points[0].astype(float)))
    for _ in range(60):  # each box is cut down until it holds no row of a class, so that its last proofs are close
        box, label = [(1 << len(feature.values)) - 1 for feature in problem.space.features], rng.randrange(2)
        while all(box):
            matching = points[(np.array(box) >> points & 1).all(axis=1) & (predicted == label)]
            if len(matching) < 4:
                found = search.find(box, (label,), math.inf)
                outcomes.add(found is None)
                assert (found is not None) == bool(len(matching))
                if found is None:
                    break
                assert (matching == found).all(axis=1).any()
            position = rng.randrange(len(box))
            box[position] &= ~(1 << int(np.bincount(matching[:, position]).argmax()))
    assert outcomes == {True, False}
    check_needles(problem, points.astype(float), predicted, model.predict_proba(grid).max(axis=1), rng, 60)


@pytest.mark.parametrize("quick", [1, 10**9])
@pytest.mark.parametrize("first", [1, 2, 5])
def test_a_tree_that_is_cut_short_is_finished_where_nothing_else_splits_the_box(monkeypatch, first, quick):
    monkeypatch.setattr(trees, "MASK_BUDGET", 0)
    monkeypatch.setattr(trees, "QUICK_STEPS", quick)
    model, grid = combinations()
    model = model.copy()
    model.shrink(first + 1, first)
    problem = suffice.Explainer(model, data=grid).problem
    points, shares = problem.space.read_all(read_frame(grid))[0], model.predict_proba(grid).max(axis=1)
    check_needles(problem, points, model.predict(grid), shares, random.Random(0), 60)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_one_row_of_a_class_is_found_among_more_leaves_than_lanes(monkeypatch, classes):
    monkeypatch.setattr(trees, "QUICK_STEPS", 1)
    grid, rng = pd.DataFrame(itertools.product(range(3), repeat=8), dtype=float).add_prefix("x"), random.Random(0)
    sample = grid.sample(3000, random_state=0)
    labels = rng.choices(range(classes), [8, 1, 1][:classes], k=len(sample))
    model = RandomForestClassifier(4, min_samples_leaf=2, random_state=0).fit(sample, labels)
    problem = suffice.Explainer(model, [f"{x} is integer and 0 <= {x} <= 2" for x in grid], missing=False).problem
    check_needles(problem, grid.to_numpy(), model.predict(grid), model.predict_proba(grid).max(axis=1), rng, 100)


def test_unfolded_trees_give_the_same_scores():
    model, grid = combinations()
    problem = suffice.Explainer(model, data=grid).problem
    shared = problem.model.score
    plain = replace(problem.model, score=shared.unfolded(10**7))
    nodes = plain.score.nodes
    assert np.bincount(np.concatenate([side[nodes.input >= 0] for side in (nodes.left, nodes.right)])).max() == 1
    assert plain.score.unfolded(0) is plain.score
    assert not trees.TreeReading(plain, problem.space).disagreement(problem.space.read_all(read_frame(grid))[0])


@cache
def combinations():
    grid = pd.DataFrame(itertools.product("abcdefg", repeat=4), columns=list("wxyz"))
    codes, rng = grid.map(ord).to_numpy() - ord("a"), np.random.default_rng(0)
    scores = sum(rng.normal(size=(7, 7))[codes[:, a], codes[:, b]] for a, b in itertools.combinations(range(4), 2))
    settings = {"max_ctr_complexity": 2, "model_size_reg": 0, "verbose": 0, "allow_writing_files": False}
    model = pytest.importorskip("catboost").CatBoostClassifier(20, 0.5, 4, thread_count=1, **settings)
    return model.fit(grid, scores > 1, cat_features=list(grid)), grid
