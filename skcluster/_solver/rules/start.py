"""The start of a run under a rule.

The free search seeks out far rows, so with trimming it sees only the others. Size
limits begin where the fit without them ends, and change nothing if that fit meets them.
"""

import numpy as np

from skcluster._data.sampling import draw
from skcluster._data.ties import coarse
from skcluster._solver.lloyd import StopRule, lloyd, rank, settle
from skcluster._solver.partition import Partition, RowPartition
from skcluster._solver.protocol import Centers, GramSpace, RowSpace, Space, VectorSpace
from skcluster._solver.rules.limits import Limits
from skcluster._solver.rules.remote import is_remote
from skcluster._solver.rules.request import Rules
from skcluster._solver.search.policy import sample_size, search
from skcluster._solver.seeding import best_addition, seed

#: A sample is worth drawing if it is this many times smaller.
_WORTH_A_SAMPLE = 2
#: Landmarks for a kernel's swaps: a base, more for each cluster, and a limit.
_LANDMARKS_BASE, _LANDMARKS_PER_CLUSTER, _LANDMARKS_LIMIT = 64, 4, 512
#: Swaps that are tried under limits. More are slower, and find a little more.
_SWAPS = 12
#: A centre that splits a cluster starts this share of the way out to one of its rows.
_NUDGE = 0.1
#: A swap is dropped if it is worse by this share after a rough descent.
_HOPELESS = 5e-3
#: Carried-over centres settle, so that the user's `max_iter` is not spent on it: until
#: an iteration gains this share of the inertia, or for this many.
_SETTLED, _MAX_ITER = 1e-5, 300


def ruled_start(
    space: Space,
    n_clusters: int,
    init: str | Centers,
    rules: Rules,
    stop: StopRule,
    rng: np.random.Generator,
    *,
    refine: bool,
) -> Partition:
    """Return the partition that the loop starts from, under `rules`."""
    local, k = space.local, n_clusters
    if not refine:
        if isinstance(init, str):
            pool = _core(_sample(local, k, rng), k, rules) if rules.trim else local
            init = seed(pool.local, k, init, rng)
        free = space.partition(init, rules.trimming(local.weights))
    elif rules.trim:
        free = _trimmed_search(space, k, init, rules, rng)
        _settle(space, free, stop)
    else:
        free = search(space, k, init, rng, stop.tol)
    if not rules.has_limits:
        return free

    assert isinstance(free, RowPartition)
    first = free.centers
    lloyd(free, stop)
    if rules.are_met(free):
        if not refine:  # the plain loop stands, unless the limits lead it astray
            plain = local.partition(first, rules.limits(local.weights, k))
            if rank(lloyd(plain, stop).partition) > rank(free):
                first = free.centers
        centers = free.centers if refine else first
        return local.partition(centers, rules.limits(local.weights, k))
    if not refine:
        return local.partition(first, rules.limits(local.weights, k))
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
        found = _trimmed_swaps(sample, centers, rules, rng)
        if sample is space:
            return found
        centers = found.centers
    return space.partition(centers, rules.trimming(space.local.weights))


def _trimmed_swaps(
    space: VectorSpace, centers: Centers, rules: Rules, rng: np.random.Generator
) -> RowPartition:
    """Move the idlest centre while that gains, with errors capped at the cutoff.

    This frees a centre that far rows hold, and finds a cluster that looked remote.
    """
    best, k = (
        settle(space.partition(centers, rules.trimming(space.weights))),
        len(centers),
    )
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


def _limited_search(
    space: RowSpace, free: RowPartition, rules: Rules, rng: np.random.Generator
) -> RowPartition:
    """Search under the limits, in a sketch of the rows that `free` has not trimmed."""
    k = len(free.sizes())
    kept = space.without(free.labels < 0) if rules.trim else space
    if isinstance(kept, GramSpace):
        count = min(_LANDMARKS_BASE + _LANDMARKS_PER_CLUSTER * k, _LANDMARKS_LIMIT)
        sketch = kept.embedding(count, rng)
        found = _limited_swaps(sketch, sketch.centers_of(free.labels, k), rules, rng)
        labels = np.where(free.labels < 0, -1, found.labels)
        labels[found.parts.rows] = found.parts.clusters
        centers = space.centers_of(labels, k)
    else:
        sample = _sample(kept, k, rng)
        assert isinstance(sample, VectorSpace)
        found = _limited_swaps(sample, free.centers, rules, rng)
        centers = found.centers
    rule = rules.limits(space.weights, k)
    rule.transport.prices[:k] = _prices(found)
    return space.partition(centers, rule)


def _limited_swaps(
    space: VectorSpace, centers: Centers, rules: Rules, rng: np.random.Generator
) -> RowPartition:
    """Move centres from where prices are low to where they are high, if it gains."""
    k = len(centers)

    def descend(centers: Centers, prices: np.ndarray) -> RowPartition:
        rule = rules.scaled_limits(space.weights, k)
        rule.transport.prices[:] = prices
        return settle(space.partition(centers, rule), gain=1e-3, max_iter=30)

    best = settle(descend(centers, np.zeros(k)))
    for _ in range(_SWAPS if k > 1 else 0):
        errors, prices = space.weights * best.distances(), _prices(best).copy()
        if not errors.any():
            break
        ranks = np.argsort(np.argsort(coarse(prices), kind="stable"))
        leaver = draw(1 / (1.0 + ranks), 1, rng)[0]
        row = draw(errors / (k - ranks)[best.labels], 1, rng)
        centers = best.centers.copy()
        host = best.labels[row[0]]
        centers[leaver] = centers[host] + _NUDGE * (space.centers_at(row)[0] - centers[host])
        prices[leaver] = prices[host]
        tried = descend(centers, prices)
        if tried.inertia() < best.inertia() * (1 + _HOPELESS):
            best = min(best, settle(tried), key=rank)
    return best


def _prices(partition: RowPartition) -> np.ndarray:
    assert isinstance(partition.rule, Limits)
    return partition.rule.transport.prices


def _sample(space: RowSpace, k: int, rng: np.random.Generator) -> RowSpace:
    size = sample_size(k)
    if isinstance(space, VectorSpace) and len(space.weights) > _WORTH_A_SAMPLE * size:
        return space.sample(size, k, rng)
    return space


def _core(space: RowSpace, k: int, rules: Rules) -> RowSpace:
    return space.without(is_remote(space, rules.trim, k)) if rules.trim else space


def _settle(space: Space, partition: Partition, stop: StopRule) -> None:
    phase = "settling" if space.workers.verbose else None
    settle(partition, _SETTLED, _MAX_ITER, stop.tol, phase)
