"""Threads for one call of `fit`, `predict` or `transform`."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, Self, TypeVar

from joblib import effective_n_jobs

from skcluster._runtime.blas import limit_this_thread, serial_blas
from skcluster._runtime.progress import progress

Task = TypeVar("Task")
Result = TypeVar("Result")

#: Nanoseconds of work below which waking a thread costs more than it gains.
WORTH_A_THREAD = 300_000
#: Nanoseconds of work in one task, at most: Ctrl-C is noticed between tasks.
_LONGEST_TASK = 20_000_000
#: Tasks between two updates of a progress bar.
_TASKS_PER_STEP = 16


def tiles(n_rows: int, size: int) -> list[slice]:
    """Cut `range(n_rows)` into slices of `size` rows."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


class Workers:
    """A context in which `map` runs tasks on `n_jobs` threads, the caller's included.

    Outside the context it runs them one by one, which suits work inside a task.

    Attributes
    ----------
    verbose : bool
        Whether long phases of this call show progress.
    """

    def __init__(self, n_jobs: int | None = None, verbose: int = 0) -> None:
        self._n_jobs = n_jobs
        self._closed = False
        self._n_threads, self._this_thread = 1, threading.local()
        self.verbose = bool(verbose)

    @property
    def count(self) -> int:
        """The threads that `map` may use: one within a task, as the rest are busy."""
        return 1 if getattr(self._this_thread, "has_task", False) else self._n_threads

    def __enter__(self) -> Self:
        asked = None if self._n_jobs is None else effective_n_jobs(self._n_jobs)
        allowed = serial_blas.hold()
        self._n_threads = asked or allowed
        self._pool = ThreadPoolExecutor(
            max(self.count - 1, 1), initializer=limit_this_thread
        )
        return self

    def __exit__(self, *error: object) -> None:
        self._closed = True
        try:
            self._pool.shutdown()
        finally:
            serial_blas.release()

    def map(
        self, function: Callable[[Task], Result], tasks: Sequence[Task], phase: str = ""
    ) -> list[Result]:
        """Return `[function(task) for task in tasks]`; a long `phase` gets a bar."""
        if phase and self.verbose and len(tasks) > _TASKS_PER_STEP:
            steps = progress(tiles(len(tasks), _TASKS_PER_STEP), phase, verbose=True)
            return [each for step in steps for each in self.map(function, tasks[step])]
        if len(tasks) == 1 and not self._closed:
            return [function(tasks[0])]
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

        n_helpers = min(self.count, len(tasks)) - 1
        helpers = [self._pool.submit(work) for _ in range(n_helpers)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return results

    def over_rows(
        self, function: Callable[[int, int], Result], n_rows: int, cost: float
    ) -> list[Result]:
        """Call `function(start, stop)` on ranges that cover `n_rows` rows.

        `cost`, the whole job's rough time in nanoseconds, sets the ranges. So does the
        number of threads: no row's result may depend on its range.
        """
        if cost < WORTH_A_THREAD and not self._closed:
            return [function(0, n_rows)]
        # Rows differ in cost: a few tasks per thread even that out.
        per_thread = min(4, 1 + int(cost / (8 * WORTH_A_THREAD)))
        n_tasks = max(self.count * per_thread, int(cost / _LONGEST_TASK))
        ranges = tiles(n_rows, max(1, -(-n_rows // n_tasks)))
        return self.map(lambda rows: function(rows.start, rows.stop), ranges)
