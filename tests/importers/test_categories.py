"""Categories that a library keeps in a way that is easy to misread."""

import itertools
import json
import random

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from deployed import cat, lgbm
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import suffice
from suffice.importers import lightgbm_categories, lightgbm_models

pytestmark = pytest.mark.filterwarnings("ignore")


def assert_faithful(explainer, model, frame):
    labels = np.ravel(model.predict(frame))
    for reason, label in zip(explainer.why_many(frame[:12], 1), labels, strict=False):
        assert reason.prediction == label and (labels[reason.covers(frame)] == label).all()


def classes(cli, *arguments):
    status, out, err = cli("why", *arguments, "--json", "--jobs=1")
    assert status == 0, err
    return [json.loads(line)["prediction"] for line in out.splitlines()]


def regions(terms, count=4):
    """A column of integers that is declared categorical, beside a pandas category that is not."""
    rng = np.random.default_rng(0)
    term = pd.Categorical(rng.choice(terms, 400), categories=terms, ordered=True)
    frame = pd.DataFrame({"pay": rng.random(400), "region": rng.integers(0, count, 400), "term": term})
    return frame, ((frame.term == terms[-1]) | (frame.region == 1)).to_numpy()


@pytest.mark.parametrize("count", [3, 4])
def test_lightgbms_declared_column_is_not_taken_for_its_pandas_category(count, cli, tmp_path):
    frame, target = regions([12, 36, 60], count)
    model = lgbm().fit(frame, target, categorical_feature=["region"])
    assert_faithful(suffice.Explainer(model, data=frame), model, frame)
    if count == 4:  # a code of 3 is beyond a list of three
        assert_faithful(suffice.Explainer(model), model, frame)
    else:
        with pytest.raises(suffice.ModelError, match="which of its columns had the category dtype"):
            suffice.Explainer(model)
    model.booster_.save_model(tmp_path / "model.txt")
    frame[:40].to_csv(tmp_path / "rows.csv", index=False)
    assert classes(cli, tmp_path / "model.txt", tmp_path / "rows.csv") == list(model.predict(frame[:40]))


def test_lightgbms_doubt_is_settled_by_an_option_or_by_parquet_and_never_by_what_a_table_lacks(cli, tmp_path):
    frame, target = regions([0, 1, 2, 3])
    frame["term"] = frame.term.cat.as_unordered()
    model, rows = lgbm().fit(frame, target), frame[frame.term != 3][:40]
    model.booster_.save_model(saved := tmp_path / "model.txt")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    rows.to_parquet(tmp_path / "rows.parquet", index=False)
    status, _, err = cli("why", saved, tmp_path / "rows.csv", "--data", tmp_path / "rows.csv")
    assert status == 2 and "region, term may have had it" in err
    assert classes(cli, saved, tmp_path / "rows.csv", "--categories=term") == list(model.predict(rows))
    assert classes(cli, saved, tmp_path / "rows.parquet") == list(model.predict(rows))


def test_a_word_for_a_missing_value_does_not_make_a_column_a_category(cli, tmp_path):
    frame, target = regions(["short", "mid", "long"], 3)
    model = lgbm().fit(frame.assign(term=frame.term.cat.as_unordered()), target)
    model.booster_.save_model(tmp_path / "model.txt")
    for row, status in (("NA,1,mid", 0), ("0.5,NA,", 1)):
        (tmp_path / "rows.csv").write_text(f"pay,region,term\n{row}\n")
        assert cli("why", tmp_path / "model.txt", tmp_path / "rows.csv")[0] == status


def test_catboost_takes_an_integer_and_its_text_for_the_same_category(cli, tmp_path):
    whole, _ = mixed()
    frame, target = whole[["e", "d", "a"]], ((whole.e == 5) & whole.d).to_numpy()
    model = cat(cat_features=["e", "d"]).fit(frame, target)
    model.save_model(str(tmp_path / "model.cbm"))
    frame.astype({"e": float}).to_csv(tmp_path / "rows.csv", index=False)
    assert classes(cli, tmp_path / "model.cbm", tmp_path / "rows.csv") == list(model.predict(frame))
    as_text = frame.astype({"e": str})
    explainer = suffice.Explainer(model, data=as_text)
    for reason in explainer.why_many(as_text[:10], 1):
        assert (model.predict(frame)[reason.covers(frame)] == reason.prediction).all()
    explainer.why_to_file(as_text[:3], tmp_path / "results.jsonl", 1)
    assert suffice.verify(model, tmp_path / "results.jsonl", n_jobs=1)


def test_catboost_after_an_encoder_and_beside_a_polars_categorical():
    whole, target = mixed()
    frame = whole[["c", "e"]]
    model = make_pipeline(OrdinalEncoder(dtype=int), cat(cat_features=[0, 1])).fit(frame, target)
    assert_faithful(suffice.Explainer(model, data=frame), model, frame)
    model = cat(cat_features=["c"]).fit(frame, target)
    assert_faithful(suffice.Explainer(model, data=pl.from_pandas(frame.astype({"c": "category"}))), model, frame)


def test_a_pipeline_tells_lightgbm_which_columns_are_categories():
    frame, target = regions([12, 36, 60], 3)
    prepare = make_column_transformer((StandardScaler(), ["pay"]), remainder="passthrough")
    model = make_pipeline(prepare.set_output(transform="pandas"), lgbm())
    model.fit(frame, target, lgbmclassifier__categorical_feature=["remainder__region"])
    assert_faithful(suffice.Explainer(model, data=frame), model, frame)
    with pytest.raises(suffice.ModelError, match="which of its columns had the category dtype"):
        suffice.Explainer(model)


def test_without_data_a_row_must_show_which_column_holds_the_words():
    frame, target = regions(["short", "mid", "long"], 3)
    wrong = suffice.Explainer(lgbm().fit(frame, target, categorical_feature=["region"]))
    for ask in (lambda: wrong.why(frame.iloc[0]), lambda: wrong.why([0.5, 1, None]), lambda: wrong.why_class(True)):
        with pytest.raises(suffice.RowError):
            ask()
    frame = frame.assign(term=frame.term.cat.as_unordered())
    model = lgbm().fit(frame, target)
    assert_faithful(suffice.Explainer(model), model, frame)
    assert suffice.Explainer(model).why([0.5, 1, None]).prediction


def test_the_columns_left_to_each_list_are_those_of_some_placing():
    for rng in map(random.Random, range(300)):
        hopes = [sorted(rng.sample(range(7), rng.randint(1, 5))) for _ in range(rng.randint(1, 3))]
        needed = sorted(rng.sample(range(7), rng.randint(0, 2)))
        ways = [w for w in itertools.product(*hopes) if list(w) == sorted(set(w)) and set(w) >= set(needed)]
        expected = [sorted({way[at] for way in ways}) for at in range(len(hopes))]
        assert lightgbm_categories._consistent(hopes, needed) == expected


def test_loading_catches_a_misreading_that_our_own_rows_would_share(monkeypatch):
    frame, target = regions([12, 36, 60])
    model = lgbm().fit(frame, target, categorical_feature=["region"])
    monkeypatch.setattr(lightgbm_models, "place", lambda lists, declared, *_: ({declared[0]: lists[0]}, None))
    with pytest.raises(suffice.ModelError, match="in the data's own types"):
        suffice.Explainer(model, data=frame)


@pytest.mark.parametrize("encoder", [OneHotEncoder, OrdinalEncoder])
def test_codes_that_are_equal_as_floats_are_refused_unless_they_are_text(encoder):
    frame = pd.DataFrame({"merchant": [202401010000000001 + n % 3 for n in range(30)]})
    model, target = make_pipeline(encoder(), DecisionTreeClassifier()), ["ok", "fraud", "ok"] * 10
    with pytest.raises(suffice.ModelError, match="Fit on such codes as text"):
        suffice.Explainer(model.fit(frame, target), data=frame)
    assert_faithful(suffice.Explainer(model.fit(frame.astype(str), target)), model, frame.astype(str))


def mixed():
    rng = np.random.default_rng(0)
    columns = {"a": rng.random(99), "b": rng.random(99), "c": rng.choice(["p", "q"], 99), "e": rng.choice([1, 5], 99)}
    frame = pd.DataFrame(columns | {"d": rng.random(99) < 0.5})
    return frame, (frame.a + 0.3 * frame.d + 0.05 * frame.e > 0.8).to_numpy()


def encoding(*names):
    return make_column_transformer((OneHotEncoder(handle_unknown="ignore"), list(names)), remainder="passthrough")


CASES = {
    "a dropped float32": lambda f: (
        f[["a", "b"]].astype("float32"),
        make_column_transformer((StandardScaler(), ["a"])),
    ),
    "a flag with gaps": lambda f: (f[["a"]].assign(d=f.d.astype(object).where(f.b > 0.2)), encoding("d")),
    "text beside integers": lambda f: (pl.from_pandas(f[["a", "c", "e"]]), encoding("c", "e")),
    "those in Float32": lambda f: (pl.from_pandas(f[["a", "c", "e"]].astype({"a": "float32"})), encoding("c", "e")),
    "intervals": lambda f: (f[["d"]].assign(a=pd.cut(f.a, 3)), OneHotEncoder()),
}


@pytest.mark.parametrize("case", CASES)
def test_a_pipeline_is_read_in_the_types_that_it_was_fitted_on(case, tmp_path):
    whole, target = mixed()
    frame, prepare = CASES[case](whole)
    model = make_pipeline(prepare, DecisionTreeClassifier(random_state=0)).fit(frame, target)
    explainer = suffice.Explainer(model, data=frame)
    assert_faithful(explainer, model, frame)
    explainer.why_to_file(frame[:5], tmp_path / "results.jsonl", 1, why_not=True)
    assert suffice.verify(model, tmp_path / "results.jsonl", rows=frame[:5], n_jobs=1)


def test_intervals_as_categories_are_written_as_text_and_read_back(cli, tmp_path):
    whole, target = mixed()
    frame = whole[["d"]].assign(a=pd.cut(whole.a, [0, 0.5, 1]))
    model = HistGradientBoostingClassifier(max_iter=5, learning_rate=1).fit(frame, target)
    explainer = suffice.Explainer(model, ['d == 1 or a in {"(0.0, 0.5]", "(0.5, 1.0]"}'], frame)
    reason = explainer.why(frame.iloc[0])
    assert '"(0.' in reason.rule and explainer.audit(frame.iloc[0], reason.rule).verdict == "minimal"
    joblib.dump(model, tmp_path / "model.joblib")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    assert classes(cli, tmp_path / "model.joblib", tmp_path / "rows.csv", "--allow-pickle") == list(
        model.predict(frame)
    )
