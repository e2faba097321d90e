"""`notice`: the few features of a proved reason that fit a letter."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from suffice.api.answers import answer
from suffice.api.arguments import whole_number
from suffice.api.measures import PROOF_SHARE, Measures, measured
from suffice.api.precisions import Notice
from suffice.api.results import Decision, Reason
from suffice.auditing.claims import holding
from suffice.clock import TIME_LIMIT
from suffice.counting.estimates import Settings
from suffice.counting.notices import select
from suffice.counting.spaces import Population
from suffice.errors import SufficeError, Undecided
from suffice.reasoning.kinds import KINDS
from suffice.reasoning.minimal import Progress, everything
from suffice.reasoning.question import Question
from suffice.tables.values import plain


class Notices(Measures):
    def notice(
        self,
        row: Any,
        k: int = 4,
        over: str = "feasible",
        *,
        share: float = 0.5,
        reason: Reason | Iterable[str] | None = None,
        time_limit: float | None = TIME_LIMIT,
    ) -> Notice:
        """At most `k` features of a proved reason, chosen and ranked to keep the precision highest.

        Args:
            over: The space of that precision, with its `share`, as in `precision`.
            reason: The reason or sufficient features to choose from. By default the model's own, from `why`.
        """
        most = whole_number("k", k, 1)
        decision = self._decide(row, self._kind_over(over, share), time_limit)
        question, settings = decision.question(), Settings()
        population = Population(question, over, float(share), self._sample)
        # The last step gets a share of the time of its own, so that a notice has a precision.
        end = question.deadline
        question.deadline -= min(decision.seconds * PROOF_SHARE, TIME_LIMIT)
        self._heed_class(reason, decision)
        proved = self._proved(decision, question, over, reason)
        importance = decision.oracle.reading.importance
        candidates = sorted(self._space.positions(proved.features), key=lambda position: -importance[position])
        chosen = select(population, candidates, most, settings, proved.minimal)
        question.deadline = end
        claim = holding(question.theory.space, question.point, chosen.ranked, "features")
        precision = measured(decision, population, claim, settings)
        values = {self._space.names[position]: plain(decision.row.values[position]) for position in chosen.ranked}
        stopped = chosen.stopped or precision.stopped or proved._stopped
        bounds = decision.bounds(question.box(chosen.ranked)) if precision.sufficient else ()
        return Notice(values, precision, proved, chosen.best, stopped, bounds)

    def _proved(
        self, decision: Decision, question: Question, over: str, given: Reason | Iterable[str] | None
    ) -> Reason:
        """The reason that a notice chooses from. It names only what the model reads, unless it is given."""
        kind = KINDS["axp" if over == "all" else "pcpi"]
        progress = everything(question)
        if given is not None:
            features = set(self._space.positions(given.features if isinstance(given, Reason) else given))
            with suppress(Undecided):  # with no time left, the features that need no proof stand in
                if not question.suffices(features):
                    raise SufficeError("The reason given for a notice is not sufficient. `audit` can repair it.")
                kind, progress = KINDS["axp" if over == "all" else "axpc"], Progress(features)
        found = answer(decision, question, kind, progress, self._by_importance, reword=True, wide=False)
        return found.model_reason or found
