"""What an ensemble of two classes does with each member: which method it calls, and what it makes of the result."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from suffice.importers import calibration, tree_votes
from suffice.importers.estimators import is_from
from suffice.importers.refusals import named
from suffice.importers.wrappers import unwrap
from suffice.models.limits import unsupported
from suffice.space.features import Floats

Function: TypeAlias = Callable[[Floats], Floats]

VOTE, MARGIN, SHARE = "predict", "decision_function", "predict_proba"


class Ballot(NamedTuple):
    estimator: Any
    method: str
    weight: float
    then: Sequence[Function] = ()  # applied to the result, before the weight
    columns: Sequence[int] | None = None  # those that it takes, if not all


def is_ensemble(model: Any) -> bool:
    kinds = "BaggingClassifier", "VotingClassifier", "StackingClassifier"
    return is_from(model, "sklearn.ensemble", *kinds) or calibration.supports(model)


def ballots(model: Any) -> list[Ballot]:
    """Those of a copy of our own, whose members are replaced by ones that give the same last bits on every call."""
    model.n_jobs, model.verbose = 1, 0
    if calibration.supports(model):
        return _calibrated(model)
    model.estimators_ = [unwrap(member).whole for member in model.estimators_]
    return [inner for own in _members(model) for inner in _opened(own)]


def _opened(ballot: Ballot) -> list[Ballot]:
    """A member whose probability is a mean over members of its own gives way to those, unless they are single trees."""
    member = ballot.estimator
    mean = is_ensemble(member) and not hasattr(member, "final_estimator_") and not tree_votes.supports(member)
    if not mean or ballot.method != SHARE or ballot.columns is not None:
        return [ballot]
    inner = ballots(member)
    total = sum(own.weight for own in inner)
    return [own._replace(weight=ballot.weight * own.weight / total) for own in inner]


def _members(model: Any) -> list[Ballot]:
    members = model.estimators_
    if hasattr(model, "final_estimator_"):
        last = model.final_estimator_
        if model.passthrough or not is_from(last, "sklearn.linear_model", "LogisticRegression"):
            raise unsupported(f"This {named(model)}", "One without passthrough that ends in a LogisticRegression is.")
        methods = [method for method in model.stack_method_ if method != "drop"]
        return list(map(Ballot, members, methods, last.coef_[0].tolist()))
    weights, voting = tree_votes.weights_of(model), getattr(model, "voting", None)
    subsets = getattr(model, "estimators_features_", [None] * len(members))
    method = VOTE if voting == "hard" or not hasattr(members[0], "predict_proba") else SHARE
    if method == SHARE:
        weights = np.divide(weights, sum(weights)).tolist()
    each = zip(members, weights, subsets, strict=True)
    return [Ballot(own, method, weight, (), subset) for own, weight, subset in each]


def _calibrated(model: Any) -> list[Ballot]:
    from scipy.special import expit

    parts = []
    for member in model.calibrated_classifiers_:
        calibration.check_rising(member.calibrators)
        inner = unwrap(member.estimator)
        member.estimator = inner.whole
        own, used, probe = member.calibrators[0], list[str](), copy.copy(member)
        probe.estimator = calibration.echo(member.estimator, used)
        found = probe.predict_proba(np.array([[0.9]]))[0, 1]
        then: list[Function]
        if hasattr(own, "X_thresholds_"):
            then = [partial(_between, own.X_thresholds_, own.y_thresholds_)]
        elif hasattr(own, "a_"):
            then = [partial(line, -float(own.a_), -float(own.b_)), expit]
            if abs(expit(then[0](np.array(0.9))) - found) > 1e-12:  # newer releases take a probability's logit
                then.insert(0, partial(_logit, calibration.share_type(inner.classifier)))
        else:
            raise unsupported(f"This {named(model)}", "Fit it with ensemble=False, or by sigmoid or isotonic.")
        parts.append(Ballot(member.estimator, used[0], 1 / len(model.calibrated_classifiers_), then))
    return parts


def line(slope: float, shift: float, values: Floats) -> Floats:
    return np.asarray(slope * values + shift)


def _between(knots: Floats, levels: Floats, values: Floats) -> Floats:
    return np.asarray(np.interp(values, knots, levels))


def _logit(kind: type[Any], shares: Floats) -> Floats:
    from scipy.special import logit

    return np.asarray(logit(np.clip(shares, float(np.finfo(kind).eps), 1 - float(np.finfo(kind).eps))))
