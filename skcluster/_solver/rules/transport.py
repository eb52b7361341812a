"""The cheapest assignment under size limits: a transportation problem.

Prices are kept from one set of centres to the next, so they are nearly right already.
Each price has a leeway. While it changes by no more, only rows near a border can move,
and only those are measured and handed to `rebalance`. If that is not enough, the prices
that went furthest get more leeway, and it goes on from there.
"""

from typing import Protocol

import numpy as np
from scipy.sparse import csgraph

from skcluster._data.sampling import subsample
from skcluster._runtime.types import Array
from skcluster._runtime.workers import tiles
from skcluster._solver.partition import Parts
from skcluster._solver.rules.paths import Options, quotas_at, rebalance, signed

#: Costs and rows that are measured at a time: call overhead against cache misses.
_TILE_VALUES, _TILE_ROWS = 2**18, 4096
#: Options that are held at once, at first: more take memory, and fewer more rounds.
_MOST_OPTIONS = 2**19
#: A first leeway takes in this share of the rows at most, by a probe of this many.
_FIRST_SHARE, _PROBE = 0.1, 256
#: A price's leeway is this many times its last change plus the usual one; or after a
#: round that fell short, this many times its change. More measures more rows, and less
#: measures them more often.
_HEADROOM, _WIDENING = 1.5, 6
#: Every round allows this many times more than the last, so that the rounds must end.
_GROWTH = 1.3
#: Prices come from a sample that is this many times smaller, if more than this many
#: times sqrt(rows x clusters) rows must move. The sample leaves about once that many.
_THINNING, _FAR_OFF = 8, 3
#: A piece of a row or a gap between costs under this share is rounding error.
_CRUMB = 1e-9


class Costs(Protocol):
    """What it costs to put each row in each cluster."""

    def costs(self, rows: Array) -> Array:
        """Return the (rows, clusters) costs."""

    def screen(self, rows: Array, prices: Array, reach: Array) -> tuple[Array, Array]:
        """Return labels and close calls, as `RowPartition.screen` does."""


class Transport:
    """Assigns weighted rows to clusters whose sizes lie from `lower` to `upper`."""

    def __init__(
        self, weights: Array, lower: Array, upper: Array, rows: Array | None = None
    ) -> None:
        self._weights, self._lower, self._upper = weights, lower, upper
        self._rows = np.arange(len(weights)) if rows is None else rows
        self.prices = np.zeros(len(lower))
        self._leeway = np.zeros(len(lower))

    def solve(self, costs: Costs) -> tuple[Array, Parts]:
        """Return the cheapest labels; -1 for a parted row, whose pieces follow."""
        start = self.prices
        labels, options, _, is_met = self._round(costs, self._leeway, _MOST_OPTIONS)
        if not is_met and self._is_far_off(labels, start):
            self._take_prices_from_sample(costs)
            start = self.prices
        if not is_met:
            leeway = np.maximum(self._first_leeway(costs), self._wider(start))
            labels, options, _ = self._rounds(costs, leeway)
        changes = _changes(self.prices, start)
        self._leeway = _HEADROOM * (changes + changes.mean())
        return labels, _read_flows(options, self._weights, labels)

    def central_prices(self, costs: Costs) -> Array:
        """Return prices that prove the last solution, with no needless tie.

        Shortest paths leave a row on each border that they crossed. The prices that fit
        the solution are a polytope, and the mean of enough corners lies inside it.
        """
        leeway = self._first_leeway(costs)
        edges = self._rounds(costs, np.full(len(self.prices), leeway))[2]
        prices = np.append(self.prices, 0.0)
        slack = (edges + prices - prices[:, None]).clip(0, leeway)
        paths = csgraph.dijkstra(csgraph.csgraph_from_dense(slack, np.inf))
        return signed(prices + (paths - paths.T).mean(axis=1) / 2, edges)

    def _rounds(self, costs: Costs, leeway: Array) -> tuple[Array, Options, Array]:
        """Make rounds with ever more leeway; return the one that meets the sizes."""
        most = _MOST_OPTIONS
        while True:
            start = self.prices
            labels, options, edges, is_met = self._round(costs, leeway, most)
            if is_met:
                return labels, options, edges
            leeway = np.maximum(_GROWTH * leeway, self._wider(start))
            most = int(_GROWTH * most) + 1

    def _round(
        self, costs: Costs, leeway: Array, most: int
    ) -> tuple[Array, Options, Array, bool]:
        """Return the labels at the old prices, and what `rebalance` made of them."""
        # A row stays if its cluster is cheapest with its price up and the rest down.
        labels, close = costs.screen(self._rows, self.prices - leeway, 2 * leeway)
        options, horizon = self._options(costs, labels, close, leeway, most)
        self.prices, edges, is_met = rebalance(
            options, horizon, self._sizes(labels), self.prices, self._lower, self._upper
        )
        return labels, options, edges, is_met

    def _options(
        self, costs: Costs, labels: Array, close: Array, leeway: Array, most: int
    ) -> tuple[Options, Array]:
        """Return about `most` options at most, and the horizon that `rebalance` takes.

        Writes the true `labels` of the `close` rows.
        """
        prices, limits = self.prices, leeway + leeway[:, None]
        found: list[tuple[Array, ...]] = []
        for tile in tiles(len(close), min(1 + _TILE_VALUES // len(prices), _TILE_ROWS)):
            rows = close[tile]
            extra = costs.costs(self._rows[rows]) + prices
            labels[rows] = homes = extra.argmin(axis=1)
            extra -= extra[np.arange(len(rows)), homes, None]
            at, clusters = np.divmod(
                np.flatnonzero(extra <= limits[homes]), len(prices)
            )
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

    def _is_far_off(self, labels: Array, prices: Array) -> bool:
        n_rows, n_clusters = len(labels), len(self.prices)
        if n_rows < _THINNING * max(_PROBE, 4 * n_clusters):
            return False
        sizes = self._sizes(labels)
        quotas = quotas_at(prices, sizes, self._lower, self._upper)
        share = abs(sizes - quotas).sum() / 2 / sizes.sum()
        return share * n_rows > _FAR_OFF * np.sqrt(n_rows * n_clusters)

    def _take_prices_from_sample(self, costs: Costs) -> None:
        count = len(self._rows) // _THINNING
        drawn, weights = subsample(self._weights, count, np.random.default_rng(0))
        weights *= self._weights.sum() / weights.sum()
        sample = Transport(weights, self._lower, self._upper, self._rows[drawn])
        sample.prices = self.prices
        sample.solve(costs)
        self.prices = sample.prices

    def _wider(self, start: Array) -> Array:
        return _WIDENING * _changes(self.prices, start)

    def _first_leeway(self, costs: Costs) -> float:
        """Return a positive leeway that takes in a few of the rows."""
        probe = self._rows[:: 1 + len(self._rows) // _PROBE]
        priced = costs.costs(probe) + self.prices
        gaps = priced - priced.min(axis=1, keepdims=True)
        gaps = np.where(gaps > _CRUMB * abs(priced), gaps, np.inf).min(axis=1)
        gaps = np.sort(gaps[gaps < np.inf])
        gap = gaps[int(_FIRST_SHARE * len(gaps))] if len(gaps) else 1.0
        # Sizes vary by about the root of the rows, so a small share of many will do.
        share = np.sqrt(len(self.prices) / len(self._rows))
        return gap / 2 * min(share / _FIRST_SHARE, 1)


def _changes(prices: Array, start: Array) -> Array:
    """Return how far each price has come, beyond what the most have in common."""
    changes = prices - start
    return abs(changes - np.sort(changes)[len(changes) // 2])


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


def _read_flows(options: Options, weights: Array, labels: Array) -> Parts:
    """Write the rows' new clusters to `labels`; return the pieces of parted rows."""
    is_used = options.flows > _CRUMB * weights[options.rows]
    used = Parts(options.rows, options.clusters, options.flows).where(is_used)
    is_first = np.diff(used.rows, prepend=-1) > 0
    is_whole = is_first & np.roll(is_first, -1)
    labels[used.rows] = np.where(is_whole, used.clusters, -1)
    return used.where(~is_whole)
