"""Whether a model is the one that a run used."""

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError
from suffice.importers.options import Options
from suffice.importers.registry import load
from suffice.models.model import Model
from suffice.runs import digests
from suffice.runs.records import Record
from suffice.tables.table import NULLABLE, TEXT, Table
from suffice.tables.values import to_json


def same_model(model: Any, run: Record, allow_pickle: bool) -> Model:
    """Loads a model, and refuses any but the one that a run used."""
    # Some saved models do not hold their categories, and the run states those that it was given.
    listed = {
        own["name"]: tuple(own.get("categories", own["values"]))
        for own in run["features"]
        if own.get("type") == "category"
    }
    forms = {own["name"]: frozenset([NULLABLE if own.get("nullable") else TEXT]) for own in run["features"]}
    data = Table({own["name"]: _stand_in(own) for own in run["features"]}, True, listed, forms=forms)
    absent = math.nan if run.get("missing_value") is None else float(run["missing_value"])
    options = Options(run["threshold"], data, allow_pickle, sparse=run.get("sparse", False), missing_value=absent)
    options = replace(options, bands=run.get("bands"))
    # Of a Booster that stopped early, the count of trees in the title tells which rounds the run used.
    for rounds in ("best", "all"):
        loaded = load(model, replace(options, rounds=rounds))
        if run["model"]["title"] == loaded.title:
            break
    file_hash = digests.of_file(Path(model)) if isinstance(model, str | os.PathLike) else None
    stated, names = run["model"], list(data.columns)[: len(loaded.columns)]
    same = stated["fingerprint"] == digests.of_model(loaded) or (file_hash and file_hash == stated["sha256"])
    fits = run["model_classes"] == list(map(to_json, loaded.classes)) and len(run["classes"]) == len(loaded.classes)
    fits &= not loaded.named or names == [column.name for column in loaded.columns]
    if not (same and fits):
        raise ModelError(f"These results are of another model ({stated['title']}): the hashes differ.")
    return replace(loaded, title=f"{loaded.title} (every round, not only the best)") if rounds == "all" else loaded


def _stand_in(feature: Record) -> NDArray[Any]:
    """A column that tells an importer what the run's data did."""
    if feature.get("float32"):
        return np.empty(0, dtype=np.float32)
    return np.array({"None": [None], "NaN": [math.nan]}.get(feature.get("blank", ""), []), dtype=object)
