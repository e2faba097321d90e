"""What an importer is told besides the model."""

import math
import numbers
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from suffice.errors import ModelError
from suffice.tables.table import Table


class Uncut(ModelError):
    """A regressor came without bands."""

    def __str__(self) -> str:
        return f"{super().__str__()} Cut its output with bands= (--bands), or ask why with within= (--within)."


class NoRegressor(ModelError):
    """A cut on an output was asked of a classifier."""


@dataclass(frozen=True)
class Threshold:
    """Of two classes, `positive` is predicted when its score is at least `value`."""

    value: float
    probability: bool = True  # or else the score is a margin, as `decision_function` gives
    positive: int = 1
    output: bool = False  # whether the score is what a regressor's `predict` gives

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
    cut: Threshold | None = None  # from `threshold`, or else from a wrapper that sets one
    categorical: Collection[str] = ()  # the columns of the category dtype, where a file cannot show it
    sparse: bool = False  # whether the model is given a sparse matrix, by the user or by a pipeline
    missing_value: float | None = None  # what an XGBoost model takes for missing, where its file has lost that
    rounds: str | None = None  # "best" or "all", for a saved XGBoost Booster that stopped early
    bands: Sequence[float] | None = None  # cuts on a probability, or on a regressor's output

    @property
    def regression(self) -> bool:
        """Whether `cut` is on a regressor's output."""
        return self.cut is not None and self.cut.output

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
        object.__setattr__(self, "cut", Threshold(self.threshold))


def check_threshold(options: Options, classes: int, model: object = None) -> None:
    if options.regression:
        raise NoRegressor
    if (
        model is not None
        and options.cut is not None
        and options.cut.probability
        and not hasattr(model, "predict_proba")
    ):
        advice = " To cut its decision_function, wrap it in a FixedThresholdClassifier."
        raise ModelError(
            f"This {type(model).__name__} gives no probability, so it takes no threshold."
            + advice * hasattr(model, "decision_function")
        )
    if options.cut is not None and classes != 2:
        raise ModelError(f"A threshold needs a model with two classes, but this one has {classes}.")
