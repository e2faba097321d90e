"""The decisions that a user gives, as labels or as a function to call."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffice.errors import ModelError, RowError, counted, first_line
from suffice.models.labels import in_order
from suffice.tables.table import read_frame
from suffice.tables.values import plain


def read_labels(given: Any, rows: int) -> tuple[NDArray[np.intp], list[Hashable]]:
    """Each row's position among the classes, and the classes."""
    if isinstance(given, str | Mapping) or not hasattr(given, "__len__"):
        raise ModelError(f"Expected one prediction for each row, not {type(given).__name__}.")
    labels = np.asarray(given, dtype=object if isinstance(given, list | tuple) else None)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ModelError(f"The predictions have shape {labels.shape}. Give one class a row, not probabilities.")
    if len(labels) != rows:
        raise ModelError(f"The lengths differ: {counted(rows, 'row')}, but {counted(len(labels), 'prediction')}.")
    try:
        positions, found = pd.factorize(labels)
    except TypeError:
        raise ModelError("A prediction must be a single class, such as a number or a word.") from None
    if (positions < 0).any():
        raise ModelError(f"The prediction of row {np.argmin(positions)} is missing. Leave out rows with no decision.")
    distinct = [plain(label) for label in found]
    fractions = [label for label in distinct if isinstance(label, float) and not label.is_integer()]
    if fractions:
        raise ModelError(f"The predictions hold {fractions[0]:.6g}, which looks like a score. Give classes.")
    classes = in_order(distinct)
    places = {label: place for place, label in enumerate(classes)}
    return np.array([places[label] for label in distinct], dtype=np.intp)[positions], classes


class BlackBox:
    """A function of a table. It is always given the same kind of table as the sample, with the same types."""

    def __init__(self, function: Callable[[Any], Any], data: Any) -> None:
        self._function = function
        self._template = _empty(self.as_table(data))

    @staticmethod
    def as_table(data: Any) -> Any:
        if not isinstance(data, Mapping | list | tuple):
            return data
        frame = pd.DataFrame(data)
        return frame if read_frame(frame).named else frame.to_numpy()

    def decide(self, table: Any) -> list[Hashable]:
        positions, classes = self.classify(table)
        return [classes[position] for position in positions.tolist()]

    def classify(self, table: Any) -> tuple[NDArray[np.intp], list[Hashable]]:
        table = self.as_table(table)
        try:
            labels = self._function(table)
        except Exception as error:
            raise ModelError(
                f"The predict function raised {type(error).__name__} on a table of {counted(len(table), 'row')}: "
                f"{first_line(error)}"
            ) from error
        return read_labels(labels, len(table))

    def table(self, columns: Sequence[Sequence[Any]]) -> Any:
        """New rows, from one list of values for each of the sample's columns."""
        template = self._template
        if isinstance(template, np.ndarray):
            cells = np.array(columns, dtype=object).T
            if template.dtype.kind not in "biuf":
                return cells
            return _cast(pd.Series(cells.ravel()), template.dtype).to_numpy().reshape(cells.shape)
        if isinstance(template, pd.DataFrame):
            typed = zip(template.columns, template.dtypes, columns, strict=True)
            return pd.DataFrame({name: _cast(pd.Series(cells, dtype=object), dtype) for name, dtype, cells in typed})
        import narwhals as nw

        wrapped = nw.from_native(template, eager_only=True)
        series = {}
        for (name, dtype), values in zip(wrapped.schema.items(), columns, strict=True):
            held = [None if pd.isna(value) else value for value in values]
            if dtype.is_float() or (dtype.is_integer() and any(value and value % 1 for value in held)):
                held = [None if value is None else float(value) for value in held]
                dtype = dtype if dtype.is_float() else nw.Float64()
            elif dtype.is_integer():
                held = [None if value is None else int(value) for value in held]
            try:
                series[name] = nw.new_series(name, held, dtype, backend=wrapped.implementation)
            except Exception as error:
                raise RowError(f"Column {name!r} cannot hold the row's value: {first_line(error)}") from error
        return nw.from_dict(series).to_native()


def _empty(table: Any) -> Any:
    return table.iloc[:0].copy() if isinstance(table, pd.DataFrame) else table[:0]


def _cast(cells: Any, dtype: Any) -> Any:
    """Values in the sample's type, unless that would change one of them."""
    if isinstance(dtype, pd.CategoricalDtype):
        new = [value for value in cells.dropna().unique() if value not in dtype.categories]
        return cells.astype(pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered) if new else dtype)
    try:
        cast = cells.astype(dtype)
    except (TypeError, ValueError, OverflowError):
        return cells.infer_objects()
    exact = dtype.kind not in "biu" or (cast.isna().equals(cells.isna()) and (cast.dropna() == cells.dropna()).all())
    return cast if exact else cells.infer_objects()
