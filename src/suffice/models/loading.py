"""Finds the importer for whatever the user hands over. No library is imported until it is needed."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from suffice.errors import ModelError
from suffice.models import (
    binarised,
    catboost_models,
    files,
    learned,
    lightgbm_models,
    pipelines,
    rules,
    sklearn_boosting,
    sklearn_networks,
    sklearn_trees,
    torch_networks,
    wrappers,
    xgboost_models,
)
from suffice.models.model import Model, Options, check_categories, check_size, unsupported
from suffice.tables.values import is_missing

_LIBRARIES = {
    "xgboost": xgboost_models.from_object,
    "lightgbm": lightgbm_models.from_object,
    "catboost": catboost_models.from_object,
    "torch": torch_networks.read,
}


def load(model: Any, options: Options) -> Model:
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
    if isinstance(model, Model):
        return model
    if isinstance(model, rules.Rules):
        return learned.read(model, options)
    if isinstance(model, binarised.BinarisedNetwork):
        return binarised.read(model, options)
    if hasattr(type(model), "to_rules"):  # a learned set, list or tree
        return learned.read(model.to_rules(), options)
    if isinstance(model, type):
        raise ModelError(f"{model.__name__} is a class. Pass a fitted instance of it.")
    libraries = {base.__module__.partition(".")[0] for base in type(model).__mro__}
    for library, read in _LIBRARIES.items():
        if library in libraries:
            return read(model, options)
    if "sklearn" in libraries:
        from sklearn.base import RegressorMixin

        if isinstance(model, RegressorMixin):
            raise ModelError(f"{type(model).__name__} is a regression model, so it has no classes to explain.")
        if wrappers.is_wrapper(model):
            return pipelines.read(model, options, _load_object)
        for importer in (sklearn_trees, sklearn_boosting, sklearn_networks):
            if importer.supports(model):
                found: Model = importer.read(model, options)
                return found
    kind = type(model)
    if any(base.__name__ == kind.__name__ for base in kind.__mro__[1:]):  # such as imbalanced-learn's Pipeline
        raise unsupported(f"{kind.__module__}.{kind.__name__}")
    raise unsupported(kind.__name__)
