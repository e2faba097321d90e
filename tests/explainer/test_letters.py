"""Notices over the data, their wording, and batches of them, against the library's own predictions."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from support import applicants, json_lines
from xgboost import XGBClassifier

import suffice


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 10, (600, 6)), columns=list("abcdef"))
    frame["common"] = (rng.random(600) < 0.96).astype(int)
    return frame, (frame @ [4, 3, -2, 2, -1, 1, 3] + rng.normal(0, 3, 600) > 38).astype(int)


@pytest.fixture(scope="module")
def rules():
    rows = [(i * 1000, late, job) for i in range(10, 60, 2) for late in range(4) for job in ("temp", "none", "staff")]
    data = pd.DataFrame(rows, columns=["income", "late", "job"])
    model = suffice.Rules([("income < 30000 and late >= 2 and job != 'staff'", "refused")], default="approved")
    return suffice.Explainer(model, data=data), data


ROW = {"income": 12000, "late": 3, "job": "temp"}


def meeting(conditions, frame):
    text = " and ".join(map(str, conditions))
    return suffice.Rules([(text, True)], default=False, features=list(frame)).predict(frame).astype(bool)


@pytest.mark.parametrize(
    "model",
    [
        XGBClassifier(n_estimators=20, max_depth=3),
        LogisticRegression(),
        CalibratedClassifierCV(LogisticRegression(), cv=3),
    ],
    ids=type,
)
def test_factors_count_against_the_row_and_are_ranked_by_how_much(table, model):
    frame, refused = table
    explainer, classes = suffice.Explainer(model.fit(frame, refused), data=frame), model.predict(frame)

    def odds(rows):
        if isinstance(model, CalibratedClassifierCV):  # whose score is the mean of its members' probabilities
            return model.predict_proba(rows)[:, 1]
        return (
            model.predict(rows, output_margin=True)
            if isinstance(model, XGBClassifier)
            else model.decision_function(rows)
        )

    favourable = 0
    for number in np.flatnonzero(classes)[:10]:
        row, notice = frame.iloc[[number]], explainer.notice(frame.iloc[number], 3)
        copies = row.loc[row.index.repeat(len(frame))].reset_index(drop=True)
        falls = {name: odds(row)[0] - odds(copies.assign(**{name: frame[name]})).mean() for name in frame}
        listed = [falls[own.feature] for own in notice.reasons]
        assert listed == sorted(listed, reverse=True) and 0 < len(listed) <= 3 and min(listed) > 0
        assert [own.effect for own in notice.reasons] == pytest.approx(listed, rel=0.01)
        assert notice.reason == explainer.why(row) and set(notice.features) <= set(notice.reason.features)
        assert "common" not in notice.features
        for own in () if notice.sufficient else notice.conditions:  # each bound is on the side that would help
            assert (own.low > -np.inf, own.high < np.inf) == (own.feature in "abdf", own.feature in "ce")
        inside = meeting(notice.conditions, frame)
        assert inside[number] and notice.precision.over == "data"
        assert (notice.precision.value, notice.precision.rows) == (pytest.approx(classes[inside].mean()), inside.sum())
        favourable += any(falls[name] < 0 for name in notice.reason.features)
    assert favourable


def test_each_factor_gives_the_value_and_the_bound(rules):
    notice = rules[0].notice(ROW)
    assert notice.letter.splitlines() == [
        "Main reasons for refused:",
        "  1. income is 12,000, which is 29,999 or less",
        "  2. late is 3, which is 2 or more",
        "  3. job is temp, which is not staff",
    ]
    assert notice.sufficient and "Proved: every row that meets these conditions gets refused." in str(notice)
    short = rules[0].notice(ROW, 2)
    assert not short.sufficient and short.precision.value == pytest.approx(2 / 3) and "Not sufficient" in str(short)
    assert json.loads(json.dumps(short.to_dict()))["reasons"][0]["feature"] == "income"


def test_a_factor_that_another_ground_hides_is_still_listed():
    data = pd.DataFrame([(a, b) for a in range(10) for b in range(10)], columns=["a", "b"])
    notice = suffice.Explainer(suffice.Rules([("a >= 5 or b >= 8", 1)], default=0), data=data).notice([9, 9])
    assert [own.text for own in notice.reasons] == ["a is 9, which is 5 or more"] and notice.sufficient


def test_names_wording_and_codes(rules):
    def texts(k=4, **options):
        return [own.text for own in rules[0].notice(ROW, k, **options).reasons]

    wording = {"income": "Your {name} of {value} is {bound}", "job": {"temp": "Your job is temporary"}}
    assert texts(names={"income": "pay", "late": "{value}"}, wording=wording) == [
        "Your pay of 12,000 is 29,999 or less",
        "{value} is 3, which is 2 or more",
        "Your job is temporary",
    ]
    codes = {"R7": ["job", "late"]}
    assert texts(1, codes=codes) == ["R7: late is 3, which is 2 or more; job is temp, which is not staff"]
    assert texts(codes=codes, wording={"R7": "Your record"})[0] == "Your record"
    assert rules[0].notice(ROW, 2, codes=codes).sufficient
    assert "Your pay" not in str(texts(over="feasible", names={"income": "pay"}, wording=wording))
    assert "pay is 12,000" in texts(over="feasible", names={"income": "pay"}, wording=wording)


@pytest.mark.parametrize("over", ["data", "feasible"])
def test_a_barred_column_is_left_out_of_the_letter_and_reported(rules, over):
    notice = rules[0].notice(ROW, over=over, barred="job")
    assert "job" not in notice.letter and "job" not in notice.features and not notice.sufficient
    assert notice.withheld == ("job",) and notice.barred_needed and "needs a barred column" in str(notice)
    nothing = rules[0].notice(ROW, over=over, barred=list(ROW))
    assert not nothing.reasons and not nothing.sufficient and "No reason is needed" not in str(nothing)
    spare = rules[0].notice({"income": 50000, "late": 0, "job": "temp"}, over=over, barred=["job"])
    assert spare.barred_needed is False and spare.warning is None
    assert "not known whether" in rules[0].notice(ROW, over=over, barred="job", time_limit=0).warning


def test_a_group_of_dummies_is_one_factor():
    home = pd.Series(["own", "rent", "van"] * 20)
    frame = pd.get_dummies(home, "home").assign(age=np.arange(60))
    explainer = suffice.Explainer(DecisionTreeClassifier().fit(frame, home != "own"), data=frame)
    assert [own.text for own in explainer.notice(frame.iloc[[1]]).reasons] == ["home is rent"]
    assert explainer.notice(frame.iloc[[1]], barred="home_van").withheld == ("home",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": {"incme": "pay"}}, "Did you mean 'income'"),
        ({"names": ["pay"]}, "names maps columns"),
        ({"names": {"income": 3}}, "needs some text"),
        ({"wording": {"income": "{valeu}"}}, "Did you mean 'value'"),
        ({"codes": {"A": ["job"], "B": ["job"]}}, "under both 'A' and 'B'"),
        ({"codes": {"A": ["job"]}, "wording": {"A": "{value}"}}, "no fields"),
        ({"barred": ["jb"]}, "Did you mean 'job'"),
        ({"k": 0}, "k is a whole number"),
    ],
)
def test_bad_wording_is_refused_before_a_file_is_begun(rules, options, message, tmp_path):
    with pytest.raises(suffice.SufficeError, match=message):
        rules[0].notice(ROW, **options)
    with pytest.raises(suffice.SufficeError, match=message):
        rules[0].why_to_file(rules[1], tmp_path / "r.jsonl", notice=options)
    assert not list(tmp_path.iterdir())


def test_batches_hold_notices(rules, tmp_path):
    explainer, rows = rules[0], pd.DataFrame([ROW, ROW | {"income": "x"}, ROW | {"late": 0}])
    asked = {"names": {"income": "=pay"}, "barred": ["job"]}
    results = pickle.loads(pickle.dumps(explainer.why_many(rows, 1, notice=asked)))
    alone = explainer.notice(ROW, **asked)
    assert results.notices[0].to_dict() == alone.to_dict() and results.notices[1] is None
    flat = results.to_frame()
    assert list(flat.loc[0, "reason_1":"reason_2"]) == [own.text for own in alone.reasons]
    assert flat.loc[0, "reason_3":"reason_4"].isna().all() and flat.notice_warning[0] == alone.warning
    results.save(tmp_path / "r.parquet")
    assert pd.read_parquet(tmp_path / "r.parquet").notice_precision[0] == alone.precision.value
    summary = explainer.why_to_file(rows, tmp_path / "r.csv", 1, notice=asked)
    assert summary.barred_needed == 1 and "needed for the decision on 1 row" in str(summary)
    assert pd.read_csv(tmp_path / "r.csv").reason_1[0] == f"'{alone.reasons[0].text}"
    record = json_lines((tmp_path / "r.csv.jsonl").read_text())[0]["notice"]
    assert record == {key: value for key, value in alone.to_dict().items() if key != "reason"}


def test_a_batch_counts_verdicts_and_rates_by_group(tmp_path):
    frame, refused = applicants(60)
    model = DecisionTreeClassifier(random_state=0).fit(frame, refused)
    rows = frame.assign(age=np.arange(20, 80))
    explainer, classes = suffice.Explainer(model, data=rows), model.predict(frame)
    counts = explainer.why_many(rows, 1, protected=["female", "age"]).groups
    flips = int((model.predict(frame.assign(female=1 - frame.female)) != classes).sum())
    assert flips and counts.verdicts == {
        "flips": flips,
        "proxy": 0,
        "partial": 0,
        "independent": 60 - flips,
        "undecided": 0,
    }
    women = counts.groups["female"]["1"]
    assert (women["rows"], women["rates"][1]) == (frame.female.sum(), pytest.approx(classes[frame.female == 1].mean()))
    assert counts.groups["age"]["20 to 31"]["rates"][1] == pytest.approx(classes[:12].mean())
    path = tmp_path / "r.jsonl"
    summary = explainer.why_to_file(
        rows, path, 1, protected=["female", "age"], why_not=True, change="debt", notice=True
    )
    assert summary.groups.to_dict() == counts.to_dict()
    assert {name for own in json_lines(path.read_text()) for name in own["why_not"]["features"]} == {"debt"}
    assert suffice.verify(model, path).holds


def test_independent_is_worded_as_what_was_proved(rules):
    found = rules[0].protected({"income": 50000, "late": 0, "job": "temp"}, "job")
    assert found.verdict == "independent" and "Independent" not in str(found)
    assert "changing only job cannot change the decision (approved), and here is a reason without it" in str(found)


def test_a_ratio_is_not_written_out_to_its_last_digit():
    data = pd.DataFrame({"ratio": np.arange(40) / 9})
    explainer = suffice.Explainer(suffice.Rules([("ratio > 2", "refused")], "approved"), data=data)
    assert "ratio is about 2.22222, which" in str(explainer.notice([20 / 9]))
    assert "ratio is 2.125, which" in str(explainer.notice([2.125]))
