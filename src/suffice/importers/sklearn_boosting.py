"""scikit-learn's boosted trees: GradientBoosting, HistGradientBoosting and AdaBoost."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from suffice.errors import ModelError, counted
from suffice.importers.estimators import Estimator, as_numbers, as_objects, check_fitted, is_stock, names_of
from suffice.importers.links import decision_on_margins
from suffice.importers.options import Options, Threshold, check_threshold
from suffice.importers.sklearn_trees import read_tree, single_columns
from suffice.models.limits import unsupported
from suffice.models.model import Argmax, Cut, Input, Model
from suffice.models.trees import Nodes, Trees, category_codes, join, listed_bits, tested_inputs
from suffice.space import Column
from suffice.space.features import Floats
from suffice.tables.table import default_names
from suffice.tables.values import is_missing


def supports(model: Any) -> bool:
    from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, HistGradientBoostingClassifier

    return is_stock(model, AdaBoostClassifier, GradientBoostingClassifier, HistGradientBoostingClassifier)


def read(model: Any, options: Options) -> Model:
    check_fitted(model)
    if len(model.classes_) < 2:
        raise unsupported(f"A {type(model).__name__} fitted on one class")
    check_threshold(options, len(model.classes_))
    library = Estimator(copy.deepcopy(model), names_of(model), options.cut)
    return _ada(library) if hasattr(model, "estimator_weights_") else read_sums(library)


def read_sums(library: Estimator) -> Model:
    """Gradient boosting of either kind."""
    return _histogram(library) if hasattr(library.model, "_predictors") else _gradient(library)


def _gradient(library: Estimator) -> Model:
    model = library.model
    if model.init not in (None, "zero"):
        raise unsupported(f"GradientBoosting that starts from a {type(model.init).__name__}")
    trees = [read_tree(member, model.learning_rate * member.tree_.value[:, 0]) for member in model.estimators_.flat]
    base = model._raw_predict_init(np.zeros((1, model.n_features_in_), dtype=np.float32))[0]
    cut = library.cut or Threshold(0.0, probability=False)
    scale = 2.0 if cut.probability and model.loss == "exponential" else 1.0
    return _model(library, trees, base, decision_on_margins(len(base), cut, scale))


def _histogram(library: Estimator) -> Model:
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
    base = model._baseline_prediction.ravel()
    found = _model(library, trees, base, decision_on_margins(len(base), library.cut))
    assert isinstance(found.score, Trees)
    nodes = found.score.nodes
    if any(nodes.input[node] >= len(known) for node in nodes.sets):
        raise ModelError("The model is corrupt: it splits a number as a category.")
    cuts = dict(zip(order, nodes.thresholds(count), strict=True))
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


def _ada(library: Estimator) -> Model:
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
        return _model(library, trees, np.zeros(count), Argmax(total * 2**-50), voting=True)
    return _model(library, trees, np.zeros(1), decision_on_margins(1, library.cut, 2 / total), voting=True)


def _model(
    library: Estimator, trees: Sequence[Nodes], base: Floats, decision: Argmax | Cut, voting: bool = False
) -> Model:
    """A model whose trees take the outputs in turn, or if `voting` each add to them all."""
    model = library.model
    nodes, roots = join(trees, model.n_features_in_)
    return Model(
        title=f"{type(model).__name__}, {counted(len(trees), 'tree')}",
        columns=single_columns(library, nodes, missing=False),
        named=library.names is not None,
        classes=tuple(model.classes_.tolist()),
        inputs=[Input(position, as_numbers) for position in range(model.n_features_in_)],
        score=Trees(nodes, roots, np.arange(len(trees)) % (1 if voting else len(base)), base.tolist()),
        decision=decision,
        library=library.library(None if voting else library.margins),
    )
