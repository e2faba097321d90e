"""Features, their cells, and the conversion of users' rows to points and back."""

from suffice.space.features import Box, Choice, Column, Feature, Interval, Number, Point, Span
from suffice.space.space import Row, Space

__all__ = [
    "Box",
    "Choice",
    "Column",
    "Feature",
    "Interval",
    "Number",
    "Point",
    "Row",
    "Space",
    "Span",
]
