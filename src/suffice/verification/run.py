"""What a results file states, read in the verifier's own terms."""

from collections.abc import Sequence
from functools import cached_property

from suffice.constraints import syntax
from suffice.constraints.definitions import Definition
from suffice.constraints.syntax import conjuncts
from suffice.models.model import Model
from suffice.runs import legacy
from suffice.runs.records import Record
from suffice.verification.conditions import StatedCondition, Untrue, parse_condition
from suffice.verification.domains import Domains, Values
from suffice.verification.wording import worded

_OPEN = 1e30  # an end beyond this is only the limit of what a float or a library holds
_UNTIED = ("waxp", "axp")  # the kinds that use no constraint between columns


class StatedRun:
    """A run with its model. It reads the rows, classes, conditions and bounds of its results."""

    def __init__(self, model: Model, run: Record) -> None:
        self.model, self.run = model, run

    @cached_property
    def lines(self) -> list[syntax.Line]:
        return syntax.read_constraints(list(self.run["constraints"]))

    @cached_property
    def domains(self) -> list[Domains]:
        """Without the constraints between columns, and with them."""
        return [
            Domains(self.model, self.run["features"], self.lines, self.run["missing"], tied) for tied in (False, True)
        ]

    @cached_property
    def definitions(self) -> list[Definition]:
        return [own for _, own in syntax.definitions_in(self.lines)]

    def space(self, reason: Record) -> Domains:
        return self.domains[reason["kind"] not in _UNTIED]

    def row(self, values: Record) -> Values:
        """A row as JSON holds it, with its infinities as numbers again."""
        listed = self.domains[False].listed
        return {
            n: float(values[n]) if listed[n] is None and values[n] in ("inf", "-inf") else values[n] for n in listed
        }

    def label(self, record: Record) -> int:
        if record["prediction"] not in self.run["classes"]:
            raise Untrue(f"{record['prediction']!r} is not one of the classes")
        return int(self.run["classes"].index(record["prediction"]))

    def conditions(self, reason: Record) -> dict[str, StatedCondition]:
        listed = {feature["name"]: feature.get("values", ()) for feature in self.run["features"]}
        every = [*reason["conditions"], *reason.get("rule_bounds", ())]
        found = {fields["feature"]: StatedCondition(fields, listed[fields["feature"]]) for fields in every}
        texts = " and ".join(fields["text"] for fields in every) or "true"
        if len(found) < len(every) or reason["features"] != [fields["feature"] for fields in reason["conditions"]]:
            raise Untrue("its list of features and its conditions differ")
        if reason["rule"] != f"{texts} -> {reason['prediction']}":
            raise Untrue("its rule is not what its conditions and its class spell")
        for name, condition in found.items():
            text = condition.fields["text"]
            if syntax.names(condition.printed) != [name]:
                raise Untrue(f"the condition {text!r} is not about {name!r}")
            if syntax.Is(name, "integer") in syntax.atoms(condition.printed):  # no pieces could tell where it holds
                raise Untrue(f"the condition {text!r} is neither a range nor a set")
            # A loose 'or', or a comment, would take in the conditions beside it.
            if (
                len(found) > 1
                and conjuncts(parse_condition(f"{text} and {text}")) != conjuncts(parse_condition(f"({text})")) * 2
            ):
                raise Untrue(f"the condition {text!r} means something else inside its rule")
        return worded(reason, found)

    def predict(self, rows: Sequence[Values]) -> list[int]:
        return self.domains[False].predict(rows)

    def bounds(self, record: Record) -> dict[str, tuple[float, float]]:
        """A bound narrows the proof only where the constraints set none, and as far as the result's `space` says."""
        found = {}
        for name, exact in record.get("bounds", {}).items() if self.model.varies else ():
            if printed := legacy.printed_bounds(record, name):
                ends, (low, high) = [*map(float, exact), *printed], self._limits[name]
                found[name] = min(ends) if low < -_OPEN else low, max(ends) if high > _OPEN else high
        return found

    @cached_property
    def _limits(self) -> dict[str, tuple[float, float]]:
        """The range of each column under its own constraints."""
        return {name: self.domains[False].pieces(name).ends for name in self.domains[False].names}
