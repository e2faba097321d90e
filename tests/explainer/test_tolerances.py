"""`within`, where a pipeline makes the output float32."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer

import suffice


@pytest.mark.parametrize("within", [1e-8, 1.5])
def test_a_float32_output_is_within_any_distance_of_itself(within):
    data = pd.DataFrame({"a": np.arange(30.0)})
    bins = KBinsDiscretizer(3, strategy="uniform", dtype=np.float32)
    model = make_pipeline(bins, Ridge()).fit(data, data.a + 10)
    outputs = model.predict(data)
    assert outputs.dtype == np.float32
    reason = suffice.Explainer(model, data=data).why({"a": 15}, within=within)
    assert reason.prediction.startswith("within")
    assert (reason.covers(data) == (outputs == outputs[15])).all()
