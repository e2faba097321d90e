"""Each family of models as a mixed-integer program over an unknown row."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import Undecided
from suffice.models.binarised import Binarised
from suffice.models.model import Model
from suffice.models.networks import Network
from suffice.models.rules import RuleList
from suffice.models.trees import Trees
from suffice.verification.program import ONE, TAME, Sum, Unknown, negated, total

NETWORK_TOLERANCE = 1e-6  # of the range that the gap between two scores can have

_GRID = 2**10  # leaves that are multiples of its inverse add up without rounding


@dataclass(frozen=True)
class Threat:
    """A row can get another class only if `lead` reaches `least` for some threat."""

    lead: Sum
    least: float
    #: Gives truths that all hold in the last solution, and that settle its class.
    settled: Callable[[], list[Sum]] | None = None
    greatest: bool = False  # whether a solution should make the lead great, to be clear of rounding


def threats(model: Model, unknown: Unknown, label: int) -> list[Threat]:
    score = model.contest
    if isinstance(score, Trees):
        return list(_trees(model, score, unknown, label))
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
    """One unit flows from each root to a leaf, and only along the branches that the row takes."""
    nodes, band, program = trees.nodes, model.decision.band, unknown.program
    names = [unknown.domains.inputs[source.column] for source in model.inputs]
    seen = [
        np.asarray(source.encode(unknown.domains.raw(name, unknown.pieces[name].values)), dtype=float)
        for name, source in zip(names, model.inputs, strict=True)
    ]

    flows: list[Sum] = []
    gains: list[NDArray[np.float64]] = []  # what each leaf adds to each class
    size = np.abs(np.array(trees.base, dtype=float))
    for root, first in zip(trees.roots.tolist(), trees.outputs.tolist(), strict=True):
        start = len(gains)
        waiting: list[tuple[int, Sum, dict[str, NDArray[np.bool_]]]] = [(root, ONE, {})]
        while waiting:
            node, flow, narrowed = waiting.pop()
            if nodes.input[node] < 0:
                flows.append(flow)
                gains.append(np.zeros(len(size)))
                gains[-1][first : first + nodes.values.shape[1]] = nodes.values[node]
                continue
            name, left = names[nodes.input[node]], nodes.goes_left(node, seen[nodes.input[node]])
            sides = [
                (int(nodes.left[node]), left & narrowed.get(name, True)),
                (int(nodes.right[node]), ~left & narrowed.get(name, True)),
            ]
            sides = [(child, mask) for child, mask in sides if mask.any()]
            if len(sides) == 1:
                waiting.append((sides[0][0], flow, narrowed))
                continue
            branches = [program.variable(), program.variable()]
            program.require(total((1, flow), *((-1, branch) for branch in branches)), 0, 0)
            for (child, mask), branch in zip(sides, branches, strict=True):
                program.at_most(branch, unknown.among(name, mask))
                waiting.append((child, branch, narrowed | {name: mask}))
        size += np.abs(gains[start:]).max(axis=0)
    table, base = np.array(gains), trees.base
    on_grid = all((part * _GRID == np.round(part * _GRID)).all() for part in (table, np.array(base)))
    exact = on_grid and size.max() * _GRID < 2**22 and not band
    for rival in range(len(base)):
        if rival != label:
            leads = (table[:, rival] - table[:, label]).tolist()
            lead = total((base[rival] - base[label], ONE), *zip(leads, flows, strict=True))
            # Each addition rounds once. On the grid none does, and a tie goes to the first class.
            unit = 2.0**-23 if trees.single else 2.0**-52
            rounding = (len(trees.roots) + 2) * unit * (size[rival] + size[label])
            least = -rounding - band * trees.divisor - 1e-6
            if exact:
                least = (0.5 if rival > label else -0.5) / _GRID
            yield Threat(lead, least, lambda: [flow for flow in flows if program.value(flow) > 0.5])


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
    for source in model.inputs:
        name = unknown.domains.inputs[source.column]
        own = unknown.pieces[name]
        sides: Sequence[Any] = (own.low, own.high) if name in unknown.amounts else [own.values] * 2
        ends = np.array([source.encode(unknown.domains.raw(name, side)) for side in sides], dtype=float)
        if not (np.abs(ends) < TAME).all():
            raise Undecided(f"the bounds of {name!r} are too wide for the solver")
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
