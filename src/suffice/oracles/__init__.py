"""One contract for every model family: a feasible point in a box with one of some classes, or proof of none."""

import math
from dataclasses import replace

from suffice.constraints.schema import build_space
from suffice.constraints.syntax import Line
from suffice.constraints.theory import Theory
from suffice.errors import ModelError
from suffice.models.binarised import Binarised
from suffice.models.model import Model
from suffice.models.networks import Blend, Curved, Network
from suffice.models.trees import Trees
from suffice.oracles.bands import BandReading
from suffice.oracles.binarised import BinarisedReading
from suffice.oracles.blends import BlendReading
from suffice.oracles.contract import Oracle, Reading, Search
from suffice.oracles.fidelity import check_reading
from suffice.oracles.mixes import MixReading
from suffice.oracles.networks import NetworkReading
from suffice.oracles.rules import RuleReading
from suffice.oracles.trees import TreeReading
from suffice.oracles.votes import VoteReading
from suffice.space import Choice
from suffice.space.conditions import quote_name
from suffice.tables.table import Table

__all__ = ["Oracle", "Reading", "Search", "prepare"]


def prepare(model: Model, constraints: list[Line], data: Table | None, missing: bool) -> tuple[Reading, Theory]:
    """Our reading of a model, checked against its library, and the constraints over the same space."""
    if model.unread:
        _check_unread(model, constraints, data, missing)
    space, lines = build_space(model.columns, model.named, data, constraints, model.lines, missing)
    space.heed_types(model.columns, data)
    space.absent = model.absent
    if data is not None:
        space.table(data)
    theory = Theory(space, lines)
    if model.bands is not None:
        return BandReading(model, [_read(side, theory, data) for side in model.bands.sides]), theory
    return _read(model, theory, data), theory


def _read(model: Model, theory: Theory, data: Table | None) -> Reading:
    score, space = model.by_class, theory.space
    reading: Reading
    if isinstance(score, Trees):
        reading = TreeReading(model, space)
    elif isinstance(score, Network):
        reading = NetworkReading(model, score, theory, data)
    elif isinstance(score, Blend) and score.voters and not model.varies:
        reading = VoteReading(model, space)
    elif isinstance(score, Blend):
        reading = (MixReading if score.voters else BlendReading)(model, score, theory, data)
    elif isinstance(score, Curved):
        reading = NetworkReading(model, score.network, theory, data, score.curved)
    elif isinstance(score, Binarised):
        reading = BinarisedReading(model, score, space)
    else:
        reading = RuleReading(model, score, space)
    reading.caveat = "; ".join(filter(None, [reading.caveat, *model.assumed]))
    check_reading(reading, theory, data)
    return reading


def _check_unread(model: Model, constraints: list[Line], data: Table | None, missing: bool) -> None:
    """Only the user narrows the space, so what cannot be read must be what they have ruled out."""
    columns = list(model.columns)
    for position, values, _ in model.unread:
        own = columns[position]
        low = -math.inf if values.low <= values.high else own.low
        columns[position] = replace(own, low=low, missing=own.missing or values.missing)
    theory = Theory(*build_space(columns, model.named, data, constraints, model.lines, missing)).untied()
    for position, values, why in model.unread:
        feature, cells = theory.space.features[position], theory.cells[position]
        if isinstance(feature, Choice):
            below = feature.mask(v for v in feature.values if isinstance(v, int | float) and v <= values.high)
            reached = cells & (below | values.missing * feature.missing_bit)
        else:
            reached = cells & feature.cells(values)
        if reached:
            raise ModelError(why.replace("{column}", quote_name(feature.name)))
