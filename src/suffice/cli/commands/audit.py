"""`suffice audit`."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from suffice.auditing.attributions import NotMet
from suffice.auditing.rules import Disproved
from suffice.cli import options
from suffice.cli.job import Job, open_job
from suffice.cli.options import Source
from suffice.cli.printing import show, show_refusal
from suffice.clock import TIME_LIMIT
from suffice.errors import RowError, SufficeError, counted
from suffice.results.audit import Audit
from suffice.results.precision import Precision, percent
from suffice.results.refusal import Refusal
from suffice.tables.files import INDEX, Sheet
from suffice.tables.table import Table
from suffice.tables.text import typed
from suffice.tables.values import is_missing, parse_number, plain

_MEANINGS = {
    "invalid": "not sufficient",
    "redundant": "sufficient, with conditions to spare",
    "minimal": "sufficient, and every condition is needed",
    "undecided": "time ran out",
}
_SPACES = "all, feasible, nearby or data"


def audit(
    source: Source,
    features: Annotated[str | None, Option(metavar="A,B", help="Features to audit for every row.")] = None,
    rule: Annotated[str | None, Option(metavar="TEXT", help="A rule to audit for the rows that meet it.")] = None,
    attributions: Annotated[
        Path | None, Option(metavar="FILE", help="A table of SHAP or LIME values, with a row for each row.")
    ] = None,
    explanations: Annotated[
        Path | None, Option(metavar="FILE", help="A line for each row: a rule, or features with commas.")
    ] = None,
    k: Annotated[
        int | None, Option("-k", "--k", metavar="N", help="Attributions to audit. By default, a proved reason's size.")
    ] = None,
    counterexamples: Annotated[int, Option(metavar="N", help="The most to give for each row.")] = 1,
    smallest: Annotated[
        bool, Option("--smallest", help="Refine to the fewest conditions; repair with the fewest.")
    ] = False,
    precision: Annotated[str | None, Option(metavar="SPACE", help=f"Also measure precision: {_SPACES}.")] = None,
    share: options.Share = 0.5,
    summary: Annotated[bool, Option("--summary", help="Print only the summary.")] = False,
    row: options.RowNumber = None,
    time_limit: options.TimeLimit = TIME_LIMIT,
    as_json: options.Json = False,
) -> None:
    """Test explanations from other tools, and repair them. Exits with 1 unless all are proved sufficient."""
    if sum(given is not None for given in (features, rule, attributions, explanations)) != 1:
        raise SufficeError("Give one of --features, --rule, --attributions and --explanations.")
    if summary and as_json:
        raise SufficeError("--json prints each row, and its summary on standard error. Leave out --summary.")
    job = open_job(source)
    given: Callable[[int], Any]
    if attributions is not None:
        given = _attributions(attributions, job)
    elif explanations is not None:
        given = _explanations(explanations, job)
    else:
        given = ([options.split(features) if rule is None else rule] * job.count).__getitem__
    tally = _AuditCounts(precision)
    for number in job.numbers(row):
        try:
            asked = job.row(number), given(number)
            result = job.explainer.audit(
                *asked, k=k, counterexamples=counterexamples, smallest=smallest, time_limit=time_limit
            )
        except RowError as error:
            refusal = Refusal.of(number, error)
            if row is not None:
                raise RowError(str(refusal)) from error
            if isinstance(error, NotMet) and rule is not None:
                tally.unmet += 1
                continue
            tally.disproving += isinstance(error, Disproved)
            tally.refused += not isinstance(error, Disproved)
            show_refusal(refusal, as_json)
            continue
        except SufficeError as error:
            raise error if explanations is None else RowError(f"Row {number}: {error}") from None
        measured = None
        if precision is not None:
            conditions = result.features if result.rule is None else asked[1]
            measured = job.explainer.precision(asked[0], conditions, precision, share=share, time_limit=time_limit)
        tally.add(result, measured)
        if not summary:
            show(number, as_json, partial(_fields, result, measured), partial(_text, result, measured))
    if not tally.verdicts and not tally.disproving:
        raise RowError("No row could be audited." if tally.refused else "No row of the table meets the rule.")
    if summary or row is None:
        print(tally, file=sys.stderr if as_json else sys.stdout)
    if tally.refused or tally.disproving or tally.sufficient < tally.verdicts.total():
        raise Exit(1)


class _AuditCounts:
    def __init__(self, over: str | None) -> None:
        self.verdicts: Counter[str] = Counter()
        self.sufficient = self.unmet = self.refused = self.disproving = self._real = 0
        self._over, self._precisions, self._sizes = over, list[float](), list[tuple[int, int]]()

    def add(self, result: Audit, measured: Precision | None) -> None:
        self.verdicts[result.verdict] += 1
        self.sufficient += result.sufficient is True
        self._real += any(number is not None for number in result.data_rows)
        if result.repaired is not None:
            self._sizes.append((len(result.features), len(result.repaired.features)))
        if measured is not None and measured.value is not None:
            self._precisions.append(measured.value)

    def __str__(self) -> str:
        total = self.verdicts.total()
        others = (("not meeting the rule", self.unmet), ("refused", self.refused))
        lines = [f"Audited {counted(total, 'row')}" + "".join(f"; {n:,} more {why}" for why, n in others if n)]
        if self.disproving:
            lines.append(f"Disproved by {counted(self.disproving, 'more row')}, which met it and got another class")
        for verdict, meaning in _MEANINGS.items() if total else ():
            count = self.verdicts[verdict]
            real = f"; a row of the data shows it for {self._real:,}" if verdict == "invalid" and self._real else ""
            lines.append(f"  {verdict:<10}{count:>8,}{count / total:>8.1%}  {meaning}{real}")
        if self._sizes:
            before, after = (_mean(sizes) for sizes in zip(*self._sizes, strict=True))
            lines.append(f"Mean size: {before:.1f} features as given, {after:.1f} once repaired or refined")
        if self._precisions:
            measured = counted(len(self._precisions), "row")
            lines.append(f"Mean precision ({self._over}): {percent(_mean(self._precisions))}, over {measured}")
        return "\n".join(lines)


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def _fields(result: Audit, measured: Precision | None) -> dict[str, Any]:
    return result.to_dict() | ({} if measured is None else {"precision": measured.to_dict()})


def _text(result: Audit, measured: Precision | None) -> str:
    if measured is None:
        return str(result)
    lines = [str(result), f"Precision ({measured.over}): {measured.summary}."]
    return "\n".join(lines + [f"Measure: {measured.measure}."] * bool(measured.measure))


def _attributions(path: Path, job: Job) -> Callable[[int], Table]:
    """An empty cell is a feature that the tool did not rank, as LIME leaves most."""
    known = job.explainer.features
    table = typed(Sheet(path, job.encoding).headed_by(known).whole(), (), True, [*known, *job.extra])
    _check_length(path, len(table), "row", job)
    columns = dict(table.columns)
    if INDEX in columns and INDEX not in known:
        theirs, fresh = list(map(str, columns.pop(INDEX))), list(map(str, range(job.count)))
        own = list(map(str, job.rows.columns.get(INDEX, fresh)))
        if theirs not in (own, fresh) and sorted(theirs) == sorted(own):
            raise RowError(
                f"The index of {path} lists the table's rows in another order. Sort it, or if the two tables are in "
                "the same order, save it without its index."
            )
    for name in job.extra:  # such as an ID, which shows whether the two tables are in the same order
        for number, (cell, mine) in enumerate(zip(columns.pop(name, ()), job.rows.columns[name], strict=False)):
            if cell != mine and not (is_missing(cell) and is_missing(mine)):
                raise RowError(
                    f"Row {number} has {name} = {plain(mine)!r}, but {plain(cell)!r} in {path}. The two tables "
                    "must be in the same order."
                )
    for name, column in list(columns.items()):
        if words := [cell for cell in column.tolist() if isinstance(cell, str)]:
            if name not in known and all(is_missing(cell) or parse_number(str(cell)) is None for cell in column):
                del columns[name]  # remarks
                continue
            word = next((word for word in words if parse_number(word) is None), words[0])
            raise RowError(f"Column {name!r} of {path} holds {word!r}, which is not a number.")

    def of(number: int) -> Table:
        if all(is_missing(column[number]) for column in columns.values()):
            raise RowError(f"{path} has no attributions for it.")
        return Table({name: column[number : number + 1] for name, column in columns.items()}, named=True)

    return of


def _explanations(path: Path, job: Job) -> Callable[[int], Any]:
    try:
        lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").split("\n")]
    except OSError as error:
        raise SufficeError(f"Cannot read the explanations {str(path)!r}: {error.strerror}.") from error
    except UnicodeError as error:
        raise SufficeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    lines = [line for line in lines if line and not line.startswith("#")]
    _check_length(path, len(lines), "explanation", job)

    def of(number: int) -> Any:
        line, names = lines[number], [name for name in options.split(lines[number]) or () if name]
        listed = set(names) <= set(job.explainer.features) or ("," in line and not re.search("[<>={`]", line))
        return names if listed else line

    return of


def _check_length(path: Path, count: int, noun: str, job: Job) -> None:
    if count != job.count:
        raise RowError(f"{path} has {counted(count, noun)}, but the table has {counted(job.count, 'row')}.")


COMMANDS = {"audit": audit}
