"""Calls a library's own `predict`, with columns in the form that it takes."""

import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError
from suffice.importers.options import Threshold
from suffice.models.model import Converters, Figure, Library
from suffice.space.features import Floats
from suffice.tables.table import Columns
from suffice.tables.values import is_missing

_TURN = threading.RLock()  # the filters of warnings are shared by all threads
# Methods that only build, fit, describe or store an object.
_HARMLESS = re.compile(
    r"__(?!call__|getattr)\w+__|_?(partial_)?fit\w*|set_\w+_request|[gs]et_(xgb_)?params|_get_param_names"
    r"|_more_tags|score|get_feature_names_out|_repr_\w+|extra_repr|reset_parameters"
)


class Prepared(NamedTuple):
    """In place of columns: what a pipeline's own transformers give its last step."""

    matrix: Any


@contextmanager
def quietly() -> Iterator[None]:
    """Hides what a library says of odd values, which are ours and not the user's."""
    with _TURN, warnings.catch_warnings(action="ignore"):
        yield


def as_frame(names: Sequence[str] | None, columns: Columns, converters: Converters) -> Any:
    """Columns as a library takes them: a frame if it knows their names, or else an array."""
    if isinstance(columns, Prepared):
        return columns.matrix
    typed = [converters[at](column) if at in converters else as_numbers(column) for at, column in enumerate(columns)]
    arrays = all(isinstance(column, np.ndarray) for column in typed)
    if names is None and arrays:
        return np.column_stack(typed)
    import pandas as pd

    # Left to itself, pandas would turn None among text into NaN.
    series = [pd.Series(column, dtype=object) if column.dtype == object else column for column in typed]
    return pd.DataFrame(dict(zip(names or range(len(typed)), series, strict=True)))


def as_numbers(values: NDArray[Any]) -> Floats:
    return values.astype(np.float64)


def as_zeros(values: NDArray[Any]) -> NDArray[np.float32]:
    """For a column that is never read. They are of a type that widens no other column's."""
    return np.zeros(len(values), dtype=np.float32)


def as_objects(missing: Any, values: NDArray[Any]) -> NDArray[Any]:
    return np.fromiter((missing if is_missing(value) else value for value in values.tolist()), dtype=object)


def as_category(dtype: Any, values: NDArray[Any]) -> Any:
    """A pandas category, of this dtype or else of the values present."""
    import pandas as pd

    places, distinct = pd.factorize(values, use_na_sentinel=False)
    return pd.Categorical(distinct.tolist(), dtype=dtype)[places]


def dense(matrix: Any) -> Any:
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix


def transform_rows(transformers: Sequence[Any], matrix: Any) -> Any:
    with quietly():
        for transformer in transformers:
            matrix = transformer.transform(matrix)
    return matrix


def names_of(estimator: Any) -> list[str] | None:
    names = getattr(estimator, "feature_names_in_", None)
    return None if names is None or not all(isinstance(name, str) for name in names) else list(map(str, names))


def is_stock(model: Any, *families: type) -> bool:
    """Whether an object is of one of these classes, and computes as that class does."""
    verbs = "predict", "predict_proba", "decision_function", "transform", "forward"
    return any(
        isinstance(model, family)
        and all(_owner(type(model), verb) is _owner(family, verb) for verb in verbs)
        and not _altered(model, family)
        for family in families
    )


def _altered(model: Any, family: type) -> bool:
    """Whether the object, or a class from outside its library, replaces a method that a prediction may call."""
    library = {family.__module__.partition(".")[0], "imblearn"}
    foreign = [
        base
        for base in type(model).__mro__
        if base not in family.__mro__ and base.__module__.partition(".")[0] not in library
    ]
    names = {name for base in foreign for name in vars(base) if _owner(type(model), name) is base}
    names |= {name for name, value in getattr(model, "__dict__", {}).items() if callable(value)}
    for name in names:
        if (owner := _owner(family, name)) is not None and not _HARMLESS.fullmatch(name):
            method = vars(owner)[name]
            if hasattr(method, "__get__") and not getattr(method, "__isabstractmethod__", False):
                return True
    return False


def is_from(model: Any, module: str, *names: str) -> bool:
    """Like `is_stock`, for classes of a package that may not be installed. Without it, no object is of them."""
    found = [getattr(sys.modules.get(module), name, None) for name in names]
    return is_stock(model, *(family for family in found if isinstance(family, type)))


def pipeline_steps(model: Any) -> list[Any] | None:
    """The steps that a pipeline runs when it predicts, which leaves out samplers. None if it is no pipeline."""
    if is_from(model, "imblearn.pipeline", "Pipeline"):
        return [step for _, step in model.steps if not hasattr(step, "fit_resample") or step is model.steps[-1][1]]
    return [step for _, step in model.steps] if is_from(model, "sklearn.pipeline", "Pipeline") else None


def _owner(kind: type, verb: str) -> type | None:
    return next((base for base in kind.__mro__ if verb in vars(base)), None)


def check_fitted(model: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(model)
    except NotFittedError:
        raise ModelError(f"This {type(model).__name__} is not fitted. Call fit first.") from None


@dataclass(frozen=True)
class Estimator:
    """The predictions of an object with scikit-learn's methods."""

    model: Any
    names: Sequence[str] | None
    cut: Threshold | None = None
    converters: Converters = field(default_factory=dict)
    sparse: bool = False  # whether it is given a sparse matrix
    shown: Threshold | None = None  # one that the model's own `predict` applies
    settings: Mapping[str, Any] = field(default_factory=dict)  # for every call

    def matrix(self, columns: Columns) -> Any:
        rows = as_frame(self.names, columns, self.converters)
        if not self.sparse or isinstance(columns, Prepared):
            return rows
        from scipy import sparse

        return sparse.csr_matrix(np.asarray(rows))

    def call(self, verb: str, columns: Columns, **settings: Any) -> NDArray[Any]:
        with quietly():
            return np.asarray(getattr(self.model, verb)(self.matrix(columns), **self.settings, **settings))

    def predict(self, columns: Columns) -> NDArray[np.intp]:
        cut = self.cut
        if cut is None:
            labels = self.call("predict", columns)
            if labels.ndim == 2 and labels.shape[1] == 2:  # XGBoost's softmax over two classes
                labels = labels[:, 1]
            index = {label: position for position, label in enumerate(np.asarray(self.model.classes_).tolist())}
            return np.array([index[label] for label in labels.ravel().tolist()], dtype=np.intp)
        if cut.output:
            scores = self.margins(columns, "predict")[:, 0]
        elif cut.probability:
            scores = self.probabilities(columns)[:, cut.positive]
        else:
            scores = self.margins(columns)[:, 0] * (1 if cut.positive else -1)
        return np.where(scores >= cut.value, cut.positive, 1 - cut.positive).astype(np.intp)

    def library(self, scores: Callable[[Columns], Floats] | None = None) -> Library:
        return Library(self.predict, self.as_given, scores, self.figure)

    def library_through(self, transformers: Sequence[Any], last: Library) -> Library:
        """That of a pipeline, whose scores are those that its `last` step gives the transformed rows."""
        return self.library(last.scores and partial(self._scores_through, transformers, last.scores))

    def _scores_through(
        self, transformers: Sequence[Any], scores: Callable[[Columns], Floats], columns: Columns
    ) -> Floats:
        return scores(Prepared(transform_rows(transformers, self.matrix(columns))))

    def figure(self, columns: Columns, label: int) -> Figure | None:
        """None if the library gives no number that accounts for its class."""
        cut = self.cut or self.shown
        if cut is not None and cut.output:
            output = self.margins(columns, "predict")[0, 0]
            found = Figure(float(output), cut.value, 1, "output", single=output.dtype == np.float32)
            return found if (output >= cut.value) == label else None
        probability = hasattr(self.model, "predict_proba") if cut is None else cut.probability
        if not probability and not hasattr(self.model, "decision_function"):
            return None
        values = (self.probabilities if probability else self.margins)(columns)[0].astype(float)
        if probability and (len(values) != len(self.model.classes_) or not ((values >= 0) & (values <= 1)).all()):
            return None
        unit = "probability" if probability else "score"
        if len(self.model.classes_) > 2:
            return Figure(float(values[label]), float(np.delete(values, label).max()), label, unit)
        positive, at = (1, 0.5 * probability) if cut is None else (cut.positive, cut.value)
        value = float(values[positive] if probability else values[-1] * (1 if positive else -1))
        return Figure(value, at, positive, unit) if value == at or (value > at) == (label == positive) else None

    def as_given(self, frame: Any) -> NDArray[np.intp] | None:
        """`predict` on a user's own frame, with none of our conversions. None if the library does not take it."""
        try:
            return self.predict(Prepared(frame))
        except Exception:  # such as text where it needs categories: data may be there only for its names
            return None

    def probabilities(self, columns: Columns) -> Floats:
        return self.call("predict_proba", columns)

    def margins(self, columns: Columns, verb: str = "decision_function", **settings: Any) -> Floats:
        margins = self.call(verb, columns, **settings)
        return margins.reshape(len(margins), -1)
