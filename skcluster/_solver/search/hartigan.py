"""Hartigan's single-row moves.

A row pulls its own centre towards itself, so it can be nearest that centre and still
be better placed elsewhere. Under a narrow kernel this freezes Lloyd's loop at its
start. Each move made here lowers the objective, for indefinite kernels too.
"""

import numpy as np

from skcluster._data.ties import coarse
from skcluster._runtime.compile import compiled, inner
from skcluster._runtime.progress import progress
from skcluster._runtime.types import Array
from skcluster._solver.partition import RowPartition
from skcluster._solver.protocol import GramSpace

#: Rows that are moved among themselves before the others' distances are renewed.
_BATCH = 512
#: Stop at a round that gains less than this share of the inertia.
_NEGLIGIBLE = 1e-7
#: The most rounds: a base, and enough to move every row a few times.
_BASE_ROUNDS, _MOVES_PER_ROW = 100, 4
#: The most passes over one batch.
_MAX_SWEEPS = 20


def hartigan(space: GramSpace, partition: RowPartition) -> None:
    """Make the most promising moves, batch by batch, while they gain anything."""
    weights = space.weights
    rounds = range(_BASE_ROUNDS + _MOVES_PER_ROW * len(weights) // _BATCH)
    for _ in progress(rounds, "exact moves", space.workers.verbose, partition.inertia):
        partition.update()
        labels = partition.labels
        cluster_weights = np.bincount(labels, weights, len(partition.sizes()))
        distances = partition.distances_to(np.arange(len(cluster_weights)))
        gains = np.empty(len(weights))
        _best_gains(distances, labels, weights, cluster_weights, gains)
        least_gain = _NEGLIGIBLE * abs(partition.inertia())
        if not gains[gains > 0].sum() > least_gain > 0:
            break
        rows = np.argsort(-coarse(gains), kind="stable")[:_BATCH]
        batch = distances.take(rows, axis=1), labels[rows], weights[rows]
        among = space.distances_among(rows)
        gain = _sweep(*batch, cluster_weights, among, least_gain / len(weights))
        partition.move(rows, batch[1])
        if gain <= least_gain:
            break
    partition.update()
    partition.assign()


@inner
def _best_move(
    distances: Array, i: int, own: int, weight: float, cluster_weights: Array
) -> tuple[float, int]:
    """Return the most that moving row `i` can gain, and the cluster to move it to."""
    rest = cluster_weights[own] - weight
    if rest <= 1e-9 * weight:
        return -np.inf, own
    least, target = np.inf, own
    for c in range(len(cluster_weights)):
        cost = distances[c, i] * cluster_weights[c] / (cluster_weights[c] + weight)
        if c != own and cost + 1e-10 * abs(cost) < least:
            least, target = cost, c
    return weight * (distances[own, i] * cluster_weights[own] / rest - least), target


@compiled
def _best_gains(
    distances: Array,
    labels: Array,
    weights: Array,
    cluster_weights: Array,
    gains: Array,
) -> None:
    """Write `gains`."""
    for i in range(len(labels)):
        own = np.int64(labels[i])
        gains[i] = _best_move(distances, i, own, weights[i], cluster_weights)[0]


@compiled
def _sweep(
    distances: Array,
    labels: Array,
    weights: Array,
    cluster_weights: Array,
    among: Array,
    least_gain: float,
) -> float:
    """Move rows, keeping `distances`, `labels` and `cluster_weights` up to date.

    `among` holds the rows' squared distances to each other. Returns the total gain.
    """
    total = 0.0
    for _ in range(_MAX_SWEEPS):
        before = total
        for i in range(len(labels)):
            own = np.int64(labels[i])
            gain, target = _best_move(distances, i, own, weights[i], cluster_weights)
            if gain <= least_gain:
                continue
            total += gain
            labels[i] = target
            for c, weight in (own, -weights[i]), (target, weights[i]):
                cluster_weights[c] += weight
                # The centre goes this share of the way to the row: Stewart's theorem.
                step = weight / cluster_weights[c]
                inward = step * (1 - step) * distances[c, i]
                for j in range(len(labels)):
                    distances[c, j] += step * (among[i, j] - distances[c, j]) - inward
        if total == before:
            break
    return total
