"""The oracle for changes to one row, in which derived columns follow their parts.

Its points keep the row's own value in a derived column, so that only the parts count as changed, and each by its exact
value. A query asks the model's own oracle, with each derived column free within what the box of its parts can give.
If that finds no row, there is none. A row that it does find is recomputed, and the box is split if it then fails.
"""

import itertools
import math
import sys
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from suffice.clock import check_deadline
from suffice.constraints.definitions import Definition, same
from suffice.constraints.encoding import SymbolicRow
from suffice.constraints.theory import Theory
from suffice.errors import Undecided, Unrepresentable
from suffice.oracles.contract import Oracle, Reading, find_clear
from suffice.space import Box, Choice, Feature, Interval, Number, Point, Span
from suffice.space.features import MISSING, bits

NO_CLASS = -1  # of a row whose derived column cannot be computed, or takes a value that is not allowed

_BOXES = 4000  # for one query
_CLEAR_BOXES = 200  # for one that only widens a range
_CORNERS = 16
_MAX = sys.float_info.max


class DerivedReading(Reading):
    def __init__(self, inner: Reading, theory: Theory, definitions: Sequence[Definition], own: Point) -> None:
        self.inner, self.theory, self.own = inner, theory, own
        self.model, self.space, self.caveat, self.tolerance = inner.model, inner.space, inner.caveat, inner.tolerance
        index = self.space.index
        self.definitions = {index[one.name]: one for one in definitions}
        self.parts = {index[one.name]: [index[name] for name in one.parts] for one in definitions}
        self.every_part = sorted({part for parts in self.parts.values() for part in parts})
        self.reads = inner.reads.union(self.every_part).difference(self.parts)
        self.importance = [
            weight + sum(inner.importance[at] for at, parts in self.parts.items() if position in parts)
            for position, weight in enumerate(inner.importance)
        ]

    def number(self, position: int, code: float) -> float:
        feature = self.space.features[position]
        if isinstance(feature, Number):
            return code
        return float(feature.values[int(code)]) if code < len(feature.values) else math.nan  # type: ignore[arg-type]

    def computed(self, position: int, point: Point) -> float | None:
        return self.definitions[position].value(
            {self.space.names[part]: self.number(part, point[part]) for part in self.parts[position]}
        )

    def completed(self, point: Point) -> Point | None:
        """The row as the model is to get it, unless a derived column then has no value that is allowed."""
        values = list(point)
        for at, parts in self.parts.items():
            value = self.own[at] if all(same(point[p], self.own[p]) for p in parts) else self.computed(at, point)
            if value is None or not self.allows(at, MISSING if math.isnan(value) else Interval(value, value)):
                return None
            values[at] = value
        return tuple(values)

    def allows(self, position: int, span: Interval) -> bool:
        feature = self.space.features[position]
        assert isinstance(feature, Number)
        inside = feature.missing if span.missing else feature.low <= span.low <= span.high <= feature.high
        return inside and not feature.cells(span) & ~self.theory.cells[position]

    def classify(self, point: Point) -> int:
        return NO_CLASS if (whole := self.completed(point)) is None else self.inner.classify(whole)

    def under(self, theory: Theory) -> "DerivedOracle":
        return DerivedOracle(self, self.inner.under(theory))


class _ExactParts(Theory):
    """The same feasible rows, over a space in which keeping a part means keeping its very value."""

    def __init__(self, theory: Theory, parts: Collection[int]) -> None:
        vars(self).update(vars(theory), summary=theory.summary)
        features = enumerate(theory.space.features)
        self._theory = theory
        self.space = theory.space.narrowed(
            [replace(f, exact=True) if at in parts and isinstance(f, Number) else f for at, f in features]
        )

    def solver(self, near: Point | None = None) -> SymbolicRow:
        return self._theory.solver(near)


class DerivedOracle:
    """No bound that `inner` takes from the data may be on a derived column or a part."""

    linear = sloped = None

    def __init__(self, reading: DerivedReading, inner: Oracle) -> None:
        self.reading, self.inner, self.unbounded = reading, inner, inner.unbounded
        self.theory: Theory = _ExactParts(inner.theory, reading.every_part)

    def around(self, point: Point) -> "DerivedOracle":
        return self if (inner := self.inner.around(point)) is self.inner else DerivedOracle(self.reading, inner)

    def limits(self, classes: tuple[int, ...]) -> dict[int, Interval]:
        return self.inner.limits(classes)

    def wider(self, positions: Collection[int]) -> "DerivedOracle | None":
        return None if (inner := self.inner.wider(positions)) is None else DerivedOracle(self.reading, inner)

    def search(self, near: Point) -> "DerivedSearch":
        return DerivedSearch(self, near)


class DerivedSearch:
    def __init__(self, oracle: DerivedOracle, near: Point) -> None:
        self._reading, self._theory, self._near = oracle.reading, oracle.inner.theory, near
        self._features = self._theory.space.features
        self._inner = oracle.inner.search(oracle.reading.completed(near) or near)

    def find_clear(self, box: Box, classes: tuple[int, ...], deadline: float) -> Point | None:
        """Proves too that every row of the box has derived values, and that those are allowed."""
        return self.find(box, classes, deadline, clear=True)

    def find(self, box: Box, classes: tuple[int, ...], deadline: float, clear: bool = False) -> Point | None:
        reading, start = self._reading, list(box)
        for part in reading.every_part:
            start[part] = _common(self._theory.domains[part], box[part])
        for at in reading.parts:
            start[at] = self._theory.domains[at]
        waiting = deque([(start, 0)] * all(_has_values(start[part]) for part in reading.every_part))
        for _ in range(_CLEAR_BOXES if clear else _BOXES):
            if not waiting:
                return None
            check_deadline(deadline)
            box, depth = waiting.popleft()
            if (pieces := self._cases(box)) is None:
                if (relaxed := self._relaxed(box, clear)) is None:
                    continue
                inner = self._inner
                found = (
                    find_clear(inner, relaxed, classes, deadline) if clear else inner.find(relaxed, classes, deadline)
                )
                if found is None:
                    continue
                for trial in self._trials(box, found):
                    if self._theory.holds(trial) and reading.classify(trial) in classes:
                        return trial
                pieces = self._split(relaxed, found, depth)
            position, spans = pieces
            waiting += [([*box[:position], s, *box[position + 1 :]], depth + 1) for s in spans if _has_values(s)]
        raise (Unrepresentable if clear else Undecided)("the search through the parts of a derived column is limited")

    def _holds_own(self, box: Box, position: int) -> bool:
        own = self._reading.own
        return all(self._features[part].holds(box[part], own[part]) for part in self._reading.parts[position])

    def _cases(self, box: Box) -> tuple[int, list[Span]] | None:
        """Sets apart what arithmetic does not cover: a missing part, and own parts that do not give the own value."""
        reading = self._reading
        for part in reading.every_part:
            feature, span = self._features[part], box[part]
            absent = MISSING if isinstance(feature, Number) else feature.missing_bit
            if span != absent and _has_values(_common(span, absent)):
                return part, [span._replace(missing=False) if isinstance(feature, Number) else span ^ absent, absent]
        for at, parts in reading.parts.items():
            value = reading.computed(at, reading.own)
            if (value is None or not same(value, reading.own[at])) and self._holds_own(box, at):
                for part in parts:
                    if not _is_single(box[part]):
                        feature, own = self._features[part], reading.own[part]
                        middle = Interval(own, own) if isinstance(feature, Number) else feature.keep(own)
                        return part, _around(feature, box[part], middle)
        return None

    def _relaxed(self, box: Box, clear: bool) -> Box | None:
        """The box with each derived column held to what its parts can give. None if that is nothing allowed."""
        reading, relaxed = self._reading, list(box)
        for at, parts in reading.parts.items():
            ranges, total = {self._features[part].name: self._ends(part, box[part]) for part in parts}, True
            if self._holds_own(box, at) and all(_is_single(box[part]) for part in parts):
                span = MISSING if math.isnan(own := reading.own[at]) else Interval(own, own)
            elif not all(low <= high for low, high in ranges.values()):
                span = MISSING
            else:
                low, high, total = reading.definitions[at].hull(ranges)
                span = Interval(low, high)
            if clear and not (total and reading.allows(at, span)):
                raise Unrepresentable("a derived column may have no value that is allowed")
            relaxed[at] = _common(span, box[at])
        return relaxed if all(_has_values(relaxed[at]) for at in reading.parts) else None

    def _ends(self, part: int, span: Span) -> tuple[float, float]:
        if isinstance(span, Interval):
            return span.low, span.high
        values = [value for cell in bits(span) if not math.isnan(value := self._reading.number(part, cell))]
        return min(values, default=math.inf), max(values, default=-math.inf)

    def _trials(self, box: Box, found: Point) -> Iterator[Point]:
        """The row that was found, with its parts at their nearest in their cells, and then at the ends of those."""
        values, options = list(found), {}
        for at in self._reading.parts:
            values[at] = self._reading.own[at]
        for part in self._reading.every_part:
            feature, value, near = self._features[part], found[part], self._near[part]
            if isinstance(feature, Number) and not math.isnan(value):
                low, high, _ = _common(box[part], None if feature.exact else feature.keep(value))
                values[part] = min(max(value if feature.exact or math.isnan(near) else near, low), high)
                options[part] = dict.fromkeys(end for end in (low, high) if abs(end) < 1e30) or {values[part]: None}
        yield tuple(values)
        for corner in itertools.islice(itertools.product(*options.values()), _CORNERS):
            moved = dict(zip(options, corner, strict=True))
            yield tuple(moved.get(at, value) for at, value in enumerate(values))

    def _split(self, box: Box, found: Point, depth: int) -> tuple[int, list[Span]]:
        """A column, and spans for it that lose no row of the box."""
        reading, first, loose = self._reading, next(self._trials(box, found)), list[int]()
        for at, parts in reading.parts.items():
            feature, value = self._features[at], reading.computed(at, first)
            cell = feature.keep(found[at])
            assert isinstance(cell, Interval)
            if not (feature.exact or cell.missing or _is_single(box[at])) and reading.definitions[at].skips(*cell[:2]):
                return at, _around(feature, box[at], cell)[1:]
            if value is None or not Number.holds(cell, value):
                loose += [part for part in parts if not _is_single(box[part])]
        if not loose:
            raise Unrepresentable("rounding decides the class of a row with a derived column")
        for part in loose:  # within one cell of each, the model sees the parts through the derived columns alone
            feature = self._features[part]
            if not feature.exact and _common(box[part], kept := feature.keep(found[part])) != box[part]:
                return part, _around(feature, box[part], kept)
        part = loose[depth % len(loose)]
        feature, (low, high, _) = self._features[part], box[part]
        assert isinstance(feature, Number)
        cut = _middle(low, high, feature.whole)
        return part, _around(feature, box[part], Interval(cut, cut) if low < cut == 0 else Interval(low, cut))


def _common(span: Span, other: Span) -> Span:
    """The values of both. A part is never infinite, and nor is what is computed from it."""
    if not isinstance(span, Interval):
        return span if other is None else span & other
    other = Interval(-_MAX, _MAX, True) if other is None else other
    low, high, missing = max(span.low, other.low), min(span.high, other.high), span.missing and other.missing
    if low < high:
        low, high = max(low, -_MAX), min(high, _MAX)
    return Interval(low, high, missing) if low <= high else MISSING._replace(missing=missing)


def _has_values(span: Span) -> bool:
    return bool(span.low <= span.high or span.missing if isinstance(span, Interval) else span)


def _is_single(span: Span) -> bool:
    return bool(span.low >= span.high if isinstance(span, Interval) else span.bit_count() == 1)


def _around(feature: Feature, span: Span, middle: Span) -> list[Span]:
    """The part of a span that is in `middle`, and then the rest."""
    if isinstance(feature, Choice):
        return [span & middle, span & ~middle]
    sides = middle, Interval(-_MAX, feature.before(middle.low)), Interval(feature.after(middle.high), _MAX)
    return [_common(span, side) for side in sides]


def _middle(low: float, high: float, whole: bool) -> float:
    """A number from `low` and below `high`. A vast range is cut near its small end."""
    if low < 0 < high:
        return 0.0
    small, large = sorted([abs(low), abs(high)])
    cut = math.copysign(30 * max(small, 1), low + high) if large > 1e3 * max(small, 1) else low / 2 + high / 2
    if whole and low <= math.floor(cut):
        cut = float(math.floor(cut))
    return min(max(cut, low), math.nextafter(high, low))
