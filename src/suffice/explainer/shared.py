"""What several verbs work out once for a problem, from its data."""

import re
from collections.abc import Callable, Iterable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from suffice.problem import Problem
from suffice.space.dummies import dummy_groups

_Value = TypeVar("_Value")


def once(function: Callable[[Problem], _Value]) -> Callable[[Problem], _Value]:
    """Keeps a function's value for as long as its problem lives. The value must not refer to the problem."""
    known: WeakKeyDictionary[Problem, _Value] = WeakKeyDictionary()

    @wraps(function)
    def cached(problem: Problem) -> _Value:
        if problem not in known:
            known[problem] = function(problem)
        return known[problem]

    return cached


@once
def dummies(problem: Problem) -> dict[str, tuple[int, ...]]:
    """The data's groups of dummies, each under the start that its columns' names share, or else under all of them."""
    if (data := problem.reference) is None:
        return {}
    flags = [np.select([cells == 0, cells == 1], [0.0, 1.0], 2.0) for cells in map(_plain, data.columns)]
    found, names = {}, problem.space.names
    for positions, _ in dummy_groups(names, np.column_stack(flags)[data.numbers]):
        own = [names[position] for position in positions]
        starts = (own[0][: mark.end()] for mark in re.finditer(r"[_=:.\[ ]", own[0]))
        stem = max((start for start in starts if all(name.startswith(start) for name in own)), default="")[:-1]
        found[stem if stem and stem not in found and stem not in names else ", ".join(own)] = positions
    return found


def _plain(cells: np.ndarray) -> np.ndarray:
    if cells.dtype != object:
        return cells
    return np.array([cell if isinstance(cell, int | float | np.bool_) else 2 for cell in cells.tolist()], dtype=float)


def columns_named(problem: Problem, names: Iterable[str] | None, whole_groups: bool = False) -> list[int]:
    """The features that a user names. A group of dummies has a name too, and with `whole_groups` one stands for all."""
    given = [names] if isinstance(names, str) or not isinstance(names, Iterable | None) else names
    found: list[int] = []
    for name in map(str, () if given is None else given):
        if name in problem.space.index and not whole_groups:
            found.append(problem.space.index[name])
            continue
        groups, position = dummies(problem), problem.space.index.get(name)
        group = groups.get(name) or next((own for own in groups.values() if position in own), None)
        found += group or problem.known(name)[0]
    return list(dict.fromkeys(found))
