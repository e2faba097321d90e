"""Other packages' encoders and binnings. Each becomes a table, filled by calling it on every cell of a column."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.importers.estimators import is_from
from suffice.importers.lanes import Block, Lane
from suffice.importers.refusals import named
from suffice.importers.steps import Clip, Listed, Lookup, Mapped, Numeric, Stairs, Step, around
from suffice.models.limits import check_categories, unsupported
from suffice.space import Choice
from suffice.space.features import Floats
from suffice.tables.values import is_missing, plain

_Demand: TypeAlias = Callable[[Lane, Step], Lane]

# Those that look each category up. Others hash it or take it apart, so that unknown ones do not all score alike.
_ENCODERS = (
    "BackwardDifference BaseN Binary CatBoost Count GLMM Gray Helmert JamesStein LeaveOneOut MEstimate OneHot "
    "Ordinal Polynomial Quantile RankHot Sum Target WOE"
)
_DROPPERS = (
    "DropFeatures DropConstantFeatures DropDuplicateFeatures DropCorrelatedFeatures SmartCorrelatedSelection "
    "DropHighPSIFeatures SelectByInformationValue SelectByShuffling SelectBySingleFeaturePerformance "
    "RecursiveFeatureAddition RecursiveFeatureElimination"
)
_MAX = float(np.finfo(float).max)


@dataclass(frozen=True)
class Binning:
    """optbinning's `BinningProcess`, with what its caller asks for special and missing values."""

    process: Any
    special: Any = 0
    missing: Any = 0

    def transform(self, rows: Any) -> Any:
        return self.process.transform(rows, metric_special=self.special, metric_missing=self.missing)

    def get_feature_names_out(self, names: Any = None) -> Any:
        return self.process.get_support(names=True)


def as_binning(transformer: Any) -> Binning | None:
    if is_from(transformer, "optbinning", "BinningProcess"):
        return Binning(transformer)
    return transformer if isinstance(transformer, Binning) else None


def reader_of(transformer: Any) -> Callable[[Any, Block, _Demand], Block] | None:
    if is_from(transformer, "category_encoders", *(f"{name}Encoder" for name in _ENCODERS.split())):
        return _encoder
    if is_from(transformer, "feature_engine.outliers", "Winsorizer", "ArbitraryOutlierCapper"):
        return _capper
    if is_from(transformer, "feature_engine.selection", *_DROPPERS.split()):
        return _dropper
    return _binning if as_binning(transformer) else None


def _by_name(block: Block, names: Sequence[Any]) -> dict[Any, Lane]:
    """These packages find a frame's columns by name, and an array's by position."""
    if block.sparse or len(names) != len(block.lanes):
        raise unsupported("An encoder or binning of a sparse matrix, or of other columns than it was fitted on,")
    if block.names is not None and set(block.names) == set(names):
        return dict(zip(block.names, block.lanes, strict=True))
    return dict(zip(names, block.lanes, strict=True))


def known_values(values: Iterable[Any]) -> tuple[Hashable, ...]:
    known = tuple(dict.fromkeys(plain(value) for value in values if not is_missing(value)))
    check_categories(known)
    return known


def listed(known: tuple[Hashable, ...], unknown: bool, missing: bool, kind: type[Listed] = Listed) -> Listed:
    return kind(known, unknown, missing, (math.nan,), not all(type(value) in (int, float) for value in known))


def objects(values: Sequence[Any]) -> NDArray[Any]:
    return np.fromiter(values, dtype=object, count=len(values))


def _call(transformer: Any, base: dict[Any, Any], name: Any, values: NDArray[Any]) -> Any:
    """The output where one column takes some values, and each other keeps that of `base`."""
    import pandas as pd

    columns = {key: np.repeat(own, len(values)) for key, own in base.items()} | {name: values}
    frame = pd.DataFrame({key: pd.Series(own, dtype=own.dtype) for key, own in columns.items()})
    return pd.DataFrame(transformer.transform(frame))


def as_lookup(known: Sequence[Hashable], values: Floats) -> Lookup:
    """From a value for each category, then for an unknown one, then for the missing one."""
    *own, other, missing = values.tolist()
    return Lookup({key: value for key, value in zip(known, own, strict=True) if value != other}, other, missing)


def _encoder(encoder: Any, block: Block, demand: _Demand) -> Block:
    if getattr(encoder, "composite_members_", None) or any(
        map(callable, (encoder.handle_unknown, encoder.handle_missing))
    ):
        raise unsupported(f"A {named(encoder)} with composite columns or a function of its own")
    lanes = _by_name(block, list(encoder.feature_names_in_))
    known = {name: _categories(encoder, name) for name in encoder.cols}
    base = {name: objects(known[name][:1]) if name in known else np.zeros(1) for name in encoder.feature_names_in_}
    outputs = list(encoder.get_feature_names_out())
    # A frame's columns may be numbered, and their names as text.
    found = {str(name): lane for name, lane in lanes.items() if name not in known}
    passed = [found.get(str(name)) for name in outputs]
    made: dict[int, Lane] = {}
    for name, own in known.items():
        if lanes[name].blank is None and not hasattr(encoder, "ordinal_encoder") and isinstance(encoder.mapping, dict):
            what = f"A {named(encoder)} given None for a missing value, which it treats by the other rows,"
            raise unsupported(what, "Write missing values as NaN.")
        odd = [Choice("", own, True, True).stranger, lanes[name].blank]
        accepted = [_takes(encoder, base, name, value) for value in odd]
        values = [*own, *(value if taken else own[0] for value, taken in zip(odd, accepted, strict=True))]
        table, lane = (
            _call(encoder, base, name, objects(values)),
            demand(lanes[name], listed(own, accepted[0], accepted[1], Mapped)),
        )
        alone = _call(encoder, base, name, objects(own)).to_numpy(dtype=float)
        if not np.array_equal(alone, table.to_numpy(dtype=float)[: len(own)], equal_nan=True):
            what = f"A {named(encoder)} whose codes for {name!r} change when another row is unknown or missing"
            raise unsupported(what, "It does so with a mapping to fractions. Map to whole numbers.")
        for at in range(len(outputs)):
            column = table.iloc[:, at].to_numpy(dtype=float)
            if passed[at] is None and (at not in made or len(np.unique(column)) > 1):
                made[at] = lane.then(as_lookup(own, column), dtype=np.float64)
    given = [made[at] if lane is None else lane for at, lane in enumerate(passed)]
    if encoder.return_df:
        return Block(given, names=list(map(str, outputs)))
    return Block([lane.then(dtype=Block(given).dtype) for lane in given])


def _takes(encoder: Any, base: dict[Any, Any], name: Any, value: Any) -> bool:
    try:
        _call(encoder, base, name, objects([value]))
    except ValueError:
        return False
    return True


def _categories(encoder: Any, name: Any) -> tuple[Hashable, ...]:
    """Every value that the encoder may tell from an unknown one."""
    mappings = (getattr(encoder, "ordinal_encoder", None) or encoder).mapping
    own = (
        mappings[name].index
        if isinstance(mappings, dict)
        else next(m["mapping"].keys() for m in mappings if m["col"] == name)
    )
    lumped = [
        (getattr(encoder, part, None) or {}).get(name, ()) for part in ("min_group_lumping_", "_min_group_categories")
    ]
    known = known_values([*own, *lumped[0], *lumped[1]])
    if not known:
        raise unsupported(f"A {named(encoder)} fitted on a column with no values")
    return known


def _binning(transformer: Any, block: Block, demand: _Demand) -> Block:
    binning = as_binning(transformer)
    assert binning is not None
    process = binning.process
    lanes, outputs = _by_name(block, process.variable_names), list(binning.get_feature_names_out())
    members = {name: process.get_binned_variable(name) for name in outputs}
    base = {name: objects([math.nan]) if own.dtype == "categorical" else np.zeros(1) for name, own in members.items()}
    found = []
    for at, (name, own) in enumerate(members.items()):
        if not is_from(own, "optbinning", "OptimalBinning", "ContinuousOptimalBinning", "MulticlassOptimalBinning"):
            raise unsupported(f"A BinningProcess that holds a {named(own)}", "One of OptimalBinning is.")
        codes = own.special_codes
        groups = codes.values() if isinstance(codes, dict) else [[] if codes is None else codes]
        special = known_values(
            code for group in groups for code in (group if isinstance(group, list | np.ndarray) else [group])
        )
        if own.dtype == "categorical":
            known = known_values([*(value for group in own.splits for value in group), *special])
            values = objects([*known, Choice("", known, True, True).stranger, lanes[name].blank])
        else:
            lasts = np.union1d(np.nextafter(np.asarray(own.splits, dtype=float), -math.inf), around(special))
            values = np.append(lasts, [math.inf, math.nan])
        column = _call(binning, base, name, values).iloc[:, at]
        if column.dtype.kind not in "iuf":
            raise unsupported("A BinningProcess that gives its bins as text", "Ask it for 'woe' or 'indices'.")
        levels = column.to_numpy(dtype=float)
        if own.dtype == "categorical":
            lane = demand(lanes[name], replace(listed(known, True, True), markers=())).then(as_lookup(known, levels))
        else:
            lane = demand(lanes[name], Numeric(True)).then(Stairs(lasts, levels))
        found.append(lane.then(dtype=np.float64))
    return Block(found, names=block.names and list(map(str, outputs)))


def _dropper(selector: Any, block: Block, demand: _Demand) -> Block:
    lanes, kept = _by_name(block, list(selector.feature_names_in_)), list(selector.get_feature_names_out())
    return Block([lanes[name] for name in kept], names=list(map(str, kept)))


def _capper(capper: Any, block: Block, demand: _Demand) -> Block:
    if getattr(capper, "add_indicators", False):
        raise unsupported(f"A {named(capper)} with add_indicators")
    names = list(capper.feature_names_in_)
    lanes, strict = _by_name(block, names), capper.missing_values == "raise"
    for name in capper.variables_:
        if lanes[name].dtype == np.float32:
            raise unsupported(f"A {named(capper)} on float32", "Give it columns of float64.")
        ends = float(capper.left_tail_caps_.get(name, -math.inf)), float(capper.right_tail_caps_.get(name, math.inf))
        lanes[name] = demand(lanes[name], Numeric(False, -_MAX, _MAX) if strict else Numeric(True)).then(Clip(*ends))
    return Block([lanes[name] for name in names], names=list(map(str, names)))
