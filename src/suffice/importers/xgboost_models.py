"""XGBoost classifiers: the estimator, the Booster and their saved files."""

import copy
import json
import math
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError, counted, first_line
from suffice.importers import xgboost_format as saved
from suffice.importers.estimators import Estimator, Prepared, as_category, is_stock
from suffice.importers.links import cut_on_sum
from suffice.importers.options import NoRegressor, Options, Threshold, Uncut, check_threshold
from suffice.importers.refusals import imported
from suffice.models.floats import last_at_most, last_below, single
from suffice.models.limits import unsupported
from suffice.models.model import Argmax, Cut, Figure, Input, Model
from suffice.models.trees import Nodes, Trees, category_codes
from suffice.space import Column
from suffice.space.features import Floats, Style
from suffice.tables.table import Columns, default_names
from suffice.tables.values import each_once, is_missing

_STYLES: dict[str, Style] = {"int": "whole", "i": "flag"}


def from_saved(raw: bytes, document: dict[str, Any], options: Options) -> Model:
    """A saved model, which predicts as the class that saved it does."""
    learner = document["learner"]
    if options.regression and learner["objective"]["name"] in saved.OBJECTIVES:
        raise NoRegressor
    saved.check(saved.as_sum(learner) if options.regression else learner)
    xgboost = imported("xgboost", "a saved XGBoost model")
    saver = json.loads(learner.get("attributes", {}).get("scikit_learn", "{}"))
    if options.regression and saver.get("_estimator_type") == "classifier":
        raise NoRegressor
    if not options.regression and saver.get("_estimator_type", "classifier") != "classifier":
        raise ModelError(f"This file holds an XGBoost {saver['_estimator_type']}, not a classifier.")
    with warnings.catch_warnings(action="ignore"):
        booster = xgboost.Booster(model_file=bytearray(raw))
    trusted = list(document.get("version", ())) >= [3, 4]
    best = _best_rounds(booster)
    if not saver and options.rounds is None and best not in (None, booster.num_boosted_rounds()):
        raise ModelError(
            f"This Booster stopped early. Loaded as an XGBClassifier it uses its best {best} rounds, and as a Booster "
            f"all {booster.num_boosted_rounds()}. Pass it loaded as you deploy it, or give --rounds best or all."
        )
    stored = saver.get("missing")  # only early releases wrote it, and later ones ignore it
    if options.missing_value is None and isinstance(stored, int | float) and not math.isnan(stored):
        raise ModelError(
            f"This model was fitted with missing={stored}, which XGBoost no longer restores from a file. "
            f"Say how it is deployed with missing_value= (--missing-value): {stored} or nan."
        )
    rounds = options.rounds or ("best" if saver else "all")
    return _read(booster, None, best if rounds == "best" else None, trusted, options)


def from_object(model: Any, options: Options) -> Model:
    import xgboost

    trusted = _release() >= [3, 4]
    if isinstance(model, xgboost.Booster):
        try:
            return _read(model.copy(), None, None, trusted, options)
        except xgboost.core.XGBoostError as error:
            raise ModelError(f"This Booster is not trained, or cannot be read: {first_line(error)}") from error
    if options.regression and isinstance(model, xgboost.XGBClassifier):
        raise NoRegressor
    family = xgboost.XGBRegressor if options.regression else xgboost.XGBClassifier
    if not isinstance(model, family):
        raise (Uncut if isinstance(model, xgboost.XGBRegressor) else ModelError)(
            f"{type(model).__name__} is not a classifier. Regression and ranking models have no classes to explain."
        )
    if not is_stock(model, family):
        raise unsupported(f"{type(model).__name__}, which has a predict of its own,")
    if not model.__sklearn_is_fitted__():
        raise ModelError(f"This {type(model).__name__} is not fitted. Call fit first.")
    estimator = copy.copy(model)  # so that fitting the user's object again leaves this one alone
    estimator._Booster = model.get_booster().copy()
    return _read(estimator._Booster, estimator, _best_rounds(estimator._Booster), trusted, options)


def _best_rounds(booster: Any) -> int | None:
    best = booster.attr("best_iteration")
    return None if best is None else int(best) + 1


def _read(booster: Any, estimator: Any, rounds: int | None, trusted: bool, options: Options) -> Model:
    document = saved.parse(bytes(booster.save_raw("ubj")))
    if estimator is not None and not options.regression:
        document["learner"] = saved.as_classifier(document["learner"])
    objective, cut = document["learner"]["objective"]["name"], options.cut
    if options.regression and estimator is None and objective in saved.OBJECTIVES:
        raise NoRegressor
    learner = saved.as_sum(document["learner"]) if options.regression else document["learner"]
    nodes, roots, outputs = saved.read_trees(learner, rounds)
    classes = saved.class_count(learner)
    if not options.regression:
        check_threshold(options, classes)
        if cut is not None and objective != "binary:logistic":
            raise ModelError(f"A threshold needs the probability of 'binary:logistic', not {objective!r}.")
    absent = math.nan if estimator is None or estimator.missing is None else float(estimator.missing)
    if options.missing_value is not None and not math.isnan(options.missing_value):
        if not math.isnan(absent) and absent != options.missing_value:
            raise ModelError(f"missing_value is {options.missing_value}, but the model has missing={absent:g}.")
        absent = float(options.missing_value)
        if estimator is not None:  # which is our own copy
            estimator.missing = absent
    columns, inputs, dtypes = _columns(learner, nodes, absent, trusted, options)
    converters = {position: partial(as_category, dtype) for position, dtype in dtypes.items()}
    names = booster.feature_names or (default_names(len(columns)) if dtypes else None)
    classifier = estimator or _XGBoostClassifier(booster, rounds, objective, range(classes), absent)
    library = Estimator(classifier, names, options.cut, converters, options.sparse)
    base = _base_margin(document)
    if (weights := saved.tree_weights(learner)).size:
        nodes = _weighted(nodes, roots, weights, np.array(base)[outputs])
    return Model(
        title=f"XGBoost, {counted(len(roots), 'tree')}",
        columns=columns,
        named=bool(booster.feature_names),
        classes=tuple(range(classes)),
        inputs=inputs,
        score=Trees(nodes, roots, outputs, base, single=True),
        decision=_decision(objective, cut),
        link=saved.LINKS[objective] if options.regression else None,
        converters=converters,
        absent="zero is missing" if options.sparse else "missing",
        missing_value=absent,
        library=replace(
            library.library(partial(library.margins, verb="predict", output_margin=True)),
            figure=partial(_figure, library, inputs),
        ),
    )


def _figure(library: Estimator, inputs: Sequence[Input], columns: Columns, label: int) -> Figure | None:
    """From an array of the trees' own inputs, as XGBoost takes ten times as long over a frame of one row."""
    row = np.concatenate([own.encode(columns[own.column]) for own in inputs])[None]
    return replace(library, settings={"validate_features": False}).figure(Prepared(row), label)


def _base_margin(document: dict[str, Any]) -> list[float]:
    """The starting scores, as the library gives them for one empty tree: how it derives them varies by release."""
    import xgboost

    learner = document["learner"]
    count = learner["learner_model_param"]["num_feature"]
    leaf: dict[str, Any] = {part: [0.0] for part in ("base_weights", "loss_changes", "split_conditions", "sum_hessian")}
    leaf |= {
        "left_children": [-1],
        "right_children": [-1],
        "parents": [2**31 - 1],
        "split_indices": [0],
        "default_left": [0],
    }
    leaf |= {
        "id": 0,
        "tree_param": {"num_deleted": "0", "num_feature": count, "num_nodes": "1", "size_leaf_vector": "1"},
    }
    shape = {"num_trees": "1", "num_parallel_tree": "1"}
    model = {"gbtree_model_param": shape, "trees": [leaf], "tree_info": [0], "iteration_indptr": [0, 1]}
    bare = {part: learner[part] for part in ("learner_model_param", "objective")}
    bare |= {"attributes": {}, "gradient_booster": {"name": "gbtree", "model": model}}
    text = json.dumps({"learner": bare, "version": [int(part) for part in document["version"]]})
    row = np.zeros((1, int(count)))
    margin = xgboost.Booster(model_file=bytearray(text.encode())).inplace_predict(row, predict_type="margin")
    return [float(score) for score in np.ravel(margin)]


def _decision(objective: str, cut: Threshold | None) -> Argmax | Cut:
    if cut is not None and cut.output:
        return cut_on_sum(cut, saved.LINKS[objective], single=True)
    if objective.startswith("multi"):
        return Argmax(1e-6 if objective == "multi:softprob" else 0.0)
    if objective != "binary:logistic":
        return Cut(0.5 if objective == "binary:logitraw" else 0.0)
    return Cut(*(cut or Threshold(0.5)).margin(single=True))


def _weighted(nodes: Nodes, roots: NDArray[np.intp], weights: NDArray[np.float32], starts: Floats) -> Nodes:
    """The leaves under dart. Before 3.4, each is added to the starting score and taken from it again."""
    sizes = np.diff(roots, append=len(nodes.input))
    start = np.repeat(single(starts), sizes) * (_release() < [3, 4])
    leaves = ((single(nodes.values[:, 0]) + start) - start) * np.repeat(weights[: len(roots)], sizes)
    return replace(nodes, values=leaves.astype(np.float64)[:, None])


def _release() -> list[int]:
    import xgboost

    return [int(part) for part in xgboost.__version__.split(".")[:2]]


def _columns(
    learner: dict[str, Any], nodes: Nodes, absent: float, trusted: bool, options: Options
) -> tuple[list[Column], list[Input], dict[int, Any]]:
    """Each column, how the trees see it, and the pandas dtype of those whose categories have names."""
    count = int(learner["learner_model_param"]["num_feature"])
    names = list(learner.get("feature_names") or ())
    types = list(learner.get("feature_types") or [""] * count)
    stored = saved.stored_categories(learner)
    noted = json.loads(learner.get("attributes", {}).get("categories", "{}"))  # before 3.1, XGBoost keeps none itself
    absent_cuts = np.concatenate([last_below(marker := single([absent]).astype(float)), last_at_most(marker)])
    listed: dict[int, list[Floats]] = {}
    for node, (codes, _) in nodes.sets.items():
        listed.setdefault(int(nodes.input[node]), []).append(codes)
    columns, inputs, dtypes = [], [], {}
    thresholds = nodes.thresholds(count)
    for position, name in enumerate(names or default_names(count)):
        if types[position] == "c" and (stored or names):
            import pandas as pd

            entry = stored[position] if stored else None
            categories = (entry is None and noted.get(name)) or _categories(name, entry, trusted, options)
            numbers = entry is not None and "offsets" not in entry
            dtypes[position] = pd.CategoricalDtype(entry["values"] if entry and numbers else list(categories))
            columns.append(Column(name, "category", tuple(categories), coded=True))
            inputs.append(Input(position, partial(_category_codes, categories, absent)))
            continue
        cuts = [thresholds[position], absent_cuts]
        if options.sparse and (thresholds[position].size or position in listed):
            cuts.append(np.array([-math.ulp(0.0), 0.0]))
        if position in listed:  # the column holds category codes
            if thresholds[position].size:
                raise ModelError(f"The model splits column {name!r} both as a number and as a category.")
            codes = np.unique(np.concatenate(listed[position]))
            cuts += [last_below(codes), last_below(codes + 1)]
        style = "whole" if position in listed else _STYLES.get(types[position], "decimal")
        columns.append(Column(name, cuts=np.concatenate(cuts), style=style))
        inputs.append(Input(position, partial(_numbers, position in listed, absent, options.sparse)))
    return columns, inputs, dtypes


def _categories(name: str, entry: dict[str, Any] | None, trusted: bool, options: Options) -> Sequence[Hashable]:
    data = options.data
    offered = None if data is None else data.categories.get(name)
    if entry is None:
        if offered is None:
            raise ModelError(
                f"This model does not store the categories of column {name!r}. "
                "Pass data= with that column in the category dtype that it was fitted with."
            )
        return offered
    if offered is None and data is not None and name in data.columns:
        offered = tuple(sorted({str(value) for value in each_once(data.columns[name]) if not is_missing(value)}))
    categories = saved.category_names(entry, offered or (), trusted)
    if categories is None:
        raise ModelError(
            f"XGBoost before 3.4 garbles category names that are not ASCII, as in column {name!r}. "
            "Pass the training frame as data, or fit with a newer XGBoost."
        )
    return categories


def _numbers(codes: bool, absent: float, sparse: bool, raw: NDArray[Any]) -> Floats:
    values = raw.astype(np.float64)
    rounded = single(values)
    missing = (rounded == single(absent)) | (sparse & (values == 0))  # a sparse matrix leaves its zeros out
    return np.where(missing, np.nan, np.floor(rounded) if codes else values)


def _category_codes(categories: Sequence[Hashable], absent: float, raw: NDArray[Any]) -> Floats:
    return _numbers(True, absent, False, category_codes(categories, raw))


@dataclass(frozen=True)
class _XGBoostClassifier:
    """A Booster has no classes, so it gets those that the estimator would give."""

    booster: Any
    rounds: int | None
    objective: str
    classes_: Sequence[int]
    missing: float

    def predict_proba(self, frame: Any, **settings: bool) -> Any:
        shares = self._run(frame, "value", **settings)
        return shares if shares.ndim == 2 else np.column_stack([1 - shares, shares])

    def predict(self, frame: Any, output_margin: bool = False, **settings: bool) -> Any:
        output = self._run(frame, "margin" if output_margin else "value", **settings)
        if output_margin:
            return output
        if output.ndim == 2:
            return output[:, 1] > 0.5 if output.shape[1] == 2 else output.argmax(axis=1)
        return output > 0.5 if self.objective.startswith("binary") else output

    def _run(self, frame: Any, kind: str, **settings: bool) -> Any:
        return self.booster.inplace_predict(
            frame, iteration_range=(0, self.rounds or 0), predict_type=kind, missing=self.missing, **settings
        )
