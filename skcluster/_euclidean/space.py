"""Dense or sparse rows under Euclidean distance, in the open or on the unit sphere."""

import numpy as np

from skcluster._euclidean.distances import own_distances
from skcluster._euclidean.means import (
    SIZE,
    Totals,
    means,
    totals_of,
    unexplained,
    variance,
)
from skcluster._euclidean.nearest import (
    NearestCenters,
    capped_distances,
    nearest_labels,
)
from skcluster._euclidean.points import Points
from skcluster._euclidean.sketch import Sketch, project_rows, sample_rows, sample_size
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.partition import AssignedRows

#: The columns of a sketch beyond one for each cluster. More follow the rows closer.
_AXES_BASE = 24
#: A sketch is worth making if it is this many times smaller.
_WORTH_A_SKETCH = 2
#: One that is this many times narrower, as for text, is worth searching several times.
_TINY_SKETCH = 50
#: Up to this many values, finding axes costs more than it saves.
_FEW_VALUES = 2**17
#: Derived rows that are nearer than this share of the data's squared radius are equal.
_DERIVED_NOISE = 1e-14


class EuclideanSpace:
    """A `VectorSpace` whose centres are a (k, d) float64 array.

    With `on_sphere` the rows have unit length and so do the centres. The squared
    distance is then 2 (1 - cos), so the same loops give spherical k-means. With
    `is_derived` the rows were computed, so those that differ by rounding are equal.
    """

    needs_single_moves = False

    def __init__(
        self,
        X: Matrix,
        weights: Array,
        workers: Workers,
        *,
        on_sphere: bool = False,
        is_derived: bool = False,
    ) -> None:
        self.points = Points(X, workers)
        self.weights, self.workers, self.on_sphere = weights, workers, on_sphere
        self.resolution = _DERIVED_NOISE * self.points.reach**2 if is_derived else 0.0
        if on_sphere:  # scaling can make rows of one direction differ
            self.resolution += float(4 * np.finfo(X.dtype).eps) ** 2

    def pass_cost(self, n_clusters: int) -> float:
        # This steers the search, so it must not depend on how the rows are stored.
        return self.points.n_rows * self.points.nominal_cost(n_clusters)

    def distances_to_rows(self, rows: Array, caps: Array) -> Array:
        return capped_distances(self.points, self.centers_at(rows), caps)

    def centers_at(self, rows: Array) -> Array:
        return self.points.take(rows)

    def centers_of(self, labels: Array, n_clusters: int) -> Array:
        """Return the means of the labelled rows; any row for an empty cluster."""
        totals = totals_of(self.points, self.weights, labels, n_clusters)
        return self.means(totals, self.centers_at(np.zeros(n_clusters, int)))[0]

    def means(self, totals: Array, old: Array) -> tuple[Array, float]:
        """Return the centres that `totals` give, and how far they are from `old`."""
        new, single = np.empty_like(old), self.points.X.dtype == np.float32
        return new, means(totals, self.points.origin, self.on_sphere, single, old, new)

    def partition(self, centers: Array) -> "EuclideanPartition":
        return EuclideanPartition(self, centers)

    def sketch(self, n_clusters: int, rng: np.random.Generator) -> Sketch | None:
        points, workers, on_sphere = self.points, self.workers, self.on_sphere
        size = sample_size(n_clusters)
        if points.n_rows > _WORTH_A_SKETCH * size:
            rows, weights = sample_rows(points, self.weights, size, n_clusters, rng)
            sample = EuclideanSpace(
                points.X[rows], weights, workers, on_sphere=on_sphere
            )
            sample.resolution = self.resolution
            return Sketch(sample, has_same_rows=False)
        n_axes = _AXES_BASE + n_clusters
        is_large = points.n_rows * points.n_features > _FEW_VALUES
        if is_large and points.n_features > _WORTH_A_SKETCH * n_axes:
            X = project_rows(points, self.weights, n_axes, not on_sphere, rng)
            flat = EuclideanSpace(
                X, self.weights, workers, on_sphere=on_sphere, is_derived=True
            )
            is_tiny = points.n_features > _TINY_SKETCH * n_axes
            return Sketch(flat, has_same_rows=True, n_searches=3 if is_tiny else 1)
        return None


class EuclideanPartition(AssignedRows):
    """A `VectorPartition` of a `EuclideanSpace`."""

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
        self.centers, shift = self.space.means(self._totals.values, self.centers)
        return shift / self._variance if self._variance else shift

    def move(self, rows: Array, clusters: Array) -> None:
        self.labels[rows] = clusters
        self._nearest.forget(rows)
        self._totals.transfer(rows, self.labels)

    def unexplained(self) -> float:
        return unexplained(self._totals.values, self._variance)

    def digest(self) -> None:
        return None

    def sizes(self) -> Array:
        return self._totals.values[:, SIZE]

    def distances(self) -> Array:
        if self._distances is None:
            self._distances = self._to_own(self.labels)
        return self._distances

    def distances_to(self, clusters: Array) -> Array:
        return np.array([self._to_own(np.full_like(self.labels, c)) for c in clusters])

    def second_distances(self) -> Array:
        return self._to_own(
            nearest_labels(self.space.points, self.centers, self.labels)
        )

    def _to_own(self, labels: Array) -> Array:
        points = self.space.points
        return own_distances(points.X, self.centers, labels, points.workers)
