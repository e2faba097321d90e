"""A calibrated classifier over one fitted model, whose class is one cut on that model's score."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.errors import ModelError
from suffice.importers.estimators import Estimator, Prepared, check_fitted, is_from
from suffice.importers.options import Options, Threshold
from suffice.importers.wrappers import unwrap
from suffice.models.floats import last_where
from suffice.models.limits import unsupported
from suffice.models.model import Model
from suffice.space.features import Floats

_NEIGHBOURS = 64  # floats on each side of the cut and of each knot, where rounding could make a calibrator dip
_FAR = 1e30


def supports(model: Any) -> bool:
    return is_from(model, "sklearn.calibration", "CalibratedClassifierCV")


def has_one_model(model: Any) -> bool:
    if not supports(model):
        return False
    check_fitted(model)
    return len({id(_thawed(member.estimator)) for member in model.calibrated_classifiers_}) == 1


def read(model: Any, options: Options, load: Callable[[Any, Options], Model]) -> Model:
    if len(model.classes_) != 2:
        raise unsupported("A CalibratedClassifierCV of more than two classes", "The model inside it may be read.")
    members = model.calibrated_classifiers_
    parts = unwrap(members[0].estimator)
    whole = _around(model, parts.whole)
    inner = load(
        parts.whole,
        replace(options, threshold=None, cut=_cut(whole, share_type(parts.classifier), options.cut)),
    )
    library = Estimator(whole, inner.names, options.cut, inner.converters, options.sparse)
    return replace(inner, title=f"{inner.title}, calibrated", library=library.library(inner.library.scores))


def share_type(classifier: Any) -> type[Any]:
    """The type of a classifier's probabilities."""
    return np.float32 if any(base.__module__.startswith("xgboost") for base in type(classifier).__mro__) else np.float64


def _thawed(estimator: Any) -> Any:
    return estimator.estimator if is_from(estimator, "sklearn.frozen", "FrozenEstimator") else estimator


def _around(model: Any, estimator: Any) -> Any:
    """A copy of the calibrators, round another estimator."""
    whole = copy.copy(model)
    whole.calibrated_classifiers_ = [copy.copy(member) for member in model.calibrated_classifiers_]
    for member in whole.calibrated_classifiers_:
        member.estimator, member.calibrators = estimator, copy.deepcopy(member.calibrators)
    return whole


def echo(estimator: Any, used: list[str]) -> Any:
    """A classifier with an estimator's methods, whose score is its one column. It notes which of them is called.

    Which method a calibrator takes, and what it first does to the result, depends on the release.
    """
    from sklearn.base import BaseEstimator, ClassifierMixin

    def decision_function(self: Any, rows: NDArray[Any]) -> NDArray[Any]:
        used.append("decision_function")
        return rows[:, 0]

    def predict_proba(self: Any, rows: NDArray[Any]) -> NDArray[Any]:
        used.append("predict_proba")
        return np.column_stack([1 - rows[:, 0], rows[:, 0]])

    methods = {verb.__name__: verb for verb in (decision_function, predict_proba) if hasattr(estimator, verb.__name__)}
    return type("Echo", (ClassifierMixin, BaseEstimator), {"classes_": estimator.classes_, **methods})()


def check_rising(calibrators: Sequence[Any]) -> None:
    for own in calibrators:
        if getattr(own, "a_", 0) > 0 or getattr(own, "beta_", 1) <= 0 or not getattr(own, "increasing_", True):
            raise unsupported("A calibrator that reverses its model's score", "It found the model worse than chance.")


def _cut(model: Any, dtype: type[Any], outer: Threshold | None) -> Threshold:
    """The least score of the model inside that gives the second class, by bisection on the live calibrators."""
    calibrators = [own for member in model.calibrated_classifiers_ for own in member.calibrators]
    check_rising(calibrators)
    used: list[str] = []
    library = Estimator(_around(model, echo(model.calibrated_classifiers_[0].estimator, used)), None, outer)

    def first_class(scores: Floats) -> NDArray[np.bool_]:
        return np.asarray(library.predict(Prepared(scores.astype(dtype)[:, None])) == 0)

    first_class(np.array([0.5]))
    probability = used[0] == "predict_proba"
    ends = np.array([0.0, 1.0] if probability else [-_FAR, _FAR])
    if first_class(ends).tolist() != [True, False]:
        raise ModelError("This CalibratedClassifierCV gives every row the same class. Pass another threshold.")
    least = float(dtype(math.nextafter(last_where(first_class, ends[:1], ends[1:])[0], math.inf)))
    marks = np.concatenate([[least], *(getattr(own, "X_thresholds_", ()) for own in calibrators)]).astype(dtype)
    near = np.clip(marks[:, None] + np.spacing(marks)[:, None] * np.arange(-_NEIGHBOURS, _NEIGHBOURS), *ends).ravel()
    if (first_class(near) != (near.astype(dtype) < least)).any():
        raise unsupported(
            "A calibrator whose rounding crosses the threshold back and forth", "Move the threshold a little."
        )
    return Threshold(least, probability)
