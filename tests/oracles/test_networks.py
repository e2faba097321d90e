"""Linear models, ReLU networks and binarised networks: their bounds, their solvers and their ties."""

import itertools
import os
import signal
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from deployed import NUMBERS, assert_contract, table
from scipy.optimize import linprog
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from support import subsets

import suffice
from suffice.oracles import milp, networks
from suffice.tables.table import read_frame


def linear(weights, bias):
    frame = pd.DataFrame(np.eye(2, len(weights)), columns=list(weights))
    model = LogisticRegression().fit(frame, [0, 1])
    model.coef_, model.intercept_ = np.array([list(weights.values())], dtype=float), np.array([bias], dtype=float)
    return model


def perceptron(weights, biases):
    model = MLPClassifier([len(own) for own in biases[:-1]])
    model.partial_fit(np.zeros((1, len(weights[0]))), [0], classes=range(max(2, len(biases[-1]))))
    model.coefs_, model.intercepts_ = ([np.array(part, dtype=float) for part in parts] for parts in (weights, biases))
    return model


def random_perceptron(rng, sizes):
    return perceptron(
        [rng.normal(size=shape) for shape in itertools.pairwise(sizes)], [rng.normal(0, 0.3, n) for n in sizes[1:]]
    )


def test_bounds_come_from_constraints_then_data_stretched_to_the_row():
    model, data = linear({"a": 1, "b": 1}, -10), pd.DataFrame({"a": [0, 20], "b": [2.5, 4]})
    explainer = suffice.Explainer(model, ["a >= -3"], data)
    reason = explainer.why([15, 3])
    assert reason.rule == "a >= 8 and b >= 2.5 -> 1" and reason.features == ("a",)
    assert "within -3 <= a <= 20, 2.5 <= b <= 4" in reason.space
    assert reason.covers(pd.DataFrame({"a": [9, 9, 21], "b": [3, 2, 3]})).tolist() == [True, False, False]
    stretched = explainer.why([15, -1])
    assert stretched.rule == "a >= 12 and b >= -1 -> 1" and "-1 <= b <= 4" in stretched.space
    assert explainer.why([15, 3]) == reason
    assert "within" not in suffice.Explainer(model, ["0 <= a <= 99", "0 <= b <= 1"], data).why([50, 0]).space


@pytest.mark.parametrize("data", [None, pd.DataFrame({"a": [1], "b": [2], "c": [3]})])
def test_numbers_without_bounds_are_asked_for(data):
    model = linear({"a": 1, "b": 1, "c": 0}, -10)
    with pytest.raises(suffice.ConstraintError, match=r"there are none for b\. .*'0 <= b <= 100'"):
        suffice.Explainer(model, ["0 <= a <= 1", "b >= 0"], data)


def test_rows_that_are_only_there_to_be_explained_give_no_bounds():
    rows = replace(read_frame(pd.DataFrame({"a": [0, 20], "b": [2.5, 4]})), typical=False)
    with pytest.raises(suffice.ConstraintError, match=r"none for a, b\. Pass data= \(--data\).* constraints"):
        suffice.Explainer(linear({"a": 1, "b": 1}, -10), data=rows)


def test_a_linear_model_needs_no_solver_and_breaks_ties_as_predict_does(monkeypatch):
    monkeypatch.setattr(milp.Program, "maximise", None)
    explainer = suffice.Explainer(linear({"a": 2, "b": -1}, -4), ["0 <= a <= 10", "0 <= b <= 2"])
    assert explainer.why([1, 1]).rule == "a <= 2 -> 0"
    assert explainer.why([9, 1]).conditions[0].low == pytest.approx(3, abs=1e-8)
    assert explainer.check([3, 1], ["a"], "waxp").counterexample == {"a": 3, "b": 2}


@pytest.mark.parametrize("seed", range(4))
def test_linear_constraints_agree_with_a_linear_program(seed):
    rng = np.random.default_rng(seed)
    weights = rng.normal(size=4)
    row = np.array([2.5, 4, 6.5, 1.25])
    model = linear(dict(zip("abcd", weights, strict=True)), rng.normal(0, 3) - weights @ row)
    lines = [*(f"0 <= {name} <= 10" for name in "abcd"), "a + b == c", "3 * d < a + 2"]
    explainer, sign = suffice.Explainer(model, lines), np.sign(weights @ row + model.intercept_[0])
    for held in subsets("abcd"):
        bounds = [(value, value) if name in held else (0, 10) for name, value in zip("abcd", row, strict=True)]
        worst = linprog(sign * weights, [[-1, 0, 0, 3]], [2], [[1, 1, -1, 0]], [0], bounds).fun
        check = explainer.check(row, held, "waxpc")
        assert check.holds == (worst + sign * model.intercept_[0] > 0)
        if not check.holds:
            a, b, c, d = check.counterexample.values()
            assert a + b == pytest.approx(c) and 3 * d < a + 2 + 1e-12
            assert model.predict(pd.DataFrame([check.counterexample]))[0] != check.prediction
    assert explainer.why(row).complete


def least_lead(model, label, bounds):
    """The least lead of a class, by one linear program for each pattern of active units and each rival."""
    least, sizes = np.inf, [len(biases) for biases in model.intercepts_[:-1]]
    for pattern in itertools.product(*(itertools.product([0, 1], repeat=size) for size in sizes)):
        weights, biases, rows, limits = model.coefs_[0], model.intercepts_[0], [], []
        for active, later, own in zip(map(np.array, pattern), model.coefs_[1:], model.intercepts_[1:], strict=True):
            rows.append((weights * (1 - 2 * active)).T), limits.append(biases * (2 * active - 1))
            weights, biases = (weights * active) @ later, (biases * active) @ later + own
        if len(biases) == 1:
            weights, biases = weights * [0, 1], biases * [0, 1]
        for rival in set(range(len(biases))) - {label}:
            found = linprog(weights[:, label] - weights[:, rival], np.vstack(rows), np.hstack(limits), bounds=bounds)
            least = min(least, found.fun + biases[label] - biases[rival] if found.success else np.inf)
    return least


@pytest.mark.parametrize("small", [0, milp.SMALL], ids=["HiGHS's branching", "plain branching"])
@pytest.mark.parametrize("sizes", [(3, 4, 1), (3, 2, 2, 1), (3, 3, 3)])
def test_networks_agree_with_every_pattern_of_active_units(monkeypatch, sizes, small):
    monkeypatch.setattr(milp, "SMALL", small)
    monkeypatch.setattr(networks.NetworkSearch, "_corners", lambda self, *_: [self._near])  # leaves all to the solver
    rng, verdicts = np.random.default_rng(3), set()
    for _ in range(2):
        model, row = random_perceptron(rng, sizes), rng.uniform(-1, 1, 3)
        explainer = suffice.Explainer(model, [f"-1 <= x{n} <= 1" for n in range(3)])
        for held in subsets(range(3))[:-1]:
            check = explainer.check(row, [f"x{n}" for n in held], "waxp")
            bounds = [(row[n], row[n]) if n in held else (-1, 1) for n in range(3)]
            assert check.holds == (least_lead(model, check.prediction, bounds) > 0)
            verdicts.add(check.holds)
    assert verdicts == {True, False} and "solver's tolerance of 1e-06" in check.space


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_widening_stops_short_of_the_rounding(dtype):
    rng = np.random.default_rng(0)
    for _ in range(6):  # each bound takes the margin that the others leave, and next to zero it has many digits
        weights = rng.uniform(1, 2, 6) * 0.1 ** np.arange(6)
        model = linear(dict(zip("abcdef", weights, strict=True)), 1e-7 if dtype is np.float64 else 1e-3)
        model.coef_ = model.coef_.astype(dtype)
        model.intercept_ += model.coef_[0, 0] * 0.7
        reason = suffice.Explainer(model, [f"-1 <= {name} <= 1" for name in "abcdef"]).why([-0.7, 0, 0, 0, 0, 0])
        corner = dict.fromkeys("abcdef", -1) | {each.feature: each.low for each in reason.conditions}
        assert model.decision_function(pd.DataFrame([corner]))[0] > 4 * np.finfo(dtype).eps


def test_a_narrow_spike_inside_the_box_is_found():
    spike = perceptron([[[1, 1, 1]], [[1000], [-2000], [1000]]], [[-0.499, -0.5, -0.501], [-0.5]])
    reason = suffice.Explainer(spike, ["0 <= x0 <= 1"]).why([0.1])
    assert reason.complete and 0.497 < reason.conditions[0].high <= 0.4995
    assert spike.predict([[reason.witnesses["x0"]["x0"]]]) == [1]


@pytest.mark.parametrize("seed", range(3))
def test_whole_weights_tie_as_predict_does_under_sums_of_whole_numbers(seed):
    rng = np.random.default_rng(seed)
    model = perceptron([rng.integers(-2, 3, (3, 3)), rng.integers(-1, 2, (3, 3))], [rng.integers(-1, 2, 3), [0, 0, 0]])
    grid = np.array([row for row in itertools.product(range(4), repeat=3) if row[0] < row[1] + row[2]])
    lines = [line for n in range(3) for line in (f"0 <= x{n} <= 3", f"x{n} is integer")] + ["x0 < x1 + x2"]
    explainer, classes = suffice.Explainer(model, lines), model.predict(grid)
    for at in rng.choice(len(grid), 3):
        for held in map(list, subsets(range(3))):
            forced = (classes[(grid[:, held] == grid[at, held]).all(axis=1)] == classes[at]).all()
            assert explainer.check(grid[at], [f"x{n}" for n in held], "waxpc").holds == forced


def hard():
    """A class that no corner loses, and that the solver would take minutes to prove."""
    model = random_perceptron(np.random.default_rng(0), (30, 40, 40, 1))
    model.intercepts_[-1] -= 1500
    return suffice.Explainer(model, [f"-1 <= x{n} <= 1" for n in range(30)])


def test_the_solver_running_out_of_time_is_not_a_proof(monkeypatch):
    assert hard().check(np.zeros(30), [], "waxp", time_limit=0.3).holds is None


def test_ctrl_c_stops_the_solver():
    explainer, timer = hard(), threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            explainer.check(np.zeros(30), [], "waxp", time_limit=20)
    finally:
        timer.cancel()
    assert explainer.check(np.zeros(30), explainer.features, "waxp").holds


@pytest.mark.parametrize(
    ("outputs", "last", "threshold"), [(1, None, None), (1, "Sigmoid", 0.55), (2, "Softmax", 0.45), (3, None, None)]
)
def test_a_torch_sequential(outputs, last, threshold):
    torch = pytest.importorskip("torch")
    nn, frame = torch.nn, table(holes=False)[0][NUMBERS]
    frame = (frame - frame.mean()) / frame.std()
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Sequential(nn.Linear(3, 5), nn.Linear(5, 4, bias=False)), nn.ReLU(), nn.Dropout(), nn.Linear(4, outputs)
    )

    def run(rows):
        return model.eval()(torch.tensor(rows.to_numpy(), dtype=torch.float32)).detach()

    model[-1].weight.data *= 9
    model[-1].bias.data -= run(frame).mean(0)
    model.extend({None: [], "Sigmoid": [nn.Sigmoid()], "Softmax": [nn.Softmax(1)]}[last])

    def predict(rows):
        output = np.asarray_chkfinite(run(rows))  # torch gives NaN for a missing value, which is no class
        return output[:, -1] >= threshold if threshold else output.argmax(1) if outputs > 1 else output[:, 0] > 0

    assert_contract(model, frame, predict, reasons=1, threshold=threshold)
    with pytest.raises(suffice.ModelError, match="Tanh is not supported"):
        suffice.Explainer(model.insert(1, nn.Tanh()), data=frame)


def test_a_binarised_network_with_names_and_labels():
    vote = suffice.BinarisedNetwork([[[1, 1, -1]], [[1]]], [[0], [0]], ["a", "b", "c"], ["no", "yes"])
    assert list(vote.predict(pd.DataFrame({"c": [1, 1], "a": [1, 1], "b": [True, False]}))) == ["yes", "no"]
    assert suffice.Explainer(vote).why([1, 1, 1]).rule == "a == 1 and b == 1 -> yes"
    assert suffice.Explainer(vote, ["a -> b"]).why([1, 1, 1]).features == ("a",)
    with pytest.raises(suffice.RowError, match="Row 1 holds a value that is neither"):
        vote.predict([[1, 1, 1], [1, -1, 1]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[[0.5, 1]]], [[0]]), "weights of -1, 0 or 1"),
        (([[[1, 1]]], [[0, 0]]), "one bias for each unit"),
        (([[[1, 1]], [[1, 1]]], [[0], [0]]), "Layer 2 takes 2 values"),
        (([[[1, 1]]], [[0]], ["a"]), "takes 2 inputs"),
        (([], []), "at least one layer"),
        (("ab", 3), "arrays of numbers"),
        (([np.ones((99, 400)), np.ones((1, 99))], [np.zeros(99), [0]]), "too large"),
    ],
)
def test_bad_binarised_networks(arguments, message):
    with pytest.raises(suffice.ModelError, match=message):
        suffice.Explainer(suffice.BinarisedNetwork(*arguments))
