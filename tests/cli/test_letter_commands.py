"""The options for changes, notices and protected features give what the library gives."""

import json

import pandas as pd
import pytest

import suffice


@pytest.fixture(scope="module")
def explainer(loans):
    return suffice.Explainer(loans.model, loans.constraints, loans.data[:40], labels=loans.labels)


@pytest.fixture
def run(cli, loans, loan_files, tmp_path):
    loans.data[:40].to_csv(tmp_path / "rows.csv", index=False)
    files = loan_files / "model.json", tmp_path / "rows.csv", "--constraints", loan_files / "loans.constraints"
    return lambda command, *rest: cli(command, *files, "--data", files[1], "--labels", "approved,refused", *rest)


@pytest.mark.parametrize("command", ["why-not", "all-why-not"])
def test_changes(run, explainer, loans, command):
    homes = sorted(loans.data.housing.unique())
    found = getattr(explainer, command.replace("-", "_"))(
        loans.data.iloc[5],
        change=["income", "debt_ratio", "housing"],
        limits={"income": (None, 60000), "debt_ratio": {0.2, 0.4}, "housing": tuple(homes[:2])},
        steps={"income": 5000},
        orders={"housing": homes},
        only_rise="housing",
        margin=0.1,
        distance="scaled",
    ).to_dict()
    limits = f"income=:60000,debt_ratio=0.2|0.4,housing={homes[0]}:{homes[1]}"
    status, out, _ = run(
        command, "--row", 5, "--json", "--change", "income,debt_ratio,housing", "--limits", limits, "--margin", 0.1,
        "--steps", "income=5000", "--orders", f"housing={'|'.join(homes)}", "--only-rise", "housing",
        "--distance", "scaled",
    )  # fmt: skip
    assert status == 0 and json.loads(out) == {"row": 5} | found and "income" in found["features"]


@pytest.mark.parametrize(
    ("limits", "message"), [("income", "NAME=VALUES"), ("income=a:b", "needs (low, high)"), ("incme=1:2", "'income'")]
)
def test_bad_limits(run, limits, message):
    status, _, err = run("why-not", "--row", 5, "--limits", limits)
    assert status == 2 and message in err


def test_notices_take_their_wording_from_a_file(run, explainer, loans, tmp_path):
    (path := tmp_path / "words.toml").write_text('barred = ["age"]\n[names]\nincome = "Income"\n')
    expected = explainer.notice(loans.data.iloc[5], names={"income": "Income"}, barred=["age", "tenure"])
    assert run("notice", "--row", 5, "--wording", path, "--barred", "tenure")[1] == f"Row 5\n{expected}\n\n"
    assert run("why", "--row", 5, "--wording", path, "--barred", "tenure", "--out", tmp_path / "r.csv")[0] == 0
    assert pd.read_csv(tmp_path / "r.csv").reason_1[0] == expected.reasons[0].text and "Income" in expected.letter
    for text, message in (("[name]", "Did you mean 'names'"), ("=", "as TOML")):
        path.write_text(text)
        status, _, err = run("notice", "--wording", path)
        assert status == 2 and message in err


def test_both_commands_count_verdicts_and_rates(run, explainer, loans):
    counts = str(explainer.why_many(loans.data[:40], 1, protected="housing").groups)
    assert "for 40 rows" in counts and run("protected", "--features", "housing")[1].endswith(f"{counts}\n")
    assert counts in run("why", "--protected", "housing", "--jobs", 1)[2]
