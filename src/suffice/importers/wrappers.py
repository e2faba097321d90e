"""Looks through what scikit-learn wraps round a classifier: pipelines, searches and decision thresholds."""

import copy
import math
from typing import Any, NamedTuple

from suffice.errors import ModelError
from suffice.importers.estimators import check_fitted, is_from, is_stock, pipeline_steps
from suffice.importers.options import Threshold
from suffice.importers.tabulated import Binning
from suffice.models.limits import unsupported


class Parts(NamedTuple):
    whole: Any  # a copy that predicts as the user's object does, and that fitting that again leaves alone
    transformers: list[Any]
    classifier: Any
    cut: Threshold | None


def is_wrapper(model: Any) -> bool:
    from sklearn import model_selection
    from sklearn.frozen import FrozenEstimator
    from sklearn.model_selection._search import BaseSearchCV

    thresholds = model_selection.FixedThresholdClassifier, model_selection.TunedThresholdClassifierCV
    if is_from(model, "optbinning", "Scorecard"):
        return True
    return pipeline_steps(model) is not None or is_stock(model, BaseSearchCV, FrozenEstimator, *thresholds)


def unwrap(model: Any) -> Parts:
    from sklearn.frozen import FrozenEstimator
    from sklearn.model_selection._search import BaseSearchCV

    if not is_wrapper(model):
        classifier = copy.deepcopy(model)
        if hasattr(classifier, "estimators_") and hasattr(classifier, "n_jobs"):
            classifier.n_jobs, classifier.verbose = 1, 0  # with several jobs, a forest's last bits vary
        return Parts(classifier, [], classifier, None)
    if isinstance(model, FrozenEstimator):
        return unwrap(model.estimator)
    if isinstance(model, BaseSearchCV):
        if not hasattr(model, "best_estimator_"):
            raise ModelError(f"This {type(model).__name__} holds no fitted model. Fit it with refit=True.")
        return unwrap(model.best_estimator_)
    whole = copy.copy(model)
    if is_from(model, "optbinning", "Scorecard"):  # whose points play no part in its predict
        if getattr(model, "estimator_", None) is None:
            raise ModelError("This Scorecard is not fitted. Call fit first.")
        parts, whole.binning_process_ = unwrap(model.estimator_), copy.deepcopy(model.binning_process_)
        whole.estimator_, whole.classes_ = parts.whole, getattr(parts.whole, "classes_", None)
        binning = Binning(whole.binning_process_, model._metric_special, model._metric_missing)
        return parts._replace(whole=whole, transformers=[binning, *parts.transformers])
    if pipeline_steps(model) is not None:
        *steps, (name, last) = model.steps
        steps, parts = copy.deepcopy(steps), unwrap(last)
        whole.steps, whole.memory = [*steps, (name, parts.whole)], None
        transformers = [
            step for step in (pipeline_steps(whole) or [])[:-1] if step is not None and step != "passthrough"
        ]
        return parts._replace(whole=whole, transformers=transformers + parts.transformers)
    if not hasattr(model, "threshold"):  # a fixed threshold needs no fitting of its own
        check_fitted(model)
    parts = unwrap(getattr(model, "estimator_", model.estimator))
    check_fitted(parts.classifier)
    whole.estimator = whole.estimator_ = parts.whole
    return parts._replace(whole=whole, cut=_cut(whole))


def _cut(wrapper: Any) -> Threshold:
    method = wrapper.response_method
    probability = hasattr(wrapper.estimator_, "predict_proba") if method == "auto" else method == "predict_proba"
    if hasattr(wrapper, "best_threshold_"):
        value, label = wrapper.best_threshold_, wrapper._curve_scorer._get_pos_label()
    else:
        value, label = 0.5 * probability if wrapper.threshold == "auto" else wrapper.threshold, wrapper.pos_label
    classes = list(wrapper.estimator_.classes_)
    if not math.isfinite(value):
        raise unsupported(f"The threshold {value}")
    if label is not None and label not in classes:
        raise ModelError(f"The pos_label {label!r} of this {type(wrapper).__name__} is not one of its classes.")
    return Threshold(float(value), probability, 1 if label is None else classes.index(label))
