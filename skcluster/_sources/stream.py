"""Rows that come in batches, and are kept only as a summary of bounded size."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from skcluster._bordered import bordered
from skcluster._data.blocks import Block
from skcluster._data.matrices import squared_norms, stack
from skcluster._data.rows import distinct_rows
from skcluster._data.sampling import subsample
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers, tiles
from skcluster._solver.geometry import Geometry, Method, Model, Outcome, Source
from skcluster._solver.partition import Borders, Partition, nearest_members
from skcluster._solver.rules.trim import farthest_kept
from skcluster._sources.microclusters import MicroClusters, fold

#: Cells: a base, and more for each cluster. More lower the inertia, and cost time.
_CELLS_BASE, _CELLS_PER_CLUSTER = 512, 25
#: Rows kept as they came, for what means cannot tell: `score`, a cutoff, a width.
_SAMPLE = 2048
#: Rows that may wait to be folded into the cells: call overhead against the pickle.
_PENDING = 2048
#: A long stream is thinned, to about this many rows per cell each time it triples.
_ROWS_PER_CELL = 10
#: The centres are stale once new rows have added this share to the weight; or this
#: share more to the inertia than as many typical rows would.
_GROWTH, _SURPRISE = 0.5, 0.005


class Stream(NamedTuple):
    """All that is known of the rows so far. Its fields are fit to store."""

    seed: int
    cells: tuple[Matrix, Array, float]
    sample: tuple[Matrix, Array]
    pending: tuple[tuple[Matrix, Array], ...] = ()
    #: Each is a weight and an inertia: of the rows of a `fit` that came before, which
    #: the sample lacks; of all rows when the centres were set; and of the rows since.
    inherited: tuple[float, float] = 0.0, 0.0
    solved: tuple[float, float] = 0.0, 0.0
    fresh: tuple[float, float] = 0.0, 0.0
    #: The weight of all rows at the last full search.
    searched: float = 0.0

    @classmethod
    def begin(
        cls, seed: int, X: Matrix, weights: Array, inertia: float = 0.0
    ) -> "Stream":
        """Start from weighted points that stand for earlier rows, if there were any."""
        cells = X.astype(np.float64), weights, inertia
        earlier = float(weights.sum()), inertia
        return cls(seed, cells, (X[:0], weights[:0]), (), earlier, earlier)

    @property
    def sampled_share(self) -> float:
        """The share of all the weight that the sample stands for."""
        sampled = self.sample[1].sum()
        return float(sampled / (sampled + self.inherited[0]))

    @property
    def is_sampled(self) -> bool:
        """Whether the sample tells of all rows. A few after a large `fit` do not."""
        return self.sampled_share >= 0.5

    @property
    def is_stale(self) -> bool:
        """Whether the centres should be found again."""
        (weight, inertia), (new_weight, new_inertia) = self.solved, self.fresh
        expected = inertia * new_weight / weight if weight else 0.0
        has_grown = new_weight > _GROWTH * weight
        return has_grown or new_inertia - expected > _SURPRISE * inertia

    @property
    def needs_search(self) -> bool:
        """Whether the rows have doubled since the last full search."""
        return self.solved[0] + self.fresh[0] >= 2 * self.searched

    @property
    def is_full(self) -> bool:
        """Whether the waiting rows should be folded."""
        return sum(len(weights) for _, weights in self.pending) >= _PENDING

    def extended(
        self, X: Matrix, weights: Array, errors: Array, n_cells: int, n_seen: int
    ) -> "Stream":
        """Add a batch, whose rows add `errors` to the inertia of today's centres.

        A row is kept with a chance that follows its share of the weight and of the
        inertia, so a far one always is.
        """
        fresh = self.fresh[0] + weights.sum(), self.fresh[1] + errors.sum()
        weight, inertia = self.solved[0] + fresh[0], self.solved[1] + fresh[1]
        shares = weights / (weight or 1) + errors / (inertia or 1)
        chances = np.minimum(_ROWS_PER_CELL * n_cells / 2 * shares, 1)
        rng = np.random.default_rng([self.seed, n_seen])
        kept = np.flatnonzero(rng.random(len(weights)) < chances)
        batch = ((X[kept], weights[kept] / chances[kept]),) if len(kept) else ()
        fresh = float(fresh[0]), float(fresh[1])
        return self._replace(pending=self.pending + batch, fresh=fresh)

    def folded(self, n_cells: int, n_seen: int, workers: Workers) -> "Stream":
        """Bring the waiting rows into the cells and the sample."""
        if not self.pending:
            return self
        X, weights = map(stack, zip(*self.pending, strict=True))
        rng = np.random.default_rng([self.seed, n_seen, 1])
        cells = MicroClusters(*self.cells)
        size = max(_PENDING, 2 * n_cells) * 2  # more would open too few cells at a time
        for tile in tiles(len(weights), size):
            cells = fold(cells, X[tile], weights[tile], n_cells, rng, workers)
        X, weights = stack([self.sample[0], X]), np.r_[self.sample[1], weights]
        if len(weights) > _SAMPLE:
            order = rng.permutation(len(weights))
            drawn, weights = subsample(weights[order], _SAMPLE, rng)
            X = X[order[drawn]]
        return self._replace(cells=cells[:], sample=(X, weights), pending=())

    def with_inertia(self, sampled: float) -> "Stream":
        """Note new centres, under which the sample's inertia is `sampled`."""
        solved = self.solved[0] + self.fresh[0], self.inherited[1] + sampled
        searched = solved[0] if self.needs_search else self.searched
        return self._replace(solved=solved, fresh=(0.0, 0.0), searched=searched)


def n_cells(n_clusters: int) -> int:
    """Return how many cells a stream needs for `n_clusters`."""
    return _CELLS_BASE + _CELLS_PER_CLUSTER * n_clusters


class Streamed(Source):
    """The solver sees the cells, and the outcome describes the last batch.

    Attributes
    ----------
    sampled_inertia : float
        The inertia of the stream's sample, under the last outcome.
    """

    def __init__(
        self,
        stream: Stream,
        batch: tuple[Matrix, Array],
        method: Method,
        trim: float,
        cutoff: float | None,
        workers: Workers,
    ) -> None:
        means, weights, _ = stream.cells
        if method.metric == "cosine":  # a cell pulls as hard as the sum of its rows
            weights = weights * np.sqrt(squared_norms(means))
        means = means.astype(np.result_type(batch[0].dtype, stream.sample[0].dtype))
        self.rows = distinct_rows(*method.view(means, weights, workers), workers)
        self.longest = len(self.rows.weights)
        self._batch, self._workers = batch, workers
        self._trim, self._sample = trim, distinct_rows(*stream.sample, workers)
        self._is_sampled = stream.is_sampled
        self._cutoff = None if self._is_sampled else cutoff

    def reduce(
        self,
        measure: Callable[[Block, Workers], Any],
        merge: Callable[[Sequence[Any]], Any],
    ) -> Any:
        rows = self._sample if self._is_sampled else self.rows
        return measure(Block(rows.X, rows.weights, rows.source, None), self._workers)

    def own_labels(self, labels: Array) -> Array:
        return labels

    def outcome(
        self, geometry: Geometry, partition: Partition, *, is_final: bool
    ) -> Outcome:
        centers = geometry.model(partition.centers)
        borders = geometry.borders(partition)
        X, weights, *_ = self._sample if len(self._sample.weights) else self.rows
        uncut = borders and borders._replace(cutoff=np.inf)
        labels, errors = bordered(centers, uncut).nearest(X, self._workers)
        if self._trim:  # rows lie further out than the means of their cells
            kept = farthest_kept(errors, weights, self._trim * weights.sum())
            cutoff = self._cutoff or kept * (1 + 1e-6)
            borders = (borders or Borders())._replace(cutoff=cutoff)
            labels = np.where(errors > cutoff, -1, labels)
            errors = errors.clip(max=cutoff)
        self._labelled = X, weights, labels
        self.sampled_inertia = float(weights @ errors)
        model, k = bordered(centers, borders), len(partition.sizes())
        labels, errors = model.nearest(self._batch[0], self._workers)
        described = describe_batch(
            model, k, *self._batch, labels, errors, self._workers
        )
        return Outcome(centers, labels, *described, borders)

    def labelled_rows(self, outcome: Outcome) -> tuple[Matrix, Array, Array]:
        return self._labelled


def describe_batch(
    model: Model,
    n_clusters: int,
    X: Matrix,
    weights: Array,
    labels: Array,
    errors: Array,
    workers: Workers,
) -> tuple[float, Array]:
    """Return the inertia, and each cluster's best row; any row if it has none here."""
    nearest = nearest_members(np.where(weights > 0, labels, -1), errors, n_clusters)
    if (absent := nearest < 0).any():
        nearest[absent] = model.distances(X, workers).argmin(axis=0)[absent]
    return float(weights @ errors), nearest
