"""The points of other classes that a search for a broad box has met, and the boxes that they leave open."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from suffice.oracles.question import Question
from suffice.reasoning.levels import Flags, Levels, Places, Remainder, failures
from suffice.space import Point
from suffice.space.features import Floats

PRICE = 0.29  # of a condition, as the logarithm of the rows that it must gain: a third more
_OPENING = 0.05  # what the first cut on a feature costs, beyond the rows that it loses


def costs(levels: Levels, box: Flags, rows: Remainder) -> Floats:
    """For each cut, the logarithm of the share of the box's `rows` that it loses, and a little for a new condition."""
    return np.asarray(np.log((rows.size + 0.5) / (rows.size + 0.5 - rows.counts)) + opening(levels, box))


def opening(levels: Levels, box: Flags) -> Floats:
    return np.asarray(_OPENING * ~levels.held(box)[levels.owner] + 1e-3)


class Opponents:
    """Every sufficient box shuts out all of its points. Nothing here asks for a proof."""

    def __init__(self, question: Question, levels: Levels, places: Places) -> None:
        self._question, self._levels = question, levels
        places = places[levels.cuttable[places].any(axis=1)]
        self._places, self._count = np.vstack([places, np.empty((64, len(levels.own)), np.intp)]), len(places)
        self.points: list[Point] = []  # those that were learned, which are no rows of the data
        self._known: Floats = np.empty((0, len(levels.own)))
        self.margin = 0.0  # by which a point may fall short of a rival class, and still count

    @property
    def places(self) -> Places:
        return self._places[: self._count]

    @property
    def known(self) -> Floats:
        """`points` as an array."""
        if len(self._known) < len(self.points):
            self._known = np.vstack([self._known, self.points[len(self._known) :]])
        return self._known

    def learn(self, point: Point, weights: Floats | None = None, first: int = -1) -> list[int]:
        """Pulls a point toward the row for as long as it opposes it, and adds it.

        The feature `first` is pulled first, or else those whose levels have the least `weights`.
        """
        question, levels = self._question, self._levels
        place = levels.place(point)
        apart = [position for position, own in enumerate(levels.own) if place[position] != own]
        apart.sort(key=first.__ne__ if weights is None else weights.take(place).tolist().__getitem__)
        pull = getattr(question.search, "pull", None)
        pulled = pull and pull(point, apart, first, self.margin)
        if not (pulled and self.opposes(pulled) and question.theory.holds(pulled)):
            pulled = self._pull(point, place, apart, first)
        if self._count == len(self._places):
            self._places = np.vstack([self._places, self._places])
        self._places[self._count] = place = levels.place(pulled)
        self._count += 1
        self.points += [pulled] * (not self.margin)
        return place

    def _pull(self, point: Point, place: list[int], order: list[int], first: int) -> Point:
        """Each feature goes the whole way if it can, and then each number as far as bisection finds."""
        question, levels = self._question, self._levels
        values, own, theory = list(point), levels.own, question.theory

        def stays(position: int, value: float) -> bool:
            before, values[position] = values[position], value
            trial = tuple(values)
            free = position not in theory.tied and not question.features[position].exact  # its levels are feasible
            if self.opposes(trial) and (free or theory.holds(trial)):
                return True
            values[position] = before
            return False

        def slide(position: int) -> None:
            far, near = place[position], own[position]
            if position in levels.pivots and levels.starts[position + 1] - 1 not in (far, near):
                while abs(far - near) > 1:
                    middle = (far + near) // 2
                    moved = levels.everything[middle] and stays(
                        position, levels.nearest(middle, question.point[position])
                    )
                    far, near = (middle, near) if moved else (far, middle)
                place[position] = far

        for position in order:
            question.check_clock()
            if stays(position, question.point[position]):
                place[position] = own[position]
            elif position == first:
                slide(position)
        for position in order:
            slide(position)
        return tuple(values)

    def opposes(self, point: Point) -> bool:
        """Whether a point has a rival class, or comes within the margin of one."""
        reading, rivals = self._question.oracle.reading, self._question.rivals
        return self.lead(point) > -self.margin if self.margin else reading.classify(point) in rivals

    def lead(self, point: Point) -> float:
        return self._question.oracle.reading.lead(point, self._question.rivals)

    @contextmanager
    def within(self, margin: float) -> Iterator[None]:
        self.margin = margin
        yield
        self.margin = 0.0

    def fit(self, box: Flags, rows: Places) -> None:
        """Cuts a box to shut out every point, and then gives back what it can."""
        self.shut_out(box, rows)
        for _, wide in self.offers(box, rows, 0):
            box[:] = wide

    def shut_out(self, box: Flags, rows: Places) -> None:
        """Shuts out every point, each time by the cut that takes most of them for the rows that it loses."""
        levels = self._levels
        own, left = Remainder(levels, box, rows), Remainder(levels, box, self.places)
        while left.size:
            self._question.check_clock()
            level = int((left.counts * (levels.cuttable & box) / costs(levels, box, own)).argmax())
            levels.cut(box, level)
            own.follow(level)
            left.follow(level)

    def offers(self, box: Flags, rows: Places, least: float) -> Iterator[tuple[int, Flags]]:
        """Again and again, the condition that gains most by growing as far as the points allow, and the box then.

        The caller grows the box, or learns a point that stands in that condition's way, or both. `least` is the
        logarithm of the gain that is worth a try.
        """
        levels, rows = self._levels, rows.compress(failures(box, rows) <= 3, axis=0)
        while True:
            seen, (near, failed) = box.copy(), _blockers(box, rows)
            base, (points, blocked) = np.count_nonzero(failures(box, rows) == 0) + 0.5, _blockers(box, self.places)
            held = np.flatnonzero(levels.held(box)).tolist()
            barred = {position: set(points[blocked == position, position].tolist()) for position in held}
            waiting = {position: near[failed == position, position] for position in held}
            options: dict[int, tuple[float, Flags]] = {}
            while (seen == box).all():
                self._question.check_clock()
                for position in held:
                    if position not in options:
                        wide = self._room(box, position, barred[position])
                        gain = math.log(1 + np.count_nonzero(wide[waiting[position]]) / base)
                        options[position] = gain + PRICE * (not barred[position]), wide
                best = max(held, key=lambda position: options[position][0], default=None)
                if best is None or options[best][0] <= least:
                    return
                yield best, options.pop(best)[1]
                barred[best].update(self.places[-1:, best].tolist())

    def _room(self, box: Flags, position: int, barred: set[int]) -> Flags:
        levels, wide = self._levels, box.copy()
        wide[levels.of(position)] = levels.everything[levels.of(position)]
        for level in barred:
            levels.cut(wide, level)
        return wide | box


def _blockers(box: Flags, places: Places) -> tuple[Places, Places]:
    """The points that fail just one condition, and its feature."""
    single = places.compress(failures(box, places) == 1, axis=0)
    return single, box.take(single).argmin(axis=1)
