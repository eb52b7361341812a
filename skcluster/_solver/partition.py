"""What any partition of in-memory rows can tell from its labels and distances."""

from abc import ABC, abstractmethod

import numpy as np

from skcluster._data.ties import coarse, descending
from skcluster._runtime.types import Array


class AssignedRows(ABC):
    """The part of a `Partition` that does not depend on its space."""

    labels: Array
    weights: Array
    #: Squared distances up to this one may be rounding error.
    resolution: float | Array

    @abstractmethod
    def distances(self) -> Array:
        """Return each row's squared distance to its centre."""

    @abstractmethod
    def sizes(self) -> Array:
        """Return the number of rows in each cluster."""

    @abstractmethod
    def distances_to(self, clusters: Array) -> Array:
        """Return the squared distances from each centre in `clusters` to all rows."""

    def inertia(self) -> float:
        return float(self.weights @ self.distances())

    def farthest(self, count: int) -> tuple[Array, Array]:
        rows = farthest_rows(self.distances(), self.resolution, count)
        return rows, self.labels[rows]

    def representatives(self) -> Array:
        """Return each cluster's row nearest its centre; any row for an empty one."""
        rows = nearest_members(self.labels, self.distances(), len(self.sizes()))
        for cluster in np.flatnonzero(rows < 0):
            rows[cluster] = coarse(self.distances_to(np.array([cluster]))).argmin()
        return rows


def farthest_rows(distances: Array, resolution: float | Array, count: int) -> Array:
    """Return at most `count` rows that are beyond `resolution`, farthest first."""
    rows = np.flatnonzero(distances > resolution)
    if len(rows) > count:
        rounded = coarse(distances[rows])
        rows = rows[rounded >= np.partition(rounded, -count)[-count]]
    return rows[descending(distances[rows])[:count]]


def nearest_members(labels: Array, distances: Array, n_clusters: int) -> Array:
    """Return the first row of each cluster with the least distance, or -1 if none."""
    distances, least = coarse(distances), np.full(n_clusters, np.inf)
    np.minimum.at(least, labels, distances)
    nearest = np.flatnonzero(distances == least.take(labels))[::-1]
    rows = np.full(n_clusters, -1)
    np.put(rows, labels[nearest], nearest)
    return rows
