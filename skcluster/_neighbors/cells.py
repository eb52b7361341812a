"""Approximate nearest neighbours: an exact search within overlapping k-means cells.

Each row is listed in the cells of its few nearest centres, and a query looks only in
the cell of its nearest one. So a row always finds itself, and a query's answer does not
depend on its batch. Many centres are themselves searched through cells.

Cells are plain dicts of arrays, fit to store. None stands for an exact search.
"""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from skcluster._data.matrices import take_rows
from skcluster._euclidean.means import weighted_sums
from skcluster._neighbors.exact import nearest_rows, reach_of
from skcluster._neighbors.scan import Scan
from skcluster._neighbors.sketch import fit_sketch, sketched
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers, tiles

Cells: TypeAlias = dict[str, Any] | None

#: Rows for each centre, and the cells that list each row. Their product is the length
#: of a scan: more true neighbours against time.
_CELL_ROWS, _OVERLAP = 192, 6
#: Principal axes on which cells are drawn: more true neighbours against time.
_WIDTH = 64
#: Up to this many centres are scanned whole, which costs no more than one cell.
_FEW_CENTERS = 2000
#: The centres make this many Lloyd steps, on this many rows each. More even the cells.
_N_STEPS, _SAMPLE_PER_CELL = 3, 24
#: Queries in one task, at most: a crowded cell is shared between threads.
_TASK_ROWS = 2048


def build_cells(X: Matrix, count: int, workers: Workers) -> tuple[Cells, Array]:
    """Return cells for searches of up to `count` rows, and each row's own cell."""
    n_rows, reach = X.shape[0], reach_of(X)
    sketch = fit_sketch(X, _WIDTH)
    points = sketched(X, sketch, workers)
    centers = _centers(points, max(1, n_rows // max(_CELL_ROWS, 4 * count)), workers)
    upper = _cells_of_centers(centers, workers)
    listed = nearest_in_cells(centers, upper, points, _OVERLAP, workers)[0]
    starts, members = _grouped(listed.ravel(), len(centers))
    cells = {
        "sketch": sketch,
        "centers": centers,
        "upper": upper,
        "starts": starts,
        "members": (members // listed.shape[1]).astype(np.int32),
        "reach": reach,
    }
    return cells, listed[:, 0].copy()


def nearest_in_cells(
    X: Matrix,
    cells: Cells,
    queries: Matrix,
    count: int,
    workers: Workers,
    homes: Array | None = None,
) -> tuple[Array, Array]:
    """Do as `nearest_rows` within each query's cell, which `homes` may give."""
    if cells is None:
        return nearest_rows(X, queries, count, workers)
    reach, centers = max(cells["reach"], reach_of(queries)), cells["centers"]
    if homes is None:
        points = sketched(queries, cells["sketch"], workers)
        homes = nearest_in_cells(centers, cells["upper"], points, 1, workers)[0][:, 0]
    starts, by_cell = _grouped(homes, len(centers))
    found = np.empty((len(homes), count), dtype=np.intp)
    squared = np.empty(found.shape)

    def search(task: tuple[int, slice]) -> None:
        cell, tile = task
        asking = by_cell[starts[cell] :][tile]
        members = _members(cells, cell, count)
        nearest, squared[asking] = Scan(X[members], reach).nearest(
            queries[asking], count
        )
        found[asking] = members[nearest]

    sizes = np.diff(starts)
    tasks = [
        (cell, tile)
        for cell in range(len(centers))
        for tile in tiles(sizes[cell], _TASK_ROWS)
    ]
    workers.map(search, tasks, "Neighbours")
    return found, np.sqrt(squared, out=squared)


def _members(cells: dict[str, Any], cell: int, count: int) -> Array:
    """Return a cell's rows, with those of the nearest cells if it has under `count`."""
    starts, centers = cells["starts"], cells["centers"]
    members = cells["members"][starts[cell] : starts[cell + 1]]
    if len(members) < count:
        for other in nearest_rows(centers, centers[[cell]], count, Workers())[0][0]:
            added = cells["members"][starts[other] : starts[other + 1]]
            members = np.union1d(members, added)
            if len(members) >= count:
                break
    return members if len(members) >= count else np.unique(cells["members"])


def _centers(points: Array, n_cells: int, workers: Workers) -> Array:
    """Return rough k-means centres. The seed is fixed: cells depend on rows alone."""
    drawn = np.random.default_rng(0).permutation(len(points))
    sample = take_rows(points, drawn[: _SAMPLE_PER_CELL * n_cells], workers)
    centers = sample[:n_cells]
    for _ in range(_N_STEPS):
        upper = _cells_of_centers(centers, workers)
        labels = nearest_in_cells(centers, upper, sample, 1, workers)[0][:, 0]
        sizes = np.bincount(labels)
        means = weighted_sums(sample, 1 / sizes[labels], labels, len(sizes))
        centers = means[sizes > 0]
    return centers


def _cells_of_centers(centers: Array, workers: Workers) -> Cells:
    if len(centers) <= _FEW_CENTERS:
        return None
    return build_cells(centers, _OVERLAP, workers)[0]


def _grouped(labels: Array, n_groups: int) -> tuple[Array, Array]:
    """Return where each label's run starts, and the positions sorted by label."""
    marks = np.ones(len(labels), dtype=bool)
    table = sparse.csr_array(
        (marks, labels, np.arange(len(labels) + 1)), (len(labels), n_groups)
    ).tocsc()
    return table.indptr, table.indices
