"""`why` for each row of a table, in this process or in several."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias

from suffice.errors import RowError
from suffice.results.reason import Reason
from suffice.results.refusal import Refusal
from suffice.runs import parcels, workers

Task: TypeAlias = tuple[int, Any, Hashable | None]  # a row's number, its values, and its class if that is given
Why: TypeAlias = Callable[..., Reason]


def explain_all(why: Why, tasks: Sequence[Task], jobs: int, shared: Sequence[object]) -> list[Reason | Refusal]:
    """`shared` are the large parts of the explainer. Results come back from a worker without a copy of them."""
    if jobs == 1:
        return [_explain(why, task) for task in tasks]
    return [parcels.unpack(raw, shared) for raw in workers.in_order(_packed, (why, shared), tasks, len(tasks), jobs)]


def _explain(why: Why, task: Task) -> Reason | Refusal:
    number, row, prediction = task
    try:
        return why(row, prediction=prediction)
    except RowError as error:
        return Refusal.of(number, error)


def _packed(tool: tuple[Why, Sequence[object]], task: Task) -> bytes:
    return parcels.pack(_explain(tool[0], task), tool[1])
