"""Bounds on a network over a box, by putting a line above and below each ReLU and working back to the inputs.

After Zhang and others, "Efficient Neural Network Robustness Certification with General Activation
Functions" (NeurIPS 2018). For a linear model the bounds are exact.
"""

from collections.abc import Sequence

import numpy as np

from suffice.models.networks import Layer
from suffice.oracles.pieces import Pieces, Region
from suffice.space.features import Floats


class Relaxation:
    def __init__(self, pieces: Pieces, layers: Sequence[Layer], region: Region) -> None:
        self._pieces, self._layers, self._region = pieces, layers, region
        #: The least and greatest value that each hidden unit takes in, layer by layer.
        self.ranges: list[tuple[Floats, Floats]] = []
        for layer in layers[:-1]:
            if self.ranges:
                each = np.eye(len(layer.biases))
                lowest, highest = self.greatest(-each)[0], self.greatest(each)[0]
            else:
                ends = pieces.ends(region)
                lowest, highest = (
                    pieces.most(region, sign * ends).sum(axis=0) + sign * pieces.biases for sign in (-1, 1)
                )
            slack = 1e-12 * (1 + np.abs(lowest) + np.abs(highest))  # for our own rounding
            self.ranges.append((-lowest - slack, highest + slack))

    def greatest(self, directions: Floats) -> tuple[Floats, Floats]:
        """Upper bounds on some products with the next layer, and the directions in the first that give them."""
        constant = np.zeros(len(directions))
        for layer, (low, high) in reversed(list(zip(self._layers[1:], self.ranges, strict=False))):
            constant += directions @ layer.biases
            directions = directions @ layer.weights
            low, high = np.minimum(low, 0), np.maximum(high, 0)
            above, below = high / (high - low), high > -low
            constant -= np.maximum(directions, 0) @ (above * low)
            directions = directions * np.where(directions > 0, above, below)
        return constant + self._pieces.greatest(self._region, directions), directions
