"""Threads for one call of `fit`, `predict` or `transform`."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, cached_property
from math import inf
from typing import Any, Self, TypeVar

import joblib

from skcluster._runtime.blas import limit_this_thread, serial_blas
from skcluster._runtime.progress import progress

Task = TypeVar("Task")
Result = TypeVar("Result")

#: Nanoseconds of work below which waking a thread costs more than it gains.
WORTH_A_THREAD = 300_000
#: Starting and ending one costs more: it waits until this much such work has come up.
_WORTH_A_START = 1_500_000
#: Nanoseconds of work in one task, at most: Ctrl-C is noticed between tasks.
_LONGEST_TASK = 20_000_000
#: Tasks between two updates of a progress bar.
_TASKS_PER_STEP = 16
#: Values that NumPy works on at a time: call overhead against cache misses.
_CACHED_VALUES = 2**17

# Counting cores reads a container's quota from files, which outlasts a small job.
cpu_count = cache(joblib.cpu_count)


def tiles(n_rows: int, size: int) -> list[slice]:
    """Cut `range(n_rows)` into slices of `size` rows."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def cache_tiles(n_rows: int, row_values: float, least: int = 1) -> list[slice]:
    """Cut rows into slices that fit the cache, but have `least` rows or more."""
    return tiles(n_rows, max(least, int(_CACHED_VALUES / max(row_values, 1))))


class Workers:
    """A context in which `map` runs tasks on `n_jobs` threads, the caller's included.

    Outside the context it runs them one by one, which suits work inside a task.

    Attributes
    ----------
    verbose : bool
        Whether long phases of this call show progress.
    """

    def __init__(self, n_jobs: int | None = None, verbose: int = 0) -> None:
        if n_jobs == 0:
            raise ValueError(
                "n_jobs=0 is not valid: use None, 1 or more, or -1 for all."
            )
        self._n_jobs = n_jobs
        self._pool: ThreadPoolExecutor | None = None
        self._entered = self._closed = False
        self._shareable = 0.0
        self._this_thread = threading.local()
        self.verbose = bool(verbose)

    @property
    def count(self) -> int:
        """The threads that `map` may use: one within a task, as the rest are busy."""
        has_task = getattr(self._this_thread, "has_task", False)
        return self._n_threads if self._entered and not has_task else 1

    @cached_property
    def _n_threads(self) -> int:
        # joblib's `effective_n_jobs` would answer for its backend, not this machine.
        if self._n_jobs is None:
            cores = cpu_count()
            return min(self._blas_threads or cores, cores)
        if self._n_jobs < 0:
            return max(cpu_count() + 1 + self._n_jobs, 1)
        return self._n_jobs

    def __enter__(self) -> Self:
        self._blas_threads, self._entered = serial_blas.hold(), True
        return self

    def __exit__(self, *error: object) -> None:
        self._closed = True
        try:
            if self._pool:
                self._pool.shutdown()
        finally:
            serial_blas.release()

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Sequence[Task],
        phase: str = "",
        cost: float = inf,
    ) -> list[Result]:
        """Return `[function(task) for task in tasks]`; a long `phase` gets a bar.

        `cost` is the whole job's rough time in nanoseconds, if it may be short.
        """
        if phase and self.verbose and len(tasks) > _TASKS_PER_STEP:
            steps = progress(tiles(len(tasks), _TASKS_PER_STEP), phase, verbose=True)
            return [each for step in steps for each in self.map(function, tasks[step])]
        if (len(tasks) == 1 or self._is_short(cost)) and not self._closed:
            return [function(task) for task in tasks]
        results: list[Any] = [None] * len(tasks)
        waiting = list(range(len(tasks)))[::-1]
        lock = threading.Lock()

        def work() -> None:
            had_task, self._this_thread.has_task = self.count == 1, True
            try:
                while not self._closed:
                    with lock:
                        if not waiting:
                            return
                        index = waiting.pop()
                    results[index] = function(tasks[index])
                raise CancelledError  # ends restarts that outlive an interrupted fit
            except BaseException:
                with lock:
                    waiting.clear()
                raise
            finally:
                self._this_thread.has_task = had_task

        helpers = self._start(work, min(self.count, len(tasks)) - 1)
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return results

    def _is_short(self, cost: float) -> bool:
        """Tell whether the caller should do a job alone."""
        if cost < WORTH_A_THREAD:
            return True
        self._shareable += cost
        return self._shareable < _WORTH_A_START

    def _start(self, work: Callable[[], None], n_helpers: int) -> list[Future[None]]:
        """Set up to `n_helpers` other threads to `work`."""
        helpers = []
        # None can be had once the main thread has ended; the caller then works alone.
        with suppress(RuntimeError):
            for _ in range(n_helpers):
                self._pool = self._pool or ThreadPoolExecutor(
                    self._n_threads - 1, initializer=limit_this_thread
                )
                helpers.append(self._pool.submit(work))
        return helpers

    def over_rows(
        self, function: Callable[[int, int], Result], n_rows: int, cost: float
    ) -> list[Result]:
        """Call `function(start, stop)` on ranges that cover `n_rows` rows.

        `cost`, the whole job's rough time in nanoseconds, sets the ranges. So does the
        number of threads: no row's result may depend on its range.
        """
        if self._is_short(cost) and not self._closed:
            return [function(0, n_rows)]
        # Rows differ in cost: a few tasks per thread even that out.
        per_thread = min(4, 1 + int(cost / (8 * WORTH_A_THREAD)))
        n_tasks = max(self.count * per_thread, int(cost / _LONGEST_TASK))
        ranges = tiles(n_rows, max(1, -(-n_rows // n_tasks)))
        return self.map(lambda rows: function(rows.start, rows.stop), ranges)
