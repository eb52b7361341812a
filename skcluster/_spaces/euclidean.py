"""Dense or sparse rows under Euclidean distance, in the open or on the unit sphere."""

import numpy as np

from skcluster._parallel import Workers
from skcluster._spaces.assigned import AssignedRows
from skcluster._spaces.distances import Points
from skcluster._spaces.means import SIZE, Totals, means, variance
from skcluster._spaces.nearest import NearestCenters
from skcluster._typing import Array, Matrix
from skcluster._validation import dense

_DOUBLE = np.dtype(np.float64)


class EuclideanSpace:
    """A `Space` whose centres are a (k, d) float64 array.

    With `on_sphere` the rows have unit length and so do the centres. The squared
    distance is then 2 (1 - cos), so the same loops give spherical k-means.
    """

    def __init__(
        self, X: Matrix, weights: Array, workers: Workers, *, on_sphere: bool = False
    ) -> None:
        self.points = Points(X, workers)
        self.weights, self.workers, self.on_sphere = weights, workers, on_sphere
        # Rows that differ are told apart, unless scaling them is what made them differ.
        self.resolution = float(4 * np.finfo(X.dtype).eps) ** 2 if on_sphere else 0.0

    def pass_cost(self, n_clusters: int) -> float:
        return self.points.n_rows * self.points.cost(n_clusters)

    def distances_to_rows(self, rows: Array) -> Array:
        return self.points.to_all(self.centers_at(rows), _DOUBLE, root=False).T

    def centers_at(self, rows: Array) -> Array:
        return dense(self.points.X[rows]).astype(np.float64)

    def partition(self, centers: Array) -> "EuclideanPartition":
        return EuclideanPartition(self, centers)


class EuclideanPartition(AssignedRows):
    """A `Partition` of a `EuclideanSpace`."""

    def __init__(self, space: EuclideanSpace, centers: Array) -> None:
        self.space, self.centers = space, centers
        self.weights, self.resolution = space.weights, space.resolution
        self._nearest = NearestCenters(space.points, centers)
        self.labels = self._nearest.labels
        self._totals = Totals(space.points, space.weights, len(centers))
        self._distances: Array | None = None
        self.assign()
        self._variance = variance(self._totals.values)

    def assign(self) -> bool:
        moved = self._nearest.assign(self.centers)
        self._totals.transfer(moved, self.labels)
        self._distances = None
        return len(moved) > 0

    def update(self) -> float:
        points, old = self.space.points, self.centers
        self.centers = np.empty_like(old)
        form = self.space.on_sphere, points.X.dtype == np.float32
        shift = means(self._totals.values, points.origin, *form, old, self.centers)
        return shift / self._variance if self._variance else shift

    def move(self, rows: Array, clusters: Array) -> None:
        self.labels[rows] = clusters
        self._nearest.forget(rows)
        self._totals.transfer(rows, self.labels)

    def sizes(self) -> Array:
        return self._totals.values[:, SIZE]

    def distances(self) -> Array:
        if self._distances is None:
            self._distances = self.space.points.to_own(self.centers, self.labels)
        return self._distances

    def distances_to(self, clusters: Array) -> Array:
        return self.space.points.to_all(self.centers[clusters], _DOUBLE, root=False)
