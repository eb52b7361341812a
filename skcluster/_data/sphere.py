"""Rows as directions, for cosine distance."""

import numpy as np

from skcluster._runtime.compile import Rows, as_rows, compiled, entry, slot, span
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers

#: Lengths this near 1 are left as they are, so that scaling twice changes nothing.
_UNIT_WITHIN = {np.dtype(np.float32): 1.2e-7, np.dtype(np.float64): 2e-15}


def directions(X: Matrix, weights: Array, workers: Workers) -> tuple[Matrix, Array]:
    """Return `X` with rows of length 1, and weights that leave out all-zero rows."""
    unit, is_blank = unit_rows(X, workers)
    return unit, np.where(is_blank, 0, weights)


def unit_rows(X: Matrix, workers: Workers) -> tuple[Matrix, Array]:
    """Return a copy of `X` with rows of length 1, and a mask of the all-zero rows."""
    is_dense = isinstance(X, np.ndarray)
    unit = np.empty_like(X) if is_dense else X.copy()
    is_blank = np.empty(X.shape[0], dtype=bool)
    shared = _UNIT_WITHIN[X.dtype], unit if is_dense else unit.data, is_blank
    rows = as_rows(X)
    workers.over_rows(
        lambda start, stop: _scale(rows, start, stop, *shared), X.shape[0], X.size
    )
    return unit, is_blank


@compiled
def _scale(
    rows: Rows, start: int, stop: int, within: float, out: Array, is_blank: Array
) -> None:
    """Write `out` and `is_blank`."""
    for i in range(start, stop):
        first, end = span(rows, i)
        norm = size = 0.0
        for position in range(first, end):
            value = entry(rows, i, position)[1]
            norm += value * value
            size += abs(value)
        is_blank[i] = size == 0
        length = np.sqrt(norm)
        if size and not 1e-140 < size < 1e140:  # the squares left float64's range
            norm = 0.0
            for position in range(first, end):
                norm += (entry(rows, i, position)[1] / size) ** 2
            length = np.sqrt(norm) * size
        if size == 0 or abs(length - 1) <= within:
            length = 1.0
        for position in range(first, end):
            out[slot(rows, i, position)] = entry(rows, i, position)[1] / length
