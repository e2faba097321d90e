"""A saved verdict opens only beside the results file that it is about."""

import hashlib
import json
from datetime import datetime

import pytest
from stored import FOLDER

import suffice
from suffice.runs.verdicts import read_verdict

MODEL, RESULTS = FOLDER / "xgboost.json", FOLDER / "xgboost-file.jsonl"


def test_a_verdict_is_saved_whole_and_never_over_another(cli, tmp_path):
    status, out, _ = cli("verify", MODEL, RESULTS, "--sample=1", "--save-verdict", path := tmp_path / "verdict.json")
    saved = read_verdict(path, RESULTS)
    assert status == 0 and saved["verdict"] == out.partition(":")[0] == "Verified on a sample"
    assert saved["results_sha256"] == hashlib.sha256(RESULTS.read_bytes()).hexdigest()
    assert datetime.fromisoformat(saved["date"]).tzinfo is not None
    assert saved.items() >= suffice.verify(MODEL, RESULTS, sample=1).to_dict().items()
    status, out, err = cli("verify", MODEL, RESULTS, "--save-verdict", path)
    assert (status, out) == (2, "") and "exists already" in err


def test_a_rejection_is_saved_too(cli, tmp_path):
    (short := tmp_path / "short.jsonl").write_text(RESULTS.read_text().splitlines(keepends=True)[0])
    assert cli("verify", MODEL, short, "--save-verdict", tmp_path / "verdict.json")[0] == 1
    assert read_verdict(tmp_path / "verdict.json", short)["verdict"] == "Rejected"


def test_another_files_verdict_or_a_damaged_one_is_refused(tmp_path):
    suffice.verify(MODEL, RESULTS, sample=0).save(path := tmp_path / "verdict.json")
    with pytest.raises(suffice.SufficeError, match="of another file"):
        read_verdict(path, FOLDER / "xgboost-memory.jsonl")
    saved = json.loads(path.read_text())
    for damaged, message in [
        ([], "not a saved"),
        (saved | {"version": 2}, "version 2"),
        (saved | {"faults": 1}, "faults"),
    ]:
        path.write_text(json.dumps(damaged))
        with pytest.raises(suffice.SufficeError, match=message):
            read_verdict(path, RESULTS)
