"""The search for a good start: solve a sketch, then carry the answer over."""

from functools import partial
from typing import Any

import numpy as np

from skcluster._data.ties import coarse
from skcluster._solver.lloyd import settle
from skcluster._solver.protocol import Centers, Partition
from skcluster._solver.search.breathing import breathe
from skcluster._solver.search.hartigan import hartigan
from skcluster._solver.search.swaps import swap
from skcluster._solver.seeding import seed

#: In the smallest sketch, the most centres that a breath adds, and the most breaths
#: that may fail. More are slower, and find a little more.
_DEEPEST, _PATIENCE = 10, 12
#: A sketch can rank two close optima wrongly. These breaths put that right in a space
#: whose pass takes under this many nanoseconds.
_SECOND_LOOK, _CHEAP_PASS = (3, 3), 3e6
#: Beside an exact kernel's quadratic pass, a longer search in its sketch costs little.
_ROWS_PER_SWAP, _MOST_SWAPS = 110, 150
#: Carried-over centres settle, so that the user's `max_iter` is not spent on it: until
#: an iteration gains this share of the inertia, or for this many.
_SETTLED, _MAX_ITER = 1e-5, 300


def refined(
    space: Any,
    n_clusters: int,
    init: str | Centers,
    rng: np.random.Generator,
    tol: float = np.inf,
    n_swaps: int = 0,
) -> Partition:
    """Return a partition at the best start found from `init`, settled within `tol`."""
    sketch = space.sketch(n_clusters, rng)
    if space.needs_single_moves:
        n_swaps = min(len(space.weights) // _ROWS_PER_SWAP, _MOST_SWAPS)
    search = partial(refined, n_clusters=n_clusters, rng=rng, n_swaps=n_swaps)
    partition: Any
    if sketch is None:
        partition = space.partition(seed(space, n_clusters, init, rng))
    elif sketch.has_same_rows:
        if not isinstance(init, str):
            init = sketch.space.centers_of(space.partition(init).labels, n_clusters)
        results = (search(sketch.space, init=init) for _ in range(sketch.n_searches))
        found: Any = min(results, key=lambda each: float(coarse(each.inertia())))
        partition = space.partition(space.centers_of(found.labels, n_clusters))
    else:
        partition = space.partition(search(sketch.space, init=init).centers)
    if space.needs_single_moves:
        hartigan(space, partition)
        return partition
    if sketch is None:
        # Few clusters have few local optima.
        depths = np.linspace(
            min(n_clusters, _DEEPEST), 1, min(n_clusters + 1, _PATIENCE)
        )
        partition = breathe(space, partition, depths.round().astype(int).tolist(), rng)
        partition = swap(space, partition, n_swaps, rng)
    elif space.pass_cost(n_clusters) < _CHEAP_PASS:
        partition = breathe(space, partition, _SECOND_LOOK, rng)
    phase = "settling" if space.workers.verbose else None
    return settle(partition, _SETTLED, _MAX_ITER, tol, phase)
