"""A lazy list of answers that knows whether it is finished."""

import numbers
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, Generic, Protocol, TypeVar

from suffice.clock import Clock
from suffice.errors import SufficeError, Undecided, counted
from suffice.results.html import ROWS, text_html


class Listable(Protocol):
    @property
    def features(self) -> tuple[str, ...]: ...

    @property
    def complete(self) -> bool: ...

    @property
    def rule(self) -> str: ...

    def to_dict(self) -> dict[str, Any]: ...


_Item = TypeVar("_Item", bound=Listable)
_Text = TypeVar("_Text")


def read_limit(limit: Any) -> int | None:
    if limit is not None and (not isinstance(limit, numbers.Integral) or int(limit) < 1):
        raise SufficeError(f"limit is a whole number of 1 or more, or None, not {limit!r}.")
    return None if limit is None else int(limit)


class Listing(Generic[_Item]):
    """Answers that are searched for as they are asked for. It can be read any number of times.

    Only the time spent searching counts toward the time limit. `clock.deadline` is moved to match.
    """

    def __init__(
        self,
        items: Iterator[_Item],
        clock: Clock,
        seconds: float,
        limit: int | None,
        noun: str,
        about: dict[str, Any],
        ending: str = "there are no more",
    ) -> None:
        """`ending` is what the end of the items proves."""
        self._items: Iterator[_Item] | None = items
        self._clock, self._seconds, self._limit = clock, seconds, read_limit(limit)
        self._noun, self._about, self.ending = noun, about, ending
        self._found: list[_Item] = []
        self._stopped: str | None = None

    @property
    def found(self) -> tuple[_Item, ...]:
        """The answers so far. This searches for no more."""
        return tuple(self._found)

    @property
    def complete(self) -> bool:
        """True once the list has been read to its end, and it is proved that there are no more."""
        return self._items is None and self._stopped is None

    @property
    def stopped(self) -> str | None:
        """What cut the list short, if anything has."""
        return self._stopped

    @property
    def space(self) -> str:
        return str(self._about["space"])

    @property
    def shares(self) -> dict[str, float]:
        """For each feature that occurs, the share of the answers so far that hold it, the largest first."""
        counts = Counter(name for item in self._found for name in item.features)
        return {name: count / len(self._found) for name, count in counts.most_common()}

    def __getstate__(self) -> dict[str, Any]:
        """A copy holds the answers so far, and cannot search for more."""
        stopped = self._stopped if self._items is None else "it is a copy of an unfinished list"
        return vars(self) | {"_items": None, "_clock": None, "_stopped": stopped}

    def __iter__(self) -> Iterator[_Item]:
        index = 0
        while index < len(self._found) or self._advance():
            yield self._found[index]
            index += 1

    def __next__(self) -> _Item:
        """The first answer that has not been found yet."""
        if not self._advance():
            raise StopIteration
        return self._found[-1]

    def summary(self) -> str:
        """How many have been found, and whether that is all."""
        count = counted(len(self._found), self._noun)
        if self.complete:
            return f"{count}, and it is proved that {self.ending}."
        return f"{count} so far. There may be more, as {self._stopped or 'the list has not been read to its end'}."

    def to_dict(self) -> dict[str, Any]:
        """Reads the list to its end, and gives it as values that JSON can hold."""
        items = list(self._written(lambda item: item.to_dict()))
        state = {"features": list(self.shares), "complete": self.complete, "stopped": self._stopped}
        return self._about | state | {"count": len(items), f"{self._noun.split()[-1]}s": items}

    def lines(self) -> Iterator[str]:
        """Each answer on one line as it is found, then the summary and the space."""
        yield from self._written(lambda item: item.rule)
        yield self.summary()
        yield f"Space: {self.space}."

    def __str__(self) -> str:
        """Reads the list to its end."""
        return "\n".join(self.lines())

    def __repr__(self) -> str:
        return f"<Listing: {self.summary()}>"

    def _repr_html_(self) -> str:
        """The first few answers so far. This searches for no more."""
        more = [f"and {len(self._found) - ROWS:,} more"] * (len(self._found) > ROWS)
        rules = [item.rule for item in self._found[:ROWS]]
        return text_html("\n".join([self.summary(), *rules, *more, f"Space: {self.space}."]))

    def _written(self, write: Callable[[_Item], _Text]) -> Iterator[_Text]:
        """Writing an answer can take longer than finding it, so that counts toward the time limit too."""
        for item in self:
            start = time.monotonic()
            text = write(item)
            self._seconds -= time.monotonic() - start
            yield text

    def _advance(self) -> bool:
        if self._items is None:
            return False
        # Whatever else ends the generator, such as Ctrl-C, must not look like its end.
        items, self._items, self._stopped = self._items, None, "the search was interrupted"
        self._clock.deadline = time.monotonic() + self._seconds
        try:
            if self._seconds <= 0:
                raise Undecided
            item = next(items, None)
        except Undecided as cause:
            self._stopped = str(cause)
            return False
        self._seconds = self._clock.deadline - time.monotonic()
        if item is None:
            self._stopped = None
            return False
        self._found.append(item)
        if len(self._found) == self._limit:
            self._stopped = f"the limit of {self._limit:,} was reached"
        elif not item.complete:
            self._stopped = "time ran out" if self._seconds <= 0 else "the last one could not be finished"
        else:
            self._items, self._stopped = items, None
        return True
