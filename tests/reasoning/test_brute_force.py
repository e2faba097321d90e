"""Agreement with the definitions on random models and constraints, over runs of queries on one explainer."""

import random

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import KINDS, as_printed, subsets
from worlds import FAMILIES, MORE_FAMILIES, make_world

from suffice.oracles import trees


def prepared(seed, family):
    world = make_world(seed, family)
    assume(world is not None)
    explainer = world.explainer()
    rng = random.Random(seed)
    return world, explainer, rng, rng.choices(np.flatnonzero(world.feasible).tolist(), k=2)


def assert_witness(world, reference, witness, held, constrained):
    number = world.locate(witness)
    assert number in reference.coverage(frozenset(held), constrained)
    assert world.classes[number] != reference.label


def compare_checks(seed, family):
    world, explainer, rng, rows = prepared(seed, family)
    for row in rows:
        reference = world.reference(row)
        for kind in rng.sample(KINDS, len(KINDS)):
            expected, constrained = reference.family(kind), kind not in ("waxp", "axp")
            for candidate in subsets(world.rows):
                result = explainer.check(world.rows.iloc[row], candidate, kind)
                assert result.holds == (candidate in expected), (kind, candidate)
                if result.flaw == "insufficient" and rng.random() < 0.1:
                    assert_witness(world, reference, result.counterexample, candidate, constrained)
                elif result.better is not None:
                    better = frozenset(result.better.features)
                    assert better in expected
                    assert better < candidate or reference.coverage(better) >= reference.coverage(candidate)


def compare_reasons(seed, family):
    world, explainer, rng, rows = prepared(seed, family)
    for row in rows:
        reference = world.reference(row)
        for kind in rng.sample(KINDS, len(KINDS)):
            constrained = kind not in ("waxp", "axp")
            space = world.feasible if constrained else world.in_domain
            order = rng.choice([None, rng.sample(list(world.rows), len(world.rows.columns))])
            narrow, wide = (explainer.why(world.rows.iloc[row], kind, order=order, widen=w) for w in (False, True))
            features = frozenset(narrow.features)
            assert narrow.complete and wide.complete and wide.features == narrow.features
            assert narrow.prediction == reference.label and features in reference.family(kind)
            if order and kind in ("axp", "axpc"):
                left = frozenset(world.rows)
                for name in order:
                    left -= {name} if left - {name} in reference.sufficient(constrained) else set()
                assert features == left
            assert set(np.flatnonzero(narrow.covers(world.rows))) == reference.coverage(features, constrained)
            covered = wide.covers(world.rows)
            assert (covered >= narrow.covers(world.rows)).all() and (world.classes[covered] == reference.label).all()
            assert (covered == (as_printed(wide, world.rows) & space)).all()
            assert_widest(world, wide, space, reference.label)
            assert wide.witnesses.keys() == features
            for name, witness in wide.witnesses.items():
                assert_witness(world, reference, witness, features - {name}, constrained)


def assert_widest(world, reason, space, label):
    """Any value that could join a condition brings in a row of another class, or no row at all."""
    meets = {
        condition.feature: (world.rows[condition.feature].isin(condition.values))
        | (world.rows[condition.feature].isna() & condition.missing)
        for condition in reason.conditions
    }
    for name in meets:
        outside = np.all([space, ~meets[name], *(met for other, met in meets.items() if other != name)], axis=0)
        values = world.rows[name].astype(str).fillna("missing").to_numpy()
        for value in set(values[outside]):
            assert (world.classes[outside & (values == value)] != label).any()


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=15)
@given(st.integers(0, 2**30))
def test_check_accepts_exactly_the_reasons_of_each_kind(family, seed):
    compare_checks(seed, family)


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=12)
@given(st.integers(0, 2**30))
def test_why_gives_a_reason_of_each_kind(family, seed):
    compare_reasons(seed, family)


@pytest.mark.parametrize("family", MORE_FAMILIES)
def test_the_other_families_agree_too(family):
    @settings(max_examples=6 if "network" in family or family in ("linear", "binarised") else 3, phases=["generate"])
    @given(st.integers(0, 2**30))
    def run(seed):
        compare_checks(seed, family)
        compare_reasons(seed, family)

    run()


@pytest.mark.parametrize("family", ["xgboost", "soft forest"])
@pytest.mark.parametrize("path", ["compiled for each box", "constraints left to the solver"])
def test_the_search_agrees_on_its_other_paths(monkeypatch, family, path):
    if path == "compiled for each box":
        monkeypatch.setattr(trees, "MASK_BUDGET", 0)
    else:
        monkeypatch.setattr("suffice.constraints.clauses.Clausifier._count", lambda *_: None)
        monkeypatch.setattr("suffice.constraints.encoding._MAX_DIAGRAM", 0)

    @settings(max_examples=10)
    @given(st.integers(0, 2**30))
    def run(seed):
        compare_checks(seed, family)

    run()
