"""Broad reasons and the rulebook, on held-out rows, beside Anchor.

Each table is split 75:25. The model and the explainer see the first part, and the rows explained and all coverages
come from the second. Every row is timed once, on one core. Anchor aims at 95% precision, with its defaults and the
booster's fastest way to predict. Its coverage is its own estimate.
One of its rules is false if `audit` finds a row that breaks it.
"""

import argparse
import os
import time
import warnings
from collections.abc import Callable
from typing import Any

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import suffice
from benchmarks.data import table

BUILT_IN = {"cancer": load_breast_cancer, "wine": load_wine}
FILES = {"taiwan": "taiwan-two-headers", "bank": "bank-additional"}


def piped(last: Any) -> Any:
    words = OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_include="category")
    return make_pipeline(
        make_column_transformer(words, remainder=make_pipeline(SimpleImputer(), StandardScaler())), last
    )


MODELS: dict[str, Callable[[], Any]] = {
    "xgboost": lambda: XGBClassifier(enable_categorical=True),
    "xgboost3": lambda: XGBClassifier(enable_categorical=True, max_depth=3),
    "gentle3": lambda: XGBClassifier(enable_categorical=True, max_depth=3, learning_rate=0.1),
    "lightgbm": lambda: LGBMClassifier(verbose=-1),
    "catboost": lambda: piped(CatBoostClassifier(iterations=200, verbose=False, allow_writing_files=False)),
    "forest": lambda: piped(RandomForestClassifier(max_depth=6, random_state=0)),
    "fullcat": lambda: piped(CatBoostClassifier(verbose=False, allow_writing_files=False)),
    "nativecat": lambda: CatBoostClassifier(verbose=False, allow_writing_files=False),
    "fullforest": lambda: piped(RandomForestClassifier(random_state=0)),
    "fullnet": lambda: piped(MLPClassifier(random_state=0)),
    "twonet": lambda: piped(MLPClassifier((64, 32), random_state=0)),
    "logistic": lambda: piped(LogisticRegression(max_iter=1000)),
    "network": lambda: piped(MLPClassifier((8,), max_iter=300, random_state=0)),
}
CASES = (
    "adult:xgboost adult:lightgbm cancer:xgboost taiwan:xgboost3 taiwan:xgboost german:xgboost3 german:xgboost "
    "taiwan:gentle3 german:gentle3 "
    "telco:xgboost telco:lightgbm bank:xgboost adult:forest bank:catboost telco:logistic adult:network wine:xgboost"
)


def fitted(case: str, seed: int) -> tuple[Any, pd.DataFrame, pd.DataFrame]:
    name, family = case.split(":")
    frame, target = BUILT_IN[name](return_X_y=True, as_frame=True) if name in BUILT_IN else table(FILES.get(name, name))
    train, test, labels, _ = train_test_split(frame, target, random_state=seed)
    if family == "nativecat":  # which takes no missing category
        words = dict.fromkeys(frame.select_dtypes("category"), str)
        train, test = (
            part.astype(dict.fromkeys(words, object)).fillna(dict.fromkeys(words, "?")) for part in (train, test)
        )
        return MODELS[family]().fit(train, labels, cat_features=list(words)), train, test
    return MODELS[family]().fit(train, labels), train, test


def reasons(explainer: suffice.Explainer, model: Any, test: pd.DataFrame, count: int) -> str:
    found, classes = [], np.ravel(model.predict(test))
    for number in range(count):
        start = time.process_time()
        reason = explainer.why(test.iloc[number])
        seconds, covered = time.process_time() - start, reason.covers(test)
        assert covered[number]
        assert (classes[covered] == reason.prediction).all()
        others = (covered.sum() - 1) / (len(test) - 1)
        found.append((others, len(reason.conditions), seconds, not reason.complete))
    coverage, size, seconds, cut = np.mean(found, axis=0)
    return f"coverage {coverage:6.2%}  conditions {size:4.1f}  {seconds:6.3f} s a row  cut short {cut:.0%}"


def anchors(explainer: suffice.Explainer, model: Any, train: pd.DataFrame, test: pd.DataFrame, count: int) -> str:
    from anchor.anchor_tabular import AnchorTabularExplainer

    # Anchor knows no missing values, so the last category stands for one.
    words = {at: [*train[c].cat.categories, "nan"] for at, c in enumerate(train) if train[c].dtype == "category"}
    gap = np.array([len(words[at]) - 1 if at in words else np.nan for at in range(train.shape[1])])
    known, fresh = (
        np.column_stack([part[c].cat.codes % len(words[at]) if at in words else part[c] for at, c in enumerate(part)])
        for part in (train, test)
    )
    anchor, booster = AnchorTabularExplainer(["0", "1"], list(train), known, words), model.get_booster()

    def predict(rows: np.ndarray) -> np.ndarray:
        return (booster.inplace_predict(np.where(rows == gap, np.nan, rows), validate_features=False) > 0.5).astype(int)

    assert (predict(fresh) == model.predict(test)).all()
    found = []
    np.random.seed(0)  # Anchor draws from the global generator
    for number in range(count):
        start = time.process_time()
        rule = anchor.explain_instance(fresh[number], predict)
        seconds = time.process_time() - start
        audit = explainer.audit(test.iloc[number], rule, counterexamples=0, widen=False)
        found.append((rule.coverage(), len(rule.names()), seconds, not audit.sufficient))
    coverage, size, seconds, false = np.mean(found, axis=0)
    return f"coverage {coverage:6.2%}  conditions {size:4.1f}  {seconds:6.3f} s a row  false {false:.0%}"


def rulebook(explainer: suffice.Explainer, test: pd.DataFrame, rules: int) -> str:
    start = time.process_time()
    book = explainer.rulebook(rules, time_limit=None)
    seconds, shares = time.process_time() - start, ", ".join(f"{c}: {s:.1%}" for c, s in book.by_class.items())
    held = (book.match(test) >= 0).mean()
    return f"{len(book.rules)} rules: {held:.1%} held out, {book.coverage:.1%} of the data ({shares}), {seconds:.0f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES.split(), help="each as table:model")
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2027, help="of the split")
    parser.add_argument("--rules", type=int, default=50, help="in Adult's rulebook; 0 for none")
    parser.add_argument("--no-anchor", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for case in options.cases:
        model, train, test = fitted(case, options.seed)
        explainer, count = suffice.Explainer(model, data=train), min(options.rows, len(test))
        print(f"{case:17}{reasons(explainer, model, test, count)}", flush=True)
        if case == "adult:xgboost" and not options.no_anchor:
            print(f"{'  Anchor':17}{anchors(explainer, model, train, test, count)}", flush=True)
        if case == "adult:xgboost" and options.rules:
            print(f"{'  rulebook':17}{rulebook(explainer, test, options.rules)}", flush=True)


if __name__ == "__main__":
    main()
