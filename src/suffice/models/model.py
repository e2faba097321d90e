"""What every importer takes and returns."""

import math
import numbers
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError
from suffice.space import Column
from suffice.space.space import Absent
from suffice.tables.table import Table
from suffice.tables.values import is_missing, plain

MAX_COLUMNS = 100_000
MAX_CLASSES = 10_000

Columns: TypeAlias = Sequence[NDArray[Any]]  # raw values, one array for each of the model's columns
Converters: TypeAlias = Mapping[int, Callable[[NDArray[Any]], Any]]  # for the columns that are not float64


@dataclass(frozen=True)
class Cut:
    """Of two classes, `positive` is predicted when its score is at least `value`."""

    value: float
    probability: bool = True  # or else the score is a margin, as `decision_function` gives
    positive: int = 1

    def margin(self, scale: float = 1.0, single: bool = False) -> tuple[float, float]:
        """Where it lies on a sum whose product with `scale` is the margin, and how far rounding may move it.

        The second class lies above, and its probability is the sigmoid of the margin.
        """
        sign = 1 if self.positive else -1
        if not self.probability:
            return sign * self.value / scale, (abs(self.value) + 1) * 2**-50 / scale
        # A probability is off by a few units in its last place, and the sigmoid's slope scales that.
        room = 1 - self.value if self.positive else min(self.value, 1 - self.value)
        if self.value <= 1e-30 or room <= (1e-5 if single else 1e-13):
            raise ModelError(f"The threshold {self.value!r} is too near 0 or 1 for this model's probabilities.")
        odds = math.log(self.value / (1 - self.value))
        return sign * odds / scale, ((2**-21 if single else 2**-50) / room + abs(odds) * 2**-50) / scale


@dataclass(frozen=True)
class Options:
    """What the user said besides the model, and what the objects wrapped round it say."""

    threshold: float | None = None
    data: Table | None = None
    allow_pickle: bool = False  # whether a file that can run code may be loaded
    cut: Cut | None = None  # from `threshold`, or else from a wrapper that sets one
    categorical: Collection[str] = ()  # the columns of the category dtype, where a file cannot show it
    sparse: bool = False  # whether the model is given a sparse matrix, by the user or by a pipeline
    missing_value: float | None = None  # what an XGBoost model takes for missing, where its file has lost that
    rounds: str | None = None  # "best" or "all", for a saved XGBoost Booster that stopped early

    def __post_init__(self) -> None:
        if not isinstance(self.missing_value, numbers.Real | None):
            raise ModelError(f"missing_value is a number, not {self.missing_value!r}.")
        if self.rounds not in (None, "best", "all"):
            raise ModelError(f"--rounds is best or all, not {self.rounds!r}.")
        if self.threshold is None:
            return
        if not (isinstance(self.threshold, numbers.Real) and 0 < self.threshold < 1):
            raise ModelError(f"The threshold is a probability between 0 and 1, not {self.threshold!r}.")
        object.__setattr__(self, "threshold", float(self.threshold))
        object.__setattr__(self, "cut", Cut(self.threshold))


@dataclass(frozen=True, kw_only=True)
class Model:
    title: str
    columns: Sequence[Column]
    named: bool  # false when the columns' names are only x0, x1, ...
    classes: Sequence[Hashable]
    #: The index of each row's class, from the library's own `predict` and none of our code.
    predict: Callable[[Columns], NDArray[np.intp]]
    #: How finely a bound is worth placing, as a share of its number's range. Zero is as finely as can be.
    resolution: float = 0.0
    converters: Converters = field(default_factory=dict)
    #: In a pipeline, the name of each column that its last step sees, and the raw column that it comes from.
    derived: Sequence[tuple[str, int]] = ()
    #: Where the model leaves its columns' types in doubt, this refuses a row's values unless they settle it.
    vet: Callable[[Sequence[Any]], None] | None = None
    absent: Absent = "zero"
    missing_value: float | None = None  # a number that it takes for missing. None if its library has no such setting


def as_list(given: Any, name: str, items: str) -> list[Any]:
    """An argument that lists things, for the models that users write themselves."""
    if isinstance(given, str | bytes) or not np.iterable(given):
        raise ModelError(f"{name} is a list of {items}, not {given!r}.")
    return list(given)


def as_label(given: Any) -> Hashable:
    label: Hashable = plain(given)
    if not isinstance(label, Hashable) or isinstance(label, tuple) or (label is not None and is_missing(label)):
        raise ModelError(f"A class is a single value, such as a word or a number, not {given!r}.")
    return label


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


def check_threshold(options: Options, classes: int) -> None:
    if options.cut is not None and classes != 2:
        raise ModelError(f"A threshold needs a model with two classes, but this one has {classes}.")


def unsupported(what: str, advice: str = "") -> ModelError:
    """The refusal of something that cannot be read exactly."""
    return ModelError(
        f"{what} is not supported, as it cannot be read exactly. {advice + ' ' if advice else ''}"
        "suffice.SampleExplainer explains any model's decisions, relative to a sample."
    )
