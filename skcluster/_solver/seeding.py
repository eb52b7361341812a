"""Starts drawn from the rows. Seeders return row indices, so all spaces share them."""

import numpy as np

from skcluster._progress import progress
from skcluster._sampling import draw
from skcluster._solver.protocol import Centers, Space
from skcluster._ties import coarse
from skcluster._typing import Array


def random_rows(space: Space, n_clusters: int, rng: np.random.Generator) -> Array:
    """Draw different rows by weight, repeating them only if there are too few."""
    chances = space.weights / space.weights.sum()
    count = min(n_clusters, np.count_nonzero(chances))
    rows = rng.choice(len(chances), count, replace=False, p=chances)
    return np.resize(rows, n_clusters)


def kmeans_plusplus(space: Space, n_clusters: int, rng: np.random.Generator) -> Array:
    """Draw rows by greedy k-means++ (Arthur and Vassilvitskii).

    Each step draws a few rows by weight times squared distance to the rows chosen so
    far, and keeps the one that lowers the inertia most.
    """
    weights = space.weights
    n_trials = 2 + int(np.log(n_clusters))
    chosen = draw(weights, 1, rng).tolist()
    nearest = space.distances_to_rows(np.array(chosen), np.full(len(weights), np.inf))[
        0
    ]
    for _ in progress(range(1, n_clusters), "seeding", space.workers.verbose):
        nearest[chosen[-1]] = 0
        errors = weights * nearest
        trials = draw(errors if errors.any() else weights, n_trials, rng)
        distances = space.distances_to_rows(trials, nearest)
        best = coarse(distances @ weights).argmin()
        chosen.append(trials[best])
        nearest = distances[best]
    return np.array(chosen)


SEEDERS = {"random": random_rows, "k-means++": kmeans_plusplus}


def seed(
    space: Space, n_clusters: int, init: str | Centers, rng: np.random.Generator
) -> Centers:
    """Return the start that `init` names, or `init` itself if it is one."""
    if isinstance(init, str):
        return space.centers_at(SEEDERS[init](space, n_clusters, rng))
    return init
