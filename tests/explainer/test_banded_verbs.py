"""The verbs, files and commands on bands, and `within`, against the library on every row of a grid."""

import itertools
import json
import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.tree import DecisionTreeRegressor
from support import full_lines

import suffice

GRID = pd.DataFrame(list(itertools.product(range(4), repeat=3)), columns=list("abc")).astype(float)
LINES = [f"0 <= {name} <= 3 and {name} is integer" for name in GRID]
AMOUNT = 1 + GRID.a * 3 + GRID.b * GRID.c + np.random.default_rng(0).random(len(GRID))
BAD = (AMOUNT + np.random.default_rng(1).normal(0, 4, len(GRID)) > 8).astype(int)
GRADES = np.array(["A", "B", "C"])
SET_UPS = {
    "trees": (xgboost.XGBClassifier(n_estimators=6, max_depth=2, n_jobs=1), BAD, [0.3, 0.7]),
    "linear": (LogisticRegression(), BAD, [0.3, 0.7]),
    "regressor": (lightgbm.LGBMRegressor(n_estimators=25, min_child_samples=5, n_jobs=1, verbose=-1), AMOUNT, [5, 9]),
    "log link": (PoissonRegressor(), AMOUNT, [5, 9]),
}


@pytest.fixture(scope="module", params=SET_UPS)
def graded(request):
    """A model, its explainer, and each row's grade by the library."""
    model, target, cuts = SET_UPS[request.param]
    model.fit(GRID, target)
    figures = model.predict_proba(GRID)[:, 1] if target is BAD else model.predict(GRID)
    explainer = suffice.Explainer(model, LINES, GRID, missing=False, bands=cuts, labels=GRADES.tolist())
    return model, explainer, GRADES[np.digitize(figures, cuts)]


def covered(reason):
    return np.asarray(reason.covers(GRID))


def test_reasons_and_changes_hold_on_every_row(graded):
    _, explainer, grades = graded
    for grade in GRADES:
        row = GRID[grades == grade].iloc[0]
        for reason in (explainer.why(row), explainer.why(row, smallest=True), *explainer.all_why(row)):
            assert reason.prediction == grade
            assert {*grades[covered(reason)]} == {grade}
        assert ("between the cuts of" in str(explainer.why(row).score)) == (grade == "B")
        assert explainer.notice(row).prediction == grade
        for other in sorted({*GRADES.tolist()} - {grade}):
            change = explainer.why_not(row, to=other)
            [at] = np.flatnonzero(GRID.eq(pd.Series(dict(change.example))).all(axis=1))
            assert grades[at] == other
            assert len(change.features) == GRID[grades == other].ne(row).sum(axis=1).min()


def test_a_rulebook_is_right_and_is_verified(graded, tmp_path):
    model, explainer, grades = graded
    book = pickle.loads(pickle.dumps(explainer)).rulebook(max_rules=5)
    for rule in book.rules:
        assert {*grades[covered(rule)]} == {rule.prediction}
    book.save(tmp_path / "book.jsonl")
    assert (suffice.Rulebook.load(tmp_path / "book.jsonl").match(GRID) == book.match(GRID)).all()
    verdict = suffice.verify(model, tmp_path / "book.jsonl", n_jobs=1)
    assert verdict
    assert verdict.methods["certificate"] == len(book.rules) == 5


@pytest.mark.parametrize(("text", "stray"), [("2 <= x <= 3", 3), ("1 <= x <= 2", 1)])
def test_verify_refutes_a_rule_that_crosses_either_cut(text, stray, tmp_path):
    frame = pd.DataFrame({"x": [0, 1, 2, 3, 4]})
    model = DecisionTreeRegressor().fit(frame, frame.x)
    explainer = suffice.Explainer(model, ["x is integer"], missing=False, bands=[2, 3])
    explainer.why_to_file(frame[2:3], path := tmp_path / "results.jsonl", n_jobs=1)
    assert suffice.verify(model, path, n_jobs=1)
    [record] = full_lines(path)
    [condition] = record["conditions"]
    condition["text"] = text
    record["rule"] = f"{condition['text']} -> 1"
    path.write_text(json.dumps(record) + "\n")
    [(_, fault)] = suffice.verify(model, path, n_jobs=1).faults
    assert f"x = {stray}" in fault


@pytest.mark.parametrize("name", ["trees", "regressor"])
def test_the_commands_take_bands(name, cli, tmp_path):
    model, target, cuts = SET_UPS[name]
    model.fit(GRID, target)
    saved, rows, results = tmp_path / "model.json", tmp_path / "rows.csv", tmp_path / "report.html.jsonl"
    getattr(model, "booster_", model).save_model(saved)
    GRID[::9].to_csv(rows, index=False)
    bands = "--bands", ",".join(map(str, cuts)), "--labels", "A,B,C"
    status, _, errors = cli(
        "report", saved, rows, "--data", rows, *bands, "--jobs", 1, "--out", tmp_path / "report.html"
    )
    assert status == 0, errors
    assert f"A, B, C, cut at {float(cuts[0])}, {float(cuts[1])}" in (tmp_path / "report.html").read_text()
    status, out, _ = cli("verify", saved, results, "--jobs", 1)
    assert (status, "in bands cut at" in out) == (0, True)
    assert "cannot be saved" in cli("verify", saved, results, "--save-proofs", tmp_path / "proofs")[2]
    results.write_text(results.read_text().replace(f'"bands": [{float(cuts[0])}', '"bands": [0.01'))
    assert cli("verify", saved, results, "--jobs", 1)[0] != 0
    assert "--bands takes numbers" in cli("why", saved, rows, "--bands", "low,high")[2]


@pytest.mark.parametrize(
    "model", [xgboost.XGBRegressor(n_estimators=5, max_depth=2, n_jobs=1), PoissonRegressor(), DecisionTreeRegressor()]
)
def test_within_keeps_the_output_close(model):
    outputs = model.fit(GRID, AMOUNT.round()).predict(GRID).astype(float)
    explainer = suffice.Explainer(model, LINES, GRID, missing=False)
    for at, within in [(0, 6), (30, 2), (63, 3)]:
        reason, close = explainer.why(GRID.iloc[at], within=within), abs(outputs - outputs[at]) <= within
        assert covered(reason)[at]
        assert close[covered(reason)].all()
        assert reason.prediction.startswith(f"within {within} of ")
        for witness in reason.witnesses.values():
            assert abs(model.predict(pd.DataFrame([witness]))[0] - outputs[at]) > within
    with pytest.raises(suffice.ModelError, match="bands="):
        explainer.why_not(GRID.iloc[0])
    with pytest.raises(suffice.SufficeError, match="positive number"):
        explainer.why(GRID.iloc[0], within=-1)


def test_within_is_not_for_classes(graded):
    with pytest.raises(suffice.SufficeError, match="regressor without bands"):
        graded[1].why(GRID.iloc[0], within=1)
