"""`data` chooses among true answers. No claim rests on what it happens to hold, and no row's values reach another's."""

import json

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from support import applicants, full_lines

import suffice

LAST_STEPS = {
    "linear": LogisticRegression,
    "network": lambda: MLPClassifier((3,), solver="lbfgs", max_iter=2000, random_state=1),
}


@pytest.fixture(scope="module", params=LAST_STEPS)
def women(request):
    frame, refused = applicants()
    model = make_pipeline(StandardScaler(), LAST_STEPS[request.param]()).fit(frame, refused)
    batch = frame[frame.female == 1][:40]
    flips = batch[model.predict(batch) != model.predict(batch.assign(female=0.0))]
    return model, suffice.Explainer(model, data=batch), flips[:3]


def meets(rule, rows):
    return suffice.Rules([(rule.rpartition(" -> ")[0], True)], False, list(rows)).predict(rows)


def test_a_batch_of_women_clears_no_decision_that_sex_flips(women):
    model, explainer, flips = women
    for _, row in flips.iterrows():
        assert explainer.protected(row, "female").verdict == "flips"
        change = explainer.why_not(row, fixed=["income", "debt"])
        assert change.changes == {"female": 0} and not change.typical
        assert model.predict(pd.DataFrame([change.example]))[0] == change.outcome
        assert [own.features for own in explainer.all_why_not(row, fixed=["income", "debt"])] == [("female",)]
        assert explainer.relevance(row).status["female"] != "none"
        for result in (explainer.check(row, ["income", "debt"], "waxp"), explainer.audit(row, ["income", "debt"])):
            assert "provided that female" in str(result)
        assert "female" in [bound.feature for bound in explainer.notice(row, over="feasible").bounds]
        notice = explainer.notice(row, barred="female")
        assert notice.barred_needed and (not notice.sufficient or "female" in [own.feature for own in notice.bounds])


def test_every_rule_is_true_as_printed_far_outside_the_data(women):
    model, explainer, flips = women
    rng = np.random.default_rng(0)
    far = pd.DataFrame(rng.choice([0, 0, 1, -1, 30, -30], (4000, 3)) * [20_000, 10, 1] + flips.iloc[0].to_numpy())
    far.columns = flips.columns
    reasons = [explainer.why(flips.iloc[0], widen=widen) for widen in (True, False)]
    for reason in (*reasons, *explainer.why_class(1, limit=2)):
        met = meets(reason.rule, far)
        assert (model.predict(far[met]) == reason.prediction).all() if met.any() else reason not in reasons
    assert "female" in reasons[0].rule and "female" not in reasons[0].features
    assert explainer.audit(flips.iloc[0], reasons[0].rule).verdict == "minimal"


def test_verify_rejects_what_holds_only_within_the_data(women, tmp_path):
    model, explainer, flips = women
    explainer.why_to_file(flips[:1], tmp_path / "r.jsonl", why_not=True, fixed=["income", "debt"])
    assert suffice.verify(model, tmp_path / "r.jsonl").holds

    def forged(name, **fields):
        [record] = full_lines(tmp_path / "r.jsonl")
        (tmp_path / name).write_text(json.dumps(record | fields) + "\n")
        return str(suffice.verify(model, tmp_path / name))

    reason = explainer.why(flips.iloc[0])
    bare = f"{' and '.join(map(str, reason.conditions))} -> {reason.prediction}"
    assert "does not suffice" in forged("bare.jsonl", rule=bare, rule_bounds=[])
    impossible = explainer.why_to_file(flips[:1], tmp_path / "i.jsonl", why_not=True, fixed=list(flips))
    [record] = full_lines(tmp_path / "i.jsonl")
    assert impossible.complete and "called impossible, but" in forged("false.jsonl", why_not=record["why_not"])


def test_impossible_needs_the_whole_range_or_a_constraint():
    frame, refused = applicants()
    model = LogisticRegression(max_iter=2000).fit(frame, refused)
    row = {"income": 10_000, "debt": 39, "female": 1}
    explainer = suffice.Explainer(model, data=frame)
    assert explainer.why_not(row, fixed=["income", "female"], only_rise=["debt"]) is None
    assert explainer.why_not(row, fixed=["income", "female"]).changes["debt"] < 0
    assert suffice.Explainer(model, ["debt >= 0"], frame).why_not(row, fixed=["income", "female"]) is None


def test_whole_numbers_in_the_data_make_nothing_impossible():
    data = pd.DataFrame({"kids": np.arange(40) % 5})
    rules = suffice.Rules([("2 < kids < 3", 1)])
    assert not suffice.Explainer(rules, data=data).why_not([1]).typical
    assert suffice.Explainer(rules, ["kids is integer"], data).why_not([1]) is None


def test_the_categories_that_the_data_lacks_still_count():
    data = pd.DataFrame({"role": ["Wife"] * 6, "race": ["A", "B"] * 3})
    rules, lines = suffice.Rules([("role == 'Wife'", 1)]), ["role == 'Wife' -> race in {'A', 'B'}"]
    explainer = suffice.Explainer(rules, lines, data)
    assert explainer.why_not(data.iloc[0]).features == ("role",)
    assert explainer.protected(data.iloc[0], "race").verdict == "partial"


def everything_shown(explainer, row):
    results = [verb(row) for verb in (explainer.why_not, explainer.notice, explainer.relevance, explainer.all_why_not)]
    results += [explainer.check(row, []), explainer.protected(row, explainer.features[0])]
    reasons = [explainer.why(row), *explainer.why_class(1, limit=3, widen=False)]
    results.append(explainer.breaks("true", "true"))
    return "".join(
        [*(json.dumps(own.to_dict()) + str(own) for own in results), *(str(r.to_dict(True)) for r in reasons)]
    )


def test_no_number_that_one_other_row_holds_is_shown():
    frame, refused = applicants()
    frame.loc[0, "income"], frame.loc[0, "debt"], frame.loc[7, "income"] = 12_345.678, 38.7654, 1_234_567.89
    for model in (LogisticRegression(max_iter=3000), DecisionTreeClassifier(max_depth=2)):
        shown = everything_shown(suffice.Explainer(model.fit(frame, refused), data=frame), frame.iloc[1])
        assert not any(digits in shown for digits in ("1234567", "12345.6", "38.765"))


@pytest.mark.parametrize("family", ["pipeline", "catboost", "rules"])
def test_no_category_that_one_other_row_holds_is_shown(family):
    frame = pd.DataFrame({"employer": ["mill", "shop"] * 30, "age": np.arange(60.0)})
    steps = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["employer"]), remainder="passthrough")
    model = {
        "pipeline": lambda: make_pipeline(steps, DecisionTreeClassifier()).fit(frame, (frame.employer == "mill") * 1),
        "catboost": lambda: CatBoostClassifier(5, cat_features=[0], verbose=0, allow_writing_files=False).fit(
            frame, (frame.employer == "mill") * 1
        ),
        "rules": lambda: suffice.Rules([("employer == 'mill'", 1)], 0, list(frame)),
    }[family]()
    frame.loc[50, "employer"] = "Private Name"
    explainer = suffice.Explainer(model, data=frame.astype({"employer": "category"}))
    assert "Private" not in everything_shown(explainer, frame.iloc[0]) + everything_shown(explainer, frame.iloc[1])
    assert explainer.why(frame.iloc[50]).prediction == model.predict(frame[50:51])[0]


@pytest.mark.parametrize("rule", ["a >= 8 or a <= -1", "a >= 8 or b >= 20", "a + b >= 12", "a >= 8"])
def test_an_audited_rule_is_sufficient_only_with_the_bounds_that_it_is_given(rule):
    data = pd.DataFrame({"a": np.linspace(0, 10, 50), "b": np.arange(50.0) % 2})
    model = LogisticRegression().fit(data, data.a > 5)
    model.coef_, model.intercept_ = np.array([[1.0, 0.1]]), np.array([-7.0])
    audit = suffice.Explainer(model, data=data).audit([11.5, 1], rule)
    far = pd.DataFrame(np.random.default_rng(0).integers(-40, 40, (20_000, 2)), columns=["a", "b"])
    met = meets(" and ".join([f"({rule})", *map(str, audit.bounds)]) + " -> 1", far)
    assert audit.sufficient and met.any() and model.predict(far[met]).all()


def test_verify_does_not_believe_bounds_that_hug_the_row(women, tmp_path):
    model, explainer, flips = women
    explainer.why_to_file(flips[:1], tmp_path / "r.jsonl", fixed=["debt"], why_not=True)
    assert "may not change debt" in suffice.verify(model, tmp_path / "r.jsonl").subject
    explainer.why_to_file(flips[:1], tmp_path / "plain.jsonl")
    [record] = full_lines(tmp_path / "plain.jsonl")
    ranges = ", ".join(f"{value} <= {name} <= {value}" for name, value in record["values"].items())
    record |= {
        "features": [],
        "conditions": [],
        "rule_bounds": [],
        "main": [],
        "provisos": [],
        "witnesses": {},
        "rule": f"true -> {record['prediction']}",
    }
    record |= {
        "bounds": {name: [value] * 2 for name, value in record["values"].items()},
        "space": f"all, within {ranges}",
    }
    record["proved"] = "Proved: no condition is needed, as every row of the space gets it."
    (tmp_path / "f.jsonl").write_text(json.dumps(record) + "\n")
    assert "does not suffice" in str(suffice.verify(model, tmp_path / "f.jsonl"))
