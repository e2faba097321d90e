"""Any dataframe or array, as named NumPy columns."""

import sys
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.errors import RowError, first_line
from suffice.tables.types import ColumnType, column_type
from suffice.tables.values import each_once

# Forms: ways to hold the same values that scikit-learn's transformers tell apart: of numbers, and of missing text.
DOUBLE, SINGLE, NULLABLE, NONE, NAN = "float64", "float32", "nullable Float32", "None", "NaN"
NUMBERS, TEXT = "numbers", "text"  # among categories, where "2" is not 2
NA = "pd.NA"
NULL, KEPT = "a null of Polars", "None in pandas"  # both are None, until a step hands them on to pandas
OBJECTS, GAP = "objects", "NaN among numbers"  # in a column of numbers a null is NaN, but among objects it stays None
FLAGS, DIGITS = "True and False", "0 and 1"  # among categories that pandas looks up, where True is not 1
# The type of a column of numbers is a form too. Short ones take the type of their neighbours, or of a function.
WIDE = DOUBLE, "int64", "int32", "uint64", "uint32", OBJECTS
HALF = "float16"
SHORT = HALF, "int16", "uint16", "int8", "uint8", "bool"
TYPES = SINGLE, NULLABLE, *SHORT, *(f"nullable {name}" for name in SHORT), *reversed(WIDE)
Columns: TypeAlias = Sequence[NDArray[Any]]  # raw values, one array for each of a model's columns
MAX_DENSE = 200_000_000


@dataclass(frozen=True)
class Table:
    """Columns of numbers or booleans, or of objects where they hold anything else."""

    columns: dict[str, NDArray[Any]]
    named: bool  # false when the columns only have positions
    categories: dict[str, tuple[Hashable, ...]] = field(default_factory=dict)  # as their dtypes list them
    #: False for rows that are only there to be explained. They give names and types, and nothing
    #: else, because the answer for one row must not depend on the others.
    typical: bool = field(default=True, kw_only=True)
    array: bool = field(default=False, kw_only=True)  # its columns' numbers are not labels
    #: The forms that each column has in the user's own frame. A table read from a file has none.
    forms: Mapping[str, frozenset[str]] = field(default_factory=dict, kw_only=True)
    source: Any = field(default=None, kw_only=True)  # that frame, if it has columns of 32-bit floats
    #: The rows of a file that do not fit its header, each with the cause.
    faults: dict[int, str] = field(default_factory=dict, kw_only=True)
    sparse: Any = field(default=None, kw_only=True)  # the sparse matrix that it was made from, if any

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @cached_property
    def types(self) -> Mapping[str, ColumnType]:
        return {name: column_type(cells) for name, cells in self.columns.items()}

    def keys_for(self, names: Sequence[str]) -> Sequence[str]:
        """What it calls each of some features, which it holds by name or else by position."""
        return names if self.has_labels(names) and self.columns.keys() >= set(names) else list(self.columns)

    def has_labels(self, names: Iterable[str]) -> bool:
        """Whether to find these columns by label. A frame's labels 0, 1, ... count only if they are the names."""
        return self.named or (not self.array and self.columns.keys() >= set(names))


def joined(parts: Sequence[Table]) -> Table:
    """The rows of some batches, in turn."""
    first, starts = parts[0], np.cumsum([0, *map(len, parts)]).tolist()
    listed = {name: [value for part in parts for value in part.categories.get(name, ())] for name in first.categories}
    source = first.source
    if len(parts) > 1:
        source = None if any(part.source is None for part in parts) else _concat([part.source for part in parts])
    return replace(
        first,
        columns={name: np.concatenate([part.columns[name] for part in parts]) for name in first.columns},
        categories={name: tuple(dict.fromkeys(values)) for name, values in listed.items()},
        forms={name: frozenset().union(*(part.forms[name] for part in parts)) for name in first.forms},
        faults={at + start: why for part, start in zip(parts, starts, strict=False) for at, why in part.faults.items()},
        source=source,
    )


def _concat(frames: Sequence[Any]) -> Any:
    return sys.modules["pandas"].concat(frames, ignore_index=True)


def is_sparse(frame: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(frame))


def forms_of(column: NDArray[Any]) -> frozenset[str]:
    if column.dtype == object:
        return frozenset(filter(None, map(form_of, each_once(column))))
    return _typed(column.dtype.name) | {FLAGS if column.dtype == bool else DIGITS}


def array_forms(column: NDArray[Any]) -> frozenset[str]:
    """The forms of a column that the user holds in this very type."""
    return forms_of(column) | frozenset([OBJECTS] * (column.dtype == object))


def _typed(name: str, nullable: bool = False) -> frozenset[str]:
    if name in SHORT:
        return frozenset([f"nullable {name}" if nullable else name])
    return frozenset([name, DOUBLE] if name in WIDE else [name] * (name == SINGLE))


def type_among(forms: Collection[str]) -> str:
    """A column's type, if it is one that holds numbers."""
    return next((name for name in TYPES if name in forms), "")


def form_of(value: object) -> str | None:
    if isinstance(value, str):
        return TEXT
    if isinstance(value, bool | np.bool_):
        return FLAGS
    if isinstance(value, int | float | np.number):
        return DIGITS if value == value else NAN
    return NONE if value is None else NA if type(value).__name__ == "NAType" else None


def default_names(count: int) -> list[str]:
    return [f"x{position}" for position in range(count)]


def unique_names(labels: Sequence[object]) -> list[str]:
    names = [str(label) for label in labels]
    if len(set(names)) < len(names):
        raise RowError(f"Column {Counter(names).most_common(1)[0][0]!r} appears twice.")
    return names


def read_frame(frame: Any) -> Table:
    """Reads a dataframe, a two-dimensional array, a dict of columns, or a list of rows."""
    if isinstance(frame, Table):
        return frame
    if is_sparse(frame):
        if frame.shape[0] * frame.shape[-1] > MAX_DENSE:
            raise RowError(f"A sparse matrix may have {MAX_DENSE:,} cells, zeros included. Give fewer of its rows.")
        matrix = frame.reshape(-1, frame.shape[-1]).tocsr()
        return replace(read_frame(matrix.toarray()), sparse=matrix)
    if "pandas" in sys.modules and isinstance(frame, sys.modules["pandas"].DataFrame):
        return _read_pandas(frame)
    if isinstance(frame, np.ndarray | list | tuple | Mapping):
        import pandas as pd

        if isinstance(frame, np.ndarray) and frame.ndim != 2:
            raise RowError(f"Expected a table, not an array of {frame.ndim} dimensions.")
        try:
            table = _read_pandas(pd.DataFrame(frame).infer_objects())
            # pandas has chosen the types, and only an array has any of its own.
            own = zip(table.columns, frame.T, strict=True) if isinstance(frame, np.ndarray) else ()
            table = replace(table, forms={name: array_forms(column) for name, column in own}, source=None)
            return replace(table, array=not table.named and not isinstance(frame, Mapping))
        except (TypeError, ValueError) as error:
            raise RowError(f"Expected a table: {first_line(error)}") from error
    import narwhals as nw

    wrapped = nw.from_native(frame, eager_only=True, pass_through=True)
    if not isinstance(wrapped, nw.DataFrame):
        raise RowError(f"Expected a dataframe or a two-dimensional array, not {type(frame).__name__}.")
    columns, forms = {}, {}
    for series in wrapped.iter_columns():
        simple = (series.dtype.is_numeric() or series.dtype == nw.Boolean) and not series.null_count()
        columns[series.name] = series.to_numpy() if simple else np.fromiter(series.to_list(), dtype=object)
        forms[series.name] = forms_of(columns[series.name]).difference(TYPES)
        kind = "bool" if series.dtype == nw.Boolean else str(series.dtype).lower()
        forms[series.name] |= _typed(kind, nullable=kind != "bool" or not simple)
        forms[series.name] |= frozenset([NULL] * (NONE in forms[series.name]))
        if series.dtype == nw.Float32:  # most transformers work on it in float64, unlike NumPy's
            columns[series.name], forms[series.name] = series.to_numpy().astype(np.float64), frozenset([NULLABLE])
    return Table(columns, True, forms=forms, source=_source(frame, forms))


def _read_pandas(frame: Any) -> Table:
    import pandas as pd

    named = list(frame.columns) != list(range(frame.shape[1]))
    columns, categories, forms = {}, {}, {}
    for name, (_, series) in zip(unique_names(list(frame.columns)), frame.items(), strict=True):
        simple = isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf"
        columns[name] = series.to_numpy() if simple else series.astype(object).to_numpy()
        forms[name] = forms_of(columns[name]) | frozenset([OBJECTS] * (series.dtype == object))
        if not simple and hasattr(series.dtype, "numpy_dtype"):
            forms[name] |= _typed(series.dtype.numpy_dtype.name, nullable=True) - {OBJECTS}
        if not simple and str(series.dtype) in ("Float32", "float[pyarrow]"):
            columns[name], forms[name] = series.to_numpy(np.float64, na_value=np.nan), frozenset([NULLABLE])
        if isinstance(series.dtype, pd.CategoricalDtype):
            categories[name] = tuple(series.cat.categories.tolist())
    return Table(columns, named, categories, forms=forms, source=_source(frame, forms))


def _source(frame: Any, forms: Mapping[str, frozenset[str]]) -> Any:
    return frame if any(own & {SINGLE, NULLABLE} for own in forms.values()) else None


def with_gaps(table: Table) -> Table:
    """A table in which what its sparse matrix leaves out is missing, and not zero."""
    if table.sparse is None:
        return table
    stored, cells = table.sparse.tocoo(), np.full(table.sparse.shape, np.nan)
    cells[stored.row, stored.col] = table.sparse.toarray()[stored.row, stored.col]
    return read_frame(cells)
