"""A broad reason's witness has a missing value only where no row without one would do."""

import itertools

import numpy as np
import pandas as pd
from xgboost import XGBClassifier

import suffice


def naturalness(seed):
    """Checks each witness against every row, and says which of the two cases came up."""
    rng = np.random.default_rng(seed)
    every = pd.DataFrame(itertools.product(range(4), repeat=4), columns=list("abcd"), dtype=float)
    frame = pd.DataFrame(rng.integers(4, size=(400, 4)), columns=list(every)).mask(rng.random((400, 4)) < 0.15)
    target = frame.fillna(5) @ rng.normal(size=4) + rng.normal(size=400)
    model = XGBClassifier(n_estimators=10, max_depth=3).fit(frame, target > target.median())
    ranges = [f"0 <= {name} <= 3 or {name} is missing" for name in frame]
    explainer, classes, gaps = suffice.Explainer(model, ranges, frame), model.predict(every), set()
    for row in frame.dropna()[:25].to_dict("records"):
        reason = explainer.why(row)
        for name, witness in reason.witnesses.items():
            rest = " and ".join(own.text for own in reason.conditions if own.feature != name) or "true"
            rules, own = suffice.Rules([(rest, True)], default=False, features=list(frame)), pd.DataFrame([witness])
            assert rules.predict(own)[0] and model.predict(own)[0] != reason.prediction
            natural = (classes[rules.predict(every).astype(bool)] != reason.prediction).any()
            assert own.notna().all(axis=None) == natural
            gaps.add(natural)
    return gaps


def test_a_witness_is_natural_if_any_is():
    assert set().union(*map(naturalness, range(4))) == {False, True}
