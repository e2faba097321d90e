"""Pipelines are explained in their raw columns and units, as their own `predict` computes."""

import math

import numpy as np
import pandas as pd
import pytest
import xgboost
from deployed import NUMBERS, WORDS, assert_contract, framed, lgbm, table
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.tree import DecisionTreeClassifier
from support import shared

import suffice
from suffice.models.floats import last_where

pytestmark = pytest.mark.filterwarnings("ignore")

LAST = {
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=8, max_depth=3),
    "lightgbm": lgbm,
    "forest": lambda: RandomForestClassifier(4, max_depth=4, random_state=0),
    "histogram": lambda: HistGradientBoostingClassifier(max_iter=8, learning_rate=0.5),
    "logistic": lambda: LogisticRegression(max_iter=300),
    "mlp": lambda: MLPClassifier((3,), solver="lbfgs", max_iter=30, random_state=0),
}


def split(numbers, words, **settings):
    """A ColumnTransformer with a list of steps for each kind of column."""
    return make_column_transformer((make_pipeline(*numbers), NUMBERS), (make_pipeline(*words), WORDS), **settings)


def usual(**settings):
    words = SimpleImputer(strategy="most_frequent"), pre.OneHotEncoder(handle_unknown="ignore")
    return split([SimpleImputer(strategy="median"), pre.StandardScaler()], words, **settings)


def dense(**settings):
    return pre.OneHotEncoder(sparse_output=False, **settings)


PREPARATIONS = {
    "usual": lambda: [usual()],
    "sparse": lambda: [
        make_column_transformer((pre.OneHotEncoder(), WORDS), (SimpleImputer(), NUMBERS), sparse_threshold=1)
    ],
    "sparse, then scaled": lambda: [
        split([SimpleImputer()], [pre.OneHotEncoder()], sparse_threshold=1),
        pre.MaxAbsScaler(),
    ],
    "infrequent": lambda: [
        split(
            [SimpleImputer(add_indicator=True), pre.MinMaxScaler(clip=True)],
            [dense(min_frequency=20, handle_unknown="infrequent_if_exist", drop="first")],
        )
    ],
    "ordinal": lambda: [
        split(
            [pre.RobustScaler(), SimpleImputer(strategy="constant", fill_value=-9)],
            [pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2)],
        )
    ],
    "target": lambda: [split([SimpleImputer(), pre.MaxAbsScaler()], [pre.TargetEncoder()]), pre.StandardScaler()],
    "bins": lambda: [
        split(
            [SimpleImputer(), pre.StandardScaler(), pre.KBinsDiscretizer(4, strategy="uniform")],
            [SimpleImputer(strategy="constant", fill_value="none", add_indicator=True), pre.OneHotEncoder()],
        )
    ],
    "a column used twice": lambda: [
        make_column_transformer(
            (make_pipeline(SimpleImputer(), pre.Binarizer(threshold=1.5)), ["debts"]),
            (dense(handle_unknown="ignore"), ["debts", "job"]),
            (make_pipeline(SimpleImputer(), pre.KBinsDiscretizer(5, encode="ordinal", strategy="uniform")), [0]),
            (MissingIndicator(), ["income", "age"]),
            ("drop", ["town"]),
        )
    ],
    "a marker for missing": lambda: [
        split([SimpleImputer(), SimpleImputer(missing_values=0, add_indicator=True), pre.MinMaxScaler()], [dense()])
    ],
    "selected": lambda: [
        usual(),
        VarianceThreshold(0.05),
        SelectKBest(k=6),
        RFE(LogisticRegression(), n_features_to_select=4),
    ],
    "nested, as frames": lambda: [
        ColumnTransformer(
            [("words", dense(drop="if_binary"), make_column_selector(dtype_exclude="number"))],
            remainder=SimpleImputer(),
            verbose_feature_names_out=False,
        ).set_output(transform="pandas"),
        make_column_transformer(
            (make_union(pre.StandardScaler(), pre.Binarizer(threshold=40)), ["income", "age"]), remainder="passthrough"
        ),
    ],
}


@pytest.mark.parametrize("last", ["xgboost", "logistic"])
@pytest.mark.parametrize("name", PREPARATIONS)
def test_every_transformer_meets_the_contract(name, last):
    frame, target = table(3 if name in ("target", "ordinal") else 2)
    assert_contract(make_pipeline(*PREPARATIONS[name](), LAST[last]()).fit(frame, target), frame, reasons=2)


@pytest.mark.parametrize(
    ("name", "last"),
    [("sparse", "lightgbm"), ("sparse, then scaled", "forest"), ("ordinal", "histogram"), ("infrequent", "mlp")],
)
def test_other_learners_after_transformers(name, last):
    frame, target = table()
    assert_contract(make_pipeline(*PREPARATIONS[name](), LAST[last]()).fit(frame, target), frame, reasons=2)


@pytest.mark.parametrize("last", ["xgboost", "forest", "histogram"])
def test_missing_values_pass_through_a_scaler_to_a_model_that_takes_them(last):
    frame, target = table()
    assert_contract(make_pipeline(split([pre.StandardScaler()], [dense()]), LAST[last]()).fit(frame, target), frame)


@pytest.mark.parametrize("last", ["xgboost", "lightgbm", "histogram"])
def test_categories_pass_through_to_a_model_that_takes_them(last):
    frame, target = table()
    frame = frame.astype(dict.fromkeys(WORDS, "category"))
    prepare = make_column_transformer((pre.StandardScaler(), NUMBERS), remainder="passthrough")
    model = LAST[last]().set_params(**{"enable_categorical": True} if last == "xgboost" else {})
    assert_contract(make_pipeline(prepare.set_output(transform="pandas"), model).fit(frame, target), frame)


def test_codes_from_an_encoder_as_a_models_own_categories():
    frame, target = table()
    model = LAST["histogram"]().set_params(categorical_features=[3, 4])
    assert_contract(make_pipeline(split(["passthrough"], [pre.OrdinalEncoder()]), model).fit(frame, target), frame)


def test_searches_thresholds_and_pipelines_in_any_order():
    frame, target = table()
    inner = FixedThresholdClassifier(make_pipeline(pre.MinMaxScaler(), LAST["forest"]()), threshold=0.3)
    pipeline = Pipeline([("prepare", usual()), ("nothing", "passthrough"), ("decide", inner)])
    search = GridSearchCV(pipeline, {"decide__threshold": [0.3, 0.35]}, cv=2).fit(frame, target)
    explainer = assert_contract(search, frame)
    before = explainer.why(frame.iloc[0])
    search.best_estimator_.fit(frame[::2], 1 - target[::2])
    assert explainer.why(frame.iloc[0]) == before


@pytest.mark.parametrize("scaler", [pre.StandardScaler, pre.MinMaxScaler, pre.RobustScaler, pre.MaxAbsScaler])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_every_row_on_a_scaled_split_gets_the_pipelines_class(scaler, dtype):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(700, 90, 150).astype(dtype)})
    boosted = xgboost.XGBClassifier(n_estimators=3, max_depth=9, min_child_weight=0, reg_lambda=0, learning_rate=1)
    model = make_pipeline(scaler(), boosted).fit(frame, np.arange(150) % 2)
    explainer = suffice.Explainer(model, data=frame)
    rows = pd.concat([frame, np.nextafter(frame, dtype(0)), np.nextafter(frame, dtype(1e9))])
    assert [explainer.check([x], ["x"], "waxp").prediction for x in rows.x] == list(model.predict(rows))


@pytest.mark.parametrize("together", [True, False])
def test_short_whole_numbers_are_scaled_in_the_type_of_their_neighbours(together):
    frame = pd.DataFrame({"n": np.arange(150, dtype=np.int16) * 7, "x": np.ones(150, dtype=np.float32)})
    scale = make_column_transformer((pre.StandardScaler(), ["n", "x"] if together else ["n"]), remainder="passthrough")
    boosted = xgboost.XGBClassifier(n_estimators=3, max_depth=30, min_child_weight=0, reg_lambda=0, learning_rate=1)
    model = make_pipeline(scale, boosted).fit(frame, np.arange(150) % 2)
    explainer = suffice.Explainer(model, data=frame)
    assert [explainer.why(row).prediction for _, row in frame.iterrows()] == list(model.predict(frame))
    with pytest.raises(suffice.ModelError, match="mix of narrow types"):
        suffice.Explainer(model, data=frame.astype(np.float16))


def test_float32_rows_are_refused_by_a_pipeline_that_was_read_in_float64():
    frame, target = table(holes=False)
    rows = frame[NUMBERS].astype(np.float32)
    explainer = suffice.Explainer(make_pipeline(pre.StandardScaler(), LAST["xgboost"]()).fit(rows, target))
    for row in (rows.iloc[0], rows[:1], rows.to_numpy()[0]):
        with pytest.raises(suffice.RowError, match="float32"):
            explainer.why(row)
    assert explainer.why(rows.iloc[0].astype(float)).complete


def test_text_beside_its_missing_indicator_is_still_text():
    frame, target = table()
    both = make_union(dense(handle_unknown="ignore"), MissingIndicator())
    assert_contract(make_pipeline(split([SimpleImputer()], [both]), LAST["forest"]()).fit(frame, target), frame)


def test_bisection_finds_the_last_float_that_passes():
    bounds = np.array([-1e308, -3.3, -5e-324, 0.0, 5e-324, 0.1, 1.7976931348623157e308])
    ends = np.full(len(bounds), math.inf)
    assert (last_where(lambda values: values <= bounds, -ends, ends) == bounds).all()


def test_a_zero_that_a_sparse_matrix_leaves_out_is_missing_to_xgboost():
    frame = pd.DataFrame({"x": [-1.0, 0, 1, 2] * 30, "kind": list("abcde") * 24})
    prepare = make_column_transformer((pre.OneHotEncoder(), ["kind"]), remainder="passthrough", sparse_threshold=1)
    model = make_pipeline(prepare, xgboost.XGBClassifier(n_estimators=4)).fit(frame, frame.x == 0)
    explainer = assert_contract(model, frame)
    assert explainer.why([0.0, "a"], "pcpi").rule == "(x == 0 or x is missing) -> 1"


def test_a_category_of_120_levels_is_one_short_condition():
    frame = pd.DataFrame({"shop, <é": [f"s {n}" for n in range(120)] * 3, "x": np.arange(360) % 7})
    prepare = make_column_transformer((pre.OneHotEncoder(), [0]), remainder="passthrough")
    model = make_pipeline(prepare, DecisionTreeClassifier()).fit(frame, frame.iloc[:, 0].isin(["s 7", "s 9"]))
    explainer = suffice.Explainer(model)
    assert explainer.why(["s 7", 3]).rule == '`shop, <é` in {"s 7", "s 9"} -> True'
    assert explainer.why(["s 8", 3]).rule == '`shop, <é` not in {"s 7", "s 9"} -> False'


def test_a_scaled_logistic_regression_has_its_bound_in_raw_units():
    frame = pd.DataFrame({"income": np.linspace(10000, 90000, 41)})
    model = make_pipeline(pre.StandardScaler(), LogisticRegression()).fit(frame, frame.income > 33333)
    boundary = model[0].mean_[0] - model[1].intercept_[0] / model[1].coef_[0, 0] * model[0].scale_[0]
    explainer = suffice.Explainer(model, data=frame)
    [above], [below] = explainer.why([80000], "pcpi").conditions, explainer.why([12000], "pcpi").conditions
    assert below.high < above.low and [below.high, above.low] == pytest.approx([boundary] * 2, rel=1e-8)
    assert list(model.predict(pd.DataFrame({"income": [below.high, above.low]}))) == [False, True]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_widening_up_to_a_linear_boundary_finishes_under_constraints(dtype, classes):
    rng, words = np.random.default_rng(0), [f"w{n}" for n in range(8)]
    frame = pd.DataFrame(rng.choice(["a", "b"], (300, 8)), columns=words)
    frame = frame.mask(rng.random(frame.shape) < 0.05).assign(x=rng.normal(size=300), age=rng.uniform(18, 70, 300))
    frame = frame.astype({"x": dtype, "age": dtype}).assign(group=lambda own: np.where(own.age <= 25, "young", "old"))
    encode = make_pipeline(SimpleImputer(strategy="most_frequent"), dense(handle_unknown="ignore", dtype=dtype))
    prepare = make_column_transformer((pre.StandardScaler(), ["x", "age"]), remainder=encode)
    target = pd.qcut(frame.x + frame.age / 20 + rng.normal(size=300), classes, labels=False)
    model = make_pipeline(prepare, LogisticRegression()).fit(frame, target)
    explainer = suffice.Explainer(model, ['group in {"young", "old"}', 'age <= 25 <-> group == "young"'], frame)
    assert all(explainer.why(row).complete for row in frame[:3].to_dict("records"))


def test_whole_numbers_and_flags_as_categories():
    frame, target = table(holes=False)
    frame = frame.assign(debts=frame.debts.astype(int), owner=frame.age > 40)[["debts", "owner", "income"]]
    words = make_pipeline(SimpleImputer(strategy="most_frequent"), pre.OneHotEncoder(handle_unknown="ignore"))
    prepare = make_column_transformer((words, ["debts"]), (dense(), ["owner"]), (pre.StandardScaler(), ["income"]))
    assert_contract(make_pipeline(prepare, LAST["logistic"]()).fit(frame, target), frame)


def test_an_array_of_objects():
    frame, target = table()
    prepare = make_column_transformer((SimpleImputer(), [0, 2]), (dense(handle_unknown="ignore"), [1, 3]))
    model = make_pipeline(prepare, LAST["forest"]()).fit(frame.to_numpy(), target)
    assert_contract(model, frame, lambda rows: model.predict(rows.to_numpy()))
    assert suffice.Explainer(model).why(frame.to_numpy()[0]).prediction == model.predict(frame.to_numpy()[:1])[0]


@pytest.mark.parametrize("last", ["forest", "logistic"])
@pytest.mark.parametrize("marker", [np.nan, None])
def test_polars_frames_whose_missing_text_is_none(marker, last):
    polars = pytest.importorskip("polars")
    frame, _ = table()
    rows = polars.from_pandas(frame)
    words = SimpleImputer(missing_values=marker, strategy="constant", fill_value="cook"), dense(handle_unknown="ignore")
    prepare = split([SimpleImputer(), pre.StandardScaler()], words).set_output(transform="polars")
    model = make_pipeline(prepare, LAST[last]()).fit(rows, frame.job.isna() | (frame.debts > 2))
    for data in (rows, None) if last == "forest" else (rows,):
        explainer = suffice.Explainer(model, data=data)
        assert [explainer.why(rows[at], widen=False).prediction for at in range(40)] == list(model.predict(rows[:40]))


def test_text_with_two_kinds_of_missing_value_is_refused():
    frame, target = table()
    model = make_pipeline(usual(), LAST["forest"]()).fit(frame, target)
    mixed = frame.astype({"job": object})
    mixed.loc[0, "job"] = None
    with pytest.raises(suffice.ModelError, match="'job' holds both None and NaN"):
        suffice.Explainer(model, data=mixed)


@pytest.mark.parametrize("last", ["xgboost", "lightgbm", "forest", "logistic"])
def test_refusals_of_german_credit(last):
    frame = pd.read_csv(shared("tables/german.csv"), keep_default_na=False)
    refused, rng = frame.pop("class") == "bad", np.random.default_rng(0)
    for name in ("duration", "credit_amount", "savings_status", "employment"):
        frame[name] = frame[name].mask(rng.random(len(frame)) < 0.08)
    numbers = make_pipeline(SimpleImputer(strategy="median"), pre.StandardScaler())
    words = make_pipeline(SimpleImputer(strategy="most_frequent"), pre.OneHotEncoder(handle_unknown="ignore"))
    prepare = make_column_transformer((numbers, list(frame.select_dtypes("number"))), remainder=words)
    model = make_pipeline(prepare, LAST[last]()).fit(frame, refused)

    explainer = suffice.Explainer(model, shared("tables/german.constraints"), frame, threshold=0.3)
    refusals = model.predict_proba(frame)[:, 1] >= 0.3
    for _, row in frame[refusals][:8].iterrows():
        reason = explainer.why(row)
        assert reason.prediction == 1 and reason.complete and refusals[reason.covers(frame)].all()
    assert (model.predict_proba(framed(reason.witnesses.values(), frame))[:, 1] < 0.3).all()
