"""A run's summary, with what it shows of protected and barred columns."""

from dataclasses import dataclass

from suffice.errors import counted
from suffice.explainer.records import RunOptions
from suffice.problem import Problem
from suffice.results.groups import GroupCounts
from suffice.runs.files import Summary
from suffice.runs.records import Record, finished


@dataclass
class RunSummary(Summary):
    groups: GroupCounts | None = None
    barred_needed: int = 0  # rows whose decision needs a column that is barred from notices

    @staticmethod
    def of(problem: Problem, asked: RunOptions) -> "RunSummary":
        return RunSummary(groups=GroupCounts(asked.protected, problem.labels) if asked.protected else None)

    def count(self, record: Record) -> None:
        notice = record.get("notice", {})
        self.add("error" in record, finished(record) and notice.get("complete", True))
        self.barred_needed += bool(notice.get("barred_needed"))
        if self.groups is not None and "protected" in record:
            values = record.get("extra", {}) | record["values"]
            self.groups.add(record["protected"]["verdict"], record["prediction"], values)

    def __str__(self) -> str:
        barred = [f"A barred column is needed for the decision on {counted(self.barred_needed, 'row')}."]
        return "\n".join(
            [super().__str__(), *barred * bool(self.barred_needed), *[str(self.groups)] * bool(self.groups)]
        )
