"""Helpers for compiled code that use arrays without counting references to them."""

from collections.abc import Callable
from typing import Any

from numba.extending import register_jitable


def borrowing(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a helper that only compiled code calls, and that allocates nothing.

    Otherwise a call counts a reference to every array in its named tuples, with atomic
    instructions that can take longer than the work. Numba removes them only where the
    branches are simple. The other options are those of the caller.
    """
    return register_jitable(_nrt=False, forceinline=True)(function)
