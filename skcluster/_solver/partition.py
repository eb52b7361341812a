"""The state of one run of the loop."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from skcluster._data.ties import coarse, descending
from skcluster._runtime.types import Array


class Parts(NamedTuple):
    """Amounts of weight that rows have in clusters."""

    rows: Array
    clusters: Array
    weights: Array

    def where(self, kept: Array) -> "Parts":
        """Return the entries that a mask or an index selects."""
        return Parts._make(column[kept] for column in self)

    def equals(self, other: "Parts") -> bool:
        """Tell whether the two have the same entries."""
        return self is other or all(map(np.array_equal, self, other))


NO_PARTS = Parts(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))


class Borders(NamedTuple):
    """What a rule changes about the label of any one row."""

    #: Added to the squared distance to each centre.
    offsets: Array | None = None
    #: A row is trimmed if the least of those sums is above this.
    cutoff: float | None = None
    #: What a kernel's model needs, besides, to tell how far off a row is.
    reference: dict[str, Any] | None = None


class Rule(ABC):
    """An assignment step other than "nearest". It serves one run, and has state."""

    #: Whether labels can come round again. The loop then has nothing left to gain.
    may_cycle = False

    @abstractmethod
    def assign(self, partition: "RowPartition") -> tuple[Array, Parts]:
        """Return labels for the partition's centres, and the pieces of parted rows.

        A row that is trimmed or parted has label -1.
        """

    @abstractmethod
    def borders(self, partition: "RowPartition") -> Borders:
        """Return the borders that give the last assignment, ties aside."""


class Partition(ABC):
    """Centres, and the rows assigned to them.

    Movement and spread are measured as shares of the rows' total variance.
    """

    centers: Any
    rule: Rule | None = None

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

    @property
    def may_cycle(self) -> bool:
        """Whether a cycle of labels is a normal end of the loop."""
        return self.rule is not None and self.rule.may_cycle

    @abstractmethod
    def borders(self) -> Borders | None:
        """Return the borders of the `rule`, if there is one."""


class RowPartition(Partition):
    """A partition of rows that are all in memory.

    Only under a rule are there `parts`, or rows with label -1.
    """

    labels: Array
    parts = NO_PARTS
    weights: Array
    #: Squared distances up to this one may be rounding error.
    resolution: float | Array
    #: The relative error of a squared distance, once a fitted model computes it again.
    precision = 1e-8

    @abstractmethod
    def nearest(self) -> Array:
        """Return each row's nearest centre, for reading only."""

    @abstractmethod
    def distances(self) -> Array:
        """Return each row's squared distance to its centre; zero for label -1."""

    @abstractmethod
    def distances_between(self, rows: Array, clusters: Array) -> Array:
        """Return the squared distance of each of `rows` to its entry of `clusters`."""

    @abstractmethod
    def distances_from(self, rows: Array) -> Array:
        """Return the squared distances from each of `rows` to all the centres."""

    @abstractmethod
    def residuals(self) -> Array | None:
        """Return what the space misses of each row's squared distance to any centre."""

    @abstractmethod
    def distances_to(self, clusters: Array) -> Array:
        """Return the squared distances from each centre in `clusters` to all rows."""

    def second_distances(self) -> Array:
        """Return each row's squared distance to the nearest centre but its own."""
        clusters = np.arange(len(self.sizes()))
        is_own = clusters[:, None] == self.labels
        return np.where(is_own, np.inf, self.distances_to(clusters)).min(axis=0)

    def screen(self, rows: Array, offsets: Array, reach: Array) -> tuple[Array, Array]:
        """Return the nearest centre of each of `rows` under `offsets`, and close calls.

        Those are the positions in `rows` of all whose second nearest centre is within
        the nearest one's `reach`, and maybe of others. Their labels may be wrong.
        """
        costs = self.distances_from(rows) + offsets
        labels = costs.argmin(axis=1).astype(np.int32)
        n_near = (costs.min(axis=1) + reach[labels] >= costs.T).sum(axis=0)
        return labels, np.flatnonzero(n_near > 1)

    def longest_step(self, centers: Any) -> float:
        """Return an upper bound on how far any centre has come from `centers`."""
        return np.inf

    def members(self) -> Parts:
        """Return all the weight that is in a cluster: whole rows, then the pieces."""
        rows = np.flatnonzero(self.labels >= 0)
        whole = rows, self.labels[rows], self.weights[rows]
        return Parts._make(map(np.append, whole, self.parts))

    def borders(self) -> Borders | None:
        return self.rule.borders(self) if self.rule else None

    def nearest_row(self, cluster: int) -> int:
        """Return the row nearest a centre, whichever cluster the row is in."""
        return int(coarse(self.distances_to(np.array([cluster]))).argmin())

    def inertia(self) -> float:
        inertia, (rows, clusters, weights) = self.weights @ self.distances(), self.parts
        if len(rows):
            inertia += weights @ self.distances_between(rows, clusters)
        return float(inertia)

    def digest(self) -> int | None:
        return hash(self.labels.tobytes() + self.parts.weights.tobytes())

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
    distances, least = coarse(distances), np.full(n_clusters + 1, np.inf)
    np.minimum.at(least, labels, distances)
    nearest = np.flatnonzero(distances == least.take(labels))[::-1]
    rows = np.full(n_clusters + 1, -1)  # the last entry is for label -1
    np.put(rows, labels[nearest], nearest)
    return rows[:-1]
