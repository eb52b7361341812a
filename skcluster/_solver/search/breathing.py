"""Breathing k-means (Fritzke): add centres where the error is high, drop the idlest.

Lloyd's loop cannot carry a centre across the data from where it is spare to where it
is needed. A breath does: it runs the loop with a few centres too many, removes those
that are missed least, and runs it again.
"""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from scipy.spatial.distance import cdist

from skcluster._data.sampling import draw
from skcluster._data.ties import coarse, descending
from skcluster._runtime.progress import progress
from skcluster._runtime.types import Array
from skcluster._solver.lloyd import ROUGHLY, settle
from skcluster._solver.partition import RowPartition
from skcluster._solver.protocol import VectorSpace

#: The most iterations with the extra centres. More judge them better, and cost time.
_ITERATIONS_IN = 20
#: A centre that splits a cluster starts this share of the way out to one of its rows.
_NUDGE = 0.1


def breathe(
    space: VectorSpace,
    start: RowPartition,
    depths: Sequence[int],
    rng: np.random.Generator,
    gain: float = 1e-4,
) -> RowPartition:
    """Return the best partition found from `start`.

    A breath adds as many centres as the current entry of `depths`. Each breath that
    fails moves one entry on, and the search ends with the last. A breath fails, and a
    run of the loop ends, if it saves less than the share `gain` of the inertia.
    """
    k, n_failed = len(start.centers), 0
    best = current = settle(start, gain)

    def lowest() -> float:
        return best.inertia()

    additions = cycle([_splits, _strays])
    for add in progress(additions, "search", space.workers.verbose, lowest):
        if n_failed >= len(depths) or k == 1:
            break
        errors = served_errors(space, current)
        if not errors.any():
            break
        added = add(space, current, errors, min(depths[n_failed], k), rng)
        deep = space.partition(np.concatenate([current.centers, added]))
        current = settle(shrunk(space, settle(deep, ROUGHLY, _ITERATIONS_IN), k), gain)
        inertia, record = coarse([current.inertia(), best.inertia()])
        # Coming back to the very same optimum is a stronger sign than doing worse.
        if not inertia < record * (1 - gain):
            n_failed += 1 + (inertia == record)
        if inertia < record:
            best = current
    return best


def grown(
    space: VectorSpace,
    partition: RowPartition,
    n_clusters: int,
    rng: np.random.Generator,
) -> RowPartition:
    """Return a partition with `n_clusters` centres: those given, then new ones."""
    for add in cycle([_splits, _strays]):
        centers, errors = partition.centers, served_errors(space, partition)
        missing = n_clusters - len(centers)
        if missing <= 0:
            break
        if errors.any():
            added = add(space, partition, errors, missing, rng)
        else:
            added = space.centers_at(np.zeros(missing, int))
        partition = space.partition(np.concatenate([centers, added]))
    return partition


def served_errors(space: VectorSpace, partition: RowPartition) -> Array:
    """Return what each row adds to the inertia, rounding errors aside."""
    distances = partition.distances()
    return space.weights * distances * (distances > partition.resolution)


def losses(space: VectorSpace, partition: RowPartition) -> Array:
    """Return how much the inertia would rise without each centre."""
    extra = space.weights * (partition.second_distances() - partition.distances())
    return np.bincount(partition.labels, extra, len(partition.centers))


def beside(centers: Array, rows: Array) -> Array:
    """Return new centres that split the clusters of `centers`, towards their `rows`."""
    return centers + _NUDGE * (rows - centers)


def _splits(
    space: VectorSpace,
    partition: RowPartition,
    errors: Array,
    count: int,
    rng: np.random.Generator,
) -> Array:
    """Return centres beside those with the most error, to even out the clusters."""
    centers, labels = partition.centers, partition.labels
    is_split = np.zeros(len(centers))
    is_split[descending(np.bincount(labels, errors, len(centers)))[:count]] = 1
    rows = draw(errors * is_split.take(labels), 4 * count, rng)
    clusters, first = np.unique(labels[rows], return_index=True)
    return beside(centers[clusters], space.centers_at(rows[first]))


def _strays(
    space: VectorSpace,
    partition: RowPartition,
    errors: Array,
    count: int,
    rng: np.random.Generator,
) -> Array:
    """Return centres on ill-served rows. They find small and overlapping clusters."""
    distances = partition.distances()
    remote = draw(errors * (distances / distances.max()), count // 3, rng)
    rows = np.append(remote, draw(errors, count - len(remote), rng))
    return space.centers_at(np.unique(rows))


def shrunk(
    space: VectorSpace, partition: RowPartition, n_clusters: int
) -> RowPartition:
    """Return a partition at the `n_clusters` centres that would be missed most."""
    while (excess := len(partition.centers) - n_clusters) > 0:
        gaps = coarse(cdist(partition.centers, partition.centers, "sqeuclidean"))
        np.fill_diagonal(gaps, np.inf)
        dropped = idlest(losses(space, partition), gaps.argmin(axis=1), excess)
        partition = space.partition(np.delete(partition.centers, dropped, axis=0))
    return partition


def idlest(losses: Array, heirs: Array, count: int) -> Array:
    """Return at most `count` clusters with low `losses`, whose `heirs` all stay.

    A cluster is idle only while the neighbour that would take its rows is there.
    """
    dropped: set[int] = set()
    spared: set[int] = set()
    for cluster in descending(-losses).tolist():
        if len(dropped) == count:
            break
        heir = heirs.item(cluster)
        if not (cluster in spared or heir in dropped or heir == cluster):
            dropped.add(cluster)
            spared.add(heir)
    return np.array(sorted(dropped), dtype=np.intp)
