"""Runs a solver in another thread, as the clock and Ctrl-C only reach a thread while it runs Python."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from suffice.clock import check_deadline

_Answer = TypeVar("_Answer")


def run_aside(work: Callable[[], _Answer], stop: Callable[[], object], deadline: float = math.inf) -> _Answer:
    """The result of `work`. At the deadline or Ctrl-C, `stop` is called and the thread is left to end by itself."""
    future: Future[_Answer] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        while not wait([future], 0.05).done:
            check_deadline(deadline)
    except BaseException:
        stop()
        thread.join(0.3)
        raise
    return future.result()
