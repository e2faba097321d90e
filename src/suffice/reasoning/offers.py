"""The new values that the user lets a number take: those within limits, on steps, or in a list."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise

from suffice.space.habits import Grid


@dataclass(frozen=True)
class Offer:
    low: float = -math.inf
    high: float = math.inf
    step: Fraction | None = None  # new values are its multiples
    values: tuple[float, ...] = ()  # rising. If there are any, they are the only ones

    def grid(self, usual: Grid, own: float, integer: bool) -> "Offered":
        """Steps and lists that the user states replace the grid that the data suggests."""
        if self.values:
            return Offered(usual=Grid(holes=tuple(pairwise(self.values))), offer=self, own=own)
        if self.step is not None and integer:
            return Offered(offer=Offer(self.low, self.high, Fraction(self.step.numerator)), own=own)
        return Offered(usual.whole and self.step is None, usual=usual, offer=self, own=own)

    def allows(self, value: float) -> bool:
        return self.grid(Grid(), math.nan, False).has(value)


@dataclass(frozen=True)
class Offered(Grid):
    """The numbers of an offer, and the row's own, which may lie outside it."""

    usual: Grid = field(default_factory=Grid)
    offer: Offer = field(default_factory=Offer)
    own: float = math.nan

    def up(self, value: float) -> float:
        if math.isnan(value):
            return value
        new = self._next(max(value, self.offer.low), up=True)
        new = new if new <= self.offer.high else math.inf
        return self.own if value <= self.own < new else new

    def down(self, value: float) -> float:
        if math.isnan(value):
            return value
        new = self._next(min(value, self.offer.high), up=False)
        new = new if new >= self.offer.low else -math.inf
        return self.own if value >= self.own > new else new

    def _next(self, value: float, up: bool) -> float:
        step = self.offer.step
        if step is None:
            return self.usual.up(value) if up else self.usual.down(value)
        top, bottom = step.as_integer_ratio()
        if not abs(steps := value / (top / bottom)) < 2**50:  # from here on, floats cannot tell steps apart
            return value
        # A multiple stands for the float nearest to it, which may lie on either side.
        way = 1 if up else -1
        count = round(steps) - way
        while way * (near := count * top / bottom) < way * value:
            count += way
        return near


def is_discrete(grid: Grid) -> bool:
    return grid.whole or (isinstance(grid, Offered) and bool(grid.offer.step or grid.offer.values))
