"""Ensembles of two classes that add up a monotone function of each member's score: calibration over several
folds, voting, bagging and stacking."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from suffice.errors import counted
from suffice.importers.ballots import VOTE, ballots
from suffice.importers.estimators import Estimator, as_zeros, check_fitted, names_of
from suffice.importers.members import Load, Member
from suffice.importers.options import Options, Threshold, check_threshold
from suffice.importers.refusals import named
from suffice.models.limits import unsupported
from suffice.models.model import Converters, Cut, Input, Model
from suffice.models.networks import Blend, Contribution, Layer, Network
from suffice.space import Column
from suffice.space.features import Floats
from suffice.tables.table import Columns, default_names

_RESOLUTION = 2e-4


def read(model: Any, options: Options, load: Load) -> Model:
    check_fitted(model)
    if np.ndim(model.classes_[0]) or len(model.classes_) != 2:
        raise unsupported(f"This {named(model)}, of more than two classes,", "Each of its members may be read alone.")
    check_threshold(options, 2, model)
    if options.cut is not None and not options.cut.probability:
        raise unsupported(f"A {named(model)} that is cut on its decision_function", "Cut its probability.")
    model = copy.deepcopy(model)
    members = [Member(model, ballot, options, load) for ballot in ballots(model)]
    first = members[0].model if members[0].ballot.columns is None else None
    names = names_of(model) or (first.names if first else None)
    columns, converters = _columns(
        model, members, names or default_names(len(first.columns) if first else model.n_features_in_)
    )
    blend, inputs, gains = _blend(members)
    library = Estimator(model, names, options.cut, converters, options.sparse)
    cut, scores = _cut(model, members, library, options, load)
    single = any(getattr(member.model.score, "single", False) for member in members)
    size = 1 + abs(cut) + sum(abs(member.ballot.weight) for member in members)
    absent = {member.model.absent for member in members} - ({"zero"} if options.sparse else set())
    return Model(
        title=f"{type(model).__name__}, {counted(len(members), 'member')}",
        columns=columns,
        named=names is not None,
        classes=tuple(model.classes_.tolist()),
        converters=converters,
        inputs=inputs,
        score=blend,
        decision=Cut(cut, size * (2**-20 if single else 2**-44)),
        library=library.library(scores),
        resolution=_RESOLUTION * bool(gains),
        absent="refused" if len(absent) > 1 else absent.pop() if absent else "zero",
        assumed=tuple(dict.fromkeys(said for member in members for said in member.model.assumed)),
        gains=gains,
    )


def _place(member: Member, column: int) -> int:
    return column if member.ballot.columns is None else int(member.ballot.columns[column])


def _columns(model: Any, members: Sequence[Member], titles: Sequence[str]) -> tuple[list[Column], Converters]:
    """The ensemble's columns, and the form in which it is given each: that of the member that asks most of it."""
    columns, wishes = [Column(name, "any") for name in titles], []
    for member in members:
        for position, own in enumerate(member.model.columns):
            at = _place(member, position)
            columns[at] = _merged(columns[at], own, model)
            if position in member.model.converters and own.kind != "any":
                wishes.append(((own.coded, not own.unknown), at, member.model.converters[position]))
    converters = {at: converter for _, at, converter in sorted(wishes, key=lambda wish: wish[0])}
    return columns, converters | {at: as_zeros for at, own in enumerate(columns) if own.kind == "any"}


def _blend(members: Sequence[Member]) -> tuple[Blend, list[Input], list[float]]:
    """The score, its inputs, and the gains of those that its units take. Stumps go with the trees, if there are any."""
    additive = all(member.additive for member in members)
    units = [member for member in members if additive or isinstance(member.model.score, Network)]
    shared: dict[Input, int] = {}  # members that take a column in the same way share one
    terms, biases, links, voters = [], [], list[Contribution](), []
    for unit, member in enumerate(units):
        sources, weights, bias, link = member.as_sum()
        for source, weight, gain in zip(sources, weights, member.model.gains or np.abs(weights), strict=True):
            index = shared.setdefault(Input(_place(member, source.column), source.encode), len(shared))
            terms.append((unit, index, weight, gain))
        biases.append(bias)
        links.append(link)
    matrix, gains, inputs = np.zeros((len(units), len(shared))), np.zeros(len(shared)), list(shared)
    for unit, index, weight, gain in terms:
        matrix[unit, index] += weight
        gains[index] += gain
    for member in members:
        if member not in units:
            voter, link = member.as_voter(len(inputs))
            inputs += [Input(_place(member, source.column), source.encode) for source in member.model.inputs]
            voters.append(voter)
            links.append(link)
    network = Network(
        [Layer(matrix, np.array(biases))], any(getattr(own.model.score, "single", False) for own in units)
    )
    band = max((member.model.decision.band for member in units), default=0.0)
    return Blend(network, (), links, band, voters), inputs, gains.tolist()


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
        coded=known.coded or own.coded,
        gap=known.gap or own.gap,
        rounds=max(known.rounds, own.rounds, key=["", "arrays", "always"].index),
        listed=known.listed and own.listed,
    )


def _cut(
    model: Any, members: Sequence[Member], library: Estimator, options: Options, load: Load
) -> tuple[float, Callable[[Columns], Floats] | None]:
    """Where the second class starts on the sum of the links, and that sum as the library gives it."""
    if hasattr(model, "final_estimator_"):
        last = load(model.final_estimator_, replace(options, data=None, sparse=False))
        assert isinstance(last.decision, Cut)
        bias = float(model.final_estimator_.intercept_[0])
        return last.decision.at - bias, partial(_less, library.margins, bias)
    cut = options.cut or Threshold(0.5)
    share = cut.value if cut.positive else 1 - cut.value
    parts = [member.ballot for member in members]
    if getattr(model, "voting", "") != "hard" and not (
        hasattr(model, "estimators_features_") and parts[0].method == VOTE
    ):
        return share, partial(_second, library.probabilities)
    total = sum(part.weight for part in parts)
    whole = options.cut is None and all(part.weight.is_integer() for part in parts)  # a tie is then exact
    return total // 2 + 0.5 if whole else share * total, None


def _less(scores: Callable[[Columns], Floats], bias: float, columns: Columns) -> Floats:
    return np.asarray(scores(columns) - bias)


def _second(shares: Callable[[Columns], Floats], columns: Columns) -> Floats:
    return np.asarray(shares(columns)[:, 1:])
