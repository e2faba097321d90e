"""A tree ensemble's splits as ranges of cells: the form that the native search takes."""

import math

import numpy as np
from numpy.typing import NDArray

from suffice import _native
from suffice.errors import ModelError
from suffice.models.model import Cut, Input, Model
from suffice.models.networks import Blend, Voter
from suffice.models.trees import Trees, side_by_side
from suffice.space import Choice, Feature, Space
from suffice.space.features import Floats, bits


def edges(mask: int) -> list[int]:
    """A mask of cells as the ends of its runs."""
    return list(bits(mask ^ mask << 1))


def compile_ensemble(model: Model, space: Space) -> tuple[_native.Ensemble, frozenset[int]]:
    """The native ensemble of a model's trees or of its blend's voters, and the features that it splits on."""
    score = model.by_class
    assert isinstance(score, Trees | Blend)
    voters = [Voter(score, model.decision.band)] if isinstance(score, Trees) else score.voters
    nodes, tops, fed = side_by_side([voter.trees for voter in voters])
    axes = [_axis(feature) for feature in space.features]
    columns = np.array([source.column for source in model.inputs] + [-1])[np.maximum(nodes.input, -1)]
    on_set = np.zeros(len(columns), dtype=bool)
    on_set[list(nodes.sets)] = True
    tests: list[tuple[NDArray[np.intp], NDArray[np.intp]]] = []  # nodes, and a row of edges for each
    splits = nodes.by_input(np.flatnonzero(columns >= 0), len(model.inputs))
    for source, own in zip(model.inputs, splits, strict=True):
        if not own.size:
            continue
        seen = _cell_values(space.features[source.column], axes[source.column], source)
        ordered = own[~on_set[own]]
        tests.append((ordered, _left_of_thresholds(seen, nodes.threshold[ordered], nodes.missing_left[ordered])))
        for node in own[on_set[own]]:
            listed, listed_left = nodes.sets[node]
            left = np.where(
                np.isnan(seen), nodes.missing_left[node], (seen[:, None] == listed).any(axis=1) == listed_left
            )
            tests.append((np.array([node]), np.flatnonzero(np.diff(left, prepend=False, append=False))[None, :]))
    offsets = np.zeros(len(columns) + 1, dtype=np.intp)
    for own, rows in tests:
        offsets[own + 1] = rows.shape[1]
    np.cumsum(offsets, out=offsets)
    flat = np.empty(offsets[-1], dtype=np.int32)
    for own, rows in tests:
        flat[offsets[own][:, None] + np.arange(rows.shape[1])] = rows
    feature, left, right, starts, roots, outputs = (
        np.ascontiguousarray(part, dtype=np.int32) for part in (columns, nodes.left, nodes.right, offsets, tops, fed)
    )
    parts = [(len(v.trees.roots), v.trees.base, v.trees.single, v.trees.divisor, v.band) for v in voters]
    values = np.ascontiguousarray(nodes.values, dtype=np.float64)
    try:
        ensemble = _native.Ensemble(
            axes, feature, left, right, starts, flat, roots, outputs, values.ravel(), values.shape[1],
            parts, [] if isinstance(score, Trees) else [_stairs(model, score, sign) for sign in (-1, 1)],
        )  # fmt: skip
    except ValueError as error:
        raise ModelError(f"The model is corrupt: {error}.") from error
    return ensemble, frozenset(np.unique(columns[columns >= 0]).tolist())


def _stairs(model: Model, blend: Blend, sign: int) -> tuple[list[Floats], float]:
    """For the first class or the second, each link from above, and their need. The first class has them mirrored."""
    assert isinstance(model.decision, Cut)
    ends = np.tile(sign * np.array(_native.stair_ends()), (len(blend.links), 1))
    levels = np.maximum.accumulate(sign * blend.added(ends, sign), axis=1)
    return list(levels), sign * model.decision.at - model.decision.band


def _axis(feature: Feature) -> tuple[int, Floats, Floats]:
    """A feature's kind, and the least and greatest value of each cell."""
    if isinstance(feature, Choice):
        codes = np.arange(feature.size, dtype=np.float64)
        return 0, codes, codes
    cuts = np.array(feature.cuts)
    after = np.nextafter(cuts, math.inf)
    low = np.concatenate([[feature.low], np.ceil(after) + 0.0 if feature.integer else after, [math.nan]])
    return 1 + feature.integer, low, np.concatenate([cuts, [feature.high, math.nan]])


def _cell_values(feature: Feature, axis: tuple[int, Floats, Floats], source: Input) -> Floats:
    """What the trees see for each cell. Cells that the model does not accept count as missing."""
    if isinstance(feature, Choice):
        return np.where(feature.accepted, source.on_cells(feature), math.nan)
    codes = np.clip(0.0, axis[1], axis[2])  # the tamest value in each cell
    accepted = feature.hold(feature.everything, codes)
    seen = np.full(feature.size, math.nan)
    seen[accepted] = source.encode(feature.decode_all(codes[accepted]))
    return seen


def _left_of_thresholds(seen: Floats, thresholds: Floats, missing_left: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each split, the cells that go left: one range in each run of cells whose values do not fall."""
    missing = np.isnan(seen)
    starts = [0, *(1 + np.flatnonzero((missing[1:] != missing[:-1]) | (seen[1:] < seen[:-1])))]
    rows = np.empty((len(thresholds), 2 * len(starts)), dtype=np.intp)
    for run, (start, end) in enumerate(zip(starts, [*starts[1:], len(seen)], strict=True)):
        if missing[start]:
            count = missing_left * (end - start)
        else:
            count = np.searchsorted(seen[start:end], thresholds, side="right") * ~np.isnan(thresholds)
        rows[:, 2 * run], rows[:, 2 * run + 1] = start, start + count
    return rows
