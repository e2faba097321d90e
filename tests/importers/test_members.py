"""Rows in other types than the data, and ensembles whose members differ on a column: right, or else refused."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import xgboost
from deployed import cat, lgbm
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer as columns
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline as pipe
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import suffice

pytestmark = pytest.mark.filterwarnings("ignore")

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"a": RNG.integers(1, 100, 200), "b": RNG.integers(1, 60, 200), "k": RNG.integers(1, 5, 200) * 2})
TARGET = (np.sin(FRAME.a / 5) + np.cos(FRAME.b / 4) + FRAME.a / 50 + (FRAME.k == 4) > 1.2).to_numpy(dtype=int)
TYPES = "int8", "uint8", "int16", "Int16", "int64", "float16", "float32", "float64", "Float64", object


def xgb(**settings):
    return xgboost.XGBClassifier(n_estimators=5, max_depth=3, learning_rate=0.8, n_jobs=1, **settings)


def forest():
    return ensemble.RandomForestClassifier(2, max_depth=3, random_state=0)


def vote(*members):
    return ensemble.VotingClassifier([(f"m{at}", own) for at, own in enumerate(members)], voting="soft")


def bag(member):
    return ensemble.BaggingClassifier(member, 2, max_features=2, random_state=0)


def logged(*before):
    return pipe(*before, FunctionTransformer(np.log1p), xgb())


def scaled(last):
    return pipe(StandardScaler(), last)


def one_hot(last, unknown="ignore"):
    return pipe(columns((OneHotEncoder(handle_unknown=unknown), ["k"]), remainder="passthrough"), last)


def some(*names):
    return columns(("passthrough", list(names)))


def agreed(explainer, model, rows):
    """Which rows are accepted. Each of those has the class that `predict` gives it."""
    points, accepted = explainer.problem.space.read_all(rows)
    assert (explainer.problem.reading.classify_all(points[accepted]) == model.predict(rows)[accepted]).all()
    return accepted


# A model, the types of its data, and a type in which it must refuse the column a.
CASES = {
    "curve": (logged, "int64", "int8"),
    "curve on int16": (logged, "int16", "uint8"),
    "curve after the commonest value": (lambda: logged(SimpleImputer(strategy="most_frequent")), "int64", "int16"),
    "scaler": (lambda: scaled(xgb()), "float32", "Float64"),
    "scaler on short integers": (lambda: scaled(xgb()), "int8", "float16"),
    "beside a float32 column": (lambda: scaled(xgb()), {"b": "float32"}, "int8"),
    "only cast with one": (
        lambda: pipe(SimpleImputer(), columns((StandardScaler(), [1])), xgb()),
        {"b": "float32", "k": "int8"},
        "float32",
    ),
    "pipeline and plain member": (lambda: vote(scaled(LogisticRegression()), lgbm()), "float32", "float64"),
    "pipelines in a pipeline": (lambda: pipe(SimpleImputer(), vote(scaled(xgb()), forest())), "int64", "float32"),
    "the same in float32": (lambda: pipe(SimpleImputer(), vote(scaled(xgb()), forest())), "float32", "float64"),
    "curve in a pipeline's member": (lambda: pipe(some("a", "b"), vote(logged(), forest())), "int64", "int8"),
    "bagged pipelines": (lambda: bag(scaled(xgb())), {"a": "float32"}, "float16"),
    "bagged curves": (lambda: bag(logged()), "int16", "int8"),
    "one-hot and a number": (lambda: vote(scaled(LogisticRegression()), one_hot(xgb())), "float32", "float64"),
    "calibrated in a member": (
        lambda: vote(scaled(CalibratedClassifierCV(LinearSVC(), cv=2)), xgb()),
        "int64",
        "float32",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_row_in_any_type_has_the_class_of_predict_or_is_refused(name):
    make, types, wrong = CASES[name]
    data = FRAME.astype(types)
    model = make().fit(data, TARGET)
    explainer = suffice.Explainer(model, data=data)
    assert agreed(explainer, model, data).all()
    assert explainer.problem.space.read(data.iloc[0]).point == explainer.problem.space.read(data[:1]).point
    for dtype in TYPES:
        with suppress(suffice.RowError, TypeError, ValueError):  # ours, and the library's
            agreed(explainer, model, FRAME.astype(dtype))
    with pytest.raises(suffice.RowError, match=r"Column 'a'.*convert the rows"):
        explainer.why(data[:1].astype({"a": wrong}))


def test_a_curve_refuses_short_integers_in_every_form_of_row_and_the_space_says_so():
    explainer, short = suffice.Explainer(logged().fit(FRAME, TARGET), data=FRAME), FRAME.astype("int8")
    for row in (short[:1], short.iloc[0], short.to_numpy()[0], dict(short.iloc[0])):
        with pytest.raises(suffice.RowError, match="holds int8"):
            explainer.why(row)
    reason = explainer.why(FRAME[:1].astype("int32"))
    assert "a, b, k given only as float64 or integers of 32 bits or more" in reason.to_dict()["space"]
    with pytest.raises(suffice.RowError, match="holds int8"):
        reason.covers(short)
    model = logged(SimpleImputer()).fit(FRAME, TARGET)  # a mean makes float64 of them first
    assert agreed(suffice.Explainer(model, data=FRAME), model, short).all()


@pytest.mark.parametrize(
    ("make", "dtype"), [(logged, "Int16"), (lambda: pipe(some("a", "b"), vote(logged(), forest())), "int16")]
)
def test_data_whose_width_under_a_curve_is_unclear_is_refused(make, dtype):
    data = FRAME.astype(dtype)
    with pytest.raises(suffice.ModelError, match=r"narrow type.*float64"):
        suffice.Explainer(make().fit(data, TARGET), data=data)


def test_a_formula_refuses_rows_in_which_its_arithmetic_overflows():
    results = pytest.importorskip("statsmodels.formula.api").logit("y ~ I(a * 3)", FRAME.assign(y=TARGET)).fit(disp=0)
    rows = FRAME[FRAME.a > 90][:1]
    assert results.predict(rows.astype("int8")).item() < 0.5 < results.predict(rows).item()
    with pytest.raises(suffice.RowError, match="holds int8"):
        suffice.Explainer(results, data=FRAME).why(rows.astype("int8"))


@pytest.mark.parametrize("unknown", ["ignore", "error"])
def test_a_column_may_be_categories_to_one_member_and_a_number_to_another(unknown):
    model = vote(one_hot(xgb(), unknown), forest()).fit(FRAME, TARGET)
    explainer = suffice.Explainer(model, data=FRAME)
    rows = pd.concat([FRAME.assign(k=value) for value in ([2, 4, 8] if unknown == "error" else [3, 4, 4.5, 9])])
    assert agreed(explainer, model, rows).all()
    reason = explainer.why(FRAME[:1])
    assert (model.predict(rows[reason.covers(rows)]) == reason.prediction).all()
    with pytest.raises(suffice.RowError, match="text"):
        explainer.why(FRAME[:1].astype({"k": str}))


def test_integer_categories_of_catboost_reach_an_encoder_as_numbers():
    model = vote(one_hot(xgb()), cat(cat_features=("k",))).fit(FRAME, TARGET)
    assert agreed(suffice.Explainer(model, data=FRAME), model, FRAME).all()


def test_an_array_of_objects_is_refused_where_it_would_be_read_as_codes():
    data = FRAME.astype({"k": "category"})
    model, rows = xgb(enable_categorical=True).fit(data, TARGET), FRAME.to_numpy(dtype=object)
    assert (model.predict(rows) != model.predict(data)).any()
    with pytest.raises(suffice.RowError, match="category codes"):
        suffice.Explainer(model, data=data).why(rows[0])


@pytest.mark.parametrize(
    "make",
    [
        lambda: vote(pipe(some("a", "k"), lgbm()), lgbm()),
        lambda: pipe(some("a", "k").set_output(transform="pandas"), bag(lgbm())),
    ],
)
def test_long_integers_are_heeded_where_only_one_member_makes_an_array_of_them(make):
    data = FRAME.assign(a=FRAME.a + 2**26, b=FRAME.b / 2)
    model = make().fit(data, TARGET)
    assert 0.5 < agreed(suffice.Explainer(model, data=data), model, data).mean() < 1


def test_members_fitted_apart_are_matched_by_name():
    members = [pipe(some(name), xgb()).fit(rows, TARGET) for name, rows in (("a", FRAME), ("b", FRAME.iloc[:, ::-1]))]
    model = ensemble.StackingClassifier(list(zip("xy", members, strict=True)), cv="prefit").fit(FRAME, TARGET)
    assert agreed(suffice.Explainer(model, data=FRAME), model, FRAME).all()


def test_what_a_member_cannot_read_is_named():
    model = vote(pipe(KNNImputer(), forest()), xgb()).fit(FRAME, TARGET)
    with pytest.raises(suffice.ModelError, match="missing=False"):
        suffice.Explainer(model, data=FRAME)
    assert agreed(suffice.Explainer(model, data=FRAME, missing=False), model, FRAME).all()
    with pytest.raises(suffice.ModelError, match=r"predict_proba of its XGBClassifier.*logitraw"):
        suffice.Explainer(vote(xgb(objective="binary:logitraw"), forest()).fit(FRAME, TARGET))


def test_float32_rows_do_not_widen_the_tolerance_of_trees_that_sum_in_it():
    model, data = scaled(vote(xgb(), LogisticRegression())).fit(FRAME, TARGET), FRAME.astype("float32")
    assert suffice.Explainer(model, data=data).problem.model.decision.band < 1e-4


def test_a_null_of_polars_is_refused_where_a_step_makes_nan_of_it():
    data = pd.DataFrame({"k": pd.Series([None, "p", "q"] * 20, dtype=object)})
    first = columns(("passthrough", ["k"]), verbose_feature_names_out=False).set_output(transform="pandas")
    model = pipe(first, one_hot(xgb())).fit(data, data.k.isna())
    rows = pytest.importorskip("polars").DataFrame({"k": [None, "p"]})
    explainer = suffice.Explainer(model, data=data)
    assert agreed(explainer, model, data).all() and agreed(explainer, model, rows[1:]).all()
    for call in (explainer.why, explainer.why(data[:1]).covers):
        with pytest.raises(suffice.RowError, match="null of Polars"):
            call(rows[:1])


@pytest.mark.parametrize(("member", "dtype"), [(logged, "int16"), (lambda: scaled(xgb()), "float32")])
def test_a_run_in_a_narrow_type_is_verified(member, dtype, tmp_path):
    frame = FRAME.astype(dtype)
    model = vote(member(), forest()).fit(frame, TARGET)
    suffice.Explainer(model, data=frame).why_to_file(frame[:1], tmp_path / "run.jsonl")
    assert suffice.verify(model, tmp_path / "run.jsonl").holds


def test_a_saved_rulebook_refuses_rows_in_which_a_curve_would_be_narrower(tmp_path):
    suffice.Explainer(logged().fit(FRAME, TARGET), data=FRAME).rulebook(max_rules=1).save(tmp_path / "rules.jsonl")
    book = suffice.Rulebook.load(tmp_path / "rules.jsonl")
    assert 0 in list(book.match(FRAME))
    with pytest.raises(suffice.RowError, match="int8"):
        book.match(FRAME.astype("int8"))
