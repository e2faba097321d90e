"""`precision`: how often an explanation holds."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from suffice.api.arguments import number_within, one_of, whole_number
from suffice.api.claims import Claims
from suffice.api.precisions import Precision
from suffice.api.results import Decision
from suffice.auditing import repair
from suffice.auditing.claims import Claim
from suffice.clock import TIME_LIMIT
from suffice.counting import clauses
from suffice.counting.estimates import METHODS, Settings, exactly
from suffice.counting.spaces import SPACES, Population
from suffice.errors import SufficeError, Undecided, counted
from suffice.reasoning.kinds import KINDS, Kind

PROOF_SHARE = 0.25  # of a precision's time, for telling whether the conditions suffice


class Measures(Claims):
    def precision(
        self,
        row: Any,
        features: Any,
        over: str = "feasible",
        *,
        share: float = 0.5,
        k: int | None = None,
        method: str = "auto",
        samples: int = Settings.samples,
        epsilon: float = Settings.epsilon,
        delta: float = Settings.delta,
        seed: int = 0,
        time_limit: float | None = TIME_LIMIT,
    ) -> Precision:
        """Of the rows that share the row's values of some features, the share that gets its class.

        Each value of a finite domain is equally likely. Other numbers follow the data, each on its own.

        Args:
            features: Feature names, or any other explanation that `audit` takes, with its `k`.
            over: "all" rows of the features' own domains, the "feasible" ones, the feasible ones
                "nearby", or the feasible rows of the "data".
            share: The greatest share of the features on which a nearby row differs.
            method: "auto" counts where that is cheap. "exact", "approximate" and "sampling" insist on one way.
            samples: How many rows to draw, when sampling.
            epsilon: An approximate count is within a factor of 1 + epsilon.
            delta: The greatest chance that `low` and `high` miss the true value.
        """
        settings = Settings(
            one_of("method", method, METHODS),
            whole_number("samples", samples, 1),
            number_within("epsilon", epsilon, 0.01, 100),
            number_within("delta", delta, 1e-12, 0.5),
            whole_number("seed", seed, 0),
        )
        kind = self._kind_over(over, share)
        if method == "approximate" and (obstacle := clauses.obstacle(self._reading)) is not None:
            raise SufficeError(f"Cannot count approximately: {obstacle}.")
        decision, question, claim, sample, _, stopped = self._pose(row, features, k, kind, time_limit)
        found = measured(decision, Population(question, over, float(share), sample), claim, settings)
        return found if stopped is None else replace(found, stopped=stopped)

    def _kind_over(self, over: str, share: float) -> Kind:
        """Checks a precision's space, and gives the kind of reason that is sufficient over it."""
        if one_of("over", over, SPACES) == "data" and self._sample is None:
            raise SufficeError("Precision over the data needs data. Give data (--data).")
        number_within("share", share, 0, 1)
        return KINDS["axp" if over == "all" else "axpc"]


def measured(decision: Decision, population: Population, claim: Claim, settings: Settings) -> Precision:
    question, sufficient = population.question, None
    with suppress(Undecided):
        proof = decision.question()
        proof.deadline = min(question.deadline, time.monotonic() + decision.seconds * PROOF_SHARE)
        sufficient = repair.refutation(proof, claim.conditions) is None
    if sufficient and population.over != "data" and settings.method in ("auto", "exact"):
        found, measure = exactly("proof", 1, 1), ""
    else:
        found, measure = population.precision(claim.conditions, settings)
    if sufficient is None and found.value is not None and found.value < 1:
        sufficient = False
    space = decision.space
    if found.method != "proof":  # missing and unknown values are counted only where they occur
        stated = question.theory.stated
        space = "the rows of the data" if population.over == "data" else "all rows"
        space += f" that meet {counted(stated, 'constraint')}" * bool(stated)
        space = "; ".join(filter(None, [space, decision.space_note]))
    if population.changes is not None:
        features = counted(len(question.features), "feature")
        space += f"; only those that differ from this row in at most {population.changes} of {features}"
    return Precision(
        prediction=decision.labels[decision.label],
        features=tuple(question.theory.space.names[position] for position in claim.features),
        over=population.over,
        value=found.value,
        low=found.low,
        high=found.high,
        method=found.method,
        fraction=found.fraction,
        confidence=1 - settings.delta if found.fraction is None and found.value is not None else 1.0,
        epsilon=settings.epsilon if found.method == "approximate counting" else None,
        rows=found.rows,
        hashed=found.hashed,
        sufficient=sufficient,
        space=space,
        measure=measure,
        stopped=found.stopped or (str(Undecided()) if sufficient is None else None),
    )
