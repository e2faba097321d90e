"""Sample-based reasons against the paper's examples, and against brute force over the definitions."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from support import as_printed, subsets, worked_examples

import suffice
from suffice import SampleExplainer

KINDS = ("waxp", "axp", "cpi", "mcpi")


def sets(reasons):
    found = [frozenset(reason.features) for reason in reasons]
    assert len(set(found)) == len(found)
    return set(found)


def rows_of(reason, frame):
    covered = reason.covers(frame)
    assert (covered == as_printed(reason, frame)).all() and covered.sum() == reason.support
    return frozenset(np.flatnonzero(covered).tolist())


def test_the_papers_examples():
    examples = [example for example in worked_examples() if "sample" in example]
    assert len(examples) == 2
    for example in examples:
        names = example["features"]
        rules = suffice.Rules([(example["class_1_when"], 1)], default=0, features=names)
        explainer = SampleExplainer(pd.DataFrame(example["sample"], columns=names), rules.predict)
        for decision in example["decisions"]:
            row, expected = decision["row"], decision["in_sample"]
            for kind in KINDS:
                family = set(map(frozenset, expected[kind]))
                assert sets(explainer.all_why(row, kind)) == family
                assert {part for part in subsets(names) if explainer.check(row, part, kind)} == family
                assert frozenset(explainer.why(row, kind).features) in family
            preferred = sets(explainer.all_why(row))
            classes = [set(map(frozenset, members)) for members in expected["pcpi_classes"]]
            assert len(preferred) == len(classes) and all(len(preferred & members) == 1 for members in classes)


def categorical_sample(seed):
    """A noisy sample with flags, words and gaps, and a row with its class that may lie outside it."""
    random = np.random.default_rng(seed)
    size, pools = int(random.integers(4, 30)), [[0, 1], [False, True], ["a", "b", "c"], ["u", "v", None]]
    pools = [pools[at] for at in random.integers(4, size=random.integers(2, 6))]
    frame = pd.DataFrame(
        {f"f{at}": [pool[i] for i in random.integers(len(pool), size=size + 1)] for at, pool in enumerate(pools)}
    )
    labels = random.choice(3, size + 1, p=[0.6, 0.3, 0.1])
    labels[:3] = 0, 1, 2
    at = size if seed % 2 else int(random.integers(size))
    return frame[:size], labels[:size], frame.iloc[at], int(labels[at])


@pytest.mark.parametrize("seed", range(80))
def test_categories_agree_with_the_definitions(seed):
    frame, labels, row, label = categorical_sample(seed)
    agrees = (frame == row) | (frame.isna() & row.isna())
    cover = {part: frozenset(np.flatnonzero(agrees[list(part)].all(axis=1))) for part in subsets(frame.columns)}
    weak = {part for part, rows in cover.items() if (labels[list(rows)] == label).all()}
    explainer = SampleExplainer(frame, labels)
    if not weak:
        with pytest.raises(suffice.RowError, match="equal rows have different decisions"):
            explainer.why(row, prediction=label)
        return
    maximal = {part for part in weak if not any(cover[part] < cover[other] for other in weak)}
    minimal = {part for part in weak if not any(other < part for other in weak)}
    for kind, family in zip(KINDS, (weak, minimal, maximal, maximal & minimal), strict=True):
        listed = explainer.all_why(row, kind, prediction=label)
        assert sets(listed) == family and listed.complete
        for part in cover:
            check = explainer.check(row, part, kind, prediction=label)
            assert check.holds == (part in family)
            if part not in weak:
                assert check.counterexample_row in cover[part] and labels[check.counterexample_row] != label
            elif not check.holds:
                better = frozenset(check.better.features)
                assert better in family and cover[better] >= cover[part]
        assert frozenset(explainer.why(row, kind, prediction=label).features) in family
        smallest = explainer.why(row, kind, smallest=True, prediction=label)
        assert smallest.smallest and frozenset(smallest.features) in family
        assert len(smallest.features) == min(map(len, family))
    preferred = [cover[part] for part in sets(explainer.all_why(row, prediction=label))]
    assert len(preferred) == len(set(preferred)) and set(preferred) == {cover[part] for part in maximal}
    largest = explainer.why(row, largest=True, prediction=label)
    assert largest.largest and len(rows_of(largest, frame)) == max(len(cover[part]) for part in weak)

    held = set(frame.columns)
    for name in frame.columns[::-1]:
        held -= {name} if frozenset(held - {name}) in weak else set()
    assert set(explainer.why(row, "axp", order=frame.columns[::-1], prediction=label).features) == held

    changes = {frozenset(frame.columns[~same]) for same in agrees[labels != label].to_numpy()}
    contrasts = {part for part in changes if not any(other < part for other in changes)}
    assert sets(explainer.all_why_not(row, prediction=label)) == contrasts
    change = explainer.why_not(row, prediction=label)
    assert len(change.features) == min(map(len, contrasts)) and labels[change.example_row] == change.outcome != label


def every_rule(frame, row):
    """The rows that each conjunction of one interval a column covers, by the columns that it names."""
    options = []
    for name, values in frame.items():
        own = row[name]
        if math.isnan(own):
            masks = [values.isna()]
        else:
            ends = [own, *values.dropna().unique()]
            masks = [values.between(low, high) for low in ends if low <= own for high in ends if high >= own]
        options.append([None, *{frozenset(np.flatnonzero(mask).tolist()) for mask in masks}])
    for parts in itertools.product(*options):
        named = frozenset(name for name, part in zip(frame.columns, parts, strict=True) if part is not None)
        yield named, frozenset(range(len(frame))).intersection(*(part for part in parts if part is not None))


@pytest.mark.parametrize("seed", range(60))
def test_numbers_agree_with_brute_force_over_intervals(seed):
    random = np.random.default_rng(seed)
    values = [2, 3.5, math.pi * 2, 7, 100 / 3, math.nan][: 5 + seed % 2]
    frame = pd.DataFrame(random.choice(values, (int(random.integers(6, 40)), 3)), columns=list("abc")).drop_duplicates()
    labels = np.r_[0, 1, ((frame.a > 5) ^ (random.random(len(frame)) < 0.25))[2:]].astype(int)
    row, label = frame.iloc[-1], labels[-1]
    if seed % 3 == 0:
        row = row + random.choice([-9, -0.123456789, 0.123456789, 99], 3)
    explainer = SampleExplainer(frame, labels)
    rules = [(named, rows) for named, rows in every_rule(frame, row) if (labels[list(rows)] == label).all()]
    coverages = {rows for _, rows in rules}
    maximal = {rows for rows in coverages if not any(rows < other for other in coverages)}
    ask = {"prediction": label}

    preferred = list(explainer.all_why(row, **ask))
    assert preferred[0] == explainer.why(row, **ask)
    assert len(preferred) == len(maximal) and {rows_of(reason, frame) for reason in preferred} == maximal
    assert explainer.why(row, largest=True, **ask).support == max(map(len, maximal))
    assert len(explainer.why(row, "axp", smallest=True, **ask).features) == min(len(named) for named, _ in rules)
    fewest = min(len(named) for named, rows in rules if rows in maximal)
    assert len(explainer.why(row, smallest=True, **ask).features) == fewest
    narrow = explainer.why(row, widen=False, **ask)
    assert rows_of(narrow, frame) == rows_of(preferred[0], frame) and explainer.check(row, narrow, **ask)

    for reason in explainer.all_why(row, "axp", limit=8, **ask):
        assert reason.covers(row.to_frame().T).all() and rows_of(reason, frame) in coverages
        assert explainer.check(row, reason, "axp", **ask) and explainer.check(row, reason.features, "axp", **ask)
        assert explainer.check(row, reason, **ask).holds == (rows_of(reason, frame) in maximal)
        for name, witness in reason.witnesses.items():
            others = " and ".join(str(c) for c in reason.conditions if c.feature != name) or "true"
            assert suffice.Rules([(others, 1)], features=list("abc")).predict([witness])[0]
            same = (frame.fillna(0) == pd.Series(witness).fillna(0)).all(axis=1)
            assert (labels[same] != label).all() and same.any()
    for part in subsets("abc"):
        assert explainer.check(row, part, "waxp", **ask).holds == any(named <= part for named, _ in rules)
        general = any(named <= part and rows in maximal for named, rows in rules)
        if not row[list(part)].isna().any():
            assert explainer.check(row, part, "cpi", **ask).holds == general


@pytest.mark.parametrize("seed", range(3))
def test_no_row_can_join_a_reason_of_a_sample_too_large_to_judge_at_once(seed):
    random = np.random.default_rng(seed)
    cells = random.integers(2, 14, (12_000, 6))
    cells = random.permutation(np.unique(cells, axis=0))
    labels = (cells[:, :4].sum(axis=1) + random.normal(0, 1, len(cells)) > 30).astype(int)
    explainer = SampleExplainer(cells, labels)
    for row, label in zip(cells[:3], labels, strict=False):
        covered = explainer.why(row).covers(cells)
        low, high, rivals = cells[covered].min(axis=0), cells[covered].max(axis=0), cells[labels != label]
        assert (labels[covered] == label).all()
        rivals = rivals[np.argsort(np.maximum(np.maximum(low - rivals, rivals - high), 0).sum(axis=1))]
        waiting = cells[~covered & (labels == label)]
        for rival in rivals:
            waiting = waiting[((rival < np.minimum(low, waiting)) | (rival > np.maximum(high, waiting))).any(axis=1)]
        assert not len(waiting)


CARS = pd.DataFrame(
    [("High", "White", "High"), ("High", "White", "Medium"), ("Medium", "Red", "Low"), ("High", "Blue", "Low")],
    columns=["P", "C", "S"],
)
EXPENSIVE = [1, 1, 0, 1]


def clashes(explainer, frame, labels, space, kind="pcpi"):
    """How many rows of a space fit reasons for two classes."""
    fitted = {label: np.zeros(len(space), dtype=bool) for label in set(labels)}
    for (_, row), label in zip(frame.iterrows(), labels, strict=True):
        for reason in explainer.all_why(row, kind, limit=6):
            assert (np.array(labels)[reason.covers(frame)] == label).all()
            fitted[label] |= reason.covers(space)
    return int((sum(fitted.values()) > 1).sum())


def test_the_second_hand_cars_clash_unless_reasons_are_coherent():
    plain, coherent = SampleExplainer(CARS, EXPENSIVE), SampleExplainer(CARS, EXPENSIVE, coherent=True)
    pair = [(CARS.iloc[0], ["P"]), (CARS.iloc[2], ["C"])]
    assert all(plain.check(row, features, kind) for row, features in pair for kind in (*KINDS, "pcpi"))
    assert not all(coherent.check(row, features, "waxp") for row, features in pair)
    grades = ["High", "Medium", "Low"]
    space = pd.DataFrame(itertools.product(grades, ["White", "Red", "Blue", "Green"], grades), columns=CARS.columns)
    assert clashes(plain, CARS, EXPENSIVE, space, "mcpi") > 0
    assert [clashes(coherent, CARS, EXPENSIVE, space, kind) for kind in (*KINDS, "pcpi")] == [0] * 5


CONSTRAINTS = [
    [],
    ['c is missing or c in {"x", "y", "z", "new"}', 'c == "x" -> n >= 4', "f -> m <= 3"],
    ['f <-> c == "y"', "n is missing or n <= m + 2"],
    ['c in {"x", "y", "z", "new"}', "f > 0 -> n is not missing", "m in {2, 3, 4, 5}"],
]


@pytest.mark.parametrize("seed", range(24))
def test_coherent_reasons_never_share_a_feasible_row(seed):
    random, constraints = np.random.default_rng(seed), CONSTRAINTS[seed % 4]
    numbers = [1, 2, 2.4, 2.5, 2.6, 3, 3.5, 4, 4.5, 5, 6, math.nan]
    space = pd.DataFrame(itertools.product(["x", "y", "z", "new", None], [0, 1], numbers, numbers), columns=[*"cfnm"])
    lines = " and ".join(f"({line})" for line in constraints) or "true"
    space = space[suffice.Rules([(lines, True)], False, [*"cfnm"]).predict(space)]
    usual = space[(space.c != "new") & space.n.isin([2, 3, 4, 5, math.nan]) & space.m.isin([2, 3, 4, 5])]
    frame = usual.sample(14, random_state=seed)
    labels = [0, 1, 2, *random.integers(3, size=11).tolist()]
    explainer = SampleExplainer(frame, labels, constraints, coherent=True)
    assert clashes(explainer, frame, labels, space, "axp" if seed % 3 else "pcpi") == 0

    # A new row has a coherent reason for just one class, and that reason fits in with the others.
    reasons = [explainer.why(row) for _, row in frame.iterrows()]
    for _, row in space.sample(6, random_state=seed).iterrows():
        before = len(reasons)
        for label in range(3):
            try:
                reasons.append(explainer.why(row, prediction=label))
            except suffice.RowError as error:
                assert "no coherent reason" in str(error) or "equal rows" in str(error)
        assert len(reasons) == before + 1 and explainer.check(row, reasons[-1], prediction=reasons[-1].prediction)
    fitted = [np.any([r.covers(space) for r in reasons if r.prediction == label], axis=0) for label in range(3)]
    assert np.sum(fitted, axis=0).max() == 1


def test_coherence_uses_the_constraints():
    frame = pd.DataFrame({"a": [0, 1, 0, 1], "b": [0, 1, 0, 1], "c": [0, 0, 1, 1]})
    free, tied = (SampleExplainer(frame, frame.a, lines, coherent=True) for lines in (None, ["a <-> b"]))
    assert len(sets(free.all_why([1, 1, 0], "axp"))) == 1
    assert sets(tied.all_why([1, 1, 0], "axp")) == {frozenset("a"), frozenset("b")}
