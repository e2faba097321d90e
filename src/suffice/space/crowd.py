"""The feasible rows of the data with their classes, by which a box is judged broad. They steer, and never prove."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from suffice.space.features import Box, Choice, Floats
from suffice.space.habits import blurred
from suffice.space.space import Space

_QUANTILES = np.array([0, 0.002, 0.005, 0.01, 0.02, *np.arange(1, 25) / 25, 0.98, 0.99, 0.995, 0.998, 1])


@dataclass(eq=False)
class Crowd:
    space: Space
    points: Floats  # stored by column
    classes: NDArray[np.intp]
    rows: int  # of the whole table, feasible or not
    _values: dict[int, Floats] = field(default_factory=dict)
    _ranks: dict[int, NDArray[np.intp]] = field(default_factory=dict)
    _whole: dict[int, bool] = field(default_factory=dict)
    _quantiles: dict[int, list[float]] = field(default_factory=dict)

    def values(self, position: int) -> Floats:
        """A column's distinct codes, rising."""
        if position not in self._values:
            self._values[position] = np.unique(self.points[:, position])
        return self._values[position]

    def ranks(self, position: int) -> NDArray[np.intp]:
        """Where each row's code is among `values`."""
        if position not in self._ranks:
            self._ranks[position] = np.searchsorted(self.values(position), self.points[:, position])
        return self._ranks[position]

    def whole(self, position: int) -> bool:
        """Whether a column has no fractions."""
        if position not in self._whole:
            self._whole[position] = not (np.modf(self.values(position))[0] ** 2 > 0).any()
        return self._whole[position]

    def lacks(self, position: int) -> bool:
        """Whether some row has no value in a column."""
        feature, last = self.space.features[position], self.values(position)[-1]
        return bool(last == feature.size - 1) if isinstance(feature, Choice) else math.isnan(last)

    def strays(self, position: int) -> bool:
        """Whether ordinary rows may have a category that is not listed."""
        feature = self.space.features[position]
        return isinstance(feature, Choice) and (feature.partial or len(feature.values) in self.values(position))

    def quantiles(self, position: int) -> list[float]:
        """Short numbers that part a column evenly, with one just below them all."""
        if position not in self._quantiles:
            column = self.points[:, position]
            finite = column[np.isfinite(column)]
            found = np.quantile(finite, _QUANTILES, method="nearest").tolist() if finite.size else []
            cuts = [blurred(value, up=True) for value in found]
            below = [math.nextafter(blurred(value, up=False), -math.inf) for value in found[:1]]
            self._quantiles[position] = [
                float(math.floor(cut)) if self.whole(position) else cut for cut in cuts
            ] + below
        return self._quantiles[position]

    def outside(self, rivals: Collection[int]) -> NDArray[np.bool_]:
        """Which rows get none of some classes."""
        return ~np.isin(self.classes, list(rivals))

    def meet(self, box: Box) -> NDArray[np.bool_]:
        return self.space.meet(box, self.points)
