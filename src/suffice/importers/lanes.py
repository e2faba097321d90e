"""Each transformed column is a *lane* of steps from one raw column.

Between its breaks a step never falls, so a lane's raw cuts can be found exactly, by bisection over the floats.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from suffice.importers.steps import Curve, Fill, Listed, Lookup, Mask, Numeric, Step, Values, to_floats
from suffice.models.floats import last_where
from suffice.space.features import Floats


@dataclass(frozen=True, eq=False)
class Lane:
    column: int
    dtype: np.dtype[Any]  # in which the library holds it
    steps: tuple[Step, ...] = ()
    blank: Any = math.nan  # how the raw column's missing value is written, which matters only among text

    def then(self, *steps: Step, dtype: Any = None) -> "Lane":
        return replace(self, dtype=self.dtype if dtype is None else np.dtype(dtype), steps=(*self.steps, *steps))

    def __call__(self, values: Values) -> Values:
        with np.errstate(all="ignore"):
            for step in self.steps:
                values = step(values)
        return values

    @property
    def marks(self) -> list[Hashable] | None:
        """Raw categories, beyond which it gives the same for all. None if there is no such list."""
        found: list[Hashable] = []
        for step in self.steps:
            if isinstance(step, Lookup):
                return [*found, *step.table]
            if not isinstance(step, Listed | Fill):
                break
            found += [step.marker] if isinstance(step, Fill) else []
        return None

    def accepts(self, values: Values) -> Mask:
        """Which raw values its last step accepts."""
        return self.steps[-1].accepts(replace(self, steps=self.steps[:-1])(values))

    def cuts(self) -> Floats:
        """The last raw number of each cell that its steps tell apart."""
        for index, step in reversed(list(enumerate(self.steps))):
            if isinstance(step, Curve):
                breaks = step.crossings(replace(self, steps=self.steps[index + 1 :]).cuts())
                return replace(self, steps=(*self.steps[:index], Numeric(True, cuts=breaks))).cuts()
        cuts = np.empty(0)
        for index, step in enumerate(self.steps):
            breaks, before = np.unique(step.breaks()), replace(self, steps=self.steps[:index])
            if any(earlier.moves for earlier in before.steps):
                breaks = _pull_back(before, cuts, breaks)
            cuts = np.union1d(cuts, breaks[breaks < math.inf])
        return cuts


class Mix(NamedTuple):
    """Columns that are `matrix @ lanes + offset`. The matrices are sparse."""

    matrix: Any
    offset: Floats
    #: The library's own terms are at most `sizes @ abs(lanes) + least`, and a value is rounded at most `terms` times.
    sizes: Any
    least: Floats
    terms: int
    single: bool  # whether it may be rounded to float32
    first: Any  # the projection to name in a message


class Block(NamedTuple):
    """What a transformer takes or gives."""

    lanes: Sequence[Lane]
    sparse: bool = False
    names: Sequence[str] | None = None  # if it is a frame
    mix: Mix | None = None  # after a projection, its columns are not its lanes

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.result_type(*{lane.dtype for lane in self.lanes})

    @property
    def floating(self) -> np.dtype[Any]:
        """The type in which arithmetic on it is done."""
        return self.dtype if self.dtype == np.float32 else np.dtype(np.float64)


def cell_ends(cuts: Floats) -> tuple[Floats, Floats]:
    with np.errstate(over="ignore"):
        return np.append(-math.inf, np.nextafter(cuts, math.inf)), np.append(cuts, math.inf)


def _pull_back(function: Callable[[Values], Values], cuts: Floats, breaks: Floats) -> Floats:
    """Where a function, which never falls inside a cell, last stays at or below each break."""
    low, high = cell_ends(cuts)
    least, most = (to_floats(function(end))[:, None] for end in (low, high))
    cells, crossed = np.nonzero((least <= breaks) & (breaks < most))
    return last_where(lambda values: to_floats(function(values)) <= breaks[crossed], low[cells], high[cells])
