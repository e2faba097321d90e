"""A run's packed lines hold all that its full ones do, and one that is damaged or two-faced is refused."""

import base64
import json
import zlib

import pytest
from support import full_lines, json_lines

import suffice
from suffice import SufficeError
from suffice.runs import files, packing

ROWS = 40  # enough to fill the dictionary


@pytest.fixture(scope="module", autouse=True)
def short_runs_are_long():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "FULL_ROWS", 10)
        yield


@pytest.fixture(scope="module")
def explainer(loans):
    return suffice.Explainer(loans.model, loans.constraints, loans.data, labels=loans.labels)


@pytest.fixture(scope="module")
def rows(loans):
    rows = loans.data[:ROWS].copy()
    rows.loc[[0, 7], "age"] = 9
    return rows


@pytest.fixture(scope="module", params=["pcpi", "broad"])
def run(request, explainer, rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")
    explainer.why_to_file(rows, folder / "packed.jsonl", 1, kind=request.param)
    explainer.why_many(rows, 1, kind=request.param).save(folder / "full.jsonl")
    return request.param, folder / "packed.jsonl", folder / "full.jsonl"


def test_a_short_run_keeps_its_full_lines(explainer, rows, tmp_path):
    explainer.why_to_file(rows[:10], tmp_path / "short.jsonl", 1)
    lines = json_lines((tmp_path / "short.jsonl").read_text())
    assert lines[0]["run"]["version"] == 1 and {"rule", "conditions", "witnesses"} <= lines[1].keys()


def spelt(records):
    return [json.dumps(record, sort_keys=True) for record in records]


def test_export_and_the_documented_recipe_give_back_the_full_lines(run, cli, tmp_path):
    kind, packed, full = run
    expected = json_lines(full.read_text())
    assert cli("export", packed, tmp_path / "back.jsonl")[0] == 0
    assert spelt(json_lines((tmp_path / "back.jsonl").read_text())) == spelt(expected)
    assert spelt(full_lines(packed)[1:]) == spelt(expected[1:]) and 3 * packed.stat().st_size < full.stat().st_size
    kept = {"row", "prediction", "features", "complete", "kind", "minimal", "error", *["rule"] * (kind != "broad")}
    for line, record in zip(json_lines(packed.read_text()), expected, strict=True):
        assert {key: line.get(key) for key in kept} == {key: record.get(key) for key in kept}


@pytest.mark.parametrize("lines", [2, ROWS - 3])
def test_a_file_of_either_version_resumes_in_its_own(run, explainer, rows, tmp_path, lines):
    kind, *wholes = run
    for whole in wholes:
        (path := tmp_path / whole.name).write_bytes(b"".join(whole.read_bytes().splitlines(True)[:lines])[:-9])
        explainer.why_to_file(rows, path, 1, kind=kind, resume=True)
        assert path.read_bytes() == whole.read_bytes()


def test_a_line_needs_only_the_top_of_its_file(run, cli, tmp_path):
    lines = run[1].read_bytes().splitlines(True)
    (path := tmp_path / "some.jsonl").write_bytes(b"".join(lines[:-4] + lines[-1:]))
    assert cli("export", path, tmp_path / "back.jsonl")[0] == 1
    assert full_lines(tmp_path / "back.jsonl")[-1] == full_lines(run[2])[-1]


def packed_text(text):
    return {"packed": base64.b64encode(zlib.compress(text.encode())).decode()}


@pytest.mark.parametrize(
    "damage",
    [
        lambda line: {"packed": line["packed"][:-8]},
        lambda line: {"packed": line["packed"][:40] + line["packed"][40:].swapcase()},
        lambda line: {"packed": None},
        lambda line: {"conditions": []},
        lambda line: packed_text("[]"),
        lambda line: packed_text('{"prediction": "approved"}'),
        lambda line: packed_text('{"values": 1, "witnesses": {"age": 2}}'),
        lambda line: packed_text(f'{{"proved": "{" " * 200_000}"}}'),
    ],
)
def test_a_damaged_line_is_refused(run, damage, loans, explainer, rows, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "MAX_RECORD", 100_000)
    lines = json_lines(run[1].read_text())
    lines[3] |= damage(lines[3])
    (path := tmp_path / "damaged.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    with pytest.raises(SufficeError, match="is damaged"):
        suffice.verify(loans.model, path, n_jobs=1)
    with pytest.raises(SufficeError, match="is damaged"):
        explainer.why_to_file(rows, path, 1, kind=run[0], resume=True)


def test_a_witness_keeps_values_that_only_look_like_the_rows():
    row, witness = {"a": 1, "b": 0.0, "c": 1, "d": "x"}, {"a": 1.0, "b": -0.0, "c": True, "d": "x"}
    record = {"row": 0, "kind": "axp", "values": row, "witnesses": {"a": witness}}
    assert spelt([packing.LineCodec().unpack(packing.LineCodec().pack(record))]) == spelt([record])
