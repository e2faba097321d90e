"""The verifier against `predict` on every row of many boxes, for each model with curves or several scores."""

import pytest
from opinions import MODELS, TIES, assert_as_by_brute_force


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS)
def test_boxes_are_judged_as_by_brute_force(name):
    for seed, tie in enumerate(TIES, 1):
        assert_as_by_brute_force(name, tie, 6, seed)
