"""Notices beside SHAP's top four, and changes beside DiCE and treecf, on German credit, Taiwan and Telco.

    python -m benchmarks.letters [notices] [changes] [--rows N] [--start N] [--tables A,B] [--peer-seconds S]

The model is a default LightGBM, fitted on four fifths of a table. The rows are refused ones of the other fifth.
Times are CPU seconds. It fails if the library's own predictions contradict a factor, a change or the end of a range.
"""

import argparse
import itertools
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

import suffice
from benchmarks import data

TABLES = ("german", "taiwan", "telco")


class Case(NamedTuple):
    name: str
    model: Any
    train: pd.DataFrame
    test: pd.DataFrame
    rows: pd.DataFrame


def case(name: str, start: int, count: int, coded: bool) -> Case:
    frame, target = data.table("taiwan-two-headers" if name == "taiwan" else name)
    frame, target = (data.coded(frame).fillna(0) if coded else frame), target == (name != "german")
    order = np.random.default_rng(0).permutation(len(frame))
    train, test = np.split(order, [len(frame) * 4 // 5])
    model = LGBMClassifier(verbose=-1, n_jobs=1).fit(frame.iloc[train], target.iloc[train].astype(int))
    held = frame.iloc[test]
    return Case(name, model, frame.iloc[train], held, held[model.predict(held) == 1].iloc[start : start + count])


def timed(call: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.process_time()
    return call(*arguments, **options), time.process_time() - start


def spread(seconds: list[float]) -> tuple[str, ...]:
    return f"{statistics.median(seconds):.4f}", f"{statistics.mean(seconds):.4f}", f"{max(seconds):.2f}"


def line(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def meeting(conditions: list[Any], frame: pd.DataFrame) -> np.ndarray:
    inside = np.ones(len(frame), dtype=bool)
    for own in conditions:
        column = frame[own.feature]
        met = column.isin(own.values) if own.values is not None else column.between(own.low or 0, own.high or 0)
        inside &= ((met & (own.values is not None or own.low is not None)) | (column.isna() & own.missing)).to_numpy()
    return inside


def as_extreme(names: list[str], row: pd.Series, frame: pd.DataFrame, train: pd.DataFrame) -> np.ndarray:
    """The rows with the same categories, and with numbers at least as far from the median, on the same side."""
    inside = np.ones(len(frame), dtype=bool)
    for name in names:
        column, value = frame[name], row[name]
        if pd.isna(value) or column.dtype == "category":
            inside &= (column.isna() if pd.isna(value) else column == value).to_numpy()
        else:
            inside &= (column >= value if value > train[name].median() else column <= value).to_numpy()
    return inside


def notices(own: Case) -> None:
    """Both lists are also measured in one way that needs no bounds, as SHAP gives none."""
    import shap

    name, model, train, test, rows = own
    explainer, sample = suffice.Explainer(model, data=train), train.iloc[:2000].reset_index(drop=True)
    explainer.notice(rows.iloc[[0]])
    classes, unseen = model.predict(train), model.predict(test)
    figures, listed, favourable, theirs_favourable = [], 0, 0, 0
    for number, weights in enumerate(shap.TreeExplainer(model).shap_values(rows)):
        row = rows.iloc[[number]]
        (_, reason_time), (notice, seconds) = timed(explainer.why, row), timed(explainer.notice, row)
        top, copies = list(train.columns[np.argsort(-weights)[:4]]), row.iloc[[0] * len(sample)].reset_index(drop=True)
        chance = model.predict_proba(row)[0, 1]
        helps = {
            feature: model.predict_proba(copies.assign(**{feature: sample[feature]}))[:, 1].mean() >= chance
            for feature in {*top, *notice.features}
        }
        listed, favourable = listed + len(notice.features), favourable + sum(map(helps.get, notice.features))
        theirs_favourable += sum(map(helps.get, top))
        bounds = {condition.feature: condition for condition in (*notice.reason.conditions, *notice.conditions)}
        shared, rest = [bounds[f] for f in top if f in bounds], [f for f in top if f not in bounds]
        found = []
        for frame, labels in ((train, classes), (test, unseen)):
            theirs = meeting(shared, frame) & as_extreme(rest, row.iloc[0], frame, train)
            found += [labels[meeting(list(notice.conditions), frame)], labels[theirs]]
        found += [classes[as_extreme(list(names), row.iloc[0], train, train)] for names in (notice.features, top)]
        figures.append([*(part.mean() if len(part) else np.nan for part in found), len(found[0]), len(found[1])])
        figures[-1] += [seconds, reason_time]
    mean, middle = np.nanmean(figures, axis=0), np.median(figures, axis=0)
    pairs = [f"{mean[at]:.1%}, {mean[at + 1]:.1%}" for at in (0, 2, 4)]
    times = f"{mean[8]:.2f}, {mean[9]:.2f}"
    line(
        name,
        len(rows),
        f"{favourable} of {listed}, {theirs_favourable}",
        *pairs,
        f"{middle[6]:g}, {middle[7]:g}",
        times,
    )
    if favourable:
        sys.exit(f"{name}: a listed factor is in the applicant's favour")


def checked(model: Any, change: suffice.Change, train: pd.DataFrame) -> None:
    spans = [(-1e12 if low is None else low, 1e12 if high is None else high) for low, high in change.ranges.values()]
    corners = itertools.islice(itertools.product(*spans), 4096)
    rows = [change.example, *(change.example | dict(zip(change.ranges, own, strict=True)) for own in corners)]
    if (model.predict(pd.DataFrame(rows, columns=train.columns, dtype=float)) != change.outcome).any():
        sys.exit(f"predict contradicts\n{change}")


def changes(own: Case, start: int, peer_seconds: float) -> None:
    """The distance is the sum of each change over its column's range, and new values stay within that range."""
    import dice_ml
    import treecf

    name, model, train, test, rows = own
    low, high = train.min(), train.max()
    scales, limits = (high - low).to_dict(), {column: (low[column], high[column]) for column in train}
    rows = rows[((rows >= low) & (rows <= high)).all(axis=1)]
    whole = [column for column in train if not (train[column] % 1).any()]
    ranges = [treecf.Range(column, *ends) for column, ends in limits.items()]
    target = treecf.Target.raw(op="<=", value=0.0)

    def distance(example: Any, row: pd.Series) -> float:
        example = pd.Series(example, train.columns, dtype=float)
        valid = model.predict(example.to_frame().T)[0] == 0
        return float(((example - row).abs() / (high - low)).sum()) if valid else np.nan

    def ours(explainer: suffice.Explainer, **options: Any) -> Callable[[pd.Series], tuple[Any, bool, float]]:
        def ask(row: pd.Series) -> tuple[Any, bool, float]:
            change, seconds = timed(explainer.why_not, row, distance="scaled", scales=scales, limits=limits, **options)
            checked(model, change, train)
            return change.example, change.optimal, seconds

        return ask

    def exact(policy: dict[str, str]) -> Callable[[pd.Series], tuple[Any, bool, float]]:
        peer = treecf.Explainer(model, constraints=ranges, normalizers=scales, value_policy=policy)

        def ask(row: pd.Series) -> tuple[Any, bool, float]:
            found, seconds = timed(peer.explain, row.to_numpy(), target, "exact", peer_seconds, seed=0)
            return getattr(found, "x_cf", None), getattr(found, "proof", "") == "optimal", seconds

        return ask

    described = dice_ml.Data(
        dataframe=train.assign(y=model.predict(train)), continuous_features=list(train), outcome_name="y"
    )
    sampler = dice_ml.Dice(described, dice_ml.Model(model=model, backend="sklearn"), method="random")

    def dice(row: pd.Series) -> tuple[Any, bool, float]:
        start, found = time.process_time(), None
        try:
            answer = sampler.generate_counterfactuals(row.to_frame().T, 1, desired_class=0, random_seed=0)
            found = answer.cf_examples_list[0].final_cfs_df_sparse.iloc[0].drop("y").to_numpy()
        except dice_ml.explainer_interfaces.explainer_base.UserConfigValidationException:
            pass
        return found, False, time.process_time() - start

    free = suffice.Explainer(model, missing=False)
    usual = suffice.Explainer(model, data=train, missing=False)
    groups = {
        "any": {"suffice": ours(free, reportable=False), "treecf": exact({}), "DiCE": dice},
        "whole": {
            "suffice": ours(free, reportable=False, steps=dict.fromkeys(whole, 1)),
            "treecf": exact(dict.fromkeys(whole, "integer")),
        },
        "like the data's": {"suffice": ours(usual)},
    }
    for values, tools in groups.items():
        mine = None
        for tool, ask in tools.items():
            found = [ask(row) for _, row in rows.iterrows()]
            pairs = zip(found, rows.iterrows(), strict=True)
            far = np.array([np.nan if one[0] is None else distance(one[0], row) for one, (_, row) in pairs])
            mine, seconds = far if mine is None else mine, [one[2] for one in found]
            # Our values are rounded for reading, by at most 0.1% of each change.
            versus = f"{(far > mine * 1.002 + 1e-6).sum()}, {(far < mine / 1.002 - 1e-6).sum()}" * (tool != "suffice")
            counts = f"{np.isfinite(far).sum()} of {len(rows)}", sum(one[1] for one in found)
            line(name, values, tool, *counts, f"{np.nanmean(far):.4f}", versus, *spread(seconds))
    # Most approved rows lie much farther from the cut.
    approved = test[model.predict(test) == 0].iloc[start : start + len(rows)]
    back = [timed(usual.why_not, row, distance="scaled") for _, row in approved.iterrows()]
    for change, _ in back:
        checked(model, change, train)
    mean = f"{statistics.mean(change.scaled_distance for change, _ in back):.4f}"
    counts = f"{len(back)} of {len(back)}", sum(change.optimal for change, _ in back)
    line(name, "the same, from approved rows", "suffice", *counts, mean, "", *spread([one[1] for one in back]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["notices", "changes"])
    parser.add_argument("--rows", type=int, default=20)
    parser.add_argument("--start", type=int, default=20, help="The rows before these were used to tune the search.")
    parser.add_argument("--tables", default=",".join(TABLES))
    parser.add_argument("--peer-seconds", type=float, default=10.0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if "notices" in options.parts:
        print("Each pair is the notice's figure and then SHAP's. For time, the second is that of the default reason.")
        line("Table", "Rows", "In favour", "Precision", "Held out", "Without bounds", "Matching rows", "Time")
        for name in options.tables.split(","):
            notices(case(name, options.start, options.rows, coded=False))
    if "changes" in options.parts:
        line("Table", "Values", "Tool", "Valid", "Proved", "Distance", "Farther, nearer", "Median", "Mean", "Longest")
        for name in options.tables.split(","):
            changes(case(name, options.start, options.rows, coded=True), options.start, options.peer_seconds)


if __name__ == "__main__":
    main()
