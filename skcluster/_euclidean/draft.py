"""Clusters whose rows look only at a few rivals, so that no step costs rows times k."""

import numpy as np

from skcluster._data.ties import coarse
from skcluster._euclidean import moves
from skcluster._euclidean.moves import MASS, SIZE, Objective
from skcluster._euclidean.nearest import nearest_labels
from skcluster._euclidean.points import Points
from skcluster._runtime.types import Array
from skcluster._solver.protocol import Draft

#: The share of the rows, those nearest a border, that a round tries to move, and its
#: passes over them. More of either gain more for each rating of all rows.
_BORDER, _BORDER_PASSES = 0.25, 4
#: Passes over a cluster for a trial split: a better cut against time.
_SPLIT_PASSES = 2
#: Nanoseconds to measure one row against one centre: a base, and more for each entry.
_COST_BASE, _COST_PER_ENTRY = 10, 0.2


class EuclideanDraft(Draft):
    """A draft of `points`. Each row knows two rivals, and hears of more from others."""

    def __init__(
        self,
        points: Points,
        weights: Array,
        objective: Objective,
        labels: Array,
        rng: np.random.Generator,
    ) -> None:
        self._points, self._rng, self._total_weight = points, rng, weights.sum()
        # Shares keep the squares of the sums within range.
        self._given = points.rows, weights / self._total_weight, objective
        self._pass_cost = points.n_rows * (_COST_BASE + _COST_PER_ENTRY * points.width)
        self._shuffled = rng.permutation(points.n_rows).astype(np.int64, copy=False)
        self._ratings = np.zeros((3, points.n_rows))
        #: The half of each row in its cluster's trial split, and the other half.
        self._sides = np.zeros((2, points.n_rows), np.int32)
        is_filled = np.bincount(labels) > 0
        self.labels = np.full(points.n_rows, -1, np.int32)
        self._table = np.zeros((0, points.n_features + 3))
        #: Per cluster, non-zero if it changed since the rows were rated.
        self._changed = np.zeros(0, np.int64)
        #: Per cluster, the gain of its trial split, or NaN if it has none yet.
        self._gains = np.zeros(0)
        self._sorted: tuple[Array, Array] | None = None
        self._add_clusters(int(is_filled.sum()))
        self._relabel(np.arange(points.n_rows), (np.cumsum(is_filled) - 1)[labels])
        self._rivals = np.tile(self.labels, (2, 1))
        self._rate()

    @property
    def n_clusters(self) -> int:
        return len(self._table)

    def inertia(self) -> float:
        return float(self._rate()[0].sum() * self._total_weight)

    def look_around(self) -> None:
        masses = self._table[:, MASS, None]
        centers = self._table[:, :SIZE] / np.where(masses > 0, masses, 1)
        nearest = nearest_labels(self._points, centers, self.labels)
        is_new = nearest != self._rivals[0]
        self._rivals[1, is_new] = nearest[is_new]
        self._changed[:] = 1

    def move_rows(self) -> float:
        errors, savings, costs = self._rate()
        urges = coarse(savings / (savings + costs + np.finfo(float).tiny))
        n_inner = int((1 - _BORDER) * len(urges))
        # From an urge of a half on, a row gains by moving.
        is_border = urges >= min(np.partition(urges, n_inner)[n_inner], 0.5)
        members = self._by_cluster()[0]
        state = self.labels, self._rivals[0], self._table, self._changed
        border = members[is_border[members]]
        gain = moves.sweep(*self._given, border, _BORDER_PASSES, *state)
        self._gains[self._changed > 0], self._sorted = np.nan, None
        return gain and gain / max(errors.sum(), gain)

    def split_gains(self) -> Array:
        members, starts = self._by_cluster()
        clusters = np.flatnonzero(np.isnan(self._gains)).astype(np.int64, copy=False)
        members = self._with_founders_first(members, starts)
        shared = *self._given, members, starts, self._table, _SPLIT_PASSES
        self._points.workers.over_rows(
            lambda a, b: moves.bisect(
                *shared, clusters[a:b], *self._sides, self._gains
            ),
            len(clusters),
            cost=3 * _SPLIT_PASSES * self._pass_cost * len(clusters) / self.n_clusters,
        )
        return self._gains * self._total_weight

    def split(self, clusters: Array) -> None:
        twins = np.full(self.n_clusters, -1)
        twins[clusters] = self.n_clusters + np.arange(len(clusters))
        self._add_clusters(len(clusters))
        rows = np.flatnonzero(twins[self.labels] >= 0)
        old, leaves = self.labels[rows], self._sides[0, rows] == 1
        self._rivals[1, rows] = np.where(leaves, old, twins[old])
        self._relabel(rows[leaves], twins[old[leaves]])

    def losses(self) -> Array:
        errors, _, costs = self._rate()
        extra = np.bincount(self.labels, costs - errors, self.n_clusters)
        return extra * self._total_weight

    def heirs(self) -> Array:
        members, starts = self._by_cluster()
        return self._rivals[0, members[starts[:-1]]]

    def drop(self, clusters: Array) -> None:
        successors, is_kept = np.arange(self.n_clusters), np.ones(self.n_clusters, bool)
        successors[clusters], is_kept[clusters] = self.heirs()[clusters], False
        rows = np.flatnonzero(~is_kept[self.labels])
        self._relabel(rows, successors[self._rivals[0, rows]])
        self._changed[successors[clusters]] = 1
        numbers = (np.cumsum(is_kept, dtype=np.int32) - 1)[successors]
        self.labels, self._rivals = numbers[self.labels], numbers[self._rivals]
        self._table, self._changed = self._table[is_kept], self._changed[is_kept]
        self._gains = self._gains[is_kept]

    def _add_clusters(self, count: int) -> None:
        self._table = np.pad(self._table, [(0, count), (0, 0)])
        self._changed = np.append(self._changed, np.zeros(count, np.int64))
        self._gains = np.append(self._gains, np.zeros(count))

    def _relabel(self, rows: Array, labels: Array) -> None:
        old_and_new = np.array([self.labels[rows], labels], np.int32)
        shared = *self._given, rows.astype(np.int64, copy=False), old_and_new
        self._points.workers.over_rows(
            lambda *clusters: moves.transfer(*shared, self._table, *clusters),
            self.n_clusters,
            cost=self._pass_cost * len(rows) / len(self.labels),
        )
        self.labels[rows] = labels
        self._changed[old_and_new], self._gains[old_and_new] = 1, np.nan
        self._sorted = None

    def _by_cluster(self) -> tuple[Array, Array]:
        """Return the rows by cluster, shuffled within each, and where each starts."""
        if self._sorted is None:
            keys = self.labels.astype(np.min_scalar_type(self.n_clusters))
            order = np.argsort(keys[self._shuffled], kind="stable")
            sizes = self._table[:, SIZE].astype(np.int64)
            self._sorted = self._shuffled[order], np.append(0, np.cumsum(sizes))
        return self._sorted

    def _with_founders_first(self, members: Array, starts: Array) -> Array:
        """Bring a row to the front of each cluster, drawn by its last known error."""
        edges, firsts = np.append(0, np.cumsum(self._ratings[0, members])), starts[:-1]
        places = self._rng.uniform(edges[firsts], edges[starts[1:]])
        drawn = np.clip(edges.searchsorted(places) - 1, firsts, starts[1:] - 1)
        members = members.copy()
        members[firsts], members[drawn] = members[drawn], members[firsts]
        return members

    def _rate(self) -> Array:
        """Return each row's error, its saving if it left, and its cost at its rival."""
        if self._changed.any():
            members, starts = self._by_cluster()
            hints, salt = self._rivals[0, members], int(self._rng.integers(2**30))
            shared = self.labels, self._table, self._changed, hints, starts, salt
            state = self._rivals, self._ratings
            self._points.workers.over_rows(
                lambda a, b: moves.rate(*self._given, members[a:b], *shared, *state),
                len(members),
                cost=4 * self._pass_cost,
            )
            self._changed[:] = 0
        return self._ratings
