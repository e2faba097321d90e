"""Repeats the published audit of LIME, Anchor and SHAP (Ignatiev, "Towards Trustable Explainable AI", IJCAI 2020).

As there, each model is XGBoost with 50 trees of depth 3 over one-hot columns, fitted on 80% of its
table. The rows are distinct ones. LIME and SHAP are cut to the size of the reason that deletion in
column order gives, and Anchor aims at 95% precision.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import shap
import xgboost
from anchor.anchor_tabular import AnchorTabularExplainer
from lime.lime_tabular import LimeTabularExplainer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import suffice
from benchmarks import data

Tools: TypeAlias = dict[str, Callable[[pd.Series, int], Any]]

TOOLS = ("LIME", "Anchor", "SHAP")
PUBLISHED = {  # percent invalid
    "adult-binned": (61, 81, 71),
    "lending-binned": (24, 3, 17),
    "recidivism-binned": (94, 99, 86),
    "compas": (72, 84, 60),
    "german": (85, 100, 63),
}


def prepare(name: str, count: int, rate: float, seed: int) -> tuple[suffice.Explainer, list[pd.Series], Tools]:
    """The explainer, the rows, and each tool as a function of a row and a size."""
    frame, target = data.table(name)
    frame = frame.astype("category")
    categories = {at: list(map(str, frame[column].cat.categories)) for at, column in enumerate(frame)}
    coded, names = data.coded(frame), list(frame)
    train, _, labels, _ = train_test_split(coded, target, test_size=0.2, random_state=seed)
    encoder = OneHotEncoder(
        categories=[np.arange(len(own), dtype=float) for own in categories.values()], sparse_output=False
    )
    booster = xgboost.XGBClassifier(n_estimators=50, max_depth=3, learning_rate=rate, base_score=0.5, n_jobs=1)
    model = make_pipeline(encoder, booster).fit(train, labels)
    explainer = suffice.Explainer(model, data=coded, missing=False)
    chances = quick_predictor(booster, [len(own) for own in categories.values()])
    assert np.array_equal(chances(coded.to_numpy()), model.predict_proba(coded))

    matrix, everything = train.to_numpy(), list(categories)
    lime = LimeTabularExplainer(matrix, feature_names=names, categorical_features=everything, random_state=0)
    anchor = AnchorTabularExplainer(["0", "1"], names, matrix, categories)
    trees = shap.TreeExplainer(booster)
    np.random.seed(seed)  # Anchor draws from the global generator

    explain: Tools = {
        "LIME": lambda row, k: lime.explain_instance(row.to_numpy(), chances, num_features=max(k, 1), top_labels=1),
        "Anchor": lambda row, k: anchor.explain_instance(row.to_numpy(), lambda x: chances(x).argmax(axis=1)),
        "SHAP": lambda row, k: trees(encoder.transform(row.to_frame().T))[0],
    }
    return explainer, [row for _, row in coded.drop_duplicates().sample(count, random_state=seed).iterrows()], explain


def audit_rows(explainer: suffice.Explainer, rows: list[pd.Series], explain: Tools, tools: list[str]) -> pd.DataFrame:
    """One line for each row and tool."""
    lines = []
    for row in rows:
        size = len(explainer.why(row, "axp", widen=False).features)
        for tool in tools:
            start = time.process_time()
            explanation = explain[tool](row, size)
            middle = time.process_time()
            audit = explainer.audit(row, explanation, k=None if tool == "Anchor" else size)
            line = {"tool": tool, "explain": middle - start, "audit": time.process_time() - middle}
            line |= {"verdict": audit.verdict, "size": len(audit.features), "repaired": len(audit.repaired.features)}
            line |= {"real": any(number is not None for number in audit.data_rows), "optimal": audit.optimal}
            if tool == "Anchor":
                line["rule"] = audit.rule
                line["claimed"], start = audit.claimed_precision, time.process_time()
                for over in ("all", "nearby", "data"):
                    found = explainer.precision(row, explanation, over)
                    line |= {over: found.value, f"{over} exact": found.exact, f"{over} short": found.high < 0.95}
                line["precision"] = (time.process_time() - start) / 3
            lines.append(line)
    return pd.DataFrame(lines)


def quick_predictor(booster: xgboost.XGBClassifier, sizes: list[int]) -> Callable[[np.ndarray], np.ndarray]:
    """The pipeline's `predict_proba` without its checks of input, which would take most of Anchor's time."""
    starts, inner = np.cumsum([0, *sizes[:-1]]), booster.get_booster()

    def chances(codes: np.ndarray) -> np.ndarray:
        hot = np.zeros((len(codes), sum(sizes)), dtype=np.float32)
        np.put_along_axis(hot, codes.astype(int) + starts, 1, axis=1)
        second = inner.inplace_predict(hot, validate_features=False)
        return np.column_stack([1 - second, second])

    return chances


def report(name: str, lines: pd.DataFrame) -> None:
    print(f"\n{name}: {len(lines) // lines.tool.nunique()} rows")
    for tool, own in lines.groupby("tool", sort=False):
        shares, invalid = own.verdict.value_counts(normalize=True), own[own.verdict == "invalid"]
        verdicts = ", ".join(f"{v} {shares.get(v, 0):.0%}" for v in ("invalid", "redundant", "minimal", "undecided"))
        print(
            f"  {tool:<6} published {PUBLISHED[name][TOOLS.index(tool)]}% invalid; {verdicts}; "
            f"{invalid.real.sum()} refuted by a real row; {invalid.optimal.sum()} repairs proved to keep the most; "
            f"size {own['size'].mean():.1f} -> {own.repaired.mean():.1f}; "
            f"CPU {own.explain.mean() * 1000:.0f} ms to explain, {own.audit.mean() * 1000:.1f} ms to audit",
            flush=True,
        )
        if tool == "Anchor":
            measured = "; ".join(
                f"{over} {own[over].mean():.1%} (least {own[over].min():.0%}, {own[f'{over} short'].sum()} below 95%, "
                f"{own[f'{over} exact'].sum()} exact)"
                for over in ("all", "nearby", "data")
            )
            seconds = f"CPU {own.precision.mean() * 1000:.0f} ms"
            print(f"         {own.rule.nunique()} distinct anchors, of which {invalid.rule.nunique()} are invalid")
            print(f"         precision: claimed {own.claimed.mean():.1%}; {measured}; {seconds}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--tables", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--learning-rate", type=float, default=0.1, help="XGBClassifier's default in 2019; now 0.3")
    parser.add_argument("--seed", type=int, default=0, help="of the split, the rows and Anchor")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.tables:
        prepared = prepare(name, options.rows, options.learning_rate, options.seed)
        report(name, audit_rows(*prepared, options.tools))


if __name__ == "__main__":
    main()
