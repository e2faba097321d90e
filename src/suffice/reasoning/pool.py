"""The points of other classes that a search for a broad box has met, and the boxes that they leave open."""

import math
from collections.abc import Iterator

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
    """Every sufficient box shuts out all of its points. Nothing here asks the oracle."""

    def __init__(self, question: Question, levels: Levels, known: Floats) -> None:
        self._question, self._levels = question, levels
        places = levels.places(known)
        places = places[levels.cuttable[places].any(axis=1)]
        self._places, self._count = np.vstack([places, np.empty((64, len(levels.own)), np.intp)]), len(places)
        self.points: list[Point] = []  # those that were learned, which are no rows of the data

    @property
    def places(self) -> Places:
        return self._places[: self._count]

    def learn(self, point: Point, weights: Floats | None = None, first: int | None = None) -> list[int]:
        """Pulls a point toward the row for as long as it keeps a rival class, and adds it.

        The feature `first` is pulled first, or else those whose levels have the least `weights`.
        """
        question, levels = self._question, self._levels
        values, place, own = list(point), levels.place(point), levels.own
        classify, rivals, theory = question.oracle.reading.classify, question.rivals, question.theory

        def stays(position: int, value: float) -> bool:
            before, values[position] = values[position], value
            trial = tuple(values)
            free = position not in theory.tied and not question.features[position].exact  # its levels are feasible
            if classify(trial) in rivals and (free or theory.holds(trial)):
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

        apart = [position for position in range(len(own)) if place[position] != own[position]]
        apart.sort(key=lambda position: position != first if weights is None else weights[place[position]])
        for position in apart:
            question.check_clock()
            if stays(position, question.point[position]):
                place[position] = own[position]
            elif position == first:
                slide(position)
        for position in apart:
            slide(position)
        if self._count == len(self._places):
            self._places = np.vstack([self._places, self._places])
        self._places[self._count], self._count = place, self._count + 1
        self.points.append(tuple(values))
        return place

    def fit(self, box: Flags, rows: Places) -> None:
        """Shuts out every point, each time by the cut that takes most of them for the rows that it loses."""
        levels = self._levels
        own, left = Remainder(levels, box, rows), Remainder(levels, box, self.places)
        while left.size:
            self._question.check_clock()
            level = int((left.counts * (levels.cuttable & box) / costs(levels, box, own)).argmax())
            levels.cut(box, level)
            own.follow(level)
            left.follow(level)
        for _, wide in self.offers(box, rows, 0):
            box[:] = wide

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
