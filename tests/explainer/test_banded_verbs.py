"""The verbs, files and commands on bands, and `within`, against the library on every row of a grid."""

import hashlib
import itertools
import json
import os
import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.tree import DecisionTreeRegressor
from support import full_lines, json_lines

import suffice
from suffice.verification import checker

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


def test_a_rulebook_is_right_and_is_verified(graded, tmp_path, capsys):
    model, explainer, grades = graded
    book = pickle.loads(pickle.dumps(explainer)).rulebook(max_rules=5)
    for rule in book.rules:
        assert {*grades[covered(rule)]} == {rule.prediction}
    book.save(tmp_path / "book.jsonl")
    assert (suffice.Rulebook.load(tmp_path / "book.jsonl").match(GRID) == book.match(GRID)).all()
    verdict = suffice.verify(model, tmp_path / "book.jsonl", n_jobs=1, save_proofs=(folder := tmp_path / "proofs"))
    assert verdict
    assert verdict.methods["certificate"] == len(book.rules) == 5
    assert checker.main([str(folder)]) == 0
    proved = [line for line in capsys.readouterr().out.splitlines() if line.startswith("Proved")]
    assert [line[-2] for line in proved] == [rule.prediction for rule in book.rules]
    claims = json_lines((folder / "claims.jsonl").read_text())
    for claim, shift in itertools.product(claims, (1, 2)):
        forged = [own | {"class": (own["class"] + shift) % 3} if own is claim else own for own in claims]
        (folder / "claims.jsonl").write_text("".join(json.dumps(own) + "\n" for own in forged))
        assert checker.main([str(folder)]) == 2


@pytest.mark.parametrize("cut", [0, 1])
def test_a_saved_proof_of_a_middle_band_rests_on_both_cuts(cut, tmp_path, capsys):
    frame, folder = pd.DataFrame({"x": [0, 1, 2, 3, 4]}), tmp_path / "proofs"
    model = DecisionTreeRegressor().fit(frame, frame.x)
    suffice.Explainer(model, missing=False, bands=[1.5, 2.5]).why_to_file(frame[2:3], tmp_path / "r.jsonl", n_jobs=1)
    assert suffice.verify(model, tmp_path / "r.jsonl", n_jobs=1, save_proofs=folder)
    assert checker.main([str(folder)]) == 0
    assert "Cut: 1 starts at 1.5" in capsys.readouterr().out
    stated, about = (json.loads((folder / name).read_text()) for name in ("model.json", "about.json"))
    stated["cuts"][cut] = stated["cuts"][1 - cut]
    (folder / "model.json").write_text(text := json.dumps(stated))
    (folder / "about.json").write_text(json.dumps(about | {"model_sha256": hashlib.sha256(text.encode()).hexdigest()}))
    assert checker.main([str(folder)]) == 2
    assert "Refused: claim 1" in capsys.readouterr().out


def test_a_change_keeps_its_margin_from_the_other_bands(graded):
    model, explainer, grades = graded
    cuts = explainer.problem.model.bands.cuts
    figures, margin = model.predict(GRID) if cuts[0] > 1 else model.predict_proba(GRID)[:, 1], (cuts[1] - cuts[0]) / 4
    inside = {"A": figures < cuts[0] - margin, "C": figures >= cuts[1] + margin}
    inside["B"] = (figures >= cuts[0] + margin) & (figures < cuts[1] - margin)
    for grade, to in (("A", "B"), ("C", "B"), ("B", None)):
        row, wanted = GRID[grades == grade].iloc[0], inside[to] if to else inside["A"] | inside["C"]
        change = explainer.why_not(row, to=to, margin=margin, distance="scaled", scales=dict.fromkeys(GRID, 1))
        [at] = np.flatnonzero(GRID.eq(pd.Series(dict(change.example))).all(axis=1))
        assert wanted[at] and change.outcome == grades[at] and "by a margin of" in change.space
        assert change.scaled_distance == (GRID[wanted] - row).abs().sum(axis=1).min()
        assert change.score.cut in cuts and change.score.value == pytest.approx(figures[at])
    with pytest.raises(suffice.SufficeError, match="smaller margin"):
        explainer.why_not(row, to="B", margin=margin * 2.1)


def test_a_margin_may_pass_over_a_whole_band():
    frame = pd.DataFrame({"x": range(9)})
    model = DecisionTreeRegressor().fit(frame, frame.x)
    explainer = suffice.Explainer(model, ["x is integer"], frame, bands=[1, 4, 5, 6], labels=list("ABCDE"))
    change = explainer.why_not({"x": 3}, margin=2)
    assert (change.changes, change.outcome, change.prediction) == ({"x": 6}, "E", "B")
    assert explainer.why_not({"x": 3}, to=["A", "C", "D"], margin=0.9).changes == {"x": 5}
    assert explainer.why_not({"x": 4}, to="E", margin=2.5) is None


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
    status, out, errors = cli("why-not", saved, rows, *bands, "--row", 0, "--to", "C", "--margin", 0.05, "--json")
    found = json.loads(out)
    assert (status, found["outcome"]) == (0, "C") and found["score"]["value"] >= cuts[1] + 0.05, errors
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


def test_the_command_takes_within(cli, tmp_path):
    model, saved, rows = SET_UPS["regressor"][0].fit(GRID, AMOUNT), tmp_path / "model.txt", tmp_path / "rows.csv"
    model.booster_.save_model(saved)
    rows.write_text("a,b,c\n0,1,2\n3,x,3\n3,3,3\n")
    status, out, _ = cli("why", saved, rows, "--within", 2, "--json")
    first, bad, last = json_lines(out)
    assert (status, bad["row"], "error" in bad) == (1, 1, True)
    for record, values in ((first, [0, 1, 2]), (last, [3, 3, 3])):
        [own], inside = model.predict(pd.DataFrame([values], columns=GRID.columns)), GRID
        for test in record["conditions"]:
            inside = inside[inside[test["feature"]].between(float(test["low"]), float(test["high"]))]
        assert record["prediction"] == f"within 2 of {own}" and abs(model.predict(inside) - own).max() <= 2
        assert (abs(model.predict(pd.DataFrame(record["witnesses"].values())) - own) > 2).all()
    status, out, _ = cli("why", saved, rows, "--within", 2, "--row", 0)
    assert status == 0 and first["prediction"] in out
    for more, fault in [
        (["--out", tmp_path / "r.jsonl"], "with --json"),
        (["--bands", 3, "--why-not"], "not go with --bands, --why-not"),
    ]:
        status, _, errors = cli("why", saved, rows, "--within", 2, *more)
        assert status == 2 and fault in errors
    assert "positive number" in cli("why", saved, rows, "--within", 0)[2]
    SET_UPS["trees"][0].fit(GRID, BAD).save_model(saved := tmp_path / "model.json")
    assert "is for a regressor" in cli("why", saved, rows, "--within", 2)[2]


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs pipes with names")
def test_a_margin_and_within_read_their_inputs_once(cli, tmp_path):
    def piped(path):
        reader, writer = os.pipe()
        os.write(writer, path.read_bytes())
        os.close(writer)
        readers.append(reader)
        return f"/dev/fd/{reader}"

    readers, (saved, rows, lines) = [], (tmp_path / name for name in ("model.json", "rows.csv", "lines.txt"))
    xgboost.XGBRegressor(n_estimators=9, max_depth=2, n_jobs=1).fit(GRID, AMOUNT).save_model(saved)
    rows.write_text("a,b,c\n0,1,2\n")
    lines.write_text("a <= 0\n")
    for verb, *more in (["why", "--within", 2], ["why-not", "--bands", 5, "--margin", 0.5]):
        found = cli(verb, saved, piped(rows), "--constraints", piped(lines), *more)
        assert found == cli(verb, saved, rows, "--constraints", lines, *more) and "meet 1 constraint" in found[1]
    SET_UPS["trees"][0].fit(GRID, BAD).save_model(saved)
    assert "is a pipe" in cli("why-not", piped(saved), rows, "--margin", 0.1)[2]
    for reader in readers:
        os.close(reader)


def test_within_is_not_for_classes(graded):
    with pytest.raises(suffice.SufficeError, match="regressor without bands"):
        graded[1].why(GRID.iloc[0], within=1)
