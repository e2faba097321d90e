"""Ten times the rows of `data`, the columns and the trees: the load, a default reason and the memory.

    python -m benchmarks.growth [--reasons N]

The tables are drawn from a seed. A quarter of their columns are text, and each column counts for less than the one
before. The model is a default XGBoost with another number of trees. Each case runs in a new process. Times are
processor times, and memory is how far the peak rises above that of the imports and the user's own frame.
It needs Linux.
"""

import argparse
import multiprocessing
import pickle
import re
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost

import suffice
from suffice.cli.job import open_job
from suffice.cli.options import Source

#: The rows, the columns and the trees.
CASES = (20_000, 12, 50), (200_000, 12, 50), (20_000, 120, 50), (20_000, 12, 500)
_FITTED = 10_000  # rows, so that more data leaves the model as it is


def drawn(rows: int, columns: int) -> tuple[pd.DataFrame, pd.Series]:
    frame, lead = {}, np.random.default_rng(columns).normal(0, 0.3, rows)
    for at in range(columns):
        values = np.random.default_rng([at, 1]).normal(size=rows)
        lead += values / (at + 1)
        grades = pd.cut(values, [-9, -1, -0.3, 0.3, 1, 9], labels=list("ABCDE")).as_unordered()
        frame[f"x{at}"] = grades if at % 4 == 3 else (values * 100).round(at % 2).astype(float if at % 2 else int)
    return pd.DataFrame(frame), pd.Series(lead > 1)


def _memory(key: str) -> float:
    return int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _from_here() -> tuple[float, float]:
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    return time.process_time(), _memory("VmRSS")


def in_python(folder: Path) -> list[float]:
    model, frame, rows = pickle.loads((folder / "given.pickle").read_bytes())
    start, memory = _from_here()
    explainer = suffice.Explainer(model, data=frame)
    explainer.why(rows[0], time_limit=0)  # which reads the data
    load, times = time.process_time() - start, []
    for row in rows:
        start = time.process_time()
        explainer.why(row)
        times.append(time.process_time() - start)
    return [load, statistics.median(times), _memory("VmHWM") - memory]


def from_files(folder: Path) -> list[float]:
    start, memory = _from_here()
    job = open_job(Source(folder / "model.json", folder / "data.csv", data=folder / "data.csv"))
    assert job.problem.crowd is not None
    return [time.process_time() - start, _memory("VmHWM") - memory]


def measured(rows: int, columns: int, trees: int, reasons: int) -> list[float]:
    frame, target = drawn(rows, columns)
    model = xgboost.XGBClassifier(n_estimators=trees, enable_categorical=True).fit(frame[:_FITTED], target[:_FITTED])
    asked = frame[_FITTED : _FITTED + reasons].to_dict("records")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "given.pickle").write_bytes(pickle.dumps((model, frame, asked)))
        model.save_model(folder / "model.json")
        frame.to_csv(folder / "data.csv", index=False)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
            return [figure for part in (in_python, from_files) for figure in pool.submit(part, folder).result()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--reasons", type=int, default=5, help="of which the median is taken")
    reasons, first = parser.parse_args().reasons, None
    print("| Rows | Columns | Trees | Load, s | A reason, s | Memory, MB | Load from CSV, s | Its memory, MB |")
    print(f"|{'--:|' * 8}")
    for case in CASES:
        figures = measured(*case, reasons)
        cells = [f"{float(f'{figure:.2g}'):g}" for figure in figures]
        if first is not None:
            cells = [f"{cell} ({own / base:.1f}x)" for cell, own, base in zip(cells, figures, first, strict=True)]
        first = first or figures
        print(f"| {' | '.join([*map('{:,}'.format, case), *cells])} |", flush=True)


if __name__ == "__main__":
    main()
