"""Saved models: what loads, from Python and the command line, and what is refused."""

import json
import pickle

import joblib
import pandas as pd
import pytest
from deployed import LEARNERS, WORDS, fitted, lgbm, table
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, StratifiedKFold, TunedThresholdClassifierCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from test_pipelines import LAST, PREPARATIONS, usual

import suffice
from suffice.importers import files

pytestmark = pytest.mark.filterwarnings("ignore")


def assert_loads_from_skops(model, frame, path):
    pytest.importorskip("skops.io").dump(model, path)
    row = frame.iloc[0]
    assert suffice.Explainer(path, data=frame).why(row).rule == suffice.Explainer(model, data=frame).why(row).rule


@pytest.mark.parametrize("name", [name for name in LEARNERS if "," not in name and "catboost" not in name])
def test_every_learner_loads_from_skops(name, tmp_path):
    assert_loads_from_skops(*fitted(name)[:2], tmp_path / "model.skops")


@pytest.mark.parametrize("name", PREPARATIONS)
def test_every_transformer_loads_from_skops(name, tmp_path):
    frame, target = table()
    model = make_pipeline(*PREPARATIONS[name](), LAST["forest"]()).fit(frame, target)
    assert_loads_from_skops(model, frame, tmp_path / "model.skops")


@pytest.mark.parametrize("scoring", ["f1", None])
def test_searches_and_tuned_thresholds_load_from_skops(scoring, tmp_path):
    frame, target = table()
    model = make_pipeline(usual(), MLPClassifier(2, max_iter=2, random_state=0))
    search = GridSearchCV(model, {"mlpclassifier__alpha": [1]}, cv=StratifiedKFold(2), scoring=scoring)
    tuned = TunedThresholdClassifierCV(search, cv=0.3, random_state=0)
    assert_loads_from_skops(tuned.fit(frame, target), frame, tmp_path / "model.skops")


@pytest.mark.parametrize(("part", "value"), [("children_left", -7), ("children_right", 999), ("feature", -9)])
def test_a_tree_that_scikit_learn_would_walk_out_of_is_refused(part, value, tmp_path):
    _, frame, target = fitted("gradient")
    model = make_pipeline(SelectFromModel(LAST["forest"]()), LAST["logistic"]()).fit(frame, target)
    getattr(model[0].estimator_[0].tree_, part)[0] = value
    pytest.importorskip("skops.io").dump(model, tmp_path / "model.skops")
    with pytest.raises(suffice.ModelError, match="corrupt"):
        suffice.Explainer(tmp_path / "model.skops", data=frame)


class Unusual(FixedThresholdClassifier):
    """A class that a file would have to import."""


def test_files_that_can_run_code_need_the_flag(cli, tmp_path):
    model, frame, _ = fitted("forest")
    frame[:2].to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "plain.pkl").write_bytes(pickle.dumps(model))
    joblib.dump(model, tmp_path / "packed.joblib", compress=3)
    pytest.importorskip("skops.io").dump(Unusual(model), tmp_path / "unusual.skops")
    for name in ("plain.pkl", "packed.joblib", "unusual.skops"):
        status, _, errors = cli("why", tmp_path / name, tmp_path / "rows.csv", "--json")
        assert status and "--allow-pickle" in errors
        status, output, _ = cli("why", tmp_path / name, tmp_path / "rows.csv", "--json", "--allow-pickle")
        assert not status and len(output.splitlines()) == 2


def saved_model(kind, folder):
    """A model, its file and its table."""
    frame, target = table()
    if kind == "ordered":
        frame = frame.astype({"job": "category", "town": pd.CategoricalDtype(["Rye", "Looe", "Ely"], ordered=True)})
        model = lgbm().fit(frame, target)
        model.booster_.save_model(folder / "model")
    elif kind == "catboost":
        frame = table(holes=False)[0].astype({"debts": int})
        model = LEARNERS["catboost"][1]().set_params(cat_features=[*WORDS, "debts"]).fit(frame, target)
        model.save_model(str(folder / "model"))
    else:
        model = make_pipeline(usual(), LAST[kind]()).fit(frame, target | frame.job.isna())
        pytest.importorskip("skops.io").dump(model, folder / "model")
    return model, folder / "model", frame


@pytest.mark.parametrize("kind", ["ordered", "catboost", "xgboost", "logistic"])
def test_the_command_line_gives_each_row_of_a_table_the_librarys_class(kind, cli, tmp_path):
    model, path, frame = saved_model(kind, tmp_path)
    frame[:60].to_csv(tmp_path / "rows.csv", index=False)
    frame.to_csv(tmp_path / "data.csv", index=False)
    data = "--data", tmp_path / "data.csv"
    status, output, errors = cli("why", path, tmp_path / "rows.csv", *data, "--json", "--threshold", 0.4)
    assert not status, errors
    expected = model.predict_proba(frame[:60])[:, 1] >= 0.4
    assert [json.loads(line)["prediction"] for line in output.splitlines()] == list(expected)


def test_files_past_the_limits_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "model.json"
    fitted("xgboost")[0].save_model(path)
    saved = path.read_text()
    for text, message in [
        (saved.replace('"num_feature":"5"', '"num_feature":"100001"'), "limits are 100,000 columns"),
        ('{"a":' * 100_000, "nests deeper"),
        ("{i\x01a" * 100_000, "nests deeper"),
        ('{"features_info": {}}', "Save CatBoost as .cbm"),
    ]:
        path.write_text(text)
        with pytest.raises(suffice.ModelError, match=message):
            suffice.Explainer(path)
    path.write_text(saved)
    monkeypatch.setattr(files, "MAX_FILE", len(saved) - 1)
    with pytest.raises(suffice.ModelError, match="larger than the limit"):
        suffice.Explainer(path)
