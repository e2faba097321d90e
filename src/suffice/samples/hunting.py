"""Hunts for counterexamples to a reason: new feasible rows that meet it and that the black box decides otherwise."""

import numpy as np

from suffice.models.bitsets import members
from suffice.results.reason import Hunt
from suffice.samples.blackbox import BlackBox
from suffice.samples.lattice import Box, Lattice
from suffice.samples.sample import alike
from suffice.space.features import Floats

_ROUNDS = 16  # a budget is spent in about this many batches, so that a corrected reason is tested too
_POOL = 20_000  # rows of the sample from which values are drawn
_DRAWS = 8  # draws in a row that may bring nothing new before the hunt ends


class Hunter:
    def __init__(self, question: Lattice, black_box: BlackBox, budget: int) -> None:
        self._question, self._black_box, self._budget = question, black_box, budget
        self._random = np.random.default_rng(0)
        self._seen: set[bytes] = set()
        self._groups = question.sample.feasibility.groups(len(question.subject.point))
        self.hunt = Hunt(0, 0, 0)

    def refutes(self, box: Box) -> bool:
        """Tests a box until it fails, which adds rivals to the question, or until the budget is spent."""
        question, idle = self._question, 0
        while self.hunt.tried < self._budget and idle < _DRAWS:
            question.tick()
            wanted = min(self._budget - self.hunt.tried, max(self._budget // _ROUNDS, 8))
            codes = self._new_rows(box, wanted)
            idle = 0 if codes.size else idle + 1
            if idle:
                continue
            labels = self._black_box.decide(self._black_box.table(question.subject.cells(codes)))
            wrong = [at for at, label in enumerate(labels) if label != question.label]
            survived = 0 if wrong else self.hunt.survived + len(labels)
            self.hunt = Hunt(self.hunt.tried + len(labels), self.hunt.found + len(wrong), survived)
            if wrong:
                question.add(codes[:, wrong], [labels[at] for at in wrong], hunted=True)
                return True
        return False

    def _new_rows(self, box: Box, wanted: int) -> Floats:
        """Half are rivals with just enough values replaced to meet the box. The rest mix any rows' values."""
        question, random, count = self._question, self._random, max(4 * wanted, 256)
        sample, (columns, point, names) = question.sample, question.subject
        anyone = question.codes(members(sample.feasible, _POOL))
        covered = np.hstack([point[:, None], question.codes(members(question.cover(box, question.friends), _POOL))])
        rivals = question.codes(members(question.rivals, _POOL))
        drawn = random.integers(anyone.shape[1], size=(len(point), count))
        mixed = np.take_along_axis(anyone, drawn[self._groups], axis=1)
        codes = np.where(np.arange(count) % 2, mixed, rivals[:, random.integers(rivals.shape[1], size=count)])
        donors = covered[:, random.integers(covered.shape[1], size=count)]
        broken = np.zeros(codes.shape, dtype=bool)
        for side, outside in enumerate((question.place(codes) > box).T):
            broken[question.sides[side].column] |= outside
        mended = np.where(broken, donors, codes)
        # Where that breaks a constraint, the columns that are tied together come from the donor together.
        tied = (self._groups[:, None] == self._groups) @ broken
        codes = np.where(sample.feasibility.hold(columns, mended), mended, np.where(tied, donors, codes))
        codes[list(names)] = point[list(names), None]
        fresh: list[int] = []
        same = alike(codes, point)[:, sample.used].all(axis=1)
        for at in np.flatnonzero(sample.feasibility.hold(columns, codes) & ~same).tolist():
            if len(fresh) < wanted and (key := codes[:, at].tobytes()) not in self._seen:
                self._seen.add(key)
                fresh.append(at)
        return codes[:, fresh]
