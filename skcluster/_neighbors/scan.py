"""The nearest rows by brute force, at the speed of a matrix product.

The product, less its worst rounding error, gives a floor under every squared distance.
Only the few rows whose floor is low enough are then measured from differences.
"""

import numpy as np
from scipy import sparse

from skcluster._data.matrices import dense, squared_norms
from skcluster._data.origin import origin_of, shifted
from skcluster._data.ties import coarse_number
from skcluster._runtime.compile import Rows, as_rows, by_layout, compiled, inner, span
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import tiles

#: Products in one block, and its least rows: cache misses against BLAS's overhead.
_BLOCK, _BLOCK_ROWS = 2**18, 64
#: The largest value is scaled to this power of two, whose squares float32 can sum.
_EXPONENT = 48
#: Covers what underflows in the scaled products.
_UNDERFLOW = 1e-25


class Scan:
    """The rows of `X`, ready for queries. No value of either may exceed `reach`."""

    def __init__(self, X: Matrix, reach: float) -> None:
        self._X, self._origin = X, origin_of(X)
        self._scale = np.ldexp(1.0, _EXPONENT - np.frexp(reach)[1])
        moved, self._norms = self._moved(X)
        self._transposed = moved.T.tocsr() if sparse.issparse(X) else moved.T

    def nearest(self, queries: Matrix, count: int) -> tuple[Array, Array]:
        """Return each query's `count` nearest rows, and their squared distances."""
        is_sparse = sparse.issparse(self._X)
        queries = sparse.csr_array(queries) if is_sparse else dense(queries)
        moved, norms = self._moved(queries)
        found = np.zeros((len(norms), count), dtype=np.intp)
        squared = np.full(found.shape, np.inf)
        given = as_rows(self._X), self._norms, as_rows(queries), norms, self._scale
        for tile in tiles(len(norms), max(_BLOCK_ROWS, _BLOCK // len(self._norms))):
            products = dense(moved[tile] @ self._transposed)
            _rank(*given, products, tile.start, found, squared)
        return found, squared

    def _moved(self, X: Matrix) -> tuple[Matrix, Array]:
        """Return scaled rows about the origin, and floors on their squared lengths."""
        if sparse.issparse(X):
            moved = shifted(X, self._origin) * self._scale
            norms = squared_norms(moved)
        else:
            moved, norms = np.empty(X.shape, dtype=np.float32), np.empty(len(X))
            _move(as_rows(X), self._origin, self._scale, moved, norms)
        n_terms = np.diff(moved.indptr) if sparse.issparse(X) else X.shape[1]
        norms *= 1 - (n_terms + 8.0) * float(np.finfo(moved.dtype).eps)
        return moved, (norms - _UNDERFLOW).astype(moved.dtype)


@compiled
def _move(X: Array, origin: Array, scale: float, moved: Array, norms: Array) -> None:
    """Write the `moved` rows and their squared `norms`."""
    for i in range(len(X)):
        norm = 0.0
        for j in range(X.shape[1]):
            value = (X[i, j] - origin[j]) * scale
            moved[i, j] = value
            norm += value * value
        norms[i] = norm


@compiled
def _rank(
    rows: Rows,
    norms: Array,
    queries: Rows,
    query_norms: Array,
    scale: float,
    products: Array,
    start: int,
    found: Array,
    squared: Array,
) -> None:
    """Write `found` and `squared` for the queries from `start`. Spoils `products`."""
    last, unit = found.shape[1] - 1, 1 / scale
    minima = np.empty(32 * (last // 12 + 1), dtype=products.dtype)
    for query in range(start, start + len(products)):
        floors, own = products[query - start], query_norms[query]
        for i in range(len(floors)):
            floors[i] = norms[i] + own - floors[i] - floors[i]
        # The lowest floors nearly always settle the list. The rest are a second round.
        low, high = -np.inf, _low_value(floors, last + 2, minima)
        while low < np.inf and coarse_number(low * unit * unit) <= squared[query, last]:
            for i in range(len(floors)):
                if floors[i] > high or floors[i] <= low:
                    continue
                floor = coarse_number(floors[i] * unit * unit)
                if _precedes(floor, i, squared[query, last], found[query, last]):
                    value = coarse_number(_distance(rows, i, queries, query))
                    _insert(value, i, squared, found, query)
            low, high = high, np.inf


@inner
def _low_value(values: Array, count: int, minima: Array) -> float:
    """Return a value that `count` of `values` do not exceed, and few more do not.

    It is the `count`-th lowest minimum of interleaved stripes, written to `minima`.
    """
    width = len(minima)
    if len(values) < width:
        return np.inf
    for stripe in range(width):
        minima[stripe] = values[stripe]
    for first in range(width, len(values) - width + 1, width):
        for stripe in range(width):
            value = values[np.uint64(first + stripe)]
            minima[stripe] = value if value < minima[stripe] else minima[stripe]
    least = np.inf
    for value in minima:
        if value < least:
            rank = 0
            for stripe in range(width):
                rank += minima[stripe] <= value
            least = value if rank >= count else least
    return least


@inner
def _precedes(value: float, index: int, other_value: float, other_index: int) -> bool:
    return value < other_value or (value == other_value and index < other_index)


@inner
def _insert(value: float, index: int, squared: Array, found: Array, query: int) -> None:
    """Write a row into the query's sorted `squared` and `found`, if it belongs."""
    size = slot = found.shape[1]
    while slot:
        above = np.uint64(slot - 1)
        if not _precedes(value, index, squared[query, above], found[query, above]):
            break
        if slot < size:
            squared[query, slot] = squared[query, above]
            found[query, slot] = found[query, above]
        slot -= 1
    if slot < size:
        squared[query, slot], found[query, slot] = value, index


def _dense_distance(rows: Rows, i: int, queries: Rows, query: int) -> float:
    total = 0.0
    for j in range(rows.shape[1]):
        difference = np.float64(rows[i, j]) - queries[query, j]
        total += difference * difference
    return total


def _sparse_distance(rows: Rows, i: int, queries: Rows, query: int) -> float:
    """Walk the sorted columns of both rows together."""
    (a, a_end), (b, b_end), total = span(rows, i), span(queries, query), 0.0
    while a < a_end or b < b_end:
        in_a = b == b_end or (a < a_end and rows[1][a] <= queries[1][b])
        in_b = a == a_end or (b < b_end and queries[1][b] <= rows[1][a])
        difference = np.float64(rows[0][a]) if in_a else 0.0
        difference -= queries[0][b] if in_b else 0.0
        total += difference * difference
        a, b = a + np.uint64(in_a), b + np.uint64(in_b)
    return total


_distance = by_layout(_dense_distance, _sparse_distance)
