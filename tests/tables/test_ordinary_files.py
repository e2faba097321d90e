"""Every command reads a file as its user means it, or says why it cannot."""

import subprocess
import sys
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from support import applicants, full_lines, json_lines
from xgboost import XGBClassifier

from suffice.tables.numerals import read_number


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder, (frame, refused) = tmp_path_factory.mktemp("clean"), applicants(40)
    frame = frame.assign(debt=frame.debt / 100)
    XGBClassifier(n_estimators=5).fit(frame, refused).save_model(folder / "m.json")
    frame = frame.astype({"income": int, "female": int}).assign(label=np.where(refused, "refus\xe9", "ok"))
    frame.to_csv(folder / "t.csv", index=False)
    return folder, frame


def saved(frame, path, above="", **options):
    path.write_bytes(
        (above + frame.to_csv(index=False, sep=options.get("sep", ","))).encode(options.get("encoding", "utf-8"))
    )
    return ["--encoding", options["encoding"]] if "encoding" in options else []


FORMS = {
    "dollars": lambda f, path: saved(f.assign(income=f.income.map("${:,}".format)), path),
    "euros": lambda f, path: saved(f.assign(income=f.income.map("{:_},00 \u20ac".format).str.replace("_", "."),
                                            debt=f.debt.astype(str).str.replace(".", ",")), path, sep=";"),
    "per cent": lambda f, path: saved(f.assign(debt=f.debt.map("{:.0%}".format)), path),
    "two headers": lambda f, path: saved(f, path, above="X1,X2,X3,Y\n"),
    "windows": lambda f, path: saved(f, path, encoding="cp1252"),
    "unicode text": lambda f, path: saved(f, path, encoding="utf-16", sep="\t"),
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("command", ["why --row=1", "sample --row=1", "mine", "learn --model=tree --max-depth=2"])
def test_each_command_gives_the_clean_files_result(command, form, clean, cli, tmp_path):
    folder, frame = clean
    name, *options = command.split()
    start = [name, folder / "m.json"] if name == "why" else [name]
    expected = cli(*start, folder / "t.csv", *options)
    options += FORMS[form](frame, tmp_path / "t.csv")
    assert expected[1] and cli(*start, tmp_path / "t.csv", *options)[:2] == expected[:2]


@pytest.mark.parametrize(
    ("cell", "value"),
    [("$87,230", 87230), ("-$5.50", -5.5), ("$-5", -5), ("($1,200)", -1200), ("7.1 %", 0.071), ("\xa3 3", 3),
     ("$", None), ("(5)", None), ("$5%", None), ("5 kg", None)],
)  # fmt: skip
def test_amounts(cell, value):
    assert read_number(cell, ".") == value


@pytest.mark.parametrize("command", ["sample", "mine", "learn"])
@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [("label", "OK", "both 'ok' and 'OK'"), ("debt", "20%", "different units"), ("income", "lots", "such as 'lots'")],
)
def test_a_slip_is_named(command, column, cell, message, clean, cli, tmp_path):
    frame = clean[1].astype(object)
    frame.loc[30, column] = cell
    saved(frame, tmp_path / "t.csv")
    status, _, err = cli(command, tmp_path / "t.csv")
    assert status == 2 and message in err


def test_percentages_that_the_model_took_whole_and_other_encodings_are_refused(clean, cli, tmp_path):
    folder, frame = clean
    saved(frame.assign(income=(frame.income // 1000).map("{}%".format)), tmp_path / "t.csv")
    assert "read as hundredths" in cli("why", folder / "m.json", tmp_path / "t.csv")[2]
    saved(frame, tmp_path / "t.csv", encoding="cp1252")
    assert "--encoding" in cli("why", folder / "m.json", tmp_path / "t.csv")[2]
    assert "no encoding 'ansii'" in cli("mine", tmp_path / "t.csv", "--encoding", "ansii")[2]


def test_the_line_with_the_models_names_is_the_header(clean, cli, tmp_path):
    folder, frame = clean
    saved(frame, tmp_path / "t.csv", above="Money,Money owed,Sex,Outcome\n")
    assert cli("why", folder / "m.json", tmp_path / "t.csv") == cli("why", folder / "m.json", folder / "t.csv")


def test_parquet_keeps_null_empty_text_and_na_apart(cli, tmp_path):
    frame = pd.DataFrame({"plan": ["gold", "", None, "NA", " gold"] * 8, "age": np.arange(40.0)})
    steps = make_column_transformer((OneHotEncoder(), ["plan"]), remainder="passthrough")
    joblib.dump(
        make_pipeline(steps, DecisionTreeClassifier()).fit(frame, frame.index % 5), model := tmp_path / "m.joblib"
    )
    frame[:5].assign(id=pd.array([2**60 + 1, None, 3, 4, 5], "Int64")).to_parquet(rows := tmp_path / "rows.parquet")
    cli("why", model, rows, "--allow-pickle", "--out", tmp_path / "r.jsonl")
    records = full_lines(tmp_path / "r.jsonl")
    assert [record["prediction"] for record in records] == [0, 1, 2, 3, 4]
    assert [record["extra"]["id"] for record in records[:2]] == [str(2**60 + 1), ""]
    assert cli("verify", model, tmp_path / "r.jsonl", "--rows", rows, "--allow-pickle")[0] == 0


def test_parquet_columns_may_be_named_by_numbers(cli, tmp_path):
    frame, refused = applicants()
    frame.columns = ["2019", "2020", "7"]
    (model := XGBClassifier(n_estimators=5).fit(frame, refused)).save_model(tmp_path / "m.json")
    frame[:6].iloc[:, ::-1].to_parquet(tmp_path / "rows.parquet")
    out = cli("why", tmp_path / "m.json", tmp_path / "rows.parquet", "--json")[1]
    assert [record["prediction"] for record in json_lines(out)] == model.predict(frame[:6]).tolist()


def test_a_formula_without_a_value_is_not_missing(clean, cli, tmp_path):
    clean[1][:3].assign(debt=[0.1, "=A3/1000000", 0.2]).to_excel(tmp_path / "t.xlsx", index=False)
    status, _, err = cli("why", clean[0] / "m.json", tmp_path / "t.xlsx")
    assert status == 2 and "no stored value, as in B3" in err


@pytest.mark.parametrize("stored", ["", 'office:value-type="float" office:value="0.2"'])
def test_an_opendocument_formula_needs_its_value_too(clean, cli, tmp_path, stored):
    frame = clean[1][:1]
    cells = {name: f'office:value-type="string" office:string-value="{frame[name].iloc[0]}"' for name in frame}
    cells["debt"] = f'table:formula="of:=[.A2]/1000000" {stored}'
    header = [f'office:value-type="string" office:string-value="{name}"' for name in frame]
    lines = ("".join(f"<table:table-cell {own}/>" for own in line) for line in (header, cells.values()))
    rows = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    spaces = " ".join(f'xmlns:{own}="urn:oasis:names:tc:opendocument:xmlns:{own}:1.0"' for own in ("office", "table"))
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        sheet = f'<office:spreadsheet><table:table table:name="A">{rows}</table:table></office:spreadsheet>'
        root = f"<office:document-content {spaces}><office:body>{sheet}</office:body></office:document-content>"
        book.writestr("content.xml", root)
    status, out, err = cli("why", clean[0] / "m.json", tmp_path / "t.ods", "--json")
    if stored:
        assert status == 0 and json_lines(out)[0]["values"]["debt"] == 0.2
    else:
        assert status == 2 and "no stored value, as in =[.A2]/1000000" in err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_one_message(clean):
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "suffice", "mine", clean[0] / "t.csv"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "suffice: Cannot write the output: No space left on device.\n")


@pytest.mark.parametrize("command", ["mine -o", "learn --model=tree --max-depth=1 --save"])
def test_a_failed_write_leaves_no_file(command, clean, tmp_path):
    resource = pytest.importorskip("resource")
    name, *options = command.split()
    done = subprocess.run(
        [sys.executable, "-B", "-m", "suffice", name, clean[0] / "t.csv", *options, tmp_path / "out"],
        capture_output=True, text=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )  # fmt: skip
    assert done.returncode == 2 and "Cannot write" in done.stderr and not list(tmp_path.iterdir())


def test_percentages_are_held_against_a_linear_models_scale(cli, tmp_path):
    frame = pd.DataFrame({"rate": np.linspace(5, 25, 40), "flag": pd.array([True, None] * 20, "boolean")})
    joblib.dump(LogisticRegression().fit(frame[["rate"]], frame.rate > 15), model := tmp_path / "m.joblib")
    frame.to_parquet(tmp_path / "data.parquet")
    (tmp_path / "rows.csv").write_text("rate\n17.7%\n")
    options = "--data", tmp_path / "data.parquet", "--allow-pickle"
    assert "read as hundredths" in cli("why", model, tmp_path / "rows.csv", *options)[2]
    (tmp_path / "c.txt").write_text("flag is missing or rate > 0")
    assert cli("why", model, options[1], *options, "--row=1", "--constraints", tmp_path / "c.txt")[0] == 0
