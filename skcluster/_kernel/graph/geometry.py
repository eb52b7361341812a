"""The geometry and the model of ``kernel="nearest_neighbors"``."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np

from skcluster._data.rows import DistinctRows
from skcluster._euclidean.centroids import Centroids
from skcluster._euclidean.space import EuclideanSpace
from skcluster._kernel.gram import ComputedGram, Gram
from skcluster._kernel.graph.features import Diffusion, neighbor_features
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.geometry import Geometry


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


def upgrade_graph(graph: dict[str, Any]) -> dict[str, Any]:
    """Update a graph of format 1, which gave a row its nearest node's features."""
    return graph | {"cells": None, "n_neighbors": 1}


class GraphKernel(Geometry):
    """A neighbour graph's features, which depend on k, in a Euclidean space."""

    space: EuclideanSpace
    keeps_rows = True

    def __init__(
        self, rows: DistinctRows, n_clusters: int, n_neighbors: int, workers: Workers
    ) -> None:
        self._rows, self._workers = rows, workers
        self._diffusion = Diffusion(rows.X, rows.weights, n_neighbors, workers)
        self._embed(n_clusters)

    def for_clusters(self, n_clusters: int) -> Geometry:
        if n_clusters == self._n_clusters:
            return self
        other = copy(self)
        other._embed(n_clusters)
        return other

    def _embed(self, n_clusters: int) -> None:
        rows, workers = self._rows, self._workers
        self._n_clusters = n_clusters
        self._graph = self._diffusion.feature_map(n_clusters)
        features = self._graph["features"]
        if len(features) < len(rows.weights):
            self.algorithm = "thinned"
            features = neighbor_features(self._graph, rows.X, workers)
        else:
            self.algorithm = "exact" if self._graph["cells"] is None else "approximate"
        self.space = EuclideanSpace(features, rows.weights, workers, is_derived=True)

    def centers_at_points(self, points: Array) -> Array:
        return neighbor_features(self._graph, points, self.space.workers)

    def model(self, centers: Array) -> GraphModel:
        return GraphModel(self._graph, centers)
