"""The geometry and the model of ``kernel="nearest_neighbors"``."""

from typing import Any, NamedTuple

import numpy as np

from skcluster._data.rows import DistinctRows
from skcluster._euclidean.centroids import Centroids
from skcluster._euclidean.space import EuclideanSpace
from skcluster._kernel.gram import ComputedGram, Gram
from skcluster._kernel.graph.features import fit_neighbor_map, neighbor_features
from skcluster._runtime.memory import require_memory
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.geometry import Geometry

#: Bytes that a row needs at the peak of a fit, for each neighbour and each cluster.
_PER_EDGE, _PER_FEATURE = 150, 32


class GraphModel(NamedTuple):
    """Centres among a neighbour graph's features. `_asdict` is fit to store."""

    graph: dict[str, Any]
    centers: Array

    @property
    def name(self) -> str:
        """The `kernel` parameter that this was fitted with."""
        return "nearest_neighbors"

    def labels(self, X: Matrix, workers: Workers) -> Array:
        return self._centroids.labels(self._features(X, workers), workers)

    def nearest(self, X: Matrix, workers: Workers) -> tuple[Array, Array]:
        return self._centroids.nearest(self._features(X, workers), workers)

    def distances(self, X: Matrix, workers: Workers) -> Array:
        distances = self._centroids.distances(self._features(X, workers), workers)
        return distances.astype(X.dtype, copy=False)

    def gram(self, X: Matrix, workers: Workers) -> Gram:
        """Return the fitted kernel among any rows."""
        return ComputedGram.linear(self._features(X, workers), workers)

    @property
    def _centroids(self) -> Centroids:
        return Centroids(np.array(self.centers))

    def _features(self, X: Matrix, workers: Workers) -> Array:
        return neighbor_features(self.graph, X, workers)


class GraphKernel(Geometry):
    """A neighbour graph's features, which depend on k, in a Euclidean space."""

    space: EuclideanSpace
    keeps_rows = True

    def __init__(
        self, rows: DistinctRows, n_clusters: int, n_neighbors: int, workers: Workers
    ) -> None:
        self._given, n_rows = (rows, n_clusters, n_neighbors), len(rows.weights)
        require_memory(
            n_rows * (_PER_EDGE * min(n_neighbors, n_rows) + _PER_FEATURE * n_clusters),
            "Lower n_neighbors, ask for fewer clusters, or fit a sample.",
        )
        features, self._graph = fit_neighbor_map(
            rows.X, rows.weights, n_clusters, n_neighbors, workers
        )
        self.space = EuclideanSpace(features, rows.weights, workers, is_derived=True)

    def for_clusters(self, n_clusters: int) -> Geometry:
        rows, own, n_neighbors = self._given
        if n_clusters == own:
            return self
        return GraphKernel(rows, n_clusters, n_neighbors, self.space.workers)

    def centers_at_points(self, points: Array) -> Array:
        return neighbor_features(self._graph, points, self.space.workers)

    def model(self, centers: Array) -> GraphModel:
        return GraphModel(self._graph, centers)
