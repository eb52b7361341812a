"""Linear combinations of kernel rows, summed tile by tile in a fixed order."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from skcluster._data.matrices import dense
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import tiles

#: A tile is at most this many times longer than a square one.
_LONGEST = 8


def long_side(side: int, other: int) -> int:
    """Return the length of a tile that has only `other` rows, to keep its area."""
    return side * int(np.clip(side // max(other, 1), 1, _LONGEST))


def indicator(labels: Array, values: Array, n_clusters: int) -> sparse.csc_array:
    """Return coefficients that add each row, times its value, to its own cluster."""
    starts = np.arange(len(labels) + 1)
    return sparse.csc_array((values, labels, starts), (n_clusters, len(labels)))


class Terms:
    """Coefficients of shape (combinations, kernel rows), cut into dense parts.

    A part keeps only the combinations that its rows enter. Rows sorted by cluster
    enter few, which makes the product nearly free.
    """

    def __init__(self, coef: Matrix, size: int) -> None:
        self.count = coef.shape[0]
        self.parts = []
        for tile in tiles(coef.shape[1], size):
            part = dense(coef[:, tile])
            entered = np.flatnonzero(part.any(axis=1))
            self.parts.append((tile, entered, part[entered]))

    def combine(self, block: Callable[[slice], Array], width: int) -> Array:
        """Return `coef @ K`, where `block(tile)` gives `K[tile]`, `width` wide."""
        total = np.zeros((self.count, width))
        for tile, entered, part in self.parts:
            total[entered] += part @ block(tile)
        return total
