"""What the programs of several families share: the leaves that an unknown row reaches, and a network's inputs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.errors import Undecided
from suffice.models.model import Input
from suffice.models.trees import Trees
from suffice.space.features import Floats
from suffice.verification.program import ONE, TAME, ProofProgram, Sum, Unknown, negated, total

NETWORK_TOLERANCE = 1e-6  # of the range that the gap between two scores can have
GRID = 2**10  # leaves that are multiples of its inverse add up without rounding


@dataclass(frozen=True)
class Threat:
    """A row can get another class only if `lead` reaches `least` for some threat."""

    lead: Sum
    least: float
    #: Rules out the last solution, whose row kept its class, and says whether it could.
    refine: Callable[[], bool] = lambda: False
    greatest: bool = False  # whether a solution should make the lead great, to be clear of rounding
    #: Each is 0 or more for a row that is clear of rounding. The next group is required whenever nothing else helps.
    clear: Sequence[Sequence[Sum]] = ()


def rounding(trees: Trees, gains: Floats, starts: Sequence[int], bases: Sequence[float]) -> float:
    """How far some outputs may be off in all, before the division. `gains` has a row for each leaf that is reached.

    Each term, each running sum and the last steps round once, by a share of their size.
    """
    least, most = (np.vstack([bases, pick.reduceat(gains, starts)]) for pick in (np.minimum, np.maximum))
    sums, unit = np.maximum(-least.cumsum(axis=0), most.cumsum(axis=0)), 2.0**-24 if trees.single else 2.0**-51
    sizes = np.maximum(-least, most).sum() + sums.sum() + 2 * sums[-1].sum()
    return float(unit * sizes * (1 + unit) ** (len(starts) + 4))


class Leaves(NamedTuple):
    """The leaves of some trees that an unknown row may reach, in tree order."""

    trees: Trees
    flows: list[Sum]  # whether the row reaches each
    gains: Floats  # what each adds to each output
    starts: list[int]  # each tree's first

    @property
    def exact(self) -> bool:
        """Whether no addition rounds."""
        size = np.abs(self.trees.base) + np.maximum.reduceat(np.abs(self.gains), self.starts).sum(axis=0)
        parts = self.gains * GRID, np.array(self.trees.base) * GRID
        return all((part == np.round(part)).all() for part in parts) and bool(size.max() * GRID < 2**22)

    def rounding(self, rival: int, label: int) -> float:
        return rounding(
            self.trees, self.gains[:, [rival, label]], self.starts, [self.trees.base[own] for own in (rival, label)]
        )

    def lead(self, rival: int, label: int) -> Sum:
        """One output less another, before the division."""
        leads = (self.gains[:, rival] - self.gains[:, label]).tolist()
        return total((self.trees.base[rival] - self.trees.base[label], ONE), *zip(leads, self.flows, strict=True))

    def reached(self, program: ProofProgram) -> list[int]:
        """Those of the last solution."""
        return [leaf for leaf, flow in enumerate(self.flows) if program.value(flow) > 0.5]

    def left(self, program: ProofProgram) -> Sum:
        """In how many trees a row reaches another leaf than in the last solution."""
        return total(*((1, negated(self.flows[leaf])) for leaf in self.reached(program)))


def leaves(trees: Trees, inputs: Sequence[Input], unknown: Unknown) -> Leaves:
    """One unit flows from each root to a leaf, and only along the branches that the row takes."""
    nodes, program = trees.nodes, unknown.program
    names = [unknown.domains.inputs[source.column] for source in inputs]
    seen = {
        at: unknown.domains.seen(inputs[at], unknown.pieces[names[at]].values)
        for at in np.unique(nodes.input[nodes.input >= 0]).tolist()
    }
    flows: list[Sum] = []
    gains: list[Floats] = []
    starts = []
    for root, first in zip(trees.roots.tolist(), trees.outputs.tolist(), strict=True):
        starts.append(len(gains))
        waiting: list[tuple[int, Sum, dict[str, NDArray[np.bool_]]]] = [(root, ONE, {})]
        while waiting:
            node, flow, narrowed = waiting.pop()
            if nodes.input[node] < 0:
                flows.append(flow)
                gains.append(np.zeros(len(trees.base)))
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
    return Leaves(trees, flows, np.array(gains), starts)


def input_ends(inputs: Sequence[Input], unknown: Unknown) -> Iterator[tuple[str, Floats]]:
    """For each input of a network, its column, and its values at the starts and at the ends of that one's pieces."""
    for source in inputs:
        name = unknown.domains.inputs[source.column]
        own = unknown.pieces[name]
        sides: Sequence[Any] = (own.low, own.high) if name in unknown.amounts else [own.values] * 2
        ends = np.array([unknown.domains.seen(source, side) for side in sides])
        if not (np.abs(ends) < TAME).all():
            raise Undecided(f"the bounds of {name!r} are too wide for the solver")
        yield name, ends
