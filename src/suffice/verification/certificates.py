"""Gets a claim's proof from the native prover, which is not trusted, and has the checker judge it."""

import hashlib
import json
import zlib
from functools import partial
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from suffice import _native
from suffice.clock import check_deadline
from suffice.verification import checker
from suffice.verification.checker import Duel, Ints, Invalid, Json
from suffice.verification.conditions import Absence
from suffice.verification.domains import Values
from suffice.verification.statement import Restatement, Uncertified

_REMEMBERED = 2**16  # claims that need no second proof
PROVED, OPEN = 0, 1  # of the prover's attempts; any other grew too long
_NO_CLAUSE = "it rests on a constraint that is not a clause"
_INDEXES = (
    "cells first leaf_tree path_leaf path_side range_side range_from range_to piece_link piece_low piece_high link_tree"
)


class Certificate(NamedTuple):
    claim: Json
    name: str  # the same for equal claims
    proof: bytes | None  # as its file holds it. None if that is not wanted, or has been given before


class Contradicted(Exception):
    """The library gives another class to a row that a claim covers."""

    def __init__(self, row: Values) -> None:
        self.row = row


class Certifier:
    def __init__(self, restated: Restatement, keep: bool) -> None:
        self._restated, self._keep = restated, keep
        self._proved: dict[str, None] = {}
        try:
            self._model: checker.Stated | str = checker.read_model(restated.to_dict())
        except Invalid as fault:
            self._model = str(fault)

    def certify(self, absence: Absence, deadline: float) -> Certificate:
        """Raises `Contradicted`, `Uncertified` or `Undecided`, unless the checker has accepted a proof."""

        def poll() -> None:
            check_deadline(deadline)

        poll()
        if isinstance(model := self._model, str):
            raise Uncertified(model)
        claim, space, label = self._restated.claim(absence), absence.space, absence.label
        name = hashlib.sha256(json.dumps(claim).encode()).hexdigest()[:32]
        if name in self._proved:
            return Certificate(claim, name, None)
        clauses = [checker.to_edges(clause) for clause in model.clauses if claim["constrained"]]
        proofs, room = [np.empty(0, np.int64)], checker.MAX_WORDS
        try:
            for duel, contest in zip(model.duels(claim), model.contests(label), strict=False):
                status, words = attempt(duel, clauses, room, deadline)
                if status == OPEN:
                    box = duel.box & checker.from_edges(words.tolist(), model.size)
                    row = self._restated.row(box, absence, _leaning(*contest))
                    meets = absence.covers(row)
                    if meets and space.predict([row]) != [label]:
                        raise Contradicted(row)
                    raise Uncertified("only the library can decide a close call" if meets else _NO_CLAUSE)
                if status != PROVED:
                    raise Uncertified(f"its proof would have more than {checker.MAX_WORDS:,} words")
                end = checker.check_duel(duel, claim["constrained"], words, 0, poll)
                proofs.append(words[:end])
                room -= end
        except Invalid as fault:
            raise Uncertified(f"the checker refused its proof, as {fault}") from None
        if len(self._proved) >= _REMEMBERED:
            self._proved.clear()
        self._proved[name] = None
        return Certificate(claim, name, packed(np.concatenate(proofs)) if self._keep else None)


def attempt(duel: Duel, clauses: list[tuple[int, ...]], room: int, deadline: float) -> tuple[int, Ints]:
    """The prover works on copies, so it cannot touch what the checker holds."""
    indexes = {name: np.array(getattr(duel, name), np.int32) for name in _INDEXES.split()}
    layout = SimpleNamespace(**indexes, gains=duel.gains.copy(), need=duel.need)
    status, words = _native.write_proof(layout, clauses, partial(_replay, duel), room, deadline)
    return status, np.frombuffer(words, np.int64)


def _replay(duel: Duel, edges: list[int]) -> bool:
    return duel.replay(duel.box & checker.from_edges(edges, duel.model.size))


def _leaning(model: checker.Stated, label: int, rival: int) -> list[float]:
    """How much each input of a linear model favours a rival."""
    if not isinstance(model, checker.StatedLinear):
        return []
    return [float(theirs - ours) for theirs, ours in zip(model.weights[rival], model.weights[label], strict=True)]


def packed(words: Ints) -> bytes:
    """The words' lowest bytes come first, then the next, as most of the rest are zero."""
    stream = zlib.compressobj(strategy=zlib.Z_RLE)
    return stream.compress(words.astype("<i8").view(np.uint8).reshape(-1, 8).T.tobytes()) + stream.flush()
