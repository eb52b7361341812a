"""Centres that are plain points, applied to any rows."""

from typing import NamedTuple

import numpy as np

from skcluster._data.sphere import unit_rows
from skcluster._euclidean.distances import all_distances, own_distances
from skcluster._euclidean.nearest import nearest_labels
from skcluster._euclidean.points import Points
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers, tiles

#: Values that are labelled at a time: call overhead against cache misses.
_TILE_VALUES = 2**19


class Centroids(NamedTuple):
    """A `Model`. With `on_sphere`, distance is 1 - cos and centres have unit length."""

    centers: Array
    on_sphere: bool = False

    def labels(self, X: Matrix, workers: Workers) -> Array:
        """Return each row's nearest centre."""
        self._check_width(X)
        n_rows = X.shape[0]
        size = max(int(_TILE_VALUES / (8 + X.size / n_rows)), self.centers.size // 8)
        if n_rows <= size * workers.count:
            return self._labels(X, workers)
        parts = workers.map(
            lambda tile: self._labels(X[tile], Workers()), tiles(n_rows, size)
        )
        return np.concatenate(parts)

    def nearest(self, X: Matrix, workers: Workers) -> tuple[Array, Array]:
        """Return each row's nearest centre and what it adds to the inertia."""
        if not self.on_sphere:
            labels = self.labels(X, workers)
            return labels, own_distances(X, self.centers, labels, workers)
        X, is_blank = unit_rows(X, workers)
        labels, squares = Centroids(self.centers).nearest(X, workers)
        labels[is_blank] = 0
        return labels, np.where(is_blank, 1, squares / 2)

    def distances(self, X: Matrix, workers: Workers) -> Array:
        """Return the (n, k) distances."""
        self._check_width(X)
        if not self.on_sphere:
            return all_distances(X, self.centers, workers, root=True)
        X, is_blank = unit_rows(X, workers)
        distances = all_distances(X, self.centers, workers)
        distances /= 2
        distances[is_blank] = 1
        return distances

    def _check_width(self, X: Matrix) -> None:
        if X.shape[1] != self.centers.shape[1]:
            raise ValueError(
                f"X has {X.shape[1]} features, but cluster_centers_ has "
                f"{self.centers.shape[1]}."
            )

    def _labels(self, X: Matrix, workers: Workers) -> Array:
        if not self.on_sphere:
            return nearest_labels(Points(X, workers), self.centers)
        X, is_blank = unit_rows(X, workers)
        labels = nearest_labels(Points(X, workers), self.centers)
        labels[is_blank] = 0
        return labels
