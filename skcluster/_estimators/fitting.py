"""The one path through a fit: prepare the rows, solve, and describe the result."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from skcluster._estimators.choice import choose
from skcluster._runtime.types import Array
from skcluster._runtime.workers import Workers
from skcluster._scoring import summarize
from skcluster._solver.geometry import Geometry, Method, Outcome, Source
from skcluster._solver.lloyd import Run
from skcluster._solver.matching import matching_numbers
from skcluster._solver.partition import Partition, RowPartition
from skcluster._solver.protocol import Centers, Space
from skcluster._solver.restarts import Plan, best_run


class Result(NamedTuple):
    """Everything that an estimator's attributes are made from."""

    geometry: Geometry
    run: Run
    outcome: Outcome
    summary: dict[str, Any]  #: what `score` knows of the training rows
    cluster_weights: Array
    scores: dict[int, float] | None  #: by k, if it was chosen


def fit_source(
    source: Source,
    method: Method,
    plan: Plan,
    workers: Workers,
    step: Callable[[Outcome], Any] | None = None,
    earlier: Array | None = None,
) -> Result:
    """Cluster the rows of `source`.

    `step` makes an entry of the history. `earlier` has labels of the rows at hand,
    whose numbers the clusters keep as far as they can.
    """
    if plan.rules and source.copies:
        plan = _within_limits(
            plan._replace(rules=plan.rules._replace(copies=source.copies))
        )
    geometry, scores = method.prepare(source, plan, workers), None
    if plan.candidates is not None:
        k, geometry, start, scores = choose(source, method, geometry, plan, workers)
        plan = plan._replace(n_clusters=k)
    if plan.rules:
        geometry.measure_residuals(source.rows.X)
    space = source.space(geometry)
    if scores is None:
        start = _start(source, geometry, space, plan)

    def record(partition: Partition) -> Any:
        return step and step(source.outcome(geometry, partition, is_final=False))

    run = best_run(space, start, plan, record if step else None)
    if earlier is not None and (start := _renumbered(space, run, earlier)) is not None:
        settled = plan._replace(refine=False, is_brief=False, seeds=plan.seeds[:1])
        run = best_run(space, start, settled, record if step else None)
    outcome = source.outcome(geometry, run.partition, is_final=True)
    X, weights, labels = source.labelled_rows(outcome)
    k, keep_rows = plan.n_clusters, geometry.keeps_rows
    summary = summarize(
        X, weights, labels, k, workers, geometry=method.metric, keep_rows=keep_rows
    )
    cluster_weights = np.bincount(labels + 1, weights, k + 1)[1:]
    return Result(geometry, run, outcome, summary, cluster_weights, scores)


def _within_limits(plan: Plan) -> Plan:
    """Drop the candidates that cannot meet the size limits, and refuse if none can."""
    assert plan.rules is not None
    assert plan.rules.copies is not None
    weights = plan.rules.copies.weights
    fewest, most = plan.rules.feasible(weights)
    if plan.candidates == "auto":
        plan.rules.check_feasible(weights, fewest)
        return plan
    asked: Sequence[int] = plan.candidates or [plan.n_clusters]
    allowed = [k for k in asked if fewest <= k <= most]
    nearest = min(asked, key=lambda k: abs(k - fewest))
    plan.rules.check_feasible(weights, max(allowed, default=nearest))
    return plan._replace(candidates=plan.candidates and allowed)


def _start(
    source: Source, geometry: Geometry, space: Space, plan: Plan
) -> str | Centers:
    if isinstance(plan.init, str):
        return plan.init
    if plan.starts_from_labels:
        return space.centers_of(source.own_labels(plan.init), plan.n_clusters)
    return geometry.centers_at_points(plan.init)


def _renumbered(space: Space, run: Run, earlier: Array) -> Centers | None:
    """Return the run's centres under the `earlier` numbers, or None if they are."""
    assert isinstance(run.partition, RowPartition)
    labels, k = run.partition.labels, len(run.partition.sizes())
    numbers = matching_numbers(labels, earlier, run.partition.weights, k)
    if (numbers == np.arange(k)).all():
        return None
    return space.centers_of(np.where(labels < 0, -1, numbers[labels]), k)
