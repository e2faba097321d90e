"""Formulas taken apart, and tested on many points at once."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from suffice.constraints.formula import Formula, Gate, Sum, Whole, Within, amount, tester
from suffice.space import Choice, Space
from suffice.space.features import Floats

_ROUNDING = 1e-9  # a float sum this near its bound, in proportion, is redone exactly


def tests(formula: Formula) -> Iterator[Within | Whole | Sum]:
    if isinstance(formula, Gate):
        for part in formula.parts:
            yield from tests(part)
    else:
        yield formula


def scope(formula: Formula) -> list[int]:
    """The features that a formula names, in order of appearance."""
    found: list[int] = []
    for test in tests(formula):
        found += [position for position, _ in test.terms] if isinstance(test, Sum) else [test.feature]
    return list(dict.fromkeys(found))


def meets(formula: Formula, space: Space, columns: Mapping[int, Floats] | Floats, count: int) -> NDArray[np.bool_]:
    """Which of `count` points meet a formula. `columns[position]` holds their values of a feature."""
    if isinstance(formula, Within):
        return space.features[formula.feature].hold(formula.span, columns[formula.feature])
    if isinstance(formula, Whole):
        values = columns[formula.feature]
        return np.asarray(np.isfinite(values) & (np.floor(values) == values))
    if isinstance(formula, Sum):
        return _within_bound(formula, space, np.column_stack([columns[position] for position, _ in formula.terms]))
    parts = np.array([meets(part, space, columns, count) for part in formula.parts], dtype=bool)
    parts = parts.reshape(len(formula.parts), count)
    if formula.word in ("and", "or"):
        return np.asarray(parts.all(axis=0) if formula.word == "and" else parts.any(axis=0))
    return np.asarray(~parts[0] if formula.word == "not" else parts[0] == parts[1])


def _within_bound(atom: Sum, space: Space, codes: Floats) -> NDArray[np.bool_]:
    features = [space.features[position] for position, _ in atom.terms]
    amounts = np.where(np.isfinite(codes), codes, 0.0)
    for column, feature in enumerate(features):
        if isinstance(feature, Choice):
            table = np.array([float(amount(feature, cell)) for cell in range(feature.size)])
            amounts[:, column] = table[codes[:, column].astype(np.intp)]
    with np.errstate(over="ignore", invalid="ignore"):
        amounts *= [float(factor) for _, factor in atom.terms]
        excess = amounts.sum(axis=1) - float(atom.bound)
        close = ~(np.abs(excess) > _ROUNDING * np.abs(amounts).sum(axis=1))
    admitted: NDArray[np.bool_] = excess < 0
    distinct, inverse = np.unique(codes[close], axis=0, return_inverse=True)
    positions, test = [position for position, _ in atom.terms], tester(atom, space)
    exact = [test(dict(zip(positions, row, strict=True))) for row in distinct.tolist()]  # type: ignore[arg-type]
    admitted[close] = np.array(exact, dtype=bool)[inverse.ravel()]
    return admitted
