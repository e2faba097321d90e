"""How far a class is ahead at a point, in the model's own score."""

from suffice.oracles.bands import BandReading
from suffice.oracles.contract import Reading
from suffice.space import Point


def lead(reading: Reading, point: Point, label: int) -> float:
    """A class's score less the best of the others. Where a model has only classes, it is 1 or -1. It proves nothing."""
    if isinstance(reading, BandReading):
        return min(lead(reading.sides[cut], point, side) for cut, side in reading.bands.round(label, label))
    return reading.lead(point, (label,))
