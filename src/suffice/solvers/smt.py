"""z3, run so that a deadline or Ctrl-C can stop it."""

import math
import time
from collections.abc import Sequence
from typing import Any

from suffice.clock import check_deadline
from suffice.errors import Undecided


def satisfiable(solver: Any, assumptions: Sequence[Any], deadline: float) -> bool:
    import z3

    check_deadline(deadline)
    solver.set("timeout", math.ceil(1000 * min(max(deadline - time.monotonic(), 1e-3), 1e6)))
    answer = solver.check(*assumptions)
    if answer != z3.unknown:
        return bool(answer == z3.sat)
    cause = solver.reason_unknown()
    if time.monotonic() >= deadline - 0.01 or cause == "timeout":
        raise Undecided
    if "cancel" in cause or "interrupt" in cause:  # z3 takes Ctrl-C for itself while it runs
        raise KeyboardInterrupt
    raise Undecided(f"the solver of linear constraints gave up ({cause})")
