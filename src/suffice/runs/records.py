"""A row's result as JSON holds it."""

from typing import Any, TypeAlias

Record: TypeAlias = dict[str, Any]


def finished(record: Record) -> bool:
    """Whether every question asked of a row was answered in full."""
    parts = record, record.get("why_not"), record.get("protected"), record.get("notice")
    return all(part["complete"] for part in parts if part)


def reasons(record: Record) -> list[Record]:
    """A row's reason, the model's own beside it, and the one that avoids the protected features."""
    found = [record, record.get("protected", {}).get("reason")]
    return [reason for own in found if own for reason in (own, own.get("model_reason")) if reason]


def parts(record: Record) -> list[Record]:
    """Each result that a row's holds, itself first."""
    return [*reasons(record), *(record[key] for key in ("why_not", "protected") if key in record)]


def proved(result: Record, what: str) -> bool:
    return any(own["what"] == what and own["status"] == "proved" for own in result["claims"])
