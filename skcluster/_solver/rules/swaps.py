"""Swaps under a rule: move one centre to where it looks useful, and keep what gains."""

import numpy as np

from skcluster._data.sampling import draw
from skcluster._data.ties import coarse, descending
from skcluster._runtime.types import Array
from skcluster._solver.lloyd import ROUGHLY, rank, settle
from skcluster._solver.partition import RowPartition
from skcluster._solver.protocol import VectorSpace
from skcluster._solver.rules.limits import Limits
from skcluster._solver.rules.request import Rules
from skcluster._solver.search.breathing import beside
from skcluster._solver.seeding import best_addition

#: Rows that swaps under limits are tried on: a base, and more for each cluster. More
#: rank two optima better, and cost time.
_ROWS_BASE, _ROWS_PER_CLUSTER = 500, 40
#: Swaps that may fail: a base, one more for this many clusters, and a limit.
_PATIENCE, _CLUSTERS_PER_FAILURE, _MOST_FAILURES = 1, 8, 6
#: Limits that multiply the inertia by this much cut through clusters, and their optima
#: differ widely. This many more swaps may then fail.
_COSTLY, _MORE_PATIENCE = 1.2, 4
#: A swap is dropped if it is worse by this share after a rough descent.
_HOPELESS = 5e-3


def trimmed_swaps(
    space: VectorSpace, centers: Array, rules: Rules, rng: np.random.Generator
) -> RowPartition:
    """Move the idlest centre while that gains, with errors capped at the cutoff.

    This frees a centre that far rows hold, and finds a cluster that looked remote.
    """
    k = len(centers)
    best = settle(space.partition(centers, rules.trimming(space.weights)))
    for _ in range(k if k > 1 else 0):
        free, borders = space.partition(best.centers), best.borders()
        assert borders is not None
        assert borders.cutoff is not None
        caps = np.maximum(
            borders.cutoff - (0 if space.residuals is None else space.residuals), 0
        )
        own = np.minimum(free.distances(), caps)
        extra = np.minimum(free.second_distances(), caps) - own
        losses = coarse(np.bincount(free.labels, space.weights * extra, k))
        row, nearer = best_addition(space, own, k, rng)
        if space.weights @ (own - nearer) <= losses.min():
            break
        centers = best.centers.copy()
        centers[losses.argmin()] = space.centers_at(np.array([row]))[0]
        tried = settle(space.partition(centers, rules.trimming(space.weights)))
        if rank(tried) >= rank(best):
            break
        best = tried
    return best


def limited_swaps(
    space: VectorSpace, centers: Array, rules: Rules, rng: np.random.Generator
) -> RowPartition:
    """Return a settled partition under the limits, no worse than `centers` give."""
    k = len(centers)
    size = _ROWS_BASE + _ROWS_PER_CLUSTER * k
    few = space.sample(size, k, rng) if len(space.weights) > 2 * size else space
    best = start = settle(_descent(few, centers, np.zeros(k), rules))
    patience = min(_PATIENCE + k // _CLUSTERS_PER_FAILURE, _MOST_FAILURES)
    if start.inertia() > _COSTLY * few.partition(centers).inertia():
        patience += _MORE_PATIENCE
    while patience and k > 1 and (errors := few.weights * best.distances()).any():
        tried = _descent(few, *_swapped(few, best, errors, rng), rules)
        if tried.inertia() < best.inertia() * (1 + _HOPELESS):
            settle(tried)
        patience -= tried.inertia() >= best.inertia() * (1 - ROUGHLY)
        best = min(best, tried, key=rank)
    if few is space:
        return best
    # Few rows can rank two optima wrongly, so the given centres keep their chance.
    finalists = [_descent(space, centers, prices_of(start), rules)]
    if best is not start:
        finalists.append(_descent(space, best.centers, prices_of(best), rules))
    return min(map(settle, finalists), key=rank)


def prices_of(partition: RowPartition) -> Array:
    """Return the prices of a partition under size limits."""
    assert isinstance(partition.rule, Limits)
    return partition.rule.transport.prices


def _swapped(
    space: VectorSpace, partition: RowPartition, errors: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return centres and prices, where one with a low price splits one with a high."""
    centers, prices = partition.centers.copy(), prices_of(partition).copy()
    places = 1 + np.argsort(descending(prices))
    leaver = draw(1 / (len(prices) + 1 - places), 1, rng)[0]
    row = draw(errors / places[partition.labels], 1, rng)
    host = partition.labels[row[0]]
    centers[leaver] = beside(centers[host], space.centers_at(row)[0])
    prices[leaver] = prices[host]
    return centers, prices


def _descent(
    space: VectorSpace, centers: Array, prices: Array, rules: Rules
) -> RowPartition:
    """Run the loop roughly, under the limits as they apply to the rows of `space`."""
    rule = rules.scaled_limits(space.weights, len(centers))
    rule.transport.prices[:] = prices
    return settle(space.partition(centers, rule), ROUGHLY)
