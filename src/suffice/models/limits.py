"""What a model may be, and the refusal of the rest."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from suffice.errors import ModelError

MAX_COLUMNS = 100_000

MAX_CLASSES = 10_000


def as_list(given: Any, name: str, items: str) -> list[Any]:
    """An argument that lists things, for the models that users write themselves."""
    if isinstance(given, str | bytes) or not np.iterable(given):
        raise ModelError(f"{name} is a list of {items}, not {given!r}.")
    return list(given)


def check_size(columns: int, classes: int) -> None:
    if not (1 <= columns <= MAX_COLUMNS and 1 <= classes <= MAX_CLASSES):
        raise ModelError(
            f"This model has {columns:,} columns and {classes:,} classes. "
            f"The limits are {MAX_COLUMNS:,} columns and {MAX_CLASSES:,} classes."
        )


def check_categories(categories: Sequence[Hashable]) -> None:
    """Libraries take numbers through float64, where long codes that differ become equal."""
    for value in categories:
        if isinstance(value, int | float) and 2**53 <= abs(value) < math.inf:
            raise unsupported(f"The category {value!r}, a number of over 15 digits,", "Fit on such codes as text.")


def unsupported(what: str, advice: str = "") -> ModelError:
    """The refusal of something that cannot be read exactly."""
    return ModelError(
        f"{what} is not supported, as it cannot be read exactly. {advice + ' ' if advice else ''}"
        "suffice.SampleExplainer explains any model's decisions, relative to a sample."
    )
