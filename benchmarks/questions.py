"""The smallest reason and the full lists on the published models, and the three kinds of reason on real tables.

    python -m benchmarks.questions [expected] [veritas] [kinds] [--rows N] [--models A,B]

Times are CPU seconds. `expected` fails if any answer differs from expected.csv.
"""

import argparse
import math
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xgboost

import suffice
from benchmarks import data, speed
from suffice.reasoning.duality import families, mask_of
from suffice.reasoning.smallest import Cheapest, cheapen
from suffice.space.features import bits

PLAIN: dict[str, Any] = {"widen": False, "time_limit": None}


def timed(call: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.process_time()
    result = call(*arguments, **options)
    return result, time.process_time() - start


def published(name: str, count: int) -> tuple[suffice.Explainer, np.ndarray, list[dict[str, Any]]]:
    folder = data.path(f"boosted/{name}")
    explainer, rows = suffice.Explainer(folder / "model.json"), pd.read_csv(folder / "instances.csv").to_numpy()
    return explainer, rows, pd.read_csv(folder / "expected.csv")[:count].to_dict("records")


def length(listing: Any, seconds: float = math.inf) -> int | None:
    """None if the list does not end within so many CPU seconds."""
    end = time.process_time() + seconds
    for count, _ in enumerate(listing):
        if count % 64 == 0 and time.process_time() > end:
            break
    return len(listing.found) if listing.complete else None


def expected(models: list[str], count: int) -> None:
    print(f"{'model':<17} proved  mean size  mean s   most s | mean s: all AXps  all CXps  why not")
    compared, wrong = 0, []
    for name in models:
        explainer, rows, records = published(name, count)
        results = []
        for record in records:
            row = rows[record["row"]]
            reason, seconds = timed(explainer.why, row, "axp", smallest=True, **PLAIN)
            found = {"smallest_axp": (reason.cost if reason.smallest else None, seconds)}
            if pd.notna(record.get("axp_count")):
                found["axp_count"] = timed(length, explainer.all_why(row, "axp", **PLAIN))
                found["cxp_count"] = timed(length, explainer.all_why_not(row, time_limit=None))
            change, seconds = timed(explainer.why_not, row, time_limit=None)
            found["smallest_cxp"] = len(change.features) if change.optimal else None, seconds
            for key, (value, _) in found.items():
                if pd.notna(record.get(key)):
                    compared += 1
                    wrong += [f"{name} row {record['row']}: {key} is {value}, not {record[key]}"] * (
                        value != record[key]
                    )
            results.append(
                {key: seconds for key, (_, seconds) in found.items()} | {"size": reason.cost, "proved": reason.smallest}
            )
        table = pd.DataFrame(results)
        means = table.mean().reindex(["axp_count", "cxp_count", "smallest_cxp"])
        print(
            f"{name:<17} {table.proved.sum():>3}/{len(table):<3} {table['size'].mean():>8.1f} "
            f"{table.smallest_axp.mean():>8.4f} {table.smallest_axp.max():>7.3f} |        ",
            *(f"{'-' if pd.isna(mean) else f'{mean:.4f}':>9}" for mean in means),
            flush=True,
        )
    print(f"{compared - len(wrong)} of {compared} figures equal expected.csv.", *wrong, sep="\n")
    if wrong:
        sys.exit(1)


def over_veritas(baseline: Any, row: np.ndarray, order: list[int], every: bool, seconds: float) -> int:
    """Our algorithm, our order and our hitting sets, with Veritas answering each query."""
    question, end = baseline.ask(row, math.inf), time.process_time() + seconds
    values = question.values.tolist()

    def probe(held: int) -> int | None:
        if time.process_time() > end:
            raise suffice.Undecided
        solution = question.counterexample(list(bits(held)))
        if solution is None:
            return None
        return sum(1 << f for f, span in solution.box().items() if not span.lo <= values[f] < span.hi)

    reasons, _ = families(probe, order, question)
    first = mask_of(question.one_axp())
    if every:
        reasons.add(first)
        return sum(1 for _ in reasons.members())
    best = Cheapest(first)
    cheapen(reasons, reasons.units, best)
    return best.mask.bit_count()


def over_ours(explainer: suffice.Explainer, row: np.ndarray, every: bool) -> int:
    if every:
        return len(list(explainer.all_why(row, "axp", **PLAIN)))
    return len(explainer.why(row, "axp", smallest=True, **PLAIN).features)


def veritas(models: list[str], count: int, seconds: float) -> None:
    from benchmarks.veritas_baseline import Baseline, OutOfTime

    print(f"{'model':<17} task      rows   ours s  Veritas s   ratio   (on the rows that it finishes in {seconds:g} s)")
    ratios: dict[str, list[float]] = {"smallest": [], "all": []}
    totals = {task: np.zeros(2) for task in ratios}
    for name in sorted(set(models) - set(speed.DECIDED_BY_ONE_FEATURE)):
        explainer, rows, records = published(name, count)
        baseline = Baseline(data.path(f"boosted/{name}/model.json"))
        order = [feature for feature in explainer.problem.by_importance if feature in baseline.used]
        for task in ratios:
            times = []
            for record in records if task == "smallest" or pd.notna(records[0].get("axp_count")) else ():
                row = rows[record["row"]]
                try:
                    slow, theirs = speed.timed(partial(over_veritas, baseline, row, order, task == "all", seconds))
                except (OutOfTime, suffice.Undecided):
                    continue
                fast, ours = speed.timed(partial(over_ours, explainer, row, task == "all"))
                if ours != theirs:
                    sys.exit(f"{name} row {record['row']}, {task}: we find {ours}, and over Veritas {theirs}.")
                times.append((fast, slow))
            if times:
                fast, slow = np.mean(times, axis=0)
                ratios[task].append(slow / fast)
                totals[task] += np.sum(times, axis=0)
                print(
                    f"{name:<17} {task:<8} {len(times):>5} {fast:>8.4f} {slow:>10.4f} {slow / fast:>7.1f}", flush=True
                )
    for task, own in ratios.items():
        if own:
            overall = totals[task][1] / totals[task][0]
            mean = statistics.geometric_mean(own)
            print(f"{task}: {mean:.1f} times (geometric mean), {overall:.1f} times in total time")


def kinds(count: int, seconds: float) -> None:
    """Coverage is the share of the table that a reason covers; that of AXps is also over the feasible rows."""
    print("table   kind  rows  reasons a row  size  coverage  widened   mean s   (rows on which all three lists end)")
    for name in ("adult", "german"):
        frame, target = data.table(name)
        model = xgboost.XGBClassifier(enable_categorical=True, n_jobs=1).fit(frame, target)
        explainer = suffice.Explainer(model, data.path(f"tables/{name}.constraints"), frame)
        points, feasible = explainer.problem.space.read_all(frame)
        points = points[feasible & explainer.problem.theory.hold(points)]
        results = []
        for number in range(count):
            own = []
            for kind in ("axp", "axpc", "pcpi"):
                listing = explainer.all_why(frame.iloc[number], kind, **PLAIN)
                found, spent = timed(length, listing, seconds)
                if found is None:
                    break
                reasons = listing.found
                sample = reasons[:: 1 + len(reasons) // 20]
                wide = list(explainer.all_why(frame.iloc[number], kind, limit=20, time_limit=None))
                shares = [np.mean([coverage(explainer, r, points) for r in part]) for part in (sample, wide)]
                own.append((len(reasons), np.mean([len(reason.features) for reason in reasons]), *shares, spent))
            else:
                results.append(own)
        for kind, means in zip(("axp", "axpc", "pcpi"), np.mean(results, axis=0) if results else (), strict=False):
            print(
                "{:<7} {:<4} {:>5} {:>14.1f} {:>5.2f} {:>9.3%} {:>8.2%} {:>8.3f}".format(
                    name, kind, len(results), *means
                ),
                flush=True,
            )


def coverage(explainer: suffice.Explainer, reason: suffice.Reason, points: np.ndarray) -> float:
    """As `reason.covers(table).mean()`, without reading the table again for each reason."""
    pairs = zip(explainer.problem.space.features, reason._prover.box, points.T, strict=True)
    return float(np.mean(np.all([f.hold(span, column) for f, span, column in pairs if span is not None], axis=0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["expected", "veritas", "kinds"])
    parser.add_argument("--rows", type=int, default=20)
    parser.add_argument("--models", default=",".join(sorted(folder.name for folder in data.path("boosted").iterdir())))
    parser.add_argument(
        "--seconds", type=float, default=2, help="CPU seconds a row, for Veritas and for the lists of `kinds`"
    )
    options = parser.parse_args()
    parts = {
        "expected": lambda: expected(options.models.split(","), options.rows),
        "veritas": lambda: veritas(options.models.split(","), options.rows, options.seconds),
        "kinds": lambda: kinds(options.rows, options.seconds),
    }
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    for part in options.parts:
        parts[part]()


if __name__ == "__main__":
    main()
