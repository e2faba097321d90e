"""scikit-learn's boosted trees: GradientBoosting, HistGradientBoosting and AdaBoost."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from suffice.errors import ModelError, counted
from suffice.models.library import Estimator, as_numbers, as_objects, check_fitted, is_stock, names_of
from suffice.models.model import Cut, Options, check_threshold, unsupported
from suffice.models.sklearn_trees import read_tree, single_columns
from suffice.models.trees import Arithmetic, Input, Nodes, TreeModel, category_codes, join, listed_bits, tested_inputs
from suffice.space import Column
from suffice.space.features import Floats
from suffice.tables.table import default_names
from suffice.tables.values import is_missing


def supports(model: Any) -> bool:
    from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, HistGradientBoostingClassifier

    return is_stock(model, AdaBoostClassifier, GradientBoostingClassifier, HistGradientBoostingClassifier)


def read(model: Any, options: Options) -> TreeModel:
    check_fitted(model)
    if len(model.classes_) < 2:
        raise unsupported(f"A {type(model).__name__} fitted on one class")
    check_threshold(options, len(model.classes_))
    library = Estimator(copy.deepcopy(model), names_of(model), options.cut)
    if hasattr(model, "_predictors"):
        return _histogram(library)
    return _ada(library) if hasattr(model, "estimator_weights_") else _gradient(library)


def _gradient(library: Estimator) -> TreeModel:
    model = library.model
    if model.init not in (None, "zero"):
        raise unsupported(f"GradientBoosting that starts from a {type(model.init).__name__}")
    trees = [read_tree(member, model.learning_rate * member.tree_.value[:, 0]) for member in model.estimators_.flat]
    base = model._raw_predict_init(np.zeros((1, model.n_features_in_), dtype=np.float32))[0]
    cut = library.cut or Cut(0.0, probability=False)
    scale = 2.0 if cut.probability and model.loss == "exponential" else 1.0
    return _model(library, trees, _arithmetic(base, cut, scale))


def _histogram(library: Estimator) -> TreeModel:
    model, count = library.model, library.model.n_features_in_
    flags = np.zeros(count, dtype=bool) if model.is_categorical_ is None else model.is_categorical_
    order = np.argsort(~flags, kind="stable").tolist()  # the trees see the categorical columns first
    lists = model._preprocessor.named_transformers_["encoder"].categories_ if flags.any() else ()
    known = {
        position: tuple(value for value in values.tolist() if not is_missing(value))
        for position, values in zip(order, lists, strict=False)
    }
    texts = [position for position, values in zip(order, lists, strict=False) if values.dtype.kind not in "biuf"]
    library = replace(library, converters=dict.fromkeys(texts, partial(as_objects, np.nan)))
    trees = [_predictor(predictor) for members in model._predictors for predictor in members]
    found = _model(library, trees, _arithmetic(model._baseline_prediction.ravel(), library.cut, 1.0))
    if any(found.nodes.input[node] >= len(known) for node in found.nodes.sets):
        raise ModelError("The model is corrupt: it splits a number as a category.")
    cuts = dict(zip(order, found.nodes.thresholds(count), strict=True))
    return replace(
        found,
        columns=[
            Column(name, "category", known[at], unknown=True) if at in known else Column(name, cuts=cuts[at])
            for at, name in enumerate(library.names or default_names(count))
        ],
        inputs=[Input(at, partial(category_codes, known[at]) if at in known else as_numbers) for at in order],
        converters=library.converters,
    )


def _predictor(predictor: Any) -> Nodes:
    nodes = predictor.nodes
    splits = nodes["is_leaf"] == 0
    return Nodes(
        tested_inputs(splits, nodes["feature_idx"].astype(np.intp)),
        nodes["left"].astype(np.intp),
        nodes["right"].astype(np.intp),
        nodes["num_threshold"],
        nodes["missing_go_to_left"].astype(bool),
        nodes["value"][:, None],
        {
            int(node): (listed_bits(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]]), True)
            for node in np.flatnonzero(splits & (nodes["is_categorical"] != 0))
        },
    )


def _ada(library: Estimator) -> TreeModel:
    from sklearn.tree import DecisionTreeClassifier

    model, count = library.model, len(library.model.classes_)
    trees = []
    for member, weight in zip(model.estimators_, model.estimator_weights_, strict=False):
        if not is_stock(member, DecisionTreeClassifier):
            raise unsupported(f"AdaBoost over {type(member).__name__}")
        voted = member.classes_[member.tree_.value[:, 0].argmax(axis=1)][:, None] == model.classes_
        trees.append(read_tree(member, np.where(voted, weight, -1 / (count - 1) * weight)[:, int(count == 2) :]))
    total = float(model.estimator_weights_.sum())
    if count > 2:  # the library divides by the total weight, which can merge votes that nearly tie
        arithmetic = Arithmetic([0.0] * count, band=total * 2**-50)
    else:
        arithmetic = _arithmetic(np.zeros(1), library.cut, 2 / total)
    found = _model(library, trees, arithmetic)
    return replace(found, outputs=np.full(len(trees), count == 2, dtype=np.intp), scores=None)


def _arithmetic(base: Floats, cut: Cut | None, scale: float) -> Arithmetic:
    if len(base) > 1:
        return Arithmetic(base.tolist())
    margin, band = (0.0, 0.0) if cut is None else cut.margin(scale)
    return Arithmetic([margin, float(base[0])], band=band)


def _model(library: Estimator, trees: Sequence[Nodes], arithmetic: Arithmetic) -> TreeModel:
    """A model whose trees take the classes in turn, or all add to the second of two."""
    model, classes = library.model, len(arithmetic.base)
    nodes, roots = join(trees, model.n_features_in_)
    return TreeModel(
        title=f"{type(model).__name__}, {counted(len(trees), 'tree')}",
        columns=single_columns(library, nodes, missing=False),
        named=library.names is not None,
        classes=tuple(model.classes_.tolist()),
        predict=library.predict,
        inputs=[Input(position, as_numbers) for position in range(model.n_features_in_)],
        nodes=nodes,
        roots=roots,
        outputs=np.arange(len(trees)) % classes if classes > 2 else np.ones(len(trees), dtype=np.intp),
        arithmetic=arithmetic,
        scores=library.margins,
    )
