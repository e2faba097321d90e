"""Curves on float32 and on short whole numbers, held against `predict` on every value near a split."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from deployed import table
from sklearn import preprocessing as pre
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline as pipe

import suffice
from suffice.importers.options import Options
from suffice.importers.registry import load
from suffice.tables.table import read_frame

pytestmark = pytest.mark.filterwarnings("ignore")
apply = pre.FunctionTransformer


def fitted(steps, dtype, last=None, unit=1):
    frame, target = table(holes=False)
    frame = (frame[["income"]].clip(15000, 32000) * unit).astype(dtype)  # with ties at both ends
    return pipe(*steps, last or xgboost.XGBClassifier(n_estimators=8, n_jobs=1)).fit(frame, target), frame


STEPS = {
    "log": lambda: [apply(np.log)],
    "imputed log1p": lambda: [SimpleImputer(), apply(np.log1p), pre.StandardScaler()],
    "imputed in its own type": lambda: [SimpleImputer(strategy="most_frequent"), apply(np.cbrt)],
    "Yeo-Johnson": lambda: [pre.PowerTransformer()],
    "Box-Cox": lambda: [pre.PowerTransformer("box-cox")],
    "normal": lambda: [pre.QuantileTransformer(output_distribution="normal")],
}


@pytest.mark.parametrize("dtype", ["float32", "int16"])
@pytest.mark.parametrize("name", STEPS)
def test_the_score_is_constant_on_every_cell_in_either_order_of_the_rows(name, dtype):
    model, frame = fitted(STEPS[name](), dtype)
    loaded = load(model, Options(data=read_frame(frame)))
    cuts = loaded.columns[0].cuts
    near = (np.float32(cuts[(cuts > 1) & (cuts < 1e5)]).view(np.int32)[:, None] + np.arange(-99, 99)).astype(np.int32)
    values = np.unique(near.view(np.float32)) if dtype == "float32" else np.arange(1, 2**15, dtype=np.int16)
    rows = pd.DataFrame({"income": values})
    for scores in (model.predict_proba(rows), model.predict_proba(rows[::-1])[::-1]):
        changes = np.diff(scores[:, 1]) != 0
        assert changes.sum() > 10 and np.diff(np.searchsorted(cuts, values))[changes].all()
    assert np.array_equal(loaded.inputs[0].encode.lane(values.astype(float)), np.ravel(model[:-1].transform(rows)))


def test_ties_at_a_large_outer_quantile_are_not_taken_for_the_end():
    model, frame = fitted(STEPS["normal"](), float, LogisticRegression(), unit=1e6)
    found = load(model, Options(data=read_frame(frame))).inputs[0].encode(frame.income.to_numpy())
    assert np.array_equal(found, np.ravel(model[:-1].transform(frame)))


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_a_run_is_verified_in_the_types_of_its_data(dtype, tmp_path):
    model, frame = fitted([apply(np.log1p if dtype == "int16" else np.sqrt)], dtype)
    suffice.Explainer(model, ["income >= 0"], frame).why_to_file(frame[:1], tmp_path / "run.jsonl")
    assert suffice.verify(model, tmp_path / "run.jsonl").holds


def test_a_function_whose_last_bit_follows_the_order_of_the_rows_is_refused_only_before_splits():
    model, frame = fitted([apply(np.log1p)], "float32")
    if np.array_equal(np.log1p(frame), np.log1p(frame[::-1])[::-1]):
        pytest.skip("on this processor NumPy computes both orders alike")
    with pytest.raises(suffice.ModelError, match=r"reversed.*SimpleImputer"):
        suffice.Explainer(model, ["income >= 0"], frame)
    model, frame = fitted([apply(np.log1p), pre.StandardScaler()], "float32", LogisticRegression())
    reason = suffice.Explainer(model, data=frame).why(frame[:1])
    assert (model.predict(frame[reason.covers(frame)]) == reason.prediction).all()


@pytest.mark.parametrize(
    ("step", "dtype", "unit"),
    [
        (apply(np.log1p), "int8", 1e-3),
        (apply(np.log1p), "float16", 1),
        (apply(np.log1p), "Float32", 1),
        (apply(np.clip, kw_args={"a_min": 0.1, "a_max": None}), "float32", 1),
        (suffice.increasing(apply(np.tanh)), "float32", 1e-5),
    ],
)
def test_the_rest_are_refused(step, dtype, unit):
    model, frame = fitted([step], dtype, unit=unit)
    with pytest.raises(suffice.ModelError, match=r"(narrow|float32).*Give it.* float64"):
        suffice.Explainer(model, data=frame)
