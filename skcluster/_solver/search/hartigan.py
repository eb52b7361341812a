"""Hartigan's single-row moves, in any space.

A row pulls its own centre towards itself, so it can be nearest that centre and still
be better placed elsewhere. That matters in small clusters, and under a narrow kernel it
freezes Lloyd's loop at its start. Each move lowers the objective, for indefinite
kernels too.
"""

import numpy as np

from skcluster._data.ties import coarse_number, descending
from skcluster._runtime.compile import compiled, inner
from skcluster._runtime.progress import progress
from skcluster._runtime.types import Array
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
        gains = np.empty(len(labels))
        _rate(distances, labels, weights, cluster_weights, gains)
        if not min(gains[gains > 0].sum(), before - inertia) > least_gain > 0:
            break
        rows, before = descending(gains)[:batch_size], inertia
        batch = distances.take(rows, axis=1), labels[rows], weights[rows]
        among = space.distances_among(rows)
        _sweep(*batch, cluster_weights, among, least_gain / len(weights))
        partition.move(rows, batch[1])
        partition.update()
    partition.assign()


@compiled
def _rate(
    distances: Array,
    labels: Array,
    weights: Array,
    cluster_weights: Array,
    gains: Array,
) -> None:
    """Write the most that each row `gains` by a move. `distances` has a column each."""
    for i in range(len(labels)):
        gains[i] = _best_move(distances, i, labels[i], weights[i], cluster_weights)[0]


@compiled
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
        has_moved = False
        for i in range(len(labels)):
            own, weight = labels[i], weights[i]
            gain, target = _best_move(distances, i, own, weight, cluster_weights)
            if not gain > least_gain:
                continue
            labels[i], has_moved = target, True
            for side in range(2):
                c, change = (target, weight) if side else (own, -weight)
                cluster_weights[c] += change
                # The centre goes this share of the way to the row: Stewart's theorem.
                step = change / cluster_weights[c]
                inward = step * (1 - step) * distances[c, i]
                for j in range(len(labels)):
                    distances[c, j] += step * (among[i, j] - distances[c, j]) - inward
        if not has_moved:
            break


@inner
def _best_move(
    distances: Array, i: int, own: int, weight: float, cluster_weights: Array
) -> tuple[float, int]:
    """Return what row `i` gains in the best other cluster, and that cluster."""
    least, target, rest = np.inf, 0, cluster_weights[own] - weight
    for c in range(len(cluster_weights)):
        cost = distances[c, i] * (cluster_weights[c] / (cluster_weights[c] + weight))
        if c != own and coarse_number(cost) < coarse_number(least):
            least, target = cost, c
    saving = distances[own, i] * (cluster_weights[own] / rest)
    return weight * (saving - least) if rest > 1e-9 * weight else -np.inf, target
