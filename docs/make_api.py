"""Writes docs/api.md from the docstrings. A test fails when the page is out of date."""

import inspect
import re
from functools import cached_property
from pathlib import Path

import suffice
from suffice.results.claims import Claim, Scope
from suffice.results.clash import Clash
from suffice.results.properties import PropertyReport
from suffice.results.protection import Protection
from suffice.results.reach import Score
from suffice.results.relevance import Relevance
from suffice.verification.findings import Verification

PAGE = Path(__file__).with_name("api.md")
FIRST = ["Explainer", "Reason", "Rulebook", "Condition", "Check", "Change"]
RETURNED = [Score, Protection, Relevance, Clash, PropertyReport, Verification, Claim, Scope]


def prose(thing: object) -> str:
    """A docstring as Markdown, with its arguments and attributes as lists."""
    text = re.sub(r"\n {8}", " ", inspect.getdoc(thing) or "")
    text = re.sub(r"(?m)^(Args|Attributes):\n", "", text)
    return re.sub(r"(?m)^    (\w+(?:, \w+)*): ", lambda names: f"- `{names[1].replace(', ', '`, `')}`: ", text)


def signature(function: object) -> str:
    own = inspect.signature(function).parameters.values()
    return str(inspect.Signature([one.replace(annotation=one.empty) for one in own if one.name != "self"]))


def section(thing: object) -> str:
    built = not inspect.isclass(thing) or not thing.__module__.startswith(("suffice.results", "suffice.errors"))
    built &= thing.__name__ not in ("Condition", "Results", "Rulebook", "Verification")
    parts = [f"## `{thing.__name__}`", *[f"`{thing.__name__}{signature(thing)}`" for _ in range(built)], prose(thing)]
    values, methods = [], []
    bases = [base for base in getattr(thing, "__mro__", ()) if base.__module__.startswith("suffice")]
    for name in dict.fromkeys(name for base in bases for name in vars(base) if not name.startswith("_")):
        member = inspect.getattr_static(thing, name)
        if isinstance(member, property | cached_property) and prose(member):
            values.append(f"- `{name}`: {' '.join(prose(member).split())}")
        elif inspect.isroutine(member) and prose(getattr(thing, name)) and not re.fullmatch(r"set_\w+_request", name):
            methods += [f"### `{name}{signature(getattr(thing, name))}`", prose(getattr(thing, name))]
    return "\n\n".join(filter(None, [*parts, "\n".join(values), *methods]))


def page() -> str:
    names = [*FIRST, *(name for name in suffice.__all__ if name not in FIRST)]
    title = "# API reference\n\nMade from the docstrings by `make docs`. The [glossary](glossary.md) defines the terms."
    return "\n\n".join([title, *map(section, [*(getattr(suffice, name) for name in names), *RETURNED])]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
