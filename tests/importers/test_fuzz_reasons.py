"""Random pipelines and learners. Every row inside a widened reason must get its class from the library's own
`predict`, above all on the reason's bounds and on each threshold and the floats beside it.

FUZZ_SEED picks other cases, and FUZZ_SCALE multiplies their number.
"""

import math
import os
import random

import numpy as np
import pandas as pd
import pytest
from deployed import LEARNERS, NUMBERS, WORDS, framed, table
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline, make_union

import suffice

pytestmark = pytest.mark.filterwarnings("ignore")

SEED, SCALE = int(os.environ.get("FUZZ_SEED", "0")), int(os.environ.get("FUZZ_SCALE", "1"))
ROWS = 1500  # tried inside each reason
AFTER_TRANSFORMERS = [name for name in LEARNERS if name not in ("lightgbm codes", "mlp in float32")]


def scaler(rng):
    plain = pre.StandardScaler(), pre.StandardScaler(with_mean=False), pre.RobustScaler(), pre.MaxAbsScaler()
    return rng.choice([*plain, pre.MinMaxScaler((-1, 3), clip=rng.random() < 0.5)])


def number_steps(rng, scaled):
    strategy = rng.choice(["mean", "median", "constant", "most_frequent"])
    imputer = SimpleImputer(strategy=strategy, add_indicator=rng.random() < 0.3)
    bins = pre.KBinsDiscretizer(4, encode=rng.choice(["ordinal", "onehot"]), strategy="uniform")
    choices = [
        [imputer, scaler(rng)],
        [scaler(rng), imputer],
        [imputer, scaler(rng), bins],
        [imputer, make_union(scaler(rng), pre.Binarizer(threshold=rng.choice([0, 0.1, 40])))],
        [imputer, SimpleImputer(missing_values=0), scaler(rng), scaler(rng)],
    ]
    return rng.choice(choices if scaled else [*choices, [imputer], [scaler(rng)], ["passthrough"]])


def word_steps(rng):
    unknown = rng.choice(["error", "ignore", "infrequent_if_exist"])
    one_hot = pre.OneHotEncoder(
        handle_unknown=unknown, drop=rng.choice([None, "first"]), min_frequency=rng.choice([None, 20])
    )
    ordinal = pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=7)
    encoder = rng.choice([one_hot, one_hot, ordinal, pre.TargetEncoder(random_state=0)])
    imputer = SimpleImputer(strategy="most_frequent", add_indicator=rng.random() < 0.3)
    return rng.choice([[encoder], [imputer, encoder], [make_union(encoder, MissingIndicator())]])


def random_model(rng):
    """A fitted model and its table, or None where the library refuses that mix of parts."""
    piped = rng.random() < 0.7
    name = rng.choice(AFTER_TRANSFORMERS if piped else list(LEARNERS))
    kind, make = LEARNERS[name]
    classes = rng.choice([2, 2, 3])
    frame, target = table(classes, holes=piped or kind in ("holes", "categories"), seed=rng.randrange(1000))
    frame["income"] = (frame.income - rng.choice([0, 30000])) * (1 if kind == "scaled" else rng.choice([1, 1e-4, 1e5]))
    model = make()
    if piped:
        if name.startswith("catboost"):
            model.set_params(cat_features=[])
        parts = [(make_pipeline(*number_steps(rng, kind == "scaled")), [column]) for column in NUMBERS]
        parts += [(make_pipeline(*word_steps(rng)), [column]) for column in WORDS]
        prepare = make_column_transformer(*parts, sparse_threshold=rng.choice([0, 1]))
        more = rng.choice([[], [], [pre.MaxAbsScaler()], [VarianceThreshold(0.01)], [SelectKBest(k=5)]])
        model = make_pipeline(prepare, *more, model)
    elif kind == "categories":
        frame = frame.astype(dict.fromkeys(WORDS, "category"))
    elif kind != "text":
        frame = frame[NUMBERS]
        frame = (frame - frame.mean()) / frame.std() if kind in ("scaled", "single") else frame
    if rng.random() < 0.25:
        frame = frame.astype(dict.fromkeys(rng.choice([NUMBERS, ["income"]]), np.float32))
    try:
        model.fit(frame, target).predict(frame)
    except (ValueError, TypeError):
        return None
    if classes == 2 and rng.random() < 0.4 and not name.startswith("catboost"):
        model = FixedThresholdClassifier(model, threshold=rng.choice([0.25, 0.5, 0.6]), pos_label=rng.randrange(2))
    return model, frame


def values_to_try(rng, column, cuts, condition):
    """Values that are hard for one column: its bounds in the reason, its thresholds, its own, and odd ones."""
    if column.dtype.kind not in "if":
        return rng.choice(np.array([*column.dropna().unique(), "unseen", math.nan], dtype=object), 4 * ROWS)
    ends = [end for end in (condition.low, condition.high) if end is not None] if condition else []
    marks = [*cuts, *rng.choice(column, 10), column.min(), column.max(), 0, 1e-35, -1e-35, 1e12, -1e12, math.nan]
    marks = np.array([*marks, *[*ends, column.min(), column.max()] * (len(marks) // 4)], dtype=float)
    marks = marks[~(np.abs(marks) > 1e13)]
    beside = [np.nextafter(marks.astype(kind), kind(way)) for kind in (np.float32, float) for way in (-np.inf, np.inf)]
    values = rng.choice(np.concatenate([marks, marks, marks, *beside]), 4 * ROWS)
    return values.astype(np.float32) if column.dtype == np.float32 else values


def rows_inside(rng, explainer, reason, row, frame):
    """Each column is drawn from the hard values that the reason covers while the others stay as in its row."""
    conditions, columns = {condition.feature: condition for condition in reason.conditions}, {}
    for name, own in zip(frame, explainer.problem.model.columns, strict=True):
        values = pd.Series(values_to_try(rng, frame[name], own.cuts, conditions.get(name))).drop_duplicates()
        alone = framed([row | {name: value} for value in values], frame)
        inside = [row[name], *values[reason.covers(alone)]]
        numbers = [value for value in inside if not isinstance(value, str) and value == value]
        ends = [min(numbers), max(numbers)] * len(numbers) if numbers else []
        columns[name] = rng.choice(np.array([*inside, *ends], dtype=object), ROWS)
    return framed(pd.DataFrame(columns).to_dict("records"), frame)


@pytest.mark.parametrize("case", range(30 * SCALE))
def test_a_reason_holds_on_the_hardest_rows_that_it_covers(case):
    rng = random.Random(f"{SEED} {case}")
    model, frame = next(filter(None, iter(lambda: random_model(rng), ...)))
    explainer, draw = suffice.Explainer(model, data=frame), np.random.default_rng(case)
    for row in frame.sample(2, random_state=case).to_dict("records"):
        reason = explainer.why(row)
        assert reason.complete and reason.minimal
        rows = rows_inside(draw, explainer, reason, row, frame)
        assert reason.covers(rows).all()
        assert set(np.ravel(model.predict(rows))) == {reason.prediction}, (model, reason)
        assert reason.witnesses.keys() == set(reason.features)
        # Only a pipeline is read in the data's types. A bare model's witness may need all of a float64.
        narrow = () if explainer.problem.model.transformed else frame.select_dtypes("float32")
        types = frame.astype(dict.fromkeys(narrow, float))
        for witness in reason.witnesses.values():
            assert np.ravel(model.predict(framed([witness], types)))[0] != reason.prediction, (model, witness)
