"""The constraint language: its meaning, and its refusals."""

import gc
import itertools
import math
import random

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier
from support import flags_explainer

import suffice
from suffice.constraints.arithmetic import LinearSolver


def allowed(constraints, frame):
    """Which rows of a frame the constraints allow."""
    explainer = suffice.Explainer(suffice.Rules([], features=list(frame)), constraints, data=frame)
    for _, row in frame.iterrows():
        try:
            return explainer.why(row).covers(frame).tolist()
        except suffice.RowError:
            continue
    return [False] * len(frame)


FLAGS = pd.DataFrame(itertools.product([0, 1], repeat=3), columns=list("abc"))
NUMBERS = pd.DataFrame(itertools.product([-1, 0, 0.5, 2, np.nan], repeat=2), columns=list("xy"))


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("not a and b or c", lambda a, b, c: (not a and b) or c),
        ("a or b -> c", lambda a, b, c: not (a or b) or c),
        ("a -> b -> c", lambda a, b, c: not a or not b or c),
        ("a -> b <-> c", lambda a, b, c: (not a or b) == c),
        ("a<->b", lambda a, b, c: a == b),
        ("not a + b > 1  # comment", lambda a, b, c: a + b <= 1),
        ("2 * (a - b) + c / 2 >= -a * 1", lambda a, b, c: 2 * (a - b) + c / 2 >= -a),
        ("a == true or `b` == False", lambda a, b, c: a or not b),
    ],
)
def test_precedence(text, meaning):
    assert allowed([text], FLAGS) == [bool(meaning(*row)) for row in FLAGS.to_numpy()]


@pytest.mark.parametrize(
    "text",
    [
        "x >= 0",
        "x != 0",
        "not x < 2",
        "x in [0, 2]",
        "x not in [0, 2]",
        "-1 < x <= y",
        "x != y",
        "x == y",
        "x - y != 2",
    ],
)
def test_comparisons_treat_missing_values_as_pandas_does(text):
    assert allowed([text.replace("[", "{").replace("]", "}")], NUMBERS) == NUMBERS.eval(text).tolist()


def test_integer_domains():
    whole = NUMBERS.x.isin([-1, 0, 2])
    assert allowed(["x is integer"], NUMBERS) == whole.tolist()
    assert allowed(["x is missing or x is integer"], NUMBERS) == (whole | NUMBERS.x.isna()).tolist()
    rules = suffice.Rules([("1 < x < 2", "between")], default="outside")
    assert suffice.Explainer(rules, ["x is integer"]).why([7], "axp").features == ()


def test_sums_are_exact_in_the_decimals_that_users_type():
    frame = pd.DataFrame({"a": [0.1, 0.1], "b": [0.2, 0.2], "c": [0.3, 0.31]})
    assert allowed(["a + b == c"], frame) == [True, False]


def test_two_columns_of_text_can_be_compared():
    frame = pd.DataFrame({"born": ["x", "x", "y"], "lives": ["x", "z", "x"]})
    assert allowed(['born in {"x", "y"}', 'lives in {"x", "z"}', "born != lives"], frame) == [False, True, True]


def test_a_dtype_never_narrows_the_space():
    data = pd.DataFrame({"x": [1, 2, 3], "colour": pd.Categorical(["red", "blue", "red"])})
    rules = suffice.Rules([("1 < x < 2", 1), ('colour not in {"red", "blue"}', 1)])
    reason = suffice.Explainer(rules, data=data).why(data.iloc[0])
    assert 1 < reason.witnesses["x"]["x"] < 2
    assert reason.witnesses["colour"]["colour"] not in ("red", "blue")
    assert "unknown categories included" in reason.space


def test_a_linear_constraint_carries_a_reason_from_one_column_to_another():
    frame = pd.DataFrame({"age": [40, 40], "years": [4, 8]})
    model = DecisionTreeClassifier().fit(frame, ["junior", "senior"])
    explainer = suffice.Explainer(model, ["years <= age - 14", "years >= 0"])
    reason = explainer.why({"age": 17, "years": 2}, "axpc", order=["years"])
    assert reason.rule == "age <= 20 -> junior"
    witness = reason.witnesses["age"]
    assert witness["years"] <= witness["age"] - 14 and model.predict(pd.DataFrame([witness])) == "senior"
    assert explainer.why({"age": 17, "years": 2}, "axp").features == ("years",)


def test_a_cell_too_thin_for_a_solvers_tolerance_is_not_lost():
    rules = suffice.Rules([("x >= 1 and y >= 1", "corner")], default="elsewhere")
    assert suffice.Explainer(rules, ["x + y <= 2"]).why([0, 0]).features
    assert not suffice.Explainer(rules, ["x + y < 2"]).why([0, 0]).features


def test_a_solution_that_no_float_holds_is_undecided_and_never_proved():
    explainer = suffice.Explainer(suffice.Rules([("3 * x + 3 * y == 2 and x == y", 1)]))
    assert explainer.check([0, 0], [], "waxp").holds is None


@pytest.mark.parametrize("seed", range(8))
def test_linear_constraints_over_integers_agree_with_brute_force(seed):
    rng = random.Random(seed)
    grid = pd.DataFrame(itertools.product(range(6), repeat=3), columns=list("xyz"))
    model = DecisionTreeClassifier(max_depth=3, random_state=0).fit(grid, grid.eval(f"x + y - z > {rng.randint(0, 4)}"))
    tie = f"{rng.randint(1, 3)} * x - {rng.randint(1, 2)} * y + z {rng.choice(['<=', '==', '>'])} {rng.randint(1, 6)}"
    explainer = suffice.Explainer(model, [tie, *(f"0 <= {n} <= 5 and {n} is integer" for n in grid)])
    feasible = grid.query(tie)
    classes = model.predict(feasible)
    for number in rng.sample(range(len(feasible)), 3):
        row = feasible.iloc[number]
        for held in (["x"], ["y"], ["z"], ["x", "y"], ["y", "z"], []):
            forced = (classes[(feasible[held] == row[held]).all(axis=1)] == classes[number]).all()
            assert explainer.check(row, held, "waxpc").holds == forced
        reason = explainer.why(row)
        assert reason.complete and (classes[reason.covers(feasible)] == classes[number]).all()


def test_a_count_over_hundreds_of_columns():
    names = [f"level{i}" for i in range(300)]
    explainer = flags_explainer("level0 or level1", names, [f"{' + '.join(names)} == 1"])
    assert explainer.check([0] * 299 + [1], ["level299"], "axpc").holds


def test_a_constraint_may_name_a_column_that_only_the_data_has():
    data = pd.DataFrame({"role": [0, 1], "sex": ["F", "M"], "id": ["a", "b"]})
    model = DecisionTreeClassifier().fit(data[["role"]], [0, 1])
    explainer = suffice.Explainer(model, ['role > 0.4 -> sex == "M"', "role is not missing"], data)
    assert explainer.features == ("role", "sex")
    assert explainer.check(data.iloc[0], ["sex"], "axpc").holds


def test_contradictions_list_a_minimal_conflicting_set():
    lines = ["x >= 0", "y > 3", "x > 5 -> y < 2", "z == 1", "x + z > 9"]
    with pytest.raises(suffice.ConstraintError) as caught:
        suffice.Explainer(suffice.Rules([], features=list("xyz")), lines)
    assert str(caught.value).splitlines()[1:] == [f"  line {n}: {lines[n - 1]}" for n in (2, 3, 4, 5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age = 3", r"line 2, column 5: unexpected '='. Write == to compare"),
        ("age >", r"line 2, column 6: the line ends too soon"),
        ("age group > 3", r"line 2, column 5: .*backticks"),
        ("age > 1,000", r"column 8: .*no separators"),
        ('__import__("os")', r"column 11"),
        ("agee > 3", r"no column 'agee'. Did you mean 'age'"),
        ('housing == "Owner"', r"no category 'Owner'. Did you mean 'owner'"),
        ('housing in {"owner", "castle"}', r"no category 'castle'"),
        ("housing > 3", r"'housing' holds text"),
        ("housing", r"'housing' holds text"),
        ('age == "old"', r"'age' holds numbers"),
        ("age * income > 3", r"linear"),
        ("age / 0 > 3", r"divides by zero"),
        ("age + 3", r"Compare it"),
        ("age > 1e999", r"too large"),
        ("mortgage -> age is integer", r"line of its own"),
        ("age > 3 and age < 2", r"No row .* can meet"),
        ("not " * 5000 + "mortgage", r"nests deeper"),
    ],
)
def test_bad_constraints_name_their_cause(loans, text, message):
    with pytest.raises(suffice.ConstraintError, match=message):
        suffice.Explainer(loans.model, ["# first", text])


def test_a_row_that_breaks_a_constraint_is_refused_with_its_line(loans):
    explainer = suffice.Explainer(loans.model, loans.constraints)
    row = loans.data.iloc[0].to_dict()
    with pytest.raises(
        suffice.RowError, match=r"income is missing\.\n  line 3: .*\n.*income is missing or income >= 0"
    ):
        explainer.why(row | {"income": math.nan}, "axp")
    with pytest.raises(suffice.RowError, match=r"mortgage is 2\.\n  line 7 \(a bare name is 0 or 1\)"):
        explainer.why(row | {"mortgage": 2})


def test_a_constraints_file_as_windows_saves_it(tmp_path):
    (tmp_path / "rules.txt").write_bytes("\ufeff# note\r\n\r\na -> b \r\n".encode())
    assert allowed(tmp_path / "rules.txt", FLAGS) == allowed(["a -> b"], FLAGS)
    with pytest.raises(suffice.ConstraintError, match="a path, or a list of strings"):
        allowed("a -> b", FLAGS)


@pytest.mark.parametrize(
    ("rule", "tie", "row", "expected"),
    [
        ("annual > 31000", "annual == 12 * monthly", {"annual": 12000, "monthly": 1000}, "annual <= 31000 -> 0"),
        ("a > 0 and c < 500", "a + c <= d", {"c": 0, "a": 1 / 3, "d": 100}, "c < 500 and a > 0 -> 1"),
    ],
)
def test_equalities_and_long_decimals_are_decided(rule, tie, row, expected):
    reason = suffice.Explainer(suffice.Rules([(rule, 1)], features=list(row)), [tie]).why(row)
    assert reason.complete and reason.rule == expected
    assert "finite values of" in reason.space


def test_a_bound_does_not_widen_into_values_that_cannot_occur():
    explainer = suffice.Explainer(suffice.Rules([("x > 9.5", 1)]), ["x <= 2 or x >= 15"])
    assert explainer.why([1]).rule == "x <= 2 -> 0"


def test_a_column_that_is_only_tested_for_missing_may_hold_anything():
    explainer = suffice.Explainer(suffice.Rules([("employer is missing", "no")], default="yes"))
    assert explainer.why({"employer": "Acme"}).rule == "employer is not missing -> yes"


def test_the_hint_for_missing_values_is_a_line_that_allows_the_row():
    rules, row = suffice.Rules([], features=["a", "b", "c"]), {"a": None, "b": None, "c": "x"}
    with pytest.raises(suffice.RowError) as caught:
        suffice.Explainer(rules, ['a <= b or c == "#1"  # note']).why(row)
    assert suffice.Explainer(rules, [str(caught.value).split("write: ")[1]]).why(row).complete


def test_long_integers_are_never_rounded_across_a_cut():
    with pytest.raises(suffice.ConstraintError, match="more digits than a float holds"):
        suffice.Rules([("id == 9007199254740993", 1)])
    reason = suffice.Explainer(suffice.Rules([("id == 9007199254740992", 1)])).why([2.0**53])
    assert not reason.covers(pd.DataFrame({"id": [2**53 + 1]})).any()


def test_a_category_that_differs_only_in_case_is_refused_even_if_the_data_has_it():
    data = pd.DataFrame({"housing": ["owner", "Owner ", "tenant"]})
    explainer = suffice.Explainer(suffice.Rules([('housing == "owner"', 1)]), data=data)
    with pytest.raises(suffice.RowError, match="Did you mean 'owner'"):
        explainer.why(data.iloc[1])


def test_solvers_are_freed_without_the_collector(loans):
    explainer = suffice.Explainer(loans.model, loans.constraints, loans.data)
    gc.collect()
    gc.disable()
    try:
        before = sum(type(thing) is LinearSolver for thing in gc.get_objects())
        for number in range(5):
            explainer.why(loans.data.iloc[number])
        assert sum(type(thing) is LinearSolver for thing in gc.get_objects()) == before
    finally:
        gc.enable()


def test_the_space_counts_the_lines_that_the_user_wrote(loans):
    reason = suffice.Explainer(loans.model, loans.constraints).why(loans.data.iloc[0])
    assert f"meet {len(loans.constraints)} constraints" in reason.space
