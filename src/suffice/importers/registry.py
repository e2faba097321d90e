"""Finds the importer for whatever the user hands over. No library is imported until it is needed."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from suffice.errors import ModelError
from suffice.importers import (
    ballots,
    bands,
    blends,
    calibration,
    catboost_models,
    explainable_boosting,
    files,
    lightgbm_models,
    own,
    pipelines,
    sklearn_boosting,
    sklearn_networks,
    sklearn_regressors,
    sklearn_trees,
    statsmodels_models,
    torch_networks,
    tree_votes,
    wrappers,
    xgboost_models,
)
from suffice.importers.options import NoRegressor, Options, Uncut
from suffice.importers.refusals import refusal
from suffice.models.binarised import BinarisedNetwork
from suffice.models.limits import check_categories, check_size, unsupported
from suffice.models.model import Model
from suffice.models.rules import Rules
from suffice.tables.values import is_missing


class Importer(NamedTuple):
    package: str  # that defines the object's class, or one of its bases
    supports: Callable[[Any], bool]
    read: Callable[[Any, Options], Model]


def _always(model: Any) -> bool:
    return True


#: The first that supports an object reads it.
IMPORTERS = (
    Importer("suffice", lambda model: isinstance(model, Model), lambda model, _: model),
    Importer("suffice", lambda model: isinstance(model, Rules), own.read_rules),
    Importer("suffice", lambda model: isinstance(model, BinarisedNetwork), own.read_binarised),
    Importer(
        "suffice", lambda model: hasattr(model, "to_rules"), lambda model, how: own.read_rules(model.to_rules(), how)
    ),
    Importer("xgboost", _always, xgboost_models.from_object),
    Importer("lightgbm", _always, lightgbm_models.from_object),
    Importer("catboost", _always, catboost_models.from_object),
    Importer("torch", _always, torch_networks.read),
    Importer("statsmodels", _always, statsmodels_models.read),
    Importer("interpret", explainable_boosting.supports, explainable_boosting.read),
    Importer("sklearn", calibration.has_one_model, lambda model, how: calibration.read(model, how, _load_object)),
    Importer("sklearn", tree_votes.supports, tree_votes.read),
    Importer("sklearn", ballots.is_ensemble, lambda model, how: blends.read(model, how, _load_object)),
    Importer("sklearn", wrappers.is_wrapper, lambda model, how: pipelines.read(model, how, _load_object)),
    Importer("sklearn", sklearn_trees.supports, sklearn_trees.read),
    Importer("sklearn", sklearn_boosting.supports, sklearn_boosting.read),
    Importer("sklearn", sklearn_networks.supports, sklearn_networks.read),
)

#: In their place, for a cut on a regressor's output.
REGRESSORS = (
    *(own for own in IMPORTERS if own.package in ("xgboost", "lightgbm", "catboost")),
    *(own for own in IMPORTERS if own.supports is wrappers.is_wrapper),
    Importer("sklearn", sklearn_regressors.supports, sklearn_regressors.read),
)


def load(model: Any, options: Options) -> Model:
    if options.bands is not None:
        if isinstance(model, str | os.PathLike) and Path(model).is_fifo():
            raise ModelError(f"{model} is a pipe, and a model with bands is read once for each cut. Give a file.")
        return bands.read(options, partial(load, model))
    options = replace(options, sparse=options.sparse or (options.data is not None and options.data.sparse is not None))
    saved = isinstance(model, str | os.PathLike)
    loaded = files.read(Path(model), options, _load_object) if saved else _load_object(model, options)
    if not is_missing(options.missing_value) and loaded.missing_value is None:
        raise ModelError(f"missing_value (--missing-value) is for XGBoost alone, and this is {loaded.title}.")
    check_size(len(loaded.columns), len(loaded.classes))
    for column in loaded.columns:
        check_categories(column.categories)
    return loaded


def _load_object(model: Any, options: Options) -> Model:
    if isinstance(model, type):
        raise ModelError(f"{model.__name__} is a class. Pass a fitted instance of it.")
    kind, bases = type(model), type(model).__mro__[1:]
    packages = {base.__module__.partition(".")[0] for base in (kind, *bases)}
    for importer in REGRESSORS if options.regression else IMPORTERS:
        if importer.package in packages and importer.supports(model):
            return importer.read(model, options)
    if any(base.__name__ == "RegressorMixin" for base in bases):
        if options.regression:
            raise unsupported(f"The regressor {kind.__name__}", "The models page lists those that are.")
        raise Uncut(f"{kind.__name__} is a regression model, so it has no classes to explain.")
    raise NoRegressor if options.regression else refusal(model)
