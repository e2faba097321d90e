"""The verbs that go beyond one reason."""

from collections.abc import Iterator
from typing import Any

from suffice.api.answers import finish
from suffice.api.classes import Classes
from suffice.api.listing import Listing
from suffice.api.properties import Properties
from suffice.api.protected import Protected
from suffice.api.relevance import Relevances
from suffice.api.results import Reason
from suffice.api.why_not import WhyNot
from suffice.clock import TIME_LIMIT
from suffice.reasoning import enumeration
from suffice.reasoning.kinds import kind_named
from suffice.reasoning.minimal import Progress
from suffice.space.features import bits
from suffice.tables.values import to_json


class Questions(WhyNot, Relevances, Protected, Classes, Properties):
    def all_why(
        self,
        row: Any,
        kind: str = "pcpi",
        *,
        shortest_first: bool = False,
        limit: int | None = None,
        widen: bool = True,
        time_limit: float | None = TIME_LIMIT,
    ) -> Listing[Reason]:
        """Every reason of a kind, lazily and in a repeatable order. "pcpi" gives one for each coverage.

        Args:
            shortest_first: Whether to list them by rising number of features.
            limit: The most to list.
            widen: Whether to widen the conditions of each minimal reason. Listing is much faster without.
        """
        chosen = kind_named(kind)
        decision = self._decide(row, chosen, time_limit)
        question, order = decision.question(), self._order(chosen, None)
        reads = question.oracle.reading.reads

        def reasons() -> Iterator[Reason]:
            for mask, minimal in enumeration.reasons(question, chosen, order, shortest_first):
                progress = Progress(set(bits(mask)), minimal, chosen.maximal)
                if minimal and (widen or (chosen.maximal and not progress.features <= reads)):
                    # A question of its own keeps each reason, and the order, free of what was widened before.
                    own = question.about(question.point, question.rivals)
                    yield finish(decision, own, chosen, progress, None, wide=widen)
                else:
                    yield Reason(decision, chosen, progress, question.box(progress.features), ())

        about = {"prediction": to_json(self._labels[decision.label]), "kind": chosen.name, "space": decision.space}
        return Listing(reasons(), question, decision.seconds, limit, "reason", about)
