"""The search for a good start: solve a sketch, then carry the answer over."""

from typing import Any

import numpy as np

from skcluster._solver.breathing import breathe
from skcluster._solver.hartigan import hartigan
from skcluster._solver.lloyd import StopRule, lloyd, tolerance_for
from skcluster._solver.protocol import Centers, Partition
from skcluster._solver.seeding import seed

#: The depths of the breaths in the smallest sketch: more are slower, and find more.
_SEARCH = 10, 10, 7, 7, 5, 5, 3, 3, 2, 2, 1, 1
#: A sketch can rank two close optima wrongly. These breaths put that right in a space
#: whose pass takes under this many nanoseconds.
_SECOND_LOOK, _CHEAP_PASS = (3, 3), 3e6
#: Carried-over centres settle, so that the user's `max_iter` is not spent on it: until
#: an iteration gains this share of the inertia, or for this many.
_SETTLED, _MAX_ITER = 1e-5, 300


def refined(
    space: Any,
    n_clusters: int,
    init: str | Centers,
    rng: np.random.Generator,
    tol: float = np.inf,
) -> Partition:
    """Return a partition of `space` at the best start found from `init`, within `tol`."""
    sketch = space.sketch(n_clusters, rng)
    partition: Any
    if sketch is None:
        partition = space.partition(seed(space, n_clusters, init, rng))
    elif sketch.has_same_rows:
        if not isinstance(init, str):
            init = sketch.space.centers_of(space.partition(init).labels, n_clusters)
        found: Any = refined(sketch.space, n_clusters, init, rng)
        partition = space.partition(space.centers_of(found.labels, n_clusters))
    else:
        partition = space.partition(
            refined(sketch.space, n_clusters, init, rng).centers
        )
    if space.needs_single_moves:
        hartigan(space, partition)
        return partition
    if sketch is None:
        partition = breathe(space, partition, _SEARCH, rng)
    elif space.pass_cost(n_clusters) < _CHEAP_PASS:
        partition = breathe(space, partition, _SECOND_LOOK, rng)
    stop = StopRule(_MAX_ITER, min(tol, tolerance_for(partition, _SETTLED)))
    lloyd(partition, stop, phase="settling" if space.workers.verbose else None)
    return partition
