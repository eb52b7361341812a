"""What the solver asks of a space."""

from typing import Any, Protocol, TypeAlias

import numpy as np

from skcluster._euclidean.sketch import Sketch
from skcluster._runtime.types import Array
from skcluster._runtime.workers import Workers

#: k centres, in whatever form their space keeps them. Never changed in place.
Centers: TypeAlias = Any


class Partition(Protocol):
    """The state of one run: centres, and the rows assigned to them."""

    centers: Centers

    def assign(self) -> bool:
        """Give each row to its nearest centre, and tell whether any label changed."""

    def update(self) -> float:
        """Move each centre to its rows' mean.

        Returns the summed squared movement, as a multiple of the data's variance.
        """

    def inertia(self) -> float:
        """Return the weighted sum of squared distances from rows to their centres."""

    def sizes(self) -> Array:
        """Return the number of rows in each cluster."""

    def farthest(self, count: int) -> tuple[Array, Array]:
        """Return the rows farthest from their centres, farthest first, and labels.

        At most `count` rows, and none that is within rounding of its centre.
        """

    def move(self, rows: Array, clusters: Array) -> None:
        """Put each of `rows` in its entry of `clusters`, ahead of an update."""

    def digest(self) -> int | None:
        """Return a hash of the labels, or None in a space where they cannot cycle."""


class Space(Protocol):
    """Weighted rows and a distance. Read-only, so restarts can share one."""

    workers: Workers
    #: The positive weights of the rows that a start is drawn from.
    weights: Array
    #: Whether Lloyd's loop is too weak here to finish a search; see `MovableSpace`.
    needs_single_moves: bool

    def pass_cost(self, n_clusters: int) -> float:
        """Return the rough time of one assignment of all rows, in nanoseconds."""

    def distances_to_rows(self, rows: Array, caps: Array) -> Array:
        """Return the squared distances from each of `rows` to all, up to `caps`."""

    def centers_at(self, rows: Array) -> Centers:
        """Return centres that sit on `rows`."""

    def partition(self, centers: Centers) -> Partition:
        """Begin a run from `centers`, with every row assigned."""

    def sketch(self, n_clusters: int, rng: np.random.Generator) -> Sketch | None:
        """Return a cheaper space to search in, or None if this is a `VectorSpace`."""


class LabelledPartition(Partition, Protocol):
    """A partition of rows that are all at hand."""

    labels: Array

    def distances(self) -> Array:
        """Return each row's squared distance to its centre."""

    def distances_to(self, clusters: Array) -> Array:
        """Return the squared distances from each centre in `clusters` to all rows."""


class MeansPartition(Partition, Protocol):
    """A partition whose centres are the rows of an array."""

    def unexplained(self) -> float:
        """Return the inertia per weight after an update, in the units of `update`."""


class VectorPartition(LabelledPartition, MeansPartition, Protocol):
    """A partition that the search can work on."""

    #: Squared distances up to this one may be rounding error.
    resolution: float | Array

    def second_distances(self) -> Array:
        """Return each row's squared distance to its second nearest centre."""


class VectorSpace(Space, Protocol):
    """A space that the search can add centres to and take them from."""

    def partition(self, centers: Array) -> VectorPartition: ...


class MovablePartition(LabelledPartition, Protocol):
    """A partition whose centres are plain means."""

    #: The clusters' weights at the last update.
    cluster_weights: Array


class MovableSpace(Space, Protocol):
    """A space that single rows can be moved in."""

    def distances_among(self, rows: Array) -> Array:
        """Return the squared distances between all pairs of `rows`."""
