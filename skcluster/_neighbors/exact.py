"""Exact nearest neighbours, the same for any batch, storage and units.

A fast search, whose rounding depends on all three, only proposes candidates. They are
then ranked by distances taken from differences, with ties going to the lower index.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from skcluster._data.origin import origin_of
from skcluster._data.rows import squared_norms
from skcluster._data.ties import coarse
from skcluster._data.validation import check_reach, dense
from skcluster._runtime.compile import compiled
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers, tiles

#: A k-d tree beats a matrix product from this many rows, times this factor for each
#: feature; and never above this many features.
_TREE_ROWS, _TREE_GROWTH, _TREE_FEATURES = 100, 1.9, 16
#: With fewer queries than this, building the tree costs more than it saves.
_TREE_QUERIES = 32
#: Numbers in one block of distances: memory and cache misses against call overhead.
_BLOCK = 2**17
#: Queries in one task: call overhead against even threads and a prompt Ctrl-C.
_TASK_ROWS = 512
#: Wider than the rounding of `coarse`, so that no tied row is left out of a ranking.
_TIE_MARGIN = 1e-7

#: Takes queries and a count. Returns that many rows for each query, their squared
#: distances, and for each query a lower bound on that of every other row.
Proposer: TypeAlias = Callable[[Matrix, int], tuple[Array, Array, Array]]


def nearest_rows(
    X: Matrix, queries: Matrix, count: int, workers: Workers
) -> tuple[Array, Array]:
    """Return the `count` rows of `X` nearest each query, and the distances to them.

    Both matrices are float64, dense or sparse. The nearest row comes first.
    """
    (n_rows, n_features), n_queries = X.shape, queries.shape[0]
    check_reach(max(_largest(X), _largest(queries)))
    propose: Proposer
    is_narrow = n_features <= _TREE_FEATURES and not sparse.issparse(X)
    if (
        is_narrow
        and n_queries >= _TREE_QUERIES
        and n_rows >= _TREE_ROWS * _TREE_GROWTH**n_features
    ):
        propose = partial(_from_tree, KDTree(X, balanced_tree=False))
    else:
        origin = origin_of(X)
        centered = X if sparse.issparse(X) else X - origin
        transposed = X.T.tocsr() if sparse.issparse(X) else centered.T
        propose = partial(
            _from_products, X, origin, transposed, squared_norms(centered)
        )

    def search(batch: Matrix, n_candidates: int) -> tuple[Array, Array]:
        found, squared, bounds = propose(batch, min(n_candidates, n_rows))
        squared = coarse(squared)
        tangled = np.flatnonzero((np.diff(squared) <= 0).any(axis=1))
        order = tangled[:, None], np.lexsort((found[tangled], squared[tangled]))
        found[tangled], squared[tangled] = found[order], squared[order]
        found, squared = found[:, :count], squared[:, :count]
        unsure = np.flatnonzero(bounds <= squared[:, -1] * (1 + _TIE_MARGIN))
        if n_candidates < n_rows:
            for tile in tiles(len(unsure), 1 + _BLOCK // (3 * n_candidates)):
                rows = unsure[tile]
                found[rows], squared[rows] = search(batch[rows], 3 * n_candidates)
        return found, squared

    parts = workers.map(
        lambda tile: search(_like(X, queries[tile]), count + 1),
        tiles(n_queries, _TASK_ROWS),
    )
    indices, squared = map(np.vstack, zip(*parts, strict=True))
    return indices, np.sqrt(squared)


def _from_tree(tree: KDTree, queries: Array, count: int) -> tuple[Array, Array, Array]:
    distances, found = tree.query(queries, count)
    squared = distances.reshape(-1, count) ** 2
    return found.reshape(-1, count), squared, squared[:, -1]


def _from_products(
    X: Matrix,
    origin: Array,
    transposed: Matrix,
    norms: Array,
    queries: Matrix,
    count: int,
) -> tuple[Array, Array, Array]:
    n_queries = queries.shape[0]
    centered = queries if sparse.issparse(X) else queries - origin
    found, bounds = np.empty((n_queries, count), dtype=np.intp), np.empty(n_queries)
    # Shrinking the norms by the product's worst rounding error keeps the bound true.
    shrink = 1 - 4 * (X.shape[1] + 4) * np.finfo(np.float64).eps
    for tile in tiles(n_queries, max(_TREE_QUERIES, _BLOCK // len(norms))):
        block = dense((-2 * centered[tile]) @ transposed)
        _lowest(np.ascontiguousarray(block), shrink * norms, found[tile], bounds[tile])
    squared = np.column_stack([squared_norms(X[rows] - queries) for rows in found.T])
    return found, squared, bounds + shrink * squared_norms(centered)


@compiled
def _lowest(block: Array, offsets: Array, found: Array, bounds: Array) -> None:
    """Write each row's lowest columns of `block + offsets`, and the last's value."""
    n_columns, count = len(offsets), found.shape[1]
    values = np.empty(count)
    for row in range(len(block)):
        # The highest of `count` stripes' minima lets few columns into the list.
        values[:] = np.inf
        for first in range(0, n_columns - count + 1, count):
            for stripe in range(count):
                column = np.uint64(first + stripe)
                value = block[row, column] + offsets[column]
                values[stripe] = value if value < values[stripe] else values[stripe]
        limit, size = -np.inf, 0
        for stripe in range(count):
            limit = values[stripe] if values[stripe] > limit else limit
        for index in range(n_columns):
            value = block[row, index] + offsets[index]
            if value < limit or (value == limit and size < count):
                size += size < count
                slot = size - 1
                while slot and values[slot - 1] > value:
                    values[slot], found[row, slot] = (
                        values[slot - 1],
                        found[row, slot - 1],
                    )
                    slot -= 1
                values[slot], found[row, slot] = value, index
                limit = values[count - 1] if size == count else limit
        bounds[row] = limit


def _largest(X: Matrix) -> float:
    values = X.data if sparse.issparse(X) else X
    return max(values.max(initial=0), -values.min(initial=0))


def _like(X: Matrix, queries: Matrix) -> Matrix:
    return sparse.csr_array(queries) if sparse.issparse(X) else dense(queries)
