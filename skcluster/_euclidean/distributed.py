"""Rows in Dask blocks. Each block runs the in-memory loops, and sends back sums."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from skcluster._data.blocks import Block, Blocks
from skcluster._data.matrices import squared_norms, stack
from skcluster._euclidean.centroids import Centroids
from skcluster._euclidean.means import (
    SIZE,
    SQUARES,
    WEIGHT,
    totals_of,
)
from skcluster._euclidean.nearest import nearest_labels
from skcluster._euclidean.points import Points
from skcluster._euclidean.space import EuclideanSpace, SummedPartition
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.partition import Borders, Partition, Rule, farthest_rows
from skcluster._solver.protocol import Space

#: A mean of equal rows can be this share of its length away from them.
_MEAN_ROUNDING = 1e-12


class BlockSpace(Space):
    """A space of `blocks`. Starts are drawn, and searched for, in their `sample`.

    Given a partition of the sample, `blocks` leaves out the rows beyond its cutoff.
    """

    def __init__(
        self, blocks: Callable[[Partition | None], Blocks], sample: EuclideanSpace
    ) -> None:
        self._blocks, self._sample, self.workers = blocks, sample, sample.workers

    @property
    def local(self) -> EuclideanSpace:
        return self._sample

    def pass_cost(self, n_clusters: int) -> float:
        return np.inf  # a round trip to every block

    def centers_of(self, labels: Array, n_clusters: int) -> Array:
        measure = partial(_given_totals, self._sample.points.origin, n_clusters)
        totals = self._blocks(None).reduce(measure, sum, labels)
        fallback = self._sample.centers_at(np.zeros(n_clusters, int))
        return self._sample.means(totals, fallback)[0]

    def partition(self, centers: Array, rule: Rule | None = None) -> "BlockPartition":
        return BlockPartition(self._blocks, self._sample, centers, rule)


class BlockPartition(SummedPartition):
    """A partition of a `BlockSpace`. It knows the clusters' totals, not labels.

    A `rule` can only trim. It works on the sample, whose cutoff then holds for all.
    """

    def __init__(
        self,
        blocks: Callable[[Partition | None], Blocks],
        sample: EuclideanSpace,
        centers: Array,
        rule: Rule | None,
    ) -> None:
        self._blocks_for, self._origin = blocks, sample.points.origin
        self._sampled = sample.partition(centers, rule) if rule else None
        self.totals = np.empty(0)
        super().__init__(sample, centers)

    @property
    def may_cycle(self) -> bool:
        return self._sampled is not None  # the cutoff is an estimate

    def borders(self) -> Borders | None:
        return self._sampled.borders() if self._sampled else None

    def assign(self) -> bool:
        if self._sampled:
            self._sampled.centers = self.centers
            self._sampled.assign()
        self._blocks, previous = self._blocks_for(self._sampled), self.totals
        measure = partial(_tally, self._origin, self.centers)
        self.totals = self._blocks.reduce(measure, sum)
        # Sums keep their order, so the same labels give the very same totals.
        return not np.array_equal(previous, self.totals)

    def inertia(self) -> float:
        offsets, totals = self.centers - self._origin, self.totals
        lengths = totals[:, SQUARES].sum() + totals[:, WEIGHT] @ squared_norms(offsets)
        return float(lengths - 2 * np.vdot(offsets, totals[:, :SIZE]))

    def farthest(self, count: int) -> tuple[Array, Array]:
        """Bring the farthest rows here, and number them from 0 for `move`."""
        rounding = _MEAN_ROUNDING**2 * squared_norms(self.centers).max()
        resolution = self.space.resolution + rounding
        measure = partial(_strays, self.centers, resolution, count)
        self._strays = self._blocks.reduce(measure, partial(_merge_strays, count))
        return np.arange(len(self._strays.labels)), self._strays.labels

    def move(self, rows: Array, clusters: Array) -> None:
        X, weights, labels, _ = (part[rows] for part in self._strays)
        points, k = Points(X, Workers(), self._origin), len(self.centers)
        self.totals += totals_of(points, weights, clusters, k)
        self.totals -= totals_of(points, weights, labels, k)

    def digest(self) -> int:
        return hash(self.totals.tobytes())


def _tally(origin: Array, centers: Array, block: Block, workers: Workers) -> Array:
    points = Points(block.X, workers, origin)
    return totals_of(
        points, block.weights, nearest_labels(points, centers), len(centers)
    )


def _given_totals(
    origin: Array, n_clusters: int, block: Block, workers: Workers
) -> Array:
    assert block.labels is not None
    points = Points(block.X, workers, origin)
    return totals_of(points, block.weights, block.labels, n_clusters)


class _Strays(NamedTuple):
    X: Matrix
    weights: Array
    labels: Array
    distances: Array


def _strays(
    centers: Array, resolution: float, count: int, block: Block, workers: Workers
) -> _Strays:
    labels, distances = Centroids(centers).nearest(block.X, workers)
    rows = farthest_rows(distances, resolution, count)
    return _Strays(block.X[rows], block.weights[rows], labels[rows], distances[rows])


def _merge_strays(count: int, parts: Sequence[_Strays]) -> _Strays:
    strays = _Strays._make(map(stack, zip(*parts, strict=True)))
    rows = farthest_rows(strays.distances, 0, count)
    return _Strays._make(part[rows] for part in strays)
