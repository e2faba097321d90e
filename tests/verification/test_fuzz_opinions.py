"""The verifier against `predict` on every row of many boxes, for each model with curves or several scores."""

import pytest
from opinions import MODELS, TIES, assert_as_by_brute_force

from suffice.verification import enclosures


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("members", [0, enclosures.MAX_MEMBERS], ids=["program", "planes"])
def test_boxes_are_judged_as_by_brute_force(name, members, monkeypatch):
    monkeypatch.setattr(enclosures, "MAX_MEMBERS", members)
    for seed, tie in enumerate(TIES, 1 + members):
        assert_as_by_brute_force(name, tie, 6, seed)
