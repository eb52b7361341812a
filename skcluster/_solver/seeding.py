"""Starts drawn from the rows. Seeders return row indices, so all spaces share them."""

import numpy as np

from skcluster._data.sampling import draw
from skcluster._data.ties import coarse
from skcluster._runtime.progress import progress
from skcluster._runtime.types import Array
from skcluster._solver.protocol import Centers, RowSpace


def random_rows(space: RowSpace, n_clusters: int, rng: np.random.Generator) -> Array:
    """Draw different rows by weight, repeating them only if there are too few."""
    chances = space.weights / space.weights.sum()
    count = min(n_clusters, int(np.count_nonzero(chances)))
    rows = rng.choice(len(chances), count, replace=False, p=chances)
    return np.resize(rows, n_clusters)


def kmeans_plusplus(
    space: RowSpace, n_clusters: int, rng: np.random.Generator
) -> Array:
    """Draw rows by greedy k-means++ (Arthur and Vassilvitskii)."""
    chosen = draw(space.weights, 1, rng).tolist()
    unserved = np.full(len(space.weights), np.inf)
    nearest = space.distances_to_rows(np.array(chosen), unserved)[0]
    for _ in progress(range(1, n_clusters), "seeding", space.workers.verbose):
        nearest[chosen[-1]] = 0
        row, nearest = best_addition(space, nearest, n_clusters, rng)
        chosen.append(row)
    return np.array(chosen)


def best_addition(
    space: RowSpace, nearest: Array, n_clusters: int, rng: np.random.Generator
) -> tuple[int, Array]:
    """Return a row for one more centre, and what it makes of the `nearest` distances.

    A few rows are drawn by weight times squared distance, and the one that lowers the
    inertia most is kept.
    """
    errors, n_trials = space.weights * nearest, 2 + int(np.log(n_clusters))
    trials = draw(errors if errors.any() else space.weights, n_trials, rng)
    distances = space.distances_to_rows(trials, nearest)
    best = coarse(distances @ space.weights).argmin()
    return trials[best], distances[best]


SEEDERS = {"random": random_rows, "k-means++": kmeans_plusplus}


def seed(
    space: RowSpace, n_clusters: int, init: str | Centers, rng: np.random.Generator
) -> Centers:
    """Return the start that `init` names, or `init` itself if it is one."""
    if isinstance(init, str):
        return space.centers_at(SEEDERS[init](space, n_clusters, rng))
    return init
