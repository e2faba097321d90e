"""The promises of the public interface: rows, results, repeatability, time limits and Ctrl-C."""

import itertools
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from sklearn.ensemble import RandomForestClassifier
from support import flags_explainer

import suffice


@pytest.fixture(scope="module")
def explainer(loans):
    return suffice.Explainer(loans.model, loans.constraints, loans.data, labels=loans.labels)


def test_every_form_of_a_row_gives_the_same_reason(explainer, loans):
    frame = loans.data[loans.data.tenure.isna()].head(1)
    values = frame.iloc[0].to_dict()
    forms = [
        frame,
        values,
        dict(reversed(values.items())) | {"id": "extra", "tenure": None},
        list(values.values()),
        frame.to_numpy(),
        frame.convert_dtypes(),
        pl.DataFrame([values | {"tenure": None}]),
        next(frame.itertuples()),
    ]
    assert [explainer.why(form) for form in forms] == [explainer.why(frame.iloc[0])] * len(forms)


def test_covers_takes_any_table_and_is_false_outside_the_space(explainer, loans):
    reason = explainer.why(loans.data.iloc[0])
    expected = reason.covers(loans.data)
    assert 0 < expected.sum() < len(expected)
    records = loans.data.astype({"employment": str, "housing": str}).to_dict("list")
    for table in (loans.data.to_numpy(), records, pl.DataFrame(records), loans.data.iloc[:, ::-1]):
        assert (reason.covers(table) == expected).all()
    assert not reason.covers(loans.data.assign(age=17)).any()
    assert not reason.covers(loans.data.assign(housing="castle")).any()
    assert reason.covers(loans.data[:0]).shape == (0,)


def test_missing_false_narrows_the_space(loans):
    explainer = suffice.Explainer(loans.model, missing=False)
    reason = explainer.why(loans.data.dropna().iloc[0])
    assert "missing" not in reason.rule and "no missing values" in reason.space
    with pytest.raises(suffice.RowError, match="'tenure' is missing"):
        explainer.why(loans.data[loans.data.tenure.isna()].iloc[0])


def test_widening_shares_the_room_between_features():
    grid = pd.DataFrame(itertools.product(range(60), repeat=2), columns=["a", "b"])
    model = xgboost.XGBClassifier(max_depth=2, n_estimators=300).fit(grid, grid.a + grid.b >= 60)
    a, b = suffice.Explainer(model, missing=False).why([5, 5]).conditions
    assert a.low == b.low == -np.inf and a.high + b.high > 55 and min(a.high, b.high) > 18


def test_a_witness_changes_no_more_than_it_must():
    explainer = flags_explainer("a and b", list("abcdef"), ["not a -> c"])
    row = {"a": 1, "b": 1, "c": 0, "d": 1, "e": 0, "f": 1}
    assert explainer.why(row).witnesses == {"a": row | {"a": 0, "c": 1}, "b": row | {"b": 0}}


def test_answers_do_not_depend_on_history_threads_or_process(explainer, loans, loan_files):
    def ask(number):
        return explainer.why(loans.data.iloc[number]).to_dict(witnesses=True)

    forward = [ask(number) for number in range(8)]
    assert [ask(number) for number in reversed(range(8))] == forward[::-1]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(ask, range(8))) == forward
    files = [
        loan_files / "model.json",
        loan_files / "applications.csv",
        "--constraints",
        loan_files / "loans.constraints",
    ]
    command = [sys.executable, "-m", "suffice", "why", *files, "--data", files[1], "--row=7", "--json", "--witnesses"]
    done = subprocess.run([*command, "--labels=approved,refused"], capture_output=True, check=True)
    assert json.loads(done.stdout).items() >= ({"row": 7} | forward[7]).items()


def test_with_no_time_the_reason_is_sufficient_and_says_what_is_not_established(explainer, loans):
    row = loans.data.iloc[0]
    reason = explainer.why(row, time_limit=0)
    assert not reason.complete and not reason.minimal and reason.witnesses == {}
    assert "Not established, because time ran out: that no condition can be dropped" in str(reason)
    assert explainer.check(row, reason.features, "waxpc").holds
    result = explainer.check(row, reason.features, time_limit=0)
    assert result.holds is None and not result and "Undecided" in str(result)


def hard_forest():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1500, 60))
    model = RandomForestClassifier(150, max_depth=6, max_features=1, random_state=0).fit(
        points, rng.random(1500) < 0.25
    )
    return suffice.Explainer(model, missing=False), points[0]


def hard_formula():
    """Fourteen pigeons in thirteen holes."""
    sits = [[f"p{pigeon}h{hole}" for hole in range(13)] for pigeon in range(14)]
    parts = [f"({' or '.join(holes)})" for holes in sits]
    parts += [
        f"not ({a} and {b})" for pigeons in zip(*sits, strict=True) for a, b in itertools.combinations(pigeons, 2)
    ]
    return suffice.Explainer(suffice.Rules([(" and ".join(parts), 1)])), [0] * (13 * 14)


@pytest.mark.parametrize("make", [hard_forest, hard_formula])
def test_a_hard_search_frees_the_gil_and_stops_for_the_clock_and_for_ctrl_c(make):
    explainer, row = make()
    everything = explainer.features
    assert not explainer.why(row, time_limit=0.3).complete
    # The timer's thread can only send the signal if the search lets go of the GIL.
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    started = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        explainer.why(row, time_limit=100)
    assert time.monotonic() - started < 100
    assert explainer.check(row, everything, "waxp").holds


def test_importing_loads_no_learner_and_no_solver():
    code = "import sys, suffice.cli; suffice.cli.build(); print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "suffice.explainer" in loaded
    assert not loaded & {"sklearn", "xgboost", "lightgbm", "catboost", "pysat", "z3", "highspy", "pandas", "scipy"}


def test_numbers_as_column_names_are_matched_by_label():
    frame = pd.DataFrame({1: np.arange(20.0), 0: np.arange(20.0) % 3})
    explainer = suffice.Explainer(xgboost.XGBClassifier(n_estimators=3).fit(frame, frame[1] > 9))
    row = frame.iloc[15]
    assert [explainer.why(form).prediction for form in (row, row.sort_index(), row.to_numpy())] == [1, 1, 1]
    reason = explainer.why(row)
    assert reason.covers(frame[[0, 1]]).tolist() == reason.covers(frame.to_numpy()).tolist() == list(frame[1] > 9)


def test_a_dict_is_never_read_in_insertion_order():
    explainer = suffice.Explainer(RandomForestClassifier(3, bootstrap=False).fit([[0, 0], [9, 0]], [0, 1]))
    assert explainer.why({1: 0, 0: 9}).prediction == 1
    with pytest.raises(suffice.RowError, match="no column names"):
        explainer.why({"y": 0, "x": 9})
    with pytest.raises(suffice.RowError, match="not a number"):
        explainer.why([np.datetime64("2020-01-01", "ns"), 0])


@pytest.mark.parametrize("kind", ["axp", "pcpi"])
def test_results_pickle_with_their_evidence(explainer, loans, kind):
    row = loans.data.iloc[34]
    results = [explainer.why(row, kind), explainer.check(row, ["age"], kind), explainer.why_not(row)]
    results += [explainer.audit(row, ["age"]), explainer.relevance(row), explainer.why_many(loans.data[:1], 1)[0]]
    copies = pickle.loads(pickle.dumps(results))
    assert [copy.to_dict() for copy in copies] == [result.to_dict() for result in results]
    assert copies[0].to_dict(witnesses=True) == results[0].to_dict(witnesses=True)


def test_reasons_of_a_class_and_of_a_finer_space_pickle_with_their_evidence(explainer, loans):
    audit = explainer.audit(loans.data.iloc[5], "income + age >= 0")
    reasons = [next(explainer.why_class("refused")), next(explainer.why_not_class("refused")), audit.repaired]
    audited, *copies = pickle.loads(pickle.dumps([audit, *reasons]))
    assert audited == audit
    assert [copy.to_dict(witnesses=True) for copy in copies] == [own.to_dict(witnesses=True) for own in reasons]


def test_a_copy_of_a_list_is_complete_only_if_the_list_was(explainer, loans):
    reasons = explainer.all_why(loans.data.iloc[5], "axp")
    first = next(reasons)
    early = pickle.loads(pickle.dumps(reasons))
    assert list(early) == [first] and not early.complete and "copy" in early.summary()
    every = list(reasons)
    late = pickle.loads(pickle.dumps(reasons))
    assert len(every) > 1 and list(late) == every and late.complete


def test_the_results_of_a_table_pickle(explainer, loans):
    results = explainer.why_many(loans.data[3:8], 1)
    copy = pickle.loads(pickle.dumps(results))
    assert copy == results and copy.to_frame().equals(results.to_frame())


def test_a_spreadsheets_error_is_not_an_unknown_category():
    explainer = suffice.Explainer(suffice.Rules([("colour == 'red'", 1)], default=0))
    assert explainer.why({"colour": "#ff0000"}).prediction == 0
    with pytest.raises(suffice.RowError, match="spreadsheet's error"):
        explainer.why({"colour": "#REF!"})
