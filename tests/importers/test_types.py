"""The same values can get another class from a library when they come in another type."""

import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
import xgboost
from deployed import assert_contract, cat, lgbm, table
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from support import full_lines

import suffice

pl = pytest.importorskip("polars")

CENTS = 2**26 + np.arange(400)[:, None]  # float32 holds every eighth of them
HIGH = CENTS[:, 0] > 2**26 + 201


def predictions(explainer, rows):
    """Each row's class, or None where the row is refused."""
    found = []
    for row in rows:
        try:
            found.append(explainer.check(row, explainer.features, "waxp").prediction)
        except suffice.RowError as error:
            assert "float32" in str(error)
            found.append(None)
    return found


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("given", [False, True])
def test_lightgbm_rounds_an_array_of_integers(piped, given):
    data = pd.DataFrame(CENTS, columns=["cents"]) if piped else CENTS
    model = (make_pipeline(VarianceThreshold(), lgbm()) if piped else lgbm()).fit(data * 1.0, HIGH)
    exact, rounded = model.predict(data * 1.0), model.predict(data)
    assert (exact != rounded).any()
    explainer = suffice.Explainer(model, data=data if given else None, missing=False)
    wanted = [label if label == other else None for label, other in zip(exact, rounded, strict=True)]
    found = predictions(explainer, [data[n : n + 1] for n in range(400)])
    assert all(own == label for own, label in zip(found, wanted, strict=True) if own is not None)
    assert 0 < found.count(None) < 30
    assert predictions(explainer, CENTS * 1.0) == list(exact)
    for number in (0, 399):
        reason, change = explainer.why(CENTS[number]), explainer.why_not(CENTS[number])
        met = pd.DataFrame(CENTS, columns=explainer.features).eval(str(reason.conditions[0]))
        assert (rounded[met | reason.covers(data)] == reason.prediction).all()
        for row in (change.example, *reason.witnesses.values()):
            moved = pd.DataFrame([row]) if piped else np.array([list(row.values())])
            assert all(model.predict(moved.astype(kind)) != reason.prediction for kind in (np.float32, np.float64))


def test_lightgbm_keeps_the_integers_of_a_frame():
    frame = pd.DataFrame(CENTS, columns=["cents"])
    model = lgbm().fit(frame * 1.0, HIGH)
    explainer = suffice.Explainer(model, data=frame)
    assert [reason.prediction for reason in explainer.why_many(frame, n_jobs=1)] == list(model.predict(frame))
    assert None in predictions(explainer, CENTS)


@pytest.mark.parametrize("dtype", ["float32", "Float32"])
@pytest.mark.parametrize("make", [lgbm, lambda: HistGradientBoostingClassifier(max_iter=8, learning_rate=0.5)])
def test_rules_and_examples_for_float32_data_hold_in_both_types(make, dtype):
    tenths = np.repeat(np.arange(24), 30)
    frame = pd.DataFrame({"x": tenths / 10}).astype(dtype)
    model = make().fit(frame, tenths // 4 % 2)
    explainer = suffice.Explainer(model, data=frame, missing=False)
    grid = pd.DataFrame({"x": np.arange(48) / 20})
    for number in range(0, len(frame), 60):
        reason, change = explainer.why(frame.iloc[number]), explainer.why_not(frame.iloc[number])
        for kind in (np.float32, np.float64):
            assert set(model.predict(grid.astype(kind).query(str(reason.conditions[0])))) == {reason.prediction}
            examples = pd.DataFrame([change.example, reason.witnesses["x"]], dtype=kind)
            assert reason.prediction not in model.predict(examples)


def _on_every_split(frame, *steps):
    boosted = xgboost.XGBClassifier(n_estimators=3, max_depth=30, min_child_weight=0, reg_lambda=0, learning_rate=1)
    return make_pipeline(*steps, StandardScaler(), boosted).fit(frame, np.arange(len(frame)) % 2)


@pytest.mark.parametrize("first", ["passthrough", "median", "most_frequent"])
@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_nullable_float32_is_scaled_as_the_pipeline_scales_it(library, first):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(700, 90, 100)}).astype("Float32")
    frame = pl.from_pandas(frame) if library == "polars" else frame
    model = _on_every_split(frame, *[SimpleImputer(strategy=first)] * (first != "passthrough"))
    explainer = suffice.Explainer(model, data=frame)
    rows = [frame[n] if library == "polars" else frame.iloc[n] for n in range(100)]
    assert predictions(explainer, rows) == list(model.predict(frame))


def test_float64_rows_are_refused_by_a_pipeline_that_was_read_in_float32():
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(700, 90, 100)}, dtype=np.float32)
    model, wide = _on_every_split(frame), frame.astype(float)
    assert (model[0].transform(frame) != model[0].transform(wide).astype(np.float32)).any()
    explainer = suffice.Explainer(model, data=frame)
    for ask, rows in ((explainer.why, wide[:1]), (explainer.why, wide.to_numpy()[0]), (explainer.why_many, wide)):
        with pytest.raises(suffice.RowError, match="'x' is float64"):
            ask(rows)


def test_a_missing_word_in_the_other_form_is_refused():
    frame = pd.DataFrame({"c": pd.Series(["a", "b", np.nan] * 9, dtype=object)})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression()).fit(frame, [0, 0, 1] * 9)
    polars = pl.DataFrame({"c": ["a", "b", None]})
    assert model.predict(frame[2:3]) != model.predict(polars[2])
    explainer = suffice.Explainer(model)
    assert list(explainer.why(frame.iloc[2]).covers(polars)) == [False] * 3
    assert explainer.why(polars[0]).prediction == 0
    other = suffice.Explainer(model, data=polars)
    for ask, rows in ((explainer.why, polars[2]), (explainer.why_many, polars), (other.why, frame.iloc[2])):
        with pytest.raises(suffice.RowError, match="'c' writes a missing value as"):
            ask(rows)


def test_a_witness_writes_a_missing_word_as_the_data_does():
    frame = pl.DataFrame({"c": ["a", "b", None] * 9})
    model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(frame, [0, 0, 1] * 9)
    witness = suffice.Explainer(model, data=frame).why(frame[0]).witnesses["c"]
    assert witness == {"c": None} and model.predict(pl.DataFrame([witness], schema=frame.schema)) == [1]


def test_digits_as_text_are_not_taken_for_a_numbered_category():
    frame = pd.DataFrame({"n": [1, 2, 3] * 9})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression()).fit(frame, frame.n == 2)
    assert model.predict(frame[1:2]) != model.predict(frame[1:2].astype(str))
    with pytest.raises(suffice.RowError, match="'n' holds text"):
        suffice.Explainer(model).why(frame[1:2].astype(str))


def test_flags_as_categories_of_catboost():
    frame, target = table(holes=False)
    frame = frame[["income"]].assign(old=frame.age > 40)
    model = cat(cat_features=["old"]).fit(frame, target)
    explainer = suffice.Explainer(model, data=frame)
    assert predictions(explainer, frame.to_dict("records")) == list(model.predict(frame))


def test_nullable_numbers_beside_narrow_ones():
    frame, target = table()
    frame = frame[["income", "debts"]].astype({"income": "Float64", "debts": np.float32}).assign(old=frame.age > 40)
    prepare = make_column_transformer((SimpleImputer(), ["income", "debts", "old"]))
    model = make_pipeline(prepare, StandardScaler(), DecisionTreeClassifier(max_depth=4)).fit(frame, target)
    explainer = suffice.Explainer(model, data=frame)
    assert predictions(explainer, [frame[n : n + 1] for n in range(60)]) == list(model.predict(frame[:60]))


def test_whole_numbers_in_an_array_of_floats_change_to_whole_numbers():
    data = np.arange(10.0)[:, None]
    model = DecisionTreeClassifier().fit(data, data[:, 0] > 4)
    assert suffice.Explainer(model, data=data).why_not(data[0]).changes == {"x0": 5}


def test_an_xgboost_classifier_with_the_logistic_objective_of_regression():
    frame, target = table()
    frame = frame[["income", "debts", "age"]]
    assert_contract(xgboost.XGBClassifier(n_estimators=6, objective="reg:logistic").fit(frame, target), frame)


def test_a_change_of_numbered_category_counts_one():
    frame = pd.DataFrame([(shop, x) for shop in (1, 2, 100) for x in range(11)], columns=["shop", "x"])
    prepare = make_column_transformer((OneHotEncoder(), ["shop"]), remainder="passthrough")
    model = make_pipeline(prepare, DecisionTreeClassifier()).fit(frame, (frame.shop == 2) | (frame.x > 4))
    explainer = suffice.Explainer(model, data=frame)
    assert explainer.why_not([1, 0], distance="scaled").changes == {"x": 5}
    assert explainer.why_not([1, 0], fixed=["x"]).scaled_distance == 1
    assert explainer.why_not([1, 0], distance="scaled", scales={"shop": 100}).changes == {"shop": 2}


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float32", "Float32", "float64"])
@pytest.mark.parametrize("first", [StandardScaler, VarianceThreshold])
def test_results_verify_whatever_the_type_of_the_data(first, dtype, tmp_path):
    frame = pd.DataFrame({"x": np.arange(80) % 4}).astype(dtype)
    model = make_pipeline(first(), lgbm()).fit(frame, frame.x.to_numpy() > 0)
    suffice.Explainer(model, data=frame).why_to_file(frame[:4], tmp_path / "out.jsonl", n_jobs=1)
    assert str(suffice.verify(model, tmp_path / "out.jsonl")).startswith("Verified")


def test_a_table_of_long_integers_gets_the_librarys_classes_or_refusals():
    lightgbm = pytest.importorskip("lightgbm")
    array = 2**26 + np.arange(400)[:, None]
    frame = pd.DataFrame(array, columns=["c"])
    model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1).fit(frame, frame.c > 2**26 + 201)
    with warnings.catch_warnings(action="ignore"):
        pairs = list(zip(suffice.Explainer(model).why_many(array, 1), model.predict(array), strict=True))
    explained = [(result.prediction, label) for result, label in pairs if isinstance(result, suffice.Reason)]
    assert 350 < len(explained) < 400 and all(ours == theirs for ours, theirs in explained)


def tenths(dtype):
    rng = np.random.default_rng(5)
    frame = pd.DataFrame({"a": rng.integers(0, 60, 300) / 10, "b": rng.integers(0, 30, 300) / 10})
    return frame.astype(dtype), (frame.a + frame.b > 4.3).to_numpy(int)


@pytest.mark.parametrize("dtype", ["float32", "Float32"])
def test_parquet_is_read_in_its_own_floats(dtype, cli, tmp_path):
    frame, target = tenths(dtype)
    model = make_pipeline(StandardScaler(), xgboost.XGBClassifier(n_estimators=8, max_depth=3)).fit(frame, target)
    joblib.dump(model, saved := tmp_path / "model.joblib")
    frame.to_parquet(rows := tmp_path / "rows.parquet")
    frame.to_csv(tmp_path / "data.csv", index=False)
    for number, data in enumerate([[], ["--data", rows], ["--data", tmp_path / "data.csv"]]):
        out = tmp_path / f"{number}.jsonl"
        assert cli("why", saved, rows, *data, "--allow-pickle", "--no-widen", "--jobs=1", "--out", out)[0] == 0
        records = full_lines(out)
        assert [record["prediction"] for record in records] == list(model.predict(frame))
        assert dtype in records[0]["space"]
        assert cli("verify", saved, out, "--rows", rows, "--allow-pickle", "--sample=5", "--jobs=1")[0] == 0
    frame.astype(float).to_parquet(tmp_path / "wide.parquet")
    status, _, err = cli("why", saved, rows, "--data", tmp_path / "wide.parquet", "--allow-pickle")
    assert status == 2 and "treats differently from float64" in err


def test_evidence_replays_in_a_nullable_float32():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.integers(0, 60, 200) / 10, "f": rng.integers(0, 30, 200) / 10})
    target, frame = frame.a + frame.f + rng.normal(size=200) > 4.3, frame.astype("Float32")
    model = make_pipeline(StandardScaler(), RandomForestClassifier(6, random_state=0)).fit(frame, target)
    explainer = suffice.Explainer(model, data=frame)
    pairs = [(r.prediction, row) for r in explainer.why_many(frame, 1) for row in r.witnesses.values()]
    labels, rows = zip(*pairs, strict=True)
    assert (model.predict(pd.DataFrame(rows).astype("Float32")) != labels).all()


def test_a_category_may_be_infinite():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"limit": rng.choice([1.0, 2.0, np.inf], 200), "x": rng.normal(size=200)})
    frame["limit"], labels = frame.limit.astype("category"), frame.x + (frame.limit > 2) > 0.3
    model = LGBMClassifier(n_estimators=5, verbose=-1).fit(frame, labels)
    reason = suffice.Explainer(model, data=frame).why(frame[frame.limit == np.inf][:1])
    assert reason.support and (model.predict(frame)[reason.covers(frame)] == reason.prediction).all()
