"""Every verb works on pipelines, linear models and networks, under constraints, and agrees with `predict`."""

import pickle

import numpy as np
import pytest
from deployed import framed, table
from sklearn.pipeline import make_pipeline
from test_pipelines import LAST, usual

import suffice

pytestmark = pytest.mark.filterwarnings("ignore")

CONSTRAINTS = ['job == "pilot" -> age >= 19', "debts is missing or debts <= age - 15"]


@pytest.fixture(scope="module", params=["xgboost", "logistic", "mlp"])
def case(request):
    frame, target = table()
    frame = frame[(frame.job != "pilot") | (frame.age >= 19)]
    model = make_pipeline(usual(), LAST[request.param]()).fit(frame, target[frame.index])
    explainer = suffice.Explainer(model, CONSTRAINTS, frame, threshold=0.4)

    def predict(rows):
        return (model.predict_proba(framed(rows, frame))[:, 1] >= 0.4).astype(int)

    return explainer, frame, frame.dropna().iloc[0], predict


def test_all_reasons_and_all_changes_hit_each_other(case):
    explainer, _, row, predict = case
    reasons, changes = explainer.all_why(row, "axpc"), explainer.all_why_not(row)
    held, moved = [set(reason.features) for reason in reasons], [set(change.features) for change in changes]
    assert reasons.complete and changes.complete and held and moved
    assert all(one & other for one in held for other in moved)
    assert (predict(change.example for change in changes) != predict([row])).all()
    assert len(explainer.why(row, "axpc", smallest=True).features) == min(map(len, held))
    assert set(explainer.relevance(row, "axpc").features) == set().union(*held)
    assert all(explainer.check(row, reason) for reason in explainer.all_why(row))


def test_why_not_crosses_the_threshold_and_keeps_fixed_columns(case):
    explainer, _, row, predict = case
    change = explainer.why_not(row, fixed=["age", "job"])
    assert change.complete and predict([change.example]) != predict([row])
    assert {name for name in row.index if change.example[name] != row[name]} == set(change.features)
    assert {"age", "job"}.isdisjoint(change.features)


def test_audit_and_precision(case):
    explainer, frame, row, predict = case
    features = list(explainer.why(row, "axpc").features)
    assert explainer.audit(row, features).verdict == "minimal"
    short = explainer.audit(row, features[1:])
    assert short.verdict == "invalid" and predict([short.counterexample]) != predict([row])
    assert explainer.precision(row, features).value == 1
    share = np.mean(predict(frame.to_dict("records")) == predict([row]))
    assert explainer.precision(row, [], over="data").value == pytest.approx(share)
    anywhere = explainer.precision(row, [])
    assert 0 < anywhere.low <= anywhere.value <= anywhere.high < 1


def test_other_processes_give_the_same_reasons(case):
    explainer, frame, row, _ = case
    assert pickle.loads(pickle.dumps(explainer)).why(row).to_dict() == explainer.why(row).to_dict()
    rules = [explainer.why(frame.iloc[at]).rule for at in range(3)]
    assert [reason.rule for reason in explainer.why_many(frame[:3], n_jobs=2)] == rules
