"""Breathing k-means (Fritzke): add centres where the error is high, drop the idlest.

Lloyd's loop cannot carry a centre across the data from where it is spare to where it
is needed. A breath does: it runs the loop with a few centres too many, removes those
that are missed least, and runs it again.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle

import numpy as np
from scipy.spatial.distance import cdist

from skcluster._data.sampling import draw
from skcluster._data.ties import coarse, descending
from skcluster._runtime.progress import progress
from skcluster._runtime.types import Array
from skcluster._solver.lloyd import settle
from skcluster._solver.partition import RowPartition
from skcluster._solver.protocol import VectorSpace

#: A breath fails if it gains less than this share of the inertia.
_GAIN = 1e-4
#: The most iterations with the extra centres: more judge them better, and cost time.
_ITERATIONS_IN = 20
#: A centre that splits a cluster starts this share of the way out to one of its rows.
_NUDGE = 0.1


def breathe(
    space: VectorSpace,
    start: RowPartition,
    depths: Sequence[int],
    rng: np.random.Generator,
) -> RowPartition:
    """Return the best partition found from `start`.

    A breath adds as many centres as the current entry of `depths`. Each breath that
    fails moves one entry on, and the search ends with the last.
    """
    k, n_failed = len(start.centers), 0
    best = current = settle(start)

    def lowest() -> float:
        return best.inertia()

    for add in progress(
        cycle([_splits, _strays]), "search", space.workers.verbose, lowest
    ):
        errors = served_errors(space, current)
        if n_failed >= len(depths) or k == 1 or not errors.any():
            break
        added = add(space, current, errors, min(depths[n_failed], k), rng)
        deep = space.partition(np.concatenate([current.centers, added]))
        current = settle(shrunk(space, settle(deep, max_iter=_ITERATIONS_IN), k))
        inertia, record = coarse([current.inertia(), best.inertia()])
        # Coming back to the very same optimum is a stronger sign than doing worse.
        n_failed += (inertia > record * (1 - _GAIN)) * (1 + (inertia == record))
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
    return centers[clusters] + _NUDGE * (
        space.centers_at(rows[first]) - centers[clusters]
    )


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
        heir_of = partial(_nearest_other, partition.centers)
        dropped = idlest(losses(space, partition), heir_of, excess)
        partition = space.partition(np.delete(partition.centers, dropped, axis=0))
    return partition


def _nearest_other(centers: Array, cluster: int) -> int:
    gaps = cdist(centers[cluster, None], centers, "sqeuclidean")[0]
    gaps[cluster] = np.inf
    return int(coarse(gaps).argmin())


def idlest(losses: Array, heir_of: Callable[[int], int], count: int) -> Array:
    """Return at most `count` clusters with low `losses`, whose heirs all stay.

    A cluster is idle only while the neighbour that would take its rows is there.
    """
    dropped: set[int] = set()
    heirs: set[int] = set()
    for cluster in descending(-losses).tolist():
        if len(dropped) == count:
            break
        if cluster in heirs or (heir := heir_of(cluster)) in dropped or heir == cluster:
            continue
        dropped.add(cluster)
        heirs.add(heir)
    return np.array(sorted(dropped), dtype=np.intp)
