"""A stream's rows as a bounded number of micro-clusters, or cells: a mean and a weight.

New rows join their nearest cell. Where the cells serve them badly, they open new ones,
and the cheapest merges then restore the count. So a part of the space gets its share of
the cells whenever its rows arrive, and the order of the stream hardly matters.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skcluster._data.columns import folded
from skcluster._data.matrices import dense, squared_norms, stack
from skcluster._data.sampling import draw_evenly
from skcluster._euclidean.distances import own_distances
from skcluster._euclidean.means import weighted_sums
from skcluster._euclidean.nearest import nearest_labels
from skcluster._euclidean.points import Points
from skcluster._kernel.combinations import indicator
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers

#: Cells may outgrow their number by this factor: rarer merges against slower folds.
_SLACK = 1.6
#: Wider rows are compared in this many signed sums of columns, since the cells are
#: made dense for that. The cells keep every column.
_WIDEST = 8192


class MicroClusters(NamedTuple):
    """Weighted points that stand for many rows."""

    means: Matrix  #: float64, dense or sparse
    weights: Array
    error: float  #: the rows' weighted squared distances to their cells' means

    def extended(self, means: Matrix, weights: Array) -> "MicroClusters":
        """Return these cells and more."""
        means = stack([self.means, means])
        return MicroClusters(means, np.r_[self.weights, weights], self.error)


def fold(
    cells: MicroClusters,
    X: Matrix,
    weights: Array,
    size: int,
    rng: np.random.Generator,
    workers: Workers,
) -> MicroClusters:
    """Return about `size` cells that also stand for the rows `X`."""
    if len(cells.weights) + len(weights) <= _SLACK * size:
        return cells.extended(X.astype(np.float64), weights)
    points = Points(folded(X, _WIDEST), workers)
    labels, errors = np.zeros(len(weights), np.int32), np.full(len(weights), np.inf)
    chances, share = weights, 1.0
    if len(cells.weights):
        labels, errors = _nearest(points, cells.means, weights)
        # The rows get new cells by their share of all the error.
        chances, share = errors, errors.sum() and 1 / (1 + cells.error / errors.sum())
    if share:
        drawn = draw_evenly(chances, int(np.ceil(share * size / 2)), rng)[0]
        new = _proposals(X, points, weights, np.r_[drawn, (errors / weights).argmax()])
        rivals, rival_errors = _nearest(points, new, weights)
        labels = np.where(rival_errors < errors, len(cells.weights) + rivals, labels)
        errors = np.minimum(errors, rival_errors)
        cells = cells.extended(new, np.zeros(new.shape[0]))
    cells = _absorb(cells, X, weights, labels, errors.sum())
    while len(cells.weights) > _SLACK * size:
        cells = _merge_cheapest(cells, len(cells.weights) - size, workers)
    return cells


def _nearest(
    points: Points, means: Matrix, weights: Array, *barred: Array
) -> tuple[Array, Array]:
    """Return each row's nearest mean, and its weighted squared distance to it."""
    centers = np.ascontiguousarray(dense(folded(means, _WIDEST)))
    labels = nearest_labels(points, centers, *barred)
    return labels, weights * own_distances(points.X, centers, labels, points.workers)


def _proposals(X: Matrix, points: Points, weights: Array, rows: Array) -> Matrix:
    """Return some ill-served `rows`, and the means of the rows around each.

    A row finds a small, far group. Among many features only a mean can draw rows away
    from other means, since two rows are further apart than a row and a mean.
    """
    seeds = X[np.unique(rows)].astype(np.float64)
    labels, _ = _nearest(points, seeds, weights)
    empty = MicroClusters(seeds, np.zeros(seeds.shape[0]), 0)
    around = _absorb(empty, X, weights, labels, 0)
    return stack([seeds, around.means])


def _absorb(
    cells: MicroClusters, X: Matrix, weights: Array, labels: Array, error: float
) -> MicroClusters:
    """Add rows to the cells that `labels` name, whose means they miss by `error`."""
    added = np.bincount(labels, weights, len(cells.weights))
    totals = cells.weights + added
    kept, numbers = np.flatnonzero(totals), np.cumsum(totals > 0) - 1
    shares, labels = weights / totals[labels], numbers[labels]
    means, added, totals = cells.means[kept], added[kept], totals[kept]
    if sparse.issparse(means) or sparse.issparse(X):
        steps = indicator(labels, shares, len(kept)).tocsr() @ sparse.csr_array(X)
        means = sparse.csr_array(means)
        steps -= sparse.diags_array(added / totals) @ means
    else:
        steps = weighted_sums(X, shares, labels, len(kept))
        steps -= (added / totals)[:, None] * means
    means += steps
    gain = totals @ squared_norms(steps)
    return MicroClusters(means, totals, max(float(cells.error + error - gain), 0.0))


def _merge_cheapest(
    cells: MicroClusters, count: int, workers: Workers
) -> MicroClusters:
    """Merge up to `count` cells into their nearest, where the error gains least."""
    weights, own = cells.weights, np.arange(len(cells.weights), dtype=np.int32)
    points = Points(folded(cells.means, _WIDEST), workers)
    partners, errors = _nearest(points, cells.means, weights, own)
    costs = errors / (1 + weights / weights[partners])  # Ward's
    leaving: set[int] = set()
    joined: set[int] = set()
    for cell in np.argsort(costs, kind="stable")[: 2 * count].tolist():
        partner = int(partners[cell])
        if cell not in joined and partner not in leaving and len(leaving) < count:
            leaving.add(cell)
            joined.add(partner)
    rows, staying = sorted(leaving), weights.copy()
    staying[rows] = 0
    given = cells.means[rows], weights[rows], partners[rows]
    return _absorb(cells._replace(weights=staying), *given, errors[rows].sum())
