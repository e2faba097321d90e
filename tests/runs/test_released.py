"""What users stored with a release opens whole."""

import json
import pickle

import pandas as pd
import pytest
from stored import BUILT, FILES, FOLDER, table

import suffice

CONSTRAINTS = FOLDER / "table.constraints"
PREDICTED = {
    "list": "011111111000000001001001100100011010100101111000100010001000",
    "set": "001111111000100000001001100100011010111111111000100110001000",
    "tree": "011111111000000001001001100100011010100101111000100010001000",
    "rules": "100110001000000101000000000000010000000101101100000010110000",
}


@pytest.mark.parametrize("origin", ["file", "memory"])
@pytest.mark.parametrize("family", [*FILES, *BUILT])
def test_results_verify_report_and_export(family, origin, tmp_path, cli):
    model = FOLDER / FILES[family] if family in FILES else BUILT[family]()
    results = FOLDER / f"{family}-{origin}.jsonl"
    found = suffice.verify(model, results, CONSTRAINTS, rows=pd.read_csv(FOLDER / "rows.csv"), n_jobs=1)
    assert found.holds and found.checked["sufficient"] == 3, found
    certified = family in ("xgboost", "lightgbm", "catboost", "tree", "linear")
    assert found.methods.keys() == {"certificate" if certified else "solver"}, found

    summary = suffice.write_report(results, tmp_path / "report.html")
    assert (summary.rows, summary.refused, summary.absent) == (4, 1, 0)
    assert cli("export", results, tmp_path / "flat.csv")[0] == 0
    rules = [json.loads(line).get("rule", "") for line in results.read_text().splitlines()]
    assert pd.read_csv(tmp_path / "flat.csv").rule.fillna("").tolist() == rules


@pytest.mark.parametrize("name", PREDICTED)
def test_pickled_models(name):
    model, (frame, _) = pickle.loads((FOLDER / f"{name}.pickle").read_bytes()), table()
    assert "".join(map(str, model.predict(frame))) == PREDICTED[name]
    assert suffice.Explainer(model, CONSTRAINTS, frame).why(frame.iloc[1]).prediction == int(PREDICTED[name][1])


def test_a_learned_model_as_text(tmp_path):
    model = suffice.DecisionListClassifier.load(FOLDER / "list.txt")
    assert "".join(map(str, model.predict(table()[0]))) == PREDICTED["list"]
    model.save(tmp_path / "again.txt")
    assert (tmp_path / "again.txt").read_text() == (FOLDER / "list.txt").read_text()
