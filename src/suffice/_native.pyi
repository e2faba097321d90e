from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from suffice.space import Box, Point

_Ints = NDArray[np.int32]
_Floats = NDArray[np.float64]
_Clause = list[tuple[int, list[int]]]

class Ensemble:
    def __init__(
        self,
        axes: Sequence[tuple[int, _Floats, _Floats]],
        feature: _Ints,
        left: _Ints,
        right: _Ints,
        offsets: _Ints,
        tests: _Ints,
        roots: _Ints,
        outputs: _Ints,
        values: _Floats,
        width: int,
        parts: Sequence[tuple[int, Sequence[float], bool, float, float]],
        blends: Sequence[tuple[Sequence[_Floats], float]],
    ) -> None: ...
    @property
    def importance(self) -> list[float]: ...
    def evaluate(self, point: Sequence[float]) -> tuple[int, list[float]]: ...
    def blend(self, label: int, scores: Sequence[float], /) -> tuple[float, float]: ...

def stair_ends() -> list[float]: ...

class Engine:
    def __init__(
        self,
        ensemble: Ensemble,
        domain: Sequence[Sequence[int]],
        clauses: Sequence[_Clause],
        complete: bool,
        budget: int,
        quick: int = 3,
    ) -> None: ...

class Search:
    def __init__(
        self,
        engine: Engine,
        near: Sequence[float],
        classify: Callable[[Point, list[float]], int] | None,
        admit: Callable[[list[list[int]], Box, float], tuple[Point | None, _Clause, bool]],
    ) -> None: ...
    def find(self, box: Box, classes: tuple[int, ...], deadline: float) -> Point | None: ...
    def attempt(self, box: Box, classes: tuple[int, ...], deadline: float, steps: int) -> tuple[bool, Point | None]: ...
    def pull(self, point: Point, order: Sequence[int], first: int, margin: float) -> Point | None: ...
    def weigh(self, start: Sequence[float], terms: _Floats) -> None: ...
    def probe(self, held: int, kept: Box, classes: tuple[int, ...], deadline: float, /) -> int | None: ...
    @property
    def steps(self) -> int: ...

def write_proof(
    duel: object,
    clauses: Sequence[Sequence[int]],
    replay: Callable[[list[int]], bool],
    most_words: int,
    deadline: float,
) -> tuple[int, bytes]: ...

class HittingSets:
    def __init__(self, costs: Sequence[int]) -> None: ...
    def require(self, mask: int) -> None: ...
    def forbid(self, mask: int) -> None: ...
    def demand(self, weights: Sequence[float], need: float) -> None: ...
    def advance(self, below: int, work: int) -> tuple[int, int] | tuple[()] | None: ...
