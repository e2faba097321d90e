"""Changes in which a column follows its parts, against brute force and `predict` with pandas' own arithmetic."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import suffice
from suffice import Explainer, SufficeError
from suffice.constraints.parser import read_constraints

FORMULAS = {
    "a / b": lambda f: f.a / f.b,
    "round(a / b, 1)": lambda f: (f.a / f.b).round(1),
    "a * b": lambda f: f.a * f.b,
    "a - b": lambda f: f.a - f.b,
    "(a + c) / (b - 2)": lambda f: (f.a + f.c) / (f.b - 2),
}
GRID = pd.DataFrame(itertools.product(range(-2, 7), range(7), range(3)), columns=list("abc"), dtype=float)
DOMAINS = ["a is integer", "-2 <= a <= 6", "b is integer", "0 <= b <= 6", "c in {0, 1, 2}", "-9 <= d <= 30"]
DTI = "dti := debt / income"


def tree():
    return DecisionTreeClassifier(max_depth=5, random_state=0)


def boosted():
    return LGBMClassifier(n_estimators=15, num_leaves=6, min_child_samples=5, n_jobs=1, verbose=-1)


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("make", [tree, boosted, LogisticRegression])
def test_changes_agree_with_brute_force(formula, make):
    rows = GRID.assign(d=FORMULAS[formula]).query("-9 <= d <= 30").reset_index(drop=True)
    noise = np.random.default_rng(0).normal(size=len(rows))
    score = rows.d / rows.d.std() + 0.2 * rows.c - 0.1 * rows.b + 0.3 * noise
    model = make().fit(rows, score > score.quantile(0.7))
    labels, explainer = model.predict(rows), Explainer(model, [*DOMAINS, f"d := {formula}"])
    scales = dict.fromkeys("abc", 1)
    for number, fixed in zip(range(3, len(rows), 29), itertools.cycle([[], ["a"], ["b", "c"], ["a", "b"]])):
        row = rows.iloc[number]
        gaps = (rows - row)[list("abc")].abs()
        allowed = (gaps[fixed] == 0).all(axis=1)
        gaps = gaps[allowed & (labels != labels[number])]
        fewest, nearest = (explainer.why_not(row, fixed=fixed, distance=d, scales=scales) for d in ("count", "scaled"))
        listed = {frozenset(change.features) for change in explainer.all_why_not(row, fixed=fixed)}
        sets = {frozenset(gaps.columns[moved]) for moved in (gaps > 0).to_numpy()}
        assert listed == {one for one in sets if not any(other < one for other in sets)}
        if gaps.empty:
            assert fewest is nearest is None
            continue
        assert fewest.optimal
        assert len(fewest.features) == min(map(len, sets))
        assert nearest.optimal
        assert nearest.scaled_distance == gaps.sum(axis=1).min()
        for change in (fewest, nearest):
            assert (rows == pd.Series(change.example)).all(axis=1).any()
            inside = GRID
            for name in "abc":
                span = change.ranges.get(name, [row[name]])
                inside = inside[inside[name].isin(span) if isinstance(span, list) else inside[name].between(*span)]
            inside = inside.assign(d=FORMULAS[formula])
            assert inside.d.between(-9, 30).all()
            assert (model.predict(inside) != labels[number]).all()


def loans(digits=None):
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"debt": random.uniform(0, 4e4, 600).round(2), "income": random.uniform(1e4, 9e4, 600) // 1})
    frame = recomputed(frame.assign(age=random.integers(20, 70, 600).astype(float)), digits)
    return frame, frame.dti - frame.age / 200 + random.normal(0, 0.1, 600) > 0.3


def recomputed(frame, digits=None):
    ratio = frame.debt / frame.income
    return frame.assign(dti=ratio if digits is None else ratio.round(digits))


@pytest.mark.parametrize(
    ("make", "digits", "hidden"),
    [(boosted, None, []), (boosted, 2, []), (tree, 2, ["debt"]), (lambda: LogisticRegression(max_iter=999), None, [])],
)
def test_both_ends_of_every_range_give_the_outcome(make, digits, hidden):
    frame, refused = loans(digits)
    model = make().fit(frame.drop(columns=hidden), refused)
    lines = [DTI if digits is None else "dti := round(debt / income, 2)"]
    lines += ["0 <= debt <= 1e5", "0 <= income <= 1e6", "0 <= dti <= 10"] * isinstance(model, LogisticRegression)
    explainer = Explainer(model, lines, frame)
    for number, distance in itertools.product(range(4), ("count", "scaled")):
        row = frame.iloc[number]
        change = explainer.why_not(row, fixed=["age"], distance=distance)
        assert change.optimal
        assert change.advice.endswith("dti recomputed")
        ends = [
            [far if end is None else end for end, far in zip(span, (-1e12, 1e12), strict=True)] + [change.changes[name]]
            for name, span in change.ranges.items()
        ]
        trials = [{**row, **dict(zip(change.ranges, values, strict=True))} for values in itertools.product(*ends)]
        trials = recomputed(pd.DataFrame(trials), digits)
        assert np.isfinite(trials.dti).all()
        assert trials.iloc[-1].to_dict() == change.example
        assert change.derived == {"dti": trials.dti.iloc[-1]}
        trials = trials.drop(columns=hidden)
        assert (model.predict(trials) == change.outcome).all()
        assert change.score.value == pytest.approx(model.predict_proba(trials)[-1, int(change.score.label)])


@pytest.mark.parametrize("digits", [None, 2])
def test_no_row_of_a_fine_grid_is_nearer(digits):
    frame, refused = loans(digits)
    model = boosted().fit(frame, refused)
    explainer = Explainer(model, [DTI if digits is None else "dti := round(debt / income, 2)"], frame)
    limits = {"debt": (1e3, 39e3), "income": (11e3, 89e3)}
    grid = pd.DataFrame(itertools.product(*(np.linspace(*ends, 201) for ends in limits.values())), columns=list(limits))
    for _, row in frame.head(5).iterrows():
        change = explainer.why_not(row, fixed="age", limits=limits, distance="scaled", scales={"debt": 1, "income": 2})
        rows = recomputed(grid.assign(age=row.age), digits)
        gaps = (rows - row)[model.predict(rows) == change.outcome].abs()
        assert change.optimal
        assert change.scaled_distance <= (gaps.debt + gaps.income / 2).min() * 1.002


@pytest.fixture(scope="module")
def lender():
    frame, refused = loans()
    return boosted().fit(frame, refused), frame


def test_a_definition_leaves_reasons_alone(lender):
    model, frame = lender
    plain, derived = (Explainer(model, lines, frame).why(frame.iloc[0]) for lines in ([], [DTI]))
    assert str(plain) == str(derived)


@pytest.mark.parametrize(("income", "dti"), [(np.nan, np.nan), (0.0, np.inf), (0.0, 3.0)])
def test_a_row_with_no_ratio_of_its_own(lender, income, dti):
    model, frame = lender
    explainer, row = Explainer(model, [DTI], frame), {"debt": 2e4, "income": income, "age": 30.0, "dti": dti}
    assert explainer.why_not(row, change=["debt"]) is None
    change = explainer.why_not(row, change=["income"])
    assert change.derived == {"dti": 2e4 / change.changes["income"]}
    assert len(set(model.predict(pd.DataFrame([row, change.example])))) == 2


@pytest.mark.parametrize(
    ("lines", "options", "words"),
    [
        (["dti <= age"], {}, "ties to another"),
        ([], {"limits": {"dti": (0, 1)}}, "Name its parts"),
        ([], {"only_fall": ["dti"]}, "Name its parts"),
        ([], {"change": ["dti"]}, "Name its parts"),
        ([], {"fixed": ["dti", "debt"]}, "To hold it"),
        (["age := debt + income"], {}, "does not follow"),
    ],
)
def test_what_cannot_be_proved_is_refused(lender, lines, options, words):
    model, frame = lender
    with pytest.raises(SufficeError, match=words):
        Explainer(model, [DTI, *lines], frame).why_not(frame.iloc[0], **options)


def homes():
    frame = pd.DataFrame(itertools.product((0, 1), range(1, 100)), columns=["home_own", "income"])
    frame = frame.assign(home_rent=1 - frame.home_own)
    return tree().fit(frame, frame.income - 30 * frame.home_rent > 40), ["home_rent := 1 - home_own"], frame


def test_a_part_may_be_named_when_its_derived_column_is_a_dummy_beside_it():
    explainer, row = Explainer(*homes()), {"home_own": 0, "income": 50, "home_rent": 1}
    change = explainer.why_not(row, change=["home_own"], limits={"home_own": {0, 1}}, reportable=False)
    assert (change.changes, change.derived) == ({"home_own": 1}, {"home_rent": 0})


def test_a_derived_dummy_follows_its_part_and_is_in_no_group():
    change = Explainer(*homes()).why_not({"home_own": 0, "income": 50, "home_rent": 1}, fixed=["income"])
    assert (change.changes, change.derived, change.typical) == ({"home_own": 1}, {"home_rent": 0}, True)


def test_nothing_rests_on_the_datas_bounds_or_on_a_column_held_still(lender):
    model, frame = lender
    linear = LogisticRegression(max_iter=999).fit(frame, frame.dti > 0.5)
    with pytest.raises(SufficeError, match="need bounds"):
        Explainer(linear, [DTI], frame).why_not(frame.iloc[0])
    with pytest.raises(SufficeError, match="protected too"):
        Explainer(model, [DTI], frame).protected(frame.iloc[0], ["income"])


@pytest.mark.parametrize(
    "lines",
    [["a := a + b"], ["a := b", "a := c"], ["a := b", "c := a"], ["a := 1"], ["a := b / 0"], ["a := log(b)"],
     ["a := round(b, 1.5)"], ["a + b := c"], ["a := " + "b + " * 5000 + "b"]],
)  # fmt: skip
def test_bad_definitions(lines):
    with pytest.raises(suffice.ConstraintError):
        read_constraints(lines)


def test_verify_holds_changes_to_their_definitions(lender, tmp_path):
    model, frame = lender
    explainer, rows, path = Explainer(model, [DTI], frame), frame.head(3).copy(), tmp_path / "run.jsonl"
    rows.loc[2, "dti"] += 1
    explainer.why_to_file(rows, path, 1, why_not=True, change=["debt", "income"])
    found = suffice.verify(model, path, [DTI], n_jobs=1)
    assert (found.holds, found.checked["changes"], found.checked["refusals"]) == (True, 2, 1)
    assert suffice.verify(model, path, ["dti := income / debt"], n_jobs=1).holds is False
    lines = path.read_text().splitlines()
    record = json.loads(lines[0])
    for key in ("example", "derived"):
        record["why_not"][key]["dti"] += 1e-6
    path.write_text("\n".join([json.dumps(record), *lines[1:], ""]))
    assert "does not follow its parts" in str(suffice.verify(model, path, n_jobs=1))


def called_impossible(path):
    """The file, with every why-not said to be impossible, as one of them truly is."""
    records = [json.loads(line) for line in path.read_text().splitlines()]
    impossible = next(record["why_not"] for record in records if record["why_not"]["possible"] is False)
    path.write_text("".join(json.dumps(record | {"why_not": impossible}) + "\n" for record in records))
    return [record["row"] for record in records if record["why_not"]["possible"]]


def test_verify_proves_what_rests_on_a_definition(tmp_path):
    frame, _ = loans()
    model, path = tree().fit(frame, frame.dti > 0.5), tmp_path / "r.jsonl"
    rows = recomputed(frame.head(4).assign(debt=[0.0, 1e-3, np.nan, 0.0], income=[5e4, 5e4, 5e4, np.nan]))
    Explainer(model, [DTI], frame).why_to_file(rows, path, 1, why_not=True, fixed=["debt"])
    found = suffice.verify(model, path, n_jobs=1, save_proofs=tmp_path / "proofs")
    assert found.holds and found.checked["impossible"] >= 2 and "rests on a derived column" in str(found), found
    forged, found = called_impossible(path), suffice.verify(model, path, n_jobs=1)
    assert 1 in forged and [row for row, _ in found.faults] == forged and not found.undecided, found


@pytest.mark.parametrize(("formula", "make"), list(zip(FORMULAS, itertools.cycle([tree, LogisticRegression]))))
def test_verify_judges_impossible_changes_as_by_brute_force(formula, make, tmp_path):
    rows = GRID.assign(d=FORMULAS[formula]).query("-9 <= d <= 30").reset_index(drop=True)
    model, path = make().fit(rows, rows.d + rows.c / 2 > (rows.d + rows.c / 2).quantile(0.85)), tmp_path / "r.jsonl"
    fixed = ["a"] if "c" in formula else ["a", "c"]
    stuck = pd.Series(model.predict(rows)).groupby([rows[name] for name in fixed]).transform("nunique") == 1
    chosen = pd.concat([rows[stuck].sample(3, random_state=0), rows[~stuck].sample(3, random_state=0)])
    Explainer(model, [*DOMAINS, f"d := {formula}"]).why_to_file(chosen, path, 1, why_not=True, fixed=fixed)
    assert called_impossible(path) == [3, 4, 5]
    found = suffice.verify(model, path, n_jobs=1)
    assert [row for row, _ in found.faults] == [3, 4, 5] and found.checked["impossible"] == 3, found
    assert any("derived column" in cause for cause in found.uncertified)


def test_a_file_cannot_freeze_a_derived_column_by_calling_its_part_text(tmp_path):
    frame, _ = loans()
    model, path = tree().fit(frame[["dti"]], frame.dti > 0.5), tmp_path / "r.jsonl"
    rows = recomputed(frame.head(2).assign(debt=[0.0, 1.0]))
    Explainer(model, [DTI], frame).why_to_file(rows, path, 1, why_not=True, fixed=["debt"])
    assert called_impossible(path) == [1]
    first, second = map(json.loads, path.read_text().splitlines())
    next(own for own in first["run"]["features"] if own["name"] == "income")["values"] = ["none"]
    path.write_text(f"{json.dumps(first)}\n{json.dumps(second)}\n")
    found = suffice.verify(model, path, n_jobs=1)
    assert not found and not found.checked["impossible"], found
