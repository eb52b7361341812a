"""Rows in Dask blocks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from skcluster._bordered import bordered
from skcluster._data.blocks import Block, Blocks, apply_lazily
from skcluster._euclidean.distributed import BlockSpace
from skcluster._euclidean.sketch import sample_blocks
from skcluster._euclidean.space import EuclideanSpace
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.geometry import Geometry, Method, Model, Outcome, Source
from skcluster._solver.partition import Partition, nearest_members
from skcluster._solver.restarts import Plan


class OnDask(Source):
    """A sample is at hand, for the start. The loop passes over all the blocks."""

    is_whole = False

    def __init__(
        self, blocks: Blocks, method: Method, plan: Plan, workers: Workers
    ) -> None:
        if method.local_only:
            raise ValueError(
                f"{method.local_only} needs all rows in one place, and X is a Dask "
                "collection. Use algorithm='lowrank' with a kernel such as 'rbf', or "
                "fit on X.compute() or a sample of it."
            )
        if plan.rules and plan.rules.has_limits:
            raise ValueError(
                "min_cluster_size and max_cluster_size need all rows in one place, and "
                "X is a Dask collection. Fit on X.compute() or a sample of it."
            )
        self._blocks, self._workers = blocks, workers
        self._seen = blocks.seen_through(partial(_view, method))
        size, n_sought = method.sample_for(plan)
        self.rows = sample_blocks(self._seen, size, n_sought, plan.seeds[0], workers)
        self.longest = blocks.longest

    def reduce(
        self,
        measure: Callable[[Block, Workers], Any],
        merge: Callable[[Sequence[Any]], Any],
    ) -> Any:
        return self._seen.reduce(measure, merge)

    def space(self, geometry: Geometry) -> BlockSpace:
        assert isinstance(geometry.space, EuclideanSpace)
        return BlockSpace(partial(self._kept, geometry), geometry.space)

    def own_labels(self, labels: Array) -> Array:
        return labels

    def outcome(
        self, geometry: Geometry, partition: Partition, *, is_final: bool
    ) -> Outcome:
        centers = geometry.model(partition.centers)
        borders = geometry.borders(partition)
        model = bordered(centers, borders)
        measure = partial(_survey, model, len(partition.sizes()))
        inertia, _, nearest = self._blocks.reduce(measure, _merge_surveys)
        labels = apply_lazily(model.labels, self._blocks.X)
        return Outcome(centers, labels, inertia, nearest, borders)

    def labelled_rows(self, outcome: Outcome) -> tuple[Matrix, Array, Array]:
        X, weights = self.rows.X, self.rows.weights
        model = bordered(outcome.model, outcome.borders)
        return X, weights, model.labels(X, self._workers)

    def _kept(self, geometry: Geometry, sampled: Partition | None) -> Blocks:
        """Return the blocks in the space, less the rows that `sampled` would trim."""
        blocks = self._seen
        if sampled is not None:
            model = bordered(geometry.model(sampled.centers), geometry.borders(sampled))
            blocks = blocks.seen_through(partial(_untrimmed, model))
        return blocks.seen_through(geometry.embed) if geometry.embed else blocks


def _untrimmed(model: Model, block: Block, workers: Workers) -> Block:
    return block.where(model.labels(block.X, workers) >= 0)


def _view(method: Method, block: Block, workers: Workers) -> Block:
    X, weights = method.view(block.X, block.weights, workers)
    return block._replace(X=X).where(weights > 0)


def _survey(
    model: Model, n_clusters: int, block: Block, workers: Workers
) -> tuple[float, Array, Array]:
    """Return the inertia, and the distance and position of each cluster's best row."""
    labels, distances = model.nearest(block.X, workers)
    rows = nearest_members(labels, distances, n_clusters)
    least = np.where(rows < 0, np.inf, distances[rows])
    return float(block.weights @ distances), least, block.positions[rows]


def _merge_surveys(parts: Sequence[Any]) -> tuple[float, Array, Array]:
    inertias, least, positions = map(np.array, zip(*parts, strict=True))
    best = least.argmin(axis=0), np.arange(least.shape[1])
    return float(inertias.sum()), least[best], positions[best]
