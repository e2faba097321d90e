"""Each family of models as a mixed-integer program over an unknown row."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from suffice.models.binarised import Binarised
from suffice.models.model import Model
from suffice.models.networks import Blend, Network
from suffice.models.rules import RuleList
from suffice.models.trees import Trees
from suffice.verification import blends
from suffice.verification.program import ONE, Unknown, negated, total
from suffice.verification.scores import GRID, NETWORK_TOLERANCE, Threat, input_ends, leaves


def threats(model: Model, unknown: Unknown, label: int) -> list[Threat]:
    score = model.contest
    if isinstance(score, Trees):
        return list(_trees(model, score, unknown, label))
    if isinstance(score, Blend):
        return [blends.threat(model, score, unknown, label)]
    if isinstance(score, Network):
        return list(_network(model, score, unknown, label))
    return [_rules(score, unknown, label)] if isinstance(score, RuleList) else list(_binarised(score, unknown, label))


def _rules(model: RuleList, unknown: Unknown, label: int) -> Threat:
    program, undecided, others = unknown.program, ONE, []
    for position, outcome in enumerate(model.outcomes):
        fires = unknown.truth(model.lines[position].statement) if position < len(model.lines) else ONE
        if outcome != label:
            others.append((1.0, program.all_of([undecided, fires])))
        undecided = program.all_of([undecided, negated(fires)])
    return Threat(total(*others), 0.5)


def _trees(model: Model, trees: Trees, unknown: Unknown, label: int) -> Iterator[Threat]:
    own, band = leaves(trees, model.inputs, unknown), model.decision.band

    def refine() -> bool:
        """A close call went the row's way, and the leaves settle it."""
        unknown.program.clause([own.left(unknown.program)])
        return True

    for rival in range(len(trees.base)):
        if rival != label:
            least = -own.rounding(rival, label) - band * trees.divisor - 1e-6
            if own.exact and not band:  # a tie goes to the first class
                least = (0.5 if rival > label else -0.5) / GRID
            yield Threat(own.lead(rival, label), least, refine)


def _binarised(model: Binarised, unknown: Unknown, label: int) -> Iterator[Threat]:
    program = unknown.program
    active = [unknown.among(name, unknown.pieces[name].values == 1) for name in unknown.domains.inputs]
    for depth, (weights, biases) in enumerate(model.layers, 1):
        sums = [total((-sum(row), ONE), *zip([2 * w for w in row], active, strict=True)) for row in weights.tolist()]
        if depth == len(model.layers):
            break
        reach, active = len(active) + 1, []
        for amount, bias in zip(sums, biases.tolist(), strict=True):
            need = min(max(math.ceil(-bias), -reach), reach)
            active.append(program.variable(whole=True))
            program.implies(active[-1], total((1, amount), (-need, ONE)), -2 * reach)
            program.implies(negated(active[-1]), total((-1, amount), (need - 1, ONE)), -2 * reach)
    offsets = [Fraction(bias) for bias in biases.tolist()]
    if len(sums) == 1:  # the second class from 0 up
        need = math.ceil(-offsets[0])
        yield Threat(total((-1, sums[0])), 0.5 - need) if label else Threat(sums[0], need - 0.5)
        return
    for rival in range(len(sums)):
        if rival != label:
            gap = offsets[label] - offsets[rival]
            need = math.ceil(gap) if rival < label else math.floor(gap) + 1
            yield Threat(total((1, sums[rival]), (-1, sums[label])), need - 0.5)


def _network(model: Model, network: Network, unknown: Unknown, label: int) -> Iterator[Threat]:
    """Each ReLU that may be on or off gets a 0/1 variable, with bounds by interval arithmetic."""
    program, units, ranges = unknown.program, [], []
    for name, ends in input_ends(model.inputs, unknown):
        units.append(unknown.affine(name, *ends.tolist()))
        ranges.append((ends.min(), ends.max()))
    low, high = np.array(ranges).T
    for depth, (weights, biases) in enumerate(network.layers, 1):
        if depth == len(network.layers):
            weights, biases = weights - weights[label], biases - biases[label]
        rows = zip(weights.tolist(), biases.tolist(), strict=True)
        units = [total((bias, ONE), *zip(row, units, strict=True)) for row, bias in rows]
        up, down = np.maximum(weights, 0), np.minimum(weights, 0)
        low, high = up @ low + down @ high + biases, up @ high + down @ low + biases
        if depth == len(network.layers):
            break
        for position, amount in enumerate(units):
            if high[position] <= 0:
                units[position] = {}
            elif low[position] < 0:
                on, units[position] = program.variable(whole=True), program.variable(0, high[position])
                program.at_most(amount, units[position])
                program.at_most(units[position], total((high[position], on)))
                program.at_most(units[position], total((1, amount), (-low[position], negated(on))))
        low, high = np.maximum(low, 0), np.maximum(high, 0)
    for rival, lead in enumerate(units):
        if rival != label:
            yield Threat(lead, NETWORK_TOLERANCE * max(1.0, high[rival] - low[rival]), greatest=True)
