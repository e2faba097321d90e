"""The examples and theorems of Cooper and Amgoud (ECAI 2023)."""

import itertools
import random

import pytest
from support import KINDS, example_4, flags_explainer, subsets, worked_examples


def test_check_accepts_exactly_the_listed_sets_of_each_worked_example():
    compared = 0
    for example in worked_examples():
        explainer = flags_explainer(example["class_1_when"], example["features"], example["constraints"])
        for decision in example["decisions"]:
            listed = decision | {"pcpi": list(itertools.chain(*decision["pcpi_classes"]))}
            for kind in set(KINDS) & listed.keys():
                accepted = {s for s in subsets(example["features"]) if explainer.check(decision["row"], s, kind).holds}
                assert accepted == set(map(frozenset, listed[kind])), (example["name"], kind)
                reason = explainer.why(decision["row"], kind)
                assert reason.prediction == decision["prediction"] and frozenset(reason.features) in accepted
                compared += 1
    assert compared > 60


def test_pregnant_is_a_special_case_of_woman():
    explainer = flags_explainer("woman or pregnant", ["woman", "pregnant"], ["pregnant -> woman"])
    assert explainer.why([1, 1], "axpc").features == ("pregnant",)
    assert explainer.why([1, 1]).features == ("woman",)
    result = explainer.check([1, 1], ["pregnant"])
    assert (result.holds, result.flaw, result.better.features) == (False, "subsumed", ("woman",))


def test_example_4_has_one_preferred_reason_among_ten_to_the_sixteen():
    explainer, row = example_4(60), [1] * 60
    half = [f"f{i}" for i in range(1, 31)]
    for order in (None, ["f60"]):
        reason = explainer.why(row, order=order)
        assert reason.complete and reason.features == ("f60",)
    assert explainer.check(row, half, "axpc").holds
    assert explainer.check(row, half).better.features == ("f60",)


def test_of_equivalent_reasons_the_one_that_the_model_reads_is_given():
    explainer = flags_explainer("c", ["a", "b", "c"], ["(a and b) <-> c"])
    assert explainer.why([1, 1, 1]).features == ("c",)


def test_a_preferred_reason_that_the_model_never_reads_comes_with_the_models_own():
    explainer = flags_explainer("a or b", ["a", "b", "c"], ["c <-> a or b"])
    reason = explainer.why([1, 0, 1])
    assert reason.features == reason.unread == ("c",)
    assert reason.model_reason.features == ("a",)
    assert "never reads c" in str(reason) and "a == 1 -> 1" in str(reason)


@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_theorem_1_check_decides_forall_exists_formulas(n):
    rng, outcomes = random.Random(n), set()
    names, last = [f"f{i}" for i in range(1, 4 * n + 2)], f"f{4 * n + 1}"
    constraints = [f"{last} -> f{2 * k + 1}" for k in range(2 * n)]
    constraints += [f"not {last} -> f{4 * j + 3} != f{4 * j + 1} and f{4 * j + 4} == f{4 * j + 2}" for j in range(n)]
    variables = [f"f{4 * j + 1}" for j in range(n)] + [f"f{4 * j + 2}" for j in range(n)]  # w, then z
    for _ in range(25):
        width = min(3, 2 * n)
        clauses = [
            [(v, rng.random() < 0.5) for v in rng.sample(range(2 * n), width)] for _ in range(rng.randint(1, 4 * n))
        ]
        halves = list(itertools.product([False, True], repeat=n))
        truth = all(any(all(any((w + z)[v] == s for v, s in c) for c in clauses) for z in halves) for w in halves)
        phi = " and ".join("(" + " or ".join("not " * (not s) + variables[v] for v, s in c) + ")" for c in clauses)
        explainer = flags_explainer(f"{last} or not ({phi})", names, constraints)
        assert explainer.check([1] * len(names), [last], "cpi").holds is truth
        outcomes.add(truth)
    assert outcomes == {False, True}
