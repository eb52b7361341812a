"""The state of one run of the loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from skcluster._data.ties import coarse, descending
from skcluster._runtime.types import Array

#: An assignment rule. It takes a partition whose centres have just moved, and each
#: row's nearest centre. It returns new labels, and may keep state between iterations.
Rule: TypeAlias = Callable[["RowPartition", Array], Array]


class Partition(ABC):
    """Centres, and the rows assigned to them.

    Movement and spread are measured as shares of the rows' total variance.
    """

    centers: Any

    @abstractmethod
    def assign(self) -> bool:
        """Give each row to a centre, and tell whether any label changed."""

    @abstractmethod
    def update(self) -> float:
        """Move each centre to its rows' mean; return the summed squared movement."""

    @abstractmethod
    def inertia(self) -> float:
        """Return the weighted sum of squared distances from rows to their centres."""

    @abstractmethod
    def unexplained(self) -> float:
        """Return the rows' mean squared distance to their clusters' means."""

    @abstractmethod
    def sizes(self) -> Array:
        """Return the number of rows in each cluster."""

    @abstractmethod
    def farthest(self, count: int) -> tuple[Array, Array]:
        """Return the rows farthest from their centres, farthest first, and labels.

        At most `count` rows, and none that is within rounding of its centre.
        """

    @abstractmethod
    def move(self, rows: Array, clusters: Array) -> None:
        """Put each of `rows` in its entry of `clusters`, ahead of an update."""

    def digest(self) -> int | None:
        """Return a hash of the labels, or None in a space where they cannot cycle."""
        return None


class RowPartition(Partition):
    """A partition of rows that are all in memory."""

    labels: Array
    weights: Array
    #: Squared distances up to this one may be rounding error.
    resolution: float | Array

    @abstractmethod
    def distances(self) -> Array:
        """Return each row's squared distance to its centre."""

    @abstractmethod
    def distances_to(self, clusters: Array) -> Array:
        """Return the squared distances from each centre in `clusters` to all rows."""

    def second_distances(self) -> Array:
        """Return each row's squared distance to the nearest centre but its own."""
        clusters = np.arange(len(self.sizes()))
        is_own = clusters[:, None] == self.labels
        return np.where(is_own, np.inf, self.distances_to(clusters)).min(axis=0)

    def nearest_row(self, cluster: int) -> int:
        """Return the row nearest a centre, whichever cluster the row is in."""
        return int(coarse(self.distances_to(np.array([cluster]))).argmin())

    def inertia(self) -> float:
        return float(self.weights @ self.distances())

    def farthest(self, count: int) -> tuple[Array, Array]:
        rows = farthest_rows(self.distances(), self.resolution, count)
        return rows, self.labels[rows]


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
