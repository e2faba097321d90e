"""Reads the English of a result, which is all that files of release 0.1 have. Nothing else parses a sentence."""

import re

from suffice.runs.records import Record, parts
from suffice.space.conditions import quote_name

_PHRASES = {
    "sufficient": r"every row (that meets|within|of the space)",
    "minimal": r"no condition can be dropped",
    "preferred": r"more general",
    "impossible": r"^Impossible",
    "avoidable": r"cannot change the decision",
    "independent": r"^Independent",
}


def proved_in_words(result: Record) -> set[str]:
    """What the sentences of a reason, a why-not or a verdict say is proved, of those claims that they always name."""
    words = result["proved"].partition("Not established")[0]
    return {what for what, phrase in _PHRASES.items() if re.search(phrase, words)}


def disagreement(result: Record) -> set[str]:
    """The claims on which a result's sentences and its list differ."""
    listed = {own["what"] for own in result["claims"] if own["status"] == "proved"} & _PHRASES.keys()
    if "conditions" in result and not result["conditions"]:  # of which the sentence says no more
        listed -= {"minimal", "preferred"}
    return listed ^ proved_in_words(result)


def printed_bounds(result: Record, name: str) -> list[float]:
    """The ends of each range that a result's `space` gives for a number."""
    ranges = re.findall(rf"(?:, within|,) (\S+) <= {re.escape(quote_name(name))} <= ([^\s,;]+)", result["space"])
    return [float(end) for pair in ranges for end in pair]


def upgrade(record: Record) -> None:
    """Gives a row's result the keys that release 0.1 did not write."""
    if "error" in record and "cause" not in record:
        breach = record["error"].startswith("The row breaks a constraint")
        record["cause"] = "constraint" if breach else "line" if record["error"].startswith("It ") else "value"
        record["constraint"] = record["error"].splitlines()[1].strip() if breach else None
    for result in () if "error" in record else parts(record):
        if "claims" not in result:
            limits = result["space"].removeprefix(record["space"]).lstrip("; ")
            scope = {"limits": [limits] * bool(limits)}
            whats = sorted(proved_in_words(result) | ({"minimal"} if result.get("minimal") else set()))
            result["claims"] = [{"what": what, "status": "proved", "scope": scope} for what in whats]
            result["claims"] = result["claims"] or [{"what": "fewest", "status": "open", "scope": scope}]
