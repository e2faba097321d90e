"""A change's range stops at a gap that a constraint on that column alone leaves."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import suffice

DATA = pd.DataFrame({"a": np.arange(20.0)})


@pytest.mark.parametrize("family", [DecisionTreeClassifier, LogisticRegression])
@pytest.mark.parametrize("line", ["a != 25", "a <= 20 or a >= 40", "2 * a != 50", "a != 12.5 and a != 25"])
def test_a_range_holds_no_value_that_a_constraint_forbids(family, line):
    model = family().fit(DATA, DATA.a > 9)
    low, high = suffice.Explainer(model, [line], DATA).why_not({"a": 3}).ranges["a"]
    assert high is not None
    values = pd.DataFrame({"a": np.arange(0, 60, 0.5)})
    inside = values[values.a.between(low, high)]
    assert len(inside) > 1
    assert inside.eval(line).all()
    assert model.predict(inside).all()


@pytest.mark.parametrize("family", [DecisionTreeClassifier, LogisticRegression])
def test_a_range_with_no_gap_ahead_stays_open(family):
    explainer = suffice.Explainer(family().fit(DATA, DATA.a > 9), ["a >= 0 and a != 0.5"], DATA)
    assert explainer.why_not({"a": 3}).ranges == {"a": (10, None)}
