"""Whole tables through the command line: a second core, ten times the rows, all of Adult, and the cost of evidence.

    python -m benchmarks.batch [cores] [growth] [adult] [evidence] [--rows N] [--keep FOLDER]

Times are wall times of whole commands, start-up included, so the machine must be otherwise idle.
Only `evidence` takes processor times, in Python.
Memory is the peak resident size of the largest process. It needs Linux.
"""

import argparse
import filecmp
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import xgboost

import suffice
from benchmarks import data
from benchmarks.broad import fitted
from suffice import loans

_TURN = 50  # rows


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    status: int

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB, exit status {self.status}"


# A child's peak starts from its parent's size, so each command is started by a small process of its own.
_METER = """
import resource, subprocess, sys, time
start = time.monotonic()
status = subprocess.call(sys.argv[2:])
seconds, peak = time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
open(sys.argv[1], "w").write(f"{seconds} {peak / 1024} {status}")
"""


def run(*arguments: object) -> Cost:
    words = list(map(str, arguments))
    print("$ suffice", *words, flush=True)
    subprocess.run([sys.executable, "-c", _METER, "cost", sys.executable, "-m", "suffice", *words], check=True)
    seconds, megabytes, status = Path("cost").read_text().split()
    print(cost := Cost(float(seconds), float(megabytes), int(status)), flush=True)
    if cost.status not in (0, 1):
        sys.exit("The command failed.")
    return cost


def adult_files(rows: int | None) -> list[object]:
    """A default XGBoost model, and the arguments that explain the first rows with it."""
    if not Path("adult.json").exists():
        xgboost.XGBClassifier(enable_categorical=True).fit(*data.table("adult")).save_model("adult.json")
    table = data.path("tables/adult.csv")
    if rows is not None:
        lines, table = table.read_text().splitlines(keepends=True), Path(f"adult-{rows}.csv")
        table.write_text("".join(lines[: rows + 1]))
    return ["adult.json", table, "--constraints", data.path("tables/adult.constraints")]


def cores(rows: int | None) -> None:
    count = rows or 3_000
    files = adult_files(count)
    one, two = (run("why", *files, "--jobs", jobs, "--out", f"jobs-{jobs}.jsonl") for jobs in (1, 2))
    same = filecmp.cmp("jobs-1.jsonl", "jobs-2.jsonl", shallow=False)
    print(
        f"\nCores: {count / one.seconds:.1f} rows a second on one and {count / two.seconds:.1f} on two, "
        f"{one.seconds / two.seconds:.2f} times the rate (target: 1.7). Identical files: {same}.\n"
    )


def growth(rows: int | None) -> None:
    """The long table is the short one ten times over, so that its rows are as hard. Nothing is cached."""
    count, costs = rows or 10_000, []
    loans.example().save(Path("loans"))
    short = loans.example(count, seed=1).data
    for times in (1, 10):
        pd.concat([short] * times).to_csv(f"loans-{times}.csv", index=False)
        costs.append(run("why", "loans/model.json", f"loans-{times}.csv", "--jobs", 2, "--out", f"loans-{times}.jsonl"))
    small, large = costs
    print(
        f"\nGrowth: from {count:,} to {10 * count:,} rows, {large.seconds / small.seconds:.2f} times as long "
        f"(target: 11), in {large.megabytes / small.megabytes:.2f} times the memory.\n"
    )


def adult(rows: int | None) -> None:
    files = adult_files(rows)
    run("why", *files, "--labels", "<=50K,>50K", "--out", "adult.jsonl")
    sample = 100 if rows is None else max(1, rows // 100)
    run("verify", "adult.json", "adult.jsonl", *files[2:], "--sample", sample, "--time-limit", 300)
    run("report", "adult.jsonl", "--out", "adult.html")
    with open("adult.jsonl", "rb") as file:
        refused = [record["row"] for record in map(json.loads, file) if "error" in record]
    sizes = ", ".join(f"{name} {Path(name).stat().st_size / 1e6:.1f} MB" for name in ("adult.jsonl", "adult.html"))
    print(f"\nAdult: refused rows {refused}; {sizes}.\n")


def evidence(rows: int | None) -> None:
    """Runs to a file against `why` alone, on the same held-out rows. The two take turns, with an explainer each."""
    print("| Case | Kind | `why`, ms a row | To a file | Ratio (target: 1.5) |\n|---|---|--:|--:|--:|")
    for case, kind in product(("adult:xgboost", "german:xgboost3", "german:logistic"), ("broad", "pcpi")):
        model, train, test = fitted(case, 19)
        constraints = data.path("tables/adult.constraints") if case.startswith("adult") else None
        alone, whole = (suffice.Explainer(model, constraints, train) for _ in range(2))
        frame, bare, full = test[: rows or 200], 0.0, 0.0
        for first in range(0, len(frame), _TURN):
            part = frame[first : first + _TURN]
            records, start = part.to_dict("records"), time.process_time()
            for row in records:
                with suppress(suffice.RowError):
                    alone.why(row, kind)
            middle = time.process_time()
            whole.why_to_file(part, f"{case}-{kind}-{first}.jsonl", 1, kind=kind)
            bare, full = bare + middle - start, full + time.process_time() - middle
        times = " | ".join(f"{spent / len(frame) * 1e3:.1f}" for spent in (bare, full))
        print(f"| {case} | {kind} | {times} | {full / bare:.2f} |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (cores, growth, adult, evidence)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default, all")
    parser.add_argument("--rows", type=int, help="in place of 3,000 (cores), 10,000 (growth), all (adult), 200")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the files")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    with tempfile.TemporaryDirectory() as scratch:
        if options.keep:
            options.keep.mkdir()
        os.chdir(options.keep or scratch)
        for name in options.parts or parts:
            parts[name](options.rows)


if __name__ == "__main__":
    main()
