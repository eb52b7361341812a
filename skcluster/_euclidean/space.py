"""Dense or sparse rows under Euclidean distance, in the open or on the unit sphere."""

from functools import cached_property

import numpy as np

from skcluster._data.matrices import squared_norms, take_rows
from skcluster._data.validation import check_weighted
from skcluster._euclidean.direct import direct_squares, is_small_job
from skcluster._euclidean.distances import all_distances, own_distances
from skcluster._euclidean.draft import EuclideanDraft
from skcluster._euclidean.margins import Margins
from skcluster._euclidean.means import (
    SIZE,
    Totals,
    means,
    totals_of,
    variances,
)
from skcluster._euclidean.moves import Objective
from skcluster._euclidean.nearest import (
    Nearest,
    capped_distances,
    closer_pairs,
    track_nearest,
)
from skcluster._euclidean.points import Points
from skcluster._euclidean.sketch import project_rows, sample_rows
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers, cache_tiles
from skcluster._solver.partition import Partition, RowPartition, Rule
from skcluster._solver.protocol import VectorSpace

#: Derived rows that are nearer than this share of the data's squared radius are equal.
_DERIVED_NOISE = 1e-14


class EuclideanSpace(VectorSpace):
    """A space whose centres are a (k, d) float64 array.

    With `on_sphere` the rows have unit length and so do the centres. The squared
    distance is then 2 (1 - cos), so the same loops give spherical k-means. With
    `is_derived` the rows were computed, so those that differ by rounding are equal.
    """

    def __init__(
        self,
        X: Matrix,
        weights: Array,
        workers: Workers,
        *,
        on_sphere: bool = False,
        is_derived: bool = False,
    ) -> None:
        self.points, self.n_features = Points(X, workers), X.shape[1]
        check_weighted(weights, self.points.reach)
        self.weights, self.workers, self.on_sphere = weights, workers, on_sphere
        self.is_derived = is_derived
        self.resolution = _DERIVED_NOISE * self.points.reach**2 if is_derived else 0.0
        if on_sphere:  # scaling can make rows of one direction differ
            self.resolution += float(4 * np.finfo(X.dtype).eps) ** 2

    def pass_cost(self, n_clusters: int) -> float:
        return self.points.n_rows * self.points.cost(n_clusters)

    def distances_to_rows(self, rows: Array, caps: Array) -> Array:
        return capped_distances(self.points, self.centers_at(rows), caps)

    def closer_pairs(self, rows: Array, caps: Array) -> tuple[Array, Array, Array]:
        return closer_pairs(self.points, self.centers_at(rows), caps)

    def distances_among(self, rows: Array) -> Array:
        X = self.points.X[rows].astype(np.float64, copy=False)
        if is_small_job(X, len(rows)):
            return direct_squares(X, self.centers_at(rows))
        return all_distances(X, self.centers_at(rows), self.workers)

    def centers_at(self, rows: Array) -> Array:
        return self.points.take(rows)

    def centers_of(self, labels: Array, n_clusters: int) -> Array:
        totals = totals_of(self.points, self.weights, labels, n_clusters)
        return self.means(totals, self.centers_at(np.zeros(n_clusters, int)))[0]

    def means(self, totals: Array, old: Array) -> tuple[Array, float]:
        """Return the centres that `totals` give, and how far they are from `old`."""
        new, single = np.empty_like(old), self.points.X.dtype == np.float32
        return new, means(totals, self.points.origin, self.on_sphere, single, old, new)

    def partition(
        self, centers: Array, rule: Rule | None = None
    ) -> "EuclideanPartition":
        return EuclideanPartition(self, centers, rule)

    def sample(
        self, size: int, n_clusters: int, rng: np.random.Generator
    ) -> "EuclideanSpace":
        rows, weights = sample_rows(self.points, self.weights, size, n_clusters, rng)
        return self._subset(rows, weights)

    def without(self, is_dropped: Array) -> "EuclideanSpace":
        rows = np.flatnonzero(~is_dropped)
        subset = self._subset(rows, self.weights[rows])
        subset.is_derived = self.is_derived
        return subset

    def projection(self, n_axes: int, rng: np.random.Generator) -> "EuclideanSpace":
        X = project_rows(self.points, self.weights, n_axes, not self.on_sphere, rng)
        return EuclideanSpace(
            X, self.weights, self.workers, on_sphere=self.on_sphere, is_derived=True
        )

    def draft(self, labels: Array, rng: np.random.Generator) -> EuclideanDraft:
        objective = Objective(self.on_sphere, float(self.resolution))
        return EuclideanDraft(self.points, self.weights, objective, labels, rng)

    def _subset(self, rows: Array, weights: Array) -> "EuclideanSpace":
        X = take_rows(self.points.X, rows, self.workers)
        subset = EuclideanSpace(X, weights, self.workers, on_sphere=self.on_sphere)
        subset.resolution = self.resolution
        if self.residuals is not None:
            subset.residuals = self.residuals[rows]
        return subset


class SummedPartition(Partition):
    """A partition that takes its means from each cluster's `totals`."""

    totals: Array

    def __init__(self, space: EuclideanSpace, centers: Array) -> None:
        self.space, self.centers = space, centers
        self.assign()
        self._variance = variances(self.totals)[1]

    def update(self) -> float:
        self.centers, shift = self.space.means(self.totals, self.centers)
        return shift / self._variance if self._variance else shift

    def unexplained(self) -> float:
        return variances(self.totals)[0] / self._variance if self._variance else 0.0

    def sizes(self) -> Array:
        return self.totals[:, SIZE]


class EuclideanPartition(SummedPartition, RowPartition):
    """A partition of a `EuclideanSpace`."""

    def __init__(
        self, space: EuclideanSpace, centers: Array, rule: Rule | None
    ) -> None:
        self.space, self.centers, self.rule = space, centers, rule
        self.weights, self.resolution = space.weights, space.resolution
        self.precision = float(np.finfo(space.points.X.dtype).eps) ** 0.5
        n_rows = len(space.weights)
        self.labels = np.full(n_rows, -1, np.int32) if rule else self._nearest.labels
        self._sums = Totals(space.points, space.weights, len(centers))
        self._distances: Array | None = None
        super().__init__(space, centers)

    def assign(self) -> bool:
        previous = self.parts
        if self.rule:
            labels, self.parts = self.rule.assign(self)
            moved = np.flatnonzero(labels != self.labels)
            self.labels = labels
        else:
            moved = self._nearest.assign(self.centers)
        self._count(moved)
        self._distances = None
        return len(moved) > 0 or not self.parts.equals(previous)

    def move(self, rows: Array, clusters: Array) -> None:
        self.labels[rows] = clusters
        if not self.rule:
            self._nearest.forget(rows)
        self._count(rows)

    def digest(self) -> int | None:
        return super().digest() if self.may_cycle else None

    def nearest(self) -> Array:
        self._nearest.assign(self.centers)
        return self._nearest.labels

    def screen(self, rows: Array, offsets: Array, reach: Array) -> tuple[Array, Array]:
        return self._margins.screen(self.centers, rows, offsets, reach)

    def longest_step(self, centers: Array) -> float:
        return float(squared_norms(self.centers - centers).max()) ** 0.5

    def residuals(self) -> Array | None:
        return self.space.residuals

    def distances(self) -> Array:
        if self._distances is None and self.rule:
            X, labels = self.space.points.X, self.labels
            squares = own_distances(X, self.centers, labels.clip(0), self.space.workers)
            self._distances = squares * (labels >= 0)
        elif self._distances is None:
            self._distances = self._nearest.distances()
        return self._distances

    def distances_between(self, rows: Array, clusters: Array) -> Array:
        X, workers = self.space.points.X, self.space.workers
        labels, alone = clusters.astype(np.int32, copy=False), Workers()

        def measure(tile: slice) -> Array:
            taken = take_rows(X, rows[tile], alone)
            return own_distances(taken, self.centers, labels[tile], alone)

        # A tile of sparse rows makes a pass over the centres, and should repay it.
        width = 1 + self.space.points.width
        cuts = cache_tiles(len(rows), width, least=1 + int(self.centers.size / width))
        return np.concatenate([[], *workers.map(measure, cuts)])

    def distances_from(self, rows: Array) -> Array:
        X = take_rows(self.space.points.X, rows, self.space.workers)
        X = X.astype(np.float64, copy=False)
        return all_distances(X, self.centers, self.space.workers)

    def distances_to(self, clusters: Array) -> Array:
        return direct_squares(self.space.points.X, self.centers[clusters])

    def second_distances(self) -> Array:
        return self._nearest.second_distances()

    @cached_property
    def _nearest(self) -> Nearest:
        return track_nearest(self.space.points, self.centers)

    @cached_property
    def _margins(self) -> Margins:
        return Margins(self.space.points, self.centers)

    def _count(self, moved: Array) -> None:
        """Bring `totals` up to date with the `moved` rows, and with the parts."""
        self._sums.transfer(moved, self.labels)
        self.totals = self._sums.values
        if len(self.parts.rows):
            (rows, clusters, weights), points = self.parts, self.space.points
            pieces = Points(points.X[rows], points.workers, points.origin)
            k = len(self.centers)
            self.totals = self.totals + totals_of(pieces, weights, clusters, k)
