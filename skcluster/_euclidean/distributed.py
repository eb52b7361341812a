"""Rows in Dask blocks. Each block runs the in-memory loops, and sends back sums."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skcluster._data.blocks import Block, Blocks
from skcluster._data.rows import DistinctRows, distinct_rows, squared_norms, stack
from skcluster._data.sampling import draw_evenly
from skcluster._euclidean.centroids import Centroids
from skcluster._euclidean.means import (
    SIZE,
    SQUARES,
    WEIGHT,
    totals_of,
    unexplained,
    variance,
)
from skcluster._euclidean.nearest import nearest_labels
from skcluster._euclidean.points import Points
from skcluster._euclidean.sketch import Sketch, sample_rows
from skcluster._euclidean.space import EuclideanSpace
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.partition import farthest_rows, nearest_members

#: A mean of equal rows can be this share of its length away from them.
_MEAN_ROUNDING = 1e-12


class BlockSpace:
    """A `Space` of `blocks`. Starts are drawn, and searched for, in their `sample`."""

    needs_single_moves = False

    def __init__(self, blocks: Blocks, sample: EuclideanSpace) -> None:
        self.blocks, self.sample = blocks, sample
        self.workers, self.weights = sample.workers, sample.weights

    def pass_cost(self, n_clusters: int) -> float:
        return np.inf  # a round trip to every block

    def distances_to_rows(self, rows: Array, caps: Array) -> Array:
        return self.sample.distances_to_rows(rows, caps)

    def centers_at(self, rows: Array) -> Array:
        return self.sample.centers_at(rows)

    def centers_of(self, labels: Array, n_clusters: int) -> Array:
        """Return the means of the labelled rows; any row for an empty cluster."""
        measure = partial(_given_totals, self.sample.points.origin, n_clusters)
        totals = self.blocks.reduce(measure, sum, labels)
        return self.sample.means(totals, self.centers_at(np.zeros(n_clusters, int)))[0]

    def partition(self, centers: Array) -> "BlockPartition":
        return BlockPartition(self, centers)

    def sketch(self, n_clusters: int, rng: np.random.Generator) -> Sketch:
        return Sketch(self.sample, has_same_rows=False)


class BlockPartition:
    """A `Partition` of a `BlockSpace`. It knows the clusters' totals, not labels."""

    def __init__(self, space: BlockSpace, centers: Array) -> None:
        self._blocks, self._sample, self.centers = space.blocks, space.sample, centers
        self._origin = space.sample.points.origin
        self._totals = np.empty(0)
        self.assign()
        self._variance = variance(self._totals)

    def assign(self) -> bool:
        previous = self._totals
        measure = partial(_tally, self._origin, self.centers)
        self._totals = self._blocks.reduce(measure, sum)
        # Sums keep their order, so the same labels give the very same totals.
        return not np.array_equal(previous, self._totals)

    def update(self) -> float:
        self.centers, shift = self._sample.means(self._totals, self.centers)
        return shift / self._variance if self._variance else shift

    def inertia(self) -> float:
        offsets, totals = self.centers - self._origin, self._totals
        lengths = totals[:, SQUARES].sum() + totals[:, WEIGHT] @ squared_norms(offsets)
        return float(lengths - 2 * np.vdot(offsets, totals[:, :SIZE]))

    def unexplained(self) -> float:
        return unexplained(self._totals, self._variance)

    def sizes(self) -> Array:
        return self._totals[:, SIZE]

    def farthest(self, count: int) -> tuple[Array, Array]:
        """Bring the farthest rows here, and number them from 0 for `move`."""
        rounding = _MEAN_ROUNDING**2 * squared_norms(self.centers).max()
        resolution = self._sample.resolution + rounding
        measure = partial(_strays, self.centers, resolution, count)
        self._strays = self._blocks.reduce(measure, partial(_merge_strays, count))
        return np.arange(len(self._strays.labels)), self._strays.labels

    def move(self, rows: Array, clusters: Array) -> None:
        X, weights, labels, _ = (part[rows] for part in self._strays)
        points, k = Points(X, Workers(), self._origin), len(self.centers)
        self._totals += totals_of(points, weights, clusters, k)
        self._totals -= totals_of(points, weights, labels, k)

    def digest(self) -> int:
        return hash(self._totals.tobytes())


def sample_blocks(
    blocks: Blocks, size: int, n_sought: int, seed: int, workers: Workers
) -> DistinctRows:
    """Return at most `size` weighted rows that stand for all: a sample of samples.

    If `n_sought` clusters are to be found in it, it takes care to keep small, far ones.
    """
    thin = partial(_thin, size, n_sought, seed)
    X, weights, _ = blocks.reduce(partial(_sample_block, thin), thin)
    return distinct_rows(X, weights, workers)


def survey(blocks: Blocks, model: Any, n_clusters: int) -> tuple[float, Array]:
    """Return the inertia of `model`, and the position of each cluster's nearest row."""
    measure = partial(_survey_block, model, n_clusters)
    inertia, _, positions = blocks.reduce(measure, _merge_surveys)
    return inertia, positions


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


def _sample_block(thin: Any, block: Block, workers: Workers) -> Any:
    return thin([block[:3]])


def _thin(size: int, n_sought: int, seed: int, parts: Sequence[Any]) -> Any:
    X, weights, positions = map(stack, zip(*parts, strict=True))
    if len(weights) <= size:
        return X, weights, positions
    rng = np.random.default_rng([seed, positions[0], len(positions)])
    if not n_sought:
        rows, chances = draw_evenly(weights, size, rng)
        return X[rows], weights[rows] / chances, positions[rows]
    with Workers(1) as workers:
        rows, weights = sample_rows(Points(X, workers), weights, size, n_sought, rng)
    return X[rows], weights, positions[rows]


def _survey_block(
    model: Any, n_clusters: int, block: Block, workers: Workers
) -> tuple[float, Array, Array]:
    labels, distances = model.nearest(block.X, workers)
    rows = nearest_members(labels, distances, n_clusters)
    least = np.where(rows < 0, np.inf, distances[rows])
    return float(block.weights @ distances), least, block.positions[rows]


def _merge_surveys(parts: Sequence[Any]) -> tuple[float, Array, Array]:
    inertias, least, positions = map(np.array, zip(*parts, strict=True))
    best = least.argmin(axis=0), np.arange(least.shape[1])
    return float(inertias.sum()), least[best], positions[best]
