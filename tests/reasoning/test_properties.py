"""The checker of the seven properties reproduces the table of which explainer can violate which."""

import itertools
import random
from functools import cache

import numpy as np
import pandas as pd
import pytest
from reference import Reference
from support import flags_explainer

import suffice

NAMES = ["a", "b", "c"]
ROWS = pd.DataFrame(itertools.product([0, 1], repeat=3), columns=NAMES)
FOUR = {"irreducibility", "coherence", "independence", "non-equivalence"}
CAN_VIOLATE = {
    "waxp": {"irreducibility", "independence"},
    "axp": {"independence"},
    "axpc": {"independence", "non-equivalence"},
    "cpi": {"irreducibility", "non-equivalence"},
    "mcpi": {"non-equivalence"},
    "pcpi": set(),
    "d-waxpc": FOUR,
    "d-axpc": FOUR - {"irreducibility"},
    "d-cpi": FOUR,
    "d-mcpi": FOUR - {"irreducibility"},
    "d-pcpi": {"coherence"},
}


def matching(values):
    return (ROWS[list(values)] == pd.Series(values)).all(axis=1).to_numpy()


def formula(marked):
    terms = (" and ".join("not " * (not v) + name for name, v in row.items()) for _, row in ROWS[marked].iterrows())
    return " or ".join(f"({term})" for term in terms)


@cache
def theory(seed):
    """Random classes, feasible rows and a sample of those, in which both classes occur and no feature is constant."""
    rng = random.Random(seed)
    while True:
        classes, feasible, drawn = (np.array([rng.random() < p for _ in range(8)]) for p in (0.5, 0.6, 0.7))
        if len(set(classes[feasible & drawn])) == 2:
            return flags_explainer(formula(classes), NAMES, [formula(feasible)]), classes, feasible, feasible & drawn


def from_sample(kind, classes, sample):
    def explain(row):
        reference = Reference(NAMES, ROWS.to_numpy(), classes, sample, sample, matching(row).argmax())
        reasons = sorted(reference.family(kind), key=sorted)
        return list({reference.coverage(reason): reason for reason in reasons}.values()) if kind == "pcpi" else reasons

    return explain


@pytest.mark.parametrize("name", CAN_VIOLATE)
def test_the_table_of_properties(name):
    violated = set()
    for seed in range(30):
        explainer, classes, feasible, sample = theory(seed)
        rows = ROWS[sample if name.startswith("d-") else feasible]
        report = explainer.check_properties(rows, from_sample(name[2:], classes, sample) if "-" in name else name)
        assert report.complete and bool(report) == (not report.violations)
        violated |= {violation.property for violation in report.violations}
        for violation in report.violations[:: 1 + len(report.violations) // 3]:
            loose = name in ("waxp", "axp") and violation.property != "independence"
            assert loose == ("not used" in violation.space)
            space, own = feasible | loose, classes[rows.index[list(violation.rows)]]
            first, second = (matching(violation.reasons[index]) & space for index in (0, -1))
            if violation.property == "irreducibility":
                rest = {key: value for key, value in violation.reasons[0].items() if key != violation.feature}
                assert (classes[matching(rest) & space] == own[0]).all()
            elif violation.property == "coherence":
                assert own[0] != own[1] and (first & second & matching(violation.example)).any()
            elif violation.property == "independence":
                assert (first <= second).all() and (second & ~first & matching(violation.example)).any()
            else:
                assert (first == second).all() and violation.reasons[0] != violation.reasons[1]
    assert violated == CAN_VIOLATE[name]


def test_over_feasible_rows_axp_is_neither_irreducible_nor_free_of_equivalents():
    holds = flags_explainer("a and b", ["a", "b"], ["a <-> b"]).check_properties(
        [[0, 0], [1, 1]], "axp", over="feasible"
    )
    assert [name for name, kept in holds.holds.items() if not kept] == ["irreducibility", "non-equivalence"]


@pytest.mark.parametrize(
    ("reasons", "broken"),
    [([], "success"), (None, "success"), ([[]], "non-triviality"), ({"a": 1, "b": 0}, "consistency"), (["a"], None)],
)
def test_a_users_function_can_break_the_other_three(reasons, broken):
    report = flags_explainer("a", ["a", "b"], ["a -> b"]).check_properties([[1, 1]], lambda row: reasons)
    assert [name for name, holds in report.holds.items() if not holds] == [broken] * bool(broken)
    assert broken is None or f"{broken:<16} fails on 1 row. Row 0" in str(report)


def test_a_check_cut_short_proves_nothing_and_bad_functions_are_named():
    explainer = flags_explainer("a or b", ["a", "b"])
    assert explainer.check_properties([[1, 1], [0, 0]], explainer.why)
    assert explainer.check_properties([[1, 1], [0, 0]], explainer.all_why).reasons == 3
    for options in ({"time_limit": 0}, {"limit": 1}, {"explain": lambda row: explainer.all_why(row, time_limit=0)}):
        assert set(explainer.check_properties([[1, 1]], **options).holds.values()) == {None}
    with pytest.raises(suffice.SufficeError, match=r"Row 0: .*Did you mean 'a'"):
        explainer.check_properties([[1, 1]], lambda row: ["aa"])
    with pytest.raises(suffice.SufficeError, match=r"Row 0: .*division by zero"):
        explainer.check_properties([[1, 1]], lambda row: 1 / 0)


def test_a_witness_is_not_the_last_float_of_a_cell(loans):
    explainer = suffice.Explainer(loans.model, loans.constraints, loans.data)
    given = iter([["age"], ["income", "tenure"]])
    [violation] = explainer.check_properties(loans.data.iloc[[0, 5]], lambda row: next(given)).violations
    assert violation.example["income"] == 31499.99
