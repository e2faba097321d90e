"""Ensembles of two classes that add up a monotone function of each member's score: calibration over several
folds, voting, bagging and stacking. Each member's score must be a sum over the columns."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.errors import counted
from suffice.importers import calibration
from suffice.importers.estimators import Estimator, as_zeros, check_fitted, is_from, names_of
from suffice.importers.options import Options, Threshold, check_threshold
from suffice.importers.refusals import named
from suffice.importers.tree_votes import weights_of
from suffice.importers.wrappers import unwrap
from suffice.models.limits import unsupported
from suffice.models.model import Cut, Input, Model
from suffice.models.networks import Blend, Layer, Network
from suffice.models.trees import Trees
from suffice.space import Column
from suffice.space.features import Floats
from suffice.tables.table import Columns, default_names

_Function: TypeAlias = Callable[[Floats], Floats]
_Load: TypeAlias = Callable[[Any, Options], Model]

_RESOLUTION = 2e-4
_VOTE, _MARGIN, _SHARE = "predict", "decision_function", "predict_proba"


class _Contribution(NamedTuple):
    """A member, and what the ensemble does with it."""

    estimator: Any
    method: str  # which of its methods is called
    weight: float
    then: Sequence[_Function] = ()  # applied to the result, before the weight
    columns: Sequence[int] | None = None  # those that it takes, if not all


@dataclass(frozen=True)
class _Link:
    """What a member adds. Under a negative weight it takes the negated score, so that it still never falls."""

    weight: float
    steps: Sequence[_Function]

    def __call__(self, scores: Floats) -> Floats:
        values = -scores if self.weight < 0 else scores
        for step in self.steps:
            values = step(values)
        return self.weight * values


def supports(model: Any) -> bool:
    kinds = "BaggingClassifier", "VotingClassifier", "StackingClassifier"
    return is_from(model, "sklearn.ensemble", *kinds) or calibration.supports(model)


def read(model: Any, options: Options, load: _Load) -> Model:
    check_fitted(model)
    if np.ndim(model.classes_[0]) or len(model.classes_) != 2:
        raise unsupported(f"This {named(model)}, of more than two classes,", "Each of its members may be read alone.")
    check_threshold(options, 2, model)
    if options.sparse or (options.cut is not None and not options.cut.probability):
        raise unsupported(f"A {named(model)} of sparse rows, or cut on its decision_function,", "Use dense rows.")
    model = copy.deepcopy(model)
    model.n_jobs, model.verbose = 1, 0
    parts = _calibrated(model) if calibration.supports(model) else _members(model)
    members = [_read_member(model, part, options, load) for part in parts]
    names = names_of(model) or (members[0].names if parts[0].columns is None else None)
    titles = names or default_names(len(members[0].columns) if parts[0].columns is None else model.n_features_in_)
    columns, converters = [Column(name, "any") for name in titles], {}
    inputs: dict[Input, int] = {}  # members that take a column in the same way share one
    terms, biases, links = [], [], []
    for unit, (part, member) in enumerate(zip(parts, members, strict=True)):
        places = range(len(titles)) if part.columns is None else part.columns
        for position, (at, own) in enumerate(zip(places, member.columns, strict=True)):
            columns[at] = _merged(columns[at], own, model)
            if position in member.converters and own.kind != "any":
                converters[at] = member.converters[position]
        sources, weights, bias = _as_sum(member)
        sign = -1.0 if part.weight < 0 else 1.0
        for source, weight, gain in zip(sources, weights, member.gains or np.abs(weights), strict=True):
            index = inputs.setdefault(Input(int(places[source.column]), source.encode), len(inputs))
            terms.append((unit, index, sign * weight, gain))
        biases.append(sign * bias)
        links.append(_Link(part.weight, [*_response(member, part.method), *part.then]))
    matrix, gains = np.zeros((len(parts), len(inputs))), np.zeros(len(inputs))
    for unit, index, weight, gain in terms:
        matrix[unit, index] += weight
        gains[index] += gain
    converters |= {at: as_zeros for at, own in enumerate(columns) if own.kind == "any"}
    library = Estimator(model, names, options.cut, converters)
    single = any(getattr(member.score, "single", False) for member in members)
    cut, scores = _cut(model, parts, library, options, load)
    return Model(
        title=f"{type(model).__name__}, {counted(len(parts), 'member')}",
        columns=columns,
        named=names is not None,
        classes=tuple(model.classes_.tolist()),
        converters=converters,
        inputs=list(inputs),
        score=Blend(
            Network([Layer(matrix, np.array(biases))], single),
            (),
            links,
            max(member.decision.band for member in members),
        ),
        decision=Cut(cut, (1 + abs(cut) + sum(abs(part.weight) for part in parts)) * (2**-20 if single else 2**-44)),
        library=library.library(scores),
        resolution=_RESOLUTION,
        absent="refused" if any(member.absent == "refused" for member in members) else "zero",
        assumed=tuple(dict.fromkeys(said for member in members for said in member.assumed)),
        gains=gains.tolist(),
    )


def _members(model: Any) -> list[_Contribution]:
    members = model.estimators_
    if hasattr(model, "final_estimator_"):
        last = model.final_estimator_
        if model.passthrough or not is_from(last, "sklearn.linear_model", "LogisticRegression"):
            raise unsupported(f"This {named(model)}", "One without passthrough that ends in a LogisticRegression is.")
        methods = [method for method in model.stack_method_ if method != "drop"]
        return list(map(_Contribution, members, methods, last.coef_[0].tolist()))
    weights, voting = weights_of(model), getattr(model, "voting", None)
    subsets = getattr(model, "estimators_features_", [None] * len(members))
    method = _VOTE if voting == "hard" or not hasattr(members[0], "predict_proba") else _SHARE
    if method == _SHARE:
        weights = np.divide(weights, sum(weights)).tolist()
    each = zip(members, weights, subsets, strict=True)
    return [_Contribution(own, method, weight, (), subset) for own, weight, subset in each]


def _calibrated(model: Any) -> list[_Contribution]:
    from scipy.special import expit

    parts = []
    for member in model.calibrated_classifiers_:
        calibration.check_rising(member.calibrators)
        own, used, probe = member.calibrators[0], list[str](), copy.copy(member)
        probe.estimator = calibration.echo(member.estimator, used)
        found = probe.predict_proba(np.array([[0.9]]))[0, 1]
        then: list[_Function]
        if hasattr(own, "X_thresholds_"):
            then = [partial(_between, own.X_thresholds_, own.y_thresholds_)]
        elif hasattr(own, "a_"):
            then = [partial(_line, -float(own.a_), -float(own.b_)), expit]
            if abs(expit(then[0](np.array(0.9))) - found) > 1e-12:  # newer releases take a probability's logit
                then.insert(0, _logit)
        else:
            raise unsupported(f"This {named(model)}", "Fit it with ensemble=False, or by sigmoid or isotonic.")
        parts.append(_Contribution(member.estimator, used[0], 1 / len(model.calibrated_classifiers_), then))
    return parts


def _read_member(model: Any, part: _Contribution, options: Options, load: _Load) -> Model:
    """Its decision tells its scale: it is cut where its margin is 1, or for a vote where its class changes."""
    last = unwrap(part.estimator).classifier
    cut = {_VOTE: None, _MARGIN: Threshold(1.0, False), _SHARE: Threshold(1 / (1 + math.exp(-1)))}[part.method]
    advice = (
        "Fit it with ensemble=False, or round a FrozenEstimator."
        if calibration.supports(model)
        else "Each member may be read alone."
    )
    refused = unsupported(
        f"A {named(model)} over {named(last)}", f"One over linear models or boosted stumps is. {advice}"
    )
    if not hasattr(last, "decision_function") or (
        part.method == _SHARE and getattr(last, "loss", "") == "modified_huber"
    ):
        raise refused
    data = options.data if part.columns is None else None
    member = load(part.estimator, replace(options, threshold=None, cut=cut, data=data))
    score = member.score
    if isinstance(score, Trees):
        splits = score.nodes.input >= 0
        additive = not (score.nodes.sets or score.single) and splits.sum() == splits[score.roots].sum()
    else:
        additive = isinstance(score, Network) and len(score.layers) == 1
    if not additive and not isinstance(score, Trees | Network):
        raise unsupported(f"A {named(model)} whose members hold curves or ensembles", "Put the transformers before it.")
    if (
        not additive
        or member.unread
        or member.vet
        or not isinstance(member.decision, Cut)
        or any(own.rounds for own in member.columns)
    ):
        raise refused
    return member


def _response(member: Model, method: str) -> list[_Function]:
    from scipy.special import expit

    assert isinstance(member.decision, Cut)
    if method == _VOTE:
        return [partial(_above, member.decision.at)]
    return [partial(_line, 1 / member.decision.at, 0.0), *[expit] * (method == _SHARE)]


def _as_sum(member: Model) -> tuple[Sequence[Input], Floats, float]:
    """A member's score as inputs, their weights and a bias. Each stump is an input of its own."""
    score = member.score
    if isinstance(score, Network):
        return member.inputs, score.layers[0].weights[0], float(score.layers[0].biases[0])
    assert isinstance(score, Trees)
    nodes, values = score.nodes, score.nodes.values[:, 0]
    stumps, leaves = (score.roots[(nodes.input[score.roots] >= 0) == split] for split in (True, False))
    inputs = []
    for root in stumps.tolist():
        source, sides = member.inputs[nodes.input[root]], values[[nodes.left[root], nodes.right[root]]]
        inputs.append(
            Input(source.column, partial(_stump, source.encode, nodes.threshold[root], nodes.missing_left[root], sides))
        )
    return inputs, np.ones(len(inputs)), score.base[0] + float(values[leaves].sum())


def _merged(known: Column, own: Column, model: Any) -> Column:
    """What two members say of one column. The ensemble takes the values that both do."""
    if "any" in (known.kind, own.kind):
        return known if own.kind == "any" else replace(own, name=known.name)
    if known.kind != own.kind or len({known.form, own.form} - {""}) > 1:
        raise unsupported(
            f"A {named(model)} whose members take {known.name!r} in different types", "Put the transformers before it."
        )
    lists = [set(column.categories) for column in (known, own) if not column.unknown]
    return replace(
        known,
        categories=tuple(v for v in dict.fromkeys(known.categories + own.categories) if all(v in one for one in lists)),
        unknown=known.unknown and own.unknown,
        missing=known.missing and own.missing,
        low=max(known.low, own.low),
        high=min(known.high, own.high),
        cuts=np.union1d(known.cuts, own.cuts),
        exact=known.exact or own.exact,
        double=known.double or own.double,
        form=known.form or own.form,
        flags=known.flags or own.flags,
    )


def _cut(
    model: Any, parts: Sequence[_Contribution], library: Estimator, options: Options, load: _Load
) -> tuple[float, Callable[[Columns], Floats] | None]:
    """Where the second class starts on the sum of the links, and that sum as the library gives it."""
    if hasattr(model, "final_estimator_"):
        last = load(model.final_estimator_, replace(options, data=None))
        assert isinstance(last.decision, Cut)
        bias = float(model.final_estimator_.intercept_[0])
        return last.decision.at - bias, partial(_less, library.margins, bias)
    cut = options.cut or Threshold(0.5)
    share = cut.value if cut.positive else 1 - cut.value
    if parts[0].method != _VOTE:
        return share, partial(_second, library.probabilities)
    total = sum(part.weight for part in parts)
    whole = options.cut is None and all(part.weight.is_integer() for part in parts)  # a tie is then exact
    return total // 2 + 0.5 if whole else share * total, None


def _less(scores: Callable[[Columns], Floats], bias: float, columns: Columns) -> Floats:
    return np.asarray(scores(columns) - bias)


def _second(shares: Callable[[Columns], Floats], columns: Columns) -> Floats:
    return np.asarray(shares(columns)[:, 1:])


def _line(slope: float, shift: float, values: Floats) -> Floats:
    return np.asarray(slope * values + shift)


def _between(knots: Floats, levels: Floats, values: Floats) -> Floats:
    return np.asarray(np.interp(values, knots, levels))


def _above(cut: float, values: Floats) -> Floats:
    return (values > cut).astype(np.float64)


def _logit(shares: Floats) -> Floats:
    from scipy.special import logit

    return np.asarray(logit(np.clip(shares, 2**-52, 1 - 2**-52)))


def _stump(
    encode: Callable[[NDArray[Any]], Floats], cut: float, missing_left: bool, sides: Floats, raw: NDArray[Any]
) -> Floats:
    values = encode(raw)
    return np.asarray(np.where(np.where(np.isnan(values), missing_left, values <= cut), *sides))
