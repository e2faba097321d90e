"""The plain words of a broad reason, read back. People act on those, so the proof must cover them too."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from suffice.constraints import syntax
from suffice.runs.records import Record
from suffice.space.conditions import quote_name
from suffice.verification.conditions import Plain, StatedCondition, Untrue, parse_condition

_ODD = re.compile(r"(.*), or (missing or unknown|missing|unknown)", re.DOTALL)


def worded(reason: Record, conditions: dict[str, StatedCondition]) -> dict[str, StatedCondition]:
    """The conditions, each with its plain words if it has any."""
    if not reason.keys() & {"headline", "main", "provisos"}:
        return conditions
    parts: Sequence[Any] = [*reason["main"], *reason["provisos"]]
    if sorted(own["feature"] for own in parts) != sorted(reason["features"]):
        raise Untrue("its main conditions and provisos are not its conditions")
    if not re.match(
        rf"Decision: (class )?{re.escape(str(reason['prediction']))}(, as |\. The rule )", reason["headline"]
    ):
        raise Untrue("its headline gives another class")
    plain = {own["feature"]: _read(own["feature"], own["text"]) for own in parts}
    return {name: replace(own, plain=plain.get(name)) for name, own in conditions.items()}


def _read(name: str, words: str) -> Plain:
    subject = f"{quote_name(name)} is "
    if (alone := words.removeprefix(subject)) in ("missing", "unknown", "missing or unknown"):
        return Plain(None, "missing" in alone, "unknown" in alone)
    text, odd = match.groups() if (match := _ODD.fullmatch(words)) else (words, "")
    statement = parse_condition(f"{subject}not missing" if text == f"{subject}a known category" else text)
    if syntax.names(statement) != [name] or syntax.Is(name, "integer") in syntax.atoms(statement):
        raise Untrue(f"the words {words!r} are not a range or a set of {name!r}")
    return Plain(statement, "missing" in odd, "unknown" in odd)
