"""The types in which a pipeline's raw numbers may come, where another would make it compute in another width."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from suffice.importers.lanes import Lane
from suffice.importers.steps import Averaged, Clip, Curve, Lookup, Single, SparseProduct, Step, WholeOperation
from suffice.models.limits import unsupported
from suffice.space import Column
from suffice.tables.table import DOUBLE, HALF, NULLABLE, OBJECTS, SINGLE, WIDE, Columns, Table, forms_of, type_among

WIDTHS = DOUBLE, SINGLE, NULLABLE
_LONG = DOUBLE, "int64", OBJECTS  # in which arithmetic with an integer does not overflow
_NARROW = SINGLE, NULLABLE, HALF


def types_in(data: Table, keys: Sequence[str]) -> list[str]:
    """The type of each column, or nothing where it is none of numbers."""
    forms = (forms_of(data.columns[key][:0]) if key in data.columns else () for key in keys)
    return [type_among(data.forms.get(key, ())) or type_among(own) for key, own in zip(keys, forms, strict=True)]


def with_types(
    columns: Sequence[Column],
    kinds: Sequence[str],
    given: Columns,
    ends: Sequence[tuple[Lane, Column]],
    groups: Sequence[Collection[int]],
) -> list[Column]:
    """The columns with their `types`.

    The data has them in `kinds`, and they are read in the floats of `given`. Each of `ends` is a lane, and what the
    last step says of it. The columns of a group are cast together.
    """
    allowed: dict[int, Sequence[str]] = {}
    frail = {at for at, column in enumerate(columns) if column.form in WIDTHS}
    narrow = {at for at, kind in enumerate(kinds) if kind in _NARROW}

    def allow(at: int, *types: str) -> None:
        allowed[at] = tuple(name for name in dict.fromkeys(types) if name and name in allowed.get(at, types))

    def keep(at: int, widens: bool) -> None:
        if given[at].dtype == np.float32 or kinds[at] == NULLABLE:
            allow(at, kinds[at], *[SINGLE] * (kinds[at] != NULLABLE))
        elif kinds[at] or columns[at].kind == "number":
            allow(at, kinds[at], *WIDE * (widens or kinds[at] in ("", *WIDE)))

    for lane, own in ends:
        at, kind, name = lane.column, kinds[lane.column] or DOUBLE, columns[lane.column].name
        short, steps = kind not in (*WIDE, SINGLE), list(_on_integers(lane))
        if own.form in WIDTHS or own.types:
            _check_inner(lane, own, name, kind, untouched=steps[-1:] == [None])
        for step in steps:
            if isinstance(step, WholeOperation) and kind not in _NARROW:
                if kind not in _LONG:
                    what = f"Arithmetic on column {name!r}, which can overflow in {kind},"
                    raise unsupported(what, "Give it as int64 or float64.")
                allow(at, *_LONG)
            elif isinstance(step, Curve) and step.typed:
                if short and (kind.startswith("nullable") or given[at].dtype == object):
                    raise unsupported(f"{step.name} of column {name!r}, of a narrow type,", "Give it as float64.")
                keep(at, widens=True)
                if short:
                    narrow.add(at)
                    allow(at, kind, *WIDE)  # not as float32, whose last bit may follow the order of the rows
                if step.declared:  # it may overflow too
                    allow(at, kind, *_LONG)
            elif step is None and own.types and not short and columns[at].kind == "number":
                allow(at, *own.types, *[kind] * (kind == SINGLE))
    for at in frail & narrow:
        keep(at, widens=True)
    for group in groups:
        if not (frail.isdisjoint(group) or narrow.isdisjoint(group)):
            wide = any(kinds[at] in ("", *WIDE) for at in group)
            for at in group:
                keep(at, wide)
    return [replace(column, types=allowed.get(at, ())) for at, column in enumerate(columns)]


def _on_integers(lane: Lane) -> Iterator[Step | None]:
    """The steps that an integer meets in its own type, and last None if it leaves the lane in that."""
    for step in lane.steps:
        yield step
        keeps = isinstance(step, Single | Clip | WholeOperation) or (step.discrete and not isinstance(step, Lookup))
        if isinstance(step, Averaged | SparseProduct) or (step.moves and not keeps):
            return
    yield None


def _check_inner(lane: Lane, own: Column, name: str, kind: str, untouched: bool) -> None:
    """A last step with pipelines of its own is read on float32 or float64, and must be given just that."""
    short = lane.dtype.itemsize <= 2 or (untouched and kind not in (*WIDE, SINGLE))
    other = own.form in WIDTHS and (own.form == SINGLE) != (lane.dtype == np.float32)
    if other or (short and (own.types or kind in _NARROW)):
        raise unsupported(
            f"A pipeline that passes column {name!r}, in a narrow type, to another pipeline inside its last step,",
            "Give it as float64, or put all the transformers in one of the two.",
        )
