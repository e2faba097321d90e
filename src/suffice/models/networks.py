"""Linear models and ReLU networks, in one form for every library."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from suffice.space.features import Floats


class Layer(NamedTuple):
    weights: Floats  # a row a unit
    biases: Floats


@dataclass(frozen=True)
class Network:
    """Layers with a ReLU between each and the next. A linear model is a network of one layer."""

    layers: Sequence[Layer]
    single: bool = False  # some of the library's arithmetic is in float32

    def against(self, cut: float, rising: bool) -> "Network":
        """With a cut as one more output, which has no weights."""
        *hidden, (weights, biases) = self.layers
        last = Layer(np.insert(weights, 1 - rising, 0.0, axis=0), np.insert(biases, 1 - rising, cut))
        return replace(self, layers=[*hidden, last])
