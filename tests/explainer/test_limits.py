"""A time limit covers all that is done for a call or a row. A clock that the tests drive stands in for time."""

import itertools
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from support import full_lines

import suffice
from suffice.oracles.networks import NetworkReading
from suffice.solvers.sat import Sat


@pytest.fixture(scope="module")
def wide():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 40)).round(2)).add_prefix("c")
    return suffice.Explainer(LogisticRegression().fit(frame, frame.iloc[:, :15].sum(axis=1) > 0), data=frame), frame


@pytest.fixture
def clock(monkeypatch):
    """Each row that is classified takes a hundredth of a second, and nothing else takes any time."""
    now, classify = [0.0], NetworkReading.classify

    def slowly(self, point):
        now[0] += 0.01
        return classify(self, point)

    monkeypatch.setattr(NetworkReading, "classify", slowly)
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return now


def test_a_rows_limit_covers_its_witnesses_its_change_and_its_verdict(wide, clock, tmp_path):
    explainer, frame = wide
    explainer.why_to_file(frame[:1], tmp_path / "r.jsonl", time_limit=1, why_not=True, protected=["c0"])
    [record] = full_lines(tmp_path / "r.jsonl")
    assert clock[0] < 1.5 and not record["why_not"]["complete"]


@pytest.mark.parametrize("verb", ["why_not", "notice", "relevance", "why_class"])
def test_each_verb_keeps_to_its_limit(verb, wide, clock):
    explainer, frame = wide
    str(getattr(explainer, verb)(True if verb == "why_class" else frame.iloc[0], time_limit=1))
    assert clock[0] < 2


def test_a_sat_solver_that_is_left_running_is_replaced():
    sat = Sat()
    hard, pigeons = sat.variable(), [[sat.variable() for _ in range(12)] for _ in range(13)]
    for holes in pigeons:
        sat.add([-hard, *holes])
    for first, second in itertools.combinations(pigeons, 2):
        for one, other in zip(first, second, strict=True):
            sat.add([-one, -other])
    with pytest.raises(suffice.Undecided):
        sat.solve([hard], time.monotonic() + 0.3)
    assert sat.solve([pigeons[0][0]], time.monotonic() + 60) and not sat.value(pigeons[1][0])
