"""The search for a good start: solve a sketch, then carry the answer over."""

from typing import Any

import numpy as np

from skcluster._solver.breathing import breathe
from skcluster._solver.hartigan import hartigan
from skcluster._solver.lloyd import StopRule, lloyd
from skcluster._solver.protocol import Centers, Partition
from skcluster._solver.seeding import seed

#: Lets carried-over centres settle, so that the user's `max_iter` is not spent on it.
_SETTLE = StopRule(max_iter=300, tol=1e-4)


def refined(
    space: Any, n_clusters: int, init: str | Centers, rng: np.random.Generator
) -> Partition:
    """Return a partition of `space` at the best start that a search from `init` finds."""
    sketch = space.sketch(n_clusters, rng)
    if sketch is None:
        return breathe(space, seed(space, n_clusters, init, rng), rng)
    if sketch.has_same_rows and not isinstance(init, str):
        init = sketch.space.centers_of(space.partition(init).labels, n_clusters)
    found: Any = refined(sketch.space, n_clusters, init, rng)
    if sketch.has_same_rows:
        partition = space.partition(space.centers_of(found.labels, n_clusters))
    else:
        partition = space.partition(found.centers)
    if space.needs_single_moves:
        hartigan(space, partition)
    else:
        lloyd(partition, _SETTLE, phase="settling" if space.workers.verbose else None)
    return partition
