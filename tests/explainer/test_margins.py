"""A margin reads the model again, and that must be the same model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import suffice


def test_a_model_fitted_again_is_refused_though_the_row_keeps_its_probability():
    data = pd.DataFrame({"a": np.arange(20.0)})
    model = DecisionTreeClassifier().fit(data, data.a > 5)
    explainer = suffice.Explainer(model, data=data)
    assert explainer.why_not({"a": 0}, margin=0.2).changes == {"a": 6}
    model.fit(data, data.a > 2)
    with pytest.raises(suffice.SufficeError, match="has changed"):
        explainer.why_not({"a": 0}, margin=0.1)
