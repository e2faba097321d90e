"""Implications and equivalences, found level by level as in Apriori.

A *body* is a set of conditions on different columns. An *event* is something that one column can do:
take a value, take any other, or lie in a tail. A rule says that an event all but never happens under
a body. It is kept only if luck cannot explain that, given how often the event happens under each
body with one condition fewer. So each of its conditions matters.
"""

import math
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from operator import and_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.errors import Undecided
from suffice.mining.chance import log_luck
from suffice.mining.statements import Candidate, Profile, Test, all_of, implies, same
from suffice.models.bitsets import members, pack
from suffice.space.features import Floats

_FEW = 20  # a number with no more values than this gives one condition for each
_HEAP = 0.1  # a number whose least value holds this share of rows is also split there, as in 'gain > 0'
_MEMORY = 1 << 25  # counts of events that are kept for reuse

Body = tuple[int, ...]
Counts = NDArray[np.intp]


class _Item(NamedTuple):
    column: int
    test: Test
    rows: int


def _conditions(profile: Profile) -> list[Test]:
    values = profile.values.tolist()
    tests = [profile.is_missing()] * profile.gaps
    heaped = profile.ordered and len(values) > 2 and profile.counts[0] >= _HEAP * profile.counts.sum()
    if heaped:
        tests.append(profile.between(values[1], values[-1]))
    listed = values if not profile.ordered or len(values) <= _FEW else values[: int(heaped)]
    return tests + [profile.among([value], closed=True) for value in listed if math.isfinite(value)]


def _events(profile: Profile) -> list[tuple[int, int, bool]]:
    """Each as a run of cells, from its first to after its last, and whether it means all but those."""
    end = profile.missing
    runs = [(end, end + 1, False), (end, end + 1, True)] * profile.gaps
    if profile.ordered:
        runs += [run for cut in range(1, end) for run in ((0, cut, False), (cut, end, False))]
    else:
        runs += [(cell, cell + 1, False) for cell in range(end)]
    if end + profile.gaps > 2 and (not profile.ordered or end <= _FEW):
        runs += [(cell, cell + 1, True) for cell in range(end)]
    return runs


class ImplicationSearch:
    def __init__(
        self, profiles: Sequence[Profile], codes: Floats, tolerance: int, min_support: int, chance: float | None
    ) -> None:
        self._profiles, self._codes, self._tolerance, self._chance = profiles, codes, tolerance, chance
        self._fewest, self._size = max(min_support, 2 * tolerance + 1), codes.shape[1]
        self._starts = np.cumsum([0, *(profile.missing + 1 for profile in profiles)])
        self._cells = np.column_stack(
            [p.cells + np.int32(start) for p, start in zip(profiles, self._starts, strict=False)]
        )
        self._everyone = self._histogram(np.arange(self._size))
        items = (_Item(c, test, pack(test.holds(codes))) for c, p in enumerate(profiles) for test in _conditions(p))
        self._items = [item for item in items if self._fewest <= item.rows.bit_count() < self._size]
        events = [(column, *run) for column, profile in enumerate(profiles) for run in _events(profile)]
        self._column, self._first, self._after, self._but = np.array(events, dtype=np.intp).reshape(-1, 4).T
        self._counts = lru_cache(_MEMORY // max(len(events), 1))(self._count)

    def rules(self, most: int, deadline: float) -> Iterator[Candidate]:
        """Rules with up to `most` conditions in the body, shortest first."""
        supports: dict[Body, int] = {(): self._size}
        # Of conditions that the same rows meet, one is enough in a longer body.
        distinct = sorted({item.rows: at for at, item in reversed(list(enumerate(self._items)))}.values())
        for length in range(1, most + 1):
            tries = max(math.comb(len(self._items), length) * len(self._column), 1)
            limit = math.inf if self._chance is None else math.log(self._chance) - math.log(tries)
            longer: dict[Body, int] = {}
            for parent in supports:
                for last in distinct if parent else range(len(self._items)):
                    if parent and self._items[last].column <= self._items[parent[-1]].column:
                        continue
                    if time.monotonic() >= deadline:
                        raise Undecided
                    body = (*parent, last)
                    parents = [body[:at] + body[at + 1 :] for at in range(length)]
                    smallest = min(supports.get(other, 0) for other in parents)
                    if smallest and self._fewest <= (support := self._rows(body).bit_count()) < smallest:
                        if length < most and (parent or last in distinct):
                            longer[body] = support
                        yield from self._heads(body, support, {other: supports[other] for other in parents}, limit)
            supports = longer

    def _rows(self, body: Body) -> int:
        return reduce(and_, (self._items[at].rows for at in body)) if body else (1 << self._size) - 1

    def _histogram(self, rows: NDArray[np.intp]) -> Counts:
        cells: NDArray[np.int32] = self._cells.take(rows, axis=0).ravel()
        counts: Counts = np.bincount(cells, minlength=int(self._starts[-1]))
        return counts

    def _count(self, body: Body) -> Counts:
        """How often each event happens under a body."""
        rows = members(self._rows(body))
        below, start = np.concatenate([[0], self._histogram(rows).cumsum()]), self._starts[self._column]
        inside = below[start + self._after] - below[start + self._first]
        counts: Counts = np.where(self._but, len(rows) - inside, inside)
        return counts

    def _heads(self, body: Body, support: int, parents: dict[Body, int], limit: float) -> Iterator[Candidate]:
        rates = np.minimum.reduce(
            [
                np.where((seen := self._counts(other)) > self._tolerance, seen / size, 0)
                for other, size in parents.items()
            ]
        )
        # Only an event this common could be significant, even with no exception.
        events = np.flatnonzero(rates > max(-math.expm1(min(limit, 0) / support), 0))
        if not len(events):
            return
        counts = self._count(body)
        events = events[counts[events] <= self._tolerance]
        for at in body:
            events = events[self._column[events] != self._items[at].column]
        if not len(events):
            return
        luck = log_luck(counts[events], support, rates[events])
        events = events[luck.argsort(kind="stable")][: int((luck <= limit).sum())]
        if not len(events):
            return
        rows, condition = members(self._rows(body)), all_of([self._items[at].test for at in body])
        histogram = self._histogram(rows)
        for column in np.unique(self._column[events]).tolist():
            own = slice(*self._starts[column : column + 2])
            both = self._equivalent(self._profiles[column], rows, histogram[own], self._everyone[own])
            if both is not None:
                yield Candidate("equivalence", same(condition, both), support, len(body))
            else:
                allowed = self._allowed(events[self._column[events] == column], histogram[own])
                head = self._head(self._profiles[column], rows, allowed)
                yield Candidate("implication", implies(condition, head), support, len(body))

    def _allowed(self, events: NDArray[np.intp], histogram: Counts) -> NDArray[np.bool_]:
        """The cells that are left once the surest events are ruled out, as far as the tolerance goes."""
        allowed, cells = np.ones(len(histogram), dtype=bool), np.arange(len(histogram))
        exceptions = 0
        for event in events.tolist():
            happens = ((self._first[event] <= cells) & (cells < self._after[event])) != bool(self._but[event])
            more = int(histogram[allowed & happens].sum())
            # A tail that only stretches a surer one is not worth an exception.
            if not more or (exceptions + more <= self._tolerance and allowed[happens].all()):
                allowed, exceptions = allowed & ~happens, exceptions + more
        return allowed

    def _head(self, profile: Profile, rows: NDArray[np.intp], allowed: NDArray[np.bool_]) -> Test:
        missing, cells = bool(allowed[-1]), np.flatnonzero(allowed[:-1])
        if not profile.ordered or not len(cells):
            return profile.among(profile.values[cells].tolist(), missing)
        ends = profile.values[cells[[0, -1]]] if not profile.binned else profile.values[[0, -1]]
        if profile.binned and len(own := self._codes[profile.position, rows[np.isin(profile.cells[rows], cells)]]):
            ends = np.array([own.min() if cells[0] else ends[0], ends[1] if allowed[-2] else own.max()])
        return profile.between(float(ends[0]), float(ends[1]), missing)

    def _equivalent(self, profile: Profile, rows: NDArray[np.intp], inside: Counts, everyone: Counts) -> Test | None:
        """A test of one column that the same rows meet as a body does, within the tolerance."""
        allowed, wrong = inside > everyone - inside, np.minimum(inside, everyone - inside)
        if np.sort(wrong)[: len(wrong) - 2 * profile.binned].sum() > self._tolerance:
            return None
        if profile.binned:  # a bound may lie inside a cell
            beside = np.convolve(allowed[:-1], [1, 1, 1])[1:-1] > 0
            allowed[:-1] = beside & (inside[:-1] > 0)
        if not allowed.any() or allowed[everyone > 0].all():
            return None
        head = self._head(profile, rows, allowed)
        holds = head.holds(self._codes)
        return head if holds.sum() + len(rows) - 2 * holds[rows].sum() <= self._tolerance else None
