"""The neighbour graph of the rows that trimming leaves.

A row takes the features of its nearest node however far that is, so features cannot
tell an outlier. Rows that are remote among the rows themselves are therefore off the
graph: they are no nodes, and are farther from every centre than any node is.
"""

from copy import copy
from typing import Any

import numpy as np

from skcluster._data.matrices import dense
from skcluster._data.rows import DistinctRows
from skcluster._euclidean.centroids import Centroids
from skcluster._euclidean.space import EuclideanSpace
from skcluster._kernel.core import kept_rows
from skcluster._kernel.graph.geometry import GraphKernel
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.geometry import Geometry, Model
from skcluster._solver.rules.remote import find_anchors, remote_beyond

#: Anchors that outline the rows: more follow thin shapes, and slow `predict`.
_N_ANCHORS = 1024
#: No two unit vectors, as features are, have a larger squared distance.
_OFF_GRAPH = 4.0


def off_graph(reference: dict[str, Any], X: Matrix, workers: Workers) -> Array:
    """Return what being off the graph adds to each row's squared distances."""
    return _penalties(_remoteness(reference["anchors"], X, workers), reference["reach"])


class TrimmedGraph(Geometry):
    """The graph of the rows that are not remote, and all the rows."""

    keeps_rows = True

    def __init__(
        self,
        trim: float,
        rows: DistinctRows,
        n_clusters: int,
        n_neighbors: int,
        workers: Workers,
    ) -> None:
        flat = EuclideanSpace(rows.X, rows.weights, workers)
        anchors = rows.X[find_anchors(flat, trim, n_clusters, _N_ANCHORS)]
        squares = _remoteness(anchors, rows.X, workers)
        reach = remote_beyond(squares, rows.weights, trim)
        self.reference = {"anchors": anchors, "reach": reach}
        self._rows, self._penalties = rows, _penalties(squares, reach)
        nodes = kept_rows(rows, self._penalties == 0)
        self._adopt(GraphKernel(nodes, n_clusters, n_neighbors, workers))

    def for_clusters(self, n_clusters: int) -> Geometry:
        graph = self._graph.for_clusters(n_clusters)
        if graph is self._graph:
            return self
        assert isinstance(graph, GraphKernel)
        other = copy(self)
        other._adopt(graph)
        return other

    def centers_at_points(self, points: Array) -> Array:
        return self._graph.centers_at_points(points)

    def model(self, centers: Array) -> Model:
        return self._graph.model(centers)

    def _adopt(self, graph: GraphKernel) -> None:
        """Set `space`: the nodes' features, and each other row's nearest node's."""
        nodes, is_off = graph.space.points.X, self._penalties > 0
        features = np.empty((len(is_off), nodes.shape[1]), nodes.dtype)
        features[~is_off] = nodes
        if is_off.any():
            features[is_off] = graph.centers_at_points(self._rows.X[is_off])
        workers, weights = graph.space.workers, self._rows.weights
        self.space = EuclideanSpace(features, weights, workers, is_derived=True)
        self.space.residuals = self._penalties
        self._graph, self.algorithm = graph, graph.algorithm


def _remoteness(anchors: Matrix, X: Matrix, workers: Workers) -> Array:
    return Centroids(dense(anchors).astype(np.float64)).nearest(X, workers)[1]


def _penalties(squares: Array, reach: float) -> Array:
    """Return zero within `reach`, and beyond it more the farther a row is."""
    is_off = squares > reach
    return is_off * _OFF_GRAPH * (2 - reach / np.where(is_off, squares, 1))
