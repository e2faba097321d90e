"""The names of a CatBoost model's categories. It keeps only their hashes, so the names come from the data."""

import json
import re
import tempfile
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError, first_line
from suffice.importers.catboost_statistics import Json, Statistics
from suffice.space.habits import MANY
from suffice.tables.table import TEXT, Table
from suffice.tables.values import is_absent, is_missing, plain

_WHOLE = re.compile(r"true|false|(0|-?[1-9]\d{0,14})(\.0+)?")


def known_categories(model: Any, names: Sequence[str] | None, data: Table | None) -> dict[int, list[Hashable]]:
    """By categorical column, the values that the data shows."""
    known = {position: _categories(position, names, data) for position in model.get_cat_feature_indices()}
    if data is not None and not any(TEXT in own for own in data.forms.values()):  # as in a file
        known |= _as_numbers(model, known)
    return known


def named_hashes(
    document: Json, known: dict[int, list[Hashable]], names: Sequence[str], rare: Sequence[set[str]]
) -> dict[int, dict[Hashable, int]]:
    """By column, the hash of each category, short of the rare ones that the model cannot tell from an unknown one."""
    features = document["features_info"]
    words = {entry["value"]: entry["hash"] for entry in features.get("cat_features_hash", ())}
    hashes = {position: {value: words[_word(value)] for value in values} for position, values in known.items()}
    used = Statistics(document, hashes, names).counted() if features.get("ctrs") else {at: set() for at in known}
    for entry in features.get("categorical_features", ()):
        position = entry["flat_feature_index"]
        used[position] |= {value % 2**32 for value in entry.get("values", ())}
        if unnamed := _unnamed(features, position, known[position]):
            raise ModelError(
                f"CatBoost keeps no names for categories, and {len(unnamed)} that it tests in column "
                f"{names[position]!r} cannot be found. Pass the training frame as data "
                "(on the command line, Parquet keeps its types and spaces)."
            )
    return {
        at: {value: code for value, code in own.items() if code in used[at] or _word(value) not in few}
        for (at, own), few in zip(hashes.items(), rare, strict=True)
    }


def _categories(position: int, names: Sequence[str] | None, data: Table | None) -> list[Hashable]:
    if data is None:
        return []
    name = _name(position, names, data)
    values = {plain(value) for value in data.columns.get(name, np.empty(0)).tolist()} | {*data.categories.get(name, ())}
    return sorted((value for value in values if not is_missing(value)), key=str)


def _name(position: int, names: Sequence[str] | None, data: Table) -> str:
    return names[position] if names else next(iter(list(data.columns)[position:]), "")


def rare_words(position: int, names: Sequence[str] | None, data: Table | None) -> set[str]:
    """The categories that too few rows hold to be shown to others. A table without rows lists only what a run did."""
    if data is None or not len(data):
        return set()
    counts = Counter(map(_word, data.columns.get(_name(position, names, data), np.empty(0)).tolist()))
    return {word for word in map(_word, _categories(position, names, data)) if counts[word] < MANY}


def _as_numbers(model: Any, known: dict[int, list[Hashable]]) -> dict[int, list[Hashable]]:
    """The columns of a file that read as integers or flags, such as '2.0' or 'True', where the hashes agree."""
    numbered: dict[int, list[Hashable]] = {}
    for position, values in known.items():
        cells = [str(value).strip().casefold() for value in values if not is_absent(value)]
        if cells and all(map(_WHOLE.fullmatch, cells)):
            found = {cell == "true" if cell.isalpha() else int(cell.partition(".")[0]) for cell in cells}
            numbered[position] = [*sorted(found)]
    features = export(model, known | numbered)["features_info"] if numbered else {}
    return {at: own for at, own in numbered.items() if not _unnamed(features, at, own)}


def _unnamed(features: Json, position: int, values: Sequence[Hashable]) -> set[int]:
    """The hashes that the model tests in a column, and that are of none of these values."""
    hashes = {entry["value"]: entry["hash"] for entry in features.get("cat_features_hash", ())}
    entries = [entry for entry in features.get("categorical_features", ()) if entry["flat_feature_index"] == position]
    return {value % 2**32 for own in entries for value in own.get("values", ())} - {hashes[_word(v)] for v in values}


def export(model: Any, known: dict[int, list[Hashable]]) -> Json:
    """The model as JSON, which it only writes to a file. It lists the hash of each category in a pool."""
    import catboost

    pool = None
    if known:
        rows = np.zeros((max(1, *map(len, known.values())), len(model.feature_names_)), dtype=object)
        for position, values in known.items():
            rows[: len(values), position] = [_word(value) for value in values]
        pool = catboost.Pool(rows, cat_features=list(known), feature_names=list(model.feature_names_))
    with tempfile.TemporaryDirectory() as folder:
        try:
            model.save_model(str(Path(folder, "model.json")), format="json", pool=pool)
        except catboost.CatBoostError as error:
            raise ModelError(f"This CatBoost model cannot be read: {first_line(error)}") from error
        document: Json = json.loads(Path(folder, "model.json").read_bytes())
    listed = document["features_info"].setdefault("cat_features_hash", [])
    words = {entry["value"] for entry in listed}
    lost = {at: [value for value in values if _word(value) not in words] for at, values in known.items()}
    if any(lost.values()) and lost != known:  # of the categories that share a hash, it lists only one
        listed += export(model, lost)["features_info"]["cat_features_hash"]
    return document


def _word(value: Any) -> str:
    return str(int(value) if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()) else value)


def as_words(values: NDArray[Any]) -> NDArray[Any]:
    return np.array([_word(value) for value in values.tolist()], dtype=object)
