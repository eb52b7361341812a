"""Centres that are plain points, applied to any rows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from skcluster._data.columns import narrowed
from skcluster._data.sphere import unit_rows
from skcluster._data.ties import TIE
from skcluster._euclidean.direct import direct_squares, first_nearest, is_small_job
from skcluster._euclidean.distances import all_distances, own_distances
from skcluster._euclidean.nearest import nearest_labels
from skcluster._euclidean.points import Points
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers, tiles

#: Values that are labelled at a time: call overhead against cache misses.
_TILE_VALUES = 2**19
#: Up to this many rows, rounding the centres costs more than measuring every distance.
_FEW_ROWS = 12
#: Up to this many rows, a rounded copy of very many centres costs more than its use.
_BATCH_ROWS = 512
#: Where the largest squared distance lies in this range, none has left float64's.
_SAFE_SQUARES = 1e-200, 1e280

#: Takes rows, centres and workers, and returns arrays with an entry for each row.
_Measure: TypeAlias = Callable[[Matrix, Array, Workers], tuple[Array, ...]]


class Centroids(NamedTuple):
    """A `Model`. With `on_sphere`, distance is 1 - cos and centres have unit length.

    The centres are float32 or float64. They may be a user's own, so they are only read,
    and nothing that is derived from them is kept.
    """

    centers: Array
    on_sphere: bool = False

    def labels(self, X: Matrix, workers: Workers) -> Array:
        """Return each row's nearest centre."""
        return self._apply(_labels, X, workers)[0]

    def nearest(self, X: Matrix, workers: Workers) -> tuple[Array, Array]:
        """Return each row's nearest centre and what it adds to the inertia."""
        labels, costs = self._apply(_labels_and_squares, X, workers)
        return labels, costs

    def distances(self, X: Matrix, workers: Workers) -> Array:
        """Return the (n, k) distances."""

        def measure(X: Matrix, centers: Array, workers: Workers) -> tuple[Array]:
            root = not self.on_sphere
            return (all_distances(X, _in_float64(centers), workers, root=root),)

        return self._apply(measure, X, workers, is_tiled=False)[0]

    def _apply(
        self, measure: _Measure, X: Matrix, workers: Workers, is_tiled: bool = True
    ) -> tuple[Array, ...]:
        if X.shape[1] != self.centers.shape[1]:
            raise ValueError(
                f"X has {X.shape[1]} features, but cluster_centers_ has "
                f"{self.centers.shape[1]}."
            )
        X, centers = narrowed(X, self.centers)
        if self.on_sphere:
            measure = partial(_on_sphere, measure)
        n_rows = X.shape[0]
        size = max(int(_TILE_VALUES / (8 + X.size / n_rows)), centers.size // 8)
        try:
            if not is_tiled or n_rows <= size * workers.count:
                return measure(X, centers, workers)
            parts = workers.map(
                lambda tile: measure(X[tile], centers, Workers()), tiles(n_rows, size)
            )
        except ValueError:
            # Checking first would take as long as labelling one row.
            if np.isfinite(self.centers).all():
                raise
            raise ValueError("cluster_centers_ must be finite.") from None
        return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _on_sphere(
    measure: _Measure, X: Matrix, centers: Array, workers: Workers
) -> tuple[Array, ...]:
    """Measure the rows' directions, and turn squared distances into 1 - cos.

    An all-zero row has no direction. It is at 1 from every centre, so its label is 0.
    """
    X, is_blank = unit_rows(X, workers)
    results = measure(X, centers, workers)
    for result in results:
        if result.dtype.kind == "f":
            result /= 2
            result[is_blank] = 1
        else:
            result[is_blank] = 0
    return results


def _labels(X: Matrix, centers: Array, workers: Workers) -> tuple[Array]:
    n_rows = X.shape[0]
    if n_rows <= _FEW_ROWS or is_small_job(X, len(centers)):
        squares = direct_squares(X, centers)
        # Otherwise the rounded centres cope with the scale, or say what is wrong.
        if _SAFE_SQUARES[0] < squares.max() < _SAFE_SQUARES[1]:
            return first_nearest(squares)[:1]
    points = Points(X, workers)
    if points.is_dense and n_rows <= _BATCH_ROWS and centers.size > 4 * _TILE_VALUES:
        return (_labels_by_parts(points, centers, workers),)
    return (nearest_labels(points, _in_float64(centers)),)


def _labels_by_parts(points: Points, centers: Array, workers: Workers) -> Array:
    """Round and search a part of the centres at a time, while it is in the cache."""

    def search(part: slice) -> tuple[Array, Array]:
        some = _in_float64(centers[part])
        labels = nearest_labels(points, some)
        return labels + part.start, own_distances(points.X, some, labels, workers)

    parts = tiles(len(centers), 1 + _TILE_VALUES // 4 // points.n_features)
    winners, squares = map(
        np.column_stack, zip(*workers.map(search, parts), strict=True)
    )
    labels = winners[np.arange(points.n_rows), squares.argmin(axis=1)]
    # Ties are judged against the least distance of all, which no part knows.
    is_tied = squares <= squares.min(axis=1, keepdims=True) * (1 + 3 * TIE)
    for i in np.flatnonzero(is_tied.sum(axis=1) > 1):
        labels[[i]] = first_nearest(direct_squares(points.X[[i]], centers))[0]
    return labels


def _labels_and_squares(
    X: Matrix, centers: Array, workers: Workers
) -> tuple[Array, Array]:
    (labels,) = _labels(X, centers, workers)
    return labels, own_distances(X, _in_float64(centers), labels, workers)


def _in_float64(centers: Array) -> Array:
    """Return centres of the one type that the loops are compiled for."""
    return np.require(centers, np.float64, ["C", "ALIGNED", "WRITEABLE"])
