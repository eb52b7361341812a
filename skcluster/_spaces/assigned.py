"""What any partition of in-memory rows can tell from its labels and distances."""

from abc import ABC, abstractmethod

import numpy as np

from skcluster._ties import coarse, descending
from skcluster._typing import Array


class AssignedRows(ABC):
    """The part of a `Partition` that does not depend on its space."""

    labels: Array
    weights: Array
    #: Squared distances up to this one may be rounding error.
    resolution: float
    is_cycling = False

    @abstractmethod
    def distances(self) -> Array:
        """Return each row's squared distance to its centre."""

    @abstractmethod
    def sizes(self) -> Array:
        """Return the number of rows in each cluster."""

    @abstractmethod
    def distances_to(self, clusters: Array) -> Array:
        """Return every row's squared distance to the centres of `clusters`."""

    def inertia(self) -> float:
        return float(self.weights @ self.distances())

    def farthest(self, count: int) -> tuple[Array, Array]:
        distances = self.distances()
        rows = np.flatnonzero(distances > self.resolution)
        if len(rows) > count:
            rounded = coarse(distances[rows])
            rows = rows[rounded >= np.partition(rounded, -count)[-count]]
        rows = rows[descending(distances[rows])[:count]]
        return rows, self.labels[rows]

    def representatives(self) -> Array:
        """Return each cluster's row nearest its centre; any row for an empty one."""
        distances, sizes = coarse(self.distances()), self.sizes()
        least = np.full(len(sizes), np.inf)
        np.minimum.at(least, self.labels, distances)
        nearest = np.flatnonzero(distances == least.take(self.labels))
        rows = np.full(len(sizes), len(distances))
        np.minimum.at(rows, self.labels[nearest], nearest)
        for cluster in np.flatnonzero(sizes == 0):
            rows[cluster] = coarse(self.distances_to(np.array([cluster]))).argmin()
        return rows
