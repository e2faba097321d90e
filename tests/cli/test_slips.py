"""Slips that users make are named, and never give a quiet wrong answer."""

import json

import numpy as np
import pandas as pd
import pytest
import xgboost

import suffice


@pytest.fixture(scope="module")
def explainer(loans):
    return suffice.Explainer(loans.model, loans.constraints, loans.data, labels=loans.labels)


@pytest.fixture
def few(loans, loan_files, tmp_path):
    loans.data.head(40).to_csv(tmp_path / "few.csv", index=False)
    return loan_files / "model.json", tmp_path / "few.csv"


def test_labels_cannot_swap_the_models_own_classes():
    model = suffice.Rules([("debt > 1", "bad")], default="good")
    own = list(suffice.Explainer(model).classes)
    with pytest.raises(suffice.SufficeError, match="would call the class"):
        suffice.Explainer(model, labels=[name.title() for name in own[::-1]])
    assert suffice.Explainer(model, labels={"good": "yes", "bad": "no"}).why({"debt": 2}).prediction == "no"


def test_a_table_in_place_of_the_constraints(loans):
    for table in (loans.data, np.zeros((2, 2))):
        with pytest.raises(suffice.ConstraintError, match="as data="):
            suffice.Explainer(loans.model, table)


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("mortgage => age > 20", "Write -> for"),
        ("mortgage AND age > 20", "lower case"),
        ("if mortgage then age > 20", "a -> b"),
        ("housing == owner", 'write "owner"'),
        ("age = 20", "Write =="),
    ],
)
def test_habits_of_other_languages_in_a_constraint(loans, line, hint):
    with pytest.raises(suffice.ConstraintError, match=hint):
        suffice.Explainer(loans.model, [line], loans.data)


@pytest.mark.parametrize("ending", ["1", "7", "refsed", '"x"'])
def test_a_rule_that_ends_in_an_unknown_class(explainer, loans, ending):
    with pytest.raises(suffice.SufficeError, match=r"ends in the class.*'refused'"):
        explainer.audit(loans.data.iloc[5], f"income <= 30000 -> {ending}")


def test_rows_that_disprove_a_rule_are_counted_as_such(cli, few, loans):
    rows = loans.data.head(40)
    against = int(((rows.age > 30) & (loans.model.predict(rows) == 0)).sum())
    status, out, _ = cli("audit", *few, "--rule", "age > 30 -> 1", "--summary")
    assert status == 1 and f"Disproved by {against} more rows" in out and "refused" not in out


def test_an_option_given_twice_and_arguments_swapped(cli, few):
    status, out, err = cli("why-not", *few, "--fixed", "age", "--fixed=income")
    assert (status, out) == (2, "") and "--fixed can be given only once. Join the values with commas" in err
    assert "Give the model first" in cli("why", *few[::-1])[2]
    assert cli("--version")[:2] == (0, f"suffice {suffice.__version__}\n")


def test_results_that_are_unfinished_joined_or_of_another_kind(cli, few, explainer, loans, tmp_path):
    assert cli("why", *few, "--out", tmp_path / "flat.csv", "--labels", "yes,no")[0] == 0
    lines = (tmp_path / "flat.csv.jsonl").read_text().splitlines(keepends=True)
    cases = {"cut": (lines[:15], 1, "lacks 25 rows"), "joined": (lines * 2, 2, "second run")}
    for name, (kept, status, message) in (cases | {"twice": (lines + lines[-1:], 2, "repeated")}).items():
        (path := tmp_path / f"{name}.jsonl").write_text("".join(kept))
        for command, *outs in (("export", f"{path}.csv"), ("report", "--out", f"{path}.html")):
            found = cli(command, path, *outs)
            assert found[0] == status and message in found[2]
    assert "Class 0 is called yes." in (tmp_path / "cut.jsonl.html").read_text()
    assert "flat.csv.jsonl" in cli("verify", few[0], tmp_path / "flat.csv")[2]
    with pytest.raises(suffice.SufficeError, match="Call save"):
        suffice.verify(loans.model, explainer.why_many(loans.data[:1], 1))


def test_the_index_of_a_saved_frame_is_no_feature(cli, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.integers(0, 4, 60), "b": rng.integers(0, 4, 60)})
    labelled = frame.assign(y=(frame.a > 1) & (frame.b > 0)).sort_values("y", ignore_index=True)
    labelled.to_csv(tmp_path / "sorted.csv")
    status, out, err = cli("learn", tmp_path / "sorted.csv", "--model=tree")
    assert status == 0 and "column 1" not in out and "identify rows (see --identifiers): column 1" in err
    assert "column 1" in cli("learn", tmp_path / "sorted.csv", "--model=tree", "--identifiers=")[1]

    xgboost.XGBClassifier(n_estimators=2).fit(frame.to_numpy(), frame.a > 1).save_model(tmp_path / "model.json")
    frame[["a"]].to_csv(tmp_path / "short.csv")
    status, _, err = cli("why", tmp_path / "model.json", tmp_path / "short.csv")
    assert status == 2 and "looks like an index" in err


def test_attributions_whose_index_shows_another_order(cli, few, loans, tmp_path):
    weights = pd.DataFrame(np.random.default_rng(0).random((40, 7)), columns=loans.data.columns)
    weights.sort_values("age").to_csv(tmp_path / "sorted.csv")
    status, _, err = cli("audit", *few, "--attributions", tmp_path / "sorted.csv")
    assert status == 2 and "another order" in err
    weights.to_csv(tmp_path / "plain.csv")
    out = cli("audit", *few, "--attributions", tmp_path / "plain.csv", "--row=3", "-k1", "--json")[1]
    assert json.loads(out)["features"] == [weights.iloc[3].idxmax()]


def test_saving_a_learned_model_replaces_no_other(tmp_path):
    model = suffice.DecisionListClassifier().fit([[0], [1]], [0, 1])
    model.save(tmp_path / "model.txt")
    with pytest.raises(suffice.ModelError, match="never overwritten"):
        model.save(tmp_path / "model.txt")
