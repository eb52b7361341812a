"""The whole fit: the best of several runs, each from its own start."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from skcluster._data.ties import coarse
from skcluster._runtime.workers import WORTH_A_THREAD, tiles
from skcluster._solver.lloyd import Run, StopRule, lloyd
from skcluster._solver.protocol import Centers, Space
from skcluster._solver.search.policy import refined
from skcluster._solver.seeding import seed


class Plan(NamedTuple):
    """What the user asked of a fit."""

    n_clusters: int
    init: str | Centers  #: a seeder's name, or the start itself
    refine: bool
    seeds: Sequence[int]  #: one for each restart
    stop: StopRule
    record: Callable[[Any], Any] | None


def solve(space: Space, plan: Plan) -> Run:
    """Return the first run with the lowest inertia."""
    # With a centre for every row, only rounding would tell the runs apart.
    if len(plan.seeds) == 1 or len(space.weights) <= plan.n_clusters:
        return _run(space, plan, plan.seeds[0])
    workers = space.workers
    side_by_side = (
        len(plan.seeds) >= workers.count
        and WORTH_A_THREAD < space.pass_cost(plan.n_clusters) < np.inf
        and not workers.verbose
    )

    def best_of(share: slice) -> Run:
        return min((_run(space, plan, each) for each in plan.seeds[share]), key=_rank)

    n_shares = workers.count if side_by_side else 1
    shares = tiles(len(plan.seeds), -(-len(plan.seeds) // n_shares))
    return min(workers.map(best_of, shares), key=_rank)


def _rank(run: Run) -> float:
    return float(coarse(run.partition.inertia()))


def _run(space: Space, plan: Plan, run_seed: int) -> Run:
    rng = np.random.default_rng(run_seed)
    if plan.refine:
        partition = refined(space, plan.n_clusters, plan.init, rng, plan.stop.tol)
    else:
        partition = space.partition(seed(space, plan.n_clusters, plan.init, rng))
    phase = "iterations" if space.workers.verbose else None
    return lloyd(partition, plan.stop, plan.record, phase)
