"""The types in which a pipeline is given its raw columns, which can change what it makes of them."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError, first_line
from suffice.importers.estimators import as_frame, as_objects, as_zeros, dense, transform_rows
from suffice.importers.lanes import Block, Lane
from suffice.importers.preprocessing import Tracer
from suffice.importers.steps import Curve, Fill, Listed, Mapped, Single, Step, to_floats
from suffice.importers.wrappers import Parts
from suffice.models.floats import single
from suffice.models.limits import unsupported
from suffice.models.model import Converters
from suffice.space import Column
from suffice.tables.table import (
    DIGITS,
    FLAGS,
    NA,
    NAN,
    NONE,
    NUMBERS,
    SINGLE,
    TYPES,
    Columns,
    Table,
    default_names,
    forms_of,
)
from suffice.tables.values import is_missing

_DATA_ROWS = 2000


def trace_lanes(
    parts: Parts,
    names: Sequence[str] | None,
    given: Columns,
    blanks: Sequence[Any],
    foreign: Sequence[bool],
    sparse: bool = False,
    shared: Collection[int] = (),
) -> tuple[Tracer, Block]:
    """A `foreign` Float32 column holds only float32 values, even where the pipeline works on them in float64."""
    lanes = [Lane(position, np.dtype(np.float64), blank=blank) for position, blank in enumerate(blanks)]
    for position, own in enumerate(given):
        if own.dtype == np.float32 or foreign[position]:
            lanes[position] = lanes[position].then(Single(), dtype=np.float32 if own.dtype == np.float32 else None)
    tracer, block = Tracer(shared), Block(lanes, sparse, names)
    for transformer in parts.transformers:
        block = tracer.trace(transformer, block)
    return tracer, block


def by_column(lanes: Sequence[Lane], count: int) -> list[list[Lane]]:
    groups: list[list[Lane]] = [[] for _ in range(count)]
    for lane in lanes:
        groups[lane.column].append(lane)
    return groups


def gives_integers(
    parts: Parts, names: Sequence[str] | None, columns: Sequence[Column], converters: Converters
) -> bool:
    """Whether the transformers make an array of integers of a row whose numbers are integers."""
    row = [np.array([column.categories[0] if column.categories else 0], dtype=object) for column in columns]
    types = {at: converters.get(at, partial(np.asarray, dtype=np.int64)) for at in range(len(row))}
    try:
        matrix = transform_rows(parts.transformers, as_frame(names, row, types))
    except (TypeError, ValueError):  # it takes no such row
        return False
    return isinstance(matrix, np.ndarray) and matrix.dtype.kind in "iu"


def converters_for(
    columns: Sequence[Column], demands: Sequence[Sequence[Lane]], given: Columns, blanks: Sequence[Any]
) -> dict[int, Any]:
    converters: dict[int, Any] = {}
    for position, column in enumerate(columns):
        if column.kind == "any":
            converters[position] = as_zeros
        elif given[position].dtype == np.float32:
            converters[position] = single
        elif _takes_objects(demands[position]) or not all(isinstance(one, int | float) for one in column.categories):
            converters[position] = partial(as_objects, blanks[position])
    return converters


def _takes_objects(lanes: Sequence[Lane]) -> bool:
    """Whether an encoder was fitted on the column as objects, as on flags with gaps, and so takes no floats."""
    return any(isinstance(step, Listed) and step.objects for step in leading_steps(lanes))


def leading_steps(lanes: Sequence[Lane]) -> list[Step]:
    """The steps that see raw values as they are, or only imputed."""
    found: dict[Step, None] = {}
    for lane in lanes:
        for step in lane.steps:
            found[step] = None
            if step.moves and not isinstance(step, Single):
                break
    return list(found)


def blank_of(name: str, lanes: Sequence[Lane], values: NDArray[Any]) -> tuple[Any, str]:
    """How a column of text writes its missing value, and the name of that form if the other is treated differently.

    scikit-learn tells None from NaN there, and a space has one missing value. It is the one that the
    data holds, or else the one that the transformers were fitted with.
    """
    steps = leading_steps(lanes)
    words = any(isinstance(step, Listed) and any(isinstance(one, str) for one in step.categories) for step in steps)
    if not (words or _takes_objects(lanes)):
        return math.nan, ""
    fitted = [marker for step in steps if isinstance(step, Listed) for marker in step.markers]
    fitted += [step.marker for step in steps if isinstance(step, Fill) and is_missing(step.marker)]
    held = {value is None for value in values.tolist() if is_missing(value)} if values.dtype == object else set()
    if len(held) > 1 and fitted:
        raise ModelError(f"Column {name!r} holds both None and NaN, which this pipeline tells apart. Use one of them.")
    blank = None if held == {True} else next((one for one in fitted if not (held and one is None)), math.nan)
    if not any(marker is None or isinstance(marker, float) for marker in fitted):  # pandas's NA stands for both
        return blank, ""
    if NA in forms_of(values) and all(isinstance(step, Mapped) for step in steps if isinstance(step, Listed)):
        return blank, NA
    return blank, NONE if blank is None else NAN


def has_gap(lanes: Sequence[Lane]) -> bool:
    """Whether an encoder has a category of its own for NaN."""
    steps = [step for step in leading_steps(lanes) if isinstance(step, Listed)]
    return any(isinstance(marker, float) for step in steps for marker in step.markers)


def flags_of(column: Column, lanes: Sequence[Lane]) -> str:
    """Whether a column must hold flags or numbers, where an encoder takes anything else for unknown categories."""
    steps = [step for step in leading_steps(lanes) if isinstance(step, Listed)]
    known = [value for step in steps if isinstance(step, Mapped) for value in step.categories if value in (0, 1)]
    if known:
        return FLAGS if isinstance(known[0], bool) else DIGITS
    return NUMBERS if steps and column.kind == "number" else ""


def passed_on(derived: Sequence[tuple[str, int]], lanes: Sequence[Lane], keys: Sequence[str], data: Table) -> Table:
    """The data as the classifier is given it: the columns that may be categories, and the rest left blank.

    Numbers have the width in which they arrive.
    """
    blank, titles = np.full(len(data), math.nan), [name for name, _ in derived]
    unnamed = titles == default_names(len(titles))
    columns, categories, forms = {}, {}, {}
    for name, lane in zip(titles, lanes, strict=True):
        key, moved = keys[lane.column], any(step.moves for step in lane.steps)
        name = key if unnamed and key and key not in columns and not moved else name
        columns[name] = blank if moved else data.columns.get(key, blank)
        forms[name] = data.forms.get(key, frozenset()).difference(TYPES)
        if lane.dtype.kind in "iu" or (not moved and any(isinstance(step, Fill) for step in lane.steps)):
            columns[name] = lane(data.columns.get(key, blank).astype(object))
        elif not moved and key in data.categories:
            categories[name] = data.categories[key]
        if lane.dtype == np.float32:
            columns[name], forms[name] = single(to_floats(columns[name])), forms[name] | {SINGLE}
        elif columns[name].dtype.kind in "iuf":
            columns[name] = columns[name].astype(np.float64 if columns[name].dtype.kind == "f" else np.int64)
    return Table(columns, True, categories, forms=forms)


def in_floats(
    parts: Parts, names: Sequence[str] | None, given: list[NDArray[Any]], foreign: Sequence[bool], source: Any
) -> list[NDArray[Any]]:
    """The data with its narrow types as the floats in which the pipeline works on them.

    Beside float32, short whole numbers become float32 too, and elsewhere float64, unless one of NumPy's
    functions meets them first. The `foreign` Float32 columns of the frame `source` become either, by which
    transformer meets them first. The choice must give the very numbers that the data as it is gives.
    """
    narrow = {at for at, values in enumerate(given) if values.dtype.kind in "biuf" and values.dtype.itemsize <= 2}
    if not (narrow or any(foreign)):
        return given
    mixed = bool(narrow) and any(values.dtype in (np.float32, np.float16) for values in given)
    narrow |= {at for at, own in enumerate(foreign) if own}

    def traced(columns: Columns) -> tuple[Tracer, list[tuple[int, Curve]]]:
        tracer, block = trace_lanes(parts, names, columns, [math.nan] * len(given), foreign)
        steps = ((lane.column, step) for lane in (*tracer.demands, *block.lanes) for step in lane.steps)
        return tracer, [(at, step) for at, step in steps if at in narrow and isinstance(step, Curve) and step.typed]

    tracer, curves = traced(given)
    if not (curves or ((mixed or any(foreign)) and all(map(len, given)))):
        return given
    step, demands = max(1, math.ceil(len(given[0]) / _DATA_ROWS)), by_column(tracer.demands, len(given))
    # An array has one type, and a frame several.
    unclear = names is None and len({values.dtype for values in given}) > 1
    for at, curve in curves:  # the data must show in which type the function works
        fine, coarse = (replace(curve, single=own)(given[at][::step]) for own in (False, True))
        if foreign[at] or unclear or np.array_equal(fine, coarse, equal_nan=True):
            raise _too_narrow(curve, at, names)
    types = {at: partial(np.asarray, dtype=object) if _takes_objects(own) else _plain for at, own in enumerate(demands)}

    def sample(columns: Columns) -> Any:
        return as_frame(names, [values[::step] for values in columns], types)

    def transformed(rows: Any) -> Any:
        import pandas as pd

        return pd.DataFrame(np.asarray(dense(transform_rows(parts.transformers, rows))).astype(object))

    try:
        own = transformed(sample(given) if source is None else _every(source, names, step))
    except (TypeError, ValueError) as error:
        raise ModelError(f"The pipeline does not take the data: {first_line(error)}") from error

    def converted(singles: Collection[int]) -> list[NDArray[Any]]:
        return [
            values.astype(np.float32 if at in singles else np.float64) if at in narrow else values
            for at, values in enumerate(given)
        ]

    choices = [set(), narrow] if any(foreign) or not mixed else [narrow, set()]
    fitting = []
    for singles in (*choices, *[{at for at, _ in curves}] * bool(curves)):
        with suppress(TypeError, ValueError):
            fitting += [singles] * transformed(sample(converted(singles))).equals(own)
    if curves and len({tuple(curve.single for _, curve in traced(converted(one))[1]) for one in fitting}) != 1:
        at, curve = min(curves, key=lambda pair: given[pair[0]].itemsize)
        raise _too_narrow(curve, at, names)
    if fitting:
        return [new if at in fitting[0] else given[at] for at, new in enumerate(converted(fitting[0]))]
    raise unsupported("A pipeline over this mix of narrow types", "Give it numbers of one type, float32 or float64.")


def _too_narrow(curve: Curve, position: int, names: Sequence[str] | None) -> ModelError:
    what = f"{curve.name} of column {(names or default_names(position + 1))[position]!r}, of a narrow type,"
    return unsupported(what, "Give it as float64.")


def _plain(values: NDArray[Any]) -> NDArray[Any]:
    """Numbers that are objects only because some are missing, as the floats that transformers make of them."""
    numbers = values.dtype == object and all(isinstance(one, int | float) or is_missing(one) for one in values)
    return to_floats(values) if numbers else values


def _every(source: Any, names: Sequence[str] | None, step: int) -> Any:
    import narwhals as nw

    frame = nw.from_native(source, eager_only=True).gather_every(step)
    return (frame.select(*names) if names else frame).to_native()
