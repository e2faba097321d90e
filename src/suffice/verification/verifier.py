"""The claims of a result that no row of some kind exists, each proved again without trusting the search."""

import copy
import time
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from suffice.clock import check_deadline
from suffice.constraints import parser
from suffice.errors import Undecided, listing
from suffice.models.model import Model
from suffice.models.networks import Blend
from suffice.runs.records import Record, reasons
from suffice.space.conditions import quote_name
from suffice.verification import derived, enclosures, proofs
from suffice.verification.certificates import Certificate, Certifier, Contradicted
from suffice.verification.checker import Invalid
from suffice.verification.conditions import Absence, Allowance, Test, Untrue, shown
from suffice.verification.domains import Domains, Values
from suffice.verification.planes import Woods
from suffice.verification.run import StatedRun
from suffice.verification.statement import Restatement, Uncertified, certifiable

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


class Verifier(StatedRun):
    """Proves the results of one run again."""

    def __init__(self, model: Model, run: Record, seconds: float, keep: bool = False) -> None:
        """With `keep`, certificates come with their proofs."""
        super().__init__(model, run)
        self.seconds, self.keep = seconds, keep
        self._woods: dict[int, Woods] = {}  # for a blend, or for each cut of its bands

    def __reduce__(self) -> Any:
        return Verifier, (self.model, self.run, self.seconds, self.keep)

    def prove(self, record: Record) -> list[Ruling]:
        """How each absence that a result claims has fared, up to the first that is not proved."""
        certifier = self._certifier  # made once, and not in the time of the first row
        deadline, own, rulings = time.monotonic() + self.seconds, self.row(record["values"]), []
        try:
            label = self.label(record)
            claims: list[tuple[str, Domains, Mapping[str, Test]]] = [
                ("sufficient", self.space(reason), self.conditions(reason)) for reason in reasons(record)
            ]
        except Untrue as fault:
            return [Ruling("sufficient", False, cause=str(fault))]
        if record.get("why_not", {}).get("possible") is False:
            claims.append(("impossible", *self._changes(own)))
        for what, space, tests in claims:
            absence = Absence(space, tests, label, self.bounds(record), own)
            try:
                rulings.append(self._ruling(what, absence, certifier, deadline))
            except Undecided as cause:
                return [*rulings, Ruling(what, None, cause=str(cause))]
            except Contradicted as found:
                changes = [f"{quote_name(n)} = {shown(value)}" for n, value in found.row.items() if value != own[n]]
                given = self.run["classes"][self.predict([found.row])[0]]
                return [*rulings, Ruling(what, False, f"{_FAULTS[what]} {listing(changes, 50)}, which gets {given}")]
        return rulings

    def _ruling(self, what: str, absence: Absence, certifier: Certifier | None, deadline: float) -> Ruling:
        """A change is first taken to leave derived columns free, which one certificate can cover."""
        try:
            return self._absent(what, absence, certifier, deadline)
        except (Contradicted, Undecided):
            if what != "impossible" or not self.definitions:
                raise
        derived.prove(absence, self.definitions, lambda part: self._absent(what, part, self._unkept, deadline))
        return Ruling(what, True, "it rests on a derived column, and was proved for ranges of its parts in turn")

    def _absent(self, what: str, absence: Absence, certifier: Certifier | None, deadline: float) -> Ruling:
        """By a certificate if there is one, and otherwise by the solver."""
        cause = "only trees and linear models have certificates"
        bounds = proofs.stretched(absence.bounds) if self._beyond_data else absence.bounds
        if certifier is not None:
            try:
                return Ruling(what, True, "", certifier.certify(absence._replace(bounds=bounds), deadline))
            except Uncertified as error:
                cause = str(error)
        for part in _parts(absence):
            if self._enclosed(part._replace(bounds=bounds), deadline):
                continue
            if (found := proofs.counterexample(part, self._beyond_data, deadline)) is not None:
                raise Contradicted(found)
        return Ruling(what, True, cause)

    def _enclosed(self, absence: Absence, deadline: float) -> bool:
        """Whether a claim about a blend with trees could be proved with no integer program."""
        model = absence.space.model
        if not (
            isinstance(blend := model.score, Blend) and blend.voters and len(blend.links) <= enclosures.MAX_MEMBERS
        ):
            return False
        try:
            if id(model) not in self._woods:
                self._woods[id(model)] = Woods(model, self.domains[True], self.lines)
            enclosures.prove(self._woods[id(model)], absence, deadline)
        except (Uncertified, Invalid):
            check_deadline(deadline)
            return False
        return True

    @cached_property
    def restated(self) -> Restatement:
        return Restatement(self.domains[True], self.lines, self.run["classes"])

    @cached_property
    def _certifier(self) -> Certifier | None:
        return Certifier(self.restated, self.keep) if certifiable(self.model) else None

    @cached_property
    def _unkept(self) -> Certifier | None:
        """For proofs that are not saved. The other gives each proof only once."""
        return Certifier(self.restated, False) if self.keep and self._certifier else self._certifier

    @property
    def _beyond_data(self) -> bool:
        """Release 0.1 claimed nothing outside each result's bounds, or of fractions in a column of whole numbers."""
        return bool(self.run.get("beyond_data"))

    def _changes(self, own: Values) -> tuple[Domains, dict[str, Allowance]]:
        """The rows that a why-not may reach, and more: a derived column is free if any of its parts is."""
        space, fixed = self.domains[True], {*self.run["options"]["fixed"], *self.run["options"]["protected"]}
        for one in self.definitions:
            fixed = fixed | {one.name} if fixed.issuperset(one.parts) else fixed - {one.name}
        if not self._beyond_data:
            whole = [quote_name(n) for n, v in own.items() if space.listed[n] is None and not (v or 0) % 1]
            lines = [*self.run["constraints"], *(f"{name} is missing or {name} is integer" for name in whole)]
            space = Domains(self.model, self.run["features"], parser.read_constraints(lines), self.run["missing"], True)
        return space, {
            name: Allowance(
                own[name],
                space.listed[name],
                name in fixed,
                self._beyond_data and (column.kind == "any" or not column.listed),
            )
            for name, column in space.columns.items()
        }


def _parts(absence: Absence) -> list[Absence]:
    """A claim as the solver takes it. A band holds where no row falls below its lower cut, or reaches its upper one."""
    if (bands := absence.space.model.bands) is None:
        return [absence]
    return [
        absence._replace(space=_under(absence.space, bands.sides[cut]), label=side)
        for cut, side in bands.round(absence.label, absence.label)
    ]


def _under(space: Domains, side: Model) -> Domains:
    """The same rows, as one cut of the bands classes them."""
    other = copy.copy(space)
    other.model = side
    return other
