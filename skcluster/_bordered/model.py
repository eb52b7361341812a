"""A fitted model under size limits or trimming: its centres, and its `Borders`."""

from typing import NamedTuple

import numpy as np

from skcluster._bordered.diagonal import nearest_by_block
from skcluster._data.sphere import directions
from skcluster._euclidean.centroids import Centroids
from skcluster._euclidean.distances import own_distances
from skcluster._euclidean.nearest import nearest_labels
from skcluster._euclidean.points import Points
from skcluster._kernel.expansion import Expansion
from skcluster._kernel.graph.trimmed import off_graph
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers, tiles
from skcluster._solver.geometry import Model
from skcluster._solver.partition import Borders

#: Distances to all the centres that are held at a time.
_TILE_VALUES = 2**22


def bordered(model: Model, borders: Borders | None) -> Model:
    """Return the model that labels rows: `model` itself, if there are no `borders`."""
    return model if borders is None else _Bordered(model, borders)


class _Bordered(NamedTuple):
    """Labels each row on its own. `borders` are in the units of the inertia."""

    model: Model
    borders: Borders

    def labels(self, X: Matrix, workers: Workers) -> Array:
        if self.borders.cutoff is None and isinstance(self.model, Expansion):
            return self._shifted(self.model).labels(X, workers)
        return self.nearest(X, workers)[0]

    def nearest(self, X: Matrix, workers: Workers) -> tuple[Array, Array]:
        offsets, cutoff, _ = self.borders
        labels, costs = self._cheapest(X, workers)
        errors = costs if offsets is None else costs - offsets[labels]
        if cutoff is None:
            return labels, errors
        return np.where(costs > cutoff, -1, labels), np.where(costs > cutoff, 0, errors)

    def distances(self, X: Matrix, workers: Workers) -> Array:
        distances, reference = self.model.distances(X, workers), self.borders.reference
        if reference is not None:
            extra = np.sqrt(off_graph(reference, X, workers))[:, None]
            np.hypot(distances, extra, out=distances, casting="same_kind")
        return distances

    def _cheapest(self, X: Matrix, workers: Workers) -> tuple[Array, Array]:
        """Return the cluster with the least error plus offset, and that sum."""
        model, (offsets, _, reference) = self
        if isinstance(model, Expansion):
            if reference is not None:
                return nearest_by_block(self._shifted(model), reference, X, workers)
            return self._shifted(model).nearest(X, workers)
        if offsets is None:
            labels, costs = model.nearest(X, workers)
        elif isinstance(model, Centroids):
            labels, costs = _cheapest_centroid(model, offsets, X, workers)
        else:
            labels, costs = _cheapest_of_all(model, offsets, X, workers)
        if reference is not None:
            costs = costs + off_graph(reference, X, workers)
        return labels, costs

    def _shifted(self, model: Expansion) -> Expansion:
        offsets = self.borders.offsets
        return model if offsets is None else model._replace(norms=model.norms + offsets)


def _cheapest_centroid(
    model: Centroids, offsets: Array, X: Matrix, workers: Workers
) -> tuple[Array, Array]:
    if model.on_sphere:  # the squared distance is twice the error
        X, counted = directions(X, np.ones(X.shape[0]), workers)
        flat = Centroids(model.centers)
        labels, costs = _cheapest_centroid(flat, 2 * offsets, X, workers)
        labels[counted == 0] = offsets.argmin()
        return labels, np.where(counted == 0, 1 + offsets.min(), costs / 2)
    labels = nearest_labels(Points(X, workers), model.centers, offsets=offsets)
    return labels, own_distances(X, model.centers, labels, workers) + offsets[labels]


def _cheapest_of_all(
    model: Model, offsets: Array, X: Matrix, workers: Workers
) -> tuple[Array, Array]:
    labels, least = np.empty(X.shape[0], np.int32), np.empty(X.shape[0])
    for tile in tiles(X.shape[0], 1 + _TILE_VALUES // len(offsets)):
        costs = model.distances(X[tile].astype(np.float64), workers) ** 2 + offsets
        labels[tile], least[tile] = costs.argmin(axis=1), costs.min(axis=1)
    return labels, least
