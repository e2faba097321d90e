"""The claims of one row's result, each tested without trusting the search."""

import copy
import math
import time
from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from suffice.constraints import syntax
from suffice.constraints.definitions import Definition
from suffice.constraints.syntax import conjuncts
from suffice.errors import Undecided, fold, listing
from suffice.models.model import Model
from suffice.runs import legacy
from suffice.runs.records import Record, parts, proved, reasons
from suffice.space.conditions import quote_name
from suffice.tables.values import SPREADSHEET_ERRORS, parse_number
from suffice.verification import proofs
from suffice.verification.certificates import Certificate, Certifier, Contradicted
from suffice.verification.conditions import (
    Absence,
    Allowance,
    StatedCondition,
    Test,
    Untrue,
    parse_condition,
    shown,
)
from suffice.verification.domains import Domains, Values
from suffice.verification.statement import Restatement, Uncertified, certifiable
from suffice.verification.wording import worded

_OPEN = 1e30  # an end beyond this is only the limit of what a float or a library holds
_UNTIED = ("waxp", "axp")  # the kinds that use no constraint between columns
_FAULTS = {
    "sufficient": "its reason does not suffice: it is still met with",
    "impossible": "its why-not is called impossible, but it can have",
}


class Ruling(NamedTuple):
    """How one claim of absence has fared."""

    what: str
    holds: bool | None
    cause: str  # why it is false or undecided, or else why it has no certificate
    certificate: Certificate | None = None


class Cited(NamedTuple):
    """A row that a result cites, and what the library must make of it."""

    claim: str
    title: str
    row: Values
    label: int
    same: bool  # whether it must get that class, or any other


class Verifier:
    """Tests the results of one run against its model."""

    def __init__(self, model: Model, run: Record, seconds: float, keep: bool = False) -> None:
        """With `keep`, certificates come with their proofs."""
        self.model, self.run, self.seconds, self.keep = model, run, seconds, keep

    def __reduce__(self) -> Any:
        return Verifier, (self.model, self.run, self.seconds, self.keep)

    @cached_property
    def _domains(self) -> list[Domains]:
        lines = syntax.read_constraints(list(self.run["constraints"]))
        return [Domains(self.model, self.run["features"], lines, self.run["missing"], tied) for tied in (False, True)]

    @cached_property
    def definitions(self) -> list[Definition]:
        return [own for _, own in syntax.definitions_in(syntax.read_constraints(list(self.run["constraints"])))]

    def _space(self, reason: Record) -> Domains:
        return self._domains[reason["kind"] not in _UNTIED]

    def _row(self, values: Record) -> Values:
        """A row as JSON holds it, with its infinities as numbers again."""
        listed = self._domains[0].listed
        return {
            n: float(values[n]) if listed[n] is None and values[n] in ("inf", "-inf") else values[n] for n in listed
        }

    def _label(self, record: Record) -> int:
        if record["prediction"] not in self.run["classes"]:
            raise Untrue(f"{record['prediction']!r} is not one of the classes")
        return int(self.run["classes"].index(record["prediction"]))

    def _conditions(self, reason: Record) -> dict[str, StatedCondition]:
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
        return self._domains[0].predict(rows)

    def refusal(self, record: Record, faults: Container[int] | None) -> bool:
        """Whether a row's refusal is confirmed. `faults` are the lines that do not fit their header, if known."""
        if record["prediction"] is not None or record["complete"] or "rule" in record:
            raise Untrue("it is both refused and explained")
        space = self._domains[True]
        row = {name: _as_number(space, name, value) for name, value in self._row(record["values"]).items()}
        if record["cause"] == "constraint" and space.obeys(row):
            raise Untrue("it is said to break a constraint, but breaks none")
        if not space.allows(row) or any(_is_slip(value, space.listed[name]) for name, value in row.items()):
            return True
        if self.run["options"]["why_not"] and not all(own.fits(row) for own in self.definitions):
            return True
        last = record["row"] == self.run["rows"]["first"] + self.run["rows"]["count"] - 1
        if set(row.values()) == {None} or (last and record["cause"] == "line"):
            if faults is not None and record["row"] not in faults:
                raise Untrue("it is refused, but its line fits the header")
            return faults is not None
        # What remains depends on the types in which the row was given, and the file does not hold those.
        coarse = any(
            isinstance(value, int | float) and abs(value) > (2**24 if space.columns[name].rounds else 2**53)
            for name, value in row.items()
        )
        if coarse or (self.model.title.startswith("LightGBM") and None in row.values() and any(space.listed.values())):
            return False
        raise Untrue("it is refused, but fits the model and the constraints")

    def evidence(self, record: Record) -> list[Cited]:
        """The rows that a result cites, once each is found to be where it should."""
        if record["kind"] != self.run["options"]["kind"]:
            raise Untrue("its reason is not of the run's kind")
        row, label, space = self._row(record["values"]), self._label(record), self._space(record)
        if not (self._domains[True].allows(row) and self._bounded(record, row)):
            raise Untrue("the row itself is outside the space")
        cited = [Cited("classes", "the row", row, label, True)]
        for result in parts(record):
            for what in legacy.disagreement(result):
                raise Untrue(f"its words and its list of claims differ on {what!r}")
        for reason in reasons(record):
            if reason["prediction"] != record["prediction"]:
                raise Untrue("its reasons are for different classes")
            for name, condition in self._conditions(reason).items():
                if not (condition.exactly(row[name]) and condition.as_printed(row[name])):
                    raise Untrue(f"the row does not meet {condition.fields['text']}")
            if reason["complete"] and not reason["minimal"]:
                raise Untrue("its reason is said to be complete, but not minimal")
            if proved(reason, "minimal") != reason["minimal"]:
                raise Untrue("its reason is said to be minimal, and not to be")
            for bound in reason.get("rule_bounds", ()):
                self._check_bound(bound, record)
        conditions = self._conditions(record)
        if record["minimal"] and "witnesses" in record and record["witnesses"].keys() != {*record["features"]}:
            raise Untrue("its witnesses are not one for each condition")
        if self.run["options"]["witnesses"] and record["complete"] and "witnesses" not in record:
            raise Untrue("its witnesses are absent")
        for dropped, values in record.get("witnesses", {}).items():
            witness, title = self._row(values), f"the witness for {dropped!r}"
            if not (space.allows(witness) and self._bounded(record, witness)):
                raise Untrue(f"{title} is outside the space")
            for name, condition in conditions.items():
                if name != dropped and not condition.exactly(witness[name]):
                    raise Untrue(f"{title} does not meet {condition.fields['text']}")
            cited.append(Cited("witnesses", title, witness, label, False))
        for key in ("why_not", "protected"):
            if bool(self.run["options"][key]) != (key in record):
                raise Untrue(f"its {key} is {'not asked for by the run' if key in record else 'absent'}")
        if "why_not" in record:
            cited += self._why_not(record["why_not"], row, label)
        if "protected" in record:
            cited += self._protection(record["protected"], row, label)
        return cited

    def _check_bound(self, bound: Record, record: Record) -> None:
        """A bound needs no witness, so a condition must not pass for one."""
        stated = self.bounds(record).get(bound["feature"])
        if (
            stated is None
            or bound["low"] is None
            or not float(bound["low"]) <= stated[0] <= stated[1] <= float(bound["high"])
        ):
            raise Untrue(f"its bound {bound['text']} is not one of those that its space states")

    def _why_not(self, answer: Record, row: Values, label: int) -> list[Cited]:
        if not (answer["example"] or answer["changes"] or answer["rule"] or answer["possible"]):
            if not (answer["possible"] is False) == answer["complete"] == proved(answer, "impossible"):
                raise Untrue("its why-not is both impossible and undecided")
            return []
        if not (answer["example"] and answer["possible"]):
            raise Untrue("its why-not is both possible and not")
        options, title = self.run["options"], "its why-not"
        free = {*answer["features"]} - {*options["fixed"], *options["protected"]}
        free |= {own.name for own in self.definitions}
        other, outcome = self._changed(answer, row, free, title), self._label({"prediction": answer["outcome"]})
        for own in self.definitions:
            if not own.follows(row, other):
                raise Untrue(f"in {title}, {own.name!r} does not follow its parts")
        if outcome == label or other != self._row({**row, **answer["changes"], **answer.get("derived", {})}):
            raise Untrue(f"{title} does not make the change that it states")
        changes = (name for name in row if other[name] != row[name])
        words = ", ".join(f"{quote_name(n)} = {shown(other[n])} (was {shown(row[n])})" for n in changes)
        if answer["rule"] != f"{words} -> {answer['outcome']}":
            raise Untrue(f"{title} does not make the change that it prints")
        return [Cited("changes", title, other, outcome, True)]

    def _protection(self, answer: Record, row: Values, label: int) -> list[Cited]:
        """A flip shows that the protected features can decide. A reason without them, once proved, that they cannot."""
        names, title = self.run["options"]["protected"], "its flip by protected features"
        if {*answer["features"]} != {*names} or bool(answer["flips"]) != (answer["verdict"] == "flips"):
            raise Untrue("its verdict on the protected features disagrees with itself or with the run")
        if (proved(answer, "avoidable"), proved(answer, "independent")) != (
            answer["flips"] is False,
            answer["verdict"] == "independent",
        ):
            raise Untrue("its verdict on the protected features disagrees with itself or with the run")
        if answer["verdict"] == "flips":
            return [Cited("changes", title, self._changed(answer, row, {*names}, title), label, False)]
        flags = {"proxy": (True, False), "partial": (False, False), "independent": (False, True)}.get(answer["verdict"])
        if flags is not None and flags != (answer["implied"], answer["independent"]):
            raise Untrue("its verdict on the protected features disagrees with itself or with the run")
        steady = answer["verdict"] != "undecided" or answer["flips"] is not None
        if steady and (not answer["reason"] or {*names} & self._conditions(answer["reason"]).keys()):
            raise Untrue("it has no reason that avoids the protected features")
        return []

    def _changed(self, answer: Record, row: Values, free: set[str], title: str) -> Values:
        other = self._row(answer["example"])
        if not self._domains[True].allows(other):
            raise Untrue(f"{title} is outside the space")
        for name in row:
            if other[name] != row[name] and name not in free:
                raise Untrue(f"{title} changes {name!r}, which it may not")
        return other

    def _bounded(self, record: Record, row: Values) -> bool:
        bounds = self.bounds(record).items()
        return all(row[name] is None or low <= row[name] <= high for name, (low, high) in bounds)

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
        return {name: self._domains[False].pieces(name).ends for name in self._domains[False].names}

    def prove(self, record: Record) -> list[Ruling]:
        """How each absence that a result claims has fared, up to the first that is not proved."""
        certifiers = self._certifiers  # made once, and not in the time of the first row
        deadline, own, rulings = time.monotonic() + self.seconds, self._row(record["values"]), []
        try:
            label = self._label(record)
            claims: list[tuple[str, Domains, Mapping[str, Test]]] = [
                ("sufficient", self._space(reason), self._conditions(reason)) for reason in reasons(record)
            ]
        except Untrue as fault:
            return [Ruling("sufficient", False, cause=str(fault))]
        if record.get("why_not", {}).get("possible") is False:
            claims.append(("impossible", *self._changes(own)))
        for what, space, tests in claims:
            absence = Absence(space, tests, label, self.bounds(record), own)
            try:
                sides = [self._absent(what, part, certifiers[at], deadline) for at, part in self._parts(absence)]
                rulings.append(min(sides, key=lambda ruling: ruling.certificate is not None))
            except Undecided as cause:
                return [*rulings, Ruling(what, None, cause=str(cause))]
            except Contradicted as found:
                if what == "impossible" and not all(one.follows(own, found.row) for one in self.definitions):
                    rests = "that no change is possible rests on a derived column, which is not proved again here"
                    return [*rulings, Ruling(what, None, rests)]
                changes = [f"{quote_name(n)} = {shown(value)}" for n, value in found.row.items() if value != own[n]]
                given = self.run["classes"][self.predict([found.row])[0]]
                return [*rulings, Ruling(what, False, f"{_FAULTS[what]} {listing(changes, 50)}, which gets {given}")]
        return rulings

    def _parts(self, absence: Absence) -> list[tuple[int, Absence]]:
        """A claim as it is proved. A band holds where no row falls below its lower cut, or reaches its upper one."""
        if (bands := self.model.bands) is None:
            return [(0, absence)]
        return [
            (cut, absence._replace(space=_under(absence.space, bands.sides[cut]), label=side))
            for cut, side in bands.round(absence.label, absence.label)
        ]

    def _absent(self, what: str, absence: Absence, certifier: Certifier | None, deadline: float) -> Ruling:
        """By a certificate if there is one, and otherwise by the solver."""
        cause = "only trees and linear models have certificates"
        if certifier is not None:
            wider = absence._replace(bounds=proofs.stretched(absence.bounds)) if self._beyond_data else absence
            try:
                return Ruling(what, True, "", certifier.certify(wider, deadline))
            except Uncertified as error:
                cause = str(error)
        found = proofs.counterexample(absence, self._beyond_data, deadline)
        if found is not None:
            raise Contradicted(found)
        return Ruling(what, True, cause)

    @cached_property
    def restated(self) -> Restatement:
        lines = syntax.read_constraints(list(self.run["constraints"]))
        return Restatement(self._domains[True], lines, self.run["classes"])

    @cached_property
    def _certifiers(self) -> list[Certifier | None]:
        """One for the model, or one for each cut of its bands."""
        if self.model.bands is None:
            return [Certifier(self.restated, self.keep) if certifiable(self.model) else None]
        run = self.run | {"classes": ["below", "above"]}
        return [Verifier(side, run, self.seconds)._certifiers[0] for side in self.model.bands.sides]

    @property
    def _beyond_data(self) -> bool:
        """Release 0.1 claimed nothing outside each result's bounds, or of fractions in a column of whole numbers."""
        return bool(self.run.get("beyond_data"))

    def _changes(self, own: Values) -> tuple[Domains, dict[str, Allowance]]:
        """The rows that a why-not may reach, and more: a derived column is free if any of its parts is."""
        space, fixed = self._domains[True], {*self.run["options"]["fixed"], *self.run["options"]["protected"]}
        for one in self.definitions:
            fixed = fixed | {one.name} if fixed.issuperset(one.parts) else fixed - {one.name}
        if not self._beyond_data:
            whole = [quote_name(n) for n, v in own.items() if space.listed[n] is None and not (v or 0) % 1]
            lines = [*self.run["constraints"], *(f"{name} is missing or {name} is integer" for name in whole)]
            space = Domains(self.model, self.run["features"], syntax.read_constraints(lines), self.run["missing"], True)
        return space, {
            name: Allowance(
                own[name],
                space.listed[name],
                name in fixed,
                self._beyond_data and (column.kind == "any" or not column.listed),
            )
            for name, column in space.columns.items()
        }


def _under(space: Domains, side: Model) -> Domains:
    """The same rows, as one cut of the bands classes them."""
    other = copy.copy(space)
    other.model = side
    return other


def _as_number(space: Domains, name: str, value: Any) -> Any:
    """Text that spells a number is read as one, wherever the column holds numbers."""
    listed = space.listed[name]
    numeric = listed is None or (bool(listed) and not any(isinstance(one, str) for one in listed))
    number = parse_number(value) if numeric and isinstance(value, str) else None
    return value if number is None else None if math.isnan(number) else number


def _is_slip(value: Any, listed: Sequence[Any] | None) -> bool:
    """Whether a value is no category, but nearly one, or a spreadsheet's error."""
    if not listed or value is None or value in listed:
        return False
    twin = isinstance(value, float) and any(
        isinstance(one, float) and math.isclose(one, value, rel_tol=1e-7) for one in listed
    )
    return twin or fold(value) in map(fold, listed) or str(value).strip() in SPREADSHEET_ERRORS
