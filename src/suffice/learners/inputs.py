"""Checks the rows and labels that a classifier is given. Some messages hold words that scikit-learn looks for."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from suffice.errors import RowError, counted, first_line
from suffice.learners.errors import LearningError
from suffice.learners.training import Rows
from suffice.tables.table import Table, default_names, read_frame
from suffice.tables.values import is_missing, plain

MAX_CLASSES = 256


def table(X: Any, empty: bool = False) -> Table:
    """`X` as named columns. It may have no rows only if `empty`."""
    if issparse(X):
        raise LearningError("A sparse matrix is not supported. Convert it with toarray().")
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        X = list(X)
    elif not isinstance(X, Table | Mapping) and not hasattr(X, "columns"):
        X = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
        if X.dtype.kind == "c":
            raise LearningError("Complex data not supported.")
        if X.ndim != 2:
            raise LearningError("Expected a table with equally long rows. Reshape your data to two dimensions.")
        if not X.shape[1]:
            raise LearningError(f"Found 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    try:
        found = read_frame(X)
    except RowError as error:
        raise LearningError(str(error)) from error
    if not found.columns or not (len(found) or empty):
        raise LearningError(f"The table has no {'rows' if found.columns else 'columns'}.")
    return found


def named(found: Table) -> Table:
    """The table with x0, x1, ... for its columns, if they have only positions."""
    if found.named:
        return found
    names = dict(zip(found.columns, default_names(len(found.columns)), strict=True))
    columns = {names[name]: values for name, values in found.columns.items()}
    return Table(columns, False, {names[name]: values for name, values in found.categories.items()})


def labels(y: Any, rows: int) -> tuple[NDArray[Any], Rows]:
    """The classes, and the index of each row's."""
    if y is None:
        raise LearningError("This classifier requires y to be passed, but the target y is None.")
    try:
        # As objects, so that NumPy does not turn a missing label or a number among text into text.
        mixed = isinstance(y, list | tuple) and len({type(label) for label in y}) > 1
        given = column_or_1d(np.asarray(y, dtype=object if mixed else None), warn=True)
        values = [plain(value) for value in given.tolist()]
        if len(values) != rows:
            raise ValueError(f"there are {counted(len(values), 'label')} for {counted(rows, 'row')}.")
        for row, value in enumerate(values):
            if is_missing(value) or not isinstance(value, str | int | float) or value in (np.inf, -np.inf):
                raise ValueError(f"that of row {row} is {'missing' if is_missing(value) else repr(value)}.")
        texts = {isinstance(value, str) for value in values}
        if len(texts) > 1 or given.dtype.kind in "mM":
            raise ValueError("they must be all text or all whole numbers.")
        if given.dtype == object and texts == {False}:
            given = np.array(values)
        check_classification_targets(given)
    except (TypeError, ValueError) as error:
        raise LearningError(f"The labels cannot be used: {first_line(error)}") from error
    classes, indexes = np.unique(given, return_inverse=True)
    if len(classes) > MAX_CLASSES:
        raise LearningError(f"The labels have {len(classes):,} classes, past the limit of {MAX_CLASSES}.")
    return classes, indexes
