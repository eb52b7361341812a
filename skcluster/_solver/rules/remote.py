"""Which rows are far from the rest, judged before there are any centres.

Anchors are drawn evenly by weight, and those with few others near them are dropped. A
row is as remote as its nearest anchor is far.
"""

import numpy as np

from skcluster._data.sampling import subsample
from skcluster._runtime.types import Array
from skcluster._solver.protocol import RowSpace, VectorSpace
from skcluster._solver.rules.trim import farthest_kept

#: Anchors for each cluster, and the fewest and the most in all. More follow small
#: clusters, and cost time.
_PER_CLUSTER, _FEWEST, _MOST = 6, 128, 2048
#: An anchor is judged by how far it must reach for this many times the trimmed share of
#: the others, so that a clump of outliers is remote too; for half a cluster at most.
_COMPANY = 1.5
#: Raises a limit by more than rounding, so that a value which ties with it stays in.
_AT_MOST = 1 + 1e-9


def find_anchors(
    space: RowSpace, trim: float, n_clusters: int, fewest: int = _FEWEST
) -> Array:
    """Return rows that are spread over the bulk of the weight."""
    count = int(np.clip(_PER_CLUSTER * n_clusters, fewest, _MOST))
    rows, weights = subsample(space.weights, count, np.random.default_rng(0))
    squares, shares = space.distances_among(rows), weights / weights.sum()
    if space.residuals is not None:
        squares += space.residuals[rows] + space.residuals[rows, None]
    order = np.argsort(squares, axis=1, kind="stable")
    company = max(min(_COMPANY * trim, 0.5 / n_clusters), 2 / len(rows))
    ranks = (shares[order].cumsum(axis=1)[:, :-1] <= company * _AT_MOST).sum(axis=1)
    each = np.arange(len(rows))
    radii = squares[each, order[each, ranks]].clip(0)  # a residual can round below 0
    # The draw may hold more than its share of far rows: allow three deviations.
    dropped = trim + 3 * np.sqrt(trim * (1 - trim) / count)
    return rows[radii <= farthest_kept(radii, shares, dropped) * _AT_MOST]


def remoteness(space: RowSpace, anchors: Array) -> Array:
    """Return each row's squared distance to the nearest of `anchors`."""
    if isinstance(space, VectorSpace):
        squares = space.partition(space.centers_at(anchors)).distances()
    else:
        caps = np.full(len(space.weights), np.inf)
        squares = space.distances_to_rows(anchors, caps).min(axis=0)
    return squares if space.residuals is None else (squares + space.residuals).clip(0)


def remote_beyond(squares: Array, weights: Array, trim: float) -> float:
    """Return the remoteness beyond which lies at most the share `trim` of `weights`."""
    return farthest_kept(squares, weights, trim * weights.sum() * _AT_MOST) * _AT_MOST


def is_remote(space: RowSpace, trim: float, n_clusters: int) -> Array:
    """Mark the most remote rows, up to the share `trim` of the weight."""
    squares = remoteness(space, find_anchors(space, trim, n_clusters))
    return squares > remote_beyond(squares, space.weights, trim)
