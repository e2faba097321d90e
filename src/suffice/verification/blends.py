"""A blend as an integer program: each member's score, a ceiling over its link, and the sum of those.

Scores and links are mirrored where the rival is the first class, so that more is always better for it.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from suffice.errors import Undecided
from suffice.models.model import Cut, Model
from suffice.models.networks import Blend, Contribution, Voter
from suffice.space.features import Floats
from suffice.verification.ceilings import Ceiling
from suffice.verification.program import ONE, TAME, Sum, Unknown, total
from suffice.verification.scores import GRID, NETWORK_TOLERANCE, Threat, input_ends, leaves

_SLACK = 1e-7  # for the solver's own arithmetic


def threat(model: Model, blend: Blend, unknown: Unknown, label: int) -> Threat:
    cut = model.decision
    assert isinstance(cut, Cut)
    rival = int(cut.rising) ^ label  # 1 if it lies above the cut
    sign = 2 * rival - 1
    links = mirrored_links(blend, sign)
    units = _units(model, blend, unknown, sign, links)
    voters = [_Elector(model, *own, unknown, rival) for own in zip(blend.voters, links[len(units) :], strict=True)]
    ceilings, program = [own for own, _ in units] + [voter.ceiling for voter in voters], unknown.program
    lead = total((-sign * cut.at, ONE), *((1, own.value) for own in ceilings))
    tolerance = NETWORK_TOLERANCE * max(1.0, sum(own.rise for own in ceilings))
    floor = tolerance / (4 * len(ceilings))

    def refine() -> bool:
        if sum(own.refine(floor) for own in ceilings) or sum(voter.replay(floor) for voter in voters):
            return True
        if not model.varies:  # a close call went the row's way, and the leaves settle it
            program.clause(voter.leaves.left(program) for voter in voters)
        return not model.varies

    # The blend's own near ties are given up last, as votes and flat links tie over whole regions.
    clear = [[room for _, room in units], [total((1, lead), (-tolerance, ONE))]]
    return Threat(lead, -cut.band - _SLACK, refine, True, clear * model.varies)


def mirrored_links(blend: Blend, sign: int) -> list[Callable[[Floats], Floats]]:
    return [partial(_mirrored, link, slip, sign) for link, slip in zip(blend.links, blend.slips, strict=True)]


def unit_rounding(blend: Blend) -> float:
    """The share of the sizes of its terms by which a sum may be off."""
    return (blend.network.inputs + 16) * (2.0**-23 if blend.network.single else 2.0**-52)


def _mirrored(link: Contribution, slip: float, sign: int, scores: Floats) -> Floats:
    """The most that a member adds for the rival, however the library rounds its probability."""
    with np.errstate(all="ignore"):
        found = np.asarray(sign * link(sign * scores, sign * slip), dtype=float)
    if not (np.abs(found) < TAME).all():
        raise Undecided("its numbers are beyond the solver's range")
    return found


def _units(
    model: Model, blend: Blend, unknown: Unknown, sign: int, links: Sequence[Callable[[Floats], Floats]]
) -> list[tuple[Ceiling, Sum]]:
    """For each sum its ceiling, and what is 0 or more if its link's argument is clear of rounding."""
    [(weights, biases)] = blend.network.layers
    columns: dict[str, Floats] = {}  # what each adds to each unit, at the starts and the ends of its pieces
    sizes = np.abs(biases)
    for at, (name, ends) in enumerate(input_ends(model.inputs[: blend.network.inputs], unknown)):
        columns[name] = columns.get(name, 0) + sign * weights[:, at, None, None] * ends
        sizes = sizes + np.maximum(np.abs(weights[:, at]), model.gains[at] if model.gains else 0) * np.abs(ends).max()
    errors = unit_rounding(blend) * sizes + blend.band
    units = []
    for unit, (bias, error) in enumerate(zip((sign * biases).tolist(), errors.tolist(), strict=True)):
        score = total((bias, ONE), *((1, unknown.affine(name, *own[unit].tolist())) for name, own in columns.items()))
        low, high = (bias + sum(float(pick(own[unit])) for own in columns.values()) for pick in (np.min, np.max))
        tolerance = NETWORK_TOLERANCE * max(1.0, high - low)
        ceiling = Ceiling(unknown.program, links[unit], low - tolerance, high + error)
        unknown.program.at_most(ceiling.argument, total((1, score), (error, ONE)))
        units.append((ceiling, total((1, score), (-tolerance, ONE), (-1, ceiling.argument))))
    return units


class _Elector:
    """What one voter adds. Its ceiling takes the lead before the division."""

    def __init__(
        self, model: Model, voter: Voter, link: Callable[[Floats], Floats], unknown: Unknown, rival: int
    ) -> None:
        self._voter, self._link, self._rival, self._program = voter, link, rival, unknown.program
        self.leaves = own = leaves(voter.trees, model.inputs, unknown)
        exact, rounding = own.exact, own.rounding(0, 1)

        def most(leads: Floats) -> Floats:
            """Exact sums that tie still do after the division."""
            return link((leads + rounding * ((leads != 0) | (not exact))) / voter.trees.divisor + voter.band)

        gains, base = own.gains[:, rival] - own.gains[:, 1 - rival], voter.trees.base
        low, high = (
            base[rival] - base[1 - rival] + float(pick.reduceat(gains, own.starts).sum())
            for pick in (np.minimum, np.maximum)
        )
        self.ceiling = Ceiling(self._program, most, low, high, exact / GRID)
        self._program.at_most(self.ceiling.argument, own.lead(rival, 1 - rival))

    def replay(self, floor: float) -> bool:
        """Adds up the last solution's leaves as the library does. If they give less than it took, they never may."""
        trees, program = self._voter.trees, self._program
        kind = np.float32 if trees.single else np.float64
        terms = np.vstack([trees.base, self.leaves.gains[self.leaves.reached(program)]])
        fed = np.unique(trees.outputs[:, None] + np.arange(trees.nodes.values.shape[1]))
        sums = terms[0].copy()
        sums[fed] = np.cumsum(terms[:, fed].astype(kind), axis=0, dtype=kind)[-1]
        score = sums[self._rival] / trees.divisor - sums[1 - self._rival] / trees.divisor
        most = float(self._link(np.array([score + self._voter.band]))[0])
        if program.value(self.ceiling.value) <= most + floor:
            return False
        program.at_most(self.ceiling.value, total((most, ONE), (self.ceiling.top - most, self.leaves.left(program))))
        return True
