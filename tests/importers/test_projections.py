"""Projections anywhere among a pipeline's transformers."""

import numpy as np
import pytest
from deployed import NUMBERS, WORDS, assert_contract, table
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer as columns
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline as pipe
from sklearn.pipeline import make_union
from sklearn.tree import DecisionTreeClassifier

import suffice

pytestmark = pytest.mark.filterwarnings("ignore")


def numbers(*steps, **settings):
    hot = pre.OneHotEncoder(handle_unknown="ignore", sparse_output="sparse_threshold" in settings)
    return columns((hot, WORDS), (pipe(pre.StandardScaler(), *steps), NUMBERS), **settings)


STEPS = {
    "scalers and a selector after": lambda: [numbers(PCA(2)), pre.MinMaxScaler(), SelectKBest(k=6), pre.RobustScaler()],
    "sparse": lambda: [numbers(PCA(2, whiten=True), sparse_threshold=1), pre.MaxAbsScaler(), TruncatedSVD(5)],
    "frames, then a union": lambda: [
        numbers(PCA()).set_output(transform="pandas"),
        make_union(PCA(1), pre.StandardScaler(with_std=False)),
    ],
    "two, and a dropped column": lambda: [
        columns(
            (pipe(pre.OneHotEncoder(), TruncatedSVD(3)), WORDS), (pipe(pre.PowerTransformer(), PCA(1)), NUMBERS[:2])
        )
    ],
}


@pytest.mark.parametrize("name", STEPS)
def test_it_meets_the_contract(name):
    frame, target = table(holes=False)
    assert_contract(pipe(*STEPS[name](), LogisticRegression()).fit(frame, target), frame, reasons=1)


def test_rounding_in_float32_far_from_the_origin_never_gives_another_class_than_predict():
    frame, target = table(holes=False)
    frame = (frame[NUMBERS] + [0, 3000, 9000]).astype(np.float32)
    model = pipe(
        columns((PCA(whiten=True, svd_solver="full"), NUMBERS[1:]), (pre.StandardScaler(), ["income"])),
        LogisticRegression(),
    )
    explainer, rows = suffice.Explainer(model.fit(frame, target), data=frame), frame.iloc[[0] * 10].copy()
    low, high = model.decision_function(rows[:2].assign(income=np.float32([0, 60000])))
    rows["income"] = (60000 * low / (low - high) + np.linspace(-3, 3, 10)).astype(np.float32)
    found = [explainer.check(rows[at : at + 1], NUMBERS, "waxp").prediction for at in range(10)]
    assert found == [model.predict(rows[at : at + 1])[0] for at in range(10)] and set(found) == {0, 1}


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([numbers(PCA(2)), DecisionTreeClassifier()], "PCA .from sklearn.*before a linear model"),
        ([numbers(PCA(2), pre.PowerTransformer()), LogisticRegression()], "PowerTransformer .* after PCA"),
        ([numbers(PCA(2)), pre.MinMaxScaler(clip=True), LogisticRegression()], "MinMaxScaler .* after PCA"),
    ],
)
def test_what_is_not_affine_after_a_projection_is_refused(steps, message):
    frame, target = table(holes=False)
    with pytest.raises(suffice.ModelError, match=message):
        suffice.Explainer(pipe(*steps).fit(frame, target), data=frame)
