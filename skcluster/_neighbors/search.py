"""Every row's neighbours, by the search that suits the size of the data."""

from skcluster._neighbors.cells import Cells, build_cells, nearest_in_cells
from skcluster._neighbors.exact import TREE_FEATURES
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers

#: The search is exact up to this many rows, or in few features at any size.
EXACT_ROWS = 10_000


def all_neighbors(
    X: Matrix, count: int, workers: Workers
) -> tuple[Cells, Array, Array]:
    """Return the cells that were searched, and `nearest_rows(X, X, count, workers)`.

    There are cells only for many wide rows, whose neighbours are then approximate.
    """
    cells = homes = None
    if X.shape[0] > max(EXACT_ROWS, count) and X.shape[1] > TREE_FEATURES:
        cells, homes = build_cells(X, count, workers)
    return cells, *nearest_in_cells(X, cells, X, count, workers, homes)
