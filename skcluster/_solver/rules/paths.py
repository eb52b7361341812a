"""Successive shortest paths on the graph of clusters.

Each cluster has a price, and every row lies where its cost plus the price is least.
Weight flows from clusters with too much to clusters with too little. The edge from one
cluster to another is the row that is cheapest to move, and prices rise along the way so
that no row would rather be elsewhere. Once the sizes are right, that proves the
assignment to be the cheapest (Ahuja, Magnanti and Orlin, "Network Flows").

A cluster's quota is the size that it aims for, between its limits. One more node, the
hub, passes quota from cluster to cluster at no cost. Prices are relative to the hub's:
positive only at an upper limit, and negative only at a lower one.
"""

from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np

from skcluster._runtime.compile import compiled, inner
from skcluster._runtime.types import Array

#: Sizes that differ by less than this share of the total weight are equal.
ROUNDING = 1e-12


class Options(NamedTuple):
    """The clusters that rows near a border could lie in; a row's are consecutive."""

    rows: Array
    clusters: Array
    costs: Array  #: of a unit of the row's weight, in that cluster
    flows: Array  #: how much of the row's weight is there


def quotas_at(prices: Array, sizes: Array, lower: Array, upper: Array) -> Array:
    """Return the sizes nearest `sizes` that `prices` allow."""
    free = sizes.clip(lower, upper)
    return np.where(prices > 0, upper, np.where(prices < 0, lower, free))


def signed(prices: Array, edges: Array) -> Array:
    """Return the clusters' prices less the hub's, with no sign that rounding gave."""
    can_grow, can_shrink = edges[:-1, -1] == 0, edges[-1, :-1] == 0
    least, most = np.where(can_shrink, 0, -np.inf), np.where(can_grow, 0, np.inf)
    return (prices[:-1] - prices[-1]).clip(least, most)


def rebalance(
    options: Options,
    horizon: Array,
    sizes: Array,
    prices: Array,
    lower: Array,
    upper: Array,
) -> tuple[Array, Array, bool]:
    """Move `options.flows` until the clusters' `sizes` meet their limits.

    A move from cluster a to b that is not among the options costs `horizon[a, b]` or
    more. Returns the new prices, the cost of each edge, and whether the sizes were met
    with no need for such a move. If not, only the prices are of use.
    """
    quotas = quotas_at(prices, sizes, lower, upper)
    surplus = np.append(sizes - quotas, quotas.sum() - sizes.sum())
    room = np.array([upper - quotas, quotas - lower])
    edges = np.full((len(surplus), len(surplus)), np.inf)
    edges[:-1, :-1] = horizon
    edges[:-1, -1], edges[-1, :-1] = np.where(room > 0, 0, np.inf)
    prices = np.append(prices, 0.0)
    tolerance = ROUNDING * sizes.sum()
    is_met = _drain(options, horizon, tolerance, surplus, room, edges, prices)
    return signed(prices, edges), edges, is_met


@compiled
def _drain(
    options: Options,
    horizon: Array,
    tolerance: float,
    surplus: Array,
    room: Array,
    edges: Array,
    prices: Array,
) -> bool:
    """Send each node's surplus to the nodes that lack weight.

    Writes the flows and the last four arguments. `room` holds how far each quota can
    rise, and how far it can fall.
    """
    hub, flows = len(horizon), options.flows
    # A heap for each pair of clusters holds moves, as (cost, from option, to option).
    # Heap 0 stays empty, and stands for the pairs that have none.
    heaps = [[(0.0, 0, 0)][:0]]
    heap_of = np.zeros((hub, hub), np.int64)
    for option in range(len(flows)):
        if flows[option] > 0:
            _offer_moves(options, option, heaps, heap_of, edges)

    previous, lengths = np.empty(hub + 1, np.int64), np.empty(hub + 1)
    leaves, joins = np.empty(hub + 1, np.int64), np.empty(hub + 1, np.int64)
    is_met = True
    for source in range(hub + 1):
        while surplus[source] > tolerance:
            end = _shortest_path(
                source, tolerance / (hub + 1), surplus, edges, prices, lengths, previous
            )
            if end < 0:
                break  # what is left is rounding error

            # The path, from its end. At a cluster, weight joins and leaves by options,
            # or else they are -1.
            path, leaves[end], joins[source] = [end], -1, -1
            amount = min(surplus[source], -surplus[end])
            while path[-1] != source:
                a, b = previous[path[-1]], path[-1]
                path.append(a)
                if a == hub or b == hub:
                    leaves[a] = joins[b] = -1
                    amount = min(amount, room[1, b] if a == hub else room[0, a])
                    continue
                heap = heaps[heap_of[a, b]]
                if len(heap) and heap[0][0] <= edges[a, b]:
                    _, leaves[a], joins[b] = heap[0]
                else:  # pretend to cross the horizon, to get the other prices right
                    leaves[a], joins[b], is_met = -1, -1, False
            for a in path:
                # A parted row that only passes through is no bottleneck there.
                if leaves[a] >= 0 and leaves[a] != joins[a]:
                    amount = min(amount, flows[leaves[a]])

            surplus[source] -= amount
            surplus[end] += amount
            for a in path:
                if a != source and hub in (a, previous[a]):
                    cluster, rise = (previous[a], amount) if a == hub else (a, -amount)
                    _raise_quota(cluster, rise, room, edges)
                if joins[a] >= 0 and joins[a] != leaves[a]:
                    if flows[joins[a]] == 0:
                        _offer_moves(options, joins[a], heaps, heap_of, edges)
                    flows[joins[a]] += amount
                if leaves[a] >= 0 and joins[a] != leaves[a]:
                    flows[leaves[a]] -= amount
                    if flows[leaves[a]] == 0:
                        _drop_moves(options, leaves[a], heaps, heap_of, horizon, edges)
    return is_met


@inner
def _shortest_path(
    source: int,
    tolerance: float,
    surplus: Array,
    edges: Array,
    prices: Array,
    lengths: Array,
    previous: Array,
) -> int:
    """Return the nearest node that lacks weight, or -1, by Dijkstra's method.

    Writes the path to `previous`, and raises `prices` until the path costs nothing.
    """
    for b in range(len(prices)):
        lengths[b] = np.inf
    is_open = np.ones(len(prices), np.bool_)
    a, lengths[source] = source, 0.0
    while surplus[a] >= -tolerance:
        is_open[a] = False
        here, price = lengths[a], prices[a]
        for b in range(len(prices)):
            step = edges[a, b] + prices[b] - price
            length = here + (step if step > 0 else 0.0)
            is_shorter = length < lengths[b]
            previous[b] = a if is_shorter else previous[b]
            lengths[b] = length if is_shorter else lengths[b]
        a, least = -1, np.inf
        for b in range(len(prices)):
            if is_open[b] and lengths[b] < least:
                a, least = b, lengths[b]
        if a < 0:
            return -1
    for b in range(len(prices)):
        prices[b] += 0.0 if is_open[b] else lengths[a] - lengths[b]
    return a


@inner
def _raise_quota(cluster: int, rise: float, room: Array, edges: Array) -> None:
    """Write the cluster's `room`, and its `edges` to and from the hub."""
    room[0, cluster] -= rise
    room[1, cluster] += rise
    edges[cluster, -1] = 0 if room[0, cluster] > 0 else np.inf
    edges[-1, cluster] = 0 if room[1, cluster] > 0 else np.inf


@inner
def _options_of_row(options: Options, option: int) -> Any:
    """Return the range of the options that belong to the same row as `option`."""
    first, end, row = option, option + 1, options.rows[option]
    while first > 0 and options.rows[first - 1] == row:
        first -= 1
    while end < len(options.rows) and options.rows[end] == row:
        end += 1
    return range(first, end)


@inner
def _offer_moves(
    options: Options, option: int, heaps: Any, heap_of: Array, edges: Array
) -> None:
    """Write the moves out of `option` to `heaps`, `heap_of` and `edges`."""
    a = options.clusters[option]
    for other in _options_of_row(options, option):
        if other != option:
            b = options.clusters[other]
            cost = options.costs[other] - options.costs[option]
            if heap_of[a, b] == 0:
                heap_of[a, b] = len(heaps)
                heaps.append(heaps[0].copy())
            heappush(heaps[heap_of[a, b]], (cost, option, other))
            edges[a, b] = min(edges[a, b], cost)


@inner
def _drop_moves(
    options: Options,
    option: int,
    heaps: Any,
    heap_of: Array,
    horizon: Array,
    edges: Array,
) -> None:
    """Bring `heaps` and `edges` up to date, now that `option` holds no weight."""
    a = options.clusters[option]
    for other in _options_of_row(options, option):
        b = options.clusters[other]
        heap = heaps[heap_of[a, b]]
        while len(heap) and options.flows[heap[0][1]] == 0:
            heappop(heap)
        edges[a, b] = min(heap[0][0], horizon[a, b]) if len(heap) else horizon[a, b]
