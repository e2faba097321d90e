"""The plain words of a broad reason are proved with it."""

import json

import pytest
from support import full_lines

import suffice


@pytest.fixture(scope="module")
def line(loans, tmp_path_factory):
    path = tmp_path_factory.mktemp("words") / "r.jsonl"
    explainer = suffice.Explainer(loans.model, loans.constraints, loans.data, labels=loans.labels)
    explainer.why_to_file(loans.data[34:35], path, 1)
    assert suffice.verify(loans.model, path, n_jobs=1)
    return json.dumps(*full_lines(path))


def say(feature, text):
    return lambda record: next(own for own in record["main"] if own["feature"] == feature).update(text=text)


@pytest.mark.parametrize(
    ("forge", "fault"),
    [
        (say("income", "income <= 90000"), "does not suffice"),
        (say("housing", "housing is a known category"), "does not suffice"),
        (say("tenure", "tenure <= 9, or missing"), "does not suffice"),
        (say("income", "age <= 30"), "not a range or a set"),
        (lambda record: record["main"].pop(), "are not its conditions"),
        (lambda record: record.update(headline=record["headline"].replace("refused", "approved")), "another class"),
    ],
)
def test_words_that_say_more_than_is_true_are_rejected(line, loans, tmp_path, forge, fault):
    forge(record := json.loads(line))
    (path := tmp_path / "forged.jsonl").write_text(json.dumps(record) + "\n")
    found = suffice.verify(loans.model, path, n_jobs=1)
    assert not found and fault in str(found)
