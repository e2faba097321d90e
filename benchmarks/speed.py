"""The time for one reason, beside the same deletion loop over Veritas, in one run on one core.

    python -m benchmarks.speed [boosted] [adult] [large] [default] [growth] [--rows N]

Times are processor time through the public API, with rows as NumPy arrays on both sides and loading
left out. Each row is asked once, of each tool, with no warming up.
"""

import argparse
import gc
import resource
import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import geometric_mean, mean
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier

import suffice
from benchmarks import data
from benchmarks.veritas_baseline import Baseline, OutOfTime

DECIDED_BY_ONE_FEATURE = ("promoters", "threeOf9")
BASELINE_SECONDS = 5.0  # of processor time, for each row


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def each(ask: Callable[[Any], Any], rows: Sequence[Any]) -> tuple[list[float], list[Any]]:
    """The time and the answer for each row."""
    pairs = [timed(partial(ask, row)) for row in rows]
    return [seconds for seconds, _ in pairs], [answer for _, answer in pairs]


def plain_axp(explainer: suffice.Explainer) -> Callable[[Any], suffice.Reason]:
    return partial(explainer.why, kind="axp", widen=False)


def compare(name: str, model: Any, rows: np.ndarray, missing: bool = True) -> float | None:
    """Prints one line of the table, and gives the ratio."""
    load, explainer = timed(lambda: suffice.Explainer(model, missing=missing))
    ours, reasons = each(plain_axp(explainer), rows)
    line = f"| {name} | {sum(r.complete for r in reasons)}/{len(rows)} | {mean(ours) * 1e3:.3g} | {max(ours) * 1e3:.3g}"
    again = suffice.Explainer(model, missing=missing)
    gc.collect()  # or a collection may fall inside a query
    line += f" | {sum(searching(again, row) for row in rows) / sum(ours):.0%}"
    try:
        their_load, baseline = timed(lambda: Baseline(model))
    except NotImplementedError:
        print(f"{line} | not readable | | | {load:.2f} / |", flush=True)
        return None

    def ask(row: np.ndarray) -> list[int] | None:
        try:
            return baseline.ask(row, BASELINE_SECONDS).one_axp()
        except OutOfTime:
            return None

    theirs, answers = each(ask, rows)
    done = [number for number, answer in enumerate(answers) if answer is not None]
    same = sum(reasons[n].features == tuple(explainer.features[f] for f in answers[n]) for n in done)
    ratio, bound = sum(theirs) / sum(ours), "> " * (len(done) < len(rows))
    print(
        f"{line} | {bound}{mean(theirs) * 1e3:.3g} | {bound}{ratio:.1f} | {same}/{len(done)} "
        f"| {load:.2f} / {their_load:.2f} |",
        flush=True,
    )
    return ratio


def searching(explainer: suffice.Explainer, row: np.ndarray) -> float:
    """The time inside the native search alone, for the queries of one plain reason."""
    question, spent = explainer.problem.instance(row, False, None).question(), 0.0
    box = question.box(reads := sorted(question.oracle.reading.reads))
    for feature in reads:
        kept, box[feature], start = box[feature], None, time.perf_counter()
        point = question.search.find(box, question.rivals, question.deadline)
        spent, box[feature] = spent + time.perf_counter() - start, None if point is None else kept
    return spent


def header() -> None:
    titles = [
        "Model",
        "Proved",
        "Mean, ms",
        "Slowest, ms",
        "Native",
        "Veritas, ms",
        "Ratio",
        "Same answer",
        "Load, s: ours / theirs",
    ]
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|")


def boosted(count: int) -> None:
    header()
    ratios = []
    for folder in sorted(data.path("boosted").iterdir()):
        if folder.name not in DECIDED_BY_ONE_FEATURE:
            rows = pd.read_csv(folder / "instances.csv").to_numpy(float)[:count]
            ratios.append(compare(folder.name, folder / "model.json", rows))
    print(f"\nGeometric mean {geometric_mean(ratios):.1f}, least {min(ratios):.1f}.")


def numeric(name: str) -> tuple[np.ndarray, np.ndarray]:
    """A table as numbers, with categories as codes, since Veritas reads neither categories nor missing values."""
    frame, target = data.table(name)
    return data.coded(frame).to_numpy(), target.to_numpy()


def adult(count: int) -> None:
    header()
    points, target = numeric("adult")
    compare("XGBoost, Adult", xgboost.XGBClassifier().fit(points, target), points[:count], missing=False)
    forest = RandomForestClassifier(random_state=0).fit(points, target)
    leaves = sum(tree.get_n_leaves() for tree in forest.estimators_)
    reasons = [plain_axp(explainer)(row) for explainer in [suffice.Explainer(forest)] for row in points[:count]]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    compare(f"Forest, Adult ({leaves:,} leaves)", forest, points[:count], missing=False)
    done = sum(reason.complete for reason in reasons)
    print(f"\nWith missing values the forest finishes {done}/{count}; peak memory before Veritas ran: {peak:.2f} GB.")


def large(count: int) -> None:
    from catboost import CatBoostClassifier
    from lightgbm import LGBMClassifier

    header()
    for name in ("spambase", "adult"):
        points, target = numeric(name)
        models = {
            "XGBoost 500": xgboost.XGBClassifier(n_estimators=500),
            "XGBoost 1,000": xgboost.XGBClassifier(n_estimators=1000),
            "LightGBM": LGBMClassifier(verbose=-1),
            "CatBoost": CatBoostClassifier(verbose=0, allow_writing_files=False),
        }
        for title, model in models.items():
            compare(f"{title}, {name}", model.fit(points, target), points[:count], missing=False)
    points, target = load_breast_cancer(return_X_y=True)
    forest = RandomForestClassifier(random_state=0).fit(points, target)
    compare("Forest, breast cancer", forest, points[:count], missing=False)


def default(count: int) -> None:
    """What constraints and widening cost, on XGBoost with native categories and missing values."""
    frame, target = data.table("adult")
    model = xgboost.XGBClassifier(enable_categorical=True).fit(frame, target)
    explainer = suffice.Explainer(model, data.path("tables/adult.constraints"), frame)
    rows = frame[:count].to_dict("records")
    plain = mean(each(plain_axp(explainer), rows)[0])
    narrow = mean(each(partial(explainer.why, widen=False), rows)[0])
    times, reasons = each(partial(explainer.why, kind="pcpi"), rows)
    # No way of widening can cost less than one proof of the box that it ends with.
    proof = mean(each(lambda reason: reason._prover.instance.question().counterexample(reason._prover.box), reasons)[0])
    print("\n| Call | Mean, ms | Times a plain AXp |\n|---|---|---|")
    calls = {"Plain AXp": plain, "Preferred": narrow, "Preferred and widened": mean(times)}
    for title, seconds in (calls | {"One proof of the widened rule": proof}).items():
        print(f"| {title} | {seconds * 1e3:.3g} | {seconds / plain:.1f} |", flush=True)


def growth(count: int) -> None:
    points, target = numeric("spambase")
    depths = (3, 6, 9)
    print(f"\n| Trees | {' | '.join(f'Depth {depth}, ms' for depth in depths)} |\n|---|{'---|' * len(depths)}")
    for trees in (50, 100, 250, 500, 1000):
        models = [xgboost.XGBClassifier(n_estimators=trees, max_depth=depth).fit(points, target) for depth in depths]
        times = [mean(each(plain_axp(suffice.Explainer(model)), points[:count])[0]) for model in models]
        print(f"| {trees} | {' | '.join(f'{seconds * 1e3:.3g}' for seconds in times)} |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (boosted, adult, large, default, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--rows", type=int, default=20)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.rows)


if __name__ == "__main__":
    main()
