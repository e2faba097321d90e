"""A rule in the constraint language, as a claim about one row."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace

from suffice.auditing.attributions import AuditedRow, NotMet, facts
from suffice.auditing.explanation import Explanation
from suffice.auditing.ties import Tie, is_tie, mention
from suffice.constraints import parser, syntax
from suffice.constraints.formula import Formula, Gate, Within, bind, tester
from suffice.constraints.syntax import Compare, Is, Line, Logic, Member, Statement, conjuncts
from suffice.constraints.theory import Theory
from suffice.errors import RowError, SufficeError, suggestion
from suffice.models.rules import is_met
from suffice.space import Choice, Row, Space
from suffice.space.conditions import quote_name, quote_value
from suffice.tables.values import plain

_ENDING = re.compile(r"""(?<!<)->\s*([\w.-]+|"[^"]*"|'[^']*')$""")
_BREAK = re.compile(r"""("(?:[^"\\]|\\.)*"?|'[^']*'?|`[^`]*`?|#.*\n?)|(?<!\s)\s*\n\s*""")  # outside quotes and comments


class Disproved(RowError):
    """The row meets a rule, and gets another class than the rule says."""


class TooCoarse(Exception):
    """The space cannot tell where a rule holds, unless it is built with this line."""

    def __init__(self, line: Line) -> None:
        self.line = line


def _parse(text: str, space: Space) -> Line:
    if not text:
        raise SufficeError("The rule is empty. Write 'true' for a rule without conditions.")
    text = _BREAK.sub(lambda found: found[1] or " ", text)
    line = parser.parse(text, "the rule")
    for name in syntax.names(line.statement):
        if name not in space.index:
            raise line.error(f"There is no feature {name!r}.{suggestion(name, space.names)}")
    return replace(line, text=text) if "\n" in text else line


def _needs_cells(part: Statement, space: Space) -> bool:
    """Whether it adds or compares columns, or tests the value of one that the model and constraints do not."""
    tests = (test for test in syntax.atoms(part) if not (isinstance(test, Is) and test.what == "missing"))
    features = (space.features[space.index[name]] for test in tests for name in syntax.names(test))
    return is_tie(part) or any(isinstance(feature, Choice) and not feature.values for feature in features)


def read_rule(text: str, subject: AuditedRow, theory: Theory, labels: Sequence[Hashable] = ()) -> Explanation:
    """Each part joined by 'and' is a condition, and the parts about one column are one together."""
    space, row, label = subject.space, subject.row, subject.label
    text, concluded = _without_class(text.strip(), labels, label, space)
    line = _parse(text, space)
    if not subject.refined and (unread := [part for part in conjuncts(line.statement) if _needs_cells(part, space)]):
        raise TooCoarse(replace(line, statement=mention(unread)))
    groups: dict[Hashable, list[Statement]] = {}
    for number, part in enumerate(conjuncts(line.statement)):
        named = syntax.names(part)
        groups.setdefault(named[0] if len(named) == 1 else number, []).append(part)
    conditions = []
    for parts in groups.values():
        statement = Logic("and", tuple(parts))
        named = syntax.names(statement)
        formula = _condition(Line(statement, line.text, line.where), theory, row)
        if not tester(formula, space)(row.point):
            because = f", as {facts(space, row, space.positions(named))}" if named else ""
            raise NotMet(f"The row does not meet the rule{because}.\n  {line.text}")
        conditions += [formula] * bool(named)
    if concluded != label:
        heed_class(labels[concluded], labels, label)
    return Explanation(conditions, "rule", line.text)


def heed_class(stated: Hashable, labels: Sequence[Hashable], label: int) -> None:
    """Refuses a reason for any class but the row's."""
    if stated == labels[label] or (stated not in labels and str(stated) == str(labels[label])):
        return
    if stated not in labels:
        raise SufficeError(
            f"The reason is for the class {stated!r}, which the model lacks.{suggestion(stated, labels)}"
        )
    raise Disproved(f"The rule says {stated}, but the row meets it and gets {labels[label]}.")


def _without_class(text: str, labels: Sequence[Hashable], label: int, space: Space) -> tuple[str, int]:
    """The conditions and the class of a rule that may end in '-> class', as reasons are printed."""
    for index, name in sorted(enumerate(labels), key=lambda pair: pair[0] != label):
        for word in (str(name), quote_value(name), f"'{name}'"):
            rest = text.removesuffix(word).rstrip()
            if text.endswith(word) and rest.endswith("->") and not rest.endswith("<->"):
                return rest.removesuffix("->").strip(), index
    if labels and (end := _ENDING.search(text)) and end[1] not in (*space.names, "true", "false"):
        word = end[1].strip("\"'")
        raise SufficeError(f"The rule ends in the class {word!r}, which the model lacks.{suggestion(word, labels)}")
    return text, label


def _condition(line: Line, theory: Theory, row: Row) -> Formula:
    space, named = theory.space, syntax.names(line.statement)
    tests = list(syntax.atoms(line.statement))
    if len(named) == 1:
        position = space.index[named[0]]
        feature, own = space.features[position], plain(row.values[position])
        if isinstance(feature, Choice) and row.point[position] == len(feature.values):
            # The row's value is not listed, and the model treats all such values alike.
            met = is_met(line.statement, {named[0]: own})
            return Gate("or", (bind(line, space), Within(position, feature.other_bit))) if met else Gate("or", ())
    for test in tests:
        _check(test, line, theory)
    flags = [Member(test.name, (0, 1), True) for test in tests if isinstance(test, Is) and test.what == "true"]
    line = replace(line, statement=Logic("and", (line.statement, *flags)))
    return Tie("and", (bind(line, space),), line) if is_tie(line.statement) else bind(line, space)


def _check(test: Compare | Member | Is, line: Line, theory: Theory) -> None:
    """Refuses a test that does not fit its column, or that the space's cells cannot express."""
    named = syntax.names(test)
    for name in named if len(named) == 1 else ():  # the others were checked as the space was built
        position = theory.space.index[name]
        feature = theory.space.features[position]
        if not isinstance(feature, Choice):
            for value in test.values if isinstance(test, Member) else ():
                if isinstance(value, str):
                    raise line.error(f"Column {name!r} holds numbers, so it cannot be {value!r}.")
            if isinstance(test, Is) and test.what == "integer" and not feature.integer:
                raise line.error("'is integer' sets a column's domain. Put it among the constraints.")
        elif isinstance(test, Member):
            closed = feature.numeric and not theory.cells[position] & feature.other_bit
            for value in test.values:
                if value not in feature.spelt and (isinstance(value, str) or not closed):
                    raise line.error(f"Column {name!r} has no category {value!r}.{suggestion(value, feature.values)}")
        elif isinstance(test, Compare) or test.what != "missing":
            if not feature.numeric:
                raise line.error(f"Column {name!r} is a category, so it can only be tested with ==, !=, in and not in.")
            if isinstance(test, Compare) and theory.cells[position] & feature.other_bit:
                raise line.error(
                    f"Column {name!r} is a category that may take unknown values. To use it as a number, "
                    f"list its values in a constraint '{quote_name(name)} in {{...}}'."
                )
