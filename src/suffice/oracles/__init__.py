"""One contract for every model family: a feasible point in a box with one of some classes, or proof of none."""

from suffice.constraints.schema import build_space
from suffice.constraints.syntax import Line
from suffice.constraints.theory import Theory
from suffice.models.binarised import BinarisedModel
from suffice.models.model import Model
from suffice.models.networks import NetworkModel
from suffice.models.rules import RuleModel
from suffice.models.trees import TreeModel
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
    rules = model.lines if isinstance(model, RuleModel) else ()
    space, lines = build_space(model.columns, model.named, data, constraints, rules, missing)
    space.heed_types(model.columns, data)
    space.absent = model.absent
    if data is not None:
        space.table(data)
    theory = Theory(space, lines)
    reading: Reading
    if isinstance(model, TreeModel):
        reading = TreeReading(model, space)
    elif isinstance(model, NetworkModel):
        reading = NetworkReading(model, theory, data)
    elif isinstance(model, BinarisedModel):
        reading = BinarisedReading(model, space)
    else:
        assert isinstance(model, RuleModel)
        reading = RuleReading(model, space)
    check_reading(reading, theory, data)
    return reading, theory
