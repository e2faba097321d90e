"""One member of a blend: its score as a sum over the columns or as trees, and the link from that to what it adds."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.importers import calibration, sklearn_trees, tree_votes
from suffice.importers.ballots import MARGIN, SHARE, VOTE, Ballot, Function, is_ensemble, line
from suffice.importers.options import Options, Threshold
from suffice.importers.refusals import named
from suffice.importers.wrappers import unwrap
from suffice.models.limits import unsupported
from suffice.models.model import Cut, Input, Model
from suffice.models.networks import Network, Voter
from suffice.models.trees import Trees
from suffice.space.features import Floats

Load: TypeAlias = Callable[[Any, Options], Model]

_CUTS = {VOTE: None, MARGIN: Threshold(1.0, False), SHARE: Threshold(1 / (1 + math.exp(-1)))}
_STRETCH = 4  # of a forest's mean, which gives its score about the scale of a logit


@dataclass(frozen=True)
class _Link:
    """What a member adds. Under a negative weight it takes the negated score, so that it still never falls."""

    ballot: Ballot
    response: Sequence[Function]  # from the score to what the member's method gives

    def __call__(self, scores: Floats, error: float = 0.0) -> Floats:
        sign = math.copysign(1, self.ballot.weight)
        values = sign * scores
        for step in self.response:
            values = step(values)
        if self.ballot.method == SHARE:
            values = np.clip(values * (1 + sign * error), 0, 1)
        for step in self.ballot.then:
            values = step(values)
        return self.ballot.weight * values


class Member:
    """It is read with a cut where its margin is 1, which tells its scale, or for a vote where its class changes."""

    def __init__(self, whole: Any, ballot: Ballot, options: Options, load: Load) -> None:
        last = unwrap(ballot.estimator).classifier
        self.ballot, self.sign = ballot, math.copysign(1, ballot.weight)
        self._mean = sklearn_trees.supports(last) or tree_votes.supports(last)  # of its trees' probabilities
        what = f"A {named(whole)} over {named(last)}"
        advice = "Fit it with ensemble=False." if calibration.supports(whole) else "Each member may be read alone."
        refused = unsupported(what, f"One over trees and linear models is. {advice}")
        if ballot.method == SHARE and (
            getattr(last, "loss", "") == "modified_huber" or (is_ensemble(last) and not self._mean)
        ):
            raise refused
        data = options.data if ballot.columns is None else None
        self.model = model = load(
            ballot.estimator, replace(options, threshold=None, cut=_CUTS[ballot.method], data=data)
        )
        if model.vet is not None:  # it would need each row
            model.vet([None] * len(model.columns))
        if not isinstance(model.score, Trees | Network):
            raise unsupported(
                f"A {named(whole)} whose members hold curves or ensembles", "Put the transformers before it."
            )
        if model.unread or (isinstance(model.score, Network) and len(model.score.layers) > 1):
            raise refused
        if not isinstance(model.decision, Cut) and ballot.method != VOTE:
            raise refused

    @property
    def additive(self) -> bool:
        """Whether its score is a sum over the columns, as that of a linear model or of boosted stumps is."""
        score = self.model.score
        if not isinstance(score, Trees):
            return True
        splits = score.nodes.input >= 0
        plain = not (score.nodes.sets or score.single or self._mean) and isinstance(self.model.decision, Cut)
        return plain and bool(splits.sum() == splits[score.roots].sum())

    def as_sum(self) -> tuple[Sequence[Input], Floats, float, _Link]:
        """Its inputs, their weights, a bias and its link. Each stump is an input of its own."""
        model, score = self.model, self.model.score
        assert isinstance(model.decision, Cut)
        at, sign = model.decision.at, self.sign
        link = self._link(partial(_above, at) if self.ballot.method == VOTE else partial(line, 1 / at, 0.0))
        if isinstance(score, Network):
            return model.inputs, sign * score.layers[0].weights[0], sign * float(score.layers[0].biases[0]), link
        assert isinstance(score, Trees)
        nodes, values = score.nodes, score.nodes.values[:, 0]
        stumps, leaves = (score.roots[(nodes.input[score.roots] >= 0) == split] for split in (True, False))
        inputs = []
        for root in stumps.tolist():
            source, sides = model.inputs[nodes.input[root]], values[[nodes.left[root], nodes.right[root]]]
            encode = partial(_stump, source.encode, nodes.threshold[root], nodes.missing_left[root], sides)
            inputs.append(Input(source.column, encode))
        return inputs, np.full(len(inputs), sign), sign * (score.base[0] + float(values[leaves].sum())), link

    def as_voter(self, first: int) -> tuple[Voter, _Link]:
        """Its trees, whose inputs start at `first`, and its link."""
        model, trees, band = self.model, self.model.score, self.model.decision.band
        assert isinstance(trees, Trees)
        if self.ballot.method == VOTE:
            assert isinstance(model.by_class, Trees)
            trees, link = model.by_class, self._link(partial(_above, 0.0))
        elif self._mean:
            trees = replace(trees, nodes=replace(trees.nodes, values=trees.nodes.values * _STRETCH))
            trees, link = (
                trees.against(trees.divisor * _STRETCH / 2, True),
                _Link(self.ballot, [partial(line, 1 / _STRETCH, 0.5)]),
            )
        else:
            assert isinstance(model.decision, Cut)
            trees, link = trees.against(0.0, True), self._link(partial(line, 1 / model.decision.at, 0.0))
        nodes, owners = trees.nodes, np.searchsorted(trees.roots, np.arange(len(trees.nodes.input)), "right") - 1
        values = nodes.values if nodes.values.shape[1] == 2 else nodes.values * np.eye(2)[trees.outputs[owners]]
        order = slice(None, None, int(self.sign))
        nodes = replace(nodes, input=np.where(nodes.input < 0, -1, nodes.input + first), values=values[:, order])
        trees = replace(trees, nodes=nodes, outputs=np.zeros_like(trees.outputs), base=list(trees.base)[order])
        exact = self.ballot.method == VOTE and self.sign > 0  # its ties then go as they would without the blend
        return Voter(trees, band if exact else band + 2**-45), link

    def _link(self, first: Function) -> _Link:
        from scipy.special import expit

        return _Link(self.ballot, [first, *[expit] * (self.ballot.method == SHARE)])


def _above(cut: float, values: Floats) -> Floats:
    return (values > cut).astype(np.float64)


def _stump(
    encode: Callable[[NDArray[Any]], Floats], cut: float, missing_left: bool, sides: Floats, raw: NDArray[Any]
) -> Floats:
    values = encode(raw)
    return np.asarray(np.where(np.where(np.isnan(values), missing_left, values <= cut), *sides))
