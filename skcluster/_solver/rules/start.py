"""The start of a run under a rule.

The free search seeks out far rows, so with trimming it sees only the others. Size
limits begin where the fit without them ends, and change nothing if that fit meets them.
"""

from typing import TypeAlias

import numpy as np

from skcluster._solver.lloyd import StopRule, lloyd, rank
from skcluster._solver.partition import Partition, RowPartition
from skcluster._solver.protocol import Centers, GramSpace, Space, VectorSpace
from skcluster._solver.rules.remote import is_remote
from skcluster._solver.rules.request import Rules
from skcluster._solver.rules.swaps import limited_swaps, prices_of, trimmed_swaps
from skcluster._solver.search.momentum import coast
from skcluster._solver.search.policy import (
    flattened,
    sample_size,
    sampled,
    search,
    settle_fully,
)
from skcluster._solver.seeding import seed

_Local: TypeAlias = VectorSpace | GramSpace


def seeded_start(
    space: Space,
    k: int,
    init: str | Centers,
    rules: Rules,
    stop: StopRule,
    rng: np.random.Generator,
) -> Partition:
    """Return the partition under `rules` that `init` gives, with no search."""
    local = space.local
    if isinstance(init, str):
        pool = _core(_sample(local, k, rng), k, rules) if rules.trim else local
        init = seed(pool, k, init, rng)
    free = space.partition(init, rules.trimming(local.weights))
    if not rules.has_limits:
        return free

    def limited(centers: Centers) -> Partition:
        return local.partition(centers, rules.limits(local.weights, k))

    first = free.centers
    # Limits can lead the loop astray on its way to an end that would meet them.
    is_met = rules.are_met(lloyd(free, stop).partition)
    if is_met and rank(lloyd(limited(first), stop).partition) > rank(free):
        return limited(free.centers)
    return limited(first)


def searched_start(
    space: Space,
    k: int,
    init: str | Centers,
    rules: Rules,
    stop: StopRule,
    rng: np.random.Generator,
) -> Partition:
    """Return a settled partition under `rules`, at the best start found from `init`."""
    local = space.local
    if rules.trim:
        free = _trimmed_search(space, k, init, rules, rng)
        _settle(space, free, stop)
    else:
        free = search(space, k, init, rng, stop.tol)
    if not rules.has_limits:
        return free
    assert isinstance(free, RowPartition)
    if rules.are_met(lloyd(free, stop).partition):
        return local.partition(free.centers, rules.limits(local.weights, k))
    partition = _limited_search(local, free, rules, rng)
    _settle(space, partition, stop)
    return partition


def _trimmed_search(
    space: Space, k: int, init: str | Centers, rules: Rules, rng: np.random.Generator
) -> Partition:
    """Search among the rows that are not remote; then let the cutoff judge them all."""
    sample = _sample(space.local, k, rng)
    centers = search(_core(sample, k, rules), k, init, rng, np.inf).centers
    if isinstance(sample, VectorSpace):
        found = trimmed_swaps(sample, centers, rules, rng)
        if sample is space:
            return found
        centers = found.centers
    return space.partition(centers, rules.trimming(space.local.weights))


def _limited_search(
    space: _Local, free: RowPartition, rules: Rules, rng: np.random.Generator
) -> RowPartition:
    """Search under the limits, in a sketch of the rows that `free` has not trimmed."""
    k = len(free.sizes())
    kept = space.without(free.labels < 0) if rules.trim else space
    if isinstance(kept, GramSpace):
        flat = flattened(kept, k, rng)
        found = limited_swaps(flat, flat.centers_of(free.labels, k), rules, rng)
        labels = np.where(free.labels < 0, -1, found.labels)
        labels[found.parts.rows] = found.parts.clusters
        centers = space.centers_of(labels, k)
    else:
        found = limited_swaps(sampled(kept, k, rng), free.centers, rules, rng)
        centers = found.centers
    rule = rules.limits(space.weights, k)
    rule.transport.prices[:k] = prices_of(found)
    return space.partition(centers, rule)


def _settle(space: Space, partition: Partition, stop: StopRule) -> None:
    """Settle centres from a sketch. Among many rows, momentum saves most passes."""
    if isinstance(space, VectorSpace) and isinstance(partition, RowPartition):
        verbose = space.workers.verbose
        if len(space.weights) > sample_size(len(partition.centers)):
            coast(partition, stop.max_iter, stop.tol, verbose)
    settle_fully(space, partition, stop.tol)


def _sample(space: _Local, k: int, rng: np.random.Generator) -> _Local:
    return sampled(space, k, rng) if isinstance(space, VectorSpace) else space


def _core(space: _Local, k: int, rules: Rules) -> _Local:
    return space.without(is_remote(space, rules.trim, k))
