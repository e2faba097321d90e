"""The commands for the questions give what the library gives."""

import json

import pytest

import suffice


@pytest.fixture(scope="module")
def explainer(loans):
    return suffice.Explainer(loans.model, loans.constraints, loans.data[:200], labels=loans.labels)


@pytest.fixture
def run(cli, loans, loan_files, tmp_path):
    loans.data[:200].to_csv(tmp_path / "rows.csv", index=False)
    files = loan_files / "model.json", tmp_path / "rows.csv", "--constraints", loan_files / "loans.constraints"
    return lambda command, *rest: cli(command, *files, "--data", files[1], "--labels", "approved,refused", *rest)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ("all-why --shortest-first --kind axpc --limit 2", {"shortest_first": True, "kind": "axpc", "limit": 2}),
        (
            "why-not --to refused --fixed income --only-rise age",
            {"to": "refused", "fixed": ["income"], "only_rise": ["age"]},
        ),
        ("why-not --distance scaled --scales income=10", {"distance": "scaled", "scales": {"income": 10}}),
        ("all-why-not --any-value --only-fall income", {"reportable": False, "only_fall": ["income"]}),
        ("relevance --kind axp", {"kind": "axp"}),
        ("protected --features age", {"features": ["age"]}),
    ],
)
def test_commands_about_a_row(run, explainer, loans, arguments, options):
    command, *rest = arguments.split()
    result = getattr(explainer, command.replace("-", "_"))(loans.data.iloc[0], **options)
    status, out, _ = run(command, *rest, "--row", 0, "--json")
    assert status == 0 and json.loads(out) == {"row": 0} | result.to_dict()
    assert {"prediction", "features", "complete"} <= json.loads(out).keys()
    assert run(command, *rest, "--row", 0)[1] == f"Row 0\n{result}\n\n"
    status, out, _ = run(command, *rest, "--row", 0, "--json", "--time-limit", 0)
    assert status == 1 and json.loads(out)["complete"] is False


def test_why_not_prints_that_a_change_is_impossible(run, loans):
    status, out, _ = run("why-not", "--row", 0, "--fixed", ",".join(loans.data), "--json")
    assert status == 0 and [json.loads(out)[key] for key in ("possible", "complete", "example")] == [False, True, None]
    assert "takes NAME=NUMBER" in run("why-not", "--row", 0, "--scales", "income")[2]


def test_commands_about_a_class(run, explainer):
    status, out, _ = run("why-class", "--class", "refused", "--against", "--limit", 2, "--json")
    assert status == 0 and json.loads(out) == explainer.why_not_class("refused", limit=2).to_dict()
    rule = run("why-class", "--class", "refused", "--limit", 1)[1].split(" -> ")[0]
    assert run("breaks", rule, json.loads(out)["counterexamples"][0]["rule"].split(" -> ")[0])[0] == 0
    status, out, _ = run("breaks", rule, "age > 30")
    assert status == 1 and "This row meets both" in out


def test_properties_of_a_file_of_reasons(run, tmp_path):
    path = tmp_path / "reasons.jsonl"
    path.write_text(run("all-why", "--row", 3, "--json")[1])
    assert run("properties", "--reasons", path)[0] == 0
    path.write_text(path.read_text() + '\n{"row": 7, "features": []}\n')
    status, out, _ = run("properties", "--reasons", path, "--json")
    assert status == 1 and ("non-triviality", [7]) in [
        (v["property"], v["rows"]) for v in json.loads(out)["violations"]
    ]
    path.write_text('{"row": 1}')
    assert "line 1: expected JSON" in run("properties", "--reasons", path)[2]
    path.write_text('{"row": "1", "features": []}')
    assert 'row is a whole number, not "1"' in run("properties", "--reasons", path)[2]
    path.write_text('{"row": 7.0, "features": []}')
    assert "Row 7: its reason is empty" in run("properties", "--reasons", path)[1]
