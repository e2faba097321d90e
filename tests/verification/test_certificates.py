"""Which claims get certificates, and the folder that another machine can check."""

import hashlib
import json
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier
from stored import BUILT, FOLDER
from support import applicants, full_lines, json_lines
from xgboost import XGBClassifier

import suffice
from suffice.oracles.trees import TreeOracle
from suffice.verification import certificates, checker


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Eight rows twice over, each with a reason and a why-not that is impossible."""
    folder, (frame, refused) = tmp_path_factory.mktemp("run"), applicants()
    XGBClassifier(n_estimators=20, max_depth=3).fit(frame, refused).save_model(model := folder / "model.json")
    rows, results = pd.concat([frame[:8]] * 2), folder / "results.jsonl"
    suffice.Explainer(model).why_to_file(rows, results, 1, why_not=True, fixed=list(frame))
    assert suffice.verify(model, results, n_jobs=1, save_proofs=folder / "saved").methods == {"certificate": 32}
    return model, results, folder / "saved"


def test_the_folder_passes_where_only_numpy_can_be_imported(run, tmp_path):
    for path in Path(np.__file__).parents[1].glob("numpy*"):
        (tmp_path / path.name).symlink_to(path)
    command, env = [sys.executable, "-S"], {"PYTHONPATH": str(tmp_path)}
    assert subprocess.run([*command, "-c", "import suffice"], env=env, cwd=tmp_path, capture_output=True).returncode
    done = subprocess.run([*command, run[2] / "check.py"], env=env, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    for path in (run[0], run[1], run[2] / "model.json"):
        assert hashlib.sha256(path.read_bytes()).hexdigest() in done.stdout
    claims = json_lines((run[2] / "claims.jsonl").read_text())
    assert done.stdout.count("\nProved claim") == len(claims) and done.stdout.endswith("claims proved.\n")
    assert {claim["what"] for claim in claims} == {"sufficient", "impossible"}


def test_the_printed_rules_are_those_of_the_results(cli, tmp_path, capsys):
    assert (
        cli("verify", FOLDER / "xgboost.json", FOLDER / "xgboost-file.jsonl", "--save-proofs", tmp_path / "p")[0] == 0
    )
    assert checker.main([str(tmp_path / "p")]) == 0
    out = capsys.readouterr().out
    assert 'constraints: (51.99999809265137 <= "income" <= inf or "income" is missing) -> "approved"\n' in out
    assert 'Space: ("owner" == 0.0 or "owner" == 1.0)\n' in out
    assert 'Space: 0.0 <= "debt" <= 50.0\n' in out and 'Constraint: "plan == \\"gold\\" -> owner == 1"' in out


def test_a_linear_models_rule_is_printed_with_its_bounds(tmp_path, capsys):
    assert suffice.verify(BUILT["linear"](), FOLDER / "linear-memory.jsonl", n_jobs=1, save_proofs=tmp_path / "p")
    assert checker.main([str(tmp_path / "p")]) == 0
    assert ': 76.65625005 <= "income" <= 89.0 and 0.0 <= "debt" <= 34.00000003 -> 0\n' in capsys.readouterr().out


def test_a_claim_of_many_rows_is_proved_and_saved_once(run, tmp_path, monkeypatch):
    attempts, attempt = [], certificates.attempt
    monkeypatch.setattr(certificates, "attempt", lambda *given: attempts.append(1) or attempt(*given))
    assert suffice.verify(*run[:2], n_jobs=1)
    names = {path.name for path in (run[2] / "proofs").iterdir()}
    assert len(attempts) == len(names) == len(json_lines((run[2] / "claims.jsonl").read_text())) <= 16
    with joblib.parallel_config("threading"):
        assert suffice.verify(*run[:2], n_jobs=3, save_proofs=tmp_path / "p")
    assert {claim["proof"] for claim in json_lines((tmp_path / "p" / "claims.jsonl").read_text())} == names


def test_each_rule_of_a_rulebook_is_certified(run, tmp_path):
    book = suffice.Explainer(run[0], data=applicants()[0]).rulebook(max_rules=4)
    book.save(tmp_path / "book.jsonl")
    found = suffice.verify(run[0], tmp_path / "book.jsonl", n_jobs=1, save_proofs=tmp_path / "p")
    assert found.verdict == "Verified" and found.methods == {"certificate": len(book.rules)}, found
    assert "the support and the coverage" in str(found) and checker.main([str(tmp_path / "p")]) == 0


def first_proof(folder):
    return folder / "proofs" / json_lines((folder / "claims.jsonl").read_text())[0]["proof"]


def rewrite(name, change):
    def damage(folder):
        path = first_proof(folder) if name == "proof" else folder / name
        path.write_bytes(change(path.read_bytes()))

    return damage


def sparse_giant(folder):
    with first_proof(folder).open("wb") as file:
        file.truncate(10 * checker.MAX_WORDS)


DAMAGE = [
    (rewrite("proof", lambda raw: raw[:-3]), "file is damaged"),
    (rewrite("proof", lambda raw: b"words"), "claim 1 (row 0"),
    (rewrite("proof", lambda raw: zlib.compress(b"")), "stops before"),
    (rewrite("proof", lambda raw: zlib.compress(bytes(8 * checker.MAX_WORDS + 8), 1)), "words"),
    (sparse_giant, "bytes"),
    (lambda folder: first_proof(folder).unlink(), "is absent"),
    (rewrite("model.json", lambda raw: raw.replace(b"0.", b"1.", 1)), "not the one"),
    (rewrite("claims.jsonl", lambda raw: raw.split(b"\n", 1)[1]), "should have"),
    (rewrite("claims.jsonl", lambda raw: raw[:-9]), "damaged"),
    (rewrite("claims.jsonl", lambda raw: raw.replace(b'"class": 0', b'"class": 1')), "does not close"),
    (rewrite("claims.jsonl", lambda raw: raw.replace(b'"proof": "', b'"proof": "../')), "no proper name"),
    (rewrite("about.json", lambda raw: raw.replace(b'"version": 1', b'"version": 2')), "version 2"),
    (rewrite("about.json", lambda raw: b"[" * 10**5), "damaged"),
]


@pytest.mark.parametrize(("damage", "fault"), DAMAGE, ids=[f"{n}-{fault}" for n, (_, fault) in enumerate(DAMAGE)])
def test_a_damaged_or_oversized_folder_is_refused(damage, fault, run, tmp_path, capsys):
    damage(folder := shutil.copytree(run[2], tmp_path / "copy"))
    assert checker.main([str(folder)]) == 2
    last = capsys.readouterr().out.splitlines()[-1]
    assert last.startswith("Refused: ") and fault in last


def test_a_search_and_a_prover_with_planted_bugs_are_caught(run, tmp_path, monkeypatch, capsys):
    class Blind:
        """Takes every box that holds a first feature for proved."""

        def __init__(self, search):
            self.search = search

        def find(self, box, classes, deadline):
            return None if any(span is not None for span in box) else self.search.find(box, classes, deadline)

        def probe(self, held, kept, classes, deadline):
            return None if held else self.search.probe(held, kept, classes, deadline)

    search, attempt, results = TreeOracle.search, certificates.attempt, tmp_path / "wrong.jsonl"
    explainer = suffice.Explainer(run[0])
    monkeypatch.setattr(TreeOracle, "search", lambda self, near: Blind(search(self, near)))
    explainer.why_to_file(applicants()[0][:4], results, 1, kind="axp", widen=False, witnesses=False)
    honest = suffice.verify(run[0], results, n_jobs=1, save_proofs=tmp_path / "p")
    assert honest.verdict == "Rejected" and all("does not suffice" in fault for _, fault in honest.faults)
    assert checker.main([str(tmp_path / "p")]) == 1 and "does not suffice" in capsys.readouterr().out

    def credulous(duel, *rest):
        status, words = attempt(duel, *rest)
        return (0, np.array([checker.BOUND, 0, 1, len(duel.piece_low), 0])) if status else (status, words)

    monkeypatch.setattr(certificates, "attempt", credulous)
    assert [row for row, _ in suffice.verify(run[0], results, n_jobs=1).faults] == [row for row, _ in honest.faults]


@pytest.mark.parametrize(
    ("constraints", "method"),
    [
        (["a > 5 -> b > 5"], "certificate"),
        (["not (a > 5 <-> b <= 5)"], "certificate"),
        (["a in {0, 9}", "b in {0, 9}", "a <= b"], "certificate"),
        (["a <= b"], "solver"),
    ],
)
def test_a_reason_that_rests_on_a_constraint(constraints, method, tmp_path, capsys):
    frame = pd.DataFrame([(a, b) for a in (0, 9) for b in (0, 9)], columns=["a", "b"])
    model = DecisionTreeClassifier().fit(frame, frame.b > 5)
    suffice.Explainer(model, constraints, missing=False).why_to_file(frame[3:], path := tmp_path / "r.jsonl", 1)
    [record] = full_lines(path)
    condition = {"feature": "a", "text": "a >= 8", "missing": False, "low": 8, "high": "inf"}
    record |= {"features": ["a"], "conditions": [condition], "rule": "a >= 8 -> True", "support": 1, "coverage": 0.25}
    record["witnesses"] = {"a": {"a": 0, "b": 0}}
    path.write_text(json.dumps(record))
    found = suffice.verify(model, path, n_jobs=1, save_proofs=tmp_path / "p")
    assert found.holds and found.methods == {method: 1}, found
    assert ("not a clause" in str(found)) == (method == "solver") and "the support and the coverage" in str(found)
    assert checker.main([str(tmp_path / "p")]) == (method == "solver")
    record["run"]["constraints"] = []
    path.write_text(json.dumps(record))
    assert "does not suffice" in str(suffice.verify(model, path, n_jobs=1))


def test_a_proof_past_the_limit_is_left_to_the_solver(run, monkeypatch):
    monkeypatch.setattr(checker, "MAX_WORDS", 2)
    found = suffice.verify(*run[:2], sample=1, n_jobs=1)
    assert found.holds and found.uncertified == {"its proof would have more than 2 words": 2}


def test_proofs_are_never_saved_over_a_folder_or_for_a_network(run, cli, tmp_path):
    status, _, err = cli("verify", *run[:2], "--save-proofs", run[2])
    assert status == 2 and "exists already" in err
    with pytest.raises(suffice.SufficeError, match="no proofs to save"):
        suffice.verify(BUILT["network"](), FOLDER / "network-memory.jsonl", save_proofs=tmp_path / "p")
    with pytest.raises(suffice.SufficeError, match="number of jobs"):
        suffice.verify(*run[:2], n_jobs=0, save_proofs=tmp_path / "p")
    assert not list(tmp_path.iterdir())
