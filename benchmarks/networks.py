"""ReLU networks on breast cancer, beside a plain integer program on HiGHS that answers the same queries.

    python -m benchmarks.networks [UNITS ...] [--rows N] [--limit SECONDS]

A query asks whether a box holds a row of the other class. The `plain` ones are those of a plain reason, which frees one
column after another. The `broad` ones check the default reason: its box, and its box without each condition. Times are
CPU seconds a row, in one pass over held-out rows. A query that reaches the limit counts for the time that it took, so a
ratio with `>` is a lower bound. It fails if the two ever disagree.
"""

import argparse
import os
import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any

os.environ["OMP_NUM_THREADS"] = "1"

import highspy
import numpy as np
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import suffice
from suffice.errors import Undecided
from suffice.space import Interval


def reaches(
    network: MLPClassifier, label: int, low: np.ndarray, high: np.ndarray, limit: float = np.inf
) -> bool | None:
    """Whether some input in a box gets a class, by the textbook program. None if the time runs out.

    Each unit whose interval holds zero has a switch. HiGHS has its default settings, and stops at its first solution.
    """
    solver = highspy.Highs()
    for name, value in {"output_flag": False, "time_limit": float(limit), "mip_max_improving_sols": 1}.items():
        solver.setOptionValue(name, value)

    def variables(least: np.ndarray, most: np.ndarray) -> np.ndarray:
        solver.addVars(len(least), least, most)
        return np.arange(solver.getNumCol() - len(least), solver.getNumCol(), dtype=np.int32)

    def require(columns: np.ndarray, matrix: np.ndarray, least: Any, most: Any) -> None:
        rows, zero = sparse.csr_array(matrix), np.zeros(len(matrix))
        solver.addRows(len(matrix), zero + least, zero + most, rows.nnz, rows.indptr, columns[rows.indices], rows.data)

    values = variables(low, high)
    for weights, biases in zip(network.coefs_[:-1], network.intercepts_[:-1], strict=True):
        middle, radius = (low + high) / 2 @ weights + biases, (high - low) / 2 @ np.abs(weights)
        low, high = middle - radius, middle + radius
        units, switches = (
            variables(np.maximum(low, 0), np.maximum(high, 0)),
            variables(1.0 * (low >= 0), 1.0 * (high > 0)),
        )
        solver.changeColsIntegrality(len(switches), switches, np.ones(len(switches), np.uint8))
        columns, each = np.concatenate([values, units, switches]), np.eye(len(biases))
        require(columns, np.hstack([-weights.T, each, 0 * each]), biases, np.inf)
        require(columns, np.hstack([-weights.T, each, -low * each]), -np.inf, biases - low)
        require(columns, np.hstack([0 * weights.T, each, -high * each]), -np.inf, 0)
        values, low, high = units, np.maximum(low, 0), np.maximum(high, 0)
    scores = np.vstack([network.coefs_[-1], network.intercepts_[-1]])
    scores = scores * [0, 1] if scores.shape[1] == 1 else scores
    leads = scores[:, [label]] - np.delete(scores, label, axis=1)
    require(values, leads[:-1].T, -leads[-1], np.inf)
    solver.changeColsCost(len(values), values, -leads[:-1].sum(axis=1))
    solver.run()
    if solver.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
        return False
    return solver.getInfo().primal_solution_status == highspy.kSolutionStatusFeasible or None


def plain(explainer: suffice.Explainer, row: dict[str, float]) -> Iterator[dict[str, tuple[float, float]]]:
    held, reason = dict(row), explainer.why(row, "axp", widen=False)
    for name in row:
        yield {other: (value, value) for other, value in held.items() if other != name}
        if name not in reason.features:
            del held[name]


def broad(explainer: suffice.Explainer, row: dict[str, float]) -> Iterator[dict[str, tuple[float, float]]]:
    reason = explainer.why(row)
    ends = {
        own.feature: (-np.inf if own.low is None else own.low, np.inf if own.high is None else own.high)
        for own in reason.conditions
        if own.feature in reason.features
    }
    yield ends
    yield from ({other: span for other, span in ends.items() if other != name} for name in ends)


def compare(model: Any, explainer: suffice.Explainer, train: Any, rows: Any, queries: Any, limit: float) -> str:
    seconds, late, count, (scaler, network) = np.zeros(2), np.zeros(2, int), 0, model
    for row in rows.to_dict("records"):
        question = explainer.problem.instance(row, True, None).question()
        least, most = np.minimum(train.min(), list(row.values())), np.maximum(train.max(), list(row.values()))
        for ends in list(queries(explainer, row)):
            low, high = np.clip(np.transpose([ends.get(name, (-np.inf, np.inf)) for name in row]), [least], [most])
            box, start = list(map(Interval, low.tolist(), high.tolist())), time.process_time()
            try:
                ours = question.search.find(box, question.rivals, time.monotonic() + limit) is not None
            except Undecided:
                ours = None
            middle = time.process_time()
            theirs = reaches(
                network, question.rivals[0], *(np.array([low, high]) - scaler.mean_) / scaler.scale_, limit
            )
            seconds += middle - start, time.process_time() - middle
            late += ours is None, theirs is None
            count += 1
            if {ours, theirs} == {True, False}:
                sys.exit(f"The answers differ for {ends}")
    times = [f"{own / len(rows):.3g}" + f" +{cut}" * bool(cut) for own, cut in zip(seconds, late, strict=True)]
    return f"{count} | {' | '.join(times)} | {'> ' * bool(late[1])}{seconds[1] / seconds[0]:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("units", nargs="*", default=["16", "100", "64,32"], help="of each hidden layer, as in 64,32")
    parser.add_argument("--rows", type=int, default=3)
    parser.add_argument("--limit", type=float, default=10, help="seconds for each query")
    parser.add_argument("--seed", type=int, default=2027, help="of the split")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    frame, target = load_breast_cancer(return_X_y=True, as_frame=True)
    train, test, labels, _ = train_test_split(frame, target, random_state=options.seed)
    print("| Units | Reason | Queries | Ours, s | Program, s | Ratio |\n|---|---|--:|--:|--:|--:|")
    for units in options.units:
        network = MLPClassifier([int(size) for size in units.split(",")], random_state=0)
        model = make_pipeline(StandardScaler(), network).fit(train, labels)
        explainer = suffice.Explainer(model, data=train)
        for queries in (plain, broad):
            cells = compare(model, explainer, train, test[: options.rows], queries, options.limit)
            print(f"| {units} | {queries.__name__} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
