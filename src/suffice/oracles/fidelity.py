"""The check on load: our reading of a model must equal its library's, on the data and at thresholds."""

import math
import warnings
from collections.abc import Iterator
from itertools import combinations, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.constraints.theory import Theory
from suffice.errors import ModelError, RowError, SufficeError, first_line, listing
from suffice.oracles.contract import Reading
from suffice.space import Choice, Feature, Space
from suffice.space.features import Floats, bits
from suffice.tables.table import Table

_PROBES = 512
_DATA_ROWS = 2000
_CROSSINGS, _HALVINGS = 8, 14


def check_reading(reading: Reading, theory: Theory, data: Table | None) -> None:
    space = reading.space
    random = np.random.default_rng(0)
    pairs = zip(space.features, theory.cells, strict=True)
    points = np.column_stack([random.choice(_edge_values(feature, cells), _PROBES) for feature, cells in pairs])
    if data is not None and len(data):
        rows = _data_points(space, theory, data)[1]
        # Real rows reach deep splits that random ones miss, so some get one value moved to a threshold.
        moved = rows[:_PROBES].copy()
        where = np.arange(len(moved)), random.integers(len(space), size=len(moved))
        moved[where] = points[where]
        points = np.vstack([rows, moved, points])
    try:
        with warnings.catch_warnings(action="ignore"):
            points = np.vstack([points, *_near_the_boundary(reading, points)])
            wrong = reading.disagreement(points)
    except SufficeError:
        raise
    except Exception as error:
        raise ModelError(
            f"The model's own predict failed on rows that it should accept: {first_line(error)}"
        ) from error
    if len(wrong):
        row = [
            f"{f.name}={f.decode(code)!r}" for f, code in zip(space.features, points[wrong[0]].tolist(), strict=True)
        ]
        raise ModelError(
            f"This model ({reading.model.title}) cannot be explained exactly: its own predict differs from our "
            f"reading of it on {len(wrong):,} of {len(points):,} test rows, such as {listing(row)}."
        )


def check_frame(reading: Reading, theory: Theory, data: Table, frame: Any) -> None:
    """The same test on the user's frame as it is, since the first gives the library only rows that we have built."""
    import narwhals as nw

    library, space = reading.model.library, reading.space
    wrapped = nw.from_native(frame, eager_only=True, pass_through=True)
    if isinstance(library.predict_frame, str) or not (isinstance(wrapped, nw.DataFrame) and data.named and len(data)):
        return
    numbers, points = _data_points(space, theory, data)
    positions = [list(data.columns).index(name) for name in space.names[: space.inputs]]
    rows = wrapped[numbers.tolist(), positions]
    if not rows.implementation.is_pandas():  # CatBoost crashes on Polars's Categorical
        rows = rows.with_columns(nw.col(n).cast(nw.String) for n, own in rows.schema.items() if own == nw.Categorical)
    theirs = library.predict_frame(rows.to_native()) if len(numbers) else None
    if theirs is not None and (wrong := numbers[theirs != library.predict(space.model_input(points))]).size:
        raise ModelError(
            f"This model ({reading.model.title}) cannot be explained exactly: its own predict on the data, in the "
            f"data's own types, differs from our reading of it on {len(wrong):,} of {len(numbers):,} rows, "
            f"such as row {wrong[0]}."
        )


def _near_the_boundary(reading: Reading, points: Floats) -> Iterator[Floats]:
    """Where the class changes inside a cell, no threshold marks the place, so it is found by bisection."""
    varying = {at for at, column in enumerate(reading.model.columns) if column.exact}
    smooth = np.array([at in varying and feature.exact for at, feature in enumerate(reading.space.features)])
    whole = np.array([getattr(feature, "integer", False) for feature in reading.space.features])
    tame = points[~(np.abs(points) > 1e25).any(axis=1)] if smooth.any() else points[:0]
    starts = np.concatenate([tame[: 2 * _CROSSINGS], tame[-2 * _CROSSINGS :]])
    labels = [reading.classify(tuple(point)) for point in starts.tolist()]
    pairs = (pair for pair in combinations(range(len(starts)), 2) if labels[pair[0]] != labels[pair[1]])
    for first, second in islice(pairs, _CROSSINGS):
        good, bad = starts[first], starts[second]
        bad = np.where(smooth & np.isfinite(good + bad), bad, good)
        for _ in range(_HALVINGS):
            middle = np.where(whole, np.floor(good / 2 + bad / 2), good / 2 + bad / 2)
            good, bad = (middle, bad) if reading.classify(tuple(middle.tolist())) == labels[first] else (good, middle)
            yield middle


def _edge_values(feature: Feature, cells: int) -> Floats:
    """Each category, or each threshold and the value after it; and the missing value."""
    if isinstance(feature, Choice):
        return np.array(list(bits(cells)), dtype=float)
    cuts = np.array(feature.cuts[:: 1 + len(feature.cuts) // _PROBES])
    values = np.concatenate([cuts, [feature.after(cut) for cut in cuts.tolist()], [0.0]])
    if feature.exact:  # the model may vary inside a cell
        values = np.append(values, np.linspace(*(feature.seen or (-3.0, 3.0)), 32).round(0 if feature.integer else 9))
    values = np.clip(values, feature.low, feature.high)
    return np.append(values, [math.nan] * (feature.missing * (1 + len(values) // 8)))


def _data_points(space: Space, theory: Theory, data: Table) -> tuple[NDArray[np.intp], Floats]:
    """Some rows that the model accepts: their numbers, and their points."""
    step = math.ceil(len(data) / _DATA_ROWS)
    sample = Table({name: column[::step] for name, column in data.columns.items()}, data.named)
    try:
        points, accepted = space.read_all(sample, strict=False)
    except RowError as error:
        raise RowError(f"The data does not fit the model. {error}") from error
    for position, feature in enumerate(space.features):
        if isinstance(feature, Choice):  # a value outside a listed domain has no cell of its own
            accepted &= feature.hold(theory.cells[position], points[:, position])
    return np.flatnonzero(accepted) * step, points[accepted]
