import json

import pytest
from support import shared

import suffice


@pytest.fixture
def files(loan_files):
    return [
        loan_files / "model.json",
        loan_files / "applications.csv",
        "--constraints",
        loan_files / "loans.constraints",
    ]


def test_why_on_a_published_model_takes_names_from_the_table(cli):
    folder = shared("boosted/wdbc")
    status, out, _ = cli("why", folder / "model.json", folder / "instances.csv", "--row", 0)
    assert status == 0 and "Feat23 <= " in out and "Proved: every row" in out and "Space: all rows" in out


def test_why_prints_one_object_a_row_equal_to_the_librarys_answer(cli, files, loans, tmp_path):
    loans.data.head(5).assign(id=list("abcde")).iloc[:, ::-1].to_csv(tmp_path / "few.csv", index=False)
    status, out, _ = cli("why", files[0], tmp_path / "few.csv", *files[2:], "--data", files[1], "--json")
    explainer = suffice.Explainer(loans.model, loans.constraints, loans.data)
    for number, line in zip(range(5), out.splitlines(), strict=True):
        expected = {"row": number} | explainer.why(loans.data.iloc[number]).to_dict()
        assert json.loads(line).items() >= expected.items()
    assert status == 0


def test_check_shows_a_counterexample_or_a_better_reason(cli, files):
    features = json.loads(cli("why", *files, "--row=34", "--json")[1])["features"]
    status, out, _ = cli("check", *files, "--row=34", "--features", ", ".join(features))
    assert status == 0 and "Holds (pcpi)" in out
    status, out, _ = cli("check", *files, "--row=34", "--features", ",".join([*features, "mortgage"]), "--json")
    assert status == 1 and set(json.loads(out)["better"]["features"]) < {*features, "mortgage"}
    status, out, _ = cli("check", *files, "--row=34", "--features=age", "--labels=approved,refused")
    assert status == 1 and "do not force refused.\nIt gets approved with " in out


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--row=2000"], "no row 2000: the table has 2,000 rows"),
        (["--row=0", "--kind=best"], "no kind 'best'"),
        (["--row=0", "--data=absent.csv"], "absent.csv"),
        (["--row=0", "--order=incom"], "Did you mean 'income'"),
    ],
)
def test_errors_are_one_message_on_standard_error(cli, files, extra, message):
    status, out, err = cli("why", *files, *extra)
    assert status == 2 and not out and message in err and "Traceback" not in err


def test_the_demo_shows_a_condition_that_the_constraints_remove(cli, tmp_path):
    status, out, _ = cli("demo", "--save", tmp_path)
    before, after = out.split("Under these constraints, the reason does without ")
    dropped = after.split(":")[0]
    assert status == 0 and "synthetic" in before and dropped
    assert dropped in before.split("minimal reason is:")[1].split("->")[0]
    assert dropped not in after.split(":", 1)[1].split("->")[0]
    (tmp_path / "model.json").write_text("mine")
    assert cli("demo", "--save", tmp_path)[0] == 2 and (tmp_path / "model.json").read_text() == "mine"
