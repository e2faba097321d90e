"""The rulebook, against the library's own predict and the printed rules."""

import json

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from support import as_printed

import suffice
from suffice.explainer import rulebooks


@pytest.fixture(scope="module")
def explainer(loans):
    return suffice.Explainer(loans.model, loans.constraints, loans.data[:1500], labels=loans.labels)


@pytest.fixture(scope="module")
def book(explainer):
    return explainer.rulebook(6)


def test_each_row_that_it_decides_gets_that_class_from_the_model(book, loans, explainer):
    found, classes = book.match(loans.data), np.array(loans.labels)[loans.model.predict(loans.data)]
    met = np.array([as_printed(rule, loans.data) for rule in book.rules])
    assert (found == np.where(met.any(axis=0), met.argmax(axis=0), -1)).all()
    assert [book.rules[at].prediction for at in found[found >= 0]] == list(classes[found >= 0])
    own, classes = found[:1500], classes[:1500]
    assert book.adds == tuple(np.bincount(own[own >= 0])) == tuple(sorted(book.adds, reverse=True))
    assert book.coverage == (own >= 0).mean() > 0.7 and len(book) == 6
    assert book.by_class == {label: (own[classes == label] >= 0).mean() for label in loans.labels}
    assert min(book.by_class.values()) > 0.5 and explainer.rulebook(6).rules == book.rules


def test_a_row_outside_the_space_meets_no_rule(book, loans):
    rows = loans.data[book.match(loans.data) == 0][:3].astype(object)
    rows.iloc[0, rows.columns.get_loc("age")], rows.iloc[1, rows.columns.get_loc("income")] = 3, "much"
    assert list(book.match(rows)) == [-1, -1, 0]


def test_it_counts_the_rows_of_the_data_that_it_left_out(loans):
    data = loans.data[:100].assign(age=[3, 4, *loans.data.age[2:100]])
    assert "broken constraint: 2 rows." in suffice.Explainer(loans.model, loans.constraints, data).rulebook(1).summary()


def test_a_saved_book_opens_whole_and_is_verified(book, loans, tmp_path):
    book.save(path := tmp_path / "book.jsonl")
    loaded = suffice.Rulebook.load(path)
    assert loaded.rules == book.rules and str(loaded) == str(book)
    odd = loans.data.assign(age=loans.data.age - 10)
    assert (loaded.match(odd) == book.match(odd)).all() and (
        loaded.rules[0].covers(odd) == (book.match(odd) == 0)
    ).all()
    assert suffice.verify(loans.model, path, n_jobs=1).checked["sufficient"] == 6
    with pytest.raises(suffice.SufficeError, match="exists"):
        book.save(path)
    loaded.save(tmp_path / "again.jsonl")
    assert suffice.Rulebook.load(tmp_path / "again.jsonl").rules == book.rules
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(suffice.SufficeError, match="5 of its 6 rules"):
        suffice.Rulebook.load(path)


def test_a_table_takes_its_reasons_from_a_book_but_never_a_false_one(book, explainer, loans, tmp_path):
    rows = loans.data[1500:1530]
    results, found = explainer.why_many(rows, 1, rulebook=book), book.match(rows)
    assert 0 < (found < 0).sum() < 15
    for result, at, row in zip(results, found, rows.to_dict("records"), strict=True):
        assert result.rule == (book.rules[at] if at >= 0 else explainer.why(row)).rule
    book.save(path := tmp_path / "book.jsonl")
    first, *rest = map(json.loads, path.read_text().splitlines())
    del first["conditions"][0]
    first["main"] = [own for own in first["main"] if own["feature"] != first["features"][0]]
    path.write_text("".join(json.dumps(line) + "\n" for line in (first, *rest)))
    explainer.why_to_file(rows, tmp_path / "r.jsonl", 1, rulebook=path)
    assert suffice.verify(loans.model, tmp_path / "r.jsonl", n_jobs=1)
    with pytest.raises(suffice.SufficeError, match="other constraints"):
        suffice.Explainer(loans.model, data=loans.data).why_many(rows, 1, rulebook=book)


def test_several_classes_of_a_linear_model(tmp_path):
    frame, target = load_iris(return_X_y=True, as_frame=True)
    model = LogisticRegression(max_iter=500).fit(frame, target)
    suffice.Explainer(model, data=frame).rulebook(3).save(tmp_path / "book.jsonl")
    book = suffice.Rulebook.load(tmp_path / "book.jsonl")
    wild = frame.sample(5000, replace=True, random_state=0) * np.random.default_rng(0).lognormal(0, 0.5, (5000, 4))
    found = book.match(wild)
    assert {rule.prediction for rule in book.rules} == {0, 1, 2} and (found >= 0).sum() > 200
    assert [book.rules[at].prediction for at in found[found >= 0]] == list(model.predict(wild[found >= 0]))


def test_it_stops_at_the_coverage_and_serves_the_classes_asked_for(explainer):
    book = explainer.rulebook(coverage=0.6, classes="refused")
    assert {rule.prediction for rule in book.rules} == {"refused"} and book.by_class["refused"] >= 0.6 and len(book) < 5
    assert set(explainer.why_class("refused", limit=len(book))) == set(book.rules)


def test_a_run_cut_short_keeps_its_rules(explainer, monkeypatch):
    whole = rulebooks.covering

    def interrupted(*arguments):
        yield next(whole(*arguments))
        raise KeyboardInterrupt

    assert explainer.rulebook(time_limit=0).stopped == "time ran out"
    monkeypatch.setattr(rulebooks, "covering", interrupted)
    book = explainer.rulebook()
    assert len(book) == 1 and book.rules[0].minimal and "ended early, as it was interrupted" in str(book)


def test_the_command(cli, loan_files, tmp_path):
    model, data, path = loan_files / "model.json", loan_files / "applications.csv", tmp_path / "book.jsonl"
    status, out, _ = cli("rulebook", model, "--data", data, "--max-rules=2", "--labels=approved,refused")
    assert status == 0 and out.startswith("2 proved rules") and "Rule 1. Decision: refused" in out
    assert cli("rulebook", model, "--data", data, "--max-rules=2", "--out", path)[0] == 0
    assert json.loads(path.read_text().splitlines()[0])["run"]["model"]["sha256"] and cli("verify", model, path)[0] == 0
    assert "Decision" in cli("why", model, data, "--data", data, "--row=0", "--rulebook", path)[1]
    assert cli("rulebook", model, "--data", data, "--out", path)[0] == cli("rulebook", model)[0] == 2
    with pytest.raises(suffice.SufficeError, match="needs data"):
        suffice.Explainer(model).rulebook()
