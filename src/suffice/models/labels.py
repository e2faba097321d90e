"""Classes as users give them, and as they get them back."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError
from suffice.tables.values import is_missing, plain


def as_label(given: Any) -> Hashable:
    label: Hashable = plain(given)
    if not isinstance(label, Hashable) or isinstance(label, tuple) or (label is not None and is_missing(label)):
        raise ModelError(f"A class is a single value, such as a word or a number, not {given!r}.")
    return label


def in_order(values: Iterable[Any]) -> list[Any]:
    """Numbers by size, then anything else as text."""
    return sorted(values, key=lambda value: (0, value, "") if isinstance(value, int | float) else (1, 0, str(value)))


def label_array(classes: Sequence[Hashable]) -> NDArray[Any]:
    """Each keeps its type, where NumPy would turn a mix of numbers and words into text."""
    return np.array(classes, dtype=object if len(set(map(type, classes))) > 1 else None)
