"""`check_properties`: the paper's seven properties, tested on any explainer over given rows."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from suffice.clock import check_deadline, read_seconds
from suffice.errors import RowError, SufficeError, Undecided, first_line
from suffice.explainer.reasons import deletions
from suffice.problem import Instance, Problem
from suffice.reasoning import enumeration
from suffice.reasoning.kinds import kind_named
from suffice.reasoning.properties import Breach, Case, Values, breaches
from suffice.results.listing import read_limit
from suffice.results.properties import EITHER_SPACE, PROPERTIES, PropertyReport, Violation
from suffice.space.features import bits
from suffice.tables.table import Table


def check_properties(
    problem: Problem,
    table: Table,
    explain: Any,
    over: str | None,
    limit: int | None,
    time_limit: float | None,
    numbers: Sequence[int] | None = None,
) -> PropertyReport:
    """`numbers` are what the rows of the table are called."""
    numbers = range(len(table)) if numbers is None else numbers
    kind = None if callable(explain) else kind_named(explain)
    if over not in (None, "all", "feasible"):
        raise SufficeError(f'over is "feasible" or "all", not {over!r}.')
    loose = over == "all" or (over is None and kind is not None and not kind.constrained)
    limit, deadline = read_limit(limit), time.monotonic() + read_seconds(time_limit)
    if not len(table):
        raise RowError("There are no rows to check.")
    cases: list[Case] = []
    instances: dict[int, tuple[Instance, Instance]] = {}
    cuts: list[str] = []

    def gather() -> Iterator[Case]:
        for index, number in enumerate(numbers):
            values = [column[index] for column in table.columns.values()]
            row = dict(zip(table.columns, values, strict=True)) if table.named else values
            try:
                feasible, free = (problem.instance(row, tied, time_limit) for tied in (True, False))
            except RowError as error:
                raise RowError(f"Row {number}: {error}") from error
            instances[number] = feasible, free if loose else feasible
            if kind is not None:
                own = (feasible if kind.constrained else free).question(deadline)
                masks = enumeration.reasons(own, kind, deletions(problem, kind, None), shortest_first=False)
                given: Iterable[Values] = (tuple((f, own.point[f]) for f in bits(mask)) for mask, _ in masks)
            else:
                given = _their_reasons(explain, number, row, feasible, cuts)
            reasons: dict[Values, None] = {}
            for reason in given:
                check_deadline(deadline)
                if len(reasons) == limit:
                    cuts.append(f"the limit of {limit:,} was reached")
                    break
                reasons[reason] = None
            if reasons or not cuts:  # a list that was cut short before its first reason shows nothing
                cases.append(
                    Case(number, feasible.question(deadline), instances[number][1].question(deadline), list(reasons))
                )
                yield cases[-1]

    found: list[Breach] = []
    try:
        for breach in breaches(gather()):
            found.append(breach)
    except Undecided as cause:
        cuts.append(str(cause))
    violations = tuple(_violation(breach, instances[breach.rows[0]]) for breach in found)
    spaces = {name: _space(instances[numbers[0]][name in EITHER_SPACE]) for name in PROPERTIES}
    count = sum(len(case.reasons) for case in cases)
    return PropertyReport(violations, spaces, len(cases), count, cuts[-1] if cuts else None)


def _their_reasons(explain: Any, number: int, row: Any, own: Instance, cuts: list[str]) -> Iterator[Values]:
    try:
        result = explain(row if isinstance(row, dict) else dict(zip(own.problem.space.names, row, strict=True)))
        single = isinstance(result, str | Mapping) or hasattr(result, "features")
        flat = isinstance(result, list | tuple | set | frozenset) and {type(item) for item in result} == {str}
        for reason in [result] if single or flat else () if result is None else result:
            if isinstance(reason, Mapping):
                values = dict(zip(own.problem.space.positions(reason), reason.values(), strict=True))
                yield tuple((f, own.problem.space.features[f].encode(values[f])) for f in sorted(values))
            else:
                positions = sorted(own.problem.space.positions(getattr(reason, "features", reason)))
                yield tuple((position, own.row.point[position]) for position in positions)
    except Undecided:
        raise
    except Exception as error:
        raise SufficeError(f"Row {number}: the explainer's reasons could not be read: {first_line(error)}") from error
    if getattr(result, "complete", True) is False:
        cuts.append("the explainer's own search was cut short")


def _violation(breach: Breach, instances: tuple[Instance, Instance]) -> Violation:
    instance, features = instances[breach.name in EITHER_SPACE], instances[0].problem.space.features
    return Violation(
        breach.name,
        breach.rows,
        tuple({features[f].name: features[f].decode(code) for f, code in values} for values in breach.reasons),
        None if breach.feature is None else features[breach.feature].name,
        None if breach.point is None else instance.write(breach.point),
        _space(instance),
    )


def _space(instance: Instance) -> str:
    return str(instance.scope(instance.oracle.theory))
