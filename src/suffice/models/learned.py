"""A learned set, list or tree: its rules, what they say of their columns, and their plain-text form.

The text is a title with the format's version, then lines of `name: JSON`, then the rules.
"""

import json
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.constraints import parser, syntax
from suffice.constraints.formula import interval
from suffice.constraints.syntax import Compare, Is, Line, Logic, Member, Statement
from suffice.errors import ModelError, RowError, counted, first_line, suggestion
from suffice.models.rules import Rules
from suffice.space import Number
from suffice.space.conditions import quote_name
from suffice.tables.table import Columns, read_frame
from suffice.tables.values import is_missing, plain

FORMAT = 1

_BATCH = 20_000  # rows that are classified together

_TITLE = re.compile(r"suffice (decision set|decision list|decision tree), format (\d{1,9})\s*\n")
_FIELD = re.compile(r"(\w+): (.*)")
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_RULE = re.compile(rf'if ((?:{_STRING}|`[^`]*`|[^"`\n])+?) then ({_STRING}|[^\s"]+)[ \t\r]*(?=\n)')
_LAST = re.compile(r"else (.+)\s*\Z")
_ATOM = rf"(?:`(?:[^`]|``)*`|\w+) (?:(?:<=|>|==|!=) (?:{_STRING}|[\w.+-]+)|is (?:not )?missing)"
_CONDITION = re.compile(rf"{_ATOM}|\({_ATOM} or {_ATOM}\)")
_GAP = re.compile(r"(?:\s|#.*)*+")


class LearnedRules(Rules):
    """Rules that know which of their columns hold text, and whether those came with names.

    Attributes:
        categories: For each column of text that a rule tests, the values that it held.
        notes: What the learner recorded, as JSON values.
    """

    def __init__(
        self,
        rules: Iterable[tuple[str, Hashable]],
        default: Hashable,
        features: Sequence[str],
        *,
        kind: str,
        named: bool,
        classes: Sequence[Hashable],
        categories: Mapping[str, Sequence[str]],
        notes: Mapping[str, Any],
    ) -> None:
        super().__init__([], default, features)
        self.rules, self.classes = tuple(rules), tuple(classes)
        self.kind, self.named, self.notes = kind, named, dict(notes)
        self.categories = {name: tuple(values) for name, values in categories.items()}
        for _, label in (*self.rules, ("", default)):
            if label not in classes:
                raise ModelError(f"There is no class {label!r}.{suggestion(label, classes)}")
        # Thousands of rules may share a few hundred conditions, so each of those is parsed and evaluated once.
        self._conditions: dict[str, Line] = {}
        self._bodies = [self._parse(text, f"rule {number}") for number, (text, _) in enumerate(self.rules, 1)]
        self.lines = tuple(
            Line(_all_of([self._conditions[part].statement for part in body]), text, f"rule {number}")
            for number, (body, (text, _)) in enumerate(zip(self._bodies, self.rules, strict=True), 1)
        )
        self.tested = {name for line in self._conditions.values() for name in syntax.names(line.statement)}

    def _parse(self, text: str, where: str) -> list[str]:
        """Splits a rule into its conditions, if it is written as the learners write, and notes any new ones."""
        parts = _CONDITION.findall(text)
        parts = parts if parts and " and ".join(parts) == text else [text]
        for part in parts:
            if part not in self._conditions:
                line = self._conditions[part] = parser.parse(part, where)
                for atom in syntax.atoms(line.statement):
                    self._check(atom, line)
        return parts

    def _check(self, atom: Compare | Member | Is, line: Line) -> None:
        names = syntax.names(atom)
        if len(names) != 1 or (isinstance(atom, Is) and atom.what != "missing"):
            raise line.error("A learned model's conditions each compare one column with a value.")
        if names[0] not in self.features:
            raise line.error(f"There is no column {names[0]!r}.{suggestion(names[0], self.features)}")
        text = names[0] in self.categories
        values = atom.values if isinstance(atom, Member) else [0] if isinstance(atom, Compare) else []
        if any(isinstance(value, str) != text for value in values):
            raise line.error(f"Column {names[0]!r} holds {'text' if text else 'numbers'}.")

    def __str__(self) -> str:
        lines = [f"if {text} then {_json(label)}" for text, label in self.rules]
        return "\n".join([*lines, f"else {_json(self.default)}"])

    def dumps(self) -> str:
        """The text that `loads` reads."""
        fields = {"columns": self.features, "named": self.named, "classes": self.classes, "categories": self.categories}
        lines = [f"{name}: {_json(value)}" for name, value in (fields | self.notes).items()]
        return "\n".join([f"suffice {self.kind}, format {FORMAT}", *lines, "", str(self), ""])

    def predict(self, frame: Any) -> NDArray[Any]:
        return np.array(self.classes)[self.indexes(self.columns_of(frame))]

    def columns_of(self, frame: Any) -> Columns:
        """A table's columns in the model's order: by name where both have names, and else by position."""
        table = read_frame(frame)
        if table.has_labels(self.features) and (self.named or set(table.columns) == set(self.features)):
            for name in self.features:
                if name not in table.columns:
                    raise RowError(f"Column {name!r} is absent.{suggestion(name, table.columns)}")
            return [table.columns[name] for name in self.features]
        if len(table.columns) != len(self.features):
            raise RowError(f"Expected {counted(len(self.features), 'column')}, but got {len(table.columns)}.")
        return list(table.columns.values())

    def indexes(self, columns: Columns) -> NDArray[np.intp]:
        """The index of each row's class. It equals what plain `Rules` give, a column at a time."""
        given = dict(zip(self.features, columns, strict=True))
        coded = {name: self._coded(name, given[name]) for name in self.features if name in self.tested}
        found = np.full(len(columns[0]), self.classes.index(self.default), dtype=np.intp)
        for start in range(0, len(found), _BATCH):
            labels = found[start : start + _BATCH]
            batch = {name: values[start : start + _BATCH] for name, values in coded.items()}
            met = {text: self._meets(line.statement, batch, len(labels)) for text, line in self._conditions.items()}
            for body, (_, label) in zip(reversed(self._bodies), reversed(self.rules), strict=True):
                labels[np.logical_and.reduce([met[part] for part in body])] = self.classes.index(label)
        return found

    @cached_property
    def _codes(self) -> dict[str, dict[Hashable, int]]:
        """A number for each category, whether the training rows or only a rule named it."""
        words: dict[str, list[Hashable]] = {name: list(values) for name, values in self.categories.items()}
        for line in self._conditions.values():
            for atom in syntax.atoms(line.statement):
                if isinstance(atom, Member) and atom.name in words:
                    words[atom.name] += atom.values
        return {name: {word: code for code, word in enumerate(dict.fromkeys(found))} for name, found in words.items()}

    def _coded(self, name: str, column: NDArray[Any]) -> NDArray[np.float64]:
        codes = self._codes.get(name)
        if codes is None and column.dtype.kind in "biuf":
            return column.astype(np.float64)
        values = [None if is_missing(value) else plain(value) for value in column.tolist()]
        for value in values:
            if value is not None and not isinstance(value, int | float if codes is None else str):
                learned = "numbers" if codes is None else "text"
                raise RowError(f"Column {name!r} holds {value!r}, but the model learned from {learned} there.")
        if codes is not None:
            values = [None if value is None else codes.get(value, -1) for value in values]
        return np.array(values, dtype=np.float64)

    def _meets(self, statement: Statement, coded: Mapping[str, NDArray[np.float64]], rows: int) -> NDArray[np.bool_]:
        if isinstance(statement, Logic):
            parts = np.array([self._meets(part, coded, rows) for part in statement.parts], dtype=bool)
            parts = parts.reshape(len(statement.parts), rows)
            if statement.word == "same":
                return np.asarray(parts[0] == parts[1])
            return np.asarray(parts.all(0) if statement.word == "and" else parts.any(0) != (statement.word == "not"))
        if isinstance(statement, Compare):
            ((name, factor),) = statement.difference.terms
            return Number.hold(interval(factor, statement.difference.constant, statement.sign), coded[name])
        values = coded[statement.name]
        if isinstance(statement, Is):
            return np.isnan(values)
        codes: Mapping[Any, Any] = self._codes.get(statement.name, {})
        return np.isin(values, [float(codes.get(value, value)) for value in statement.values])

    def renamed(self, names: Sequence[str]) -> "LearnedRules":
        """These rules, learned from x0, x1, ..., over columns with names."""
        new = dict(zip(self.features, names, strict=True))
        word = re.compile(rf"{_STRING}|\bx\d+\b")
        return LearnedRules(
            [
                (word.sub(lambda found: quote_name(new[found[0]]) if found[0] in new else found[0], text), label)
                for text, label in self.rules
            ],
            self.default,
            names,
            kind=self.kind,
            named=True,
            classes=self.classes,
            categories={new[name]: values for name, values in self.categories.items()},
            notes=self.notes,
        )


def _all_of(parts: Sequence[Statement]) -> Statement:
    depth = 1 + max(part.depth if isinstance(part, Logic) else 0 for part in parts)
    return parts[0] if len(parts) == 1 else Logic("and", tuple(parts), depth)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def is_saved(raw: bytes) -> bool:
    """Whether a file starts as a learned model does."""
    return raw.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"suffice decision ")


def loads(raw: bytes) -> LearnedRules:
    """Reads what `LearnedRules.dumps` wrote."""
    try:
        text = raw.decode("utf-8-sig").lstrip()
    except UnicodeError as error:
        raise ModelError("It is not UTF-8 text. Save it as UTF-8.") from error
    title = _TITLE.match(text)
    if title is None:
        raise ModelError("It is not a learned model, which starts with a line like 'suffice decision set, format 1'.")
    if int(title[2]) != FORMAT:
        raise ModelError(f"It has format {title[2]}, and this version of suffice reads format {FORMAT}.")
    fields, pairs, at = {}, [], title.end()
    try:
        while True:
            at = _GAP.match(text, at).end()  # type: ignore[union-attr]
            if found := _FIELD.match(text, at):
                fields[found[1]] = json.loads(found[2])
            elif found := _RULE.match(text, at):
                pairs.append((found[1].strip(), json.loads(found[2])))
            elif found := _LAST.match(text, at):
                default = json.loads(found[1])
                break
            else:
                raise ValueError("expected 'if ... then ...', or 'else ...' as the last line")
            at = found.end()
    except (ValueError, RecursionError) as error:
        line = text.count("\n", 0, at) + 1
        raise ModelError(f"It is cut short or corrupt at line {line}: {first_line(error)}.") from error
    return _checked(title[1], fields, pairs, default)


def _checked(kind: str, fields: dict[str, Any], pairs: list[tuple[str, Any]], default: Any) -> LearnedRules:
    def listed(values: Any, of: Any) -> bool:
        return isinstance(values, list) and all(isinstance(v, of) for v in values) and len(set(values)) == len(values)

    columns, named, classes, categories = (fields.pop(n, None) for n in ("columns", "named", "classes", "categories"))
    sound = {
        "columns": listed(columns, str),
        "named": isinstance(named, bool),
        "classes": listed(classes, str) or listed(classes, int | float),
        "categories": isinstance(categories, dict)
        and all(listed(words, str) and listed(columns, str) and name in columns for name, words in categories.items()),
        "else": isinstance(default, str | int | float),
    }
    for name, good in sound.items():
        if not good:
            raise ModelError(f"Its line {name!r} is absent or corrupt.")
    return LearnedRules(
        pairs, default, columns, kind=kind, named=named, classes=classes, categories=categories, notes=fields
    )
