"""Counts a search's work, and stops it at its deadline or when its allowance is spent."""

import math

from suffice.clock import check_deadline


class OutOfSteps(Exception):
    """The query has had the steps that it was allowed."""


class Meter:
    def __init__(self) -> None:
        self.steps = 0  # each of about 30 microseconds, and the same on every run
        self.deadline = self.limit = math.inf

    def spend(self, steps: float) -> None:
        check_deadline(self.deadline)
        self.steps += math.ceil(steps)

    def ask(self, steps: float) -> None:
        """The same, before work that a query does only while its allowance lasts."""
        if self.steps >= self.limit:
            raise OutOfSteps
        self.spend(steps)
