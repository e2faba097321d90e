"""Mined constraints, judged by reading their text back and testing it on rows."""

import itertools
import json
import math
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import shared

import suffice
from suffice import mine_constraints
from suffice.constraints.parser import read_constraints


def holds(line, frame):
    return suffice.Rules([(str(line), True)], False, list(frame.columns)).predict(frame)


def rules(mined):
    return [constraint.text for constraint in mined if constraint.kind != "domain"]


def entails(mined, line, frame):
    """Whether every row that the constraints allow meets a line, as a model's explainer proves."""
    clean = frame.drop(index=list(mined.dirty))
    explainer = suffice.Explainer(suffice.Rules([(line, 1)], 0, list(frame.columns)), mined, clean.head(200))
    reason = explainer.why(clean.iloc[0], "axpc")
    return reason.prediction == 1 and not reason.features


@cache
def public(name, tolerance=0):
    frame = pd.read_csv(shared(f"tables/{name}.csv"), keep_default_na=False, na_values=[""]).iloc[:, :-1]
    return frame, mine_constraints(frame, tolerance=tolerance, time_limit=None)


def test_adult():
    frame, mined = public("adult", 1)
    pairs = frame[["education", "education_num"]].drop_duplicates().to_numpy()
    assert entails(mined, " and ".join(f'(education == "{a}" <-> education_num == {b})' for a, b in pairs), frame)
    [husband] = [c for c in mined if c.text == 'relationship == "Husband" -> sex == "Male"']
    assert husband.support == (frame.relationship == "Husband").sum()
    assert list(husband.exceptions) == frame.query("relationship == 'Husband' and sex != 'Male'").index.tolist() != []
    assert not entails(public("adult")[1], husband.text, frame)


def test_german_lending_and_compas():
    frame, mined = public("german")
    assert entails(mined, 'age <= 25 <-> age_cat == "young"', frame)
    frame, mined = public("lending-binned")
    pairs = frame[["last_fico_range_high", "last_fico_range_low"]].drop_duplicates().to_numpy()
    same = " and ".join(f'(last_fico_range_high == "{a}" <-> last_fico_range_low == "{b}")' for a, b in pairs)
    assert len(pairs) == 4 and entails(mined, same, frame)
    assert [c.text for c in public("compas")[1] if c.kind == "one-hot group"] == [
        "African_American + Asian + Hispanic + Native_American + Other <= 1",
        "Age_Above_FourtyFive + Age_Below_TwentyFive <= 1",
    ]


def planted(size=1200, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.random((size, 4)) < 0.5, columns=["a", "b", "c", "free"])
    frame["d"] = (frame.a & frame.b & frame.c) | (random.random(size) < 0.3)
    frame["net pay"] = random.normal(3000, 800, size)
    frame["band"] = np.select([frame["net pay"] < 2500, frame["net pay"] < 3500], ['lo "w"', "mid #2"], "höch")
    frame["job"] = random.choice(["none", "clerk", "cook"], size)
    frame["tenure"] = np.where(frame.job == "none", np.nan, random.integers(30, size=size))
    frame[["north", "south", "west"]] = np.eye(3, dtype=int)[random.integers(3, size=size)]
    return frame.assign(id=range(size), day=pd.Timestamp("2024-01-01"))


def test_what_is_planted_is_found_and_nothing_else():
    frame = planted()
    mined = mine_constraints(frame)
    assert mined.complete and mined.skipped == ("id", "day") and not mined.dirty
    assert sorted(rules(mined)) == [
        "a == true and b == true and c == true -> d == true",
        'band == "höch" <-> `net pay` > 3500',
        'band == "mid #2" <-> 2500 < `net pay` <= 3500',
        'job == "none" <-> tenure is missing',
        "north + south + west == 1",
    ]
    assert len(rules(mine_constraints(frame, max_conditions=2, ignore=["job"]))) == 3


@pytest.mark.parametrize("seed", range(3))
def test_independent_columns_give_only_domains(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({f"c{at}": random.zipf(1.8, 1000).clip(0, 12).astype(str) for at in range(4)})
    frame[["x", "y"]], frame[["p", "q", "r"]] = random.normal(size=(1000, 2)), random.random((1000, 3)) < 0.03
    assert rules(mine_constraints(frame)) == []


@pytest.mark.parametrize("seed", range(30))
def test_every_short_rule_follows_and_none_follows_from_the_others(seed):
    random = np.random.default_rng(seed)
    pools = {"a": [0, 1], "b": [0, 1], "c": ["x", "y", "z"], "d": ["u", "v", None]}
    space = pd.DataFrame(itertools.product(*pools.values()), columns=list(pools))
    frame = space.sample(int(random.integers(3, 30)), random_state=seed)
    most = 1 + seed % 3
    mined = mine_constraints(frame, max_conditions=most, min_support=1, chance=None)
    met = np.array([holds(constraint, space) for constraint in mined])
    # A row is allowed exactly when each few of its values occur together in the table.
    keys = space.fillna("gap")
    together = [
        keys.set_index(list(names)).index.isin(keys.loc[frame.index].set_index(list(names)).index)
        for names in itertools.combinations(pools, most + 1)
    ]
    assert met[:, frame.index].all() and not (met.all(axis=0) & ~np.all(together, axis=0)).any()
    for at, constraint in enumerate(mined):
        assert constraint.kind == "domain" or (np.delete(met, at, axis=0).all(axis=0) & ~met[at]).any()


@pytest.mark.parametrize("seed", range(12))
def test_support_and_exceptions_are_those_of_the_printed_line(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=260).round(seed % 4 * 2) * 10 ** (seed % 3)
    frame = pd.DataFrame({"x": np.where(random.random(260) < 0.1, np.nan, x), "sign": np.where(x > 0, "up", "down")})
    frame["n"] = np.where(x > 0, random.integers(4, size=260), random.integers(3, 6, size=260))
    frame["gain"] = np.where(frame.n < 2, 0, random.integers(900, size=260))
    frame.loc[[3, 230], "sign"], frame.loc[5, "x"] = ["up", None], [math.inf, -math.inf, 1e300][seed % 3]
    table, others, tolerance = frame[:200], frame[200:], seed % 3
    mined = mine_constraints(
        table, tolerance=tolerance, held_out=others, chance=[0.05, None][seed % 2], max_conditions=2
    )
    assert rules(mined)
    for constraint in [*mined, *mined.rejected[:20]]:
        assert constraint.exceptions == tuple(np.flatnonzero(~holds(constraint, table)))
        assert constraint.held_out_exceptions == tuple(np.flatnonzero(~holds(constraint, others)))
        assert len(constraint.exceptions) <= tolerance
        assert (len(constraint.held_out_exceptions) > tolerance) == (constraint in mined.rejected)
        assert constraint.support == holds(constraint.text.split(" <->")[0].split(" ->")[0], table).sum()


def test_dirty_rows_are_tolerated_only_when_asked():
    frame = planted()
    dirty = frame.index[frame.band == "höch"][:2]
    frame.loc[dirty, "band"], frame.loc[7, ["north", "south"]] = "mid #2", 1
    assert not any("<-> `net pay` > " in line or "+" in line for line in rules(mine_constraints(frame)))
    mined = mine_constraints(frame, tolerance=2)
    found = {constraint.text: constraint.exceptions for constraint in mined}
    assert found['band == "höch" <-> `net pay` > 3500'] == tuple(dirty) and found["north + south + west == 1"] == (7,)


def test_held_out_rows_reject_what_they_break():
    frame, others = planted(), planted(seed=1)
    others.loc[0, ["a", "b", "c", "d"]], others.loc[1, "north"] = [True, True, True, False], 2
    mined = mine_constraints(frame, held_out=others)
    assert all(holds(constraint, others).all() for constraint in mined)
    assert "# a == true and b == true and c == true -> d == true  # " in str(mined)


@pytest.mark.parametrize("name", ["planted", "adult", "german", "lending-binned", "compas"])
def test_the_file_loads_back_unchanged(name, tmp_path):
    frame, mined = (planted(), mine_constraints(planted())) if name == "planted" else public(name)
    mined.save(tmp_path / "mined.constraints")
    from_file, from_list = read_constraints(tmp_path / "mined.constraints"), read_constraints(mined)
    assert [line.statement for line in from_file] == [line.statement for line in from_list] and len(from_file) == len(
        mined
    )
    labels = np.arange(len(frame)) % 2
    assert suffice.SampleExplainer(frame, labels, tmp_path / "mined.constraints").infeasible == ()
    with pytest.raises(suffice.SufficeError, match="exists already"):
        mined.save(tmp_path / "mined.constraints")


def test_a_model_takes_the_mined_constraints_of_its_data(loans):
    mined = mine_constraints(loans.data)
    assert entails(mined, 'mortgage -> housing == "owner"', loans.data)
    assert (
        f"meet {len(mined)} constraints"
        in suffice.Explainer(loans.model, mined, loans.data).why(loans.data.iloc[0]).space
    )


def test_running_out_of_time_is_said():
    mined = mine_constraints(planted(), time_limit=0)
    assert not mined.complete and "Time ran out" in str(mined) and len(mined) and not rules(mined)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": pd.DataFrame({"a": []})}, "empty"),
        ({"data": "table.csv"}, "Expected a dataframe"),
        ({"tolerance": 0.01}, "whole number"),
        ({"max_conditions": 9}, "from 0 to 5"),
        ({"chance": 0}, "probability"),
        ({"ignore": ["A"]}, "Did you mean 'a'"),
        ({"held_out": pd.DataFrame({"b": [1]})}, "'a' is absent"),
    ],
)
def test_bad_input_gets_a_clear_message(options, message):
    with pytest.raises(suffice.SufficeError, match=message):
        mine_constraints(**{"data": pd.DataFrame({"a": [1, 2]})} | options)


def test_odd_tables():
    assert list(mine_constraints(pd.DataFrame({"id": range(50)}))) == []
    frame = pd.DataFrame({"one": [7] * 9, "none": [None] * 9, "word": ["w"] * 9})
    assert [*map(str, mine_constraints(frame))] == ["one == 7", "none is missing", 'word == "w"']


def test_the_command_writes_what_the_function_gives_and_overwrites_nothing(cli, tmp_path):
    frame, table, file = planted(), tmp_path / "table.csv", tmp_path / "out.constraints"
    frame.to_csv(table, index=False)
    before = table.read_bytes()
    assert cli("mine", table)[:2] == (0, str(mine_constraints(frame)))
    assert cli("mine", table, "--ignore", "job", "-o", file)[:2] == (0, "")
    assert file.read_text(encoding="utf-8") == str(mine_constraints(frame, ignore=["job"]))
    assert cli("mine", table, "-o", table)[0] == 2 and table.read_bytes() == before
    lines = [json.loads(line) for line in cli("mine", table, "--held-out", table, "--json")[1].splitlines()]
    assert lines[0]["text"] == "a in {false, true}" and all(line["held_out_exceptions"] == [] for line in lines)
    assert cli("mine", table, "--time-limit", 0)[0] == 1
