"""The oracle for linear models and ReLU networks.

A query tries a cheap bound, then a few corners of the box, then for a network the attacks and the branch and bound of
`branching`. A mixed-integer program gets what those leave.
A linear model's bound is exact and is met at a corner, so it needs the program only for the
features that constraints tie. Every point is classified before it is returned.
"""

import math
import time
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import numpy as np

from suffice.constraints.encoding import SymbolicRow
from suffice.constraints.theory import Theory
from suffice.errors import Undecided, Unrepresentable
from suffice.models.model import Model
from suffice.models.networks import Layer, Network
from suffice.oracles.bounds import Bound, BoundedTheory, find_bounds, stretched, widened
from suffice.oracles.branching import Branching
from suffice.oracles.contract import Reading, Search, lead_in
from suffice.oracles.envelopes import Envelope
from suffice.oracles.hulls import RegionHull
from suffice.oracles.meter import Meter, OutOfSteps
from suffice.oracles.milp import FEASIBILITY
from suffice.oracles.pieces import Pieces, Region, flags
from suffice.oracles.programs import ProgramRow, apply
from suffice.oracles.relaxation import Relaxation
from suffice.oracles.tuning import ONE_THREAD
from suffice.space import Box, Interval, Number, Point, Span
from suffice.space.features import Floats
from suffice.tables.table import Table

TOLERANCE = 1e-6  # a lead in the scores that the solver may overlook

_LEVELS = 4  # times that bounds from the data are widened, each by more
_PATIENCE = 0.5  # seconds to show that the constraints make a bound needless
_QUERY = 30  # the steps of a query that the first bound or a corner settles
_LARGEST = 1e12  # size of a score's terms, beyond which branching could overflow in float32
# Branching holds a few numbers for each vertex, padding included, with each unit and each mix of an attack.
_MIXES, _ROOM = 200, 2**23
_CORNERS = 4  # tried before the solver is called
_RECENT = 12  # counterexamples, from which attacks start again
_MAX_TIES = 200  # parts into which one query may be split round rows that tie


class NetworkReading(Reading):
    def __init__(
        self, model: Model, network: Network, theory: Theory, data: Table | None, curved: Collection[int] = ()
    ) -> None:
        self.model, self.network, self.space = model, network, theory.space
        self.pieces = pieces = Pieces(model, network, self.space, curved)
        self.reads = frozenset(pieces.owner[pieces.sloped | pieces.base.any(axis=1)].tolist())
        exact = {position for position, feature in enumerate(self.space.features) if feature.exact}
        self.bounds = find_bounds(theory, exact & (self.reads | theory.tied), model.columns, data)
        self.linear = len(network.layers) == 1
        self._unit = (2**-23 if network.single else 2**-52) * (
            16 + sum(layer.weights.shape[1] for layer in network.layers)
        )
        self.rounding = rounding = f"{'float32 ' if network.single else ''}rounding"
        self.caveat = f"exact but for {rounding} where scores tie"
        self.tolerance = TOLERANCE if theory.tied or not self.linear or len(model.classes) > 2 else None
        if self.tolerance is not None:
            self.caveat = f"proved up to the solver's tolerance of {TOLERANCE:g} in the scores, and {rounding}"
        self.importance = self._importance(theory)

    def scores(self, point: Point) -> tuple[Floats, float]:
        """The scores at a point, and how far from them the library's may lie."""
        values, size = self.pieces.at(point)
        for weights, biases in self.network.layers[1:]:
            values = weights @ np.maximum(values, 0) + biases
        return values, self.error(size)

    def lead(self, point: Point, classes: tuple[int, ...]) -> float:
        return lead_in(np.nan_to_num(self.scores(point)[0]).tolist(), classes)

    def tangent(self, values: Floats, leads: Floats) -> tuple[Floats, float]:
        """How the least of some leads changes with the first layer, at some values of that, and the lead there."""
        active = []
        for weights, biases in self.network.layers[1:]:
            active.append(weights * (values > 0))
            values = active[-1] @ values + biases
        slope: Floats = leads[(leads @ values).argmin()]
        for weights in reversed(active):
            slope = slope @ weights
        return slope, float((leads @ values).min())

    def error(self, size: float) -> float:
        return self._unit * size + self.model.decision.band

    def is_exact(self, point: Point) -> bool:
        """Whether the scores at a point need no rounding, in whatever order their terms are added."""
        model, columns = self.model, self.space.model_input(np.array([point]))
        inputs = np.concatenate([source.encode(columns[source.column]) for source in model.inputs])
        finest = 1.0  # every term of a layer's sums is a multiple of one over this
        for numbers in (inputs, *(np.append(*layer) for layer in self.network.layers)):
            finest *= next((2.0**bits for bits in range(24) if not (numbers * 2.0**bits % 1).any()), math.inf)
        return not model.gains and finest * max(self.pieces.at(point)[1], 1.0) < (
            2**24 if self.network.single else 2**53
        )

    def classify(self, point: Point) -> int:
        label = _clear_winner(*self.scores(point))
        return label if label >= 0 else int(self.model.library.predict(self.space.model_input(np.array([point])))[0])

    def disagreement(self, points: Floats) -> Sequence[int]:
        tame = np.flatnonzero(~(np.abs(points) > 1e25).any(axis=1))  # the library's sums may overflow on the rest
        if not tame.size:
            return []
        points = points[tame]
        scores, errors = (np.array(part) for part in zip(*map(self.scores, points.tolist()), strict=True))
        labels, columns = np.array(list(map(_clear_winner, scores, errors))), self.space.model_input(points)
        wrong = (labels >= 0) & (labels != self.model.library.predict(columns))
        if self.model.library.scores is not None:
            theirs = self.model.library.scores(columns)
            wrong |= ~(np.abs(scores[:, -theirs.shape[1] :] - theirs) <= errors[:, None]).all(axis=1)
        return list(tame[wrong].tolist())

    def under(self, theory: Theory) -> "NetworkOracle":
        return NetworkOracle(self, theory, self.bounds)

    def search(self, oracle: "NetworkOracle", near: Point) -> Search:
        return NetworkSearch(oracle, near)

    def region(self, theory: Theory, bounds: dict[int, Bound]) -> Region:
        """The values that each feature may take on its own."""
        pairs = zip(theory.cells, self.space.features, strict=True)
        alive = np.concatenate([flags(cells, feature.size) for cells, feature in pairs])
        region = Region(alive, self.pieces.low, self.pieces.high).copy()
        for position, bound in bounds.items():
            self.pieces.narrow(region, region, position, Interval(*bound, missing=True))
        return region

    def _importance(self, theory: Theory) -> list[float]:
        """How far each feature can move the first layer, with its units weighted by their pull on the scores."""
        pieces, region = self.pieces, self.region(theory, self.bounds)
        pull = np.ones(len(self.network.layers[-1].biases))
        for layer in reversed(self.network.layers[1:]):
            pull = pull @ np.abs(layer.weights)
        ends = pieces.ends(region)
        ends[:, ~region.alive] = math.nan
        spread = np.fmax.reduceat(ends.max(axis=0), pieces.starts) - np.fmin.reduceat(ends.min(axis=0), pieces.starts)
        return list((np.nan_to_num(spread) @ pull).tolist())


def _clear_winner(scores: Floats, error: float) -> int:
    """The class with the greatest score, or -1 if rounding could change that."""
    second, first = np.sort(scores)[-2:]
    return int(scores.argmax()) if first - second > error else -1


class NetworkOracle:
    def __init__(self, reading: NetworkReading, theory: Theory, bounds: dict[int, Bound], level: int = 0) -> None:
        self.reading, self.unbounded, self._bounds, self._level = reading, theory, bounds, level
        self._stretched: NetworkOracle | None = None
        self._limits: dict[tuple[int, ...], dict[int, Interval]] = {}
        self.region = reading.region(theory, bounds)

    @cached_property
    def theory(self) -> Theory:
        return BoundedTheory(self.unbounded, self._bounds)

    @property
    def linear(self) -> "NetworkOracle | None":
        return self if self.reading.linear and not self.reading.pieces.curves else None

    @property
    def sloped(self) -> "NetworkOracle | None":
        """Itself, if its first layer is worth a knapsack: it is linear, or a network that reads mostly numbers."""
        reading = self.reading
        numbers = len(set(reading.pieces.owner[reading.pieces.sloped].tolist()))
        return self if len(reading.network.layers) > 1 and 2 * numbers > len(reading.reads) else self.linear

    def around(self, point: Point) -> "NetworkOracle":
        bounds = stretched(self._bounds, point)
        if bounds == self._bounds:
            return self
        known = self._stretched  # a row's results each ask for it
        if known is None or known._bounds != bounds:
            known = self._stretched = NetworkOracle(self.reading, self.unbounded, bounds)
        return known

    def wider(self, positions: Collection[int]) -> "NetworkOracle | None":
        if self._level == _LEVELS:
            return None
        bounds = {at: widened(self._bounds[at], self.unbounded.domains[at], self._level) for at in positions}
        return NetworkOracle(self.reading, self.unbounded, self._bounds | bounds, self._level + 1)

    def limits(self, classes: tuple[int, ...]) -> dict[int, Interval]:
        if classes not in self._limits:
            found = {}
            for position in self._bounds:
                whole, own = self.unbounded.domains[position], self.theory.domains[position]
                if own != whole and own.low <= own.high:
                    ends = (own[up] if self._needs(position, bool(up), classes) else whole[up] for up in (0, 1))
                    found[position] = Interval(next(ends), next(ends), own.missing)
            self._limits[classes] = found
        return self._limits[classes]

    def _needs(self, position: int, up: bool, classes: tuple[int, ...]) -> bool:
        """Whether a row beyond one bound might have one of the classes, though none within the bounds has."""
        end, whole = self.theory.domains[position][up], self.unbounded.domains[position]
        if end == whole[up]:
            return False
        beyond = (
            Interval(math.nextafter(end, math.inf), whole.high)
            if up
            else Interval(whole.low, math.nextafter(end, -math.inf))
        )
        if position in self.theory.tied:
            row = self.unbounded.solver()
            try:
                return row.sat.solve([row.inside(position, beyond)], time.monotonic() + _PATIENCE)
            except Undecided:
                return True
        reading, pieces = self.reading, self.reading.pieces
        if not reading.linear or (reading.network.single and len(reading.model.classes) > 2):  # which could overflow
            return True
        # Such a row does no better than it would with this number at its bound, unless some lead grows out there.
        each = np.eye(len(reading.model.classes))
        leads = (each[list(classes), None] - np.delete(each, classes, axis=0)).reshape(-1, len(each))
        own, piece = pieces.of(position), pieces.of(position).start + reading.space.features[position].cell(end)
        low, high = np.maximum(pieces.low[own], beyond.low), np.minimum(pieces.high[own], beyond.high)
        outer = np.flatnonzero(low <= high)
        cells = np.concatenate([[piece], outer + own.start, outer + own.start])
        offsets = pieces.offsets(np.concatenate([[end], low[outer], high[outer]]), cells)
        gains = pieces.base[cells] @ leads.T + offsets[:, None] * (pieces.slope[cells] @ leads.T)
        return not (gains[1:] <= gains[0]).all()

    def search(self, near: Point) -> Search:
        return self.reading.search(self, near)


class NetworkSearch:
    def __init__(self, oracle: NetworkOracle, near: Point) -> None:
        self._oracle, self._near, self._theory = oracle, near, oracle.theory
        self._reading, self._pieces, self._layers = oracle.reading, oracle.reading.pieces, oracle.reading.network.layers
        self._box: Box = [None] * len(near)
        self._region = oracle.region.copy()
        self._tied = sorted(self._theory.tied)
        self._best_tied: dict[object, Point | None] = {}
        self._found: deque[Point] = deque(maxlen=_RECENT)
        self._meter, self._clear = Meter(), False
        self._nearest: tuple[float, Point | None] = -math.inf, None  # in this query, with its least lead

    @property
    def steps(self) -> int:
        return self._meter.steps

    def attempt(self, box: Box, classes: tuple[int, ...], deadline: float, steps: float) -> tuple[bool, Point | None]:
        """Whether `find_clear` ends within some steps, and its answer or else the point that came nearest."""
        self._meter.limit = math.inf if self._reading.linear else self.steps + steps
        try:
            return True, self.find_clear(box, classes, deadline)
        except OutOfSteps:
            return False, self._nearest[1]
        finally:
            self._meter.limit = math.inf

    def find_clear(self, box: Box, classes: tuple[int, ...], deadline: float) -> Point | None:
        return self.find(box, classes, deadline, clear=True)

    def find(self, box: Box, classes: tuple[int, ...], deadline: float, clear: bool = False) -> Point | None:
        """The winner is wanted exactly when some wanted class beats every class that is not."""
        self._begin(deadline, clear)
        each = np.eye(len(self._reading.model.classes))
        others = np.delete(each, classes, axis=0)
        if not len(others):
            return self._solver.find(self._solver.assumptions(box), deadline)
        if len(classes) > 1:
            classes = tuple(sorted(classes, key=(-self._reading.scores(self._near)[0]).__getitem__))
        settled = True
        for label in classes:
            try:
                if (found := self._winning(box, each[label] - others, classes)) is not None:
                    self._found.append(found)
                    return found
            except OutOfSteps:  # the other classes still get a quick look
                settled = False
        if not settled:
            raise OutOfSteps
        return None

    def _winning(self, box: Box, leads: Floats, classes: tuple[int, ...]) -> Point | None:
        boxes = [box]
        for _ in range(_MAX_TIES):
            found, parts = self._contest(boxes.pop(), leads, classes)
            boxes += parts
            if found is not None or not boxes:
                return found
            self._meter.spend(_QUERY)
        raise Undecided("too many rows have scores that tie within the solver's tolerance")

    def _begin(self, deadline: float, clear: bool) -> None:
        self._meter.deadline, self._clear, self._nearest = deadline, clear, (-math.inf, None)
        self._meter.spend(_QUERY)

    def _contest(self, box: Box, leads: Floats, classes: tuple[int, ...]) -> tuple[Point | None, list[Box]]:
        """A point where no lead is negative. Failing that, the parts of the box that may still hold one."""
        reading, region = self._reading, self._enter(box)
        if self._pieces.is_empty(region):
            return None, []
        error = reading.error(size := self._pieces.largest_size(region))
        relaxation = Relaxation(self._pieces, self._layers, region)
        bounds, directions = relaxation.greatest(leads)
        if bounds.min() < -error:
            return None, []
        one_sum = reading.linear and leads.shape[1] == 2
        for corner in self._corners(directions[bounds.argmin()], leads):
            if self._feasible(corner):
                if reading.classify(corner) in classes:
                    return corner, []
                if one_sum:  # rounding keeps the order of sums, so none is greater
                    self._accept_tie(corner)
                    return None, []
        if reading.linear and len(leads) == 1:
            return self._judge(box, self._best_linear(box, corner, leads, relaxation), classes, error, one_sum)
        if reading.linear or not size < _LARGEST:
            return self._program(box, leads, classes, error)
        *hidden, last = self._layers
        hull = RegionHull(self._pieces, region, box, corner, self._near, self._tied)
        if not 0 < hull.real.size * (_MIXES + sum(len(layer.biases) for layer in hidden)) <= _ROOM:
            return self._program(box, leads, classes, error)
        envelope = Envelope(hull, [*hidden[1:], Layer(leads @ last.weights, leads @ last.biases)], relaxation.ranges)
        branching = Branching(envelope, -error - FEASIBILITY, size, self._meter, self._mend)
        with ONE_THREAD:
            return self._follow(branching, leads, classes, error)

    def _follow(
        self, branching: Branching, leads: Floats, classes: tuple[int, ...], error: float
    ) -> tuple[Point | None, list[Box]]:
        """The same, by testing the points that branching finds and solving the parts that it leaves."""
        parts = []
        for item in branching.run(self._found):
            if isinstance(item, list):
                found, more = self._program(item, leads, classes, error)
                if found is not None:
                    return found, []
                parts += more
                continue
            lead = (leads @ self._reading.scores(item)[0]).min()
            if lead >= -error and self._reading.classify(item) in classes:
                return item, []
            if lead > self._nearest[0]:
                self._nearest = lead, item
        return None, parts

    def _program(
        self, box: Box, leads: Floats, classes: tuple[int, ...], error: float
    ) -> tuple[Point | None, list[Box]]:
        """The same, by the integer program."""
        self._meter.ask(_QUERY)
        if self._pieces.is_empty(region := self._enter(box)):
            return None, []
        relaxation = Relaxation(self._pieces, self._layers, region)
        start = self._pieces.corner(region, relaxation.greatest(leads)[1][0], self._near)
        return self._judge(box, self._solve(region, start, leads, relaxation, -error - TOLERANCE), classes, error)

    def _judge(
        self, box: Box, best: tuple[Point, float] | None, classes: tuple[int, ...], error: float, one_sum: bool = False
    ) -> tuple[Point | None, list[Box]]:
        """What the best point of a box comes to, with its bound, once it is tested."""
        reading = self._reading
        if best is None or best[1] < -error - FEASIBILITY:
            return None, []
        point, bound = best
        repaired = self._repair(box, point)
        if repaired is not None and reading.classify(repaired) in classes:
            return repaired, []
        if repaired is None:
            pinned, parts = self._split(box, point, self._tied)
            if not self._solver.sat.solve(self._solver.assumptions(pinned), self._meter.deadline):
                return None, parts
        if bound > error + TOLERANCE:
            if repaired is None:
                raise Unrepresentable
            # Under a curve, the program takes a whole number for a real one.
            whole = [at for at in self._pieces.curves if getattr(self._pieces.features[at], "integer", False)]
            pinned, parts = self._split(box, point, whole)
            if parts:
                return None, [*parts, pinned]
            raise Undecided("the solver found a row that proved wrong when it was tested")
        self._accept_tie(repaired or point)
        # The best row ties and is not wanted, but rounding may break a tie the other way in other cells.
        # In one sum, the features that nothing ties are at their best whatever the others are.
        return None, self._split(box, point, self._tied if one_sum else sorted(reading.reads))[1]

    def _accept_tie(self, point: Point) -> None:
        if self._clear and not self._reading.is_exact(point):
            raise Unrepresentable("rounding decides the class of some rows")

    def _enter(self, box: Box) -> Region:
        for position, span in enumerate(box):
            if span != self._box[position]:
                self._pieces.narrow(self._region, self._oracle.region, position, span)
                self._box[position] = span
        return self._region

    def _feasible(self, point: Point) -> bool:
        return not self._tied or self._theory.holds(point)

    def _corners(self, direction: Floats, leads: Floats) -> Iterator[Point]:
        """Promising points: where the bound is met, and then where the slope at the last point leads."""
        point = self._pieces.corner(self._region, direction, self._near)
        yield point
        if self._reading.linear:
            return
        seen = {point}
        for start in (*list(self._found)[-1:], point):
            for _ in range(_CORNERS):
                slope = self._reading.tangent(self._pieces.at(start)[0], leads)[0]
                start = self._pieces.corner(self._region, slope, self._near)
                if start in seen:
                    break
                seen.add(start)
                yield start

    def _best_linear(
        self, box: Box, corner: Point, leads: Floats, relaxation: Relaxation
    ) -> tuple[Point, float] | None:
        """A linear lead is a sum over features, so the best values of the tied ones depend on their spans alone."""
        best: Point | None = corner
        if not self._feasible(corner):
            key = leads.tobytes(), *(box[position] for position in self._tied)
            if key not in self._best_tied:
                region = self._region.copy()
                for position, (feature, value) in enumerate(zip(self._pieces.features, corner, strict=True)):
                    if position not in self._theory.tied:
                        self._pieces.narrow(region, region, position, feature.keep(value))
                solved = self._solve(region, corner, leads, relaxation, -math.inf)
                self._best_tied[key] = solved and solved[0]
            best = self._best_tied[key]
        if best is None:
            return None
        point = self._with_tied(corner, best)
        return point, float(leads[0] @ self._reading.scores(point)[0])

    def _solve(
        self, region: Region, start: Point, leads: Floats, relaxation: Relaxation, floor: float
    ) -> tuple[Point, float] | None:
        """Where the least lead is greatest or clearly positive, and a bound on it. None if it is below `floor`."""
        row = ProgramRow(self._pieces, region, self._theory, start)
        *hidden, last = self._layers
        lead, reads = row.program.variable(floor, math.inf), sorted(self._reading.reads)
        if hidden:
            forms = row.scores([*hidden, Layer(leads @ last.weights, leads @ last.biases)], relaxation.ranges, reads)
        else:
            forms = apply(Layer(leads, np.zeros(len(leads))), row.scores([last], [], reads))
        for form in forms:
            row.program.require(form, lead.times(-1), low=0)
        # A point that may need repair should have all the lead that it can get.
        enough = 100 * TOLERANCE - 2 * floor if self._theory.clausal else math.inf
        solution = row.program.maximise(lead, enough, self._meter)
        return solution and (row.point(solution.values), solution.bound)

    def _with_tied(self, point: Point, source: Point) -> Point:
        return tuple([source[at] if at in self._theory.tied else value for at, value in enumerate(point)])

    @cached_property
    def _solver(self) -> SymbolicRow:
        return self._theory.solver(self._near)

    def _mend(self, point: Point, box: Box) -> Point | None:
        """A point of the box, with values that meet the constraints for the features that they tie, if any do."""
        if self._feasible(point):
            return point
        self._solver.prefer(point)
        tied = [span if position in self._theory.tied else None for position, span in enumerate(box)]
        found = self._solver.find(self._solver.assumptions(tied), self._meter.deadline)
        return None if found is None else self._with_tied(point, found)

    def _repair(self, box: Box, point: Point) -> Point | None:
        """A point of the box close to the solver's, that meets the constraints exactly."""
        if self._feasible(point):
            return point
        self._solver.prefer(point)
        pieces, whole = self._pieces.locate(point), self._oracle.region
        for share in (1e-9, 1e-7, 1e-5, 1e-3):
            near: Box = [None] * len(box)
            for position in self._tied:
                feature, value, piece = self._pieces.features[position], point[position], pieces[position]
                near[position] = feature.keep(value)
                if isinstance(feature, Number) and not math.isnan(value):
                    room = share * (whole.high[piece] - whole.low[piece] + abs(value)) if feature.exact else 0.0
                    low, high = max(value - room, self._region.low[piece]), min(value + room, self._region.high[piece])
                    near[position] = Interval(float(low), float(high))
            try:
                found = self._solver.find(self._solver.assumptions(near), self._meter.deadline)
            except Undecided:
                self._meter.spend(0)
                continue
            if found is not None:
                return self._with_tied(point, found)
        return None

    def _split(self, box: Box, point: Point, positions: Sequence[int]) -> tuple[Box, list[Box]]:
        """The part of a box that shares a point's cells and whole numbers on some features, and the other parts."""
        pinned, parts = list(box), []
        for position in positions:
            feature, value = self._pieces.features[position], point[position]
            span: Span = feature.everything if box[position] is None else box[position]
            own: Span = feature.span(feature.cell(value))
            if not isinstance(feature, Number):
                pinned[position], rest = own, [span & ~own]
            elif math.isnan(value):
                pinned[position], rest = own, [span._replace(missing=False)]
            else:
                low, high, _ = Interval(value, value) if feature.integer and feature.exact else own
                pinned[position] = Interval(max(low, span.low), min(high, span.high))
                rest = [span._replace(high=feature.before(low)), Interval(feature.after(high), span.high)]
            for other in rest:
                part = [*pinned[:position], other, *pinned[position + 1 :]]
                if not self._pieces.is_empty(self._enter(part)):
                    parts.append(part)
        return pinned, parts
