"""Size limits as an assignment rule, with or without trimming.

The trimmed rows go to one more cluster, the last. It costs nothing, its size is fixed,
and its price is the cutoff.
"""

import numpy as np

from skcluster._runtime.types import Array
from skcluster._solver.partition import Borders, Parts, RowPartition, Rule
from skcluster._solver.rules.copies import Copies
from skcluster._solver.rules.transport import Transport
from skcluster._solver.rules.trim import (
    BLANK_DISTANCE,
    farthest_kept,
    full_distances,
    safe_cutoff,
)


class Limits(Rule):
    """The cheapest assignment whose sizes lie from `lower` to `upper`.

    With `copies`, a row is parted only between the user's rows that it stands for.
    """

    may_cycle = True  # through ties, or the rounding of weighted rows

    def __init__(
        self,
        weights: Array,
        n_clusters: int,
        sizes: tuple[float, float, float],
        copies: Copies | None = None,
    ) -> None:
        self._n_rows, self._k, self._copies = len(weights), n_clusters, copies
        if copies and copies.blank_weight:
            weights = np.append(weights, copies.blank_weight)
        lower, upper, self._trimmed = sizes
        last = [self._trimmed] if self._trimmed else []
        limits = (
            np.array([size] * n_clusters + last, float) for size in (lower, upper)
        )
        self.transport, self._weights = Transport(weights, *limits), weights

    def assign(self, partition: RowPartition) -> tuple[Array, Parts]:
        costs, prices = self._costs(partition), self.transport.prices
        if self._trimmed and not prices[-1]:  # a first guess at the cutoff
            rows = np.arange(len(self._weights))
            least = costs.cheapest(rows, prices, np.zeros_like(prices))[2]
            prices[-1] = farthest_kept(least, self._weights, self._trimmed)
        labels, self._parts = self.transport.solve(costs)
        self._blank = labels[self._n_rows :]
        parts = self._parts
        if self._copies and not self._copies.are_single and len(parts.rows):
            parts = self._copies.gathered(self._copies.deal(parts))
            is_whole = np.bincount(parts.rows)[parts.rows] == 1
            labels[parts.rows[is_whole]] = parts.clusters[is_whole]
            parts = parts.where(~is_whole)
        labels = labels[: self._n_rows]
        if self._trimmed:
            np.putmask(labels, labels == self._k, -1)
        return labels, parts.where(
            (parts.clusters < self._k) & (parts.rows < self._n_rows)
        )

    def borders(self, partition: RowPartition) -> Borders:
        prices = self.transport.prices
        if prices.any():
            prices = self.transport.central_prices(self._costs(partition))
        offsets = prices[: self._k]
        if offsets.all():  # every cluster is at a limit, so only differences matter
            prices = prices - offsets.mean()
            offsets = prices[: self._k]
        if not self._trimmed:
            return Borders(offsets)
        rows, clusters, _ = partition.members()
        kept = (full_distances(partition, rows, clusters) + offsets[clusters]).max()
        if (self._blank < self._k).any():
            kept = max(kept, BLANK_DISTANCE + offsets.min())
        return Borders(offsets, safe_cutoff(kept, prices[-1], partition))

    def dealt(self) -> Parts:
        """Return the user's rows that are copies of a parted or the blank row."""
        assert self._copies is not None
        parts = self._parts
        if (self._blank >= 0).any() and self._n_rows not in parts.rows:
            blank = Parts(np.array([self._n_rows]), self._blank, self._weights[-1:])
            parts = Parts._make(map(np.append, parts, blank))
        dealt = self._copies.deal(parts)
        np.putmask(dealt.clusters, dealt.clusters == self._k, -1)
        return dealt

    def _costs(self, partition: RowPartition) -> "_Costs":
        return _Costs(partition, self._n_rows, self._k, self._trimmed > 0)


class _Costs:
    """A partition's squared distances, with the blank row and the trimmed cluster."""

    def __init__(
        self, partition: RowPartition, n_rows: int, n_clusters: int, trims: bool
    ) -> None:
        self._partition, self._trims = partition, trims
        self._n_rows, self._k = n_rows, n_clusters

    def costs(self, rows: Array) -> Array:
        real, residuals = self._real(rows), self._partition.residuals()
        costs = (
            self._partition.distances_from(real)
            if len(real)
            else np.empty((0, self._k))
        )
        if len(real) < len(rows):
            costs = np.vstack([costs, np.full(self._k, BLANK_DISTANCE)])
        if self._trims:
            spared = np.zeros(len(rows)) if residuals is None else -residuals[rows]
            costs = np.column_stack([costs, spared])
        return costs

    def screen(self, rows: Array, prices: Array, reach: Array) -> tuple[Array, Array]:
        if not self._trims:
            return self._among_clusters(rows, prices, reach)
        labels, close, costs = self.cheapest(rows, prices, reach)
        labels[costs > prices[-1]] = self._k
        is_close = abs(costs - prices[-1]) <= reach[labels] + 1e-9 * abs(costs)
        is_close[close] = True
        return labels, np.flatnonzero(is_close)

    def cheapest(self, rows: Array, prices: Array, reach: Array) -> tuple[Array, ...]:
        """Return a screening among the real clusters, and each label's priced cost."""
        labels, close = self._among_clusters(rows, prices[:-1], reach[:-1])
        real, costs = self._real(rows), np.full(len(rows), BLANK_DISTANCE)
        costs[: len(real)] = full_distances(self._partition, real, labels[: len(real)])
        return labels, close, costs + prices[labels]

    def _among_clusters(
        self, rows: Array, prices: Array, reach: Array
    ) -> tuple[Array, Array]:
        real = self._real(rows)
        labels, close = self._partition.screen(real, prices, reach)
        if len(real) < len(rows):
            labels, close = np.append(labels, np.int32(0)), np.append(close, len(real))
        return labels, close

    def _real(self, rows: Array) -> Array:
        """Return the ascending `rows` without the blank one."""
        return rows[: rows.searchsorted(self._n_rows)]
