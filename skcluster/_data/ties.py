"""Comparisons that rounding errors cannot sway.

The same quantity comes out a few bits apart from dense and sparse rows, or in other
units. True ties are common (the two rows of a cluster are equally far from its mean),
so every choice between values treats nearly equal ones as equal and takes the first.
"""

import numpy as np
from numpy.typing import ArrayLike

from skcluster._runtime.compile import inner
from skcluster._runtime.types import Array

#: Squared distances that differ by less than this fraction are tied.
TIE = 1e-12
#: `coarse` drops this many of a float64's 52 fraction bits, leaving eight digits.
_NOISY_BITS = 26


def coarse(values: ArrayLike) -> Array:
    """Round to about eight significant digits, at any scale."""
    bits = np.asarray(values, dtype=np.float64).view(np.int64)
    bits = (bits + (1 << (_NOISY_BITS - 1))) & -(1 << _NOISY_BITS)
    return bits.view(np.float64)


@inner
def coarse_number(value: float) -> float:
    """Do as `coarse` to one number, in compiled code."""
    bits = np.float64(value).view(np.int64) + (1 << (_NOISY_BITS - 1))
    return np.int64(bits & -(1 << _NOISY_BITS)).view(np.float64)


def descending(values: ArrayLike) -> Array:
    """Return the indices of `values` from the largest down, ties in index order."""
    return np.argsort(-coarse(values), kind="stable")
