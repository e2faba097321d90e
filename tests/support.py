"""Small helpers that many tests share."""

import base64
import itertools
import json
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import suffice

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

KINDS = ("waxp", "axp", "waxpc", "axpc", "cpi", "mcpi", "pcpi")


def shared(name):
    """The path of a public data file. Skips the test where that data is absent."""
    if not (SHARED / name).exists():
        pytest.skip(f"../shared/data/{name} is absent")
    return SHARED / name


def subsets(items):
    items = list(items)
    return [frozenset(chosen) for size in range(len(items) + 1) for chosen in itertools.combinations(items, size)]


def worked_examples():
    return [json.loads(line) for line in shared("worked-examples.jsonl").read_text().splitlines()]


def flags_explainer(rule, features, constraints=()):
    """An explainer of 'class 1 when the rule holds', over 0/1 features."""
    domains = [f"{name} in {{0, 1}}" for name in features]
    return suffice.Explainer(suffice.Rules([(rule, 1)], default=0, features=features), [*domains, *constraints])


def example_4(n):
    """The paper's Example 4: the class is the last feature, which says whether half of the others are set."""
    names = [f"f{i}" for i in range(1, n + 1)]
    return flags_explainer(names[-1], names, [f"{names[-1]} <-> {' + '.join(names[:-1])} >= {n // 2}"])


def like(rows, frame):
    """Rows given as dicts, as a frame that a model fitted on `frame` takes."""
    categories = {name: dtype for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)}
    numbers = dict.fromkeys(frame.select_dtypes(["number", "bool"]), float)
    return pd.DataFrame(list(rows))[list(frame.columns)].astype(categories | numbers)


def as_printed(reason, frame):
    """Which rows meet a reason's printed conditions, read back as rules."""
    text = " and ".join(map(str, reason.conditions)) or "true"
    return suffice.Rules([(text, True)], default=False, features=list(frame.columns)).predict(frame)


def applicants(count=400, seed=0):
    """Loan applicants, of whom women are refused more often."""
    rng = np.random.default_rng(seed)
    columns = {"income": rng.integers(10, 90, count) * 1000, "debt": rng.integers(0, 40, count)}
    frame = pd.DataFrame(columns | {"female": rng.integers(0, 2, count)}).astype(float)
    return frame, (frame.income / 1000 - frame.debt - 20 * frame.female + rng.normal(0, 4, count) < 20).astype(int)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def full_lines(path):
    """The rows of a results file, unpacked as the docs say and with no code of the package."""
    records, dictionary = json_lines(path.read_text(encoding="utf-8")), b""
    for record in records:
        if "packed" in record:
            text = zlib.decompressobj(zdict=dictionary).decompress(base64.b64decode(record.pop("packed")))
            dictionary = (dictionary + text)[:32768]
            record |= json.loads(text)
            for name, changes in record.get("witnesses", {}).items():
                record["witnesses"][name] = record["values"] | changes
    return records
