"""Hashes that say whether a model or a table is the one that a run used."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from suffice.models.model import Model
from suffice.models.networks import Blend, Curved
from suffice.space import Choice, Column
from suffice.tables.values import to_json

# Stored results hold the fingerprint, so these are its fields for good, whatever the classes gain.
_COLUMN = "name kind categories unknown missing low high cuts exact style coded double form rounds".split()  # noqa: SIM905


_SCORE = "nodes", "roots", "outputs", "base", "layers", "single", "divisor", "lines", "outcomes"


def of_file(path: Path) -> str | None:
    """None for a pipe, which has been read already."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def of_rows(rows: Iterable[Iterable[Any]]) -> str:
    digest = hashlib.sha256()
    for row in rows:
        digest.update(json.dumps([to_json(value) for value in row]).encode())
    return digest.hexdigest()


def of_model(model: Model) -> str:
    """A hash of the model as it is read, which is the same in memory and in any saved form."""
    digest = hashlib.sha256()
    if model.bands is not None:
        digest.update(json.dumps([model.bands.cuts, list(map(of_model, model.bands.sides))]).encode())
        return digest.hexdigest()
    score = model.by_class
    if isinstance(score, Blend):
        for link in score.links:
            digest.update(next(_parts(link(np.linspace(-8, 8, 65)).astype(np.float32))))
        digest.update(repr(model.decision).encode())
        for part in _parts(list(score.voters)) if score.voters else ():
            digest.update(len(part).to_bytes(8) + part)
    if isinstance(score, Curved):
        digest.update(repr(score.curved).encode())
        score = score.network
    fields = ["", model.columns, model.named, model.classes, model.resolution, model.converters, model.transformed]
    fields += [model.inputs] * bool(model.inputs) + [getattr(score, name, None) for name in _SCORE]
    for part in (part for own in (*fields, model.decision.band if model.inputs else None) for part in _parts(own)):
        digest.update(len(part).to_bytes(8) + part)
    choices = [Choice(column.name, column.categories, True, True) for column in model.columns]
    for source in model.inputs:  # preprocessing is a function, so its values stand for it
        column = model.columns[source.column]
        if column.kind == "category":
            values = source.on_cells(choices[source.column])[:-2]
        else:
            values = source.encode(np.clip([0.0, 1.0, 1000.0], column.low, column.high))
        digest.update(next(_parts(np.asarray(values, dtype=np.float32))))
    return digest.hexdigest()


def _parts(value: Any) -> Iterator[bytes]:
    if isinstance(value, np.ndarray) and value.dtype != object:
        yield np.where(np.isnan(value), np.nan, value).astype("<f8").tobytes()
    elif isinstance(value, Column):
        for name in _COLUMN:
            yield from _parts(getattr(value, name))
    elif dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            yield from _parts(getattr(value, field.name))
    elif isinstance(value, list | tuple | dict | np.ndarray):
        yield b"[%d" % len(value)
        for item in value.items() if isinstance(value, dict) else value:
            yield from _parts(item)
    elif value is not None and not callable(value):
        yield json.dumps(to_json(value)).encode()
