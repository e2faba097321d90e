"""The oracle for bands: one two-class oracle for each cut, over the same space.

Bands that reach down to the first, or up to the last, are one side of one cut. Bands in the middle need two cuts
at once, so a box is split between a point above them and a point below, until one side is empty.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence

from suffice.constraints.theory import Theory
from suffice.models.model import Model
from suffice.oracles.contract import Oracle, Reading, Search, attempt, find_clear
from suffice.space import Box, Choice, Interval, Number, Point, Span
from suffice.space.features import MISSING


class BandReading(Reading):
    def __init__(self, model: Model, sides: Sequence[Reading]) -> None:
        assert model.bands is not None
        first, self.bands = sides[0], model.bands
        self.model, self.sides, self.space = model, sides, first.space
        self.reads = frozenset().union(*(side.reads for side in sides))
        self.importance, self.caveat, self.tolerance = first.importance, first.caveat, first.tolerance

    def classify(self, point: Point) -> int:
        return bisect_left(self.sides, True, key=lambda side: not side.classify(point))

    def under(self, theory: Theory) -> "BandOracle":
        return BandOracle(self, [side.under(theory) for side in self.sides])


def _runs(classes: Collection[int]) -> list[tuple[int, int]]:
    """The first and last band of each unbroken run."""
    firsts = sorted({band for band in classes if band - 1 not in classes})
    return list(zip(firsts, sorted({band for band in classes if band + 1 not in classes}), strict=True))


class BandOracle:
    linear = sloped = None  # a band is no single lead

    def __init__(self, reading: BandReading, sides: Sequence[Oracle]) -> None:
        self.reading, self.sides, self.unbounded = reading, sides, sides[0].unbounded
        self._stretched = self

    @property
    def theory(self) -> Theory:
        return self.sides[0].theory

    def around(self, point: Point) -> "BandOracle":
        sides = [side.around(point) for side in self.sides]
        if sides[0] is self.sides[0]:
            return self
        known = self._stretched
        if sides[0] is not known.sides[0]:
            known = self._stretched = BandOracle(self.reading, sides)
        return known

    def wider(self, positions: Collection[int]) -> "BandOracle | None":
        sides = [wide for side in self.sides if (wide := side.wider(positions)) is not None]
        return BandOracle(self.reading, sides) if sides else None

    def limits(self, classes: tuple[int, ...]) -> dict[int, Interval]:
        """A bound is needed if it is for either cut of some run."""
        found: dict[int, Interval] = {}
        for first, last in _runs(classes):
            cuts = self.cuts_round(first, last)
            for position, own in (item for cut, side in cuts for item in self.sides[cut].limits(side).items()):
                known = found.get(position, own)
                found[position] = own._replace(low=max(own.low, known.low), high=min(own.high, known.high))
        return found

    def cuts_round(self, first: int, last: int) -> list[tuple[int, tuple[int, ...]]]:
        """Each cut that bounds a run, with the classes that the run has there. For all bands, any cut will do."""
        return [(cut, (side,)) for cut, side in self.reading.bands.round(first, last)] or [(0, (0, 1))]

    def search(self, near: Point) -> "BandSearch":
        return BandSearch(self, near)


class BandSearch:
    def __init__(self, oracle: BandOracle, near: Point) -> None:
        self._oracle, self._near, self._theory = oracle, near, oracle.theory
        self._searches: dict[int, Search] = {}

    @property
    def steps(self) -> int:
        """Absent, as for the searches themselves, where they do not count their work."""
        self._search(0)
        return sum(search.steps for search in self._searches.values())  # type: ignore[attr-defined]

    def _search(self, cut: int) -> Search:
        if cut not in self._searches:
            self._searches[cut] = self._oracle.sides[cut].search(self._near)
        return self._searches[cut]

    def find(self, box: Box, classes: tuple[int, ...], deadline: float) -> Point | None:
        return self._find(box, classes, lambda search, part, side: search.find(part, side, deadline))

    def find_clear(self, box: Box, classes: tuple[int, ...], deadline: float) -> Point | None:
        return self._find(box, classes, lambda search, part, side: find_clear(search, part, side, deadline))

    def attempt(self, box: Box, classes: tuple[int, ...], deadline: float, steps: int) -> tuple[bool, Point | None]:
        given_up = []

        def ask(search: Search, part: Box, side: tuple[int, ...]) -> Point | None:
            settled, point = attempt(search, part, side, deadline, steps)
            given_up.append(not settled)
            return point if settled else None

        point = self._find(box, classes, ask)
        return point is not None or not any(given_up), point

    def _find(
        self, box: Box, classes: tuple[int, ...], ask: Callable[[Search, Box, tuple[int, ...]], Point | None]
    ) -> Point | None:
        for first, last in _runs(classes):
            cuts, waiting = self._oracle.cuts_round(first, last), [box]
            while waiting:
                part, strays = waiting.pop(), []
                for cut, side in cuts:
                    if (point := ask(self._search(cut), part, side)) is None:
                        break
                    if len(cuts) == 1 or first <= self._oracle.reading.classify(point) <= last:
                        return point
                    strays.append(point)
                else:
                    point, parts = self._between(part, strays[0], strays[1], first, last)
                    if point is not None:
                        return point
                    waiting += parts
        return None

    def _between(self, box: Box, above: Point, below: Point, first: int, last: int) -> tuple[Point | None, list[Box]]:
        """Walks from a point above a run to one below. Gives a point in the run, or else two boxes that part them."""
        classify, features = self._oracle.reading.classify, self._theory.space.features
        point = above
        for position in range(len(features)):
            high, low = point[position], below[position]
            point = (*point[:position], low, *point[position + 1 :])
            if (band := classify(point)) <= last:
                break
        if band >= first and self._theory.holds(point):
            return point, []
        feature = features[position]
        span: Span = feature.everything if box[position] is None else box[position]
        halves: list[Span]
        if isinstance(feature, Choice):
            halves = [span & ~feature.keep(low), feature.keep(low)]
        elif math.isnan(high) or math.isnan(low):
            halves = [MISSING, span._replace(missing=False)]
        else:
            while band < first or band > last:
                if (middle := _middle(feature, *sorted((high, low)))) is None:
                    break
                point = (*point[:position], middle, *point[position + 1 :])
                if first <= (band := classify(point)) <= last and self._theory.holds(point):
                    return point, []
                high, low = (middle, low) if band > last else (high, middle)
            least, most = sorted((high, low))
            middle = _middle(feature, least, most)
            edge = feature.keep(least if middle is None else middle).high
            halves = [span._replace(high=edge), Interval(feature.after(edge), span.high)]
        return None, [[*box[:position], half, *box[position + 1 :]] for half in halves]


def _middle(feature: Number, low: float, high: float) -> float | None:
    """A value that the model may tell from both of two others, about midway between them. None if there is none."""
    if not feature.exact:
        cells = feature.cell(low), feature.cell(high)
        return feature.span(sum(cells) // 2).high if cells[1] - cells[0] > 1 else None
    middle = max(low, -1e300) / 2 + min(high, 1e300) / 2
    middle = float(math.floor(middle)) if feature.integer else middle
    return middle if low < middle < high else None
