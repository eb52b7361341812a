"""The steps from rows to a model: a source, a method, its geometry, and an outcome.

A `Method` is a metric or a kernel. It prepares the rows of a `Source` as a `Geometry`,
whose space the solver works in. The source then applies the result to all its rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from skcluster._data.blocks import Block, View
from skcluster._data.rows import DistinctRows
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.partition import Borders, Partition, RowPartition
from skcluster._solver.protocol import Centers, RowSpace, Space, VectorSpace
from skcluster._solver.restarts import Plan
from skcluster._solver.rules.copies import Copies
from skcluster._solver.search.policy import sample_size


class Model(Protocol):
    """Fitted centres, which can be applied to any rows."""

    def labels(self, X: Matrix, workers: Workers) -> Array:
        """Return each row's nearest centre."""

    def nearest(self, X: Matrix, workers: Workers) -> tuple[Array, Array]:
        """Return each row's nearest centre and what it adds to the inertia."""

    def distances(self, X: Matrix, workers: Workers) -> Array:
        """Return the (n, k) distances."""


class Geometry(ABC):
    """The rows at hand as a metric or a kernel sees them, to solve once or often."""

    space: RowSpace
    #: For `algorithm_` and `gamma_`.
    algorithm = "exact"
    gamma: float | None = None
    #: Whether the model holds the training rows, so that `score` may hold some too.
    keeps_rows = False
    #: Gives remote rows the coordinates of `space`, if those are not their own.
    embed: View | None = None
    #: What a row adds to the inertia, for each unit of squared distance in `space`.
    unit = 1.0
    #: What the model needs, besides, to tell which rows to trim.
    reference: dict[str, Any] | None = None

    def for_clusters(self, n_clusters: int) -> "Geometry":
        """Return these rows ready for another k, reusing what work it can."""
        return self

    @abstractmethod
    def centers_at_points(self, points: Array) -> Centers:
        """Return centres at the images of `points`."""

    @abstractmethod
    def model(self, centers: Centers) -> Model:
        """Return `centers` in a form that does not need this geometry."""

    def measure_residuals(self, X: Matrix) -> None:
        """Tell `space`, for a rule, what an embedding misses of the rows `X`."""
        space = self.space
        if self.embed and space.residuals is None:
            assert isinstance(space, VectorSpace)
            origin = np.zeros((1, space.n_features))
            squares = self.model(origin).nearest(X, space.workers)[1]
            space.residuals = squares - space.partition(origin).distances()

    def borders(self, partition: Partition) -> Borders | None:
        """Return the borders of the partition's rule, in the units of the inertia."""
        if (borders := partition.borders()) is None:
            return None
        offsets, cutoff, _ = borders
        offsets = None if offsets is None else offsets * self.unit
        if cutoff is None:
            return Borders(offsets)
        return Borders(offsets, cutoff * self.unit, self.reference)

    def assignment(self, partition: RowPartition, model: Model) -> tuple[Array, Array]:
        """Return each row's label, and what the row adds to the inertia."""
        return partition.labels, partition.distances() * self.unit

    def is_settled(self, partition: RowPartition) -> bool:
        """Tell whether the model is sure to give the labels of `assignment`."""
        return True


class Outcome(NamedTuple):
    """What a partition says of the rows that the user gave."""

    model: Model
    labels: Array  #: lazy, if the rows are
    inertia: float
    representatives: Array
    borders: Borders | None = None


class Source(ABC):
    """The rows of one fit, as its method sees them."""

    #: The rows at hand: all of them, or a weighted sample that stands for all.
    rows: DistinctRows
    #: The most rows that are in one place at once.
    longest: int
    #: Whether `rows` is all of them.
    is_whole = True
    #: The user's rows behind `rows`, if a rule needs them and they are in memory.
    copies: Copies | None = None

    def reduce(
        self,
        measure: Callable[[Block, Workers], Any],
        merge: Callable[[Sequence[Any]], Any],
    ) -> Any:
        """Measure all the rows, in one block or in several whose results are merged."""
        rows = self.rows
        return measure(Block(rows.X, rows.weights, rows.source, None), Workers())

    def space(self, geometry: Geometry) -> Space:
        """Return the space that the loop runs in."""
        return geometry.space

    def own_labels(self, labels: Array) -> Array:
        """Return labels of the user's rows as `space` takes them."""
        return labels[self.rows.source]

    @abstractmethod
    def outcome(
        self, geometry: Geometry, partition: Partition, *, is_final: bool
    ) -> Outcome:
        """Apply a partition of `space`. If it `is_final`, labels equal `predict`'s."""

    @abstractmethod
    def labelled_rows(self, outcome: Outcome) -> tuple[Matrix, Array, Array]:
        """Return the rows, weights and labels that `score` is to remember."""


class Method(ABC):
    """A metric or a kernel, with its parameters, before it has seen any rows."""

    #: How `score` compares rows: "euclidean", "cosine" or "precomputed".
    metric = "euclidean"
    #: The setting that rules out rows in Dask blocks, if there is one.
    local_only: str | None = None

    def view(self, X: Matrix, weights: Array, workers: Workers) -> tuple[Matrix, Array]:
        """Return the rows as they are compared; an ignored one gets no weight."""
        return X, weights

    def merges_rows(self, plan: Plan) -> bool:
        """Tell whether equal rows become one. A start's labels can part them."""
        return not plan.starts_from_labels

    def sample_for(self, plan: Plan) -> tuple[int, int]:
        """Return how many remote rows to sample, and the clusters to keep there."""
        seeks_start = plan.refine or isinstance(plan.init, str)
        return sample_size(plan.most), plan.most if seeks_start else 0

    @abstractmethod
    def prepare(self, source: Source, plan: Plan, workers: Workers) -> Geometry:
        """Return the geometry of the rows at hand, ready for `plan.n_clusters`."""
