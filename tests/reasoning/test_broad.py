"""Broad reasons, against brute force and the library's own predict."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import applicants, as_printed, like
from worlds import FAMILIES, MORE_FAMILIES, make_world
from xgboost import XGBClassifier

import suffice
from suffice.reasoning import broad, cutting, proving


def prove_last(monkeypatch):
    monkeypatch.setattr(broad, "_SMALL", 0)
    monkeypatch.setattr(broad, "_FREE", 0)


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("family", [*FAMILIES, *MORE_FAMILIES])
def test_it_is_sufficient_and_each_condition_is_needed(monkeypatch, family, hard):
    if hard:  # as for a large model, whose first proofs run out of steps
        prove_last(monkeypatch)
        monkeypatch.setattr(proving, "_PROOF", 2)
    tried = 0
    for seed in range(6):
        if (world := make_world(seed, family)) is None:
            continue
        data = world.rows.sample(40, replace=True, random_state=seed)
        if not world.feasible[data.index].any():
            continue
        explainer = suffice.Explainer(world.model, world.constraints, data, missing=world.missing)
        for number in np.random.default_rng(seed).choice(np.flatnonzero(world.feasible), 3):
            reason, tried = explainer.why(world.rows.iloc[number]), tried + 1
            met, other = as_printed(reason, world.rows) & world.feasible, world.classes != world.classes[number]
            assert reason.kind == "broad" and reason.minimal and met[number] and not other[met].any()
            assert reason.support == met[data.index].sum() and reason.coverage == met[data.index].mean()
            assert {*reason.main, *reason.provisos} == set(reason.conditions) and len(reason.main) <= 4
            for name, witness in reason.witnesses.items():
                rest = " and ".join(own.text for own in reason.conditions if own.feature != name) or "true"
                at = world.locate(witness)
                assert world.feasible[at] and other[at]
                assert suffice.Rules([(rest, True)], default=False, features=list(data)).predict(world.rows)[at]
    assert tried >= 6


def grid_shares(seeds):
    """For rows of a grid of four features with four values, our support over the best box's, and if that is claimed."""
    grid = pd.DataFrame(itertools.product(range(4), repeat=4), columns=list("abcd")).astype(float)
    for seed in seeds:
        rng = np.random.default_rng(seed)
        noisy = grid @ rng.normal(size=4) + grid.a * grid.b * rng.normal() / 2 + rng.normal(size=len(grid))
        model = XGBClassifier(n_estimators=15, max_depth=3).fit(grid, noisy > noisy.median())
        data = grid.sample(400, replace=True, weights=rng.exponential(size=len(grid)), random_state=seed)
        explainer, classes = suffice.Explainer(model, data=data), model.predict(grid).reshape(4, 4, 4, 4)
        counts = np.bincount(data.index, minlength=len(grid)).reshape(classes.shape)
        for row in data[:8].to_numpy(int).tolist():
            ranges = ([slice(low, high + 1) for low in range(own + 1) for high in range(own, 4)] for own in row)
            best = max(counts[box].sum() for box in itertools.product(*ranges) if np.ptp(classes[box]) == 0)
            reason = explainer.why(row)
            yield reason.support / best, reason.broadest


def test_on_a_small_grid_it_is_the_best_box_and_says_so():
    assert set(grid_shares(range(6))) == {(1, True)}


def test_without_the_exact_search_it_is_near_the_best_and_claims_no_more(monkeypatch):
    monkeypatch.setattr(broad, "_SMALL", 0)
    found = list(grid_shares(range(6)))
    assert np.mean([share for share, _ in found]) >= 0.95 and all(share == 1 for share, claimed in found if claimed)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        XGBClassifier(n_estimators=20, max_depth=3),
        RandomForestClassifier(10, max_depth=4, random_state=0),
        make_pipeline(StandardScaler(), LogisticRegression()),
        make_pipeline(StandardScaler(), MLPClassifier((4,), solver="lbfgs", random_state=0)),
    ],
)
def test_it_covers_more_than_a_set_of_values_and_holds_on_new_rows(model):
    frame, target = applicants()
    explainer, (fresh, _) = suffice.Explainer(model.fit(frame, target), data=frame), applicants(3000, seed=1)
    reasons = [explainer.why(frame.iloc[number]) for number in range(6)]
    assert sum(r.support for r in reasons) > sum(explainer.why(r.row, "pcpi").support for r in reasons)
    for reason in reasons:
        assert (model.predict(fresh[reason.covers(fresh)]) == reason.prediction).all()
        assert (model.predict(like(reason.witnesses.values(), frame)) != reason.prediction).all()
        assert reason.score.value == pytest.approx(model.predict_proba(like([reason.row], frame))[0, 1])
        assert not any("." in own.text or "missing" in own.text for own in reason.conditions), reason.rule


def test_a_witness_never_lies_in_a_hole_of_the_constraints():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(0, 10, (300, 2)), columns=["a", "b"])
    model = LogisticRegression().fit(frame, frame.a + frame.b > 10)
    explainer = suffice.Explainer(model, ["0 <= a <= 2 or 8 <= a <= 10", "0 <= b <= 10"], frame)
    for row in frame[frame.a > 8][:8].to_dict("records"):
        assert not any(2 < own["a"] < 8 for own in explainer.why(row).witnesses.values())
        assert all(not 2 < own[0] < 8 for own in broad.broaden(*search(explainer, row)).learned)


def search(explainer, row):
    return explainer.problem.instance(row, True, None).question(), explainer.problem.crowd


def test_the_default_kind_follows_the_data_and_the_options(loans):
    row, explainer = loans.data.iloc[34], suffice.Explainer(loans.model, loans.constraints, loans.data)
    bare = suffice.Explainer(suffice.Rules([("a > 1", 1)]))
    assert explainer.why(row).kind == "broad" and explainer.why_many(loans.data[:2], 1)[1].kind == "broad"
    for options in ({"smallest": True}, {"costs": {}}, {"order": ["age"]}, {"widen": False}):
        assert explainer.why(row, **options).kind == "pcpi"
        with pytest.raises(suffice.SufficeError, match="takes no smallest"):
            explainer.why(row, "broad", **options)
    plain = bare.why([2])
    assert (plain.kind, plain.support, plain.coverage, plain.main) == ("pcpi", None, None, plain.conditions)
    with pytest.raises(suffice.SufficeError, match="needs data"):
        bare.why([2], "broad")
    with pytest.raises(suffice.SufficeError, match="is for `why`"):
        explainer.all_why(row, "broad")


def test_other_verbs_judge_its_box(loans):
    row, explainer = loans.data.iloc[34], suffice.Explainer(loans.model, loans.constraints, loans.data)
    reason = explainer.why(row)
    assert explainer.check(row, reason) and explainer.audit(row, reason).verdict == "minimal"
    assert explainer.precision(row, reason, "data").rows == reason.support
    assert pickle.loads(pickle.dumps(reason)) == reason == explainer.why(row)
    # Without the constraints the same features' values still force the class, but the box does not.
    loose = suffice.Explainer(
        rules := suffice.Rules([("a > 1 and b > 1", 1)]), ["a > 2 -> b > 1"], [[3, 5], [0, 0], [4, 2]]
    )
    reason, free = loose.why([3, 5]), suffice.Explainer(rules)
    failed = free.check([3, 5], reason)
    assert failed.flaw == "insufficient" and rules.predict([failed.counterexample])[0] != 1
    needless = loose.check([3, 5], suffice.Explainer(rules, ["a > 2 or a < 1"], [[3, 5], [0, 0]]).why([3, 5]))
    assert needless.flaw == "redundant" and needless.better.features == ("a",)


def test_when_time_runs_out_it_is_still_sufficient(loans):
    reason = suffice.Explainer(loans.model, loans.constraints, loans.data).why(loans.data.iloc[34], time_limit=0)
    assert not reason.complete and not reason.minimal and not reason.broadest and "special" not in str(reason)
    assert set(loans.model.predict(loans.data[reason.covers(loans.data)])) == {reason.prediction}


def test_how_it_reads():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(0, 100, (2000, 6)), columns=list("abcdef")).assign(
        shop=rng.choice(list("pqrstu"), 2000)
    )
    rules = suffice.Rules(
        [('a > 50.5 and b < 70 and c > 2 and d > 1 and e < 98 and f > 0 and shop != "p"', "yes")], "no"
    )
    explainer = suffice.Explainer(rules, data=data)
    reason = explainer.why({"a": 60, "b": 9, "c": 9, "d": 9, "e": 9, "f": 9, "shop": "q"})
    yes = rules.predict(data) == "yes"
    similar = data.eval("a > 50 and b < 70 and shop != 'p' and c > 2").sum()
    assert [own.feature for own in reason.main] == ["a", "b", "shop", "c"] and reason.broadest
    text = " ".join(str(reason).split())
    assert text.startswith(f"Decision: yes. The rule covers {yes.sum()} of the data's 2,000 rows")
    assert 'a >= 51 this row: 60 b <= 69 this row: 9 shop != "p", or unknown this row: q' in text
    assert f"of the {similar} rows with those" in text and "or missing" not in text and "special" not in text
    assert reason.to_dict()["provisos_met"] == yes.sum() / similar
    flag = suffice.Explainer(suffice.Rules([("a < 0.5", 1)]), data=data[["a"]] % 2).why([0])
    assert "a == 0 " in str(flag) and flag.rule == "a <= 0 -> 1"
    lonely = suffice.Explainer(suffice.Rules([("a == 7 and b == 7", 1)]), data=data).why({"a": 7, "b": 7})
    assert "treats this row as a special case" in " ".join(str(lonely).split())


@pytest.mark.parametrize(
    ("value", "cut", "words"),
    [(0.50004, 0.5, "0.50004, above"), (0.99997, 0.5, "0.99997, above"), (2e-7, 0.5, "under 0.0001"), (0.3, 0.3, "at")],
)
def test_rounding_never_hides_the_side_of_the_cut(value, cut, words):
    assert words in str(suffice.results.reach.Score(value, cut, "refused", "probability"))


def test_the_command_says_what_data_would_gain(cli, loan_files):
    files = loan_files / "model.json", loan_files / "applications.csv", "--row=5"
    _, out, err = cli("why", *files)
    assert "--data" in err and "Decision" not in out
    _, out, err = cli("why", *files, "--data", files[1])
    assert not err and "155 of the data's 2,000 rows" in " ".join(out.split())


def test_rows_are_never_counted_in_data_that_lacks_a_column(cli, loans, loan_files, tmp_path):
    model, rows, data = loan_files / "model.json", tmp_path / "rows.csv", tmp_path / "data.csv"
    loans.data[:9].assign(adult=1).to_csv(rows, index=False)
    loans.data.drop(columns="income").to_csv(data, index=False)
    status, _, err = cli("why", model, rows, "--data", data, "--row=5")
    assert status == 2 and "lacks the model's column 'income'" in err
    (tmp_path / "c.txt").write_text("age >= 18 -> adult")
    status, out, err = cli(
        "why", model, rows, "--data", loan_files / "applications.csv", "--constraints", tmp_path / "c.txt"
    )
    assert status == 0 and "lacks adult" in err and "covers" not in out


def test_a_search_that_overlooks_counterexamples_proves_nothing_false(monkeypatch):
    """Its quick looks find nothing at all, and its first proofs give up with any point as their nearest miss."""
    grid = pd.DataFrame(itertools.product(range(5), repeat=4), columns=list("abcd")).astype(float)
    noisy = grid.a * grid.b - 3 * grid.c + np.random.default_rng(0).normal(0, 2, len(grid))
    model, real = XGBClassifier(n_estimators=20, max_depth=4).fit(grid, noisy > 0), cutting.attempt

    def careless(search, box, classes, deadline, steps):
        if steps < 30_000:
            return False, search.find(box, (0, 1), deadline)
        return real(search, box, classes, deadline, steps)

    prove_last(monkeypatch)
    monkeypatch.setattr(cutting, "attempt", careless)
    explainer, classes = suffice.Explainer(model, data=grid[::7], missing=False), model.predict(grid)
    for number in range(0, len(grid), 41):
        reason = explainer.why(grid.iloc[number])
        assert reason.minimal and (classes[as_printed(reason, grid)] == classes[number]).all()
        assert (model.predict(pd.DataFrame(list(reason.witnesses.values()))) != classes[number]).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("stages", [(1, 10**6, cutting.UNLIMITED), (1, 1, cutting.UNLIMITED)])
def test_a_networks_narrowed_box_is_still_sufficient_and_minimal(monkeypatch, stages):
    prove_last(monkeypatch)
    monkeypatch.setattr(proving, "_STAGES", stages)
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(200, 4)).round(2), columns=list("abcd"))
    model = MLPClassifier((24,), max_iter=300, random_state=0).fit(data, data.a * data.b + data.c > 0)
    explainer = suffice.Explainer(model, data=data)
    for number in range(3):
        reason = explainer.why(data.iloc[number])
        ends = {name: (data[name].min(), data[name].max()) for name in data}
        for own in reason.conditions:
            ends[own.feature] = max(own.low, ends[own.feature][0]), min(own.high, ends[own.feature][1])
        grid = pd.DataFrame(itertools.product(*(np.linspace(*pair, 9) for pair in ends.values())), columns=list(ends))
        assert reason.minimal and (model.predict(grid) == reason.prediction).all()
        assert (model.predict(pd.DataFrame(list(reason.witnesses.values()))) != reason.prediction).all()


def gappy(seed):
    """A forest, its table with many values missing, and some rows that lack one."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(300, 3)).round(2), columns=list("abc"))
    target = frame.sum(axis=1) + rng.normal(size=300) > 0
    frame = frame.mask(rng.random(frame.shape) < 0.2)
    model = RandomForestClassifier(5, random_state=0).fit(frame, target)
    return model, frame, np.flatnonzero(frame.isna().any(axis=1))[:20]


@pytest.mark.parametrize("seed", range(3))
def test_a_row_with_a_missing_number_meets_its_own_rule(seed):
    model, frame, numbers = gappy(seed)
    explainer, predicted = suffice.Explainer(model, data=frame), model.predict(frame)
    for number in numbers:
        met = as_printed(explainer.why(frame.iloc[number]), frame)
        assert met[number] and (predicted[met] == predicted[number]).all()


def test_no_box_fails_its_proof_twice_even_if_quick_means_find_nothing(monkeypatch):
    attempt, tried = cutting.attempt, []

    def blind(search, box, classes, deadline, steps):
        if not steps:
            return False, None
        assert box not in tried
        tried.append(list(box))
        return attempt(search, box, classes, deadline, steps)

    prove_last(monkeypatch)
    monkeypatch.setattr(cutting, "attempt", blind)
    model, frame, numbers = gappy(0)
    explainer = suffice.Explainer(model, data=frame)
    for number in numbers:
        tried.clear()
        assert explainer.why(frame.iloc[number]).minimal and tried
