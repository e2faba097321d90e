"""The claims of a result that rows alone can show, with no proof: its class, witnesses, changes or refusal."""

import math
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from suffice.errors import fold
from suffice.runs import legacy
from suffice.runs.records import Record, parts, proved, reasons
from suffice.space.conditions import quote_name
from suffice.tables.values import SPREADSHEET_ERRORS, parse_number
from suffice.verification.conditions import Untrue, shown
from suffice.verification.domains import Domains, Values
from suffice.verification.run import StatedRun

_AT_ODDS = "its verdict on the protected features disagrees with itself or with the run"


class Cited(NamedTuple):
    """A row that a result cites, and what the library must make of it."""

    claim: str
    title: str
    row: Values
    label: int
    same: bool  # whether it must get that class, or any other


def confirms_refusal(stated: StatedRun, record: Record, faults: Container[int] | None) -> bool:
    """Whether a row's refusal is confirmed. `faults` are the lines that do not fit their header, if known."""
    if record["prediction"] is not None or record["complete"] or "rule" in record:
        raise Untrue("it is both refused and explained")
    space = stated.domains[True]
    row = {name: _as_number(space, name, value) for name, value in stated.row(record["values"]).items()}
    if record["cause"] == "constraint" and space.obeys(row):
        raise Untrue("it is said to break a constraint, but breaks none")
    if not space.allows(row) or any(_is_slip(value, space.listed[name]) for name, value in row.items()):
        return True
    if stated.run["options"]["why_not"] and not all(own.fits(row) for own in stated.definitions):
        return True
    last = record["row"] == stated.run["rows"]["first"] + stated.run["rows"]["count"] - 1
    if set(row.values()) == {None} or (last and record["cause"] == "line"):
        if faults is not None and record["row"] not in faults:
            raise Untrue("it is refused, but its line fits the header")
        return faults is not None
    # What remains depends on the types in which the row was given, and the file does not hold those.
    coarse = any(
        isinstance(value, int | float) and abs(value) > (2**24 if space.columns[name].rounds else 2**53)
        for name, value in row.items()
    )
    if coarse or (stated.model.title.startswith("LightGBM") and None in row.values() and any(space.listed.values())):
        return False
    raise Untrue("it is refused, but fits the model and the constraints")


def cited_rows(stated: StatedRun, record: Record) -> list[Cited]:
    """The rows that a result cites, once each is found to be where it should."""
    if record["kind"] != stated.run["options"]["kind"]:
        raise Untrue("its reason is not of the run's kind")
    row, label, space = stated.row(record["values"]), stated.label(record), stated.space(record)
    if not (stated.domains[True].allows(row) and _bounded(stated, record, row)):
        raise Untrue("the row itself is outside the space")
    cited = [Cited("classes", "the row", row, label, True)]
    for result in parts(record):
        for what in legacy.disagreement(result):
            raise Untrue(f"its words and its list of claims differ on {what!r}")
    for reason in reasons(record):
        if reason["prediction"] != record["prediction"]:
            raise Untrue("its reasons are for different classes")
        for name, condition in stated.conditions(reason).items():
            if not (condition.exactly(row[name]) and condition.as_printed(row[name])):
                raise Untrue(f"the row does not meet {condition.fields['text']}")
        if reason["complete"] and not reason["minimal"]:
            raise Untrue("its reason is said to be complete, but not minimal")
        if proved(reason, "minimal") != reason["minimal"]:
            raise Untrue("its reason is said to be minimal, and not to be")
        for bound in reason.get("rule_bounds", ()):
            _check_bound(stated, bound, record)
    conditions = stated.conditions(record)
    if record["minimal"] and "witnesses" in record and record["witnesses"].keys() != {*record["features"]}:
        raise Untrue("its witnesses are not one for each condition")
    if stated.run["options"]["witnesses"] and record["complete"] and "witnesses" not in record:
        raise Untrue("its witnesses are absent")
    for dropped, values in record.get("witnesses", {}).items():
        witness, title = stated.row(values), f"the witness for {dropped!r}"
        if not (space.allows(witness) and _bounded(stated, record, witness)):
            raise Untrue(f"{title} is outside the space")
        for name, condition in conditions.items():
            if name != dropped and not condition.exactly(witness[name]):
                raise Untrue(f"{title} does not meet {condition.fields['text']}")
        cited.append(Cited("witnesses", title, witness, label, False))
    for key in ("why_not", "protected"):
        if bool(stated.run["options"][key]) != (key in record):
            raise Untrue(f"its {key} is {'not asked for by the run' if key in record else 'absent'}")
    if "why_not" in record:
        cited += _why_not(stated, record["why_not"], row, label)
    if "protected" in record:
        cited += _protection(stated, record["protected"], row, label)
    return cited


def _check_bound(stated: StatedRun, bound: Record, record: Record) -> None:
    """A bound needs no witness, so a condition must not pass for one."""
    ends = stated.bounds(record).get(bound["feature"])
    if ends is None or bound["low"] is None or not float(bound["low"]) <= ends[0] <= ends[1] <= float(bound["high"]):
        raise Untrue(f"its bound {bound['text']} is not one of those that its space states")


def _why_not(stated: StatedRun, answer: Record, row: Values, label: int) -> list[Cited]:
    if not (answer["example"] or answer["changes"] or answer["rule"] or answer["possible"]):
        if not (answer["possible"] is False) == answer["complete"] == proved(answer, "impossible"):
            raise Untrue("its why-not is both impossible and undecided")
        return []
    if not (answer["example"] and answer["possible"]):
        raise Untrue("its why-not is both possible and not")
    options, title = stated.run["options"], "its why-not"
    free = {*answer["features"]} - {*options["fixed"], *options["protected"]}
    free |= {own.name for own in stated.definitions}
    other, outcome = _changed(stated, answer, row, free, title), stated.label({"prediction": answer["outcome"]})
    for own in stated.definitions:
        if not own.follows(row, other):
            raise Untrue(f"in {title}, {own.name!r} does not follow its parts")
    if outcome == label or other != stated.row({**row, **answer["changes"], **answer.get("derived", {})}):
        raise Untrue(f"{title} does not make the change that it states")
    changes = (name for name in row if other[name] != row[name])
    words = ", ".join(f"{quote_name(n)} = {shown(other[n])} (was {shown(row[n])})" for n in changes)
    if answer["rule"] != f"{words} -> {answer['outcome']}":
        raise Untrue(f"{title} does not make the change that it prints")
    return [Cited("changes", title, other, outcome, True)]


def _protection(stated: StatedRun, answer: Record, row: Values, label: int) -> list[Cited]:
    """A flip shows that the protected features can decide. A reason without them, once proved, that they cannot."""
    names, title = stated.run["options"]["protected"], "its flip by protected features"
    if {*answer["features"]} != {*names} or bool(answer["flips"]) != (answer["verdict"] == "flips"):
        raise Untrue(_AT_ODDS)
    if (proved(answer, "avoidable"), proved(answer, "independent")) != (
        answer["flips"] is False,
        answer["verdict"] == "independent",
    ):
        raise Untrue(_AT_ODDS)
    if answer["verdict"] == "flips":
        return [Cited("changes", title, _changed(stated, answer, row, {*names}, title), label, False)]
    flags = {"proxy": (True, False), "partial": (False, False), "independent": (False, True)}.get(answer["verdict"])
    if flags is not None and flags != (answer["implied"], answer["independent"]):
        raise Untrue(_AT_ODDS)
    steady = answer["verdict"] != "undecided" or answer["flips"] is not None
    if steady and (not answer["reason"] or {*names} & stated.conditions(answer["reason"]).keys()):
        raise Untrue("it has no reason that avoids the protected features")
    return []


def _changed(stated: StatedRun, answer: Record, row: Values, free: set[str], title: str) -> Values:
    other = stated.row(answer["example"])
    if not stated.domains[True].allows(other):
        raise Untrue(f"{title} is outside the space")
    for name in row:
        if other[name] != row[name] and name not in free:
            raise Untrue(f"{title} changes {name!r}, which it may not")
    return other


def _bounded(stated: StatedRun, record: Record, row: Values) -> bool:
    bounds = stated.bounds(record).items()
    return all(row[name] is None or low <= row[name] <= high for name, (low, high) in bounds)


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
