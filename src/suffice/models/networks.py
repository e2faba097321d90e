"""Linear models and ReLU networks, in one form for every library."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from suffice.models.trees import Trees
from suffice.space.features import Floats


class Layer(NamedTuple):
    weights: Floats  # a row a unit
    biases: Floats


@dataclass(frozen=True)
class Network:
    """Layers with a ReLU between each and the next. A linear model is a network of one layer."""

    layers: Sequence[Layer]
    single: bool = False  # some of the library's arithmetic is in float32

    @property
    def inputs(self) -> int:
        return int(self.layers[0].weights.shape[1])

    def against(self, cut: float, rising: bool) -> "Network":
        """With a cut as one more output, which has no weights."""
        *hidden, (weights, biases) = self.layers
        last = Layer(np.insert(weights, 1 - rising, 0.0, axis=0), np.insert(biases, 1 - rising, cut))
        return replace(self, layers=[*hidden, last])


@dataclass(frozen=True)
class Curved:
    """A network with inputs that are not affine on a cell, though they never fall inside one.

    It is a family of its own, so that nothing takes those inputs for affine. Any other input from
    the column of a curved one is constant on each cell.
    """

    network: Network
    curved: tuple[int, ...]  # which inputs

    def against(self, cut: float, rising: bool) -> "Curved":
        return replace(self, network=self.network.against(cut, rising))


class Contribution(Protocol):
    """What a member adds to a blend, as a function of its score that never falls."""

    def __call__(self, scores: Floats, error: float = 0.0) -> Floats:
        """If the member gives a probability, that is first moved by this share of itself. More gives more."""


@dataclass(frozen=True)
class Voter:
    """Trees in a blend. They have two outputs, and their score is the second less the first."""

    trees: Trees
    band: float  # how far the library's rounding may move that score, after the sums


@dataclass(frozen=True)
class Blend(Curved):
    """Several scores. The output adds up a function of each, which never falls.

    Its network has one layer, with a unit for each score that is a sum over the columns, if any is. It takes the
    model's first inputs, none of which need be curved. The other scores are the voters'.
    """

    links: Sequence[Contribution]  # the units', and then the voters'
    band: float  # how far a unit's own rounding may move its score, beyond that of one sum
    voters: Sequence[Voter] = ()

    @property
    def slips(self) -> list[float]:
        """For each member, the share of its probability by which the library's rounding may move that."""
        singles = [self.network.single] * len(self.network.layers[0].biases) + [v.trees.single for v in self.voters]
        return [2**-21 if single else 2**-48 for single in singles]

    def added(self, scores: Floats, side: int = 0) -> Floats:
        """What each member adds, given a row of scores for each of the first ones.

        A `side` of 1 or -1 gives the most or the least that the library's rounding of a probability can make of that.
        """
        each = zip(self.links, scores, self.slips, strict=False)
        return np.array([link(row, side * slip) for link, row, slip in each])

    def against(self, cut: float, rising: bool) -> "Blend":
        """Itself: its search takes the cut from the decision."""
        return self
