"""Tables as people save them give the clean file's result, or a message that names the cause."""

import gzip
import json
import math
import os

import joblib
import numpy as np
import pandas as pd
import pytest

from suffice import RowError, Rules
from suffice.cli import job, reference
from suffice.tables import files as sheets
from suffice.tables.text import Hint, typed


def read_text(path):
    return sheets.Sheet(path).whole()


def titled(frame, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="Rows", index=False, startrow=3, startcol=1)
        book.sheets["Rows"]["A1"] = "Applications, March"


def edited(change, **options):
    return lambda frame, path: path.write_bytes(change(frame.to_csv(index=False, **options)).encode())


FORMS = {
    "tabs.tsv": edited(str, sep="\t"),
    "windows.csv": edited(lambda text: "\ufeff" + text, lineterminator="\r\n"),
    "german.csv": edited(lambda text: text.replace("500,0;", ".500;"), sep=";", decimal=","),
    "quoted-commas.csv": edited(str, decimal=","),
    "empty-rows.csv": edited(lambda text: "\n" + text.replace("\n", "\n,,,,,,\n\n")),
    "title.csv": edited(lambda text: "Applications,,,,,,\nPrinted:,1 March\n\n" + text),
    "hint.csv": edited(lambda text: "sep=;\n" + text, sep=";"),
    "spaces.csv": edited(lambda text: text.replace(",", " , ")),
    "trailing.csv": edited(lambda text: text.replace("\n", ",,\n")),
    "shouting.csv": edited(lambda text: text.replace("True", "TRUE").replace("False", "FALSE"), na_rep="#N/A"),
    "names.csv": lambda frame, path: frame.iloc[:, ::-1].rename(columns=str.title).to_csv(path, index=False),
    "indexed.csv": lambda frame, path: frame.to_csv(path),
    "packed.csv.gz": lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv(index=False).encode())),
    "plain.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "titled.xlsx": titled,
    "plain.parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_clean_files_result(name, cli, loans, loan_files, tmp_path):
    frame = loans.data.iloc[[3, 34, 5, 8, 13, 21]].assign(income=[31500.0, 20500, 8500, 40500, 52500, 30500])
    assert frame.tenure.isna().any()
    frame.to_csv(tmp_path / "clean.csv", index=False)
    FORMS[name](frame, tmp_path / name)

    def results(rows):
        constraints = loan_files / "loans.constraints"
        status, out, err = cli("why", loan_files / "model.json", rows, "--constraints", constraints, "--json")
        assert status == 0, err
        return [json.loads(line) | {"extra": None, "run": None} for line in out.splitlines()]

    clean = results(tmp_path / "clean.csv")
    assert len(clean) == 6 and results(tmp_path / name) == clean


def read(tmp_path, text, *columns):
    (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    table = typed(read_text(tmp_path / "t.csv"), columns or [Hint("a", "number"), Hint("b", "number")], True)
    return {name: column.tolist() for name, column in table.columns.items()}


@pytest.mark.parametrize(
    ("text", "a", "b"),
    [
        ("a;b\n1.234;0,5\n", [1234], [0.5]),
        ("a;b\n1,234;0,5\n", [1.234], [0.5]),
        ("a;b\n1.234;0.5\n", [1.234], [0.5]),
        ('a,b\n"1,234",0.5\n', [1234], [0.5]),
        ('a,b\n1.125,"0,5"\n0.5,1\n', [1.125, 0.5], [0.5, 1]),
        ("a,b\n1.234,5\n", [1.234], [5]),
        ("a;b\n1 234,5;\u22122\n", [1234.5], [-2]),
        ('a,b\n"1,234,567",1E-3\n', [1234567], [0.001]),
    ],
)
def test_numbers_follow_the_marks_that_the_table_shows(tmp_path, text, a, b):
    assert read(tmp_path, text) == {"a": a, "b": b}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1.234;5\n", "'1.234'.*thousands or decimals"),
        ('a,b\n"1,234",5\n', "'1,234'.*thousands or decimals"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "Row 2 .*3 cells, but the header names 2"),
        ("a,b\n1,2\n3,4\n5\n", "Row 2 .*1 cell,"),
        ("a,b\n1,2\na,b\n", "repeats the header"),
        ("a,b\n1,2\n3,4\nTotal:,6\n", "Row 2 .*row of totals"),
        ("id,a,b\nx,1,2.5\ny,3,4\nz,5,1\n,9,7.5\n", "Row 3 .*row of totals"),
        ("a,b\n1,2\n".encode("utf-16-le"), "not UTF-8"),
        ('a,b\n1,"2\n3,4\n', "quote"),
        ("1,2\n3,4\n", "holds numbers"),
        ("id7,x,3\nid8,y,4\nid9,x,5\n", "needs a header"),
        (",,,y\nx,u,3,no\nx,v,4,yes\nz,v,5,no\n", "needs a header"),
        ('a,b\n1.125,1\n"2,5",1\n', "'1.125'.*thousands or decimals"),
        ("a\tb\n1.125\t1\n2\t0,5\n", "'1.125'.*thousands or decimals"),
        ("a;b\n36.000;0,5\n100.5;0,7\n", "'36.000'.*thousands or decimals"),
        ('a,b\n"36,500",0.5\n"100,5",0.7\n', "'36,500'.*thousands or decimals"),
        ("a,a\n3,4\n", "twice"),
        ("", "empty"),
        ("a,b\né,1\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_doubtful_tables_are_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(RowError, match=message):
        read(tmp_path, text)


def test_a_known_category_is_never_a_missing_value_or_a_number(tmp_path):
    columns = Hint("a", "category", ("None", "NA", "1,5", "007")), Hint("b", "category", ("x",))
    found = read(tmp_path, "a;b\nNone;x\nNA ;NA\n1,5;x\n007;x\nna;x\n", *columns)
    assert found["a"] == ["None", "NA", "1,5", "007", "na"] and math.isnan(found["b"][1])


def test_accents_match_in_either_of_their_forms_and_a_repeated_total_is_a_category(tmp_path):
    columns = Hint("loss", "category", ("Total",)), Hint("caf\xe9", "category", ("th\xe9", "cre\u0300me"))
    found = read(tmp_path, "loss,cafe\u0301\nTotal,the\u0301\nTotal,cr\xe8me\n", *columns)
    assert found == {"loss": ["Total"] * 2, "caf\xe9": ["th\xe9", "cre\u0300me"]}


@pytest.mark.parametrize(
    "rows", ["x,1,2\ny,3,4\nz,5,1\n,9,8\n", "x,1,0\ny,0,0\nz,0,0\n,1,0\n", "1,0,1\n1,0,2\n1,0,3\n3,0,\n"]
)
def test_a_last_row_with_a_gap_is_data_unless_it_clearly_adds_up(tmp_path, rows):
    assert len(read(tmp_path, f"id,a,b\n{rows}")["a"]) == 4


def test_a_category_in_another_case_is_refused(cli, loans, loan_files, tmp_path):
    loans.data.head(1).assign(housing="Tenant").to_csv(tmp_path / "t.csv", index=False)
    status, out, err = cli("why", loan_files / "model.json", tmp_path / "t.csv", "--row=0")
    assert status == 2 and not out and "Did you mean 'tenant'" in err


def test_a_workbook_of_several_tables_needs_a_sheets_name(tmp_path):
    with pd.ExcelWriter(tmp_path / "b.xlsx") as book:
        for value, name in enumerate(["May", "June"]):
            pd.DataFrame({"a": [value], "b": [0.1]}).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(RowError, match=r"several sheets.*b\.xlsx#May"):
        read_text(tmp_path / "b.xlsx")
    assert read_text(tmp_path / "b.xlsx#June").columns["a"].tolist() == ["1"]
    (tmp_path / "bad.xlsx").write_text("a,b")
    with pytest.raises(RowError, match="Cannot read the table"):
        read_text(tmp_path / "bad.xlsx")


def test_a_streamed_table_is_sampled_with_its_extremes(loans, loan_files, monkeypatch):
    monkeypatch.setattr(sheets, "_BATCH", 700)
    monkeypatch.setattr(reference, "_SAMPLE", 700)
    files = loan_files / "model.json", loan_files / "applications.csv", None, None, None, True, None
    opened = job.open_job(job.Source(*files))
    sample = reference.telling_rows(map(opened.types.apply, opened.sheet.batches), {"housing"})
    assert len(sample) < 150 and opened.count == len(opened.rows) == 2000
    for name in ("income", "tenure", "debt_ratio"):
        column = sample.columns[name]
        assert (np.nanmin(column), np.nanmax(column)) == (loans.data[name].min(), loans.data[name].max())


def test_a_workbooks_own_numbers_are_never_read_as_thousands(tmp_path):
    pd.DataFrame({"a": [1.234, "36.000"], "b": ["0,5", 2.125]}).to_excel(tmp_path / "t.xlsx", index=False)
    table = typed(read_text(tmp_path / "t.xlsx"), [Hint("a", "number"), Hint("b", "number")], True)
    assert [column.tolist() for column in table.columns.values()] == [[1.234, 36000], [0.5, 2.125]]


def test_a_formulas_error_is_not_a_missing_value(tmp_path):
    pd.DataFrame({"a": ["#DIV/0!", 1], "b": [1, 2]}).to_excel(tmp_path / "t.xlsx", index=False)
    assert read_text(tmp_path / "t.xlsx").columns["a"].tolist() == ["#DIV/0!", "1"]


def test_the_lines_type_a_column_that_the_model_does_not(cli, tmp_path):
    joblib.dump(Rules([('kids == 3 and zip == "0123"', 1)]), tmp_path / "m.joblib")

    def results(text):
        (tmp_path / "t.csv").write_text("kids,zip\n3.0,0123\n3,123\n" + text)
        out = cli("why", tmp_path / "m.joblib", tmp_path / "t.csv", "--allow-pickle", "--json", "--why-not")[1]
        return [json.loads(line) | {"run": None} for line in out.splitlines()]

    clean, (*dirty, bad) = results(""), results("?,123\n")
    assert [result["prediction"] for result in clean] == [1, 0] and dirty == clean and "not a number" in bad["error"]


def test_without_a_model_codes_keep_their_zeros_and_an_unnamed_index_is_no_reason(cli, tmp_path):
    frame = pd.DataFrame({"zip": ["0123"] * 6 + ["123", "456"] * 3, "outcome": ["01"] * 6 + ["02"] * 6})
    frame.set_index(frame.index * 15).to_csv(tmp_path / "t.csv")
    out = cli("sample", tmp_path / "t.csv", "--row=0")[1]
    assert 'zip == "0123" -> 01' in out and "identify rows: column 1" in out
    assert 'zip in {"0123", "123", "456"}' in cli("mine", tmp_path / "t.csv")[1]


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs pipes with names")
def test_the_data_may_come_from_a_pipe(cli, loans, loan_files, tmp_path):
    loans.data.head(50).to_csv(rows := tmp_path / "rows.csv", index=False)
    reader, writer = os.pipe()
    os.write(writer, rows.read_bytes())
    os.close(writer)
    asked = "why", loan_files / "model.json", rows, "--row=5", "--data"
    piped = cli(*asked, f"/dev/fd/{reader}")
    os.close(reader)
    assert piped[0] == 0 and piped == cli(*asked, rows)


def test_plain_numbers_are_read_as_any_others_are(tmp_path):
    (tmp_path / "t.csv").write_text("a;b\n-0;1.5\n-12;-2.25\n007;-1.234\n")
    table = typed(read_text(tmp_path / "t.csv"), [])
    assert [column.tolist() for column in table.columns.values()] == [[0, -12, 7], [1.5, -2.25, -1.234]]
    (tmp_path / "t.csv").write_text("a;b\n1,5;1.5\n2,5;-2.25\n3,5;-1.234\n")
    with pytest.raises(RowError, match=r"Column 'b' holds '-1\.234'"):
        typed(read_text(tmp_path / "t.csv"), [])
