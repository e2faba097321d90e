"""InterpretML's explainable boosting. Each term is a table over one or more columns, and becomes one tree."""

import copy
import math
from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import counted
from suffice.importers.estimators import Estimator, as_objects, as_zeros, check_fitted, is_from
from suffice.importers.links import decision_on_margins
from suffice.importers.options import Options, check_threshold
from suffice.models.limits import unsupported
from suffice.models.model import Input, Model
from suffice.models.trees import Trees, join, tree_of_table
from suffice.space import Column
from suffice.space.features import Floats
from suffice.tables.table import Table, default_names
from suffice.tables.values import is_missing, parse_number


def supports(model: Any) -> bool:
    return is_from(model, "interpret.glassbox", "ExplainableBoostingClassifier")


def read(model: Any, options: Options) -> Model:
    check_fitted(model)
    if len(model.classes_) < 2 or model.link_ not in ("logit", "mlogit"):
        raise unsupported(f"An ExplainableBoostingClassifier with the link {model.link_!r}")
    check_threshold(options, len(model.classes_))
    model, stored = copy.deepcopy(model), list(map(str, model.feature_names_in_))
    names = None if stored == [f"feature_{position:04}" for position in range(len(stored))] else stored
    base = np.ravel(model.intercept_).tolist()
    places: dict[tuple[int, int], int] = {}  # the input for each column and level of binning
    trees = []
    for features, table in zip(model.term_features_, model.term_scores_, strict=True):
        keys = [(at, min(len(features), len(model.bins_[at])) - 1) for at in features]
        own = [places.setdefault(key, len(places)) for key in keys]
        trees.append(tree_of_table(table.reshape(*table.shape[: len(own)], -1), own))
    nodes, roots = join(trees, len(places))
    columns = [Column(name, "any") for name in names or default_names(len(stored))]
    converters: dict[int, Any] = dict.fromkeys(range(len(stored)), as_zeros)
    inputs = []
    for at, level in places:
        name, levels = columns[at].name, model.bins_[at]
        if isinstance(levels[0], Mapping):
            values = _values(
                sorted({key for own in levels for key in own}), at if names is None else name, options.data
            )
            columns[at] = Column(name, "category", tuple(values.values()), unknown=True)
            codes = {values[key]: code for key, code in levels[level].items()}
            inputs.append(Input(at, partial(_category_bins, codes)))
            converters[at] = partial(as_objects, math.nan)
        else:
            columns[at] = Column(name, cuts=np.nextafter(np.unique(np.concatenate(levels)), -math.inf))
            inputs.append(Input(at, partial(_number_bins, levels[level])))
            converters.pop(at, None)
    library = Estimator(model, names, options.cut, converters)
    return Model(
        title=f"ExplainableBoostingClassifier, {counted(len(trees), 'term')}",
        columns=columns,
        named=names is not None,
        classes=tuple(model.classes_.tolist()),
        converters=converters,
        inputs=inputs,
        score=Trees(nodes, roots, np.zeros(len(roots), dtype=np.intp), base),
        decision=decision_on_margins(len(base), options.cut),
        library=library.library(library.margins),
    )


def _values(keys: list[str], name: str | int, data: Table | None) -> dict[str, Hashable]:
    """The model keeps categories as text. They stand for numbers if they all read so, unless the data has text."""
    numbers = [parse_number(key) for key in keys]
    given: list[Any] = []
    if data is not None:
        name = name if isinstance(name, str) else next(iter(list(data.columns)[name:]), "")
        given = [*data.columns.get(name, np.empty(0)).tolist(), *data.categories.get(name, ())]
    values = [int(number) if number is not None and number % 1 == 0 else number for number in numbers]
    if list(map(str, values)) != keys or None in values or any(isinstance(value, str) for value in given):
        return {key: key for key in keys}
    return dict(zip(keys, values, strict=True))


def _number_bins(cuts: Floats, raw: NDArray[Any]) -> Floats:
    values = raw.astype(np.float64)
    return np.where(np.isnan(values), 0.0, 1.0 + np.searchsorted(cuts, values, side="right"))


def _category_bins(codes: Mapping[Hashable, int], raw: NDArray[Any]) -> Floats:
    unknown = max(codes.values(), default=0) + 1
    return np.array([0 if is_missing(value) else codes.get(value, unknown) for value in raw.tolist()], dtype=float)
