"""Runs over whole tables: in order, on several processes, killed and resumed, and in each format."""

import csv
import gc
import hashlib
import json
import logging
import os
import pickle
import pty
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from support import full_lines, json_lines
from typer.main import get_command

import suffice
from suffice import Refusal, SufficeError, spool
from suffice.cli import build
from suffice.runs import workers
from suffice.solvers.sat import Sat

RULES = suffice.Rules([("income < 30000 and debt > 0.4", "refused"), ("age < 21", "refused")], default="approved")
BAD = 5  # the row of `table` that breaks a constraint


def table(rows):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"income": rng.integers(10, 60, rows) * 1000, "debt": rng.random(rows).round(2)})
    frame = frame.assign(age=rng.integers(18, 40, rows), id=[f"A{n:04}" for n in range(rows)])
    frame.loc[BAD, "age"] = 3
    return frame


@pytest.fixture(scope="module")
def simple():
    """An explainer whose workers start quickly, as they import no learner."""
    return suffice.Explainer(RULES, ["age >= 18"])


@pytest.fixture(scope="module")
def explainer(loans):
    return suffice.Explainer(loans.model, loans.constraints, loans.data, labels=loans.labels)


@pytest.fixture(scope="module")
def saved_rules():
    frame = table(300).drop(columns="id")
    return suffice.OptimalTreeClassifier(max_depth=2).fit(frame, RULES.predict(frame)).to_rules().dumps()


@pytest.fixture
def folder(tmp_path, monkeypatch, saved_rules):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.txt").write_text(saved_rules)
    (tmp_path / "limits.txt").write_text("age >= 18\n")
    table(12).to_csv("rows.csv", index=False)
    return tmp_path


WHY = "why", "model.txt", "rows.csv", "--constraints", "limits.txt"


@pytest.mark.parametrize("options", [{}, {"kind": "axp", "widen": False}, {"smallest": True}, {"witnesses": True}])
def test_why_many_is_why_for_each_row(explainer, loans, options, monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", 2000)  # so that the results move to a file midway
    rows = loans.data.iloc[30:38]
    results = explainer.why_many(rows, 1, **options)
    asked = {name: value for name, value in options.items() if name != "witnesses"}
    singly = [explainer.why(row, **asked) for _, row in rows.iterrows()]
    assert [result.to_dict(True) for result in results] == [reason.to_dict(True) for reason in singly]
    assert results[-1] == singly[-1] and results[2:4] == singly[2:4] and results.summary.complete
    assert (results[4].covers(loans.data) == singly[4].covers(loans.data)).all()
    assert list(results.to_frame().index) == list(rows.index)
    assert results.shares["income"] == sum("income" in reason.features for reason in singly) / 8


def test_any_kind_of_table_gives_the_same_results(simple):
    frame = table(8)
    expected = simple.why_many(frame, 1)
    features = frame[list(simple.features)]
    for other in (pl.from_pandas(frame), frame.iloc[:, ::-1], frame.to_dict("records"), features.to_numpy()):
        assert simple.why_many(other, 1) == expected
    assert list(simple.why_each(frame, 1)) == list(expected)
    assert len(simple.why_many(frame[:0])) == 0 and list(simple.why_many(frame[:0]).to_frame())[:2] == ["row", "id"]


def test_an_array_that_the_library_would_read_as_codes_is_refused():
    frame = pd.DataFrame({"grade": pd.Categorical([3, 1, 2] * 20), "x": np.arange(60.0)})
    model = xgboost.XGBClassifier(n_estimators=2, enable_categorical=True).fit(frame, frame.grade == 2)
    explainer = suffice.Explainer(model)
    assert [reason.prediction for reason in explainer.why_many(frame[:3], 1)] == [0, 0, 1]
    with pytest.raises(SufficeError, match="category codes"):
        explainer.why_many(np.array([[2.0, 0.0]]), 1)


def test_bad_rows_and_time_outs_are_recorded_and_the_run_goes_on(explainer, loans):
    rows = loans.data.head(5).astype({"income": object, "housing": object})
    rows.loc[1, "age"], rows.loc[2, "income"], rows.loc[3, "housing"] = 9, "lots", "Owner"
    results = explainer.why_many(rows, 1)
    assert [isinstance(result, Refusal) for result in results] == [False, True, True, True, False]
    assert "18 <= age" in results[1].error and "'lots'" in results[2].error and "mean 'owner'" in results[3].error
    assert str(results.summary) == "5 rows: 2 explained in full, 0 cut short, 3 bad."
    assert results.to_frame().error.notna().tolist() == [False, True, True, True, False]
    hurried = explainer.why_many(rows, 1, time_limit=0)
    assert (hurried.summary.incomplete, hurried.summary.refused, hurried[0].complete) == (2, 3, False)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"n_jobs": 0}, "jobs"), ({"kind": "best"}, "no kind"), ({"order": ["agee"]}, "'age'"), ({"knd": 1}, "'kind'")],
)
def test_a_bad_option_stops_the_run_and_leaves_no_file(simple, tmp_path, options, message):
    with pytest.raises(SufficeError, match=message):
        simple.why_to_file(table(8)[BAD:], tmp_path / "r.jsonl", **options)
    assert not list(tmp_path.iterdir())


def test_an_explainer_pickles(explainer, loans):
    copy, row = pickle.loads(pickle.dumps(explainer)), loans.data.iloc[34]
    assert copy.why(row).to_dict(True) == explainer.why(row).to_dict(True)


def test_two_processes_give_the_results_of_one(simple, monkeypatch):
    monkeypatch.setattr(workers, "_WINDOW", 20)
    frame = table(150)
    assert simple.why_many(frame, 2) == simple.why_many(frame, 1)


class Counted:
    """A tool that notes each time that it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        note = f"open({str(self.path)!r}, 'a').write(str(__import__('os').getpid()) + ' ')"
        return eval, (note,)


def test_the_tool_is_unpacked_once_a_worker(tmp_path):
    found = workers.in_order(lambda _, n: (n, os.getpid()), Counted(tmp_path / "log"), range(500), 500, 2)
    numbers, processes = zip(*found, strict=True)
    assert numbers == tuple(range(500)) and os.getpid() not in processes
    assert sorted(map(int, (tmp_path / "log").read_text().split())) == sorted(set(processes))


@pytest.mark.parametrize("jobs", [1, 2])
def test_only_a_bounded_number_of_rows_is_ever_in_hand(jobs, monkeypatch):
    monkeypatch.setattr(workers, "_WINDOW", 50)
    taken = []
    rows = (taken.append(n) or n for n in range(2000))
    ahead = [len(taken) - n for n in workers.in_order(lambda _, n: n, None, rows, 2000, jobs)]
    assert len(ahead) == 2000 and max(ahead) <= 102


def test_a_rows_solvers_are_freed_before_the_next_row(explainer, loans):
    def alive():
        return sum(type(thing) is Sat for thing in gc.get_objects())

    explainer.why(loans.data.iloc[0])
    gc.collect()
    before = alive()
    gc.disable()
    try:
        explainer.why_many(loans.data[:5], 1, witnesses=True)
        assert alive() == before
    finally:
        gc.enable()


def test_a_worker_that_dies_is_an_error_and_not_a_gap():
    with pytest.raises(SufficeError, match="worker was killed"):
        list(workers.in_order(lambda _, n: os._exit(1) if n == 5 else n, None, range(20), 20, 2))


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_results(simple, folder, cli, monkeypatch):
    monkeypatch.setattr(workers, "_WINDOW", 100)  # so that half the rows come after the kill on any machine
    distributed = pytest.importorskip("distributed")
    frame, found = table(400), []
    quiet = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **quiet) as cluster:
        with distributed.Client(cluster) as client, joblib.parallel_config("dask"):
            processes = client.run(os.getpid)
            for result in simple.why_each(frame):
                found.append(result)
                if len(found) == 20:  # the victim holds the explainer, which the others must then get elsewhere
                    [key] = [key for key in client.who_has() if str(key).startswith("suffice-")]
                    victim = client.who_has()[key][0]
                    os.kill(processes[victim], signal.SIGKILL)
                    while victim in client.nthreads():
                        time.sleep(0.05)
                    client.wait_for_workers(2)
            held = client.run(lambda: len(sys.modules.get("suffice.runs.workers", os).__dict__.get("_unpacked", ())))
            assert max(held.values()) == 1
            cluster.scale(1)
            while len(client.nthreads()) > 1:
                time.sleep(0.05)
        assert cli(*WHY, "--out", "there.jsonl", "--scheduler", cluster.scheduler_address)[0] == 1
    assert found == list(simple.why_many(frame, 1))
    cli(*WHY, "--out", "here.jsonl", "--jobs=1")
    assert (folder / "there.jsonl").read_bytes() == (folder / "here.jsonl").read_bytes()


# The command as it is, but its 40th write stalls halfway, so that the kill lands there on any machine.
STALLING = """
import os, sys, time
from suffice.cli import main
from suffice.runs import files
encode = files.encode
def stall(record):
    if record.get("row") == 40:
        with open("out.jsonl", "ab") as file:
            file.write(encode(record)[:100])
        print("stalled", flush=True)
        time.sleep(600)
    return encode(record)
files.encode = stall
main(sys.argv[1:])
"""


@pytest.mark.parametrize(("stop", "jobs"), [(signal.SIGKILL, 2), (signal.SIGINT, 1)], ids=["killed", "Ctrl-C"])
def test_a_run_that_is_stopped_resumes_without_losing_or_repeating_rows(folder, cli, stop, jobs):
    table(80).to_csv("rows.csv", index=False)
    command = [sys.executable, "-c", STALLING, *WHY, "--out", "out.jsonl", f"--jobs={jobs}"]
    hearing = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **hearing) as run:
        try:
            assert run.stdout.readline() == "stalled\n"
            rival = cli(*WHY, "--out", "out.jsonl", "--resume")
        finally:
            run.send_signal(stop)
        errors = run.communicate(timeout=120)[1]  # which ends only when the workers have ended too
    assert rival[0] == 2 and "Another run is still writing" in rival[2]
    assert stop != signal.SIGINT or (run.returncode == 130 and "--resume" in errors and "Traceback" not in errors)
    assert (folder / "out.jsonl").read_bytes().count(b"\n") == 40
    assert "resume it" in cli("report", "out.jsonl")[2] and "resume the run" in cli(*WHY, "--out", "out.jsonl")[2]
    status, _, err = cli(*WHY, "--out", "out.jsonl", "--resume", "--jobs=1")
    assert status == 1 and "80 rows: 79 explained in full, 0 cut short, 1 bad." in err
    cli(*WHY, "--out", "whole.jsonl", "--jobs=1")
    assert (folder / "out.jsonl").read_bytes() == (folder / "whole.jsonl").read_bytes()


def test_a_file_cut_anywhere_resumes_to_the_same_bytes(simple, tmp_path):
    frame, path = table(7), tmp_path / "r.jsonl"
    simple.why_to_file(frame, path, 1)
    whole = path.read_bytes()
    ends = [at for at, byte in enumerate(whole) if byte == 10]
    for size in [0, 3, 200, *(end + step for end in ends for step in (-1, 0, 1, 2))]:
        path.write_bytes(whole[:size])
        summary = simple.why_to_file(frame, path, 1, resume=True)
        assert path.read_bytes() == whole and (summary.rows, summary.refused) == (7, 1)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("model.txt", "refused", "declined", "the model has changed"),
        ("limits.txt", "18", "17", "the constraints have changed"),
        ("rows.csv", "A0011", "B0011", "the rows have changed"),
        ("rows.csv", "000,", "001,", "the rows have changed"),
        ("rows.csv", ",id", ",code", "the other columns have changed"),
        ("out.jsonl", '"kind": "pcpi", "smallest"', '"kind": "axp", "smallest"', "the options have changed"),
        ("out.jsonl", '{"row": 2,', '{"row": 1,', "out of turn"),
        ("out.jsonl", '"version": 1', '"version": 3', "format version 3"),
    ],
)
def test_a_run_does_not_resume_once_something_has_changed(folder, cli, name, old, new, message):
    cli(*WHY, "--out", "out.jsonl")
    (folder / "out.jsonl").write_bytes((folder / "out.jsonl").read_bytes()[:-2000])
    (folder / name).write_text((folder / name).read_text().replace(old, new))
    before = (folder / "out.jsonl").read_bytes()
    status, _, err = cli(*WHY, "--out", "out.jsonl", "--resume")
    assert status == 2 and message in err and (folder / "out.jsonl").read_bytes() == before


@pytest.mark.parametrize("resume", [[], ["--resume"]])
def test_output_never_overwrites_or_deletes_anything(folder, cli, resume):
    for name in ("folder.jsonl", "folder.csv"):
        (folder / name).mkdir()
        (folder / name / "kept").write_text("mine")
    for name in ("notes.jsonl", "notes.csv", "beside.csv.jsonl", "notes.html"):
        (folder / name).write_text("mine")
    (folder / "link.jsonl").symlink_to("rows.csv")
    (folder / "dangling.jsonl").symlink_to("nowhere")
    cli(*WHY, "--out", "good.jsonl")

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    before = contents()
    names = "folder.jsonl folder.csv notes.jsonl notes.csv beside.csv link.jsonl dangling.jsonl rows.csv absent/r.jsonl"
    for name in [*names.split(), "model.txt", "r.pdf"]:
        assert cli(*WHY, "--out", name, *resume)[0] == 2, name
    for name in ("folder.csv", "notes.csv", "rows.csv", "good.jsonl"):
        assert cli("export", "good.jsonl", name)[0] == cli("report", "good.jsonl", "--out", name)[0] == 2, name
    assert contents() == before


def test_the_results_file_states_its_run(cli, loans, loan_files, tmp_path):
    loans.data.head(2).assign(id=["007", "008"]).to_csv(tmp_path / "rows.csv", index=False)
    model, out = loan_files / "model.json", tmp_path / "r.jsonl"
    options = "--constraints", loan_files / "loans.constraints", "--threshold=0.7", "--out", out
    assert cli("why", model, tmp_path / "rows.csv", *options)[0] == 0
    first, second = full_lines(out)
    run = first["run"]
    assert (run["format"], run["version"], run["threshold"]) == ("suffice-results", 1, 0.7)
    assert run["model"]["sha256"] == hashlib.sha256(model.read_bytes()).hexdigest()
    assert run["constraints"] == list(loans.constraints) and run["space"] == first["space"]
    assert second["extra"] == {"id": "008"} and list(second["witnesses"]) == second["features"]
    assert cli("verify", model, out)[0] == 0


def test_a_rows_result_does_not_depend_on_the_other_rows_of_its_file(cli, loans, loan_files, tmp_path):
    rows = loans.data.astype({"mortgage": object})
    rows.loc[20, "mortgage"] = None

    def result(numbers):
        rows.iloc[numbers].to_csv(tmp_path / "rows.csv", index=False)
        files = loan_files / "model.json", tmp_path / "rows.csv", "--constraints", loan_files / "loans.constraints"
        return json.loads(cli("why", *files, "--row=0", "--json")[1]) | {"run": None}

    for number in (0, 7, 34):
        assert result([number]) == result([number, *range(300)])


def test_results_saved_from_python_equal_those_streamed(simple, tmp_path, cli):
    frame = table(8)
    simple.why_many(frame, 1).save(tmp_path / "saved.jsonl")
    simple.why_to_file(frame, tmp_path / "streamed.jsonl", 1)
    assert cli("export", tmp_path / "streamed.jsonl", tmp_path / "full.jsonl")[0] == 0
    assert full_lines(tmp_path / "saved.jsonl") == json_lines((tmp_path / "full.jsonl").read_text())


def test_flat_tables_agree_with_the_frame(simple, tmp_path):
    frame = table(8).assign(rule="kept")
    results = simple.why_many(frame, 1)
    expected = results.to_frame()
    assert list(expected)[:5] == ["row", "id", "rule (input)", "prediction", "rule"]
    assert expected.rule.dropna().tolist() == [result.rule for result in results if result]
    assert expected.prediction.dropna().tolist() == RULES.predict(frame.drop(BAD)).tolist()
    for name, read in [("r.csv", pd.read_csv), ("r.tsv", pd.read_table), ("r.parquet", pd.read_parquet)]:
        simple.why_to_file(frame, tmp_path / name, 1)
        found, wanted = (own.astype(object).where(own.notna(), None) for own in (read(tmp_path / name), expected))
        assert found.to_dict("list") == wanted.to_dict("list")


def test_text_that_a_spreadsheet_would_run_stays_text(tmp_path):
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\uff1d1", "-5", 'a",=1', "é\n=1"]
    model = suffice.Rules([("x > -3", "=yes()")], default="no")
    suffice.Explainer(model).why_many(pd.DataFrame({"x": 0, "=id": cells}), 1).save(tmp_path / "r.csv")
    with open(tmp_path / "r.csv", encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[1] == "'=id" and {row[2] for row in rows} == {"'=yes()"}
    assert [row[1] for row in rows] == [f"'{cell}" for cell in cells[:7]] + cells[7:]


def test_every_command_passes_over_a_bad_row(folder, cli):
    with open("rows.csv", "a") as file:
        file.write("1,2\n20000,0.5,30,last\n")
    for command in (WHY, ("check", *WHY[1:], "--features=age,income,debt", "--kind=waxpc")):
        status, out, err = cli(*command, "--json")
        records = list(map(json.loads, out.splitlines()))
        assert status == 1 and "2 bad" in err and [record["row"] for record in records] == list(range(14))
        assert [record["row"] for record in records if record["prediction"] is None] == [BAD, 12]
        status, out, err = cli(*command)
        assert status == 1 and "Row 13\n" in out and "Row 12: It has 2 cells" in err
        assert cli(*command, f"--row={BAD}")[0] == 2 and cli(*command, "--row=13")[0] == 0


def test_output_is_utf_8_in_any_locale_and_can_be_verified(folder, cli):
    table(6).assign(id="Zo\xeb").to_csv("rows.csv", index=False)
    command = [sys.executable, "-m", "suffice", *WHY, "--json", "--row=1"]
    out = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    (folder / "printed.jsonl").write_bytes(out)
    assert json.loads(out)["extra"] == {"id": "Zo\xeb"} and cli("verify", "model.txt", "printed.jsonl")[0] == 0


def test_a_progress_bar_shows_only_on_a_terminal(folder, cli):
    assert "Explaining" not in cli(*WHY, "--out", "plain.jsonl")[2]
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "suffice", *WHY, "--out", "shown.jsonl", "--jobs=1"]

    def screen():
        shown = b""
        while b" bad." not in shown:
            shown += os.read(ours, 4096)
        return shown.decode()

    with ThreadPoolExecutor() as pool:
        shown = pool.submit(screen)
        subprocess.run(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=False)
        os.close(theirs)
        assert "Explaining" in shown.result() and "12/12" in shown.result()
    os.close(ours)


def test_the_reference_names_every_command_and_each_option_of_why():
    page, commands = (Path(__file__).parents[2] / "docs/cli.md").read_text(), get_command(build()).commands
    assert set(re.findall(r"^\| `([a-z][a-z-]*)", page, re.MULTILINE)) == set(commands)
    spellings = [[*own.opts, *own.secondary_opts] for own in commands["why"].params if own.opts[0].startswith("-")]
    assert [names for names in spellings if not any(f"`{name}" in page for name in names)] == []
