"""The metrics of `LloydKMeans`."""

import numpy as np

from skcluster._data.columns import UsedColumns, used_columns
from skcluster._data.sphere import directions
from skcluster._euclidean.centroids import Centroids
from skcluster._euclidean.space import EuclideanSpace
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.geometry import Geometry, Method, Source
from skcluster._solver.restarts import Plan


class Metric(Method):
    """Euclidean distance between rows or, for "cosine", between their directions."""

    def __init__(self, name: str) -> None:
        self.metric, self._on_sphere = name, name == "cosine"

    def view(self, X: Matrix, weights: Array, workers: Workers) -> tuple[Matrix, Array]:
        return directions(X, weights, workers) if self._on_sphere else (X, weights)

    def prepare(self, source: Source, plan: Plan, workers: Workers) -> Geometry:
        X, weights, used = source.rows.X, source.rows.weights, None
        if source.is_whole:
            is_points = not (isinstance(plan.init, str) or plan.starts_from_labels)
            used = used_columns(X, plan.init if is_points else None)
        X = used.narrow(X) if used else X
        space = EuclideanSpace(X, weights, workers, on_sphere=self._on_sphere)
        return Coordinates(space, used)


class Coordinates(Geometry):
    """The rows themselves, less any `used` leaves out. The model is the centres."""

    space: EuclideanSpace

    def __init__(self, space: EuclideanSpace, used: UsedColumns | None) -> None:
        self.space, self._used = space, used
        self.unit = 0.5 if space.on_sphere else 1.0  # a squared chord is 2 (1 - cos)

    def centers_at_points(self, points: Array) -> Array:
        centers = as_centers(points, self.space.on_sphere, "init")
        return np.array(
            self._used.narrow(centers) if self._used else centers, np.float64
        )

    def model(self, centers: Array) -> Centroids:
        centers = self._used.widen(centers) if self._used else centers
        return Centroids(centers, self.space.on_sphere)


def as_centers(points: Array, on_sphere: bool, name: str) -> Array:
    """Return the parameter or attribute `name` as `Centroids` take it."""
    dtype = np.float32 if points.dtype == np.float32 else np.float64
    points = np.ascontiguousarray(points, dtype=dtype)
    if on_sphere:
        points, counted = directions(points, np.ones(len(points)), Workers())
        if not counted.all():
            raise ValueError(
                f"{name} has an all-zero row, which has no direction for "
                "metric='cosine'."
            )
    return points
