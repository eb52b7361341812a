"""K(x, x) for a row of a precomputed test x train block, which trimming needs.

If the training rows all have the same K(x, x), so has x. If not, the Cauchy-Schwarz
inequality gives K(x, x) >= K(x, y)^2 / K(y, y) for each training row y. That is exact
for the training rows, and no other row seems farther from the centres than it is.
"""

from typing import Any

import numpy as np

from skcluster._data.matrices import dense
from skcluster._kernel.expansion import Expansion, nearest_centers
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers, cache_tiles

#: A diagonal that varies by less than this share is constant, but for rounding.
_CONSTANT = 1e-6


def nearest_by_block(
    model: Expansion, reference: dict[str, Any], K: Matrix, workers: Workers
) -> tuple[Array, Array]:
    """Return each row's nearest centre, and a lower bound on its squared distance."""
    columns, diagonal = reference["columns"], reference["diagonal"]
    labels, squares = np.empty(K.shape[0], np.int32), np.empty(K.shape[0])

    def fill(tile: slice, rows: Matrix, products: Array) -> None:
        labels[tile], least = nearest_centers(products, model.norms)
        cuts = cache_tiles(*rows.shape)
        own = [_own_values(dense(rows[cut])[:, columns], diagonal) for cut in cuts]
        squares[tile] = least + np.concatenate(own)

    model.over_tiles(fill, K, workers)
    return labels, squares


def _own_values(block: Array, diagonal: Array) -> Array:
    """Return the estimate of K(x, x) for each row of `block`."""
    # A row with K(x, y) = K(y, y) is taken for y. The bound is the same, and in this
    # way a training row is known even under a kernel that is indefinite.
    known = np.where(block == diagonal, diagonal, -np.inf).max(axis=1)
    if np.ptp(diagonal) <= _CONSTANT * abs(diagonal).max():
        bounds = np.full(len(block), diagonal.min())
    else:
        lengths = np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
        bounds = abs(block / lengths).max(axis=1) ** 2
    return np.where(known > -np.inf, known, bounds)
