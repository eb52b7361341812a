"""Random swaps (Fränti): move one centre to where it looks useful, and keep what works.

A breath drops whichever centres are missed least, so among many close optima it keeps
returning to the same few. A swap forces a centre out, and reaches the others.
"""

import numpy as np

from skcluster._data.sampling import draw
from skcluster._data.ties import coarse
from skcluster._runtime.progress import progress
from skcluster._solver.lloyd import ROUGHLY, settle
from skcluster._solver.partition import RowPartition
from skcluster._solver.protocol import VectorSpace
from skcluster._solver.search.breathing import losses, served_errors
from skcluster._solver.seeding import best_addition

#: A centre leaves with a chance that falls as this power of how much it is missed.
_POWER = 3
#: A swap is dropped if it is worse by this share after a rough descent.
_HOPELESS = 3e-3
#: The walk goes on from optima that are within this share of the best.
_NEAR_BEST = 1.5e-3


def swap(
    space: VectorSpace, start: RowPartition, count: int, rng: np.random.Generator
) -> RowPartition:
    """Return the best partition on a walk of `count` swaps from `start`."""
    best = current = start
    missed = None

    def lowest() -> float:
        return best.inertia()

    verbose = space.workers.verbose and count > 0
    for _ in progress(range(count), "swaps", verbose, lowest):
        errors = served_errors(space, current)
        if len(current.centers) == 1 or not errors.any():
            break
        if missed is None:
            missed = np.maximum(losses(space, current) / errors.sum(), 1e-9)
        row, _ = best_addition(space, current.distances(), len(missed), rng)
        centers = current.centers.copy()
        centers[draw(missed**-_POWER, 1, rng)] = space.centers_at(np.array([row]))
        tried = settle(space.partition(centers), ROUGHLY, max_iter=30)
        if tried.inertia() > current.inertia() * (1 + _HOPELESS):
            continue
        if settle(tried).inertia() < best.inertia() * (1 + _NEAR_BEST):
            current, missed = tried, None
        if coarse(tried.inertia()) < coarse(best.inertia()):
            best = tried
    return best
