"""Changes to a row that give it another class: the fewest, the nearest, or all the minimal ones.

Which features to change is a question of hitting sets. How far is one of branch and bound on boxes:
the box's nearest corner bounds the distance, and the best row so far cuts every side down.
"""

import heapq
import itertools
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from suffice.clock import check_deadline
from suffice.errors import Undecided, Unrepresentable
from suffice.oracles.question import Question
from suffice.reasoning.distances import Ruler, on_grid, ruler_of
from suffice.reasoning.duality import families, mask_of
from suffice.reasoning.examples import storable
from suffice.reasoning.leeway import Leeway
from suffice.reasoning.linear import Leads
from suffice.reasoning.offers import is_discrete
from suffice.reasoning.smallest import Cheapest, cheapen
from suffice.space import Box, Interval, Number, Point
from suffice.space.conditions import roundings
from suffice.space.features import bits

TOLERANCE = 1e-3  # of the distance, where a number is continuous; and of a change, to round it for reading
_GRACE = 0.2  # seconds past the deadline for making an answer readable
_QUERIES = 2000  # spent on choosing the nearest among changes of equally few features


class _Spent(Exception):
    pass


class Changes:
    """The search for one row. `best` is a valid answer, or None, whenever it stops."""

    def __init__(self, question: Question, leeway: Leeway, by_count: bool = True) -> None:
        self.question, self._leeway, self._by_count = question, leeway, by_count
        reading = question.oracle.reading
        movable = [f for f in reading.reads | question.theory.tied if leeway.spans[f] != question.kept[f]]
        self._movable = sorted(movable, key=lambda f: (f in reading.reads, reading.importance[f], f))
        self._rulers = {
            f: ruler_of(question.features[f], question.point[f], leeway.scales[f], leeway.grids.get(f)) for f in movable
        }
        self._grids = {f: leeway.grids[f] for f in self._movable if f in leeway.grids}
        self._whole = {f for f, grid in self._grids.items() if is_discrete(grid)}
        self._numbers = {f: feature for f in self._movable if isinstance(feature := question.features[f], Number)}
        self._contrasts = families(self._probe, self._movable, question)[1]
        self._leads = None if question.label in leeway.classes else Leads.of(question)
        if self._leads is not None:
            self._contrasts.demands = self._leads.to_change(leeway.spans, leeway.classes)
        self._queries = math.inf
        self._rank = (math.inf, math.inf)
        self.best: Point | None = None
        self.latest: Point | None = None
        self.bound: float = 0  # no change has fewer features, or else less distance
        self.optimal = self.nearest = False

    def solve(self) -> None:
        """Leaves the answer in `best`, which is None if there is none. May raise `Undecided`."""
        contrasts = self._contrasts
        possible, changed = contrasts.test(contrasts.everything)
        if not possible:
            return
        fewest = Cheapest(contrasts.add(contrasts.minimise(changed)))
        if not self._by_count:
            # A near row makes the search of all features short. A linear model's bound proposes its own.
            for mask in () if self._leads else (fewest.mask, *(1 << feature for feature in reversed(self._movable))):
                self._approach(mask)
            self._approach(contrasts.everything, bounding=True)
            self.optimal = self.nearest = True
            return
        try:
            cheapen(contrasts, contrasts.units, fewest)
        finally:
            self.bound = fewest.bound
        self.optimal, self._queries = True, _QUERIES
        with suppress(_Spent):
            for mask in contrasts.members(below=fewest.bound + 1):
                if mask.bit_count() == fewest.bound:
                    self._approach(mask)
            self.nearest = True

    def all_minimal(self, shortest_first: bool) -> Iterator[Point]:
        """One row for each minimal set of features that can bring the change about."""
        contrasts = self._contrasts
        if not shortest_first:
            possible, changed = contrasts.test(contrasts.everything)
            if not possible:
                return
            contrasts.add(contrasts.minimise(changed))
        for _ in contrasts.members(shortest_first):
            assert self.latest is not None
            yield self.latest

    @property
    def rank(self) -> tuple[float, float]:
        """What `best` costs: its number of features if those count, and then its distance."""
        return self._rank

    def refine(self, point: Point) -> None:
        """Looks for the nearest row that changes the same minimal set of features as this one."""
        self._offer(point)
        self._queries = _QUERIES
        with suppress(_Spent, Undecided):
            self._approach(mask_of(self.question.changed(point)))
            self.nearest = True

    def distance(self, point: Point) -> float:
        own = self.question.point
        return sum([ruler.cost(point[f]) for f, ruler in self._rulers.items() if point[f] != own[f]])

    def readable(self) -> Point:
        """The best row, with each continuous number at its limit and then rounded away from the row's own."""
        assert self.best is not None
        point = self._pull(self.best, self._numbers)
        for position, feature in self._numbers.items():
            value, own = point[position], self.question.point[position]
            if value != own and self._valid(trial := _with(point, position, feature.steady(value))):
                point, value = trial, trial[position]
                if feature.frail and position in self._whole and abs(value) > 2**24:
                    self.nearest = False  # a nearer whole number may be rounded to this one
            if value != own and math.isfinite(value) and position not in self._whole:
                for rounded in roundings(value, up=not value < own):
                    close = not abs(rounded - value) > TOLERANCE * abs(value - own)
                    if close and self._valid(trial := _with(point, position, feature.steady(rounded))):
                        point = trial
                        break
        stored = storable(self.question, point, self._valid)
        if stored is None:
            raise Unrepresentable("no change was found whose float32 values still meet the constraints")
        return stored

    def storable(self, point: Point) -> bool:
        """Whether a row is an allowed change, also in the data's own width of float."""
        return self._valid(point) and self.question.theory.holds_as_stored(point)

    def _box(self, free: int) -> Box:
        box = self.question.kept.copy()
        for feature in bits(free):
            box[feature] = self._leeway.spans[feature]
        return box

    def _probe(self, held: int) -> int | None:
        point = self._find(self._box(self._contrasts.everything ^ held))
        return None if point is None else mask_of(self.question.changed(point))

    def _offer(self, point: Point) -> None:
        self.latest = point
        rank = len(self.question.changed(point)) if self._by_count else 0, self.distance(point)
        if rank < self._rank:
            self._rank, self.best = rank, point

    def _find(self, whole_box: Box, draw: bool = False) -> Point | None:
        """A wanted row in a box, with each number on its grid. Around one that is not, the box is split."""
        question, boxes = self.question, [whole_box]
        while boxes:
            self._queries -= 1
            if self._queries < 0:
                raise _Spent
            box = boxes.pop()
            found = question.search.find(box, self._leeway.classes, question.deadline)
            if found is None:
                continue
            point = self._settle(self._drawn_in(found, box) if draw else found, box)
            strays = self._strays(point)
            rounded = self._rounded(point) if strays else point
            if not strays or self._valid(rounded, box):
                self._offer(rounded)
                return rounded
            f, span = strays[0], box[strays[0]]
            below, above = (
                span._replace(high=self._grids[f].down(point[f])),
                Interval(self._grids[f].up(point[f]), span.high),
            )
            for part in (below, above) if point[f] < question.point[f] else (above, below):
                if part.low <= part.high or part.missing:
                    boxes.append([*box[:f], part, *box[f + 1 :]])
        return None

    def _drawn_in(self, point: Point, box: Box) -> Point:
        """Puts each value, the costliest first, back to the box's nearest if the row then stays wanted."""
        question, values, own = self.question, list(point), self.question.point
        classify, holds = question.oracle.reading.classify, question.theory.holds
        moves = [(ruler.cost(point[f]), f) for f, ruler in self._rulers.items() if point[f] != own[f]]
        for _, f in sorted(moves, reverse=True):
            if (near := self._rulers[f].nearest(box[f])) is not None and near != values[f]:
                values[f] = near
                if not (holds(trial := tuple(values)) and classify(trial) in self._leeway.classes):
                    values[f] = point[f]
        return tuple(values)

    def _strays(self, point: Point) -> list[int]:
        own = self.question.point
        return [f for f, grid in self._grids.items() if point[f] != own[f] and not grid.has(point[f])]

    def _rounded(self, point: Point) -> Point:
        """With each number that is off its grid moved onto it, away from the row's own."""
        for f in self._strays(point):
            point = _with(
                point, f, (self._grids[f].up if point[f] > self.question.point[f] else self._grids[f].down)(point[f])
            )
        return point

    def _settle(self, point: Point, box: Box) -> Point:
        """Moves each number that counts only by its cell to the value there that is nearest the row's."""
        question, values = self.question, list(self.question.point)
        for position in self._movable:
            feature, value, own = question.features[position], point[position], values[position]
            if isinstance(feature, Number) and not feature.exact and value != own and value == value:
                cell, span = feature.keep(value), box[position]
                cell = Interval(max(cell.low, span.low), min(cell.high, span.high))
                if Number.holds(question.kept[position], value):
                    continue
                own = own if math.isfinite(own) else sum(feature.seen or (0, 0)) / 2
                if position in self._grids and (part := on_grid(cell, self._grids[position])).low <= part.high:
                    cell, own = part, self._grids[position].down(own)
                value = min(max(own, cell.low), cell.high)
            values[position] = value
        return tuple(values)

    def _valid(self, point: Point, box: Box | None = None) -> bool:
        question, spans = self.question, box or self._leeway.spans
        return (
            all(Number.holds(spans[position], point[position]) for position in self._numbers)
            and not self._strays(point)
            and question.theory.holds(point)
            and question.oracle.reading.classify(point) in self._leeway.classes
        )

    def _pull(self, point: Point, positions: Iterable[int]) -> Point:
        """Brings each exact number among some features toward the row's own by bisection."""
        for position in positions:
            if time.monotonic() >= self.question.deadline + _GRACE:
                break
            feature, bad, good = self.question.features[position], self.question.point[position], point[position]
            if not feature.exact or good == bad or not math.isfinite(good - bad):
                continue
            for share in (1, *[0.5] * 40):
                middle = bad if share == 1 else good / 2 + bad / 2
                middle = self._grids[position].down(middle) if position in self._grids else middle
                if share != 1 and middle in (good, bad):
                    break
                if self._valid(trial := _with(point, position, middle)):
                    good, point = middle, trial
                else:
                    bad = middle
        return point

    def _relax(self, box: Box, rulers: dict[int, Ruler]) -> tuple[float, Sequence[int]]:
        """For a linear model, a distance that no wanted row in the box is within, and the features to split."""
        if self._leads is None:
            return 0.0, ()
        check_deadline(self.question.deadline)
        floor, point, marginal = self._leads.nearest(box, self._leeway.classes, rulers)
        if point is not None and floor < self._rank[1]:
            point = self._rounded(self._settle(point, box))
            if self._valid(point, box):
                self._offer(self._pull(point, marginal))
        return floor, marginal

    def _approach(self, free: int, bounding: bool = False) -> None:
        """Leaves no row unseen that changes only these features and is nearer than the best."""
        rulers = [(feature, self._rulers[feature]) for feature in bits(free)]
        features, ticks, by_feature = self.question.features, itertools.count(), dict(rulers)
        smooth = any(features[f].exact and f not in self._whole for f, _ in rulers)
        share = 1 - (TOLERANCE if smooth else 1e-9)
        heap: list[tuple[float, int, Box, Point | None]] = [(0, next(ticks), self._box(free), None)]
        while heap:
            low, _, box, point = heapq.heappop(heap)
            if bounding:
                self.bound = min(low, self._rank[1] * share)
            least = [ruler.least(box[feature]) for feature, ruler in rulers]
            while (slack := self._rank[1] * share - sum(least)) > 0:
                for (feature, ruler), own in zip(rulers, least, strict=True):
                    box[feature] = ruler.clip(box[feature], own + slack)
                floor, marginal = self._relax(box, by_feature)
                if floor >= self._rank[1] * share:
                    break
                if point is None or not all(features[f].holds(box[f], point[f]) for f, _ in rulers):
                    point = self._find(box, draw=self._leads is None)
                    if point is None:
                        break
                gaps = [ruler.cost(point[f]) - own for (f, ruler), own in zip(rulers, least, strict=True)]
                if max(gaps, default=0) <= 0:
                    break
                index = max(range(len(gaps)), key=lambda i: (gaps[i] > 0 and rulers[i][0] in marginal, gaps[i]))
                feature, ruler = rulers[index]
                other = box.copy()
                box[feature], other[feature] = ruler.split(box[feature], point[feature])
                further = sum(least) - least[index] + ruler.least(other[feature])
                heapq.heappush(heap, (max(further, floor), next(ticks), other, point))
                least[index], point = ruler.least(box[feature]), None


def cheapest_first(question: Question, leeway: Leeway, by_count: bool) -> Iterator[Changes]:
    """Finished searches, each for the least change that leaves out some feature of every earlier one.

    The best change of a branch splits it into one branch for each feature, in which that feature is held.
    """
    given: list[int] = []
    seen, waiting, nearest = {0}, [0], True
    heap: list[tuple[tuple[float, float], int, Changes]] = []
    while True:
        for held in waiting:
            spans = [question.kept[f] if held >> f & 1 else span for f, span in enumerate(leeway.spans)]
            search = Changes(question, replace(leeway, spans=spans), by_count)
            search.solve()
            if search.best is not None:
                nearest &= search.nearest
                heapq.heappush(heap, (search.rank, held, search))
        if not heap:
            return
        _, held, search = heapq.heappop(heap)
        assert search.best is not None
        changed = mask_of(question.changed(search.best))
        earlier = next((mask for mask in given if not mask & ~changed), None)
        if earlier is None:
            search.nearest = nearest
            given.append(earlier := changed)
            yield search
        waiting = [mask for feature in bits(earlier) if (mask := held | 1 << feature) not in seen]
        seen.update(waiting)


def _with(point: Point, position: int, value: float) -> Point:
    return (*point[:position], value, *point[position + 1 :])
