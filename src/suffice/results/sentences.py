"""A reason's claims in words."""

from collections.abc import Hashable, Sequence

from suffice.errors import counted, listing
from suffice.results.claims import Claim
from suffice.results.precision import tenths

FEW_ROWS = 30  # with fewer, a reason that is wrong one time in ten can well look perfect
#: Coverage is judged on the row's own values, before widening, and the words must claim no more.
PHRASES = {"minimal": "no condition can be dropped", "preferred": "no other set of this row's values is more general"}


def of_model(
    claims: Sequence[Claim], prediction: Hashable, kind: str, held: bool, bounded: Sequence[str], cost: float | None
) -> list[str]:
    """`held` says whether there is any condition, and `bounded` names the columns whose bounds the rule holds."""
    rests = [f"The bounds on {listing(bounded)} are the data's, and the proof rests on them."] * bool(bounded)
    if not held and bounded:
        return [f"Proved: every row within these bounds gets {prediction}.", *rests]
    if not held:
        return [f"Proved: no condition is needed, as every row of the space gets {prediction}."]
    phrases = PHRASES | {
        "sufficient": f"every row that meets these conditions gets {prediction}",
        "broadest": "no such rule covers more of the data",
        "smallest": f"no reason of kind {kind} has fewer features",
        "cheapest": f"no reason of kind {kind} costs less than {cost or 0:.12g}",
    }
    least = next((own for own in claims if own.what in ("smallest", "cheapest") and own.status == "open"), None)
    if least is None:
        return [*_verdict("Proved", claims, phrases, "the conditions are as wide as they can be"), *rests]
    bound = f"costs at least {least.bound:.12g}" if least.what == "cheapest" else f"has at least {least.bound}"
    missed = f"Not established, because {least.stopped}: that {phrases[least.what]}. Each {bound}."
    return [_verdict("Proved", claims, phrases, "")[0], missed, *rests]


def of_sample(
    claims: Sequence[Claim], prediction: Hashable, kind: str, support: int, rows: int, coherent: bool
) -> list[str]:
    share = f"{counted(support, 'row')}, {tenths(support / rows)} of it"
    phrases = PHRASES | {
        "sufficient": f"every row that meets these conditions gets {prediction} ({share})",
        "largest": "no reason covers more rows",
        "preferred": "no other reason is more general",
        "smallest": f"no reason of kind {kind} has fewer features",
    }
    for first in [own.what for own in claims[1:] if own.status == "proved"][:coherent]:
        phrases[first] = f"among coherent reasons, {phrases[first]}"
    lines = _verdict("Proved for the sample only", claims, phrases, "every step that was asked for is done")
    for own in claims:
        if own.stopped is not None and own.bound is not None:
            lines[-1] += (
                f" None covers more than {own.bound:,}."
                if own.what == "largest"
                else f" Each has at least {own.bound}."
            )
    if support < FEW_ROWS:
        rests = f"only {counted(support, 'row')}" if support else "no row of the sample"
        lines.append(f"Caution: this reason rests on {rests}, so it may be a coincidence.")
    return lines


def _verdict(title: str, claims: Sequence[Claim], phrases: dict[str, str], otherwise: str) -> list[str]:
    """What is proved and then, if the search stopped, what is not."""
    proved, left = (
        [phrases[own.what] for own in claims if own.status == status and own.what in phrases]
        for status in ("proved", "open")
    )
    stopped = next((own.stopped for own in claims if own.stopped is not None), None)
    missed = f"Not established, because {stopped}: that {' or that '.join(left) or otherwise}."
    return [f"{title}: {'; '.join(proved)}.", *[missed] * (stopped is not None)]
