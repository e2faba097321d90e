"""Counts a search's work, and stops it at its deadline or when its allowance is spent."""

import math
import time

from suffice.errors import Undecided


class OutOfSteps(Exception):
    """The query has had the steps that it was allowed."""


class Meter:
    def __init__(self) -> None:
        self.steps = 0  # each of about 30 microseconds, and the same on every run
        self.deadline = self.limit = math.inf

    def spend(self, steps: float) -> None:
        if time.monotonic() >= self.deadline:
            raise Undecided
        self.steps += math.ceil(steps)

    def ask(self, steps: float) -> None:
        """The same, before work that a query does only while its allowance lasts."""
        if self.steps >= self.limit:
            raise OutOfSteps
        self.spend(steps)
