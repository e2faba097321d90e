"""A file cannot hide a decision, or pad a reason, and still be verified."""

import json

import pytest
from support import applicants, full_lines
from xgboost import XGBClassifier

import suffice


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, (frame, refused) = tmp_path_factory.mktemp("run"), applicants()
    explainer = suffice.Explainer(model := XGBClassifier(n_estimators=10, max_depth=2).fit(frame, refused))
    rows = frame[frame.income > 80_000][:3]
    explainer.why_to_file(rows, folder / "r.jsonl", why_not=True)
    explainer.why_to_file(rows, folder / "fixed.jsonl", why_not=True, fixed=list(frame))
    return model, folder


def refused_with(error):
    def forge(record, _):
        return {key: record[key] for key in ("row", "values")} | suffice.Refusal(0, error).to_dict()

    return forge


def padded(record, _):
    name = next(name for name in record["values"] if name not in record["features"])
    extra = {"feature": name, "text": f"{name} is not missing", "missing": False, "low": "-inf", "high": "inf"}
    rule = record["rule"].replace(" -> ", f" and {extra['text']} -> ")
    more = {"features": [*record["features"], name], "conditions": [*record["conditions"], extra], "rule": rule}
    return record | more | {"minimal": False}


@pytest.mark.parametrize(
    ("forge", "fault"),
    [
        (lambda record, fixed: record | {"why_not": fixed["why_not"]}, "called impossible, but"),
        (refused_with("Column 'debt' holds 'x', which is not a number."), "fits the model and the constraints"),
        (refused_with("It repeats the header."), "fits the model and the constraints"),
        (padded, "minimal"),
        (lambda record, _: padded(record, _) | {"complete": False}, "minimal"),
    ],
)
def test_forgeries_are_rejected(forge, fault, run, tmp_path):
    model, folder = run
    records, fixed = (full_lines(folder / name) for name in ("r.jsonl", "fixed.jsonl"))
    records[1] = forge(records[1], fixed[1])
    (tmp_path / "f.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    found = suffice.verify(model, tmp_path / "f.jsonl")
    assert found.holds is False and fault in found.faults[0][1]


def test_a_true_impossible_is_proved_again(run):
    found = suffice.verify(run[0], run[1] / "fixed.jsonl")
    assert found.holds and found.checked["impossible"] == 3
