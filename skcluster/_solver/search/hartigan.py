"""Hartigan's single-row moves, in any space.

A row pulls its own centre towards itself, so it can be nearest that centre and still
be better placed elsewhere. That matters in small clusters, and under a narrow kernel it
freezes Lloyd's loop at its start. Each move lowers the objective, for indefinite
kernels too. Few rows move, so this needs no compiled loop.
"""

import numpy as np

from skcluster._data.ties import coarse, descending
from skcluster._runtime.progress import progress
from skcluster._runtime.types import Array
from skcluster._runtime.workers import cache_tiles
from skcluster._solver.partition import RowPartition
from skcluster._solver.protocol import RowSpace

#: Stop at a round that gains less than this share of the inertia.
_NEGLIGIBLE = 1e-6
#: The most rounds: a base, and enough to move every row a few times.
_BASE_ROUNDS, _MOVES_PER_ROW = 100, 4
#: The most passes over one batch.
_MAX_SWEEPS = 20


def hartigan(space: RowSpace, partition: RowPartition, batch_size: int) -> None:
    """Make the most promising moves while they gain anything.

    `batch_size` rows move among themselves before the others' distances are renewed.
    """
    weights, clusters, before = space.weights, np.arange(len(partition.sizes())), np.inf
    rounds = range(_BASE_ROUNDS + _MOVES_PER_ROW * len(weights) // batch_size)
    partition.update()
    for _ in progress(rounds, "exact moves", space.workers.verbose, partition.inertia):
        labels, distances = partition.labels, partition.distances_to(clusters)
        inertia = float(weights @ distances[labels, np.arange(len(labels))])
        least_gain = _NEGLIGIBLE * abs(inertia)
        cluster_weights = np.bincount(labels, weights, len(clusters))
        gains = np.concatenate(
            [
                _gains(distances[:, tile], labels[tile], weights[tile], cluster_weights)
                for tile in cache_tiles(len(labels), 2 * len(clusters))
            ]
        )
        if not min(gains[gains > 0].sum(), before - inertia) > least_gain > 0:
            break
        rows, before = descending(gains)[:batch_size], inertia
        batch = distances.take(rows, axis=1), labels[rows], weights[rows]
        among = space.distances_among(rows)
        _sweep(*batch, cluster_weights, among, least_gain / len(weights))
        partition.move(rows, batch[1])
        partition.update()
    partition.assign()


def _gains(
    distances: Array, labels: Array, weights: Array, cluster_weights: Array
) -> Array:
    """Return the most that each row gains by a move. `distances` has a column each."""
    own, totals = (labels, np.arange(len(labels))), cluster_weights[:, None]
    costs = distances * (totals / (totals + weights))
    costs[own] = np.inf
    rest = cluster_weights[labels] - weights
    can_leave = rest > 1e-9 * weights
    savings = distances[own] * cluster_weights[labels] / np.where(can_leave, rest, 1)
    return np.where(can_leave, weights * (savings - costs.min(axis=0)), -np.inf)


def _sweep(
    distances: Array,
    labels: Array,
    weights: Array,
    cluster_weights: Array,
    among: Array,
    least_gain: float,
) -> None:
    """Move rows, keeping `distances`, `labels` and `cluster_weights` up to date.

    `among` holds the rows' squared distances to each other.
    """
    for _ in range(_MAX_SWEEPS):
        gains = _gains(distances, labels, weights, cluster_weights)
        movers = np.flatnonzero(gains > least_gain).tolist()
        if not movers:
            break
        for i in movers:
            own, weight = labels[i], weights[i]
            rest = cluster_weights[own] - weight
            if rest <= 1e-9 * weight:
                continue
            costs = distances[:, i] * (cluster_weights / (cluster_weights + weight))
            costs[own] = np.inf
            target = coarse(costs).argmin()
            saving = distances[own, i] * cluster_weights[own] / rest
            if weight * (saving - costs[target]) <= least_gain:
                continue
            labels[i] = target
            for c, change in (own, -weight), (target, weight):
                cluster_weights[c] += change
                # The centre goes this share of the way to the row: Stewart's theorem.
                step = change / cluster_weights[c]
                inward = step * (1 - step) * distances[c, i]
                distances[c] += step * (among[i] - distances[c]) - inward
