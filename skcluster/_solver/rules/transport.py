"""The cheapest assignment under size limits: a transportation problem.

Prices are kept from one set of centres to the next, so they are nearly right already.
While no difference of two prices changes by more than `reach`, only a row whose two
cheapest clusters are within `reach` of each other can move. Only such rows are measured
and handed to `rebalance`. If it needs more, the reach grows and it goes on.
"""

from typing import Protocol

import numpy as np
from scipy.sparse import csgraph

from skcluster._data.sampling import draw_evenly
from skcluster._runtime.types import Array
from skcluster._runtime.workers import tiles
from skcluster._solver.partition import Parts
from skcluster._solver.rules.paths import Options, quotas_at, rebalance, signed

#: Costs and rows that are measured at a time: call overhead against cache misses.
_TILE_VALUES, _TILE_ROWS = 2**18, 4096
#: Options that are held at once, at first: more take memory, and fewer more rounds.
_MOST_OPTIONS = 2**19
#: A first reach takes in this share of the rows, as a probe of this many tells.
_FIRST_SHARE, _PROBE = 0.1, 256
#: The next reach is this many times the last change in prices; and this many times the
#: last reach, if that fell short. Wider measures more rows, and narrower more often.
_HEADROOM, _WIDENING = 1.5, 4
#: Prices come from a sample that is this many times smaller, if more than this many
#: times sqrt(rows x clusters) rows must move. The sample leaves about once that many.
_THINNING, _FAR_OFF = 8, 3
#: A piece under this share of its row is what rounding has left behind.
_CRUMB = 1e-9


class Costs(Protocol):
    """What it costs to put each row in each cluster."""

    def costs(self, rows: Array) -> Array:
        """Return the (rows, clusters) costs."""

    def screen(self, rows: Array, prices: Array, reach: float) -> tuple[Array, Array]:
        """Return labels and close calls, as `RowPartition.screen` does."""


class Transport:
    """Assigns weighted rows to clusters whose sizes lie from `lower` to `upper`."""

    def __init__(
        self, weights: Array, lower: Array, upper: Array, rows: Array | None = None
    ) -> None:
        self._weights, self._lower, self._upper = weights, lower, upper
        self._rows = np.arange(len(weights)) if rows is None else rows
        self.prices = np.zeros(len(lower))
        self._reach = 0.0

    def solve(self, costs: Costs) -> tuple[Array, Parts]:
        """Return the cheapest labels; -1 for a parted row, whose pieces follow."""
        reach = self._reach
        labels, close = costs.screen(self._rows, self.prices, reach)
        if self._is_far_off(labels):
            self._take_prices_from_sample(costs)
            reach = self._first_reach(costs)
            labels, close = costs.screen(self._rows, self.prices, reach)
        start = self.prices
        labels, options, _ = self._rounds(costs, labels, close, reach)
        self._reach = _HEADROOM * np.ptp(self.prices - start)
        return labels, _settle(options, self._weights, labels)

    def central_prices(self, costs: Costs) -> Array:
        """Return prices that prove the last solution, with no needless tie.

        Shortest paths leave a row on each border that they crossed. The prices that fit
        the solution are a polytope, and the mean of enough corners lies inside it.
        """
        reach = self._first_reach(costs)
        labels, close = costs.screen(self._rows, self.prices, reach)
        edges = self._rounds(costs, labels, close, reach)[2]
        prices = np.append(self.prices, 0.0)
        slack = (edges + prices - prices[:, None]).clip(0, reach)
        paths = csgraph.dijkstra(csgraph.csgraph_from_dense(slack, np.inf))
        return signed(prices + (paths - paths.T).mean(axis=1) / 2, edges)

    def _rounds(
        self, costs: Costs, labels: Array, close: Array, reach: float
    ) -> tuple[Array, Options, Array]:
        """Rebalance from a screening, more widely each time, until the sizes are met.

        Returns the last round's starting labels, its options and its edges.
        """
        most = _MOST_OPTIONS
        while True:
            options, horizon = self._options(costs, labels, close, reach, most)
            sizes, limits = self._sizes(labels), (self._lower, self._upper)
            self.prices, edges, is_met = rebalance(
                options, horizon, sizes, self.prices, *limits
            )
            if is_met:
                return labels, options, edges
            reach, most = max(_WIDENING * reach, self._first_reach(costs)), 2 * most
            labels, close = costs.screen(self._rows, self.prices, reach)

    def _options(
        self, costs: Costs, labels: Array, close: Array, reach: float, most: int
    ) -> tuple[Options, Array]:
        """Return about `most` options at most, and the horizon that `rebalance` takes.

        Writes the true `labels` of the `close` rows.
        """
        prices = self.prices
        limits = np.full((len(prices), len(prices)), reach)
        found: list[tuple[Array, ...]] = []
        for tile in tiles(len(close), min(1 + _TILE_VALUES // len(prices), _TILE_ROWS)):
            rows = close[tile]
            extra = costs.costs(self._rows[rows]) + prices
            labels[rows] = homes = extra.argmin(axis=1)
            extra -= extra[np.arange(len(rows)), homes, None]
            at, clusters = np.nonzero(extra <= limits[homes])
            found.append((rows[at], clusters, extra[at, clusters]))
            if sum(len(part[0]) for part in found) > max(most, 4 * limits.size):
                found = [_cheapest(found, labels, limits, most // 4)]
        rows, clusters, extra = _joined(found)
        flows = self._weights[rows] * (clusters == labels[rows])
        options = Options(rows, clusters, extra - prices[clusters], flows)
        horizon = limits - prices + prices[:, None]
        return options, horizon

    def _sizes(self, labels: Array) -> Array:
        return np.bincount(labels, self._weights, len(self.prices))

    def _is_far_off(self, labels: Array) -> bool:
        n_rows, n_clusters = len(labels), len(self.prices)
        if n_rows < _THINNING * max(_PROBE, 4 * n_clusters):
            return False
        sizes = self._sizes(labels)
        quotas = quotas_at(self.prices, sizes, self._lower, self._upper)
        share = abs(sizes - quotas).sum() / 2 / sizes.sum()
        return share * n_rows > _FAR_OFF * np.sqrt(n_rows * n_clusters)

    def _take_prices_from_sample(self, costs: Costs) -> None:
        count = len(self._rows) // _THINNING
        drawn, chances = draw_evenly(self._weights, count, np.random.default_rng(0))
        weights = self._weights[drawn] / chances
        weights *= self._weights.sum() / weights.sum()
        sample = Transport(weights, self._lower, self._upper, self._rows[drawn])
        sample.prices, sample._reach = self.prices, self._reach
        sample.solve(costs)
        self.prices = sample.prices

    def _first_reach(self, costs: Costs) -> float:
        """Return a positive reach that takes in a few of the rows."""
        probe = self._rows[:: 1 + len(self._rows) // _PROBE]
        gaps = np.diff(np.sort(costs.costs(probe) + self.prices)[:, :2])
        gaps = np.sort(gaps[gaps > 0])
        return gaps[int(_FIRST_SHARE * len(gaps))] if len(gaps) else 1.0


def _joined(found: list[tuple[Array, ...]]) -> tuple[Array, ...]:
    nothing = np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0)
    return tuple(map(np.concatenate, zip(nothing, *found, strict=True)))


def _cheapest(
    found: list[tuple[Array, ...]], labels: Array, limits: Array, count: int
) -> tuple[Array, ...]:
    """Keep about `count` moves, the cheapest for each pair of clusters.

    Lowers `limits` to the cost of the cheapest move that each pair loses.
    """
    rows, clusters, extra = _joined(found)
    is_move = clusters != labels[rows]
    moves = np.flatnonzero(is_move)
    pairs = labels[rows[moves]].astype(np.intp) * len(limits) + clusters[moves]
    order = np.lexsort((extra[moves], pairs))
    moves, pairs = moves[order], pairs[order]
    ranks = np.arange(len(pairs)) - pairs.searchsorted(pairs)
    per_pair = max(int(np.bincount(ranks).cumsum().searchsorted(count)), 1)
    limits.flat[pairs[ranks == per_pair]] = extra[moves[ranks == per_pair]]
    is_move[moves[ranks >= per_pair]] = False
    is_kept = is_move | (clusters == labels[rows]) & np.isin(rows, rows[is_move])
    return rows[is_kept], clusters[is_kept], extra[is_kept]


def _settle(options: Options, weights: Array, labels: Array) -> Parts:
    """Write the rows' new clusters to `labels`; return the pieces of parted rows."""
    is_used = options.flows > _CRUMB * weights[options.rows]
    used = Parts(options.rows, options.clusters, options.flows).where(is_used)
    is_first = np.diff(used.rows, prepend=-1) > 0
    is_whole = is_first & np.roll(is_first, -1)
    labels[used.rows] = np.where(is_whole, used.clusters, -1)
    return used.where(~is_whole)
