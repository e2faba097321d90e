"""LightGBM classifiers: the estimator, the Booster and its saved text."""

import copy
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError, counted
from suffice.importers.estimators import Estimator, as_category, check_fitted, is_stock
from suffice.importers.lightgbm_categories import place
from suffice.importers.lightgbm_format import (
    CLASSIFIERS,
    CODE,
    LINKS,
    PLAIN,
    VIEWS,
    ZERO_IS_MISSING,
    Saved,
    bare,
    parse,
)
from suffice.importers.links import cut_on_sum
from suffice.importers.options import NoRegressor, Options, Threshold, Uncut, check_threshold
from suffice.importers.refusals import imported
from suffice.models.limits import unsupported
from suffice.models.model import Argmax, Cut, Input, Model
from suffice.models.trees import Nodes, Trees, category_codes
from suffice.space import Column
from suffice.space.features import Floats
from suffice.tables.table import Columns, Table, default_names

_TINY = float(np.float32(1e-35))  # LightGBM reads anything this near zero as zero


def from_saved(text: str, options: Options) -> Model:
    text = text.replace("\r\n", "\n")
    saved = parse(text)  # LightGBM trusts its files, so they are checked before it sees them
    lightgbm = imported("lightgbm", "a saved LightGBM model")
    try:
        booster = lightgbm.Booster(model_str=bare(text, saved))
    except lightgbm.basic.LightGBMError as error:
        raise ValueError(str(error)) from error
    return _read(saved, booster, None, options)


def from_object(model: Any, options: Options) -> Model:
    import lightgbm

    if is_stock(model, lightgbm.Booster):
        return from_saved(model.model_to_string(), options)
    if options.regression and isinstance(model, lightgbm.LGBMClassifier):
        raise NoRegressor
    regressor = isinstance(model, lightgbm.LGBMRegressor)
    if isinstance(model, lightgbm.LGBMRanker) or (regressor and not options.regression):
        error = Uncut if regressor else ModelError
        raise error(f"{type(model).__name__} is not a classifier, so it has no classes to explain.")
    if not is_stock(model, lightgbm.LGBMClassifier, lightgbm.LGBMRegressor):
        raise unsupported(type(model).__name__)
    check_fitted(model)
    if model.get_params().get("pred_early_stop"):
        raise unsupported("LightGBM with pred_early_stop", "It skips trees, depending on the row.")
    estimator = copy.deepcopy(model)  # so that fitting the user's object again leaves this one alone
    return _read(parse(model.booster_.model_to_string()), estimator.booster_, estimator, options)


def _read(saved: Saved, booster: Any, estimator: Any, options: Options) -> Model:
    header, nodes, roots = saved.header, saved.nodes, saved.roots
    width = int(header["num_class"])
    objective = header["objective"].strip()
    if options.regression and estimator is None and objective.split()[0] in CLASSIFIERS:
        raise NoRegressor
    if options.regression and objective not in LINKS:
        raise unsupported(f"A LightGBM regressor with the objective {objective!r}")
    if not options.regression and objective.split()[0] not in CLASSIFIERS:
        raise Uncut(f"This LightGBM model has the objective {objective!r}, so it is not a classifier.")
    classes = list(range(max(2, width))) if estimator is None or options.regression else estimator.classes_.tolist()
    if len(classes) < 2:
        raise unsupported("A LightGBM model fitted on one class")
    if not options.regression:
        check_threshold(options, len(classes))
    if options.cut is not None and width > 1:
        raise ModelError("A threshold needs LightGBM's objective 'binary', not 'multiclass'.")
    names = _names(header["feature_names"].split(" "), options.data)
    count = int(header["max_feature_idx"]) + 1
    titles = names or ([] if options.data is None else list(options.data.columns)[:count])
    categories, vet = place(saved.categories, saved.declared, header["feature_infos"].split(" "), titles, options)
    converters = dict.fromkeys(categories, partial(as_category, None))
    deployed = estimator or (booster if options.regression else _LightGBMClassifier(booster, classes))
    library = Estimator(deployed, names, options.cut, converters, options.sparse)
    thresholds = nodes.thresholds(len(VIEWS) * count)
    codes: dict[int, list[Floats]] = {}
    for node, (listed, _) in nodes.sets.items():
        codes.setdefault(int(nodes.input[node]) // len(VIEWS), []).append(listed)
    columns, inputs = [], []
    # A model without names is given arrays, whatever form a row has here. A frame's integers stay exact.
    through: Literal["", "arrays", "always"] = "" if categories else "arrays" if names else "always"
    for position, name in enumerate(names or default_names(count)):
        own = categories.get(position)
        inputs += [Input(position, partial(_seen, own, view, options.sparse)) for view in VIEWS]
        plain, zeroed, _ = thresholds[position * len(VIEWS) : (position + 1) * len(VIEWS)]
        if own is not None:
            columns.append(Column(name, "category", tuple(own), unknown=True, coded=True))
        else:
            cuts = _cuts(plain, zeroed, np.concatenate(codes.get(position, [[]])), options.sparse)
            columns.append(Column(name, cuts=cuts, style="whole" if position in codes else "decimal", rounds=through))
    rounds = len(roots) // width if "average_output" in header else 1
    decision: Argmax | Cut = Argmax(rounds * 1e-12 if rounds > 1 else 2**-49)
    slope = float(header["objective"].partition("sigmoid:")[2] or 1)
    if not 0 < slope < math.inf:
        raise ModelError("The model is corrupt: its sigmoid is not a positive number.")
    if options.cut is not None and options.regression:
        decision = cut_on_sum(options.cut, LINKS[objective], divisor=rounds)
    elif width == 1:
        cut = options.cut or Threshold(0.5)
        decision = Cut(*cut.margin(slope / rounds if cut.probability else 1.0))
    elif header["objective"].startswith("multiclassova"):
        decision = Argmax(_flat_top(nodes, roots, width, slope / rounds))
    return Model(
        title=f"LightGBM, {counted(len(roots), 'tree')}",
        columns=columns,
        named=names is not None,
        classes=tuple(classes),
        converters=converters,
        vet=vet,
        inputs=inputs,
        score=Trees(nodes, roots, np.arange(len(roots)) % width, [0.0] * width),
        decision=decision,
        link=LINKS[objective] if options.regression else None,
        library=library.library(partial(library.margins, verb="predict", raw_score=True)),
    )


def _flat_top(nodes: Nodes, roots: NDArray[np.intp], width: int, slope: float) -> float:
    """How far apart two sums can be and yet have one sigmoid. That grows as both near a probability of 1."""
    most, least = (
        slope * pick.reduceat(nodes.values[:, 0], roots).reshape(-1, width).sum(axis=0)
        for pick in (np.maximum, np.minimum)
    )
    if np.sort(most)[-2] > 30 or least.max() < -700:
        what = "LightGBM's objective 'multiclassova', where two classes may both reach a probability of 1 or of 0,"
        raise unsupported(what, "Fit with the objective 'multiclass', or with fewer trees.")
    return 2**-50 * (1024 + math.exp(np.sort(most)[-2])) / slope


def _names(stored: list[str], data: Table | None) -> list[str] | None:
    """LightGBM writes a space in a name as an underscore, so the data's own spelling is taken."""
    if stored == [f"Column_{position}" for position in range(len(stored))]:
        return None
    given = () if data is None else data.columns
    spelt = {name.replace(" ", "_"): name for name in given}
    return [name if name in given else spelt.get(name, name) for name in stored]


def _cuts(plain: Floats, zeroed: Floats, codes: Floats, sparse: bool) -> Floats:
    cuts = np.concatenate([plain, zeroed])
    zero = math.nextafter(-_TINY, -1), _TINY
    if not sparse:
        cuts = np.where(np.abs(cuts) <= _TINY, np.where(cuts < 0, *zero), cuts)
    starts = np.where(codes == 0, -1.0, np.nextafter(codes, -1))  # codes are truncated, so -0.5 is code 0
    return np.concatenate([cuts, zero if zeroed.size else (), starts, np.nextafter(codes + 1, -1)])


def _seen(categories: Sequence[Hashable] | None, view: int, sparse: bool, raw: NDArray[Any]) -> Floats:
    values = raw.astype(np.float64) if categories is None else category_codes(categories, raw)
    if view == CODE:
        return np.trunc(values)
    if view == PLAIN and sparse:
        return values
    return np.where(np.abs(values) <= _TINY, math.nan if view == ZERO_IS_MISSING else 0.0, values)


@dataclass(frozen=True)
class _LightGBMClassifier:
    """A Booster has no classes, so it gets those that the estimator would give."""

    booster: Any
    classes_: Sequence[int]

    def predict_proba(self, frame: Columns) -> Any:
        shares = self.booster.predict(frame)
        return shares if shares.ndim == 2 else np.column_stack([1 - shares, shares])

    def predict(self, frame: Columns, raw_score: bool = False) -> Any:
        return self.booster.predict(frame, raw_score=True) if raw_score else self.predict_proba(frame).argmax(axis=1)
