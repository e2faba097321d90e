"""scikit-learn's linear classifiers and its multi-layer perceptron."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from suffice.errors import ModelError
from suffice.importers.estimators import Estimator, check_fitted, dense, is_from, is_stock, names_of
from suffice.importers.networks import network
from suffice.importers.options import Options, Threshold, check_threshold
from suffice.importers.refusals import named, refusal
from suffice.models.limits import unsupported
from suffice.models.model import Model


def supports(model: Any) -> bool:
    from sklearn import linear_model
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.neural_network import MLPClassifier
    from sklearn.svm import SVC, LinearSVC, NuSVC

    names = "LogisticRegression", "SGDClassifier", "Perceptron", "RidgeClassifier", "RidgeClassifierCV"
    families = [getattr(linear_model, name) for name in names]
    return is_stock(
        model, *families, LinearDiscriminantAnalysis, LinearSVC, SVC, NuSVC, OneVsRestClassifier, MLPClassifier
    )


def read(model: Any, options: Options) -> Model:
    title, cut = type(model).__name__, options.cut
    check_fitted(model)
    binarizer = getattr(model, "_label_binarizer", getattr(model, "label_binarizer_", None))
    if getattr(binarizer, "y_type_", "").startswith("multilabel"):
        raise unsupported(f"A {title} that predicts several labels at once")
    if len(model.classes_) < 2:
        raise unsupported(f"A {title} fitted on one class")
    check_threshold(options, len(model.classes_), model)
    members = model.estimators_ if is_from(model, "sklearn.multiclass", "OneVsRestClassifier") else [model]
    for member in members:
        if member is not model and (
            not supports(member) or hasattr(member, "coefs_") or hasattr(member, "estimators_")
        ):
            raise unsupported(f"A {title} over {named(member)}", "One over linear models is, after any transformers.")
        if hasattr(member, "dual_coef_") and hasattr(member, "kernel"):
            if member.kernel != "linear" or len(member.classes_) != 2:
                raise refusal(member)
            if cut is not None and cut.probability:
                raise unsupported(f"A threshold on the probability of an {named(member)}", "Calibrate a LinearSVC.")
    library = Estimator(copy.deepcopy(model), names_of(model), cut)
    if hasattr(model, "coefs_"):
        layers, cut, scores = perceptron_layers(model), cut or Threshold(0.5), None
    else:
        weights = [np.atleast_2d(dense(member.coef_)) for member in members]
        biases = [np.broadcast_to(member.intercept_, len(own)) for member, own in zip(members, weights, strict=True)]
        layers, scores = [(np.vstack(weights), np.concatenate(biases))], library.margins
        if cut is not None and cut.probability and getattr(members[0], "loss", "") == "modified_huber":
            if not 0 < cut.value <= 1:
                raise ModelError(f"The threshold {cut.value!r} gives every row the same class.")
            cut = Threshold(2 * cut.value - 1, probability=False, positive=cut.positive)
    scale = _scale(library, *layers[0]) if scores and cut is not None and cut.probability else 1.0
    found = network(title, layers, cut, library.names, model.classes_.tolist(), library.library(scores), scale=scale)
    if not hasattr(members[0], "kernel"):
        return found
    # These sum over their support vectors, and not over the weights that those come to.
    gains = sum(np.abs(dense(own.dual_coef_)[0]) @ np.abs(dense(own.support_vectors_)) for own in members)
    longer = 1 + max(own.support_vectors_.shape[0] for own in members) / (16 + len(found.inputs))
    return replace(found, gains=np.multiply(gains, longer).tolist())


def _scale(library: Estimator, weights: Any, biases: Any) -> float:
    """Before 1.8, a multinomial model of two classes takes the sigmoid of twice its score. Only its output tells."""
    own = np.asarray(weights[0], dtype=float)
    row = list((own * (1 - biases[0]) / (own @ own or 1))[:, None])  # where the score is 1, unless it is constant
    score, share = library.margins(row)[0, 0], library.probabilities(row)[0, 1]
    return 2.0 if abs(share - (1 + np.tanh(score)) / 2) < abs(share - (1 + np.tanh(score / 2)) / 2) else 1.0


def perceptron_layers(model: Any) -> list[tuple[Any, Any]]:
    if model.activation != "relu" and len(model.coefs_) > 1:
        raise unsupported(f"An {type(model).__name__} with the activation {model.activation!r}", "Only 'relu' is.")
    return [(weights.T, biases) for weights, biases in zip(model.coefs_, model.intercepts_, strict=True)]
