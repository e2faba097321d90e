"""The learners as their users meet them: raw frames, scikit-learn's tools, the explainer, files and the command."""

import _thread
import itertools
import json
import math
import subprocess
import sys
import threading
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

import suffice
from suffice import DecisionListClassifier, DecisionSetClassifier, OptimalTreeClassifier, SufficeError
from suffice.learners import classifiers, training

LEARNERS = [DecisionSetClassifier, DecisionListClassifier, OptimalTreeClassifier]
each = pytest.mark.parametrize("learner", LEARNERS)

ODD = 'the "plan` then\nor'
PLANS = ['a "b" then c', "None", "1", "ü and \\"]


def raw(rows=150, seed=0):
    """Text, numbers, flags and gaps under awkward names, with three classes that follow from them."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "monthly pay": random.choice([0.1, 0.3, 2500.5, 9000, np.nan], rows),
            ODD: random.choice(np.array([*PLANS, None]), rows),
            "in": random.random(rows) < 0.5,
            "zone": pd.Categorical(random.choice([10, 20, 30], rows)),
            "visits": pd.array(random.choice(np.array([0, 1, 2, None]), rows), dtype="Int64"),
        }
    )
    refer = (frame[ODD] == PLANS[0]) | (frame[ODD].isna() & frame["in"])
    return frame, np.where(refer, 'refer "now"', np.where(frame["monthly pay"] > 1, "yes", "no"))


def strangers():
    """Rows with gaps and values that training never saw, and some on a threshold."""
    frame, random = raw(400, 1)[0].astype(object), np.random.default_rng(2)
    extra = [[-np.inf, 1000, 1e9, 0.2, 5000], ["new", ""], [2], [15], [-1, 0.5, 7]]
    for name, values in zip(frame, extra, strict=True):
        rows = random.random(len(frame)) < 0.3
        frame.loc[rows, name] = random.choice(np.array([*values, None]), rows.sum())
    return frame


@pytest.fixture(autouse=True)
def no_deadline(monkeypatch):
    """No fit runs out of time, however slow the machine."""
    monkeypatch.setattr(classifiers, "time", SimpleNamespace(monotonic=lambda: math.inf))


def allow(monkeypatch, steps):
    """Has each fit stop after a number of steps, as it would at a time limit."""

    def late(self):
        return next(self.__dict__.setdefault("looks", itertools.count())) >= steps

    monkeypatch.setattr(training.TrainingSet, "late", late)


@pytest.fixture(scope="module", params=LEARNERS)
def fitted(request):
    return request.param(time_limit=None).fit(*raw())


@each
def test_scikit_learns_checks(learner, monkeypatch):
    for estimator, check in estimator_checks_generator(learner()):
        if check.func.__name__ == "check_dtype_object":  # its labels are noise, so a proof would run to the time limit
            with monkeypatch.context() as patch:
                allow(patch, 60)
                check(estimator)
        elif check.func.__name__ != "check_array_api_input":  # skips itself unless SciPy was started for it
            check(estimator)


def test_a_raw_frame_gives_the_concept_behind_it(fitted):
    frame, labels = raw(500, 5)
    assert fitted.optimal_ and fitted.score(frame, labels) == 1
    assert fitted.to_rules().tested == {"monthly pay", ODD, "in"}
    assert "`monthly pay` " in str(fitted) and "`in` == " in str(fitted) and "Proved optimal" in str(fitted)
    assert (fitted.predict(frame.assign(extra=1).iloc[:, ::-1]) == labels).all()


@each
def test_predict_equals_the_plain_rules_on_any_row(learner, monkeypatch):
    frame, _ = raw(60)
    allow(monkeypatch, 60)
    model = learner().fit(frame, np.random.default_rng(9).integers(3, size=60))
    learned = model.to_rules()
    plain = suffice.Rules(learned.rules, learned.default, learned.features)
    assert len(learned.tested) == 5
    assert (model.predict(strangers()) == plain.predict(strangers())).all()
    assert [line.statement for line in learned.lines] == [line.statement for line in plain.lines]


def test_a_trees_rules_never_overlap_even_on_unseen_rows(monkeypatch):
    frame, _ = raw(80)
    allow(monkeypatch, 200)
    model = OptimalTreeClassifier().fit(frame, np.random.default_rng(9).integers(2, size=80))
    names, rows = list(frame), pd.concat([frame.astype(object), strangers()[:100]])
    fired = sum(suffice.Rules([(text, 1)], 0, names).predict(rows) for text, _ in model.to_rules().rules)
    assert model.n_rules_ > 10 and (fired[:80] == 1).all() and fired.max() == 1


def test_a_sets_disagreements_and_gaps_are_settled_as_documented():
    frame = pd.DataFrame({"a": [1, 1, 1, 0, 0], "b": [0, 0, 0, 1, 0], "c": [0, 0, 0, 0, 1]})
    model = DecisionSetClassifier().fit(frame, list("AAABC"))
    assert model.to_rules().rules == (("a == 1", "A"), ("b == 1", "B"), ("c == 1", "C"))
    assert model.predict(pd.DataFrame({"a": [1, 0], "b": [1, 0], "c": [1, 0]})).tolist() == ["A", "A"]


def test_polars_and_lists_give_the_same_model():
    import polars as pl

    columns = {"a": ["x", "y", None, "x"], "b": [1.5, None, 3.0, 7.0]}
    rules = [
        DecisionListClassifier().fit(table, [0, 1, 1, 2]).to_rules().rules
        for table in (pd.DataFrame(columns), pl.DataFrame(columns), columns, pd.DataFrame(columns).to_dict("records"))
    ]
    assert rules[0] and rules.count(rules[0]) == 4


@pytest.mark.parametrize("pair", [(0.1, np.nextafter(0.1, 1)), (-1e299, 1e299), (0, 5e-324), (2.0**60, 2.0**60 + 256)])
@pytest.mark.parametrize("dtype", [float, object])
def test_thresholds_part_any_two_numbers(pair, dtype):
    rows = np.array(pair, dtype=dtype)[:, None]
    assert OptimalTreeClassifier().fit(rows, [0, 1]).predict(rows).tolist() == [0, 1]


def test_thinned_thresholds_keep_a_sharp_boundary_but_prove_nothing():
    rows = np.random.default_rng(0).random((2000, 2))
    model = OptimalTreeClassifier(max_tests=20).fit(rows, rows[:, 1] > 0.3717)
    assert (model.n_nodes_, model.errors_, model.thinned_) == (3, 0, ("x0", "x1"))
    assert not model.optimal_ and model.bound_ == 0 and "Proved optimal" not in str(model)


@each
@pytest.mark.parametrize("penalty", [0, 0.1])
def test_tables_with_nothing_to_learn(learner, penalty):
    for rows, labels in [([[1], [2]], ["a", "a"]), ([[1, None]] * 3, ["a", "b", "a"])]:
        model = learner(penalty=penalty).fit(rows, labels)
        assert model.optimal_ and model.n_conditions_ == 0 and set(model.predict(rows)) == {"a"}
        assert suffice.Explainer(model).why(rows[0]).features == ()


def test_grid_search_finds_the_penalty_that_ignores_noise():
    random = np.random.default_rng(0)
    rows = random.integers(2, size=(150, 7))
    labels = rows[:, 0] & rows[:, 1] ^ (random.random(150) < 0.12)
    search = GridSearchCV(OptimalTreeClassifier(max_depth=4), {"penalty": [0, 0.03, 0.5]}, cv=3).fit(rows, labels)
    assert search.best_params_ == {"penalty": 0.03} and search.best_estimator_.to_rules().tested == {"x0", "x1"}


@each
@pytest.mark.parametrize("penalty", [0, 0.01])
def test_a_fit_with_no_time_still_gives_a_model_that_saves(learner, penalty, monkeypatch, tmp_path):
    monkeypatch.undo()
    frame, labels = raw()
    model = learner(penalty=penalty, time_limit=0).fit(frame, labels)
    assert not model.optimal_ and 0 < model.bound_ < model.objective_ and "time ran out" in str(model)
    assert model.errors_ == (model.predict(frame) != labels).sum()
    model.save(tmp_path / "model.txt")
    assert json.dumps(learner.load(tmp_path / "model.txt").to_dict(), allow_nan=False) == json.dumps(model.to_dict())


def test_no_errors_at_a_depth_is_optimal_before_the_fewest_nodes_are_known(monkeypatch):
    rows = np.array(list(itertools.product([0, 1], repeat=6)))
    allow(monkeypatch, 70)
    model = OptimalTreeClassifier(max_depth=6).fit(rows, rows.sum(axis=1) % 2)
    assert model.optimal_ and model.errors_ == model.bound_ == 0
    assert "depth 6 or less makes fewer errors" in str(model) and "try a penalty" in str(model)


@each
def test_ctrl_c_stops_a_fit_that_has_no_time_limit(learner, monkeypatch):
    rows = np.random.default_rng(0).integers(2, size=(400, 41))
    timer = threading.Timer(0.3, _thread.interrupt_main)  # it starts with the search, which would take years
    monkeypatch.setattr(training.TrainingSet, "late", lambda _: timer.ident is None and timer.start())
    with pytest.raises(KeyboardInterrupt):
        learner(time_limit=None).fit(rows[:, 1:], rows[:, 0])


@pytest.mark.parametrize(
    ("parameters", "rows", "labels", "message"),
    [
        ({"penalty": 5}, [[0], [1]], [0, 1], "share of the rows"),
        ({"time_limit": float("nan")}, [[0], [1]], [0, 1], "number of seconds"),
        ({"minimize": "nodes"}, [[0], [1]], [0, 1], "'conditions' or 'rules'"),
        ({"max_tests": 10**6}, [[0], [1]], [0, 1], "from 1 to 4,000"),
        ({}, [[0], [1]], ["a", None], "row 1 is missing"),
        ({}, [[0], [1]], ["a", 1], "all text or all whole numbers"),
        ({}, [[0], [1]], [0.5, 1.5], "continuous"),
        ({}, [[0], [1]], [0], "1 label for 2 rows"),
        ({}, [[0], [1, 2]], [0, 1], "equally long"),
        ({}, {"a": [1.5, "?"]}, [0, 1], r"both text \('\?'\) and numbers"),
        ({}, {"a": [1, np.inf]}, [0, 1], "infinity"),
        ({}, {"a": [2**60, 2**60 + 1]}, [0, 1], "too many digits"),
        ({}, {"a": pd.to_datetime(["2020-01-01", "2021-01-01"])}, [0, 1], "Convert the column"),
        ({}, np.zeros((2, 9000)), [0, 1], "past the limits"),
    ],
)
def test_bad_input_is_refused_by_name(parameters, rows, labels, message):
    with pytest.raises(SufficeError, match=message):
        DecisionSetClassifier(**parameters).fit(rows, labels)


def test_predict_refuses_columns_of_another_type(fitted):
    frame = raw()[0]
    for changed, message in [
        (frame.astype({"monthly pay": str}), "learned from numbers"),
        (frame.assign(**{ODD: 1}), "learned from text"),
        (frame.rename(columns={"monthly pay": "Monthly pay"}), "Did you mean 'Monthly pay'"),
    ]:
        with pytest.raises(SufficeError, match=message):
            fitted.predict(changed)


def test_the_explainer_agrees_with_the_model_and_its_file(fitted, tmp_path):
    fitted.save(tmp_path / "model.txt")
    rows = strangers()
    predicted = fitted.predict(rows)
    for explainer in (suffice.Explainer(fitted, data=raw()[0]), suffice.Explainer(tmp_path / "model.txt")):
        for number in range(12):
            reason = explainer.why(rows.iloc[number])
            assert reason.complete and {reason.prediction} == set(predicted[reason.covers(rows)]) == {predicted[number]}


@each
def test_the_explainer_and_why_see_through_a_search(learner, cli, tmp_path):
    (frame, labels), rows = raw(), strangers()
    search = GridSearchCV(learner(), {"penalty": [0.06, 0.5]}, cv=2).fit(frame, labels)
    predicted = search.predict(rows)
    assert len(set(predicted)) == 3
    for model, data in [(search, None), (FrozenEstimator(make_pipeline(search)), frame)]:
        explainer = suffice.Explainer(model, data=data)
        for number in range(6):
            reason = explainer.why(rows.iloc[number])
            assert {reason.prediction} == set(predicted[reason.covers(rows)]) == {predicted[number]}
            assert reason.prediction not in search.predict(list(reason.witnesses.values()))
    joblib.dump(search, tmp_path / "search.joblib")
    frame[:8].to_csv(tmp_path / "rows.csv", index=False)
    out = cli("why", tmp_path / "search.joblib", tmp_path / "rows.csv", "--allow-pickle", "--json")[1]
    assert [json.loads(line)["prediction"] for line in out.splitlines()] == search.predict(frame[:8]).tolist()


def test_a_model_of_an_array_takes_its_names_from_the_data():
    frame, labels = load_iris(return_X_y=True, as_frame=True)
    model = OptimalTreeClassifier(max_depth=2).fit(frame.to_numpy(), labels)
    assert (model.predict(frame) == model.predict(frame.to_numpy())).all()
    (position,) = [int(name[1:]) for name in suffice.Explainer(model).why(frame.iloc[0]).features]
    assert suffice.Explainer(model, data=frame.to_numpy()).why(frame.iloc[0].tolist()).features == (f"x{position}",)
    assert suffice.Explainer(model, data=frame).why(frame.iloc[0][::-1]).features == (frame.columns[position],)


@each
def test_an_unfitted_model_is_refused(learner, tmp_path):
    for use in (suffice.Explainer, lambda model: model.save(tmp_path / "model.txt")):
        with pytest.raises(SufficeError, match="not fitted"):
            use(learner())


def test_a_saved_model_loads_as_it_was(fitted, tmp_path):
    path = tmp_path / "model.txt"
    fitted.save(path)
    loaded = type(fitted).load(path)
    assert (str(loaded), loaded.get_params(), loaded.to_dict()) == (str(fitted), fitted.get_params(), fitted.to_dict())
    assert (loaded.predict(strangers()) == fitted.predict(strangers())).all()


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "model.txt"
    DecisionListClassifier().fit({"age": [20, 40, 60]}, ["a", "b", "c"]).save(path)
    return path


def test_a_file_saved_again_on_windows_is_the_same_and_an_edited_one_claims_nothing(saved):
    text = saved.read_text()
    saved.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert DecisionListClassifier.load(saved).optimal_
    saved.write_text(text.replace("\nif ", '\n# mine\nif age < 0 or not 2*age<=200 then "b"\nif ', 1))
    edited = DecisionListClassifier.load(saved)
    assert not edited.optimal_ and "Proved" not in str(edited)
    assert edited.predict({"age": [-1, 20, 60, 101]}).tolist() == list("bacb")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format 1", "format 2", "reads format 1"),
        ("decision list", "decision set", "holds a decision set"),
        ("\nelse", "\n#", "cut short or corrupt at line"),
        ("\nelse ", '\nelse "z"\n#', "corrupt"),
        ("if age", "if aeg", "Did you mean 'age'"),
        ("if age", 'if age == "x" and age', "holds numbers"),
        ('"a", ', "", "no class 'a'"),
        ("named: true", "named: 3", "'named'"),
        ('"penalty"', '"fine"', "parameters"),
        ("suffice", "{", "not a learned model"),
    ],
)
def test_a_damaged_file_is_refused(saved, old, new, message):
    saved.write_text(saved.read_text().replace(old, new, 1))
    with pytest.raises(suffice.ModelError, match=message):
        DecisionListClassifier.load(saved)


def test_explaining_a_saved_model_does_not_load_scikit_learn(saved):
    code = f"import sys, suffice; suffice.Explainer({str(saved)!r}).why([30]); sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "plans.csv"
    path.write_text("id,plan,pay,ok\n1,None,10.5,no\n2,7,10.5,yes\n3,gold,10.5,no\n4,gold,90.5,yes\n5,,NA,no\n")
    return path


@pytest.mark.parametrize("kind", ["set", "list", "tree"])
def test_learn_then_why(cli, table, tmp_path, kind):
    status, out, _ = cli("learn", table, "--model", kind, "--ignore=ID", "--save", tmp_path / "model.txt")
    assert (
        status == 0 and f"{kind} for ok: " in out and "0 errors on 5 training rows" in out and "Proved optimal" in out
    )
    status, out, _ = cli("why", tmp_path / "model.txt", table, "--json")
    assert status == 0 and [json.loads(line)["prediction"] for line in out.splitlines()] == ["no", "yes"] * 2 + ["no"]
    (tmp_path / "one.csv").write_text("plan,pay\n7,10.5\n")  # alone, this category looks like a number
    assert json.loads(cli("why", tmp_path / "model.txt", tmp_path / "one.csv", "--json")[1])["prediction"] == "yes"


def test_learn_prints_json_and_takes_any_target(cli, table):
    status, out, _ = cli("learn", table, "--target=id", "--categories=pay", "--model=tree", "--max-depth=1", "--json")
    found = json.loads(out)
    assert status == 0 and (found["errors"], found["n_nodes"], found["optimal"]) == (3, 3, True)
    assert found["target"] == "id"


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["no", "yes", ""], "has none in row 2"),
        (["seen", "seen", "seen"], "holds nothing but 'seen'"),
        (["no", "yes", "Yes"], "holds both 'yes' and 'Yes'"),
    ],
)
def test_learn_doubts_a_column_of_labels(cli, table, labels, message):
    table.write_text("x,y\n" + "".join(f"{row},{label}\n" for row, label in enumerate(labels)))
    status, _, err = cli("learn", table)
    assert status == 2 and message in err
    if "both" in message:
        assert "0 errors" in cli("learn", table, "--categories=y")[1]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--target=okk"], "Did you mean 'ok'"),
        (["--model=forest"], "no model 'forest'"),
        (["--max-depth=2"], "needs --model tree"),
        (["--ignore=id,plan,pay"], "no column to learn from"),
        (["--target=pay"], "'pay', taken for the labels, holds 10.5"),
        (["--save={table}"], "never overwritten"),
        (["--save={table}/model.txt"], "folder does not exist"),
    ],
)
def test_learn_refuses_with_one_message(cli, table, extra, message):
    before = table.read_text()
    status, out, err = cli("learn", table, *(word.format(table=table) for word in extra))
    assert status == 2 and not out and message in err and table.read_text() == before


def test_learn_does_not_take_numbers_with_a_stray_word_for_categories(cli, table):
    table.write_text(table.read_text().replace("NA", "?"))
    status, _, err = cli("learn", table)
    assert status == 2 and "'pay' holds numbers, but also text such as '?' in row 4" in err
    assert cli("learn", table, "--categories=pay")[0] == 0


@each
def test_columns_named_by_numbers_are_found_by_name(learner):
    frame = pd.DataFrame({1: [0, 0, 1, 1], 0: [0, 1, 0, 1]})
    model, turned = learner().fit(frame, frame[1]), frame[[0, 1]]
    explained = [suffice.Explainer(model).why(turned.iloc[[row]]).prediction for row in range(4)]
    assert model.predict(turned).tolist() == explained == [0, 0, 1, 1]


def test_a_set_is_charged_for_the_worst_class_left_open():
    # A rule for each of three classes leaves "d" open. Any one class gets two of its three rows wrong.
    frame, labels = pd.DataFrame({"x": list("aaaaaabbbbbbccccccddd")}), [0] * 6 + [1] * 6 + [2] * 6 + [0, 1, 2]
    model = DecisionSetClassifier(penalty=0.1).fit(frame, labels)
    assert model.optimal_ and model.objective_ == pytest.approx(2 / 21 + 0.3)
    assert "worst class left open" in str(model)
