"""How a user wants a notice worded, and each factor in those words."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from suffice.errors import SufficeError, suggestion
from suffice.explainer.shared import columns_named, dummies
from suffice.problem import Instance, Problem
from suffice.reasoning.ranges import is_flag
from suffice.results.change import grouped
from suffice.results.display import as_word
from suffice.space import Choice, Feature, Span
from suffice.space.features import bits
from suffice.tables.values import is_missing, plain, to_json

_FIELD = re.compile(r"\{([^{}]*)\}")
_FIELDS = ("name", "value", "bound")
_LISTED = 3  # categories that a bound may name

Part = tuple[int, ...]  # a column, or a group of dummies


class NoticeOptions(NamedTuple):
    k: int = 4
    over: str | None = None
    share: float = 0.5
    names: Mapping[str, str] | None = None
    wording: Mapping[str, str | Mapping[Any, str]] | None = None
    codes: Mapping[str, Iterable[str]] | None = None
    barred: Iterable[str] = ()

    def to_dict(self) -> dict[str, Any]:
        """As values that JSON can hold. The options must have been checked."""
        return {name: _stored(value) for name, value in self._asdict().items()}


def _stored(value: Any) -> Any:
    if hasattr(value, "items"):
        return {as_word(plain(key)): _stored(own) for key, own in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return sorted(map(str, value))
    return to_json(plain(value))


class Letter:
    """A user's names, wording, codes and barred columns, checked against a problem."""

    def __init__(self, problem: Problem, options: NoticeOptions) -> None:
        self._problem = problem
        self._groups = {members: stem for stem, members in dummies(problem).items()}
        self.barred = set(columns_named(problem, options.barred, whole_groups=True))
        self.codes: dict[int, str] = {}
        for code, columns in _entries(options.codes, "codes", "each reason code to its columns"):
            for position in columns_named(problem, columns, whole_groups=True):
                if (other := self.codes.setdefault(position, code)) != code:
                    name = problem.space.names[position]
                    raise SufficeError(f"In codes, {name!r} is under both {other!r} and {code!r}.")
        self._names = dict(_entries(options.names, "names", "columns to the names to show"))
        self._wording = dict(_entries(options.wording, "wording", "columns or reason codes to sentences"))
        for key, name in self._names.items():
            columns_named(problem, key)
            _check_text("names", key, name)
        for key, given in self._wording.items():
            if key not in self.codes.values():
                columns_named(problem, key)
            elif not isinstance(given, str) or _FIELD.search(given):
                raise SufficeError(f"In wording, the reason code {key!r} needs a sentence with no fields in braces.")
            for text in given.values() if isinstance(given, Mapping) else [given]:
                for field in _FIELD.findall(_check_text("wording", key, text)):
                    if field not in _FIELDS:
                        raise SufficeError(f"In wording, {key!r} has no field {field!r}.{suggestion(field, _FIELDS)}")

    def part(self, position: int) -> Part:
        return next((members for members in self._groups if position in members), (position,))

    def title(self, part: Part) -> str:
        return self._groups.get(part) or self._problem.space.names[part[0]]

    def text(self, instance: Instance, parts: Sequence[Part], spans: Mapping[int, Span]) -> str:
        """The parts of one factor in words, with a bound for each that has a span."""
        code = self.codes.get(parts[0][0])
        if code in self._wording:
            return str(self._wording[code])
        said = "; ".join(self._sentence(instance, part, spans) for part in parts)
        return said if code is None else f"{code}: {said}"

    def _sentence(self, instance: Instance, part: Part, spans: Mapping[int, Span]) -> str:
        space, key, bound = self._problem.space, self.title(part), ""
        value = plain(instance.row.values[part[0]])
        if len(part) > 1:
            set_, names = [space.names[at] for at in part if instance.row.values[at] == 1], space.names
            own = [self._names.get(name, name.removeprefix(key)[name.startswith(key) :].strip("]")) for name in set_]
            value = " and ".join(own) or f"none of {', '.join(self._names.get(names[at], names[at]) for at in part)}"
        elif part[0] in spans and not is_missing(value) and not isinstance(value, bool):
            feature = space.features[part[0]]
            bound = _bound(feature, spans[part[0]], self._problem.theory.domains[part[0]])
        name, template = self._names.get(key, key), self._wording.get(key)
        if isinstance(template, Mapping):
            template = next((text for own, text in template.items() if as_word(plain(own)) == as_word(value)), None)
        shown = as_word(value) if isinstance(value, str | bool) or is_missing(value) else _number(value)
        if template is None or (not bound and "{bound}" in template):
            return f"{name} is {shown}" + f", which is {bound}" * bool(bound)
        fields = {"name": name, "value": shown, "bound": bound}
        return _FIELD.sub(lambda match: fields[match[1]], template)


def _entries(given: Any, option: str, what: str) -> list[tuple[str, Any]]:
    if given is not None and not hasattr(given, "items"):
        raise SufficeError(f"{option} maps {what}.")
    return [(str(key), value) for key, value in ({} if given is None else given).items()]


def _check_text(option: str, key: str, text: Any) -> str:
    if not isinstance(text, str) or not text.strip():
        raise SufficeError(f"In {option}, {key!r} needs some text, not {text!r}.")
    return text


def _number(value: Any) -> str:
    """A computed figure, such as a ratio, is cut to six digits."""
    if isinstance(value, float) and abs(value) < 1e6 and value != float(f"{value:.12g}"):
        return f"about {grouped(float(f'{value:.6g}'))}"
    return grouped(value) if isinstance(value, int | float) else str(value)


def _bound(feature: Feature, span: Span, possible: Span) -> str:
    """What a condition says beyond the row's own value."""
    if isinstance(feature, Choice):
        inside, outside = (
            [as_word(feature.decode(cell)) for cell in bits(mask & possible & feature.listed)] for mask in (span, ~span)
        )
        if len(inside) < 2 or not outside:
            return ""
        if len(outside) < len(inside) or len(inside) > _LISTED >= len(outside):
            return f"not {' or '.join(outside)}"
        return f"one of {', '.join(inside)}"
    if is_flag(feature):
        return ""
    low, high = (grouped(feature.decode(end)) if math.isfinite(end) else "" for end in span[:2])
    if low and high:
        return f"from {low} to {high}" * (low != high)
    return f"{low} or more" if low else f"{high} or less" if high else ""
