"""The errors that a user can cause, and the words that they share."""

import difflib
from collections.abc import Iterable


class SufficeError(Exception):
    """Base of every error that a user can cause."""


class ModelError(SufficeError):
    """The model cannot be read, or is of a kind that cannot be explained exactly."""


class ConstraintError(SufficeError):
    """The constraints cannot be parsed, do not fit the columns, or contradict each other."""


class RowError(SufficeError):
    """A row or table does not fit the model's columns, or breaks a constraint."""


class Infeasible(RowError):
    """A row breaks a constraint."""

    def __init__(self, message: str, constraint: str = "") -> None:
        super().__init__(message)
        self.constraint = constraint


class Undecided(SufficeError):
    """A search stopped before it had an answer. Calls catch this and say so in their result."""

    def __init__(self, cause: str = "time ran out") -> None:
        super().__init__(cause)


class Unrepresentable(Undecided):
    """The real numbers have a solution, but none was found among the floats."""

    def __init__(self, cause: str = "the linear constraints are met here only by numbers that no float holds") -> None:
        super().__init__(cause)


def suggestion(word: object, known: Iterable[object]) -> str:
    """A sentence, with a space before it, that offers the nearest known word or lists a few."""
    choices = list(dict.fromkeys(known))
    folded = {fold(choice): choice for choice in reversed(choices)}
    close = difflib.get_close_matches(fold(word), folded, n=1)
    if close:
        return f" Did you mean {folded[close[0]]!r}?"
    return f" Known: {listing(map(repr, choices))}." if choices else ""


def fold(word: object) -> str:
    """A word without its differences of case and spacing."""
    return "".join(str(word).split()).casefold()


def listing(words: Iterable[str], most: int = 12) -> str:
    """Words joined by commas, cut short when there are many."""
    items = list(words)
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def counted(count: int, noun: str) -> str:
    """A count with its noun: '1 row', '2 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_line(error: BaseException) -> str:
    """What a library said, without its stack trace."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:300]
