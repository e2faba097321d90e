"""What a verdict is about, and what it leaves unchecked, in words."""

from collections.abc import Iterator
from pathlib import Path

from suffice.errors import counted, listing
from suffice.models.networks import Blend
from suffice.runs.records import Record, finished, proved
from suffice.space.conditions import quote_name, quote_value
from suffice.tables.values import to_json
from suffice.verification.conditions import Bounds
from suffice.verification.findings import Verification
from suffice.verification.proofs import CURVE_FAR, STRETCH
from suffice.verification.run import StatedRun
from suffice.verification.scores import NETWORK_TOLERANCE

_AND_IMPOSSIBLE = ", and any of their why-nots that is called impossible"


def subject(path: Path, results: StatedRun) -> str:
    run = results.run
    stated = len(run["constraints"]) - len(results.definitions)
    parts = [f"under the {counted(stated, 'constraint')} that it states"] * bool(stated)
    parts += [f"with {quote_name(own.name)} derived" for own in results.definitions]
    parts += [f"at the threshold {run['threshold']}"] * (run["threshold"] is not None)
    if (bands := results.model.bands) is not None:
        parts.append(f"in bands cut at {listing(map(repr, bands.cuts), len(bands.cuts))}")
    parts += [f"with {run.get('missing_value')} as missing"] * (run.get("missing_value") is not None)
    if run["options"]["why_not"] and (held := [*run["options"]["fixed"], *run["options"]["protected"]]):
        parts.append(f"with why-nots that may not change {listing(map(quote_name, held), 100)}")
    parts += ["on sparse rows"] * bool(run.get("sparse"))
    parts += ["without missing values"] * (not run["missing"])
    own = [to_json(label) for label in results.model.classes]
    if own != run["classes"]:
        parts.append(f"with {listing(f'class {a} called {b}' for a, b in zip(own, run['classes'], strict=True))}")
    return ", ".join([f"{path.name}, for {results.model.title}", *parts])


def never_checked(record: Record) -> Iterator[str]:
    """What a result claims that is never checked here."""
    if record["minimal"] and "witnesses" not in record:
        yield "that each condition is needed, where the file holds no witnesses"
    if "model_reason" in record:
        yield "that the model's own reason, where it stands beside a preferred one, is minimal"
    if proved(record, "preferred"):
        yield "that no other reason is more general"
    if not finished(record):
        yield "that time ran out, where a result says that it was cut short"
    if record.get("why_not", {}).get("possible"):
        yield "that a change is the least, and whether its values are like the data's"
    if record.get("why_not", {}).get("ranges"):
        yield "a change's ranges, and its new score"
    if "notice" in record:
        yield "the notices"
    if (record.get("protected") or {}).get("reason"):
        yield "that the reason which avoids the protected features is minimal"
    if record.get("unread"):
        yield "that the model never reads the features listed as unread"
    if "protected" in record and record["protected"]["verdict"] in ("proxy", "partial", "independent"):
        yield "whether the reasons that avoid the protected features imply or narrow them"
    if record.get("support") is not None or record.get("coverage") is not None:
        yield "the support and the coverage, which count rows of the data"
    if "headline" in record:
        yield "the figures in each result's headline, and which of its conditions are main"
    if record.get("smallest"):
        yield "that no reason is smaller"


def unchecked(
    results: StatedRun, found: Verification, count: int, claims: set[str], ranges: Bounds, compared: bool
) -> list[str]:
    skipped = found.reasons - count
    asked, whole = bool(results.run["options"]["why_not"]), bool(results.run.get("beyond_data"))
    lines = [
        f"that the {counted(skipped, 'reason')} outside the sample force their class{_AND_IMPOSSIBLE * asked}"
    ] * bool(skipped)
    lines += sorted(claims)
    if results.run["options"]["widen"]:
        lines.append("that the conditions are as wide as they can be")
    if ranges:
        within = (f"{quote_value(low)} <= {quote_name(n)} <= {quote_value(high)}" for n, (low, high) in ranges.items())
        far = f"more than {STRETCH} times their size " * whole
        lines.append(f"rows {far}outside each result's bounds, which at their narrowest are {', '.join(within)}")
    if curved := listing(map(quote_name, results.domains[True].curves), 100):
        lines.append(f"that the curves of {curved} never fall, as their last bits may")
        far = f"rows at which one of those curves is over {CURVE_FAR:,} times the size of its value in the result's row"
        lines += [far] * bool(found.methods["solver"])
    if asked and not whole:
        lines.append("fractions in place of whole numbers, where a change is called impossible")
    if results.model.varies and found.methods["solver"]:
        lines.append(f"rows that another class wins by less than {NETWORK_TOLERANCE:g} of the scores' range")
        if isinstance(results.model.score, Blend):
            lines[-1] += ", in the blend or in a linear member"
    if results.run["constraints"] and not compared:
        lines.append("that the constraints in the file are the ones that you intend")
    lines.append("the wording of each result's 'proved' and 'space'")
    return [*lines, "the reading of the model and the parsing of the constraints, which the search shares"]
