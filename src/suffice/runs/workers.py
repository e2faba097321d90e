"""Calls one function on many items through joblib, in order, with a large tool sent once a worker."""

import gc
import numbers
import os
import pickle
import signal
import sys
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from importlib import import_module
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np

from suffice.errors import SufficeError

_Tool = TypeVar("_Tool")
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_START = 2.0  # seconds that workers take to start, roughly
_WINDOW = 5_000  # items for each worker that may be done before their results are taken

_unpacked: dict[str, Any] = {}  # in a worker, the latest tools
_lent: dict[str, Any] = {}  # in the caller, where joblib does the work if it has threads or a single worker
_lock = threading.Lock()


def in_order(
    work: Callable[[_Tool, _Item], _Result], tool: _Tool, items: Iterable[_Item], count: int, n_jobs: int | None
) -> Generator[_Result, None, None]:
    """`work(tool, item)` for each of `count` items. With `n_jobs=None`, all cores are used if that pays."""
    import joblib

    if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
        raise SufficeError(f"The number of jobs is 1 or more, or -1 for all cores, not {n_jobs!r}.")
    backend, configured = joblib.parallel.get_active_backend()
    client = getattr(backend, "client", None)  # only Dask's backend has one
    n_jobs = configured if n_jobs is None else n_jobs
    with _deaths():
        workers = backend.effective_n_jobs(-1 if n_jobs is None else n_jobs)
    waiting, start = iter(items), time.monotonic()
    if client is None and (workers == 1 or count < 2 or n_jobs is None):
        for done, item in enumerate(waiting, 1):
            yield _tidily(work, tool, item)
            spent = time.monotonic() - start
            if workers > 1 and spent > _START / 4 and spent / done * (count - done) > 2 * _START:
                break
    first = list(islice(waiting, 1))
    if first:
        yield from _spread(work, tool, chain(first, waiting), max(2, workers), client)


def dumps(value: Any) -> bytes:
    """A pickle that may hold closures, as a model's functions often are."""
    return bytes(import_module("cloudpickle").dumps(value))


def _spread(
    work: Callable[[_Tool, _Item], _Result], tool: _Tool, items: Iterator[_Item], workers: int, client: Any
) -> Iterator[_Result]:
    import joblib

    key = uuid.uuid4().hex
    # scikit-learn's settings, such as what a transformer gives, belong to the process and not to the model.
    parcel: Any = dumps((sys.modules["sklearn"].get_config() if "sklearn" in sys.modules else None, dumps(tool)))
    if client is None:  # joblib writes an array to shared memory once, and sends only its address
        parcel, parent = np.frombuffer(parcel, np.uint8), os.getpid()
    else:  # the scheduler can run a task again when its worker dies, which is not so of scattered data
        with warnings.catch_warnings(action="ignore"):
            parcel, parent = client.submit(bytes, parcel, key=f"suffice-{key}"), None
    _lent[key] = tool
    try:
        with _deaths(), joblib.Parallel(workers, return_as="generator", max_nbytes=0) as parallel:
            while first := list(islice(items, 1)):
                window = chain(first, islice(items, _WINDOW * workers))
                results = parallel(joblib.delayed(_call)(work, key, parcel, parent, item) for item in window)
                try:
                    for result in results:  # noqa: UP028, as `yield from` would close it with a warning
                        yield result
                finally:
                    with warnings.catch_warnings(action="ignore"), closing(results):
                        pass
    finally:
        del _lent[key]


@contextmanager
def _deaths() -> Iterator[None]:
    """Dask's errors are known by their names, as it may not be installed."""
    try:
        yield
    except Exception as error:
        if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
            raise SufficeError("A worker was killed, perhaps for lack of memory. Try fewer jobs.") from error
        if isinstance(error, TimeoutError):
            raise SufficeError("The Dask cluster has no workers, or does not answer.") from error
        raise


def _call(work: Callable[[Any, _Item], _Result], key: str, parcel: Any, parent: int | None, item: _Item) -> _Result:
    if key in _lent:
        return _tidily(work, _lent[key], item)
    with _lock:
        if key not in _unpacked:
            if not _unpacked and parent == os.getppid():
                _follow(parent)
            for stale in list(_unpacked)[:-1]:
                del _unpacked[stale]
            settings, raw = pickle.loads(parcel)
            with _configured(settings):
                _unpacked[key] = settings, pickle.loads(raw)
        settings, tool = _unpacked[key]
    with _configured(settings):
        return _tidily(work, tool, item)


def _configured(settings: dict[str, Any] | None) -> AbstractContextManager[object]:
    return nullcontext() if settings is None else import_module("sklearn").config_context(**settings)


def _tidily(work: Callable[[_Tool, _Item], _Result], tool: _Tool, item: _Item) -> _Result:
    """Solvers hold megabytes that Python does not count, so the young garbage is collected at once."""
    result = work(tool, item)
    gc.collect(1)
    return result


def _follow(parent: int) -> None:
    """Leaves Ctrl-C to the parent, and ends this worker if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def tracked(results: Iterable[_Result], count: int, title: str, shown: bool | None, done: int = 0) -> Iterator[_Result]:
    """The same results, with a progress bar. By default it is shown only on a terminal."""
    if count < 2 or not (sys.stderr.isatty() if shown is None else shown):
        yield from results
        return
    from rich import console, progress

    columns = title, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    with progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(title, total=count, completed=done)
        for result in results:
            yield result
            bar.advance(task)
