"""What `KernelKMeans` asks of a route."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from skcluster._runtime.types import Array
from skcluster._solver.protocol import Centers


class Outcome(NamedTuple):
    """What a finished partition says of the route's rows."""

    labels: Array | None  #: None if only `predict` can settle them
    inertia: float
    representatives: Array


class Route(ABC):
    """A space that holds the rows as a kernel sees them."""

    space: Any
    algorithm = "exact"

    #: Returns centres at the images of points. A precomputed kernel has no points.
    centers_at_points: Callable[[Array], Centers]

    @abstractmethod
    def model(self, partition: Any) -> Any:
        """Return the partition's centres, as an `Expansion` or a `GraphModel`."""

    def inertia(self, partition: Any) -> float:
        """Return the objective of the partition."""
        return partition.inertia()

    def outcome(self, partition: Any, model: Any) -> Outcome:
        """Describe the final `partition`, whose centres are `model`."""
        return Outcome(
            partition.labels, partition.inertia(), partition.representatives()
        )
