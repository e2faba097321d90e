"""Every verb, through Python and the command line, on a small and a large model of each family.

    python -m benchmarks.verbs [CASE ...] [--verbs A,B] [--rows N] [--limit SECONDS] [--no-commands]

In Python, each cell is the median processor time in milliseconds over held-out rows, each asked once. A `+` counts the
rows that ran out of time. For a command, it is the wall time in seconds of the first of those rows, start-up included.
"""

import argparse
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["OMP_NUM_THREADS"] = "1"

import suffice
from benchmarks.broad import fitted

CASES = (
    "german:xgboost3 adult:xgboost german:lightgbm taiwan:lightgbm bank:catboost adult:fullcat "
    "german:forest adult:fullforest german:logistic adult:logistic cancer:network cancer:fullnet"
)

#: A verb's call, from an explainer, a row and the time limit; and its command, in which FIRST names a column.
VERBS: dict[str, tuple[Callable[..., Any], str]] = {
    "why": (lambda ex, row, **limit: ex.why(row, **limit), "why"),
    "plain": (lambda ex, row, **limit: ex.why(row, "axp", widen=False, **limit), "why --kind axp --no-widen"),
    "pcpi": (lambda ex, row, **limit: ex.why(row, "pcpi", **limit), "why --kind pcpi"),
    "smallest": (
        lambda ex, row, **limit: ex.why(row, smallest=True, widen=False, **limit),
        "why --smallest --no-widen",
    ),
    "check": (lambda ex, row, **limit: ex.check(row, ex.features[::2], **limit), "check --features FIRST"),
    "all_why": (
        lambda ex, row, **limit: listed(ex.all_why(row, limit=10, widen=False, **limit)),
        "all-why --limit 10 --no-widen",
    ),
    "why_not": (lambda ex, row, **limit: ex.why_not(row, **limit), "why-not"),
    "relevance": (lambda ex, row, **limit: ex.relevance(row, **limit), "relevance"),
    "protected": (lambda ex, row, **limit: ex.protected(row, ex.features[:1], **limit), "protected --features FIRST"),
    "notice": (lambda ex, row, **limit: ex.notice(row, **limit), "notice"),
    "audit": (lambda ex, row, **limit: ex.audit(row, ex.features[:4], **limit), "audit --features FIRST"),
}


def listed(listing: suffice.Listing) -> suffice.Listing:
    list(listing)
    return listing


def in_python(call: Callable[..., Any], explainer: suffice.Explainer, rows: list[Any], limit: float) -> str:
    times, late = [], 0
    for row in rows:
        start, clock = time.process_time(), time.monotonic()
        str(call(explainer, row, time_limit=limit))
        times.append(time.process_time() - start)
        late += time.monotonic() - clock >= limit
    return f"{float(f'{statistics.median(times) * 1e3:.2g}'):,g}" + f" +{late}" * bool(late)


def wall(folder: Path, *words: str) -> str:
    start = time.monotonic()
    done = subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return f"{time.monotonic() - start:.2f}"


def commands(model: Any, train: Any, rows: Any, verbs: list[str], limit: float) -> list[str]:
    """The time for Python to unpickle the model and do no more, and then for each command."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "model.pkl").write_bytes(pickle.dumps(model))
        train.to_parquet(folder / "data.parquet", index=False)
        rows.to_parquet(folder / "rows.parquet", index=False)
        shared = f"model.pkl rows.parquet --data data.parquet --row 0 --allow-pickle --time-limit {limit}".split()
        times = [wall(folder, "-c", "import pickle; pickle.load(open('model.pkl', 'rb'))")]
        for verb in verbs:
            words = [train.columns[0] if word == "FIRST" else word for word in VERBS[verb][1].split()]
            times.append(wall(folder, "-m", "suffice", *words, *shared))
        return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=CASES.split(), help="each as table:model")
    parser.add_argument("--verbs", type=lambda text: text.split(","), default=list(VERBS))
    parser.add_argument("--rows", type=int, default=9)
    parser.add_argument("--limit", type=float, default=10, help="seconds for each call")
    parser.add_argument("--seed", type=int, default=2027, help="of the split")
    parser.add_argument("--no-commands", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"| Case | Through | Load | {' | '.join(options.verbs)} |\n|---|---|{'--:|' * (1 + len(options.verbs))}")
    for case in options.cases:
        model, train, test = fitted(case, options.seed)
        start, rows = time.process_time(), test[: options.rows]
        explainer = suffice.Explainer(model, data=train)
        cells = [f"{(time.process_time() - start) * 1e3:,.0f}"]
        cells += [in_python(VERBS[v][0], explainer, rows.to_dict("records"), options.limit) for v in options.verbs]
        print(f"| {case} | Python, ms | {' | '.join(cells)} |", flush=True)
        if not options.no_commands:
            print(
                f"| | Command, s | {' | '.join(commands(model, train, rows, options.verbs, options.limit))} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
