"""The model that is explained is the one that is deployed."""

import json

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
import xgboost
from lightgbm import LGBMClassifier
from scipy import sparse, special
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from support import applicants, full_lines, json_lines

import suffice

ON_SPARSE = {
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=10),
    "scaled xgboost": lambda: make_pipeline(MaxAbsScaler(), xgboost.XGBClassifier(n_estimators=10)),
    "lightgbm": lambda: LGBMClassifier(n_estimators=10, verbose=-1),
    "forest": lambda: RandomForestClassifier(3, max_depth=3, random_state=0),
    "linear": lambda: make_pipeline(StandardScaler(with_mean=False), LogisticRegression()),
}


@pytest.mark.parametrize("name", ON_SPARSE)
def test_sparse_data_and_rows(name, tmp_path):
    frame, refused = applicants()
    matrix = sparse.csr_matrix(frame.to_numpy())
    model = ON_SPARSE[name]().fit(matrix, refused)
    explainer, expected = suffice.Explainer(model, data=matrix), model.predict(matrix)
    reasons = explainer.why_many(matrix[:12])
    assert [reason.prediction for reason in reasons] == expected[:12].tolist()
    assert explainer.why(matrix[3]) == explainer.why(sparse.csr_array(matrix)[3]) == reasons[3]
    assert all((expected[reason.covers(matrix)] == reason.prediction).all() for reason in reasons)
    explainer.why_to_file(matrix[:3], tmp_path / "r.jsonl")
    assert suffice.verify(model, tmp_path / "r.jsonl", rows=matrix[:3]).holds


def test_xgboost_never_takes_a_zero_for_what_it_is_not(tmp_path):
    frame = applicants()[0].sort_values("debt")
    matrix = sparse.csr_matrix(frame.to_numpy())
    model = xgboost.XGBClassifier(n_estimators=10).fit(matrix, frame.debt.between(1, 20))
    assert (model.predict(matrix) != model.predict(frame.to_numpy())).any()
    without_data = suffice.Explainer(model).why_many(matrix[:40], widen=False)
    assert [reason.prediction for reason in without_data] == model.predict(matrix[:40]).tolist()
    without_data.save(tmp_path / "r.jsonl")
    assert suffice.verify(model, tmp_path / "r.jsonl", rows=matrix[:40], sample=1).holds
    with pytest.raises(suffice.RowError, match="Pass the rows as a sparse matrix"):
        suffice.Explainer(model, data=matrix).why(np.array([1.0, 0.0, 0.0]))
    matrix.data[0] = 0
    with pytest.raises(suffice.RowError, match="eliminate_zeros"):
        suffice.Explainer(model, data=matrix)


def test_a_missing_code_is_stated_recorded_and_verified(cli, tmp_path):
    frame, refused = applicants()
    frame.loc[(refused == 1) & (frame.index % 2 == 0), ["income", "debt"]] = 80_000, -999
    model = xgboost.XGBClassifier(n_estimators=10, missing=-999).fit(frame, refused)
    model.save_model(path := tmp_path / "m.json")
    frame[:20].to_csv(tmp_path / "rows.csv", index=False)
    cli("why", path, tmp_path / "rows.csv", "--missing-value", -999, "--out", tmp_path / "r.jsonl")
    records = full_lines(tmp_path / "r.jsonl")
    assert [record["prediction"] for record in records] == model.predict(frame[:20]).tolist()
    suffice.Explainer(model).why_to_file(frame[:3], tmp_path / "memory.jsonl")
    for name in ("r.jsonl", "memory.jsonl"):
        assert "with -999.0 as missing" in cli("verify", path, tmp_path / name, "--sample=2")[1].splitlines()[0]

    document = json.loads(path.read_text())
    document["learner"]["attributes"]["scikit_learn"] = json.dumps({"missing": -999})
    path.write_text(json.dumps(document))
    with pytest.raises(suffice.ModelError, match="fitted with missing=-999"):
        suffice.Explainer(path)
    with pytest.raises(suffice.ModelError, match="for XGBoost alone"):
        suffice.Explainer(DecisionTreeClassifier().fit(frame, refused), missing_value=-999)


@pytest.mark.parametrize("rounds", ["best", "all"])
def test_a_booster_that_stopped_early_is_read_as_the_user_says(rounds, cli, tmp_path):
    frame, refused = applicants(seed=3)
    refused ^= np.random.default_rng(0).random(len(frame)) < 0.3
    train, test = (xgboost.DMatrix(frame[part], refused[part]) for part in (slice(200), slice(200, None)))
    settings = {"objective": "binary:logistic", "eta": 0.8, "max_depth": 3}
    booster = xgboost.train(settings, train, 50, evals=[(test, "t")], early_stopping_rounds=8, verbose_eval=False)
    booster.save_model(tmp_path / "m.json")
    frame[:30].to_csv(tmp_path / "rows.csv", index=False)
    cli("why", tmp_path / "m.json", tmp_path / "rows.csv", "--rounds", rounds, "--out", tmp_path / "r.jsonl")
    shares = booster.inplace_predict(
        frame[:30], iteration_range=(0, booster.best_iteration + 1 if rounds == "best" else 0)
    )
    assert [record["prediction"] for record in full_lines(tmp_path / "r.jsonl")] == list(shares > 0.5)
    assert cli("verify", tmp_path / "m.json", tmp_path / "r.jsonl", "--sample=2")[0] == 0


@pytest.mark.parametrize("scale", [2, 1.2])
def test_a_probability_is_taken_as_the_library_gives_it(scale, monkeypatch):
    """scikit-learn before 1.8 doubles a multinomial model's score. Any other difference is refused on load."""
    frame = pd.DataFrame({"x": [-30.0, -20, 20, 30]})
    model = LogisticRegression().fit(frame, frame.x > 0)

    def predict_proba(self, rows):
        return special.expit(scale * np.outer(self.decision_function(rows), [-1, 1]))

    monkeypatch.setattr(LogisticRegression, "predict_proba", predict_proba)
    if scale != 2:
        with pytest.raises(suffice.ModelError, match="differs from our reading"):
            suffice.Explainer(model, data=frame, threshold=0.3)
        return
    [condition] = suffice.Explainer(model, data=frame, threshold=0.3).why([-20], "pcpi").conditions
    assert model.predict_proba(pd.DataFrame({"x": [condition.high]}))[0, 1] == pytest.approx(0.3, abs=1e-6)


def test_workers_keep_the_callers_configuration():
    frame, refused = applicants()
    with sklearn.config_context(transform_output="pandas"):
        last = make_column_transformer(("passthrough", ["income", "debt"]))
        model = make_pipeline(StandardScaler(), last, DecisionTreeClassifier(max_depth=3)).fit(frame, refused)
        explainer = suffice.Explainer(model, data=frame)
        assert explainer.why_many(frame[:4], n_jobs=2) == explainer.why_many(frame[:4], n_jobs=1)


def test_a_reason_for_another_class_is_never_found_sufficient():
    frame, refused = applicants()
    one, other = (
        suffice.Explainer(DecisionTreeClassifier(max_depth=2).fit(frame, y), data=frame) for y in (refused, 1 - refused)
    )
    row, reason = frame.iloc[0], one.why(frame.iloc[0])
    sample = suffice.SampleExplainer(frame, other.problem.model.library.predict(list(frame.to_numpy().T)))
    for verb in (other.audit, other.check, other.precision, sample.audit, lambda r, own: other.notice(r, reason=own)):
        with pytest.raises(suffice.RowError, match="but the row meets it and gets"):
            verb(row, reason)
    with pytest.raises(suffice.SufficeError, match="no column for 'female'"):
        one.audit(row, frame[["income", "debt"]][:1])


def test_float32_categories(cli, tmp_path):
    frame = pd.DataFrame({"rate": np.float32([0.1, 0.2, 0.3] * 9)})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), DecisionTreeClassifier()).fit(
        frame, frame.rate < 0.15
    )
    joblib.dump(model, tmp_path / "m.joblib")
    frame[:3].to_csv(tmp_path / "rows.csv", index=False)
    out = cli("why", tmp_path / "m.joblib", tmp_path / "rows.csv", "--allow-pickle", "--json")[1]
    assert [record["prediction"] for record in json_lines(out)] == [True, False, False]
    with pytest.raises(suffice.RowError, match="not one of its categories"):
        suffice.Explainer(model).why({"rate": 0.1})


def test_a_one_hot_column_is_encoded_once_for_each_category(monkeypatch):
    from suffice.importers.steps import Lookup

    frame, looked_up, call = pd.DataFrame({"zip": [f"z{n}" for n in range(300)]}), [], Lookup.__call__
    monkeypatch.setattr(Lookup, "__call__", lambda self, values: looked_up.append(len(values)) or call(self, values))
    for last in (LogisticRegression(), DecisionTreeClassifier()):
        suffice.Explainer(make_pipeline(OneHotEncoder(), last).fit(frame, frame.index % 7 == 0), data=frame)
    assert sum(looked_up) < 30 * len(frame)


def test_a_pipeline_refuses_a_frame_of_sparse_columns():
    frame, refused = applicants()
    explainer = suffice.Explainer(ON_SPARSE["scaled xgboost"]().fit(frame, refused))
    for rows in (frame[:1].astype(pd.SparseDtype(float, 0)), frame.astype(pd.SparseDtype(float, 0)).iloc[0]):
        with pytest.raises(suffice.RowError, match="to_dense"):
            explainer.why(rows)
