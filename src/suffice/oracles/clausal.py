"""The oracle for models that are naturally clauses: one SAT solver holds the model and the constraints."""

from abc import abstractmethod
from collections.abc import Sequence

from suffice.constraints.encoding import SymbolicRow
from suffice.constraints.theory import Theory
from suffice.oracles.contract import Reading, WholeSpace
from suffice.solvers.sat import Sat
from suffice.space import Box, Point


class ClausalReading(Reading):
    """A model that is naturally clauses."""

    def under(self, theory: Theory) -> "ClausalOracle":
        return ClausalOracle(self, theory)

    @abstractmethod
    def class_literals(self, row: SymbolicRow) -> list[int]:
        """Adds the model to a row's solver. Gives for each class a literal that is true when the row gets it.

        Every variable that it adds is a function of the row, so the number of solutions does not change.
        """


class ClausalOracle(WholeSpace):
    def __init__(self, reading: ClausalReading, theory: Theory) -> None:
        self.reading, self.theory = reading, theory
        self._template = theory.encode(Sat())
        self._classes = reading.class_literals(self._template)

    def search(self, near: Point) -> "ClausalSearch":
        row = self._template.copy()
        row.prefer(near)
        return ClausalSearch(row, self._classes)


class ClausalSearch:
    def __init__(self, row: SymbolicRow, classes: Sequence[int]) -> None:
        self._row, self._classes = row, classes

    def find(self, box: Box, classes: tuple[int, ...], deadline: float) -> Point | None:
        wanted = self._row.sat.any_of(self._classes[label] for label in classes)
        return self._row.find([*self._row.assumptions(box), wanted], deadline)
