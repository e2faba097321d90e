import json
from types import SimpleNamespace

import pandas as pd
import pytest
from reports import HOSTILE, read, write

import suffice


@pytest.fixture(scope="session")
def run(loans, loan_files, tmp_path_factory):
    """Forty applications, of which the third breaks a constraint. In a forged copy, the sixth has a false class."""
    from suffice.cli import main

    folder, model = tmp_path_factory.mktemp("report"), loan_files / "model.json"
    names = ["José Núñez", "Jose Nunez", "Søren", "=1+1", "+44", 'a "b",\nc', "Malek", *["Ann"] * 33]
    ids, sexes = [f"APP-{n:03}" for n in range(40)], (["Male", "Female", "Female"] * 14)[:40]
    rows = loans.data.head(40).assign(id=ids, sex=sexes, name=names)
    rows.loc[2, "age"] = 7
    rows.to_csv(folder / "rows.csv", index=False)
    given = "--constraints", loan_files / "loans.constraints", "--data", loan_files / "applications.csv"
    inputs = model, folder / "rows.csv", *given, "--labels=approved,refused", "--jobs=1"
    with pytest.raises(SystemExit, match="1"):
        main(["report", *map(str, inputs), "--protected=debt_ratio,sex", "--out", str(folder / "r.html")])
    results = folder / "r.html.jsonl"
    records = read(results)
    false = records[5] | {"prediction": {"approved": "refused", "refused": "approved"}[records[5]["prediction"]]}
    forged = write(folder / "forged.jsonl", [*records[:5], false, *records[6:]])
    suffice.verify(model, results, sample=2, n_jobs=1).save(folder / "verdict.json")
    suffice.verify(model, forged, sample=1, n_jobs=1).save(folder / "rejection.json")
    with pytest.raises(SystemExit, match="0"):
        main(["rulebook", *map(str, (model, *given, inputs[-2], "--max-rules=13", "--out", folder / "book.jsonl"))])
    return SimpleNamespace(
        model=model,
        inputs=inputs,
        rows=rows,
        results=results,
        records=records,
        verdict=folder / "verdict.json",
        forged=forged,
        rejection=folder / "rejection.json",
        book=folder / "book.jsonl",
    )


@pytest.fixture(scope="session")
def hostile():
    name, value = f"`{HOSTILE}`", json.dumps(HOSTILE)
    model = suffice.Rules([(f"{name} == {value} and x > 1", HOSTILE)], default="no")
    rows = pd.DataFrame({HOSTILE: [HOSTILE, "b", "b"], "x": [2, 0, -1], f"id{HOSTILE}": HOSTILE})
    return suffice.Explainer(model, [f"{name} is missing or x >= 0"], rows), rows
