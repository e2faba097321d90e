"""How far a class is ahead at a point, in the model's own score."""

import numpy as np

from suffice.oracles.bands import BandReading
from suffice.oracles.blends import BlendReading
from suffice.oracles.contract import Reading
from suffice.oracles.networks import NetworkReading
from suffice.oracles.trees import TreeReading
from suffice.space import Point


def lead(reading: Reading, point: Point, label: int) -> float:
    """A class's score less the best of the others. Where a model has only classes, it is 1 or -1. It proves nothing."""
    if isinstance(reading, BandReading):
        return min(lead(reading.sides[cut], point, side) for cut, side in reading.bands.round(label, label))
    if isinstance(reading, TreeReading):
        scores = reading.ensemble.evaluate(point)[1]
    elif isinstance(reading, BlendReading):  # whose own scores are its members'
        scores = [reading.cut.at, float(reading.linked(reading.pieces.at(point)[0][:, None]).sum())]
    elif isinstance(reading, NetworkReading):
        scores = np.nan_to_num(reading.scores(point)[0]).tolist()
    else:
        return 1.0 if reading.classify(point) == label else -1.0
    return scores.pop(label) - max(scores)
