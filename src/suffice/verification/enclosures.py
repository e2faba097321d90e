"""Proves a claim about a blend of many trees, which is too large an integer program, from its few scores alone.

Ranges of the scores are halved until the planes that are known keep the blend from the cut in each. Scores that would
pass it, and that no plane shuts out, get a new plane. Where they lie among those of real rows, no plane can,
and the box of rows is halved.
"""

import copy
import math
from collections.abc import Callable, Sequence

import numpy as np

from suffice.clock import check_deadline
from suffice.models.model import Cut
from suffice.solvers import highs
from suffice.space.features import Floats
from suffice.verification import checker
from suffice.verification.blends import mirrored_links
from suffice.verification.certificates import Contradicted
from suffice.verification.conditions import Absence
from suffice.verification.planes import Planes, Sighting, Woods
from suffice.verification.statement import Uncertified

MAX_MEMBERS = 12
_MAX_STEPS = 20_000  # ranges that are opened
_SHARES = np.linspace(0, 1, 2049)  # of a score's range, at which its link is worked out
_STRIDE = 64  # of those, for the linear program
_DEPTH = (
    0.25  # how far from the known rows toward the scores to shut out a plane is sought. A near one is slow to prove
)
_CLOSE = 1e-7  # scores, or a blend and its cut, that are left to the solver to tell apart


def prove(woods: Woods, absence: Absence, deadline: float) -> None:
    """Raises `Contradicted`, `Uncertified` or `Undecided`, unless the claim holds."""
    cut = woods.model.decision
    assert isinstance(cut, Cut)
    rival = int(cut.rising) ^ absence.label
    box = checker.from_edges(woods.restated.claim(absence)["box"], woods.stated.size)
    if not all(woods.stated.apart(box)):
        return
    need, links = (2 * rival - 1) * cut.at - cut.band - _CLOSE / 100, mirrored_links(woods.blend, 2 * rival - 1)
    waiting = [_Enclosure(Planes(woods, absence, rival, box), absence, links, need, deadline)]
    for _ in range(_MAX_STEPS):
        waiting += waiting.pop().step()
        if not waiting:
            return
    raise Uncertified("its scores need too many ranges")


class _Between(Exception):
    """Some scores are no better than a mix of rows. Its arguments are the two that count most in that."""


class _Enclosure:
    """The ranges of scores that are still open in one box of rows."""

    def __init__(
        self,
        planes: Planes,
        absence: Absence,
        links: Sequence[Callable[[Floats], Floats]],
        need: float,
        deadline: float,
    ) -> None:
        self._planes, self._absence, self._links, self._need, self._deadline = planes, absence, links, need, deadline
        self._weights, self._levels = np.empty((0, len(links))), np.empty(0)  # weighted scores stay below each level
        self._known: list[Sighting] = []
        self._ranges = [(np.full(len(links), -math.inf), np.full(len(links), math.inf))]

    def step(self) -> list["_Enclosure"]:
        """Opens one range, and gives what is left to do."""
        check_deadline(self._deadline)
        low, high = self._ranges[-1]
        low, high = np.maximum(low, self._planes.low), np.minimum(high, self._planes.high + _CLOSE / 100)
        try:
            self._ranges[-1:] = self._open(low, high)
        except _Between as rows:
            return list(map(self._inside, self._planes.parted(*rows.args)))
        return [self] * bool(self._ranges)

    def _inside(self, planes: Planes) -> "_Enclosure":
        """What is proved of a box holds in its parts."""
        part = copy.copy(self)
        part._planes, part._ranges, part._known = planes, self._ranges.copy(), list(filter(planes.holds, self._known))
        return part

    def _added(self, scores: Floats) -> Floats:
        return np.array([link(row) for link, row in zip(self._links, scores, strict=True)])

    def _open(self, low: Floats, high: Floats) -> list[tuple[Floats, Floats]]:
        """What is left to do of some ranges of the scores."""
        if (low > high).any() or (self._weights @ low >= self._levels).any():
            return []
        places = np.minimum(low[:, None] + (high - low)[:, None] * _SHARES, high[:, None])
        places[:, -1] = high
        values = self._added(places)
        mix, prices = self._relaxed(places[:, ::_STRIDE], values[:, ::_STRIDE])
        # Whatever the prices, a row's scores cost less than the levels do. Between two places a link is at most
        # its value at the second, and a score is at least the first.
        costs = (prices @ self._weights)[:, None] * places
        terms = (values[:, 1:] - costs[:, :-1]).max(axis=1)
        if prices @ self._levels + terms.sum() + 2**-45 * (np.abs(costs).max() + np.abs(terms).sum()) < self._need:
            return []
        scores = (mix * places[:, ::_STRIDE]).sum(axis=1)
        real = self._added(scores[:, None])[:, 0]
        if real.sum() >= self._need:
            self._shut_out(scores)
            return [(low, high)]
        gaps = terms - (real - (prices @ self._weights) * scores)
        member, width = gaps.argmax(), (high - low)[gaps.argmax()]
        if gaps.sum() < _CLOSE or width < _CLOSE:
            raise Uncertified("only the library can decide a close call")
        middle = np.clip(scores[member], low[member] + width / 8, high[member] - width / 8)
        inner = np.arange(len(low)) == member
        return [(low, np.where(inner, middle, high)), (np.where(inner, middle, low), high)]

    def _relaxed(self, places: Floats, values: Floats) -> tuple[Floats, Floats]:
        """The best mix of each member's places under the planes, and the price of each plane. Neither is trusted."""
        import highspy

        count, width = places.shape
        rows = np.vstack([np.repeat(np.eye(count), width, 1), np.repeat(self._weights, width, 1) * places.ravel()])
        lp = highspy.HighsLp()
        lp.num_row_, lp.num_col_ = rows.shape
        lp.col_cost_, lp.col_lower_, lp.col_upper_ = (
            -values.ravel(),
            np.zeros(values.size),
            np.full(values.size, math.inf),
        )
        lp.row_lower_ = np.append(np.ones(count), np.full(len(self._levels), -math.inf))
        lp.row_upper_ = np.append(np.ones(count), self._levels)
        matrix, (row, column) = lp.a_matrix_, np.nonzero(rows)
        matrix.format_ = highspy.MatrixFormat.kRowwise
        matrix.start_ = np.searchsorted(row, range(len(rows) + 1)).tolist()
        matrix.index_, matrix.value_ = column.tolist(), rows[row, column].tolist()
        solver = highs.new_solver({"presolve": "off"})
        solver.passModel(lp)
        if highs.run(solver, self._deadline) != highspy.HighsModelStatus.kOptimal:
            raise Uncertified("its numbers are beyond the solver's range")
        found = solver.getSolution()
        return np.reshape(found.col_value, places.shape), np.maximum(np.negative(found.row_dual[count:]), 0)

    def _shut_out(self, scores: Floats) -> None:
        """Proves a plane between some scores and those of all rows."""
        while True:
            check_deadline(self._deadline)
            weights, shares = self._away(scores)
            best = max(float(weights @ own) for own in [own.scores for own in self._known] or [self._planes.low - 1])
            if not (gap := float(weights @ scores) - best) * _DEPTH > max(self._planes.blur(weights), _CLOSE):
                if np.count_nonzero(shares) < 2:
                    raise Uncertified("only the library can decide a close call")
                raise _Between(*(self._known[at] for at in np.argsort(-shares)[:2]))
            if (found := self._planes.reaching(weights, level := best + _DEPTH * gap, self._deadline)) is None:
                self._weights, self._levels = np.vstack([self._weights, weights]), np.append(self._levels, level)
                return
            absence, passes = self._absence, self._added(found.scores[:, None]).sum() >= self._need
            if passes and absence.covers(found.row) and absence.space.predict([found.row]) != [absence.label]:
                raise Contradicted(found.row)
            if passes or weights @ found.scores <= best:
                raise Uncertified("only the library, or a constraint that is not a clause, rules a row out")
            self._known.append(found)

    def _away(self, scores: Floats) -> tuple[Floats, Floats]:
        """The way to some scores from the nearest point that a mix of the known rows matches or beats, and that mix."""
        from scipy.optimize import nnls

        if not (count := len(self._known)):
            return np.ones(len(scores)), np.empty(0)
        steps = np.column_stack([*(own.scores - scores for own in self._known), -np.eye(len(scores))])
        whole = np.append(np.ones(count), np.zeros(len(scores)))  # the mix, once scaled, adds up to 1
        try:
            shares, _ = nnls(np.vstack([steps, whole]), np.append(np.zeros(len(scores)), 1), maxiter=10_000)
        except RuntimeError:
            raise Uncertified("its numbers are beyond the solver's range") from None
        way = np.maximum(-steps @ shares, 0)
        return way / (way.max() or 1), shares[:count]
