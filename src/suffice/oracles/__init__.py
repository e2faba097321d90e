"""One contract for every model family: a feasible point in a box with one of some classes, or proof of none."""

from suffice.constraints.schema import build_space
from suffice.constraints.syntax import Line
from suffice.constraints.theory import Theory
from suffice.models.binarised import Binarised
from suffice.models.model import Model
from suffice.models.networks import Network
from suffice.models.trees import Trees
from suffice.oracles.binarised import BinarisedReading
from suffice.oracles.contract import Oracle, Reading, Search
from suffice.oracles.fidelity import check_reading
from suffice.oracles.networks import NetworkReading
from suffice.oracles.rules import RuleReading
from suffice.oracles.trees import TreeReading
from suffice.tables.table import Table

__all__ = ["Oracle", "Reading", "Search", "prepare"]


def prepare(model: Model, constraints: list[Line], data: Table | None, missing: bool) -> tuple[Reading, Theory]:
    """Our reading of a model, checked against its library, and the constraints over the same space."""
    score = model.contest
    space, lines = build_space(model.columns, model.named, data, constraints, model.lines, missing)
    space.heed_types(model.columns, data)
    space.absent = model.absent
    if data is not None:
        space.table(data)
    theory = Theory(space, lines)
    reading: Reading
    if isinstance(score, Trees):
        reading = TreeReading(model, score, space)
    elif isinstance(score, Network):
        reading = NetworkReading(model, score, theory, data)
    elif isinstance(score, Binarised):
        reading = BinarisedReading(model, score, space)
    else:
        reading = RuleReading(model, score, space)
    check_reading(reading, theory, data)
    return reading, theory
