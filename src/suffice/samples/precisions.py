"""How often some conditions are right: in the sample, and on rows that they were not built from."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from suffice.counting.estimates import exact_interval
from suffice.errors import ModelError, RowError, listing
from suffice.results.precision import Precision
from suffice.samples.columns import Series, aligned
from suffice.samples.sample import Sample, within
from suffice.tables.table import Table

CONFIDENCE = 0.95


def counted_precision(label: Hashable, features: Iterable[str], rows: int, agreeing: int, held_out: bool) -> Precision:
    """In the sample itself there is no interval: the conditions may have been chosen to fit those very rows."""
    share = agreeing / rows if rows else None
    low, high = exact_interval(agreeing, rows, 1 - CONFIDENCE) if held_out or share is None else (share, share)
    return Precision(
        prediction=label, features=tuple(features), over="held_out" if held_out else "data", value=share, low=low,
        high=high, method="data", fraction=None, confidence=CONFIDENCE if held_out else None, epsilon=None, rows=rows,
        sufficient=None, space="the held-out rows" if held_out else "the sample", measure="", stopped=None,
        agreeing=agreeing,
    )  # fmt: skip


class HeldOut:
    def __init__(self, sample: Sample, table: Table, labels: NDArray[np.intp], classes: Sequence[Hashable]) -> None:
        if not len(table):
            raise RowError("The held-out table is empty.")
        if set(classes).isdisjoint(sample.classes):
            raise ModelError(
                f"The held-out rows get {listing(map(repr, classes))}, but the sample's classes are "
                f"{listing(map(repr, sample.classes))}."
            )
        self._labels, self._classes = labels, list(classes)
        self._cells = aligned(table, sample.names, [sample.names[position] for position in sample.used])
        used = [sample.columns[position] for position in sample.used]
        self._codes = {column: column.codes(self._cells[column.name]) for column in used}

    def precision(self, spans: Mapping[Series, tuple[float, float]], label: Hashable) -> Precision:
        met = np.ones(len(self._labels), dtype=bool)
        for column, span in spans.items():
            known = self._codes.get(column)  # a column is another once it lists the explained row's new category
            met &= within(column.codes(self._cells[column.name]) if known is None else known, *span)
        rows = int(met.sum())
        right = int((self._labels[met] == self._classes.index(label)).sum()) if label in self._classes else 0
        return counted_precision(label, (column.name for column in spans), rows, right, held_out=True)
