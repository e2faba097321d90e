"""`why(smallest=True)`, and the hitting sets under it."""

import math
import random

import numpy as np
import pandas as pd
import pytest
from support import KINDS, example_4, flags_explainer, shared
from theories import EVERY_FAMILY, some_worlds

import suffice
from suffice.reasoning.hitting import Demand, HittingSets


@pytest.mark.parametrize("family", EVERY_FAMILY)
def test_smallest_and_cheapest_agree_with_brute_force(family):
    for world, explainer, rng in some_worlds(family, range(8)):
        for number in rng.choices(np.flatnonzero(world.feasible), k=2):
            row, reference = world.rows.iloc[number], world.reference(number)
            costs = {name: rng.choice([0, 0.1, 0.2, 0.3, 1, 7]) for name in world.rows}
            for kind in KINDS:
                reasons = reference.family(kind)
                short = explainer.why(row, kind, True)
                assert short.smallest and short.complete and frozenset(short.features) in reasons
                assert len(short.features) == short.cost == short.lower_bound == min(map(len, reasons))
                cheap = explainer.why(row, kind, costs=costs, widen=False)
                assert cheap.smallest and frozenset(cheap.features) in reasons
                assert cheap.cost == pytest.approx(min(sum(map(costs.get, reason)) for reason in reasons))
                assert cheap.cost == pytest.approx(sum(map(costs.get, cheap.features)))


def total(mask, amounts):
    return sum(amount for element, amount in enumerate(amounts) if mask >> element & 1)


@pytest.mark.parametrize("offset", [0, 60, 190])
def test_hitting_sets_agree_with_brute_force_as_sets_arrive(offset):
    rng = random.Random(offset)
    for _ in range(150):
        size = rng.randint(1, 9)
        costs = [rng.choice([1] if size % 2 else [0, 1, 2, 5, 10**17]) for _ in range(size)]
        demands = [(rng.choices([0, 0.5, 1, 3], k=size), rng.uniform(-1, size)) for _ in range(rng.randint(0, 2))]
        solver = HittingSets([1] * offset + costs, [Demand([0] * offset + own, need) for own, need in demands])
        below, masks = sum(costs) + 1, range(1 << size)
        left = {m: total(m, costs) for m in masks if all(total(m, own) >= need for own, need in demands)}
        while (found := solver.find(below, math.inf)) is not None:
            chosen = found[0] >> offset
            assert left[chosen] < below and not found[0] & found[1]
            step, outside = rng.random(), (rng.getrandbits(size) | rng.getrandbits(size)) & ~chosen
            if step < 0.75 and outside:
                solver.require(outside << offset)
                left = {mask: cost for mask, cost in left.items() if mask & outside}
            elif step < 0.9:
                solver.forbid(chosen << offset)
                left = {mask: cost for mask, cost in left.items() if chosen & ~mask}
            else:
                below = left[chosen]
        assert all(cost >= below for cost in left.values())


def test_the_smallest_preferred_reason_may_be_longer_than_the_smallest_minimal_one():
    explainer = flags_explainer("a and b", ["a", "b", "c"], ["c -> a and b"])
    assert explainer.why([1, 1, 1], "axpc", smallest=True).features == ("c",)
    assert explainer.why([1, 1, 1], smallest=True).features == ("a", "b")
    assert example_4(60).why([1] * 60, smallest=True).features == ("f60",)


@pytest.mark.parametrize("name", ["divorce", "pendigits", "segmentation", "vowel", "wdbc", "wpbc", "zoo"])
def test_published_models_have_the_expected_smallest_reasons(name):
    folder = shared(f"boosted/{name}")
    rows, explainer = pd.read_csv(folder / "instances.csv").to_numpy(), suffice.Explainer(folder / "model.json")
    for expected in pd.read_csv(folder / "expected.csv")[:4].itertuples():
        reason = explainer.why(rows[expected.row], "axp", smallest=True, widen=False)
        assert reason.smallest and len(reason.features) == expected.smallest_axp


def test_cut_short_it_is_sufficient_with_a_bound_and_not_called_smallest():
    names = [f"f{i}" for i in range(40)]
    explainer = flags_explainer(f"{' + '.join(names)} >= 20", names)
    for seconds in (0, 0.5):
        reason = explainer.why([1] * 40, smallest=True, time_limit=seconds)
        assert not reason.smallest and not reason.complete and not reason.to_dict()["smallest"]
        assert 0 <= reason.lower_bound <= 20 <= len(reason.features) == reason.cost
        assert "Not established, because time ran out: that no reason of kind pcpi has fewer" in str(reason)


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"aa": 1}, "Did you mean 'a'"),
        ({"a": -1}, "0 or more"),
        ({"a": math.nan}, "finite"),
        ({"a": 10**400}, "finite"),
        ({"a": 1e30}, "too far apart"),
        ([1, 2], "maps feature"),
    ],
)
def test_bad_costs_are_refused(costs, message):
    with pytest.raises(suffice.SufficeError, match=message):
        flags_explainer("a or b", ["a", "b"]).why([1, 1], costs=costs)


@pytest.mark.parametrize("costs", [(1e17, 2, 1), (3e30, 2e30, 1e30), (1000, 2 / 3, 1 / 3), (1e-30, 1e-31, 0)])
def test_costs_of_any_size_are_compared_and_reported_as_given(costs):
    explainer = flags_explainer("a or b or c", ["a", "b", "c"])
    reason = explainer.why([1, 1, 1], order=["c"], costs=dict(zip("abc", costs, strict=True)))
    assert (reason.features, reason.cost, reason.lower_bound) == (("c",), costs[2], costs[2])


@pytest.mark.parametrize("labels", [5, "ab", ["a"], ["a", "a"], [["a"], ["b"]], {"a", "b"}, np.array(2)])
def test_bad_labels_are_refused(labels):
    with pytest.raises(suffice.SufficeError, match="a list of 2 different names"):
        suffice.Explainer(suffice.Rules([("a", 1)], default=0, features=["a"]), labels=labels)


def test_a_time_limit_beyond_any_float_is_no_limit():
    assert flags_explainer("a", ["a"]).why([1], smallest=True, time_limit=10**400).smallest
