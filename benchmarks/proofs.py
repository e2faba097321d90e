"""What verifying every row costs beside the run that it verifies, and how large the proofs are.

    python -m benchmarks.proofs [xgboost] [lightgbm] [forest] [catboost] [classes] [linear] [--kind KIND] [--rows N]
    python -m benchmarks.proofs --memory [--rows N]

Times are CPU seconds on one core, and each includes reading the model. Sizes are those of the saved proofs.
"""

import argparse
import contextlib
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import suffice
from benchmarks import batch, data
from suffice import loans

ROWS = {"xgboost": 200, "lightgbm": 200, "forest": 10, "catboost": 10, "classes": 20, "linear": 50}


def boosters(frame: pd.DataFrame) -> Iterator[tuple[Any, pd.DataFrame]]:
    """CatBoost takes no missing category, and is told to one-hot encode."""
    from catboost import CatBoostClassifier
    from lightgbm import LGBMClassifier

    words = list(frame.select_dtypes("category"))
    yield LGBMClassifier(verbose=-1, n_jobs=1), frame
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    filled = frame.astype(dict.fromkeys(words, object)).fillna(dict.fromkeys(words, "?"))
    yield CatBoostClassifier(cat_features=words, one_hot_max_size=255, **quiet), filled


def fitted(name: str) -> tuple[Any, pd.DataFrame, Path | None]:
    """A model with its library's defaults, its table and its constraints."""
    if name == "classes":
        frame, target = data.table("adult")
        roles = frame.pop("relationship").cat.codes
        return XGBClassifier(enable_categorical=True, n_jobs=1).fit(frame, roles), frame, None
    (frame, target), constraints = data.table("adult"), data.path("tables/adult.constraints")
    if name == "xgboost":
        return XGBClassifier(enable_categorical=True, n_jobs=1).fit(frame, target), frame, constraints
    if name == "forest":
        return RandomForestClassifier(random_state=0).fit(data.coded(frame), target), data.coded(frame), None
    if name == "linear":
        words = OneHotEncoder(handle_unknown="ignore")
        prepare = make_column_transformer((StandardScaler(), list(frame.select_dtypes("number"))), remainder=words)
        return make_pipeline(prepare, LogisticRegression(max_iter=1000)).fit(frame, target), frame, constraints
    model, frame = list(boosters(frame))[name == "catboost"]
    return model.fit(frame, target), frame, constraints


def measure(name: str, kind: str, count: int, folder: Path) -> None:
    (model, frame, constraints), results = fitted(name), folder / "results.jsonl"
    start = time.process_time()
    suffice.Explainer(model, constraints, frame).why_to_file(frame.sample(count, random_state=1), results, 1, kind=kind)
    middle = time.process_time()
    found = suffice.verify(model, results, time_limit=600, n_jobs=1, save_proofs=folder / "proofs")
    run, check = middle - start, time.process_time() - middle
    if found.faults:
        sys.exit(str(found))
    sizes = [path.stat().st_size / 1000 for path in (folder / "proofs" / "proofs").iterdir()]
    print(
        f"| {name} | {kind} | {count} | {run:.1f} | {check:.1f} | {check / run:.2f} "
        f"| {found.methods['certificate']} of {found.methods.total() + len(found.undecided)} "
        f"| {sum(sizes) / len(sizes):.1f} | {max(sizes):.0f} |",
        flush=True,
    )


def memory(count: int) -> None:
    """The peak memory of verifying some loan applications, and ten times as many others."""
    loans.example().save(Path("loans"))
    for rows in (count, 10 * count):
        loans.example(rows, seed=rows).data.to_csv(f"{rows}.csv", index=False)
        batch.run("why", "loans/model.json", f"{rows}.csv", "--jobs", 1, "--out", f"{rows}.jsonl")
        batch.run("verify", "loans/model.json", f"{rows}.jsonl", "--jobs", 1, "--save-proofs", f"{rows}-proofs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(ROWS))
    parser.add_argument("--kind", action="append", help="by default, broad and pcpi")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--memory", action="store_true", help="measure memory instead")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(ROWS):
        parser.error(f"there is no part {unknown.pop()!r}")
    if arguments.memory:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            return memory(arguments.rows or 2_000)
    print("| Model | Kind | Rows | Run, s | Verify, s | Ratio | Certified | Mean proof, kB | Largest, kB |")
    print("|---" * 9 + "|")
    for name in arguments.parts or ROWS:
        for kind in arguments.kind or ("broad", "pcpi"):
            with tempfile.TemporaryDirectory() as folder:
                measure(name, kind, arguments.rows or ROWS[name], Path(folder))


if __name__ == "__main__":
    main()
