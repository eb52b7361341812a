"""The best of several runs, each from its own start."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from skcluster._runtime.workers import WORTH_A_THREAD, tiles
from skcluster._solver.lloyd import Run, StopRule, lloyd, rank
from skcluster._solver.partition import Partition
from skcluster._solver.protocol import Centers, Space, VectorSpace
from skcluster._solver.rules.request import Rules
from skcluster._solver.rules.start import searched_start, seeded_start
from skcluster._solver.search.policy import refresh, search
from skcluster._solver.seeding import seed

#: Where ``"auto"`` sees only a sample, that is sized for this many clusters.
_MOST_IN_A_SAMPLE = 100


class Plan(NamedTuple):
    """What the user asked of a fit."""

    n_clusters: int
    init: Any  #: a seeder's name, an array of points, or one of labels
    refine: bool
    seeds: Sequence[int]  #: one for each restart
    stop: StopRule
    #: None gives each row to its nearest centre.
    rules: Rules | None = None
    #: The values of k to choose among, or "auto". `n_clusters` is then a typical one.
    candidates: Sequence[int] | Literal["auto"] | None = None
    #: Whether `init` was searched for not long ago, so that a short search will do.
    is_brief: bool = False

    @property
    def most(self) -> int:
        """The greatest k that a sample of the rows must serve."""
        if self.candidates == "auto":
            return _MOST_IN_A_SAMPLE
        return max(self.candidates or [self.n_clusters])

    @property
    def trim(self) -> float:
        """The share of the weight that is trimmed."""
        return self.rules.trim if self.rules else 0.0

    @property
    def starts_from_labels(self) -> bool:
        """Whether `init` has a label for each row."""
        return not isinstance(self.init, str) and self.init.ndim == 1


def best_run(
    space: Space,
    start: str | Centers,
    plan: Plan,
    record: Callable[[Partition], Any] | None = None,
) -> Run:
    """Return the first run with the lowest inertia."""
    workers = space.workers

    def run(run_seed: int) -> Run:
        partition = _first_partition(space, start, plan, run_seed)
        phase = "iterations" if workers.verbose else None
        return lloyd(partition, plan.stop, record, phase)

    def best_of(share: slice) -> Run:
        return min(map(run, plan.seeds[share]), key=lambda run: rank(run.partition))

    # With a centre for every row, only rounding would tell the runs apart.
    if len(plan.seeds) == 1 or len(space.local.weights) <= plan.n_clusters:
        return run(plan.seeds[0])
    side_by_side = (
        len(plan.seeds) >= workers.count
        and WORTH_A_THREAD < space.pass_cost(plan.n_clusters) < np.inf
        and not workers.verbose
    )
    n_shares = workers.count if side_by_side else 1
    shares = tiles(len(plan.seeds), -(-len(plan.seeds) // n_shares))
    return min(workers.map(best_of, shares), key=lambda run: rank(run.partition))


def _first_partition(
    space: Space, start: str | Centers, plan: Plan, run_seed: int
) -> Partition:
    rng = np.random.default_rng(run_seed)
    k, rules = plan.n_clusters, plan.rules
    if rules:
        begin = searched_start if plan.refine else seeded_start
        return begin(space, k, start, rules, plan.stop, rng)
    if plan.is_brief and isinstance(space, VectorSpace):
        return refresh(space, start, rng)
    if plan.refine:
        return search(space, k, start, rng, plan.stop.tol)
    return space.partition(seed(space.local, k, start, rng))
