"""One unknown row inside a mixed-integer program: its features, the constraints and a network's layers."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from suffice.constraints.formula import Formula, Sum, Whole, Within, amount
from suffice.constraints.theory import Theory
from suffice.errors import Undecided
from suffice.models.networks import Layer
from suffice.oracles.milp import Form, Program, total
from suffice.oracles.pieces import Pieces, Region, flags
from suffice.space import Choice, Interval, Point
from suffice.space.features import Floats

_NO, _YES = Form(constant=0.0), Form(constant=1.0)


class ProgramRow:
    """Each piece has a switch, and a step up from its least value that is zero unless it is switched on.

    The program holds every feasible row of the region. It may hold more, as it reads a strict
    comparison of sums as a loose one, so what it finds must be tested.
    """

    def __init__(self, pieces: Pieces, region: Region, theory: Theory, start: Point) -> None:
        """Features that nothing depends on keep their value in `start`, which lies in the region."""
        self.program, self._pieces, self._region, self._start = Program(), pieces, region, start
        self._switches: dict[int, dict[int, Form]] = {}
        self._steps: dict[int, Form] = {}
        self._literals: dict[Formula, Form] = {}
        if theory.tied:
            for formula in theory.formulas:
                self.program.require(self._literal(formula), low=1)

    def scores(
        self, layers: Sequence[Layer], ranges: Sequence[tuple[Floats, Floats]], reads: Sequence[int]
    ) -> list[Form]:
        """The last layer's values, or expressions that can reach them but not pass them.

        `ranges` bounds what each hidden layer takes in, which fixes some units and tightens the rest.
        """
        pieces, region = self._pieces, self._region
        switches = {piece: form for position in reads for piece, form in self._feature(position).items()}
        chosen = np.array(list(switches), dtype=np.intp)
        at_low = pieces.base[chosen] + pieces.slope[chosen] * pieces.offsets(region.low[chosen], chosen)[:, None]
        moving = [piece for piece in switches if pieces.sloped[piece]]
        forms = [*switches.values(), *map(self._step, moving)]
        values = apply(Layer(np.vstack([at_low, pieces.slope[moving]]).T, pieces.biases), forms)
        for layer, (lows, highs) in zip(layers[1:], ranges, strict=True):
            # A unit that can only lower the scores will not rise above its floor, so it needs no switch.
            harmful = [layer is layers[-1] and bool((column <= 0).all()) for column in layer.weights.T]
            values = apply(layer, list(map(self._rectify, values, lows.tolist(), highs.tolist(), harmful)))
        return values

    def point(self, solution: Floats) -> Point:
        values = list(self._start)
        for position, switches in self._switches.items():
            piece = max(switches, key=lambda own: switches[own].value(solution))
            low, high = float(self._region.low[piece]), float(self._region.high[piece])
            if piece in self._steps:
                step, curve = self._steps[piece].value(solution), self._pieces.curves.get(position)
                value = low + step if curve is None else curve.reaching(step, low, high)
                value = round(value) if getattr(self._pieces.features[position], "integer", False) else value
                value = high if high - value <= 1e-12 * (high - low) else value
            else:
                value = 0.0 if math.isnan(values[position]) else values[position]
            values[position] = low if math.isnan(low) else min(max(value, low), high) + 0.0
        return tuple(values)

    def _rectify(self, value: Form, low: float, high: float, harmful: bool) -> Form:
        if high <= 0:
            return _NO
        unit, less = self.program.variable(0.0, high), value.times(-1)
        self.program.require(unit, less, low=0, high=0 if low >= 0 else math.inf)
        if low < 0 and not harmful:
            on = self.program.variable(integer=True)
            self.program.require(unit, less, on.times(-low, plus=low), high=0)
            self.program.require(unit, on.times(-high), high=0)
        return unit

    def _feature(self, position: int) -> dict[int, Form]:
        if position not in self._switches:
            own = self._pieces.of(position)
            alive = (np.flatnonzero(self._region.alive[own]) + own.start).tolist()
            switches = {piece: self.program.variable(integer=True) if len(alive) > 1 else _YES for piece in alive}
            if len(alive) > 1:
                self.program.require(*switches.values(), low=1, high=1)
            self._switches[position] = switches
        return self._switches[position]

    def _step(self, piece: int) -> Form:
        if piece not in self._steps:
            position = int(self._pieces.owner[piece])
            width, switch = float(self._region.high[piece] - self._region.low[piece]), self._feature(position)[piece]
            whole = getattr(self._pieces.features[position], "integer", False)
            if width > 0 and (curve := self._pieces.curves.get(position)):
                width = curve.at(float(self._region.high[piece])) - curve.at(float(self._region.low[piece]))
                whole = False
            if not width > 0:
                return _NO
            span = width if whole else 1.0
            share = self.program.variable(0.0, span, whole)
            if switch is not _YES:
                self.program.require(share, switch.times(-span), high=0)
            self._steps[piece] = share.times(width / span)
        return self._steps[piece]

    def _literal(self, formula: Formula) -> Form:
        """An expression that is 1 where a formula holds and 0 elsewhere."""
        if formula not in self._literals:
            self._literals[formula] = self._encode(formula)
        return self._literals[formula]

    def _encode(self, formula: Formula) -> Form:
        if isinstance(formula, Whole):
            formula = Within(formula.feature, Interval(-math.inf, math.inf))
        if isinstance(formula, Within):
            feature, start = self._pieces.features[formula.feature], self._pieces.starts[formula.feature]
            inside, switches = flags(feature.cells(formula.span), feature.size), self._feature(formula.feature)
            on = [switch for piece, switch in switches.items() if inside[piece - start]]
            return _YES if len(on) == len(switches) else total(on)
        if isinstance(formula, Sum):
            return self._sum(formula)
        parts = [self._literal(part) for part in formula.parts]
        if formula.word == "not":
            return _not(parts[0])
        if formula.word == "and":
            return self._all(parts)
        neither = self._all([_not(part) for part in parts])
        return _not(neither) if formula.word == "or" else total([self._all(parts), neither])

    def _all(self, parts: Sequence[Form]) -> Form:
        if any(not len(part.variables) and not part.constant for part in parts):
            return _NO
        parts = [part for part in parts if len(part.variables)]
        if len(parts) < 2:
            return parts[0] if parts else _YES
        gate = self.program.variable()
        for part in parts:
            self.program.require(part, gate.times(-1), low=0)
        self.program.require(*parts, gate.times(-1), high=len(parts) - 1)
        return gate

    def _sum(self, atom: Sum) -> Form:
        """Counts from the least that the sum can be, in exact arithmetic until the expression is made."""
        least, spread, terms = Fraction(0), Fraction(0), []
        unit: int | None = 1  # where the sum takes separate values, they are whole numbers over this
        for position, factor in atom.terms:
            feature, switches = self._pieces.features[position], self._feature(position)
            if position in self._pieces.curves:
                raise Undecided(f"a constraint adds up {feature.name!r}, which the model takes through a curve")
            present = [piece for piece in switches if not math.isnan(self._region.low[piece])]
            ends = {
                piece: [factor * amount(feature, float(end[piece])) for end in self._region[1:]] for piece in present
            }
            if not ends:
                return _NO
            floor = min(map(min, ends.values()))
            least, spread = least + floor, spread + max(map(max, ends.values())) - floor
            for piece, (low, high) in ends.items():
                terms += [switches[piece].times(float(low - floor)), self._step(piece).times(float(factor))]
                if unit is not None:
                    separate = low == high or isinstance(feature, Choice) or feature.integer
                    unit = math.lcm(unit, (low - floor).denominator, factor.denominator) if separate else None
        if atom.admits(least + spread) or not atom.admits(least):
            return _YES if atom.admits(least) else _NO
        below = above = atom.bound - least
        if unit is not None:
            below = Fraction(math.ceil(below * unit) - 1 if atom.strict else math.floor(below * unit), unit)
            above = below + Fraction(1, unit)
        holds, share = self.program.variable(integer=True), total(terms).times(float(1 / spread))
        self.program.require(share, holds.times(float(1 - below / spread)), high=1)
        self.program.require(share, holds.times(float(above / spread)), low=float(above / spread))
        return holds


def _not(literal: Form) -> Form:
    return literal.times(-1, plus=1)


def apply(layer: Layer, forms: Sequence[Form]) -> list[Form]:
    joined = total(forms)
    factors = np.repeat(layer.weights, [len(form.variables) for form in forms], axis=1) * joined.factors
    constants = layer.weights @ [form.constant for form in forms] + layer.biases
    return [Form(joined.variables, row, constant) for row, constant in zip(factors, constants.tolist(), strict=True)]
