"""Holds BLAS to one thread while ours are at work.

With OpenBLAS's own threads the limit is process-wide, and overlapping
`threadpool_limits` blocks can restore each other's limit for good. So the first holder
notes the counts, and the last one puts them back.
"""

import os
import threading
from collections.abc import Iterable
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_scan_libraries = cache(ThreadpoolController)


@cache
def _controller(api: str) -> ThreadpoolController:
    return _scan_libraries().select(user_api=api)


def _set_counts(counts: Iterable[tuple[Any, int]]) -> None:
    # threadpoolctl ignores other threads until the last to set a count leaves a block.
    with _controller("none").limit():
        for library, count in counts:
            library.set_num_threads(count)


def limit_this_thread() -> None:
    """Set the limit, which some libraries keep for each thread."""
    _set_counts((library, 1) for library in _controller("blas").lib_controllers)


def _is_per_thread(library: Any) -> bool:
    layer = getattr(library, "threading_layer", None)
    return library.internal_api == "mkl" or layer == "openmp"


def _least_count(counts: dict[Any, int]) -> int | None:
    """Return the cap that the user, or a pool of workers, has put on BLAS."""
    # OpenCV and others bring a BLAS that was built without threads.
    caps = [
        count
        for library, count in counts.items()
        if getattr(library, "threading_layer", None) not in ("disabled", "sequential")
    ]
    # Apple's Accelerate cannot be asked, but the same means cap scikit-learn's OpenMP.
    openmp = (library.num_threads for library in _controller("openmp").lib_controllers)
    return min(caps or openmp, default=None)


class _SharedLimit:
    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0
        self._counts: dict[Any, int] = {}

    def hold(self) -> int | None:
        """Take the limit, and return the threads that BLAS had before, if known."""
        with self._lock:
            if not self._holders:
                libraries = _controller("blas").lib_controllers
                self._counts = {library: library.num_threads for library in libraries}
            self._holders += 1
            limit_this_thread()
            return _least_count(self._counts)

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            _set_counts(
                (library, count)
                for library, count in self._counts.items()
                if not self._holders or _is_per_thread(library)
            )

    def forget_holders(self) -> None:
        """Start afresh in a forked child, where the holding threads do not exist."""
        if self._holders:
            _set_counts(self._counts.items())
        self._lock, self._holders = threading.Lock(), 0


serial_blas = _SharedLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.forget_holders)
