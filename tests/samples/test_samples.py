"""`SampleExplainer` as people use it: real column types, black boxes, honest reporting and bad input."""

import datetime
import json
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import binomtest
from support import as_printed, shared

import suffice
from suffice import SampleExplainer


def policy(frame):
    return np.where((frame["income"] < 31_500) | ((frame["city"] == "Åre, N") & (frame["age"] < 30)), "no", "yes")


def people(size, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": random.integers(18, 80, size),
            "income": np.where(random.random(size) < 0.05, np.nan, random.lognormal(10.6, 0.5, size)),
            "city": pd.Categorical(random.choice(["Åre, N", "Bath", 'say "x"'], size)),
            "owner": random.random(size) < 0.4,
            "score <1": random.random(size).astype(np.float32),
            "children": pd.array(random.choice([0, 1, 2, None], size), dtype="Int64"),
        }
    )


PEOPLE = people(1500)


def test_reasons_are_true_as_printed_and_say_how_far_they_hold():
    explainer, labels = SampleExplainer(PEOPLE, policy), policy(PEOPLE)
    for number in range(12):
        reason = explainer.why(PEOPLE.iloc[number])
        covered = reason.covers(PEOPLE)
        assert covered[number] and (covered == as_printed(reason, PEOPLE)).all()
        assert set(labels[covered]) == {reason.prediction} and reason.support == covered.sum()
        assert reason.coverage == pytest.approx(covered.mean()) and "income ==" not in reason.rule
        assert "for the sample only" in str(reason) and f"({covered.sum():,} rows" in str(reason)
        assert json.loads(json.dumps(reason.to_dict(witnesses=True), allow_nan=False))["support"] == reason.support
        assert explainer.check(PEOPLE.iloc[number], reason) and explainer.check(PEOPLE.iloc[number], reason.features)


def test_the_default_reason_recovers_a_simple_policy():
    row = PEOPLE[PEOPLE.income < 20_000].iloc[0]
    explainer = SampleExplainer(PEOPLE, PEOPLE.income < 31_500)
    [condition] = explainer.why(row).conditions
    assert (
        condition.feature == "income" and 29_000 < condition.high < 31_500 and "grid of 32" in explainer.why(row).space
    )
    assert explainer.check(row, ["age"], "waxp").flaw == "insufficient"
    assert explainer.check(row, ["age", "income"]).better.features == ("income",)


def test_a_missing_value_can_be_the_reason():
    explainer = SampleExplainer(PEOPLE, PEOPLE.income.isna())
    assert explainer.why(PEOPLE[PEOPLE.income.isna()].iloc[0]).rule == "income is missing -> True"
    assert explainer.why(PEOPLE.dropna().iloc[0]).rule == "income is not missing -> False"


@pytest.mark.parametrize(
    ("convert", "bound"),
    [
        (lambda days: days, "2024-01-21"),
        (lambda days: days.date, "2024-01-21"),
        (lambda days: days.strftime("%Y-%m-%d"), "2024-01-21"),
        (lambda days: days.strftime("%d/%m/%Y"), "2024-01-21"),
        (lambda days: days.strftime("%m/%d/%y 09:30"), "2024-01-21 09:30:00"),
        (lambda days: days.strftime("%d.%m.%Y"), "2024-01-21"),
        (lambda days: days.strftime("%b %d, %Y"), "2024-01-21"),
        (lambda days: days + pd.Timedelta("90min"), "2024-01-21 01:30:00"),
        (lambda days: days.tz_localize("Asia/Tokyo"), "2024-01-20 15:00:00+00:00"),
    ],
)
def test_dates_give_intervals(convert, bound):
    frame = pd.DataFrame({"opened": convert(pd.date_range("2024-01-01", periods=30)), "n": [2, 3] * 15})
    frame.loc[0, "opened"] = None
    reason = SampleExplainer(frame, np.arange(30) >= 20).why(frame.iloc[25])
    assert reason.rule == f'opened >= "{bound}" -> True' and reason.covers(frame).tolist() == [False] * 20 + [True] * 10


def test_every_kind_of_table_gives_the_same_reason_and_its_own_kind_to_the_function():
    frame = PEOPLE[["age", "income"]].head(300).astype(float)
    row, seen = {"age": 33.5, "income": 12_345.678}, []

    def decide(table):
        seen.append(type(table))
        return np.asarray(table)[:, 1] < 31_500

    tables = [frame, pl.from_pandas(frame), frame.to_dict("list"), frame.to_numpy(), frame.to_numpy().tolist()]
    reasons = [SampleExplainer(table, decide).why(list(row.values()), hunt=8) for table in tables]
    assert len({reason.rule.replace("x1", "income").replace("x0", "age") for reason in reasons}) == 1
    assert seen == [
        kind for kind in (pd.DataFrame, pl.DataFrame, pd.DataFrame, np.ndarray, np.ndarray) for _ in range(3)
    ]


def test_the_function_gets_the_samples_types_unless_they_would_change_a_value():
    tables = []
    frame = PEOPLE.assign(day=datetime.date(2024, 1, 1))
    explainer = SampleExplainer(frame, lambda table: tables.append(table) or policy(table))
    row = frame.iloc[0].to_dict() | {"income": 1.0}
    assert explainer.why(row, hunt=16).prediction == "no"
    assert all(table.dtypes.equals(frame.dtypes) for table in tables)
    explainer.why(row | {"age": 29.5, "city": "Cork", "owner": None})
    assert tables[-1].age[0] == 29.5 and tables[-1].city[0] == "Cork" and tables[-1].owner.isna().all()


def test_a_row_outside_the_sample_needs_its_class():
    explainer, row = SampleExplainer(PEOPLE, policy(PEOPLE)), people(1, seed=5).iloc[0]
    with pytest.raises(suffice.RowError, match="prediction="):
        explainer.why(row)
    label = policy(row.to_frame().T.astype({"income": float}))[0]
    assert explainer.why(row, prediction=label) == SampleExplainer(PEOPLE, policy).why(row)
    with pytest.raises(suffice.SufficeError, match="Did you mean 'yes'"):
        explainer.why(row, prediction="Yes")


def test_held_out_precision_has_an_exact_interval():
    others = people(3000, seed=1)
    truth = np.where(np.arange(3000) % 25 == 0, "maybe", policy(others))
    reason = SampleExplainer(PEOPLE, policy, held_out=others, held_out_predictions=truth).why(PEOPLE.iloc[0])
    met = as_printed(reason, others)
    test = binomtest(int((truth[met] == reason.prediction).sum()), int(met.sum()))
    assert (reason.precision.rows, reason.precision.value) == (test.n, test.statistic) and test.statistic < 1
    assert (reason.precision.low, reason.precision.high) == pytest.approx(tuple(test.proportion_ci()))
    assert "95% interval" in str(reason) and reason.to_dict()["precision"]["rows"] == test.n
    far = SampleExplainer(PEOPLE, policy, held_out=others[~met]).why(PEOPLE.iloc[0])
    assert far.precision.value is None and "precision is unknown" in str(far)


def test_a_reason_on_few_rows_says_so():
    explainer = SampleExplainer(PEOPLE, np.arange(len(PEOPLE)) == 7)
    assert "rests on only 1 row," in str(explainer.why(PEOPLE.iloc[7])) and explainer.why(PEOPLE.iloc[7]).few_rows
    assert "Caution" not in str(explainer.why(PEOPLE.iloc[8]))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("customer", range(1000, 1200)),
        ("customer", [f"c{number}" for number in range(200)]),
        ("email", [f"c{number % 150}@example.org" for number in range(200)]),
        ("applicationID", np.arange(200) * 7919.0),
        ("loan_number", np.arange(200) * 7919),
        ("account", 2**60 + np.arange(200)),
    ],
)
def test_an_identifier_is_never_the_reason(name, values):
    frame = PEOPLE.head(200).assign(**{name: values})
    explainer = SampleExplainer(frame, np.arange(200) < 100)  # the table is sorted by its decision
    reason = explainer.why(frame.iloc[3], smallest=True, kind="axp")
    assert explainer.identifiers == (name,) and name not in reason.features and name in reason.space
    assert explainer.why(frame.drop(columns=name).iloc[3]) == explainer.why(frame.iloc[3])
    with pytest.raises(suffice.SufficeError, match="identifies rows"):
        explainer.check(frame.iloc[3], [name])
    assert name in SampleExplainer(frame, np.arange(200) < 100, identifiers=[]).features


def test_the_function_gets_a_new_rows_own_identifier_and_dates_as_the_sample_writes_them():
    days = pd.date_range("2024-01-01", periods=30).strftime("%d/%m/%Y")
    frame, tables = pd.DataFrame({"ref": [f"k{number}" for number in range(30)], "day": days, "n": range(0, 90, 3)}), []
    explainer = SampleExplainer(frame, lambda table: tables.append(table) or table.n > 40)
    assert explainer.why({"ref": "K1", "day": "02/03/2024", "n": 50}, hunt=8).prediction is True
    assert tables[1].iloc[0].tolist() == ["K1", "02/03/2024", 50] and set(tables[2].ref) == {"K1"}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([*(f"{n}.5" for n in range(29)), "?"], r"looks like numbers, but is text, as in '\?'"),
        ([*range(100, 129), "unknown"], "as in 'unknown'"),
        ([f"${n},000" for n in range(30)], "looks like numbers"),
        ([f"{n}%" for n in range(30)], "looks like numbers"),
        ([*(f"2024-01-{n:02}" for n in range(1, 30)), "never"], "looks like dates, but is text, as in 'never'"),
        ([f"0{1 + n % 9}/0{1 + n // 9}/2024" for n in range(30)], "whether the day or the month comes first"),
    ],
)
def test_numbers_and_dates_never_turn_into_text_without_a_word(values, message):
    frame, labels = pd.DataFrame({"amount": values, "flag": [0, 1] * 15}), [0, 1] * 15
    for read in (lambda table: SampleExplainer(table, labels), suffice.mine_constraints):
        with pytest.raises(suffice.RowError, match=message):
            read(frame)
    assert SampleExplainer(frame.astype({"amount": "category"}), labels).why(frame.iloc[1]).rule == "flag == 1 -> 1"
    assert SampleExplainer(frame, labels, identifiers=["amount"]).features == ("flag",)
    assert [*map(str, suffice.mine_constraints(frame, ignore=["amount"]))] == ["flag in {0, 1}"]


def test_distinct_amounts_and_shared_keys_are_not_identifiers():
    frame = PEOPLE.head(100).assign(amount=np.arange(100) * 250, branch_id=np.arange(100) % 7)
    assert SampleExplainer(frame, policy).identifiers == ()


def test_equal_rows_with_different_decisions_are_reported_and_stop_no_other_row():
    frame = pd.DataFrame({"id": range(6), "a": [5, 5, 6, 6, 7, 5], "b": [None, None, "x", "x", "x", None]})
    explainer = SampleExplainer(frame, ["y", "n", "y", "y", "n", "y"])
    assert explainer.conflicts == ((0, 1, 5),)
    with pytest.raises(suffice.RowError, match="id aside, have different decisions: row 1 gets n; rows 0, 5 get y"):
        explainer.why(frame.iloc[0])
    assert explainer.why(frame.iloc[2]).covers(frame).tolist() == [False, False, True, True, False, False]
    coherent = SampleExplainer(frame, ["y", "n", "y", "y", "n", "y"], coherent=True)
    assert coherent.why(frame.iloc[4]).covers(frame).tolist() == [False] * 4 + [True, False]


def test_conflicts_in_recorded_decisions_are_those_that_grouping_finds():
    frame = pd.read_csv(shared("tables/compas.csv"))
    groups = frame.groupby(list(frame.columns[:-1]))
    expected = {tuple(group.index) for _, group in groups if group.Two_yr_Recidivism.nunique() > 1}
    assert set(SampleExplainer(frame, "Two_yr_Recidivism").conflicts) == expected


def test_rows_that_break_a_constraint_are_left_out_and_refused():
    frame = pd.DataFrame({"a": [0, 1, 1, 0], "b": [0, 1, 0, 1], "n": [1, 2, 3, 3]})
    explainer = SampleExplainer(frame, [0, 1, 0, 0], ["a -> b", "n in {1, 2, 3}"])
    assert explainer.infeasible == (2,) and "left out: row 2" in explainer.why(frame.iloc[1]).space
    assert {reason.rule for reason in explainer.all_why(frame.iloc[1], "axp")} == {"a == 1 -> 1", "n == 2 -> 1"}
    with pytest.raises(suffice.RowError, match="a -> b"):
        explainer.why(frame.iloc[2])


def test_a_hunt_finds_what_the_sample_hides_within_its_budget_and_the_constraints():
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 6)), columns=list("abcdef"))
    frame = frame[(frame.a <= frame.b) & (frame.e == frame.f)]  # so `a` alone seems to be enough
    asked = []

    def decide(table):
        asked.append(table)
        return table.a & table.b

    explainer = SampleExplainer(frame, decide, ["e <-> f"])
    before = explainer.why([1] * 6)
    asked.clear()
    reason = explainer.why([1] * 6, hunt=12)
    new = pd.concat(asked)
    assert before.features == ("a",) and reason.features == ("a", "b")
    assert len(new) == reason.hunt.tried <= 12 and (new.e == new.f).all() and not new.duplicated().any()
    assert reason.hunt.found == (new.b == 0).sum() > 0 and "Hunt: " in str(reason)
    assert reason.witnesses["b"]["a"] == 1 and reason.support == before.support
    assert explainer.why([1] * 6) == before and explainer.why([1] * 6, hunt=12) == reason
    assert SampleExplainer(frame, decide, ["a -> b"]).why([1] * 6, hunt=500).features == ("a",)


def test_a_row_that_only_the_tree_decides_is_not_shown_as_the_black_boxs():
    frame = pd.DataFrame({"a": [0, 1, 0, 1], "b": [0, 1, 0, 1], "c": [0, 0, 1, 1]})
    explainer = SampleExplainer(frame, frame.a, coherent=True)
    reason = explainer.why([1, 1, 0])
    failed = str(explainer.check([1, 1, 0], {"a", "b"}.difference(reason.features)))
    assert "among coherent reasons" in str(reason)
    assert "not a coherent reason" in failed and "the sample's tree gives 0 to a row" in failed


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_why_many_gives_what_why_does_and_goes_on_past_bad_rows(n_jobs):
    frame, others = PEOPLE.assign(decision=policy(PEOPLE)), people(5, seed=3)
    explainer = SampleExplainer(frame, "decision", ["age >= 18"], held_out=frame[:50])
    others.loc[2, "age"] = 3
    results = explainer.why_many(others.assign(decision=policy(others)), n_jobs, kind="axp")
    assert results[2].row == 2 and "age >= 18" in results[2].error
    for number in (0, 1, 3, 4):
        alone = explainer.why(others.iloc[number], "axp", prediction=policy(others)[number])
        assert results[number].to_dict(witnesses=True) == alone.to_dict(witnesses=True)
    assert explainer.why_many(others, predictions=policy(others), kind="axp") == results
    assert explainer.why_many(others[:0]) == []


def test_audit_and_precision_count_the_samples_rows():
    others = people(800, seed=1)
    explainer, labels = SampleExplainer(PEOPLE, policy, held_out=others), policy(PEOPLE)
    row = PEOPLE[PEOPLE.income < 20_000].iloc[0]
    invalid, reason = explainer.audit(row, ["owner"]), explainer.why(row)
    assert invalid.verdict == "invalid" and labels[invalid.counterexample_row] == "yes"
    assert invalid.counterexample["owner"] == row.owner and set(labels[invalid.repaired.covers(PEOPLE)]) == {"no"}
    assert explainer.audit(row, invalid.repaired).verdict == "minimal" and "Repaired:" in str(invalid)
    assert explainer.audit(row, ["owner", "income"]).to_dict()["repaired"]["features"] == ["income"]
    assert explainer.audit(row, ["owner", "income"]).verdict == "redundant"
    assert explainer.audit(row, ["owner"], time_limit=0).verdict == "undecided"

    share = explainer.precision(row, ["owner", "city"])
    assert share.low == share.value == (labels[(PEOPLE.owner == row.owner) & (PEOPLE.city == row.city)] == "no").mean()
    assert explainer.precision(row, reason).rows == explainer.precision(row, reason).agreeing == reason.support
    assert explainer.precision(row, reason, "held_out") == reason.precision
    with pytest.raises(suffice.SufficeError, match="not attributions"):
        explainer.check(row, {"owner": 0.1, "income": 0.9})
    with pytest.raises(suffice.RowError, match="does not meet this reason"):
        explainer.check(PEOPLE[PEOPLE.income > 50_000].iloc[0], reason)


def test_audit_takes_rules_and_attributions():
    explainer, labels = SampleExplainer(PEOPLE, policy), policy(PEOPLE)
    row = PEOPLE[(PEOPLE.income < 19_000) & (PEOPLE.age > 40)].iloc[0]
    poor = PEOPLE.income < 20_000
    for rule, met, verdict in [
        ("income < 20000 -> no", poor, "minimal"),
        ("0 < income < 20000 and (age > 40 or age < 20)", poor & ((PEOPLE.age > 40) | (PEOPLE.age < 20)), "redundant"),
        ("income < 1000 * age", PEOPLE.income < 1000 * PEOPLE.age, "invalid"),
        (f'city in {{"{row.city}"}} and age > 40', (PEOPLE.city == row.city) & (PEOPLE.age > 40), "invalid"),
    ]:
        found = explainer.audit(row, rule)
        assert (found.verdict, found.support) == (verdict, (labels[met] == "no").sum()), found
        assert set(labels[found.repaired.covers(PEOPLE)]) == {"no"} and str(found).startswith(verdict.title())
        assert verdict != "invalid" or (met[found.counterexample_row] and labels[found.counterexample_row] == "yes")
    assert explainer.audit(row, {"owner": 0.1, "income": -0.9}, k=1).features == ("income",)
    assert explainer.audit(row, (PEOPLE.columns == "owner") * 1.0, k=1).verdict == "invalid"
    assert explainer.audit({**row, "city": "New"}, 'city == "New"').support == 0
    with pytest.raises(suffice.RowError, match="does not meet the rule"):
        explainer.audit(row, "age < 30")


def test_audit_takes_the_objects_of_other_tools():
    shap, lime, anchor = map(pytest.importorskip, ("shap", "lime.lime_tabular", "anchor.anchor_tabular"))
    rows, names = np.random.default_rng(0).random((300, 3)), ["x0", "x1", "x2"]
    cut = np.percentile(rows[:, 1], 75)
    row = rows[rows[:, 1] > 0.9][0]

    def decide(table):
        return (table[:, 1] > cut).astype(int)

    explainer = SampleExplainer(rows, decide)
    for explanation in [
        shap.Explanation(np.array([0.1, 0.8, 0.0]), 0.2, row),
        lime.LimeTabularExplainer(rows, random_state=0).explain_instance(row, lambda t: np.eye(2)[decide(t)]),
        anchor.AnchorTabularExplainer(["0", "1"], names, rows).explain_instance(row, decide),
    ]:
        found = explainer.audit(row, explanation)
        assert (found.verdict, found.features) == ("minimal", ("x1",))
    assert found.support == 75


def test_why_not_takes_a_target_and_fixed_columns():
    frame = pd.DataFrame({"n": [2, 9, 4, 2, 3], "c": ["u", "u", "u", "v", "w"]})
    explainer, row = SampleExplainer(frame, ["a", "b", "b", "b", "c"]), frame.iloc[0]
    assert explainer.why_not(row).rule == "n = 4 (was 2) -> b" and explainer.why_not(row).example_row == 2
    assert explainer.why_not(row, fixed=["n"]).example == {"n": 2, "c": "v"}
    assert explainer.why_not(row, to="c").changes == {"n": 3, "c": "w"}
    assert explainer.why_not(row, to="c", fixed=["n"]) is None


def test_running_out_of_time_is_never_proof():
    explainer, row, labels = SampleExplainer(PEOPLE, policy), PEOPLE.iloc[0], policy(PEOPLE)
    reason = explainer.why(row, largest=True, time_limit=0)
    assert not (reason.complete or reason.minimal or reason.largest) and "Not established" in str(reason)
    assert set(labels[reason.covers(PEOPLE)]) == {reason.prediction}
    assert not explainer.why(row, smallest=True, time_limit=0).smallest
    assert explainer.check(row, ["age"], time_limit=0).holds is None
    assert explainer.why_not(row, time_limit=0).example is None
    listed = explainer.all_why(row, time_limit=0)
    assert list(listed) == [] and not listed.complete


def test_a_search_for_the_largest_that_is_cut_short_anywhere_gives_a_true_bound(monkeypatch):
    from suffice.samples.lattice import Rows

    frame = PEOPLE.head(200)
    explainer = SampleExplainer(frame, np.random.default_rng(1).random(200) < 0.8, grid=6)
    row = frame.iloc[2]
    best, bounds = explainer.why(row, largest=True), set()
    for allowed in range(0, 400, 9):
        left = iter(range(allowed))

        def tick(rows, left=left):
            if next(left, None) is None:
                raise suffice.Undecided

        monkeypatch.setattr(Rows, "tick", tick)
        reason = explainer.why(row, largest=True)
        assert reason.support <= best.support <= reason.support_bound
        assert ("no reason covers more rows" in str(reason).split("Not established")[0]) == reason.largest
        bounds.add(reason.support_bound)
    assert len(bounds) > 2


def test_answers_do_not_depend_on_earlier_questions_or_later_changes_to_the_table():
    frame = PEOPLE.copy()
    first = SampleExplainer(frame, policy(frame))
    twin = pickle.loads(pickle.dumps(first))
    forward = [first.why(PEOPLE.iloc[number]) for number in range(4)]
    frame.loc[:, "age"] = 0
    assert forward == [twin.why(PEOPLE.iloc[number]) for number in (3, 2, 1, 0)][::-1]


@pytest.mark.parametrize("coherent", [False, True])
def test_infinite_values_stay_true_as_printed(coherent):
    frame = pd.DataFrame({"x": [-math.inf, 2.5, 3.5, math.inf]})
    explainer = SampleExplainer(frame, [0, 1, 1, 2], coherent=coherent)
    for number in range(4):
        reason = explainer.why(frame.iloc[number])
        assert as_printed(reason, frame).tolist() == [[0, 1, 1, 2][number] == label for label in (0, 1, 1, 2)]


def broken(table):
    raise KeyError("income")


SMALL = pd.DataFrame({"a": [1, 2, 3], "b": ["x", "y", "y"]})


@pytest.mark.parametrize(
    ("data", "predictions", "options", "message"),
    [
        (SMALL[:0], [], {}, "sample is empty"),
        (pd.DataFrame(), broken, {}, "sample is empty"),
        (SMALL, [1, 1, 1], {}, "Every row of the sample gets 1"),
        (SMALL, [0, 1], {}, "3 rows, but 2 predictions"),
        (SMALL, broken, {}, "raised KeyError on a table of 3 rows: 'income'"),
        (SMALL, lambda table: [0], {}, "3 rows, but 1 prediction"),
        (SMALL, lambda table: None, {}, "not NoneType"),
        (SMALL, lambda table: np.full((3, 2), 0.5), {}, "not probabilities"),
        (SMALL, [0.2, 0.7, 1], {}, "looks like a score"),
        (SMALL, [0, None, 1], {}, "row 1 is missing"),
        (SMALL, None, {}, "needs a class"),
        (SMALL, "B", {}, "Did you mean 'b'"),
        (SMALL[["b"]], "b", {}, "no column but the decisions"),
        (SMALL.assign(c=[[1], [2], [3]]), [0, 1, 1], {}, "not a single value"),
        (SMALL, [0, 1, 1], {"grid": 0}, "grid is a whole number from 1 to 1,000"),
        (SMALL, [0, 1, 1], {"identifiers": ["a", "b"]}, "Every column identifies rows"),
        (SMALL, [0, 1, 1], {"constraints": ["a > 5"]}, "No row of the sample meets"),
        (SMALL, [0, 1, 1], {"constraints": ["A > 5"]}, "Did you mean 'a'"),
        (SMALL, [0, 1, 1], {"held_out": SMALL}, "held_out_predictions"),
        (SMALL, [0, 1, 1], {"held_out": SMALL[["a"]], "held_out_predictions": [0, 1, 1]}, "'b' is absent"),
        (SMALL, [0, 1, 1], {"held_out": SMALL, "held_out_predictions": list("nyy")}, "sample's classes are 0, 1"),
    ],
)
def test_a_bad_sample_gets_a_clear_message(data, predictions, options, message):
    with pytest.raises(suffice.SufficeError, match=message):
        SampleExplainer(data, predictions, **options)


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ({"a": 1}, {}, "'b' is absent"),
        ([1], {}, "Expected 2 columns"),
        ({"a": "one", "b": "x"}, {}, "not a number"),
        ({"a": 1, "b": "X "}, {}, "Did you mean 'x'"),
        ([1, "x"], {"prediction": 1}, "row 0 gets 0; this one gets 1"),
        ([1, "x"], {"hunt": 10}, "needs a predict function"),
        ([1, "x"], {"kind": "best"}, "no kind"),
        ([1, "x"], {"order": ["c"]}, "no column 'c'"),
        ([1, "x"], {"smallest": True, "largest": True}, "one of the two"),
        ([1, "x"], {"time_limit": -1}, "time_limit"),
    ],
)
def test_a_bad_question_gets_a_clear_message(row, options, message):
    with pytest.raises(suffice.SufficeError, match=message):
        SampleExplainer(SMALL, [0, 1, 1]).why(row, **options)


@pytest.fixture
def decisions(tmp_path):
    lines = ["id,opened,age,plan,outcome", "1,2024-01-05,20,basic,no", "2,2024-02-05,30,007,no"]
    lines += ["3,2024-01-09,50,basic,yes", "4,2024-02-01,60,,yes", "5,2024-03-01,25,007,no", "6,2024-03-01,25,007,yes"]
    (tmp_path / "past.csv").write_text("\n".join(lines))
    return tmp_path / "past.csv"


def test_a_table_of_decisions_is_enough_on_the_command_line(cli, decisions):
    status, out, err = cli("sample", decisions, "--json")
    results = [json.loads(line) for line in out.splitlines()]
    assert status == 1 and "last column, 'outcome'" in err and "(4, 5)" in err
    assert [result["row"] for result in results] == list(range(6))
    assert results[2]["rule"] == "age >= 50 -> yes" and results[2]["support"] == 2
    assert not results[4]["complete"] and "row 4 gets no; row 5 gets yes" in results[4]["error"]
    assert cli("sample", decisions, "--row", 4)[0] == cli("sample", decisions, "--row", 6)[0] == 2


def test_each_question_on_the_command_line(cli, decisions, tmp_path):
    def ask(*options):
        status, out, _ = cli("sample", decisions, "--decision", "outcome", "--json", *options)
        return status, json.loads(out)

    assert ask("--row", 2, "--largest", "--coherent")[1]["support_bound"] == 2
    assert ask("--row", 2, "--witnesses")[1]["witnesses"]["age"]["id"] == 1
    assert [ask("--row", 2, "--check", name)[0] for name in ("age", "plan")] == [0, 1]
    assert ask("--row", 0, "--why-not", "--to", "yes")[1]["example_row"] == 2
    assert ask("--row", 0, "--why-not", "--fixed", "age")[1]["possible"] is False
    assert ask("--row", 2, "--all", "--kind", "axp")[1]["complete"]
    assert ask("--row", 2, "--all", "--kind", "axp", "--limit", 1)[1]["count"] == 1
    (tmp_path / "new.csv").write_text("age,plan,opened,outcome\n55,007,2024-01-20,yes\n")
    result = ask("--rows", tmp_path / "new.csv", "--held-out", tmp_path / "new.csv")[1]
    assert result["rule"] == "age >= 50 -> yes" and result["precision"]["agreeing"] == 1
    assert cli("sample", decisions, "--check", "age", "--largest")[0] == 2
    (tmp_path / "new.csv").write_text("age,plan,opened\n55,007,2024-01-20\n")
    assert "needs the rows' decisions too" in cli("sample", decisions, "--rows", tmp_path / "new.csv")[2]


def test_the_command_line_takes_codes_and_columns_to_ignore(cli, tmp_path):
    lines = [f"{['007', '7', '12'][n % 3]},{n % 3 == 0},{'no' if n % 3 else 'yes'},{n}" for n in range(12)]
    (table := tmp_path / "past.csv").write_text("\n".join(["zone,leak,outcome,id", *lines]))
    assert "does not look like decisions" in cli("sample", table)[2]
    out = cli("sample", table, "--ignore", "leak,id", "--categories", "zone", "--row", 0)[1]
    assert 'zone == "007" -> yes' in out
    assert 'zone in {"007", "12", "7"}' in cli("mine", table, "--categories", "zone")[1]
    assert "Did you mean 'leak'" in cli("sample", table, "--ignore", "lek")[2]


def test_a_value_held_as_both_number_and_text_is_refused():
    with pytest.raises(suffice.RowError, match="both as a number and as text"):
        suffice.SampleExplainer(pd.DataFrame({"c": [1, "1", "x"]}), [0, 1, 1])
