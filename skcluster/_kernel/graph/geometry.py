"""The route of ``kernel="nearest_neighbors"``."""

from typing import Any, NamedTuple

import numpy as np

from skcluster._data.rows import DistinctRows
from skcluster._euclidean.centroids import Centroids
from skcluster._euclidean.space import EuclideanPartition, EuclideanSpace
from skcluster._kernel.graph.features import fit_neighbor_map, neighbor_features
from skcluster._runtime.memory import require_memory
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.geometry import Route

#: Bytes that a row needs at the peak of a fit, for each neighbour and each cluster.
_PER_EDGE, _PER_FEATURE = 150, 32


class GraphModel(NamedTuple):
    """Centres among a neighbour graph's features. `_asdict` is fit to store."""

    graph: dict[str, Any]
    centers: Array

    def labels(self, X: Matrix, workers: Workers) -> Array:
        """Return each row's nearest centre."""
        features = neighbor_features(self.graph, X, workers)
        return Centroids(np.array(self.centers)).labels(features, workers)

    def distances(self, X: Matrix, workers: Workers) -> Array:
        """Return the (n, k) distances."""
        features = neighbor_features(self.graph, X, workers)
        distances = Centroids(np.array(self.centers)).distances(features, workers)
        return distances.astype(X.dtype, copy=False)


class GraphRoute(Route):
    """A neighbour graph's features in a `EuclideanSpace`."""

    def __init__(
        self, rows: DistinctRows, n_clusters: int, n_neighbors: int, workers: Workers
    ) -> None:
        n_rows = len(rows.weights)
        require_memory(
            n_rows * (_PER_EDGE * min(n_neighbors, n_rows) + _PER_FEATURE * n_clusters),
            "Lower n_neighbors, ask for fewer clusters, or fit a sample.",
        )
        features, self._graph = fit_neighbor_map(
            rows.X, rows.weights, n_clusters, n_neighbors, workers
        )
        self.space = EuclideanSpace(features, rows.weights, workers, is_derived=True)

    def centers_at_points(self, points: Array) -> Array:
        return neighbor_features(self._graph, points, self.space.workers)

    def model(self, partition: EuclideanPartition) -> GraphModel:
        return GraphModel(self._graph, partition.centers)
