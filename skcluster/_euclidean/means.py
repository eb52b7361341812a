"""Per-cluster sums, and the centres that follow from them."""

import numpy as np

from skcluster._euclidean.points import Points, fetch
from skcluster._runtime.compile import Rows, as_rows, compiled, entry, span
from skcluster._runtime.types import Array, Matrix

#: After its sum of w (x - origin), a cluster's totals hold its number of rows, its
#: weight, and its sum of w |x - origin|^2. Totals of different rows can be added.
SIZE, WEIGHT, SQUARES = -3, -2, -1
#: Totals that fall below this share of their peak are mostly rounding error.
DRAINED = 1e-4
#: How many moved rows ahead to ask the cache for one.
_AHEAD = 8


class Totals:
    """Float64 sums over each cluster's rows, updated only for rows that move."""

    def __init__(self, points: Points, weights: Array, n_clusters: int) -> None:
        self._points, self._weights = points, weights
        self.values = np.zeros((n_clusters, points.n_features + 3))
        self._peaks = np.zeros((n_clusters, 2))
        self._counted = np.full(points.n_rows, -1, dtype=np.int32)

    def transfer(self, moved: Array, labels: Array) -> None:
        """Count the `moved` rows under their new `labels`."""
        if not len(moved):
            return
        points = self._points
        shared = points.rows, points.origin, points.radii, self._weights, labels
        state = self._counted, self.values, self._peaks
        # Threads share out the clusters, so each sum keeps the order of the rows.
        drained = points.workers.over_rows(
            lambda *clusters: _transfer(*shared, moved, *clusters, *state),
            len(self.values),
            cost=len(moved) * points.width / 8,
        )
        if len(moved) == len(labels):
            self._counted[:] = labels
        else:
            self._counted[moved] = labels[moved]
        if any(drained):
            self.values[:], self._peaks[:], self._counted[:] = 0, 0, -1
            self.transfer(np.arange(points.n_rows, dtype=np.int64), labels)


def totals_of(points: Points, weights: Array, labels: Array, n_clusters: int) -> Array:
    """Return the totals of labelled rows."""
    totals = Totals(points, weights, n_clusters)
    totals.transfer(
        np.arange(len(labels), dtype=np.int64), labels.astype(np.int32, copy=False)
    )
    return totals.values


def weighted_sums(X: Matrix, weights: Array, labels: Array, n_clusters: int) -> Array:
    """Return the float64 sum of each cluster's weighted rows."""
    n_rows, n_features = X.shape
    totals, peaks = np.zeros((n_clusters, n_features + 3)), np.zeros((n_clusters, 2))
    given = as_rows(X), np.zeros(n_features), np.zeros(n_rows), weights
    moves = labels.astype(np.int32), np.arange(n_rows, dtype=np.int64), 0, n_clusters
    _transfer(*given, *moves, np.full(n_rows, -1, np.int32), totals, peaks)
    return totals[:, :SIZE].copy()


def variances(totals: Array) -> tuple[float, float]:
    """Return the rows' variance within their clusters, and in all."""
    within, overall = _variances(totals, np.zeros(totals.shape[1] + SIZE))
    return max(within, 0.0), max(overall, 0.0)


@compiled
def _variances(totals: Array, mean: Array) -> tuple[float, float]:
    """Add the rows' mean to the zeros in `mean`, and return their two variances."""
    n_features, weight, squares = len(mean), 0.0, 0.0
    for c in range(len(totals)):
        weight, squares = weight + totals[c, WEIGHT], squares + totals[c, SQUARES]
    within = overall = squares / weight
    for c in range(len(totals)):
        own = 1 / totals[c, WEIGHT] if totals[c, SIZE] > 0 else 0.0
        for j in range(n_features):
            part = totals[c, j] / weight
            mean[j] += part
            within -= part * (totals[c, j] * own)
    for j in range(n_features):
        overall -= mean[j] * mean[j]
    return within, overall


@compiled
def _transfer(
    rows: Rows,
    origin: Array,
    radii: Array,
    weights: Array,
    labels: Array,
    moved: Array,
    first_cluster: int,
    end_cluster: int,
    counted: Array,
    totals: Array,
    peaks: Array,
) -> bool:
    """Write `totals` and `peaks` for a range of clusters; tell if any is drained."""
    for slot in range(len(moved)):
        i = np.uint64(moved[slot])
        if slot + _AHEAD < len(moved):
            fetch(rows, moved[slot + _AHEAD])
        for side in range(2):
            cluster, sign = (labels[i], 1.0) if side else (counted[i], -1.0)
            if not first_cluster <= cluster < end_cluster:
                continue
            c, weight = np.uint64(cluster), sign * weights[i]
            first, end = span(rows, i)
            for position in range(first, end):
                j, value = entry(rows, i, position)
                totals[c, j] += weight * (value - origin[j])
            totals[c, SIZE] += sign
            totals[c, WEIGHT] += weight
            totals[c, SQUARES] += weight * radii[i] * radii[i]
    is_drained = False
    for cluster in range(first_cluster, end_cluster):
        for column in range(WEIGHT, 0):
            total = totals[cluster, column]
            if total > peaks[cluster, column]:
                peaks[cluster, column] = total
            is_drained |= total < DRAINED * peaks[cluster, column]
    return is_drained


@compiled
def means(
    totals: Array,
    origin: Array,
    on_sphere: bool,
    single: bool,
    old: Array,
    new: Array,
) -> float:
    """Write the clusters' means to `new`; return their squared distance from `old`.

    With `on_sphere` the means get unit length. With `single` they are rounded to
    float32, so that the loop runs on the very centres that the model will hold. A
    cluster keeps its centre if it has no mean, or only the row that the centre is on.
    """
    shift = 0.0
    for c in range(len(totals)):
        norm = 0.0
        for j in range(len(origin)):
            new[c, j] = origin[j] + totals[c, j] / totals[c, WEIGHT]
            norm += new[c, j] * new[c, j]
        factor = 1 / np.sqrt(norm) if on_sphere else 1.0
        step = size = 0.0
        for j in range(len(origin)):
            value = new[c, j] * factor
            new[c, j] = np.float64(np.float32(value)) if single else value
            step += (new[c, j] - old[c, j]) * (new[c, j] - old[c, j])
            size += value * value + origin[j] * origin[j]
        has_no_mean = totals[c, SIZE] == 0 or (on_sphere and norm < 1e-24)
        if has_no_mean or (totals[c, SIZE] == 1 and step < 1e-29 * size):
            for j in range(len(origin)):
                new[c, j] = old[c, j]
        else:
            shift += step
    return shift
