"""Starts that all spaces share: rows drawn as centres, or clusters split top-down."""

from math import ceil

import numpy as np

from skcluster._data.sampling import draw
from skcluster._data.ties import coarse, descending
from skcluster._runtime.progress import progress
from skcluster._runtime.types import Array
from skcluster._solver.lloyd import settle
from skcluster._solver.protocol import Centers, Draft, GramSpace, RowSpace, VectorSpace

#: From this many centres on, few rows are near a trial of k-means++, and one pass over
#: the rows serves a batch of additions.
_BATCHED_FROM = 32
#: A batch is this part of the centres so far, or more trials would fall; and at most
#: this large, to save memory.
_BATCH_DIVISOR, _LARGEST_BATCH = 8, 48
#: A top-down start begins with this many clusters, after this many iterations. The loop
#: makes them sooner than splits do, but spends centres where the rows are dense.
_TOP_CLUSTERS, _TOP_ITERATIONS = 64, 3
#: It leaves at least this factor of growth to the splits, to make up for that.
_LEAST_GROWTH = 4
#: The share of the clusters that one round splits: fewer choose better, more sooner.
_SPLIT_SHARE = 0.5
#: The landmarks that stand in for a kernel while it is split: accuracy against time.
_LANDMARKS = 256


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
    batch: list[int] = []
    for count in progress(range(1, n_clusters), "seeding", space.workers.verbose):
        nearest[chosen[-1]] = 0
        if not batch and count >= _BATCHED_FROM and (space.weights * nearest).any():
            size = min(count // _BATCH_DIVISOR, _LARGEST_BATCH, n_clusters - count)
            batch = _best_additions(space, nearest, size, n_clusters, rng)
        if batch:
            row = batch.pop(0)
        else:
            row, nearest = best_addition(space, nearest, n_clusters, rng)
        chosen.append(row)
    return np.array(chosen)


def _n_trials(n_clusters: int) -> int:
    return 2 + int(np.log(n_clusters))


def _best_additions(
    space: RowSpace,
    nearest: Array,
    size: int,
    n_clusters: int,
    rng: np.random.Generator,
) -> list[int]:
    """Return up to `size` results of `best_addition` from one pass; write `nearest`.

    All trials are drawn at the start. Each stands with the share of its chance that the
    additions before it have left, which makes it a draw by the distances of its turn.
    """
    n_trials, weights = _n_trials(n_clusters), space.weights
    trials = draw(weights * nearest, (size + 1) * n_trials, rng)
    thresholds = nearest[trials] * rng.random(len(trials))
    places, rows, distances = space.closer_pairs(trials, nearest)
    order = np.argsort(places.astype(np.uint16), kind="stable")
    places, rows, distances = places[order], rows[order], distances[order]
    starts = places.searchsorted(np.arange(len(trials) + 1))
    added: list[int] = []
    first = 0
    while len(added) < size:
        stands = nearest[trials[first:]] > thresholds[first:]
        turn = first + np.flatnonzero(stands)[:n_trials]
        if len(turn) < n_trials:
            break
        first = turn[-1] + 1
        pairs = slice(starts[turn[0]], starts[first])
        saved = (nearest[rows[pairs]] - distances[pairs]).clip(0) * weights[rows[pairs]]
        best = turn[coarse(np.bincount(places[pairs], saved, first)[turn]).argmax()]
        pairs = slice(starts[best], starts[best + 1])
        nearest[rows[pairs]] = np.minimum(nearest[rows[pairs]], distances[pairs])
        nearest[trials[best]] = 0
        added.append(trials[best])
    return added


def best_addition(
    space: RowSpace, nearest: Array, n_clusters: int, rng: np.random.Generator
) -> tuple[int, Array]:
    """Return a row for one more centre, and what it makes of the `nearest` distances.

    A few rows are drawn by weight times squared distance, and the one that lowers the
    inertia most is kept.
    """
    errors, n_trials = space.weights * nearest, _n_trials(n_clusters)
    trials = draw(errors if errors.any() else space.weights, n_trials, rng)
    distances = space.distances_to_rows(trials, nearest)
    best = coarse(distances @ space.weights).argmin()
    return trials[best], distances[best]


def top_down(space: VectorSpace, n_clusters: int, rng: np.random.Generator) -> Draft:
    """Return `n_clusters` clusters, split from a few; fewer if no more rows differ."""
    n_top = max(min(_TOP_CLUSTERS, n_clusters // _LEAST_GROWTH), 1)
    top = space.partition(space.centers_at(random_rows(space, n_top, rng)))
    draft = space.draft(settle(top, max_iter=_TOP_ITERATIONS).labels, rng)
    grow(draft, n_clusters)
    return draft


def grow(draft: Draft, n_clusters: int) -> None:
    """Split the clusters that gain most by it, until there are `n_clusters`."""
    while (missing := n_clusters - draft.n_clusters) > 0:
        gains = draft.split_gains()
        if not gains.any():
            break
        count = min(missing, ceil(_SPLIT_SHARE * len(gains)), np.count_nonzero(gains))
        draft.split(descending(gains)[:count])


_ROW_SEEDERS = {"random": random_rows, "k-means++": kmeans_plusplus}
#: The names that `init` takes.
SEEDERS = (*_ROW_SEEDERS, "top-down")


def seed(
    space: VectorSpace | GramSpace,
    n_clusters: int,
    init: str | Centers,
    rng: np.random.Generator,
) -> Centers:
    """Return the start that `init` names, or `init` itself if it is one."""
    if not isinstance(init, str):
        return init
    if init in _ROW_SEEDERS:
        return space.centers_at(_ROW_SEEDERS[init](space, n_clusters, rng))
    sketch = space.embedding(_LANDMARKS, rng) if isinstance(space, GramSpace) else space
    return space.centers_of(top_down(sketch, n_clusters, rng).labels, n_clusters)
