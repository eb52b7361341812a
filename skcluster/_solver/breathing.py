"""Breathing k-means (Fritzke): add centres where the error is high, drop the idlest.

Lloyd's loop cannot carry a centre across the data from where it is spare to where it
is needed. A breath does: it runs the loop with a few centres too many, removes those
that are missed least, and runs it again.
"""

from itertools import count

import numpy as np
from scipy.spatial.distance import cdist

from skcluster._progress import progress
from skcluster._sampling import draw
from skcluster._solver.lloyd import StopRule, lloyd
from skcluster._solver.protocol import VectorPartition, VectorSpace
from skcluster._ties import coarse, descending
from skcluster._typing import Array

_DEPTH = 5
_GAIN = 1e-4
_IN = StopRule(10, 1e-4)
_OUT = StopRule(100, 1e-4)


def breathe(
    space: VectorSpace, centers: Array, rng: np.random.Generator
) -> VectorPartition:
    """Return the best partition found from `centers`."""

    def descend(centers: Array, stop: StopRule) -> VectorPartition:
        return lloyd(space.partition(centers), stop).partition

    best = current = descend(centers, _OUT)
    depth = min(_DEPTH, len(centers)) if len(centers) > 1 else 0
    for _ in progress(count(), "search", space.workers.verbose, lambda: best.inertia()):
        if not depth or not best.inertia():
            break
        grown = descend(_with_more(space, current, depth, rng), _IN)
        current = descend(_without_idlest(grown, len(centers)), _OUT)
        if current.inertia() >= best.inertia() * (1 - _GAIN):
            depth -= 1
        if coarse(current.inertia()) < coarse(best.inertia()):
            best = current
    return best


def _with_more(
    space: VectorSpace, partition: VectorPartition, count: int, rng: np.random.Generator
) -> Array:
    """Return the centres, and one more in each of the clusters with most error."""
    centers, labels = partition.centers, partition.labels
    errors = space.weights * partition.distances()
    worst = descending(np.bincount(labels, errors, len(centers)))[:count]
    rows = []
    for cluster in worst:
        members = np.flatnonzero(labels == cluster)
        if len(members):
            rows.append(members[draw(errors[members], 1, rng)[0]])
    added = space.centers_at(np.array(rows))
    added += 0.9 * (centers[labels[rows]] - added)
    return np.vstack([centers, added])


def _without_idlest(partition: VectorPartition, n_clusters: int) -> Array:
    """Return the `n_clusters` centres that would be missed most."""
    centers = partition.centers
    k, labels = len(centers), partition.labels
    seconds, distances = partition.runners_up()
    extra = partition.weights * (distances - partition.distances())
    losses = np.bincount(labels, extra, k)
    heirs = cdist(centers, centers, "sqeuclidean") + np.diag(np.full(k, np.inf))
    heirs = coarse(heirs).argmin(axis=1)
    kept, spared = np.ones(len(centers), dtype=bool), set()
    for cluster in descending(-losses):
        # A centre is idle only while the neighbour that would take its rows stays.
        if cluster not in spared and kept.sum() > n_clusters:
            kept[cluster] = False
            if len(spared) < n_clusters:
                spared.add(heirs[cluster])
    return centers[kept]
