"""What is asked of a change, where some columns follow others. What cannot be proved is refused."""

from collections.abc import Collection
from dataclasses import replace

from suffice.errors import RowError, SufficeError, listing
from suffice.explainer.shared import columns_named
from suffice.explainer.wishes import ChangeOptions
from suffice.problem import Instance, Problem
from suffice.reasoning.leeway import Wish
from suffice.space import Number
from suffice.space.conditions import quote_name, show_value


def parts_of(problem: Problem) -> dict[int, list[int]]:
    """The parts of each derived column."""
    return {problem.space.index[own.name]: problem.space.positions(own.parts) for _, own in problem.definitions}


def check_changes(problem: Problem, held: Collection[int]) -> None:
    """Refuses constraints and types under which a column cannot follow its parts, and one that is held without them."""
    space, theory = problem.space, problem.theory
    for line, definition in problem.definitions:
        at, parts, name = space.index[definition.name], space.positions(definition.parts), repr(definition.name)
        feature = space.features[at]
        if at in theory.tied:
            raise line.error(f"A change cannot recompute {name}, which a constraint ties to another. Tie its parts.")
        if not isinstance(feature, Number) or feature.integer:
            raise line.error(f"A change cannot recompute {name} as a category or an integer. Give it only a range.")
        if at in held and not all(part in held for part in parts):
            raise SufficeError(f"{name} follows its parts. To hold it, fix {listing(map(repr, definition.parts))}.")
        for position in (at, *parts):
            own = space.features[position]
            if isinstance(own, Number) and own.single:
                raise line.error(f"A change is recomputed in float64. Convert {own.name!r} to that in the data.")
            if isinstance(own, Number) and problem.oracle.theory.domains[position][:2] != theory.domains[position][:2]:
                raise line.error(
                    f"To recompute {name} for this model, it and its parts need bounds that are not the data's. "
                    f"Add a constraint such as '0 <= {quote_name(own.name)} <= 100'."
                )


def check_protected(problem: Problem, names: Collection[str]) -> None:
    """That a part flips nothing must not rest on its derived column being held still."""
    for line, definition in problem.definitions:
        for name in (name for name in definition.parts if name in names and definition.name not in names):
            raise line.error(f"The protected {name!r} is a part of {definition.name!r}. Name that as protected too.")


def check_row(instance: Instance) -> None:
    """A row that its definitions do not describe would get advice by the wrong formula."""
    values = instance.write(instance.row.point)
    for line, definition in instance.problem.definitions:
        if not definition.fits(values):
            facts = (f"{quote_name(name)} is {show_value(values[name])}" for name in line.columns)
            raise RowError(
                f"The row does not follow a definition, as {listing(list(facts))}.\n  {line}\n"
                "Recompute the column from finite parts, or state its rounding with round(..., 2)."
            )


def following(instance: Instance, options: ChangeOptions, wish: Wish) -> tuple[Wish, list[str]]:
    """The wish with only the parts left to choose, and that in words."""
    problem = instance.problem
    check_changes(problem, columns_named(problem, options.fixed))
    named = {
        "change": columns_named(problem, () if options.change is None else options.change),
        "only_rise": columns_named(problem, options.only_rise),
        "only_fall": columns_named(problem, options.only_fall),
        "limits or steps": list(wish.offers),
    }
    derived = list(parts_of(problem))
    for at, (_, definition) in zip(derived, problem.definitions, strict=True):
        for option in (option for option, positions in named.items() if at in positions):
            raise SufficeError(
                f"In {option}, {definition.name!r} is derived. Name its parts, {listing(map(repr, definition.parts))}, "
                "or give its range as a constraint."
            )
    check_row(instance)
    words = f"recomputed, never by dividing by zero: {', '.join(line.text for line, _ in problem.definitions)}"
    return replace(wish, never_fall={*wish.never_fall, *derived}, never_rise={*wish.never_rise, *derived}), [words]
