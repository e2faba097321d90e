"""How often some conditions are right: in the sample, and on rows that they were not built from."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.counting.estimates import exact_interval
from suffice.errors import ModelError, RowError, counted, listing
from suffice.samples.columns import Series, aligned
from suffice.samples.sample import Sample, within
from suffice.tables.table import Table

CONFIDENCE = 0.95


@dataclass(frozen=True)
class SamplePrecision:
    """Of the rows that meet some conditions, the share that gets the explained row's class."""

    value: float | None  # None when no row meets them
    low: float  # a 95% interval (Clopper and Pearson's); for the sample itself, the value
    high: float
    rows: int
    agreeing: int
    held_out: bool = True

    @classmethod
    def in_sample(cls, rows: int, agreeing: int) -> "SamplePrecision":
        """A count, with no interval: the conditions may have been chosen to fit these very rows."""
        share = agreeing / rows if rows else None
        return cls(share, share or 0.0, 1.0 if share is None else share, rows, agreeing, held_out=False)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"confidence": CONFIDENCE if self.held_out else None}

    def __str__(self) -> str:
        if self.value is None:
            return "no row meets these conditions, so their precision is unknown"
        interval = f"{CONFIDENCE:.0%} interval {percent(self.low)} to {percent(self.high, up=True)}"
        return (
            f"right on {self.agreeing:,} of {counted(self.rows, 'matching row')}, a precision of {percent(self.value)} "
            f"({interval if self.held_out else 'for the sample only'})"
        )


def percent(share: float, up: bool = False) -> str:
    """Rounded one way, so that nearly all never reads as all."""
    tenths = (math.ceil if up else math.floor)(round(share * 1000, 6))
    return "under 0.1%" if share and not tenths else f"{tenths / 10:g}%"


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

    def precision(self, spans: Mapping[Series, tuple[float, float]], label: Hashable) -> SamplePrecision:
        met = np.ones(len(self._labels), dtype=bool)
        for column, span in spans.items():
            known = self._codes.get(column)  # a column is another once it lists the explained row's new category
            met &= within(column.codes(self._cells[column.name]) if known is None else known, *span)
        rows = int(met.sum())
        right = int((self._labels[met] == self._classes.index(label)).sum()) if label in self._classes else 0
        low, high = exact_interval(right, rows, 1 - CONFIDENCE)
        return SamplePrecision(right / rows if rows else None, low, high, rows, right)
