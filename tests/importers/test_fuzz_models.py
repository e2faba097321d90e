"""A damaged model file gives a `SufficeError` or a model that explains, and never a crash or a hang.

FUZZ_SEED picks other damage, and FUZZ_SCALE multiplies how much is tried.
"""

import io
import json
import os
import random
import re
import zipfile

import pytest
from deployed import LEARNERS, fitted, table
from sklearn.pipeline import make_pipeline
from test_pipelines import LAST, usual

import suffice

pytestmark = pytest.mark.filterwarnings("ignore")

SEED, SCALE = int(os.environ.get("FUZZ_SEED", "0")), int(os.environ.get("FUZZ_SCALE", "1"))
ODD = [
    -5,
    -1,
    0,
    1,
    2,
    7,
    300,
    2**31 - 1,
    2**63,
    0.5,
    1e38,
    float("nan"),
    float("inf"),
    "0",
    "9",
    "x",
    "",
    None,
    [],
    {},
]


def save(kind, path):
    """Saves a model in one format, and gives its table."""
    if kind.startswith("skops"):
        frame, target = table()
        model = make_pipeline(usual(), LAST[kind.split()[1]]().set_params(n_estimators=2)).fit(frame, target)
        pytest.importorskip("skops.io").dump(model, path)
    elif kind == "learned":
        frame, target = table()
        suffice.OptimalTreeClassifier(max_depth=2).fit(frame[:40], target[:40]).save(path)
    else:
        model, frame, target = fitted(kind if kind in LEARNERS else "xgboost", 2 + SEED % 2)
        if kind in LEARNERS:
            getattr(model, "booster_", model).save_model(str(path))
        else:
            path.write_bytes(model.set_params(n_estimators=2).fit(frame, target).get_booster().save_raw(kind))
    return frame[:60]


def damage_bytes(rng, raw):
    at = rng.randrange(len(raw))
    byte = bytes([rng.choice([0, 1, 255, raw[at] ^ 1 << rng.randrange(8), rng.randrange(256)])])
    return raw[:at] + rng.choice([b"", raw[at + rng.randint(1, 40) :], byte + raw[at:], *[byte + raw[at + 1 :]] * 5])


def damage_tail(rng, raw):
    """CatBoost keeps its trees' indexes at the end of a file."""
    at = rng.randrange(len(raw) - 700, len(raw))
    return raw[:at] + bytes([rng.choice([21, 255])]) + raw[at + 1 :]


def damage_text(rng, raw):
    lines = raw.splitlines(keepends=True)
    at = rng.randrange(len(lines))
    words = re.split(rb"(-?[\w.]+)", lines[at])
    words[rng.randrange(len(words)) - 1 | 1 if len(words) > 2 else 0] = str(rng.choice(ODD)).encode()
    lines[at] = rng.choice([b"", lines[at] * 2, rng.choice(lines), *[b"".join(words)] * 5])
    return b"".join(lines)


def damage_json(rng, raw):
    document = json.loads(raw)
    holders = [document]
    for holder in holders:
        members = holder.values() if isinstance(holder, dict) else holder
        holders += [member for member in members if isinstance(member, dict | list) and member]
    holder = rng.choice(holders)
    key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    if rng.random() < 0.15:
        del holder[key]
    else:
        holder[key] = rng.choice(ODD)
    return json.dumps(document).encode()


def repacked(raw, choose, change):
    """An archive with one member changed, which its checksums do not show."""
    archive, packed = zipfile.ZipFile(io.BytesIO(raw)), io.BytesIO()
    victim = choose(archive.namelist())
    with zipfile.ZipFile(packed, "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, change(name, archive.read(name)) if name == victim else archive.read(name))
    return packed.getvalue()


def damage_member(rng, raw):
    def change(name, member):
        return (damage_json if name == "schema.json" else damage_bytes)(rng, member)

    return repacked(raw, lambda names: rng.choice(["schema.json", rng.choice(names)]), change)


def damage_packed_xgboost(rng, raw):
    return repacked(raw, lambda names: next(n for n in names if ".bin" in n), lambda _, own: damage_bytes(rng, own))


def damage_packed_lightgbm(rng, raw):
    def spoil(node):
        if str(node.get("content")).startswith('"tree'):
            node["content"] = json.dumps(damage_text(rng, json.loads(node["content"]).encode()).decode())
        return node

    return repacked(raw, lambda _: "schema.json", lambda _, own: json.dumps(json.loads(own, object_hook=spoil)))


FORMATS = {  # how each is damaged besides byte by byte, and how often
    "json": (damage_json, 120),
    "ubj": (damage_bytes, 120),
    "lightgbm": (damage_text, 120),
    "catboost": (damage_tail, 4),
    "skops forest": (damage_member, 40),
    "skops xgboost": (damage_packed_xgboost, 40),
    "skops lightgbm": (damage_packed_lightgbm, 40),
    "learned": (damage_text, 120),
}


def attempt(path, frame):
    """Whether the file loads. If so, its reason holds by the predictions of the library that read it too."""
    try:
        explainer = suffice.Explainer(path, data=frame)
        reason = explainer.why(frame.iloc[0])
        covered = frame[reason.covers(frame)]
    except suffice.SufficeError:
        return False
    assert reason.complete
    if len(explainer.features) == frame.shape[1]:
        classes = explainer.problem.model.library.predict(
            explainer.problem.space.model_input(explainer.problem.space.read_all(covered)[0])
        )
        assert {explainer.classes[label] for label in classes} == {reason.prediction}
    return True


@pytest.mark.parametrize("kind", FORMATS)
def test_a_damaged_file_is_refused_or_read_faithfully(kind, tmp_path):
    path, (damage, trials) = tmp_path / "model", FORMATS[kind]
    frame = save(kind, path)
    whole, outcomes = path.read_bytes(), []
    assert attempt(path, frame)
    for trial in range(trials * SCALE):
        rng = random.Random(f"{SEED} {trial}")
        path.write_bytes((damage if trial % 4 else damage_bytes)(rng, whole))
        outcomes.append(attempt(path, frame))
    assert not all(outcomes)
