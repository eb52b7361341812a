"""The whole fit: the best of several runs, each from its own start."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from skcluster._data.ties import coarse
from skcluster._runtime.workers import WORTH_A_THREAD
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
    n_threads = workers.count
    side_by_side = (
        len(plan.seeds) >= n_threads
        and WORTH_A_THREAD < space.pass_cost(plan.n_clusters) < np.inf
        and not workers.verbose
    )
    restarts = Parallel(
        n_threads if side_by_side else 1, backend="threading", return_as="generator"
    )
    if side_by_side:
        workers.count = 1  # the restarts take the threads
    try:
        runs = restarts(delayed(_run)(space, plan, each) for each in plan.seeds)
        return min(runs, key=lambda run: float(coarse(run.partition.inertia())))
    finally:
        workers.count = n_threads


def _run(space: Space, plan: Plan, run_seed: int) -> Run:
    rng = np.random.default_rng(run_seed)
    if plan.refine:
        partition = refined(space, plan.n_clusters, plan.init, rng, plan.stop.tol)
    else:
        partition = space.partition(seed(space, plan.n_clusters, plan.init, rng))
    phase = "iterations" if space.workers.verbose else None
    return lloyd(partition, plan.stop, plan.record, phase)
