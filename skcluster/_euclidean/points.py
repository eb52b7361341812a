"""Rows in a rounded form that gives quick bounds on distances (docs/bounds.md).

Each row is a radius and a direction from an origin among the rows, so a common offset
costs no digits and no scale overflows. Directions are rounded to float32, or to int16,
of which a processor multiplies twice as many at once.
"""

import numpy as np

from skcluster._data.matrices import dense
from skcluster._data.origin import origin_of, storing
from skcluster._runtime.compile import (
    Rows,
    as_rows,
    by_layout,
    compiled,
    entry,
    slot,
    span,
)
from skcluster._runtime.simd import LANES, prefetch
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers

#: The length of a direction once it is rounded to whole numbers.
_UNIT = {np.int16: 32_000.0, np.float32: 2.0**24}
#: int16 is quicker, leaves more close calls, and is compiled apart. It pays from this
#: many features and this many values.
_SHORT_FROM = 24, 50_000
#: Nanoseconds to multiply one value by a panel of centres.
_PRODUCT_COST, _SPARSE_PRODUCT_COST = {np.int16: 0.125, np.float32: 0.25}, 1.5


class Points:
    """Rows, as given and as a radius and a rounded direction each."""

    def __init__(
        self, X: Matrix, workers: Workers, origin: Array | None = None
    ) -> None:
        self.X, self.workers = X, workers
        self.n_rows, self.n_features = X.shape
        self.is_dense = isinstance(X, np.ndarray)
        self.origin = origin_of(X) if origin is None else origin
        if not self.is_dense:
            X = storing(X, np.flatnonzero(self.origin))
        #: They store every column in which the origin is not zero.
        self.rows = as_rows(X)
        #: Stored entries in the average row.
        self.width = X.size / self.n_rows
        least_features, least_values = _SHORT_FROM
        is_large = self.n_features >= least_features and X.size >= least_values
        self.kind = np.int16 if self.is_dense and is_large else np.float32
        self.unit = _UNIT[self.kind]
        self.radii = np.empty(self.n_rows)
        out = self.blank(self.n_rows) if self.is_dense else np.empty(X.nnz, self.kind)
        shared = self.origin, self.unit, self.radii, out
        workers.over_rows(
            lambda *rows: round_rows(
                self.rows, np.arange(*rows, dtype=np.int64), *shared
            ),
            self.n_rows,
            cost=5 * self.n_rows + X.size / 2,
        )
        self.reach = self.radii.max()
        self.directions = words(out) if self.is_dense else (out, *self.rows[1:])
        n_terms = self.n_features if self.is_dense else int(np.diff(X.indptr).max())
        #: The most that rounding can change the cosine of a row and a centre.
        self.cosine_error = (1 + n_terms**0.5 / (2 * self.unit)) ** 2 * (
            1 + (n_terms + 4) * 2.0**-24
        ) - 1

    def cost(self, n_centers: int) -> float:
        """Return the rough time to compare one row with the centres, in nanoseconds."""
        per_product = (
            _PRODUCT_COST[self.kind] if self.is_dense else _SPARSE_PRODUCT_COST
        )
        return 5 + -(-n_centers // LANES) * (1 + per_product * self.width)

    def take(self, rows: Array) -> Array:
        """Return `rows` in the form of centres."""
        return dense(self.X[rows]).astype(np.float64, copy=False)

    def blank(self, n_rows: int) -> Array:
        """Return room for dense directions, each a whole number of 32-bit words."""
        odd = self.n_features % 2 if self.kind is np.int16 else 0
        room = np.empty((n_rows, self.n_features + odd), dtype=self.kind)
        room[:, self.n_features :] = 0
        return room


def words(directions: Array) -> Array:
    """View directions as 32-bit words: one float32, or a pair of int16."""
    return directions.view(np.int32) if directions.dtype == np.int16 else directions


@compiled
def round_rows(
    rows: Rows, which: Array, origin: Array, unit: float, radii: Array, out: Array
) -> None:
    """Write the `radii` of the rows in `which`, and their directions to `out`."""
    for at in range(len(which)):
        i = np.uint64(which[at])
        first, end = span(rows, i)
        squares = size = 0.0
        for position in range(first, end):
            j, value = entry(rows, i, position)
            squares += (value - origin[j]) * (value - origin[j])
            size += abs(value - origin[j])
        radii[i] = radius = np.sqrt(squares) if squares > 1e-300 else size
        factor = unit / radius if radius > 1e-300 else 0.0
        for position in range(first, end):
            j, value = entry(rows, i, position)
            out[slot(rows, i, position)] = np.rint((value - origin[j]) * factor)


def _fetch_dense(rows: Rows, i: int) -> None:
    # The processor follows a long row by itself, once it has the start.
    prefetch(rows, np.int64(i) * rows.shape[1])
    prefetch(rows, np.int64(i) * rows.shape[1] + 15)


#: `fetch(rows, i)`: start to bring row `i` into the cache.
fetch = by_layout(_fetch_dense, lambda rows, i: None)
