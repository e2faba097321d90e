"""Groups of 0/1 columns that stand for one category, as `get_dummies` makes them."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from suffice.space.features import Floats

_CLASHES = 8  # rows with two set that chance must lead one to expect, for their absence to mean something


class Dummies(NamedTuple):
    positions: tuple[int, ...]
    full: bool  # whether one is always set, or else the first category was dropped


def dummy_groups(names: Sequence[str], points: Floats) -> list[Dummies]:
    """Columns of which no row has two set: those whose names start alike, then runs of the rest."""
    flags = [at for at in range(len(names)) if np.isin(points[:, at], (0, 1)).all()] if len(points) else []
    stems: dict[str, list[int]] = {}
    for position in flags:
        for mark in re.finditer(r"[_=:.\[ ]", names[position][1:]):
            stems.setdefault(names[position][: mark.end() + 1], []).append(position)
    found, taken = [], set[int]()
    for stem in sorted(stems, key=len):
        members = stems[stem]
        if len(members) > 1 and taken.isdisjoint(members) and points[:, members].sum(axis=1).max() <= 1:
            found.append(members)
            taken.update(members)
    rest = [position for position in flags if position not in taken]
    for _, pairs in groupby(enumerate(rest), key=lambda pair: pair[1] - pair[0]):
        found += _runs([position for _, position in pairs], points)
    return [Dummies(tuple(members), bool(points[:, members].sum(axis=1).all())) for members in found]


def _runs(neighbours: list[int], points: Floats) -> Iterator[list[int]]:
    start = 0
    while start < len(neighbours) - 1:
        total, end, expected = points[:, neighbours[start]].copy(), start + 1, 0.0
        while end < len(neighbours) and not total.all() and not (total * points[:, neighbours[end]]).any():
            expected += total.sum() * points[:, neighbours[end]].mean()
            total, end = total + points[:, neighbours[end]], end + 1
        if expected >= _CLASHES:
            yield neighbours[start:end]
        start = end if expected >= _CLASHES else start + 1
