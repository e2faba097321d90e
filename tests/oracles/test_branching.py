"""The branch and bound for networks, against brute force. The margins are thin, so a bound that is too low shows."""

import itertools
import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer, OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

import suffice
from suffice.oracles import branching, milp, networks

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

VALUES = {"a": list("pqrst"), "b": list("uvw"), "c": list("yz"), "m": [0, 1, 2, 3, 4, 5, math.nan], "n": range(1, 8)}
DOMAINS = ["m is missing or 0 <= m <= 5", "m is missing or m is integer", "1 <= n <= 7", "n is integer"]
DOMAINS += ['a in {"p", "q", "r", "s", "t"}', 'b in {"u", "v", "w"}', 'c in {"y", "z"}']
GRID = pd.DataFrame(itertools.product(*VALUES.values()), columns=list(VALUES))
TIES = {
    "free": ([], np.ones(len(GRID), bool)),
    "clauses": (
        ['a == "p" <-> n <= 2', 'b == "u" -> c == "y"'],
        GRID.eval("(a == 'p') == (n <= 2) and (b != 'u' or c == 'y')"),
    ),
    "sum": (["m + n == 7"], GRID.eval("m + n == 7")),
}


@pytest.fixture(params=["attacks", "bounds alone"])
def means(request, monkeypatch):
    """Without attacks, a counterexample is found only if every bound and every split leaves it open."""
    if request.param == "bounds alone":
        monkeypatch.setattr(networks.NetworkSearch, "_corners", lambda self, *_: [self._near])
        monkeypatch.setattr(branching.Branching, "_attack", lambda *_: ())


def randomised(network, rng):
    network.coefs_ = [rng.normal(size=own.shape) / len(own) ** 0.5 for own in network.coefs_]
    network.intercepts_ = [rng.normal(0, 0.3, own.shape) for own in network.intercepts_]


def leads(network, inputs):
    """How far the last class is ahead of all the others."""
    for weights, biases in zip(network.coefs_, network.intercepts_, strict=True):
        scores = inputs @ weights + biases
        inputs = np.maximum(scores, 0)
    return scores[:, -1] - (scores[:, :-1].max(axis=1) if scores.shape[1] > 1 else 0)


def search(explainer, row):
    question = explainer.problem.instance(row, True, None).question()
    return question.search, [None] * len(question.point)


@pytest.mark.usefixtures("means")
@pytest.mark.parametrize(
    ("hidden", "classes", "ties", "curved"),
    [
        ((40,), 2, "free", False),
        ((40,), 2, "clauses", True),
        ((20,), 2, "sum", False),
        ((24,), 3, "clauses", False),
        ((12, 8), 2, "free", True),
        ((8, 6, 6), 3, "free", False),
    ],
)
def test_the_one_row_of_a_class_is_found_and_then_proved_gone(hidden, classes, ties, curved):
    rng, (lines, feasible) = np.random.default_rng(sum(hidden)), TIES[ties]
    steps = make_column_transformer(
        (OneHotEncoder(), ["a", "b", "c"]),
        (make_pipeline(SimpleImputer(), StandardScaler()), ["m"]),
        (FunctionTransformer(np.log1p) if curved else StandardScaler(), ["n"]),
    )
    model = make_pipeline(steps, MLPClassifier(hidden, max_iter=1)).fit(GRID, np.arange(len(GRID)) % classes)
    randomised(model[-1], rng)
    rows = GRID[feasible]
    own = leads(model[-1], steps.transform(rows))
    model[-1].intercepts_[-1][-1] -= own.max()
    for shift, exists in ((1e-4, True), (-2e-4, False)):
        model[-1].intercepts_[-1][-1] += shift
        assert (model.predict(rows) == classes - 1).any() == exists
        searcher, box = search(suffice.Explainer(model, DOMAINS + lines), rows.iloc[own.argmin()])
        assert (searcher.find(box, (classes - 1,), math.inf) is not None) == exists


def peaked(seed, shift, hidden=(24,)):
    """A network of two numbers, whose greatest lead is `shift`. That is met where two of its lines cross."""
    rng = np.random.default_rng(seed)
    network = MLPClassifier(hidden, max_iter=1).fit(np.eye(2), [0, 1])
    randomised(network, rng)
    network.coefs_[-1] -= 0.1  # which moves the peak off the corners
    lines = np.vstack(
        [np.c_[network.coefs_[0].T, network.intercepts_[0]], [[1, 0, 1], [1, 0, -1], [0, 1, 1], [0, 1, -1]]]
    )
    crossings = np.array([np.cross(*pair) for pair in itertools.combinations(lines, 2)])
    points = crossings[crossings[:, 2] != 0]
    points = points[:, :2] / points[:, 2:]
    points = points[np.abs(points).max(axis=1) <= 1 + 1e-12].clip(-1, 1)
    own = leads(network, points)
    network.intercepts_[-1] += shift - own.max()
    return search(suffice.Explainer(network, ["-1 <= x0 <= 1", "-1 <= x1 <= 1"]), points[own.argmin()])


@pytest.mark.usefixtures("means")
@pytest.mark.parametrize("seed", range(6))
def test_a_peak_just_over_the_tolerance_is_found(seed):
    for shift in (3e-6, -3e-6):
        searcher, box = peaked(seed, shift)
        assert (searcher.find_clear(box, (1,), math.inf) is not None) == (shift > 0)


def wide(shift):
    """A network whose lead is convex, so that the best of the corners is the best of all."""
    network = MLPClassifier((60,), max_iter=1).fit(np.eye(2, 8), [0, 1])
    randomised(network, np.random.default_rng(0))
    network.coefs_[-1] = np.abs(network.coefs_[-1])
    network.intercepts_[-1] += shift - leads(network, np.array(list(itertools.product([-1, 1], repeat=8)))).max()
    return network, suffice.Explainer(network, [f"-1 <= x{n} <= 1" for n in range(8)])


def test_sixty_units_need_no_solver(monkeypatch):
    monkeypatch.setattr(milp.Program, "maximise", None)
    for shift in (0.01, -0.01):
        assert wide(shift)[1].check(np.zeros(8), [], "waxp", time_limit=None).holds == (shift < 0)


@pytest.mark.parametrize("few", [branching._SMALL, 99], ids=["branching", "integer program"])
def test_an_attempt_gives_up_with_its_nearest_miss_and_counts_the_same_steps_each_time(monkeypatch, few):
    monkeypatch.setattr(branching, "_SMALL", few)
    (network, explainer), runs = wide(-0.01), []
    for steps in (0, 300, 300):
        searcher, box = search(explainer, np.zeros(8))
        settled, miss = searcher.attempt(box, (1,), math.inf, steps)
        assert not settled and -1 < leads(network, np.array([miss]))[0] < 0
        assert steps <= searcher.steps < steps + 1000
        runs.append((searcher.steps, miss))
    assert runs[1] == runs[2]
    if few < 99:
        assert searcher.attempt(box, (1,), math.inf, 10**9) == (True, None)
        assert searcher.attempt(box, (0,), math.inf, 0)[0]


@pytest.mark.usefixtures("means")
@pytest.mark.parametrize(("count", "top", "fill"), [(8, 1, None), (5, 2, 0.7), (2, 70, 30.5)])
def test_a_peak_between_whole_numbers_is_passed_over_and_an_imputed_one_is_not(count, top, fill):
    rng, values = np.random.default_rng(1), [*range(top + 1), *([math.nan] if fill else [])]
    rows = np.array(list(itertools.product(values, repeat=count)), float)
    model = make_pipeline(SimpleImputer(strategy="constant", fill_value=fill), MLPClassifier((30,), max_iter=1))
    network = model.fit(rows, np.arange(len(rows)) % 2)[-1]
    randomised(network, rng)
    network.coefs_[0] *= 3 / top
    network.intercepts_[0] = -network.coefs_[0].sum(axis=0) * (fill or 0.5)
    network.coefs_[1] = -np.abs(network.coefs_[1])
    network.coefs_[1][::4] *= -0.3
    own = leads(network, model[0].transform(rows))
    network.intercepts_[-1] -= own.max()
    gap = "x{n} is missing or " if fill else ""
    lines = [(gap + line).format(n=n) for n in range(count) for line in (f"0 <= x{{n}} <= {top}", "x{n} is integer")]
    for shift, exists in ((1e-4, True), (-2e-4, False)):
        network.intercepts_[-1] += shift
        assert model.predict(rows).any() == exists
        searcher, box = search(suffice.Explainer(model, lines), rows[own.argmin()])
        settled, point = searcher.attempt(box, (1,), math.inf, 100_000)
        assert settled and (point is not None) == exists


def test_a_binned_number_gets_a_value_near_the_row(monkeypatch):
    monkeypatch.setattr(networks.NetworkSearch, "_corners", lambda self, *_: [self._near])
    model = make_pipeline(Binarizer(), MLPClassifier((1,), max_iter=1)).fit(np.eye(2), [0, 1])
    model[-1].coefs_, model[-1].intercepts_ = [np.array([[1.0], [-1]]), np.ones((1, 1))], [np.zeros(1), -np.ones(1) / 2]
    searcher, box = search(suffice.Explainer(model), np.array([3.0, 5.0]))
    assert searcher.find(box, (1,), math.inf) == (3, 0)


def test_one_feature_of_many_categories_does_not_fill_the_memory(monkeypatch):
    monkeypatch.setattr(networks.NetworkSearch, "_corners", lambda self, *_: [self._near])
    rows = pd.DataFrame(np.zeros((1000, 40))).add_prefix("x").assign(c=[f"c{n}" for n in range(1000)])
    steps = make_column_transformer((OneHotEncoder(), ["c"]), remainder="passthrough")
    model = make_pipeline(steps, MLPClassifier((64,), max_iter=1, random_state=0)).fit(rows, np.arange(1000) % 2)
    searcher, box = search(suffice.Explainer(model, [f"-1 <= x{n} <= 1" for n in range(40)]), rows.iloc[0])
    tracemalloc.start()
    try:
        searcher.attempt(box, (1 - model.predict(rows[:1])[0],), math.inf, 0)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_wide_later_layers_are_counted_as_work(monkeypatch):
    monkeypatch.setattr(networks.NetworkSearch, "_corners", lambda self, *_: [self._near])
    monkeypatch.setattr(branching.Branching, "_attack", lambda *_: ())
    steps = []
    for hidden in ((16, 16, 16), (16, 400, 400)):
        network = MLPClassifier(hidden, max_iter=1).fit(np.eye(2), [0, 1])
        randomised(network, np.random.default_rng(0))
        searcher, box = search(suffice.Explainer(network, ["-1 <= x0 <= 1", "-1 <= x1 <= 1"]), np.zeros(2))
        searcher.attempt(box, (1 - network.predict(np.zeros((1, 2)))[0],), math.inf, 31)
        steps.append(searcher.steps)
    assert steps[1] > 2 * steps[0]


def test_branching_runs_on_one_thread_of_blas_and_gives_the_others_back(monkeypatch):
    def counts():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    seen = []
    monkeypatch.setattr(branching.Branching, "_attack", lambda *_: seen.append(counts()) or ())
    searcher, box = search(wide(-0.01)[1], np.zeros(8))
    with threadpool_limits(2, "blas"):
        before = counts()
        assert not searcher.attempt(box, (1,), math.inf, 0)[0]
        assert counts() == before
    assert len(seen) == 1 and (not before or 1 in seen[0])
