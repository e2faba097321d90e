"""What a result leaves unproved, in the summary's words."""

from collections.abc import Iterator

from suffice.runs.records import Record

_CUT_SHORT = {
    "why_not": "Cut short: no change of decision was found, or the one found may not be the least",
    "protected": "Cut short: the test of protected columns",
    "notice": "Cut short: the notice may not give the most telling reasons",
}


def gaps(record: Record) -> Iterator[str]:
    if "error" in record:
        cause = f"breaks {record['constraint']}" if record["constraint"] else "does not fit the model or the header"
        yield f"Bad row, with no decision or reason: it {cause}"
        return
    if not record["complete"]:
        yield "Cut short: the reason forces the decision, but may be longer or narrower than it need be"
    if record.get("rule_bounds"):
        yield "The reason is proved only within bounds taken from the data, which it states"
    yield from (words for key, words in _CUT_SHORT.items() if not (record.get(key) or {}).get("complete", True))
