"""What the solver asks of a space."""

from abc import ABC, abstractmethod
from typing import Any, Self, TypeAlias

import numpy as np

from skcluster._runtime.types import Array
from skcluster._runtime.workers import Workers
from skcluster._solver.partition import Partition, RowPartition, Rule

#: k centres, in whatever form their space keeps them. Never changed in place.
Centers: TypeAlias = Any


class Space(ABC):
    """Weighted rows and a distance. Read-only, so restarts can share one."""

    workers: Workers

    @property
    @abstractmethod
    def local(self) -> "VectorSpace | GramSpace":
        """The rows that starts are found in: these, or a sample of remote ones."""

    @abstractmethod
    def pass_cost(self, n_clusters: int) -> float:
        """Return the nanoseconds of one assignment, roughly, to share out threads."""

    @abstractmethod
    def centers_of(self, labels: Array, n_clusters: int) -> Centers:
        """Return the means of the labelled rows; any row for an empty cluster."""

    @abstractmethod
    def partition(self, centers: Centers, rule: Rule | None = None) -> Partition:
        """Begin a run from `centers`, with every row assigned."""


class RowSpace(Space):
    """A space whose rows are all in memory."""

    #: Positive, one for each row.
    weights: Array
    #: What the space misses of each row's squared distance to any centre. Only a rule
    #: needs to know.
    residuals: Array | None = None

    @abstractmethod
    def without(self, is_dropped: Array) -> Self:
        """Return a space in which these rows have no say. Centres carry over."""

    @abstractmethod
    def distances_to_rows(self, rows: Array, caps: Array) -> Array:
        """Return the squared distances from each of `rows` to all, up to `caps`."""

    def closer_pairs(self, rows: Array, caps: Array) -> tuple[Array, Array, Array]:
        """List the distances to `rows` under `caps`: place in `rows`, row, square."""
        distances = self.distances_to_rows(rows, caps)
        places, others = np.nonzero(distances < caps)
        return places, others, distances[places, others]

    @abstractmethod
    def distances_among(self, rows: Array) -> Array:
        """Return the squared distances between all pairs of `rows`."""

    @abstractmethod
    def centers_at(self, rows: Array) -> Centers:
        """Return centres that sit on `rows`."""

    @abstractmethod
    def partition(self, centers: Centers, rule: Rule | None = None) -> RowPartition: ...


class VectorSpace(RowSpace):
    """Rows with coordinates. Centres are a (k, d) array, so a search can edit them."""

    n_features: int
    #: Whether the coordinates were computed, as a kernel's or a projection's are.
    is_derived: bool

    @property
    def local(self) -> "VectorSpace":
        return self

    @abstractmethod
    def sample(
        self, size: int, n_clusters: int, rng: np.random.Generator
    ) -> "VectorSpace":
        """Return at most `size` rows, weighted to stand for all."""

    @abstractmethod
    def projection(self, n_axes: int, rng: np.random.Generator) -> "VectorSpace":
        """Return the same rows on their leading principal axes."""

    @abstractmethod
    def draft(self, labels: Array, rng: np.random.Generator) -> "Draft":
        """Return the clusters of `labels`, without the empty ones, ready for edits."""


class GramSpace(RowSpace):
    """Rows known by their kernel values alone."""

    @property
    def local(self) -> "GramSpace":
        return self

    @abstractmethod
    def embedding(self, n_landmarks: int, rng: np.random.Generator) -> VectorSpace:
        """Return the same rows, with coordinates in the span of some landmarks."""

    @abstractmethod
    def span(self, partition: RowPartition) -> VectorSpace:
        """Return the same rows, with coordinates in the span of its clusters' means."""


class Draft(ABC):
    """Clusters that are edited locally, at a cost that does not grow with their number.

    Each row knows only a few rival clusters, so it need not be with its nearest centre.
    No cluster is ever empty.
    """

    labels: Array

    @property
    @abstractmethod
    def n_clusters(self) -> int:
        """How many clusters there are now."""

    @abstractmethod
    def inertia(self) -> float:
        """Return the weighted sum of squared distances from rows to their means."""

    @abstractmethod
    def look_around(self) -> None:
        """Tell each row of its nearest other centre. This alone costs rows times k."""

    @abstractmethod
    def move_rows(self) -> float:
        """Make a round of single moves to rivals; return the share of inertia saved."""

    @abstractmethod
    def split_gains(self) -> Array:
        """Try a split of each cluster, and return how much inertia each would save."""

    @abstractmethod
    def split(self, clusters: Array) -> None:
        """Make the splits of `clusters` that `split_gains` has just found to gain."""

    @abstractmethod
    def losses(self) -> Array:
        """Return about how much the inertia would rise without each cluster."""

    @abstractmethod
    def heirs(self) -> Array:
        """Return for each cluster one that would take its rows; itself if unknown."""

    @abstractmethod
    def drop(self, clusters: Array) -> None:
        """Give the rows of `clusters` to rivals. The `heirs` of these must stay."""
