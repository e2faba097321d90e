"""Damaged and random constraints are refused, or are obeyed. FUZZ_SEED and FUZZ_SCALE give other and more cases."""

import os
import random

import pandas as pd
import pytest
from support import as_printed, like

import suffice

SEED, SCALE = int(os.environ.get("FUZZ_SEED", 0)), int(os.environ.get("FUZZ_SCALE", 1))
SCRAPS = [*"(){}`\"'#,*/\\-+<>=!.", "1e308", "1e-320", "9" * 30, "\0", "é", "\u2028", "0.1", "0", "not", "true", "<->"]
NUMBERS = {"age": [18, 30, 44.5], "income": [0, 31500, 5e4], "tenure": [0, 1, 7], "debt_ratio": [0.1, 0.45, 0.7]}


def damaged(rng, lines):
    line = rng.choice(lines)
    pieces, glue = (line.split(), " ") if rng.random() < 0.6 else (list(line), "")
    at = rng.randrange(len(pieces))
    pieces[at : at + rng.randint(0, 2)] = rng.choices([*" ".join(lines).split(), *SCRAPS], k=rng.randint(0, 2))
    return glue.join(pieces)


def formula(rng, depth):
    if depth:
        left, right = formula(rng, depth - 1), formula(rng, rng.randrange(depth))
        return f"{rng.choice(['', '', 'not '])}({left} {rng.choice(['and', 'or', 'or', '->', '<->'])} {right})"
    name, other = rng.sample(sorted(NUMBERS), 2)
    test, bound = rng.choice(["<", "<=", ">", ">=", "==", "!="]), rng.choice(NUMBERS[name])
    return rng.choice(
        [
            f"{name} {test} {bound}",
            f"{name} {test} {bound}",
            f"{name} - {rng.choice([0.5, 1, 3])} * {other} {test} {bound}",
            f"{name} is {rng.choice(['', 'not '])}missing",
            f"housing {rng.choice(['in', 'not in'])} {set(rng.sample(['owner', 'tenant', 'with family'], 1))}",
            f"employment {rng.choice(['==', '!='])} 'unemployed'",
            "mortgage",
        ]
    )


def test_damaged_text_is_parsed_or_refused(loans):
    rng, refused, trials = random.Random(SEED), 0, 400 * SCALE
    rules = suffice.Rules([("age < 30", 1)], 0, features=list(loans.data))
    for _ in range(trials):
        try:
            suffice.Explainer(rules, [damaged(rng, loans.constraints)], loans.data[:20]).why(loans.data.iloc[0])
        except (suffice.ConstraintError, suffice.RowError):
            refused += 1
    assert trials / 3 < refused < trials


@pytest.fixture(scope="module")
def shuffled(loans):
    """Rows whose columns are independent, with holes."""
    columns = {name: loans.data[name].sample(frac=1, random_state=n).array for n, name in enumerate(loans.data)}
    frame = pd.DataFrame(columns)[:600]
    for number, name in enumerate([*NUMBERS, "housing"]):
        frame[name] = frame[name].mask(frame.index % 11 == number)
    return frame


def test_reasons_under_random_constraints_hold_on_the_rows_that_meet_them(loans, shuffled):
    rng, explained = random.Random(SEED), 0
    predicted = loans.model.predict(shuffled)
    for _ in range(25 * SCALE):
        lines = [formula(rng, rng.randint(1, 2)) for _ in range(rng.randint(1, 3))]
        judge = suffice.Rules([(" and ".join(lines), True)], False, features=list(shuffled))
        feasible = judge.predict(shuffled).astype(bool)
        if not feasible.any():
            continue
        row = shuffled[feasible].iloc[rng.randrange(feasible.sum())]
        reason = suffice.Explainer(loans.model, lines, loans.data).why(row)
        covered = as_printed(reason, shuffled).astype(bool) & feasible
        assert covered[row.name] and (predicted[covered] == reason.prediction).all(), lines
        assert (reason.covers(shuffled) >= covered).all() and (reason.covers(shuffled) <= feasible).all(), lines
        if reason.complete and reason.features:
            witnesses = like(reason.witnesses.values(), loans.data)
            assert judge.predict(witnesses).all() and (loans.model.predict(witnesses) != reason.prediction).all(), lines
            explained += 1
    assert explained > 10 * SCALE
