"""What the solver asks of a space."""

from typing import Any, Protocol, TypeAlias

from skcluster._parallel import Workers
from skcluster._typing import Array

#: k centres, in whatever form their space keeps them. Never changed in place.
Centers: TypeAlias = Any


class Partition(Protocol):
    """The state of one run: centres, and the rows assigned to them."""

    #: Whether the labels have returned to an earlier state.
    is_cycling: bool

    @property
    def centers(self) -> Centers:
        """The current centres."""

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


class Space(Protocol):
    """Weighted rows and a distance. Read-only, so restarts can share one."""

    workers: Workers

    @property
    def weights(self) -> Array:
        """The rows' positive weights."""

    def pass_cost(self, n_clusters: int) -> float:
        """Return the rough time of one assignment of all rows, in nanoseconds."""

    def distances_to_rows(self, rows: Array) -> Array:
        """Return the squared distances from each of `rows` to all rows."""

    def centers_at(self, rows: Array) -> Centers:
        """Return centres that sit on `rows`."""

    def partition(self, centers: Centers) -> Partition:
        """Begin a run from `centers`, with every row assigned."""
