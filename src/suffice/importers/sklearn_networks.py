"""scikit-learn's linear classifiers and its multi-layer perceptron."""

import copy
from typing import Any

import numpy as np

from suffice.errors import ModelError
from suffice.importers.estimators import Estimator, check_fitted, is_stock, names_of
from suffice.importers.networks import network
from suffice.importers.options import Options, Threshold, check_threshold
from suffice.models.limits import unsupported
from suffice.models.model import Model


def supports(model: Any) -> bool:
    from sklearn import linear_model
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.neural_network import MLPClassifier
    from sklearn.svm import LinearSVC

    names = "LogisticRegression", "SGDClassifier", "Perceptron", "RidgeClassifier", "RidgeClassifierCV"
    families = [getattr(linear_model, name) for name in names]
    return is_stock(model, *families, LinearDiscriminantAnalysis, LinearSVC, MLPClassifier)


def read(model: Any, options: Options) -> Model:
    title, cut = type(model).__name__, options.cut
    check_fitted(model)
    if getattr(getattr(model, "_label_binarizer", None), "y_type_", "").startswith("multilabel"):
        raise unsupported(f"A {title} that predicts several labels at once")
    if len(model.classes_) < 2:
        raise unsupported(f"A {title} fitted on one class")
    check_threshold(options, len(model.classes_))
    if cut is not None and cut.probability and not hasattr(model, "predict_proba"):
        raise ModelError(
            f"This {title} gives no probability, so it takes no threshold. "
            "To cut its decision_function, wrap it in a FixedThresholdClassifier."
        )
    library = Estimator(copy.deepcopy(model), names_of(model), cut)
    if hasattr(model, "coefs_"):
        if model.activation != "relu" and len(model.coefs_) > 1:
            raise unsupported(f"An MLPClassifier with the activation {model.activation!r}", "Only 'relu' is.")
        layers = [(weights.T, biases) for weights, biases in zip(model.coefs_, model.intercepts_, strict=True)]
        cut, scores = cut or Threshold(0.5), None
    else:
        weights = np.atleast_2d(model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_)
        layers, scores = [(weights, np.broadcast_to(model.intercept_, len(weights)))], library.margins
        if cut is not None and cut.probability and getattr(model, "loss", "") == "modified_huber":
            if not 0 < cut.value <= 1:
                raise ModelError(f"The threshold {cut.value!r} gives every row the same class.")
            cut = Threshold(2 * cut.value - 1, probability=False, positive=cut.positive)
    scale = _scale(library, *layers[0]) if scores and cut is not None and cut.probability else 1.0
    return network(title, layers, cut, library.names, model.classes_.tolist(), library.library(scores), scale=scale)


def _scale(library: Estimator, weights: Any, biases: Any) -> float:
    """Before 1.8, a multinomial model of two classes takes the sigmoid of twice its score. Only its output tells."""
    own = np.asarray(weights[0], dtype=float)
    row = list((own * (1 - biases[0]) / (own @ own or 1))[:, None])  # where the score is 1, unless it is constant
    score, share = library.margins(row)[0, 0], library.probabilities(row)[0, 1]
    return 2.0 if abs(share - (1 + np.tanh(score)) / 2) < abs(share - (1 + np.tanh(score / 2)) / 2) else 1.0
