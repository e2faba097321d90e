"""The steps by which a box round the row is cut down to one that holds no counterexample."""

import numpy as np

from suffice.errors import Unrepresentable
from suffice.oracles.contract import attempt
from suffice.oracles.question import Question
from suffice.reasoning.levels import Flags, Levels, Places, Remainder
from suffice.reasoning.pool import Opponents, costs
from suffice.space import Box, Point

UNLIMITED = 1 << 50  # steps
_QUERY = 10  # the steps that a query counts for beyond the oracle's own, which are twice that where it counts none
_STRIDE = 200  # queries of a descent, after each of which it makes one more cut at a time


class Cutter:
    """A box should hold the `rows`. Each query may spend some `steps` on a proof, and with none only looks."""

    def __init__(self, question: Question, levels: Levels, pool: Opponents, rows: Places) -> None:
        self.question, self.levels, self.pool, self.rows = question, levels, pool, rows
        self.queries = 0
        self.exact = True  # whether no query has met the library's rounding
        self.guessed = False  # whether some query was given up, and taken to have no answer

    @property
    def work(self) -> int:
        return getattr(self.question.search, "steps", 2 * _QUERY * self.queries) + _QUERY * self.queries

    def find(self, spans: Box, steps: int) -> Point | None:
        """A counterexample, or a miss within the margin. It is () where only rounding stands in the way of a proof."""
        question = self.question
        self.queries += 1
        try:
            settled, point = attempt(question.search, spans, question.rivals, question.deadline, steps)
        except Unrepresentable:
            self.exact = False
            return ()
        if settled or (point is not None and self.pool.margin and self.pool.opposes(point)):
            return point
        assert steps < UNLIMITED
        self.guessed = True
        return None

    def descend(self, box: Flags, steps: int, point: Point | None = None, kept: float = 0.0) -> bool:
        """Cuts a box until no more is found in it, from a `point` if one is known.

        It keeps at least that share of its rows where it shuts out near misses.
        False if not even the row's own values are clear of the rounding.
        """
        levels, rows, start = self.levels, Remainder(self.levels, box, self.rows), self.queries
        least = kept * rows.size
        while point is not None or (point := self.find(levels.spans(box), steps)) is not None:
            weights = costs(levels, box, rows)
            place = self.pool.learn(point, weights) if point else range(len(box))
            if self.pool.margin:  # a condition that shuts out only near misses would be dropped again
                weights = weights + 100 * ~levels.held(box)[levels.owner]
            options = sorted(
                (level for level in place if levels.cuttable[level] and box[level]), key=weights.__getitem__
            )
            if self.pool.margin and (not options or rows.size - rows.counts[options[0]] < least):
                return True
            if not options:
                return False
            for level in options[: 1 + (self.queries - start) // _STRIDE]:
                levels.cut(box, level)
                rows.follow(level)
            point = None
        return True

    def prune(self, box: Box, steps: int, order: list[int] | None = None) -> list[Point]:
        """Drops every condition that has no witness. Returns one for each of the rest."""
        question, witnesses = self.question, []
        known, features = self.pool.known, question.features
        fails = {at: ~features[at].hold(span, known[:, at]) for at, span in enumerate(box) if span is not None}
        failed = sum(fails.values(), np.zeros(len(known), dtype=int))
        for position in order or sorted(range(len(box)), key=question.oracle.reading.importance.__getitem__):
            if box[position] is not None:
                others = [*box[:position], None, *box[position + 1 :]]
                if len(met := known[failed == fails[position]]):
                    witnesses.append(tuple(met[-1].tolist()))
                elif point := self.find(others, steps):
                    self.pool.learn(point)
                    pulled = self.pool.points[-1]
                    witnesses.append(pulled if question.theory.space.meet(others, np.array([pulled]))[0] else point)
                elif point == () and (point := question.counterexample(others)) is not None:
                    witnesses.append(point)
                else:
                    box[position], failed = None, failed - fails[position]
        return witnesses
