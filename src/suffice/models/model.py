"""What every importer returns."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffice.constraints.syntax import Line
from suffice.errors import Undecided
from suffice.models.binarised import Binarised
from suffice.models.networks import Blend, Curved, Network
from suffice.models.rules import RuleList
from suffice.models.trees import Trees
from suffice.space import Choice, Column, Interval
from suffice.space.features import Floats
from suffice.space.space import Absent
from suffice.tables.table import Columns

MAX_UNFOLDED = 6_000_000

Converters: TypeAlias = Mapping[int, Callable[[NDArray[Any]], Any]]  # for the columns that are not float64
Link: TypeAlias = Literal["identity", "exp", "sigmoid", "square"]  # from a regressor's sum to its output
Score: TypeAlias = Trees | Network | Curved | RuleList | Binarised


@dataclass(frozen=True)
class Input:
    """One value that the score takes: a function of one raw column.

    It is affine on each cell of an `exact` column, and constant on each cell of any other. Only a `Curved`
    score takes others.
    """

    column: int
    encode: Callable[[NDArray[np.generic]], Floats]  # raw values to what the score takes; NaN is missing

    def on_cells(self, feature: Choice) -> Floats:
        """Its value on each cell of a choice."""
        return feature.each_cell(self.encode, getattr(self.encode, "marks", None))


@dataclass(frozen=True)
class Argmax:
    """The score has an output for each class, and the first greatest wins."""

    band: float = 0.0  # outputs this close may be reordered by a softmax, so the library decides


@dataclass(frozen=True)
class Cut:
    """The score has one output. Above `at` it gives the second class, or unless `rising`, from `at` up the first."""

    at: float
    band: float = 0.0  # an output this close may be moved across by a sigmoid, so the library decides
    rising: bool = True


class Figure(NamedTuple):
    """The library's own number for one row, and what it is held against."""

    value: float
    cut: float  # with several classes, the greatest value of another
    label: int  # the class that it speaks for
    unit: str  # "probability", a regressor's "output", or else "score"
    far: float | None = None  # in a band with two cuts, the one that is further off
    single: bool = False  # whether a regressor gives its output, and so meets a cut, in float32


class Unread(NamedTuple):
    """Values that the library accepts, but that a column leaves out as they cannot be read."""

    column: int
    values: Interval
    why: str  # the refusal, unless the user has ruled those values out


@dataclass(frozen=True)
class Library:
    """The model as its own library runs it, with none of our reading. The checks on load compare the two."""

    predict: Callable[[Columns], NDArray[np.intp]]  # the index of each row's class
    #: The same for a user's own frame, untouched, or None if it refuses that. In its place, why there is no such call.
    predict_frame: Callable[[Any], NDArray[np.intp] | None] | str
    scores: Callable[[Columns], Floats] | None = None  # the score's outputs, where it gives them
    figure: Callable[[Columns, int], Figure | None] | None = None  # for the columns of one row, and its class


class Bands(NamedTuple):
    """The classes are the stretches between some cuts on one number. A value at a cut is in the upper band."""

    cuts: tuple[float, ...]
    sides: Sequence["Model"]  # for each cut, the model whose two classes are below it and from it up

    def round(self, first: int, last: int) -> list[tuple[int, int]]:
        """The cuts at the ends of a run of bands, each with the side of it on which the run lies."""
        return [(cut, side) for cut, side in ((first - 1, 1), (last, 0)) if 0 <= cut < len(self.cuts)]


@dataclass(frozen=True, kw_only=True)
class Model:
    title: str
    columns: Sequence[Column]
    named: bool  # false when the columns' names are only x0, x1, ...
    classes: Sequence[Hashable]
    inputs: Sequence[Input] = ()  # none where the score takes the raw columns
    score: Score
    decision: Argmax | Cut = Argmax()
    library: Library
    #: How finely a bound is worth placing, as a share of its number's range. Zero is as finely as can be.
    resolution: float = 0.0
    converters: Converters = field(default_factory=dict)
    #: In a pipeline, the name of each column that its last step sees, and the raw column that it comes from.
    transformed: Sequence[tuple[str, int]] = ()
    #: Where the model leaves its columns' types in doubt, this refuses a row's values unless they settle it.
    vet: Callable[[Sequence[Any]], None] | None = None
    absent: Absent = "zero"
    missing_value: float | None = None  # a number that it takes for missing. None if its library has no such setting
    unread: Sequence[Unread] = ()
    assumed: Sequence[str] = ()  # what the user has declared of it, which every result states
    #: Where a network's first layer is a product worked out here, how large the library's own terms are for
    #: each unit of each input. Its rounding follows those, and not the weights, in which they may cancel.
    gains: Sequence[float] = ()
    link: Link | None = None  # None unless its classes come from cutting a regressor's output
    bands: Bands | None = None  # with these, only their sides' decisions count

    @property
    def names(self) -> list[str] | None:
        """Those of its columns, if it has its own."""
        return [column.name for column in self.columns] if self.named else None

    @property
    def lines(self) -> Sequence[Line]:
        """What it says in the constraint language, which cuts cells and gives types as constraints do."""
        return self.score.lines if isinstance(self.score, RuleList) else ()

    @property
    def varies(self) -> bool:
        """Whether its score is a matrix product, which needs bounds and whose last bits depend on the batch."""
        network = self.score.network if isinstance(self.score, Curved) else self.score
        return isinstance(network, Network) and network.inputs > 0

    @property
    def contest(self) -> Trees | Network | Blend | RuleList | Binarised:
        """`by_class`, for a second opinion, which takes note of curved inputs for itself and knows no shared nodes."""
        if self.written_out is None:
            raise Undecided(f"its trees have over {MAX_UNFOLDED:,} nodes when they are written out")
        return self.written_out

    @cached_property
    def written_out(self) -> Trees | Network | Blend | RuleList | Binarised | None:
        """`contest`, or None where that would be too large."""
        score = self.by_class
        if isinstance(score, Blend):
            plain = ((own, own.trees.unfolded(MAX_UNFOLDED // len(score.voters))) for own in score.voters)
            voters = [replace(own, trees=trees) for own, trees in plain if trees is not None]
            return replace(score, voters=voters) if len(voters) == len(score.voters) else None
        if isinstance(score, Trees):
            return score.unfolded(MAX_UNFOLDED)
        return score.network if isinstance(score, Curved) else score

    @cached_property
    def by_class(self) -> Score:
        """The score with an output for each class, as the searches take it. A cut is one more that never moves."""
        assert self.bands is None
        if isinstance(self.decision, Argmax):
            return self.score
        assert isinstance(self.score, Trees | Network | Curved)
        return self.score.against(self.decision.at, self.decision.rising)
