"""Exact nearest neighbours, the same for any batch, storage and units.

Rows are ranked by distances taken from differences and rounded by `coarse`, with ties
going to the lower index. A k-d tree or a matrix product only rules out the far ones.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from skcluster._data.matrices import dense, squared_norms
from skcluster._data.ties import coarse
from skcluster._data.validation import check_reach
from skcluster._euclidean.direct import direct_squares
from skcluster._neighbors.scan import Scan
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers, cache_tiles, tiles

#: Up to this many rows for each that is wanted, ruling some out saves nothing.
_FEW_PER_NEIGHBOR = 4
#: A k-d tree beats a scan from this many rows, times this factor for each feature.
_TREE_ROWS, _TREE_GROWTH = 100, 2.2
#: In more features a tree is no faster than a scan, and no longer near-linear.
TREE_FEATURES = 6
#: With fewer queries than this, building the tree costs more than it saves.
_TREE_QUERIES = 32
#: Queries in one task: call overhead against even threads and a prompt Ctrl-C.
_TASK_ROWS = 512
#: Wider than the rounding of `coarse`, so that no tied row is left out of a ranking.
_TIE_MARGIN = 1e-7


def nearest_rows(
    X: Matrix, queries: Matrix, count: int, workers: Workers
) -> tuple[Array, Array]:
    """Return the `count` rows of `X` nearest each query, and the distances to them.

    Both matrices are float32 or float64, dense or CSR. The nearest row comes first.
    """
    (n_rows, n_features), n_queries = X.shape, queries.shape[0]
    reach, count = reach_of(X, queries), min(count, n_rows)
    search: Callable[[Matrix, int], tuple[Array, Array]]
    if n_rows <= _FEW_PER_NEIGHBOR * count and not sparse.issparse(X):
        search = partial(_from_all, X.astype(np.float64, copy=False))
    elif (
        n_features <= TREE_FEATURES
        and n_queries >= _TREE_QUERIES
        and n_rows >= _TREE_ROWS * _TREE_GROWTH**n_features
    ):
        search = partial(_from_tree, KDTree(dense(X), balanced_tree=False))
    else:
        search = Scan(X, reach).nearest
    parts = workers.map(
        lambda tile: search(queries[tile], count), tiles(n_queries, _TASK_ROWS)
    )
    indices, squared = map(np.vstack, zip(*parts, strict=True))
    return indices, np.sqrt(squared, out=squared)


def pair_distances(X: Matrix, first: Array, second: Array) -> Array:
    """Return the distance from each row in `first` to its partner in `second`."""
    return np.sqrt(coarse(squared_norms(X[first].astype(np.float64) - X[second])))


def reach_of(*matrices: Matrix) -> float:
    """Return the largest absolute value, having checked that it can be squared."""
    stored = [X.data if sparse.issparse(X) else X for X in matrices]
    reach = max(
        float(max(each.max(initial=0), -each.min(initial=0))) for each in stored
    )
    check_reach(reach)
    return reach


def _from_all(X: Array, queries: Matrix, count: int) -> tuple[Array, Array]:
    """Return the nearest rows and their squared distances, having measured all."""
    squared = coarse(direct_squares(queries, X).T)
    found = squared.argsort(axis=1, kind="stable")[:, :count]
    return found, squared[np.arange(len(found))[:, None], found]


def _from_tree(
    tree: KDTree, queries: Matrix, count: int, n_spare: int = 1
) -> tuple[Array, Array]:
    """Return the nearest rows and their squared distances, looking further on a tie."""
    size = min(count + n_spare, tree.n)
    distances, found = tree.query(dense(queries), size)
    found, squared = found.reshape(-1, size), coarse(distances.reshape(-1, size) ** 2)
    tangled = np.flatnonzero((np.diff(squared) <= 0).any(axis=1))
    order = tangled[:, None], np.lexsort((found[tangled], squared[tangled]))
    found[tangled], squared[tangled] = found[order], squared[order]
    unsure = np.flatnonzero(squared[:, -1] <= squared[:, count - 1] * (1 + _TIE_MARGIN))
    found, squared = found[:, :count], squared[:, :count]
    if size < tree.n:
        for tile in cache_tiles(len(unsure), 3 * size):
            rows = unsure[tile]
            found[rows], squared[rows] = _from_tree(
                tree, queries[rows], count, 2 * size
            )
    return found, squared
