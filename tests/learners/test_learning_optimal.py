"""The learners' optima, against exhaustive search and published figures."""

import itertools
import math
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import shared

from suffice import DecisionListClassifier, DecisionSetClassifier, OptimalTreeClassifier
from suffice.learners import covers, rules, trees

TINY = 1 / 1024  # a price at which size only breaks ties. Every price here is exact as a float.


def tiny(seed):
    """A seeded table whose rows may repeat with different labels. One column has three values."""
    random = np.random.default_rng(seed)
    rows = int(random.integers(5, 12))
    frame = pd.DataFrame(random.integers(2, size=(rows, 2 + seed % 2))).add_prefix("f")
    frame["g"] = random.integers(3, size=rows) + 2 if seed % 3 else random.choice(list("abc"), rows)
    return frame, random.integers(2 + (seed % 4 == 0), size=rows).tolist()


def conditions(frame):
    """The rows that meet each condition."""
    found = set()
    for _, column in frame.items():
        tests = [column.isna()]
        for value in set(column.dropna()):
            tests += [column == value] if isinstance(value, str) else [column <= value, column > value]
        for test in tests:
            met = frozenset(np.flatnonzero(test).tolist())
            found |= {met, frozenset(range(len(frame))) - met}
    return found


def all_rules(frame, minimize):
    """The least size of a rule for each set of rows."""
    sizes, options = {}, conditions(frame)
    for length in range(frame.shape[1] + 2):
        for chosen in itertools.combinations(options, length):
            sizes.setdefault(frozenset(range(len(frame))).intersection(*chosen), length if minimize != "rules" else 1)
    return sizes


def errors(labels, rows):
    found = [labels[row] for row in rows]
    return len(found) - max(map(found.count, found), default=0)


def best_tree(frame, labels, price, depth=99):
    options = conditions(frame)

    @cache
    def best(rows, depth):
        splits = [(rows & met, rows - met) for met in options if depth and rows & met and rows - met]
        return min([errors(labels, rows), *(price + best(a, depth - 1) + best(b, depth - 1) for a, b in splits)])

    return best(frozenset(range(len(frame))), depth)


def best_list(frame, labels, price, minimize):
    sizes = all_rules(frame, minimize)

    @cache
    def best(rows):
        steps = (
            price * size + errors(labels, rows & met) + best(rows - met) for met, size in sizes.items() if rows & met
        )
        return min([errors(labels, rows), *steps])

    return best(frozenset(range(len(frame))))


def charge(frame, labels, fired):
    """A set's errors when each distinct row gets the worst class that is left open."""
    groups = frame.groupby(list(frame.columns)).indices.values()
    return sum(
        max(sum(labels[row] != c for row in rows) for c in [c for c in fired if rows[0] in fired[c]] or fired)
        for rows in groups
    )


def best_set(frame, labels, price, minimize):
    sizes, unions = all_rules(frame, minimize), {frozenset(): 0}
    for met, size in sizes.items():
        for union, total in list(unions.items()):
            unions[union | met] = min(unions.get(union | met, math.inf), total + size)
    groups = [rows.tolist() for rows in frame.groupby(list(frame.columns)).indices.values()]
    classes = sorted(set(labels))
    # Class by class, the least size for each outcome: the worst errors so far on each distinct row, or -1.
    states = {(-1,) * len(groups): 0}
    for label in classes:
        wrong, following = [sum(labels[row] != label for row in rows) for rows in groups], {}
        for union, size in unions.items():
            own = [count if rows[0] in union else -1 for count, rows in zip(wrong, groups, strict=True)]
            for state, total in states.items():
                key = tuple(map(max, state, own))
                following[key] = min(following.get(key, math.inf), total + size)
        states = following
    gaps = [max(sum(labels[row] != label for row in rows) for label in classes) for rows in groups]
    return min(
        sum(gap if count < 0 else count for count, gap in zip(state, gaps, strict=True)) + price * total
        for state, total in states.items()
    )


def achieved(model, frame, labels, price, minimize=None):
    """A model's errors plus the price of its size, worked out from its printed rules."""
    pairs = model.to_rules().rules
    wrong = int((model.predict(frame) != labels).sum())
    assert wrong == model.errors_
    if isinstance(model, OptimalTreeClassifier):
        return wrong + price * (len(pairs) - 1)
    if isinstance(model, DecisionSetClassifier):
        fired = {label: set() for label in set(labels)}
        for text, label in pairs:
            fired[label] |= set(frame.index if text == "true" else frame.query(text, engine="python").index)
        wrong = charge(frame, labels, fired)
    count = sum(text.count(" and ") + (text != "true") for text, _ in pairs)
    return wrong + price * (len(pairs) if minimize == "rules" else count)


@pytest.fixture(params=["with a good start", "with a poor start"])
def start(request, monkeypatch):
    """On tiny tables the heuristics are nearly always right, so the exact searches must also do without them."""
    if request.param == "with a poor start":
        monkeypatch.setattr(rules.LocalSearch, "improve", lambda *_: None)
        monkeypatch.setattr(covers._Cover, "improve", lambda _: None)
        monkeypatch.setattr(trees.TreeFitter, "refine", lambda self, rows, depth, tree, width: tree)
        ranked = trees.TreeFitter.ranked
        monkeypatch.setattr(trees.TreeFitter, "ranked", lambda self, rows: ranked(self, rows)[::-1])


def prices(rows):
    return [(0, TINY), *((price / rows, price) for price in (5 / 16, 11 / 16))]


@pytest.mark.parametrize("minimize", ["conditions", "rules"])
@pytest.mark.parametrize(("learner", "best"), [(DecisionSetClassifier, best_set), (DecisionListClassifier, best_list)])
def test_sets_and_lists_equal_brute_force(learner, best, minimize, start):
    for seed in range(20):
        frame, labels = tiny(seed)
        if learner is DecisionSetClassifier:
            frame, labels = frame[:9], labels[:9]
        penalty, price = prices(len(frame))[(0, 1, 0, 2, 1)[seed % 5]]
        model = learner(minimize=minimize, penalty=penalty, time_limit=None).fit(frame, labels)
        expected = best(frame, labels, price, minimize)
        assert model.optimal_ and achieved(model, frame, labels, price, minimize) == expected, seed
        size = model.n_rules_ if minimize == "rules" else model.n_conditions_
        assert model.bound_ == model.objective_ == pytest.approx(expected / len(frame) if penalty else size)


@pytest.mark.parametrize("depth", [None, 0, 1, 2, 3, 4])
def test_trees_equal_brute_force(depth, start):
    for seed in range(12):
        frame, labels = tiny(seed)
        if depth and seed % 2:  # enough rows for deep trees, and for bounds to matter
            random = np.random.default_rng(seed)
            frame, labels = pd.DataFrame(random.integers(2, size=(40, 5))).add_prefix("f"), random.integers(3, size=40)
        for penalty, price in prices(len(frame)):
            model = OptimalTreeClassifier(depth, penalty=penalty, time_limit=None).fit(frame, labels)
            expected = best_tree(frame, labels, price, 99 if depth is None else depth)
            assert model.optimal_ and achieved(model, frame, labels, price) == expected, (seed, penalty)
            assert model.bound_ == model.objective_


@pytest.mark.parametrize("depth", [None, 2])
def test_trees_over_missing_values_equal_brute_force(depth):
    for seed in range(30):
        frame, labels = tiny(seed)
        frame = frame.mask(np.random.default_rng(seed).random(frame.shape) < 0.25)
        model = OptimalTreeClassifier(depth, time_limit=None).fit(frame, labels)
        assert model.optimal_ and achieved(model, frame, labels, TINY) == best_tree(frame, labels, TINY, depth or 99)


@pytest.mark.parametrize("minimize", ["conditions", "rules"])
def test_the_cover_of_chosen_rules_equals_that_of_all_rules(minimize, start):
    """Tables on which the relaxation leaves a gap are too large for brute force over sets."""
    from scipy.optimize import LinearConstraint, milp

    for seed in range(5):
        random = np.random.default_rng(seed)
        points = np.unique(random.integers(2, size=(70, 7)), axis=0)
        labels = random.integers(2, size=len(points))
        patterns = np.array(list(itertools.product([0, 1, 2], repeat=7)))
        met = ((patterns[:, None] == points) | (patterns[:, None] == 2)).all(axis=2)
        expected = 0
        for label in (0, 1):
            right = ~met[:, labels != label].any(axis=1)
            sizes = (patterns[right] != 2).sum(axis=1) if minimize == "conditions" else np.ones(right.sum())
            expected += milp(
                sizes, constraints=LinearConstraint(met[right][:, labels == label].T, 1), integrality=1
            ).fun
        model = DecisionSetClassifier(minimize=minimize, time_limit=None).fit(points, labels)
        assert model.optimal_ and model.errors_ == 0 and model.objective_ == round(expected)


def test_a_solver_that_overvalues_the_rows_proves_nothing(monkeypatch):
    values = covers._CoverProgram.values
    monkeypatch.setattr(covers._CoverProgram, "values", lambda program: 2 * values(program))
    rows = np.random.default_rng(0).integers(2, size=(40, 7))
    model = DecisionSetClassifier(time_limit=None).fit(rows[:, 1:], rows[:, 0])
    assert not model.optimal_ and "rounding left the proof in doubt" in str(model)


@pytest.mark.parametrize("penalty", [0, 0.03])
@pytest.mark.parametrize("learner", [DecisionSetClassifier, DecisionListClassifier, OptimalTreeClassifier])
def test_a_search_stopped_at_any_point_claims_only_what_is_true(learner, penalty, monkeypatch):
    random = np.random.default_rng(3)
    frame, labels = pd.DataFrame(random.integers(2, size=(18, 4))).add_prefix("f"), random.integers(2, size=18)
    looks, allowed = [], math.inf
    monkeypatch.setattr("suffice.learners.training.TrainingSet.late", lambda _: looks.append(0) or len(looks) > allowed)
    optimum, total, stopped = learner(penalty=penalty, time_limit=None).fit(frame, labels).objective_, len(looks), 0
    for allowed in sorted({0, *np.geomspace(1, total, 8).astype(int).tolist(), total - 1}):  # noqa: B007
        looks.clear()
        model = learner(penalty=penalty, time_limit=None).fit(frame, labels)
        assert model.bound_ <= optimum <= model.objective_ and model.errors_ == (model.predict(frame) != labels).sum()
        assert model.optimal_ == (model.bound_ == model.objective_) == ("Proved optimal" in str(model))
        stopped += "Not proved optimal: time ran out" in str(model)
    assert stopped > 3


def read(name):
    frame = pd.read_csv(shared(name))
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def test_the_hiking_table():
    frame, labels = read("tables/hike.csv")
    for minimize in ("conditions", "rules"):
        model = DecisionSetClassifier(minimize=minimize, time_limit=None).fit(frame, labels)
        assert model.optimal_ and (model.n_rules_, model.n_conditions_) == (3, 4)
        assert set(model.to_rules().rules) == {
            ("Lecture == 1", 0),
            ("Concert == 1", 0),
            ("Lecture == 0 and Concert == 0", 1),
        }
    tree = OptimalTreeClassifier(time_limit=None).fit(frame, labels)
    assert tree.optimal_ and tree.n_nodes_ == 5 and tree.score(frame, labels) == 1


def test_fewest_errors_at_depths_two_and_three_are_the_published_ones():
    expected = pd.read_csv(shared("binary/expected.csv"), index_col=0)
    assert len(expected) == 10
    for name, row in expected.iterrows():
        frame, labels = read(f"binary/{name}.csv")
        for depth in (2, 3):
            model = OptimalTreeClassifier(max_depth=depth, time_limit=None).fit(frame, labels)
            assert model.optimal_ and (model.predict(frame) != labels).sum() == row[f"fewest_errors_depth_{depth}"]


def test_a_table_that_no_model_fits_gets_the_fewest_errors_possible():
    frame, labels = read("tables/compas.csv")
    fewest = sum(len(group) - group.value_counts().max() for _, group in labels.groupby([frame[c] for c in frame]))
    model = DecisionSetClassifier(time_limit=None).fit(frame, labels)
    assert model.optimal_ and (model.predict(frame) != labels).sum() == fewest > 0
