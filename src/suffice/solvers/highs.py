"""HiGHS, run so that a deadline or Ctrl-C can stop it."""

import time
from collections.abc import Mapping
from typing import Any

from suffice.errors import Undecided
from suffice.solvers.aside import run_aside

BRIEF = 0.4  # seconds for which a run may keep Ctrl-C waiting


def new_solver(settings: Mapping[str, object]) -> Any:
    import highspy

    solver = highspy.Highs()
    for name, value in {"output_flag": False, **settings}.items():
        solver.setOptionValue(name, value)
    return solver


def run(solver: Any, deadline: float) -> Any:
    """The status of a run that ends by the deadline. Raises `Undecided` if that has passed, or is overrun."""
    if (seconds := deadline - time.monotonic()) <= 0:
        raise Undecided
    solver.setOptionValue("time_limit", solver.getRunTime() + seconds)
    if seconds <= BRIEF:
        solver.run()
    else:
        solver.HandleUserInterrupt = True
        run_aside(solver.run, solver.cancelSolve, deadline + BRIEF)
    return solver.getModelStatus()
