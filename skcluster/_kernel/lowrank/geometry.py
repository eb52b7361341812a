"""Landmark features in a Euclidean space."""

from collections.abc import Callable

import numpy as np

from skcluster._data.rows import DistinctRows
from skcluster._euclidean.space import EuclideanSpace
from skcluster._kernel.expansion import Expansion
from skcluster._kernel.lowrank.features import LandmarkMap, check_features
from skcluster._runtime.memory import require_memory
from skcluster._runtime.types import Array
from skcluster._runtime.workers import Workers
from skcluster._solver.geometry import Geometry, Model
from skcluster._solver.partition import RowPartition


class LowRankKernel(Geometry):
    """The model keeps only the landmarks. `choose` finds others, for more clusters."""

    algorithm = "lowrank"

    def __init__(
        self,
        features: LandmarkMap,
        choose: Callable[[int], LandmarkMap],
        rows: DistinctRows,
        workers: Workers,
    ) -> None:
        check_features(features)
        require_memory(
            len(rows.weights)
            * (features.width * np.dtype(features.dtype).itemsize * 1.2 + 100),
            "Lower n_landmarks, fit a sample, or pass X as a Dask array.",
        )
        self._map, self._choose, self._rows = features, choose, rows
        self.gamma, self.embed = features.kernel.gamma, features.embed
        X = features.features(rows.X, workers)
        self.space = EuclideanSpace(X, rows.weights, workers, is_derived=True)

    def for_clusters(self, n_clusters: int) -> Geometry:
        if n_clusters <= self._map.n_clusters:
            return self
        features = self._choose(max(n_clusters, 2 * self._map.n_clusters))
        return LowRankKernel(features, self._choose, self._rows, self.space.workers)

    def centers_at_points(self, points: Array) -> Array:
        return self._map.centers_at_points(points, self.space.workers)

    def model(self, centers: Array) -> Expansion:
        return self._map.model(centers)

    def assignment(self, partition: RowPartition, model: Model) -> tuple[Array, Array]:
        # The kernel itself has the last word, as in `predict`.
        return model.nearest(self._rows.X, self.space.workers)
