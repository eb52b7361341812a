"""Compilation of the inner loops, and their access to dense and sparse rows.

Loops are serial and release the GIL; `Workers` runs them on Python threads. Numba's
own thread pools abort under concurrent callers and after a fork.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeAlias

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload, register_jitable

from skcluster._runtime.types import Array, Matrix

#: Rows as compiled code takes them: a 2-D array, or CSR's (data, indices, indptr).
Rows: TypeAlias = Any

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on its first call, with a disk cache if one can be written."""
    # Numba names the cache's files after the function, and checks them against that
    # function's own module only. An inlined helper or a named tuple can be anywhere.
    function.__qualname__ += f"_{_source_digest()}"
    jit: Any = partial(numba.njit, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
    with _jit_enabled():
        try:
            loop = jit(cache=True)(function)
        except RuntimeError:
            loop = jit()(function)
    loop.compile = partial(_compile, loop, loop.compile)
    return loop


@cache
def _source_digest() -> str:
    """Return a name for the contents of every source file of the package."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:12]


def _compile(loop: Any, compile_for: Callable[[Any], Any], signature: Any) -> Any:
    with _jit_enabled(), _collector_paused(), suppress(OSError):
        compile_for(signature)
        if loop.stats.cache_misses and loop.stats.cache_path:
            _delete_outdated(Path(loop.stats.cache_path))
    # The loop is kept before it is written, so a full disk costs only the cache.
    return compile_for(signature)


def _delete_outdated(folder: Path) -> None:
    """Delete what other versions of the sources left in the cache."""
    for path in folder.glob("*.nb[ic]"):
        if _source_digest() not in path.name:
            path.unlink()


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """Lift ``NUMBA_DISABLE_JIT`` for our loops alone: Python cannot run their SIMD."""
    config: Any = numba.config
    with global_compiler_lock:
        was_disabled, config.DISABLE_JIT = config.DISABLE_JIT, False
        try:
            yield
        finally:
            config.DISABLE_JIT = was_disabled


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Save the fifth of numba's time that goes on collecting while it allocates."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def by_layout(
    dense: Callable[..., Any], sparse: Callable[..., Any] | None = None
) -> Callable[..., Any]:
    """Return a helper for compiled code: `dense` or `sparse`, by its first argument."""

    def helper(*args: Any) -> Any:
        raise TypeError(f"{dense.__name__} can be called from compiled code only.")

    options: Any = _OPTIONS | {"forceinline": True}

    @overload(helper, strict=False, jit_options=options)
    def choose(*args: Any) -> Callable[..., Any]:
        return (
            dense
            if sparse is None or isinstance(args[0], numba.types.Array)
            else sparse
        )

    return helper


def inner(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a helper that only compiled code calls; it needs no Python wrapper."""
    return by_layout(function)


def borrowing(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark an `inner` helper that allocates nothing, and so counts no references.

    Otherwise a call counts a reference to every array in its named tuples, with atomic
    instructions that can take longer than the work. Numba removes them only where the
    branches are simple. The other options are those of the caller.
    """
    return register_jitable(_nrt=False, forceinline=True)(function)


def as_rows(X: Matrix) -> Rows:
    """View `X` as `Rows`, always with the same types: each one is compiled anew."""
    if isinstance(X, np.ndarray):
        return _read_only(X)
    indices = X.indices.astype(np.int32, copy=False).view(np.uint32)
    indptr = X.indptr.astype(np.int64, copy=False)
    return _read_only(X.data), _read_only(indices), _read_only(indptr)


def _read_only(array: Array) -> Array:
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


#: `span(rows, i)`: the positions of row `i`'s stored entries, as (first, end).
span = by_layout(
    lambda rows, i: (0, rows.shape[1]),
    lambda rows, i: (np.uint64(rows[2][i]), np.uint64(rows[2][i + 1])),
)
#: `slot(rows, i, position)`: where an array laid out like the values holds that entry.
slot = by_layout(
    lambda rows, i, position: (i, position), lambda rows, i, position: position
)
#: `entry(rows, i, position)`: a stored entry of row `i`, as (column, value).
entry = by_layout(
    lambda rows, i, position: (position, np.float64(rows[i, position])),
    lambda rows, i, position: (rows[1][position], np.float64(rows[0][position])),
)
