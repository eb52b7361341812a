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

from skcluster._parallel import Workers, tiles
from skcluster._rows import squared_norms
from skcluster._ties import coarse
from skcluster._typing import Array, Matrix
from skcluster._validation import check_reach, dense

#: Above this many features a k-d tree prunes too little to beat a matrix product.
_TREE_FEATURES = 16
#: With fewer queries than this, building the tree costs more than it saves.
_TREE_QUERIES = 32
#: Numbers in one block of distances: memory and cache misses against call overhead.
_BLOCK = 2**20
#: Queries in one task: call overhead against even threads and a prompt Ctrl-C.
_TASK_ROWS = 1024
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
    check_reach(max(abs(X.max()), abs(X.min()), abs(queries.max()), abs(queries.min())))
    propose: Proposer
    use_tree = n_features <= _TREE_FEATURES and n_queries >= _TREE_QUERIES
    if use_tree and not sparse.issparse(X):
        propose = partial(_from_tree, KDTree(X, balanced_tree=False))
    else:
        transposed = X.T.tocsr() if sparse.issparse(X) else X.T
        propose = partial(_from_products, X, transposed, squared_norms(X))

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
    X: Matrix, transposed: Matrix, norms: Array, queries: Matrix, count: int
) -> tuple[Array, Array, Array]:
    n_queries = queries.shape[0]
    found, bounds = np.empty((n_queries, count), dtype=np.intp), np.empty(n_queries)
    # Shrinking the norms by the product's worst rounding error keeps the bound true.
    shrink = 1 - 4 * (X.shape[1] + 2) * np.finfo(np.float64).eps
    for tile in tiles(n_queries, max(_TREE_QUERIES, _BLOCK // len(norms))):
        block = dense((-2 * queries[tile]) @ transposed)
        block += shrink * norms
        found[tile] = np.argpartition(block, count - 1, axis=1)[:, :count]
        bounds[tile] = block[np.arange(len(block)), found[tile, -1]]
    squared = np.column_stack([squared_norms(X[rows] - queries) for rows in found.T])
    return found, squared, bounds + shrink * squared_norms(queries)


def _like(X: Matrix, queries: Matrix) -> Matrix:
    return sparse.csr_array(queries) if sparse.issparse(X) else dense(queries)
