"""Folds a pipeline's preprocessing into its classifier, so that the model is one of the raw columns."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError
from suffice.importers.estimators import Estimator, check_fitted, names_of, pipeline_steps
from suffice.importers.lanes import Lane, cell_ends
from suffice.importers.networks import in_single
from suffice.importers.options import Options
from suffice.importers.pipeline_types import (
    blank_of,
    by_column,
    converters_for,
    flags_of,
    gives_integers,
    has_gap,
    in_floats,
    leading_steps,
    passed_on,
    trace_lanes,
)
from suffice.importers.projections import is_projection, multiplied
from suffice.importers.refusals import refusal
from suffice.importers.steps import (
    Bins,
    Clip,
    Curve,
    Fill,
    Listed,
    Numeric,
    Operation,
    Single,
    SparseProduct,
    Stairs,
    Step,
)
from suffice.importers.tabulated import as_binning
from suffice.importers.wrappers import Parts, unwrap
from suffice.models.floats import single
from suffice.models.limits import unsupported
from suffice.models.model import Input, Model, Score, Unread
from suffice.models.networks import Curved, Network
from suffice.space import Choice, Column, Interval
from suffice.space.features import MISSING, Floats
from suffice.tables.table import DOUBLE, NULLABLE, SINGLE, Table, default_names
from suffice.tables.values import is_missing

_ROUNDING = Operation, SparseProduct, Bins, Stairs, Clip, Curve  # they give something else when they work in float32
_IMPUTED = (
    "The imputer {step} fills {column} from the other columns, which cannot be read exactly. It changes nothing in "
    "a row without gaps, so pass missing=False to explain those rows, or use a SimpleImputer."
)


def read(wrapper: Any, options: Options, load: Callable[[Any, Options], Model]) -> Model:
    parts = unwrap(wrapper)
    if options.missing_value is not None and is_missing(getattr(parts.classifier, "missing", 0)):
        parts.classifier.missing = float(options.missing_value)
    return fold(parts, options, load)


def fold(parts: Parts, options: Options, load: Callable[[Any, Options], Model]) -> Model:
    inside = replace(options, cut=options.cut or parts.cut)
    if not parts.transformers:
        inner = load(parts.classifier, inside)
        whole = Estimator(parts.whole, inner.names, options.cut, inner.converters, options.sparse, parts.cut)
        return replace(inner, library=whole.library(inner.library.scores))
    names, count = _takes(parts.transformers[0], parts.whole)
    keys = _keys(names, count, options.data)
    data = Table({}, named=True) if options.data is None else options.data
    foreign = [NULLABLE in data.forms.get(key, ()) for key in keys]
    given = in_floats(parts, names, [data.columns.get(key, np.empty(0)) for key in keys], foreign, data.source)
    titles = names or default_names(len(given))
    shared = {at for at, key in enumerate(keys) if SINGLE in data.forms.get(key, ())}
    # Which form of the missing value a column has is only known once its transformers are.
    tracer, block = trace_lanes(parts, names, given, [math.nan] * len(given), foreign, options.sparse, shared)
    blanks, forms = zip(*map(blank_of, titles, by_column(tracer.demands, len(given)), given), strict=True)
    if not all(isinstance(blank, float) for blank in blanks):
        tracer, block = trace_lanes(parts, names, given, blanks, foreign, options.sparse, shared)
    if block.mix is None:
        derived = _derived(parts.transformers, block.lanes)
        passed = passed_on(derived, block.lanes, keys, data) if options.data is not None else None
        typed = [name for name, position in derived if keys[position] in options.categorical]
        inner = load(parts.classifier, replace(inside, sparse=block.sparse, data=passed, categorical=typed))
    else:  # the lanes have names only where they all stand side by side before the first projection
        before = parts._replace(transformers=list(takewhile(lambda step: not is_projection(step), parts.transformers)))
        nested = trace_lanes(before, names, given, blanks, foreign, options.sparse)[1].mix is not None
        derived = _derived([] if nested else before.transformers, block.lanes)
        inner = multiplied(load(parts.classifier, replace(inside, sparse=False, data=None, categorical=())), block.mix)
    if inner.vet is not None:  # it would need the transformed rows
        inner.vet([None] * len(inner.columns))
    if not inner.inputs:
        raise unsupported(f"The {type(parts.classifier).__name__} after a transformer", "Fit it on the raw columns.")
    if len(inner.columns) != len(block.lanes):
        raise ModelError(
            f"The pipeline's transformers give {len(block.lanes)} columns, but its model takes {len(inner.columns)}."
        )
    pairs = zip(block.lanes, inner.columns, strict=True)
    lanes = [tracer.demand(lane, _entry(column)) for lane, column in pairs]
    demands = by_column(tracer.demands, len(given))
    columns = list(map(_raw_column, titles, demands))
    if inner.unread:
        raise unsupported(
            f"A {inner.title} that imputes or bends its numbers, after a transformer,", "Use one pipeline."
        )
    unread = [Unread(at, MISSING, _IMPUTED.replace("{step}", step)) for at, step in tracer.imputed.items()]
    unread += [found for at, own in enumerate(columns) for found in _below(at, own, demands[at])]
    curves = [step for lane in lanes for step in lane.steps if isinstance(step, Curve)]
    assumed = [f"the function {curve.name} is increasing, as declared" for curve in curves if curve.declared]
    columns = [
        replace(column, form=forms[at], flags=flags_of(demands[at]), gap=not forms[at] and has_gap(demands[at]))
        for at, column in enumerate(columns)
    ]
    converters = converters_for(columns, demands, given, blanks)
    converters |= {at: Single() for at, own in enumerate(foreign) if own and at not in converters}
    for index, (lane, own) in enumerate(zip(lanes, inner.columns, strict=True)):
        if own.exact and columns[lane.column].kind == "number" and not any(step.discrete for step in lane.steps):
            columns[lane.column] = replace(columns[lane.column], exact=True)
        dtype, rounding = given[lane.column].dtype, any(isinstance(step, _ROUNDING) for step in lane.steps)
        if rounding or ((dtype == np.float32 or foreign[lane.column]) and _finer_than_single(own.cuts)):
            width = NULLABLE if foreign[lane.column] else SINGLE if dtype == np.float32 else DOUBLE
            form = forms[lane.column] or width
            columns[lane.column] = replace(columns[lane.column], double=form == DOUBLE, form=form)
        if len(lane.steps) == 1 and index in inner.converters:  # a category that passes straight through
            converters[lane.column] = inner.converters[index]
    if any(own.rounds for own in inner.columns) and gives_integers(parts, names, columns, converters):
        for at in {lane.column for lane in lanes if not any(step.moves for step in lane.steps)}:
            columns[at] = replace(columns[at], rounds="always" if columns[at].kind == "number" else "")
    library = Estimator(parts.whole, names, options.cut, converters, options.sparse, parts.cut)
    model = replace(
        inner,
        title=f"{inner.title}, in a pipeline",
        columns=columns,
        named=names is not None,
        converters=converters,
        transformed=derived,
        vet=None,
        score=_score(inner, lanes, columns),
        unread=unread,
        assumed=tuple(dict.fromkeys([*inner.assumed, *assumed])),
        absent=inner.absent if options.sparse and block.sparse else "zero" if options.sparse else "refused",
        inputs=[Input(lanes[own.column].column, _Through(lanes[own.column], own.encode)) for own in inner.inputs],
        library=library.library_through(parts.transformers, inner.library),
    )
    return in_single(model) if any(Single in map(type, lane.steps) for lane in lanes) else model


@dataclass(frozen=True)
class _Through:
    lane: Lane
    encode: Callable[[NDArray[Any]], Floats]

    def __call__(self, raw: NDArray[Any]) -> Floats:
        return self.encode(self.lane(raw))

    @property
    def marks(self) -> Collection[Hashable] | None:
        return self.lane.marks


def _takes(first: Any, whole: Any) -> tuple[list[str] | None, int]:
    """The names of the columns that a pipeline's first step takes, and their number."""
    if steps := pipeline_steps(first):
        return _takes(steps[0], whole)
    if (binning := as_binning(first)) is not None and binning.process._is_fitted:
        return list(map(str, binning.process.variable_names)), len(binning.process.variable_names)
    if getattr(first, "n_features_in_", None) is None:
        check_fitted(unwrap(whole).classifier)
        raise refusal(first, "transformer")
    return names_of(first), first.n_features_in_


def _score(inner: Model, lanes: Sequence[Lane], columns: Sequence[Column]) -> Score:
    """The classifier's score, marked as curved where its inputs are."""
    if not isinstance(inner.score, Network | Curved):
        return inner.score
    before, network = (
        (inner.score.curved, inner.score.network) if isinstance(inner.score, Curved) else ((), inner.score)
    )
    varying = {
        index: lane
        for index, own in enumerate(inner.inputs[: network.inputs])
        if columns[(lane := lanes[own.column]).column].exact
        and inner.columns[own.column].exact
        and not any(step.discrete for step in lane.steps)
    }
    curved = tuple(index for index, lane in varying.items() if index in before or Curve in map(type, lane.steps))
    uses = Counter(lane.column for lane in varying.values())
    for position in (varying[index].column for index in curved):
        if uses[position] > 1:
            what = f"A linear model or network that takes {columns[position].name!r} through a curve and in another way"
            raise unsupported(what, "Keep one of the two, or bin the other.")
    if isinstance(inner.score, Curved):
        return replace(inner.score, curved=curved)
    return Curved(inner.score, curved) if curved else inner.score


def _below(position: int, column: Column, lanes: Sequence[Lane]) -> list[Unread]:
    """Numbers that are accepted below some that are not, as where a logarithm gives NaN below minus infinity."""
    lows = cell_ends(column.cuts)[0]
    lows = lows[lows < column.low]
    if column.kind != "number" or not _accepted(lanes, lows).any():
        return []
    edge = math.nextafter(column.low, -math.inf)
    why = (
        f"This pipeline refuses the value {edge:g} of {{column}}, but takes those below for missing. "
        f"Rule them out with a constraint such as '{{column}} > {edge:g} or {{column}} is missing'."
    )
    return [Unread(position, Interval(-math.inf, edge), why)]


def _keys(names: Sequence[str] | None, count: int, data: Table | None) -> Sequence[str]:
    """What the data calls each raw column, if it has it."""
    return names or (list(data.columns) if data is not None and len(data.columns) == count else [""] * count)


def _finer_than_single(cuts: Floats) -> bool:
    """Whether some cut parts numbers that are the same float32."""
    return bool((single(cuts) == single(np.nextafter(cuts, math.inf)))[np.abs(cuts) > 1e-30].any())


def _entry(column: Column) -> Step:
    """What the classifier asks of one of its own columns."""
    if column.kind == "category":
        return Listed(column.categories, column.unknown, column.missing)
    return Numeric(column.missing, column.low, column.high, column.cuts[~np.isnan(column.cuts)])


def _raw_column(name: str, demands: Sequence[Lane]) -> Column:
    """What the pipeline as a whole says of a raw column."""
    kinds = set(map(_first_need, demands))
    lists = [kind for kind in kinds if isinstance(kind, Listed)]
    if not demands:
        return Column(name, "any")
    if lists and (len(lists) == len(kinds - {None}) or not all(kind.unknown for kind in lists)):
        return _category(name, demands)
    return _number(name, demands)


def _first_need(lane: Lane) -> Step | None:
    """The first step to need numbers or categories of the raw value. After an indicator, none sees that value."""
    for step in takewhile(lambda step: not step.discrete, lane.steps):
        if isinstance(step, Listed | Numeric):
            return step
    return None


def _accepted(lanes: Sequence[Lane], values: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(np.all([lane.accepts(values) for lane in lanes], axis=0))


def _category(name: str, lanes: Sequence[Lane]) -> Column:
    named: dict[Hashable, None] = {}
    for step in sorted(leading_steps(lanes), key=lambda step: isinstance(step, Fill)):
        if isinstance(step, Listed):
            named |= dict.fromkeys(step.categories)
        elif isinstance(step, Fill) and not is_missing(step.marker):
            named.setdefault(step.marker)
    choice = Choice(name, tuple(named), other=True, missing=True)
    allowed = np.ones(choice.size, dtype=bool)
    for lane in lanes:
        allowed &= choice.each_cell(lane.accepts, lane.marks)
    *listed, unknown, missing = allowed.tolist()
    categories = tuple(value for value, accepted in zip(named, listed, strict=True) if accepted)
    return Column(name, "category", categories, unknown, missing)


def _number(name: str, lanes: Sequence[Lane]) -> Column:
    cuts = np.unique(np.concatenate([lane.cuts() for lane in lanes]))
    low, high = cell_ends(cuts)
    *numbers, missing = _accepted(lanes, np.append(low, math.nan)).tolist()
    cells = np.flatnonzero(numbers)
    if any(Curve in map(type, lane.steps) for lane in lanes):  # the rest are unread
        cells = np.split(cells, np.flatnonzero(np.diff(cells) > 1) + 1)[-1]
    if not cells.size or cells[-1] - cells[0] >= cells.size:
        raise unsupported(f"A pipeline that refuses some numbers of column {name!r}, between others that it accepts,")
    return Column(name, missing=missing, low=float(low[cells[0]]), high=float(high[cells[-1]]), cuts=cuts)


def _derived(transformers: Sequence[Any], lanes: Sequence[Lane]) -> list[tuple[str, int]]:
    names = None
    try:
        for transformer in transformers:
            names = transformer.get_feature_names_out(names)
    except (AttributeError, ValueError):  # such as an identity function, which names nothing
        names = None
    return [
        (str(name), lane.column)
        for name, lane in zip(default_names(len(lanes)) if names is None else names, lanes, strict=True)
    ]
