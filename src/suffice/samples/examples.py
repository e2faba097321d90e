"""Rows of another class as evidence: the nearest ones, in the user's values."""

import numpy as np
from numpy.typing import NDArray

from suffice.models.bitsets import members
from suffice.results.examples import Example, differences
from suffice.samples.lattice import Lattice
from suffice.samples.sample import meets


def by_nearness(question: Lattice, rows: int) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Some rows, and for each used column whether they differ there.

    They go by how many columns differ, then by the sum of each number's change over its range.
    """
    sample, point, numbers = question.sample, question.subject.point, members(rows)
    codes = question.codes(numbers)
    differs = np.array([~meets(codes[position], 0, point[position]) for position in sample.used])
    distance = np.zeros(len(numbers))
    for position, differ in zip(sample.used, differs, strict=True):
        values = sample.distinct.get(position, point[:0])
        with np.errstate(all="ignore"):
            step = np.abs(codes[position] - point[position]) / (values[-1] - values[0]) if len(values) else differ
        distance += np.where(differ, np.where(np.isfinite(step), step, 1), 0)
    order = np.lexsort((distance, differs.sum(axis=0)))
    return numbers[order], differs[:, order]


def nearest(question: Lattice, rows: int) -> Example:
    """The nearest of some rows, which is one of the sample's if any is."""
    real = rows & question.sample.feasible or rows & question.hunted
    return example(question, int(by_nearness(question, real or rows)[0][0]))


def example(question: Lattice, row: int) -> Example:
    sample, (columns, point, _) = question.sample, question.subject
    codes = question.codes(np.array([row]))[:, 0]
    values = {column.name: column.decode(code) for column, code in zip(columns, codes.tolist(), strict=True)}
    own = {columns[p].name: columns[p].decode(point[p]) for p in sample.used}
    number = row if row < sample.size else None
    decided = number is not None or bool(question.hunted >> row & 1)
    return Example(
        values, question.label_of(row), differences(own, {name: values[name] for name in own}), number, decided
    )
