"""scikit-learn's fitted transformers, read as lanes of steps."""

import copy
import math
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from suffice.importers import curves, projections, tabulated
from suffice.importers.estimators import check_fitted, is_from, is_stock, names_of, pipeline_steps, quietly
from suffice.importers.formulas import Design
from suffice.importers.lanes import Block, Lane
from suffice.importers.refusals import named, refusal
from suffice.importers.steps import (
    Bins,
    Clip,
    Curve,
    Fill,
    Listed,
    Lookup,
    Marked,
    Numeric,
    Operation,
    Single,
    SparseProduct,
    Step,
)
from suffice.models.floats import single
from suffice.models.limits import check_categories, unsupported
from suffice.space import Choice
from suffice.tables.values import is_missing, plain

_MAX = sys.float_info.max


class Tracer:
    """Follows raw columns through transformers."""

    def __init__(self, shared: Collection[int] = ()) -> None:
        self._shared = shared  # the raw columns that the user holds in float32, which a step may be given uncopied
        #: Lanes whose last step may refuse a value. It does so even if a later selector drops the column.
        self.demands: list[Lane] = []
        self.imputed: dict[int, str] = {}  # the raw columns that are read only where present, and the imputer to blame
        self._in_place = False  # whether some step has been told to make no copy

    def trace(self, transformer: Any, block: Block) -> Block:
        from sklearn import compose, feature_selection, impute, pipeline, preprocessing
        from sklearn.frozen import FrozenEstimator

        if transformer is None or transformer == "passthrough":
            return block
        if transformer == "drop" or not block.lanes:
            return Block([])
        if isinstance(transformer, FrozenEstimator):
            return self.trace(transformer.estimator, block)
        if (steps := pipeline_steps(transformer)) is not None:
            for step in steps:
                block = self.trace(step, block)
            return block
        self._in_place |= getattr(transformer, "copy", True) is False
        function = is_stock(transformer, preprocessing.FunctionTransformer)
        if block.mix is not None and not is_stock(transformer, pipeline.FeatureUnion):
            return block if function and transformer.func is None else projections.then(block, transformer)
        if projections.is_projection(transformer):
            lanes = [self.demand(lane, Numeric(False, -_MAX, _MAX)) for lane in block.lanes]
            return projections.then(block._replace(lanes=lanes), transformer)
        if function:
            return self._function(transformer, block)
        if isinstance(transformer, Design):
            return transformer.trace(block, self.demand)
        if (table := tabulated.reader_of(transformer)) is not None:
            with quietly():
                return table(transformer, block, self.demand)
        readers: dict[type, Callable[[Any, Block], Block]] = {
            compose.ColumnTransformer: self._columns,
            pipeline.FeatureUnion: self._union,
            preprocessing.OneHotEncoder: self._encoder,
            preprocessing.OrdinalEncoder: self._encoder,
            preprocessing.TargetEncoder: self._encoder,
            impute.SimpleImputer: self._imputer,
            impute.KNNImputer: self._idle_imputer,
            impute.MissingIndicator: self._indicator,
            preprocessing.StandardScaler: self._scaler,
            preprocessing.MinMaxScaler: self._scaler,
            preprocessing.RobustScaler: self._scaler,
            preprocessing.MaxAbsScaler: self._scaler,
            preprocessing.PowerTransformer: self._power,
            preprocessing.QuantileTransformer: self._quantiles,
            preprocessing.KBinsDiscretizer: self._bins,
            preprocessing.Binarizer: self._binarizer,
            feature_selection.RFE: self._selector,
            feature_selection.SelectorMixin: self._selector,
        }
        if is_from(transformer, "sklearn.impute._iterative", "IterativeImputer"):
            readers[type(transformer)] = self._idle_imputer
        for family, reader in readers.items():
            if is_stock(transformer, family):
                check_fitted(transformer)
                with quietly():
                    found = reader(transformer, block)
                if _gives_frames(transformer):
                    return found._replace(names=list(map(str, transformer.get_feature_names_out())))
                return _as_array(found) if found.lanes else found
        raise refusal(transformer, "transformer")

    def demand(self, lane: Lane, step: Step) -> Lane:
        self.demands.append(lane.then(step))
        return self.demands[-1]

    def _numeric(self, transformer: Any, block: Block) -> Block:
        missing = _accepts(transformer, math.nan, block)
        step = Numeric(missing) if _accepts(transformer, math.inf, block) else Numeric(missing, -_MAX, _MAX)
        return Block([self.demand(lane, step) for lane in block.lanes], block.sparse)

    def _columns(self, transformer: Any, block: Block) -> Block:
        positions = transformer._transformer_to_input_indices
        parts = []
        for name, member, _ in transformer.transformers_:
            names = block.names and [block.names[at] for at in positions[name]]
            parts.append((member, Block([block.lanes[at] for at in positions[name]], block.sparse, names)))
        return self._side_by_side(transformer, parts)._replace(sparse=bool(transformer.sparse_output_))

    def _union(self, transformer: Any, block: Block) -> Block:
        return self._side_by_side(transformer, [(member, block) for _, member in transformer.transformer_list])

    def _side_by_side(self, transformer: Any, parts: Sequence[tuple[Any, Block]]) -> Block:
        if transformer.transformer_weights:
            raise unsupported(f"A {type(transformer).__name__} with transformer_weights", "Fit it without them.")
        blocks = [self.trace(member, block) for member, block in parts]
        lanes = [lane for block in blocks for lane in block.lanes]
        return Block(lanes, any(block.sparse for block in blocks), mix=projections.joined(blocks))

    def _encoder(self, encoder: Any, block: Block) -> Block:
        """The encoder's own output for each category, an unknown value and the missing one is the table."""
        import pandas as pd
        from scipy import sparse

        unknown = getattr(encoder, "handle_unknown", "ignore") != "error"
        listed, probes = [], []
        for lane, values in zip(block.lanes, encoder.categories_, strict=True):
            known = tuple(plain(value) for value in values.tolist() if not is_missing(value))
            markers = tuple(value for value in values.tolist() if is_missing(value))
            if values.dtype.kind in "mM" or len(markers) > 1:
                raise unsupported(f"A {type(encoder).__name__} fitted on dates, or on both None and NaN in one column,")
            check_categories(known)
            blank = lane.blank if values.dtype == object else math.nan
            missing = unknown or any((marker is None) == (blank is None) for marker in markers)
            listed.append(Listed(known, unknown, missing, markers, values.dtype == object))
            stand_in = (*known, *markers)[0]  # for a value that the encoder refuses
            other = Choice("", known, True, True).stranger if known else 0
            probes.append([other if unknown else stand_in, blank if missing else stand_in, *known])
        rows = max(map(len, probes))
        series = [
            pd.Series(probe + probe[:1] * (rows - len(probe)), dtype=float if values.dtype.kind in "biuf" else object)
            for probe, values in zip(probes, encoder.categories_, strict=True)
        ]
        output = encoder.transform(
            pd.DataFrame(dict(zip(names_of(encoder) or range(len(series)), series, strict=True)))
        )
        table = sparse.csc_array(output if sparse.issparse(output) else np.asarray(output))
        widths = getattr(encoder, "_n_features_outs", [table.shape[1] // len(listed)] * len(listed))
        lanes = [self.demand(lane, step) for lane, step in zip(block.lanes, listed, strict=True)]
        found = []
        for position, source in enumerate(np.repeat(np.arange(len(lanes)), widths)):
            stored, known = slice(*table.indptr[position : position + 2]), listed[source].categories
            column = np.zeros(rows, dtype=table.dtype)
            column[table.indices[stored]] = table.data[stored]
            (other, absent), codes = column[:2].tolist(), column[2 : 2 + len(known)]
            lookup = Lookup({known[at]: codes[at].item() for at in np.flatnonzero(codes != other)}, other, absent)
            found.append(lanes[source].then(lookup, dtype=table.dtype))
        return Block(found, sparse.issparse(output))

    def _imputer(self, imputer: Any, block: Block) -> Block:
        marker = plain(imputer.missing_values)
        if block.sparse:
            raise unsupported("A SimpleImputer on a sparse matrix", "Impute before encoding.")
        dtype = np.dtype(object) if imputer._fit_dtype.kind == "O" else block.floating
        blank = np.full((1, len(block.lanes)), marker if dtype.kind == "O" or not is_missing(marker) else np.nan, dtype)
        if marker is None and dtype.kind != "O":
            raise unsupported("A SimpleImputer of numbers with missing_values=None")
        fills = iter(np.asarray(imputer.transform(blank), dtype=object)[0].tolist())
        text = dtype.kind == "O"
        flagged = set(imputer.indicator_.features_) if imputer.add_indicator else set()
        kept, flags = [], []
        for position, (lane, statistic) in enumerate(zip(block.lanes, imputer.statistics_, strict=True)):
            stays = imputer.keep_empty_features or statistic == statistic
            fill = plain(next(fills)) if stays else 0
            # Among text, an imputer of NaN leaves None alone, and the reverse.
            blind = text and (lane.blank is not None if marker is None else lane.blank is None and _is_nan(marker))
            missing = (is_missing(marker) and marker is not None) or (text and lane.blank is None)
            filled = self.demand(lane, Fill(marker, fill, missing, infinite=text, blind=blind))
            if stays:
                kept.append(filled.then(dtype=dtype))
            if position in flagged:
                flags.append(lane.then(Lookup({}, 0.0, 0.0) if blind else Marked(marker), dtype=bool))
        return Block(kept + flags)

    def _idle_imputer(self, imputer: Any, block: Block) -> Block:
        """One that fills a gap from the other columns. It changes nothing in a row without gaps."""
        flags = len(imputer.indicator_.features_) if imputer.add_indicator else 0
        if not _is_nan(imputer.missing_values) or len(imputer.get_feature_names_out()) != len(block.lanes) + flags:
            raise unsupported(f"A {named(imputer)} of anything but NaN, or of an empty column,", "A SimpleImputer is.")
        for lane in block.lanes:
            tables = [[*step.table.values(), step.other] for step in lane.steps if isinstance(step, Lookup)]
            if any(np.isnan(table).any() for table in tables) or any(
                isinstance(step, Curve) and step.start > -math.inf for step in lane.steps
            ):
                raise unsupported(f"A {named(imputer)} after a step that makes gaps", "A SimpleImputer is.")
            if is_missing(lane(np.array([math.nan]))[0]):
                self.imputed[lane.column] = named(imputer)
        lanes = [self.demand(lane, Numeric(False, -_MAX, _MAX)).then(dtype=block.floating) for lane in block.lanes]
        flagged = imputer.indicator_.features_ if flags else ()
        return Block(lanes + [lanes[position].then(Marked(math.nan), dtype=bool) for position in flagged])

    def _function(self, transformer: Any, block: Block) -> Block:
        if transformer.validate:
            checker = copy.copy(transformer)
            checker.func = None
            block = self._numeric(checker, block)
        if transformer.func is None:
            return block
        _refuse_sparse(transformer, block)
        if (transformer.func is np.asarray or transformer.func is np.array) and not transformer.kw_args:
            return _as_array(block)
        block = _as_array(block) if transformer.validate else block
        if block.names is None and any(lane.dtype != block.dtype for lane in block.lanes):  # an array, or a frame?
            raise unsupported("A FunctionTransformer on unnamed columns of several types", "Give it only float64.")
        lanes = []
        for at, lane in enumerate(block.lanes):
            copied = not self._in_place and any(isinstance(step, Fill | Operation | Curve) for step in lane.steps)
            step = curves.of_function(
                transformer, at, len(block.lanes), lane.dtype, lane.column in self._shared and not copied
            )
            lanes.append(self.demand(lane, Numeric(True)).then(step, dtype=Block([lane]).floating))
        return Block(lanes, names=block.names)

    def _power(self, transformer: Any, block: Block) -> Block:
        least = math.ulp(0.0) if transformer.method == "box-cox" else -_MAX
        block = block._replace(lanes=[self.demand(lane, Numeric(True, least, _MAX)) for lane in block.lanes])
        block = self._bent(transformer, block, [curves.of_power(transformer, at) for at in range(len(block.lanes))])
        return self._scaler(transformer._scaler, block) if transformer.standardize else block

    def _quantiles(self, transformer: Any, block: Block) -> Block:
        steps = [curves.of_quantiles(transformer, at) for at in range(len(block.lanes))]
        return self._bent(transformer, self._numeric(transformer, block), steps)

    def _bent(self, transformer: Any, block: Block, steps: Sequence[Sequence[Curve]]) -> Block:
        _refuse_sparse(transformer, block)
        typed = [[replace(curve, single=block.floating == np.float32) for curve in own] for own in steps]
        pairs = zip(block.lanes, typed, strict=True)
        return Block([self.demand(lane, Numeric(True)).then(*own, dtype=block.floating) for lane, own in pairs])

    def _indicator(self, indicator: Any, block: Block) -> Block:
        marker = plain(indicator.missing_values)
        if block.sparse or indicator.sparse is True or not _is_nan(marker):
            raise unsupported("A MissingIndicator of a sparse matrix, or of anything but NaN,")
        for position, lane in enumerate(block.lanes):
            missing = position in indicator.features_ or not indicator.error_on_new
            self.demand(lane, Fill(marker, math.nan, missing, infinite=False))
        return Block([block.lanes[position].then(Marked(marker), dtype=bool) for position in indicator.features_])

    def _scaler(self, scaler: Any, block: Block) -> Block:
        import sklearn

        rounded = block.floating == np.float32
        operations: list[tuple[np.ufunc, Any]]
        if hasattr(scaler, "min_"):
            operations = [(np.multiply, scaler.scale_), (np.add, scaler.min_)]
        elif hasattr(scaler, "with_mean"):
            operations = [(np.subtract, scaler.mean_ if scaler.with_mean else None), (np.divide, scaler.scale_)]
            if rounded and not block.sparse and not sklearn.__version__.startswith(("1.6.", "1.7.")):
                operations = [(apply, single(values)) for apply, values in operations if values is not None]
        else:
            operations = [(np.subtract, getattr(scaler, "center_", None)), (np.divide, scaler.scale_)]
        ends = np.array(getattr(scaler, "feature_range", (-1, 1)), dtype=block.floating).tolist()
        lanes = []
        for position, lane in enumerate(self._numeric(scaler, block).lanes):
            steps: list[Step] = []
            for apply, values in operations:
                if values is None:
                    continue
                if not np.isfinite(values[position]):
                    raise unsupported(f"A {type(scaler).__name__} fitted on a column with no values")
                if block.sparse:
                    steps.append(SparseProduct(float(1 / values[position]), rounded))
                else:
                    steps += [Operation(apply, float(values[position])), *[Single()] * rounded]
            lanes.append(lane.then(*steps, *[Clip(*ends)] * getattr(scaler, "clip", False), dtype=block.floating))
        return Block(lanes, block.sparse)

    def _bins(self, discretizer: Any, block: Block) -> Block:
        dtype = np.dtype(discretizer.dtype or block.floating)
        if dtype == np.float32:
            block = Block([lane.then(Single()) for lane in block.lanes])
        lanes = []
        for lane, edges in zip(self._numeric(discretizer, block).lanes, discretizer.bin_edges_, strict=True):
            binned = lane.then(Bins(np.nextafter(edges[1:-1].astype(np.float64), -math.inf)), dtype=dtype)
            indicators = [binned.then(Marked(number)) for number in range(len(edges) - 1)]
            lanes += [binned] if discretizer.encode == "ordinal" else indicators
        return Block(lanes, discretizer.encode == "onehot")

    def _binarizer(self, binarizer: Any, block: Block) -> Block:
        threshold = np.array([binarizer.threshold], dtype=np.result_type(block.floating, binarizer.threshold))
        step = Bins(threshold.astype(np.float64))
        return Block([lane.then(step) for lane in self._numeric(binarizer, block).lanes], block.sparse)

    def _selector(self, selector: Any, block: Block) -> Block:
        lanes = self._numeric(selector, block).lanes
        return block._replace(lanes=[lanes[position] for position in selector.get_support(indices=True)])


def _refuse_sparse(transformer: Any, block: Block) -> None:
    if block.sparse:
        raise unsupported(
            f"A {named(transformer)} on a sparse matrix",
            "Keep the matrix dense, with sparse_threshold=0 or sparse_output=False.",
        )


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _gives_frames(transformer: Any) -> bool:
    import sklearn

    default = sklearn.get_config()["transform_output"]
    return bool(getattr(transformer, "_sklearn_output_config", {}).get("transform", default) != "default")


def _as_array(block: Block) -> Block:
    dtype = block.dtype
    return Block([lane.then(dtype=dtype) for lane in block.lanes], block.sparse, mix=block.mix)


def _accepts(transformer: Any, value: float, block: Block) -> bool:
    import pandas as pd
    from scipy import sparse

    row = np.full((1, len(block.lanes)), value)
    names = names_of(transformer)
    try:
        transformer.transform(
            sparse.csr_array(row) if block.sparse else pd.DataFrame(row, columns=names) if names else row
        )
    except ValueError:
        return False
    return True
