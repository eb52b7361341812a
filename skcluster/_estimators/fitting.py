"""The one path through a fit: prepare the rows, solve, and describe the result."""

from collections.abc import Callable
from typing import Any, NamedTuple

from skcluster._runtime.workers import Workers
from skcluster._scoring import summarize
from skcluster._solver.geometry import Geometry, Method, Outcome, Source
from skcluster._solver.lloyd import Run
from skcluster._solver.partition import Partition
from skcluster._solver.protocol import Centers, Space
from skcluster._solver.restarts import Plan, best_run


class Result(NamedTuple):
    """Everything that an estimator's attributes are made from."""

    geometry: Geometry
    run: Run
    outcome: Outcome
    summary: dict[str, Any]  #: what `score` knows of the training rows


def fit_source(
    source: Source,
    method: Method,
    plan: Plan,
    workers: Workers,
    step: Callable[[Outcome], Any] | None,
) -> Result:
    """Cluster the rows of `source`. `step` makes an entry of the history, if any."""
    if plan.rules and source.copies:
        plan.rules.check_feasible(source.copies.weights, plan.n_clusters)
        plan = plan._replace(rules=plan.rules._replace(copies=source.copies))
    geometry = method.prepare(source, plan, workers)
    if plan.rules:
        geometry.measure_residuals(source.rows.X)
    space = source.space(geometry)

    def record(partition: Partition) -> Any:
        return step and step(source.outcome(geometry, partition, is_final=False))

    start = _start(source, geometry, space, plan)
    run = best_run(space, start, plan, record if step else None)
    outcome = source.outcome(geometry, run.partition, is_final=True)
    summary = summarize(
        *source.labelled_rows(outcome),
        plan.n_clusters,
        geometry=method.metric,
        keep_rows=geometry.keeps_rows,
    )
    return Result(geometry, run, outcome, summary)


def _start(
    source: Source, geometry: Geometry, space: Space, plan: Plan
) -> str | Centers:
    if isinstance(plan.init, str):
        return plan.init
    if plan.starts_from_labels:
        return space.centers_of(source.own_labels(plan.init), plan.n_clusters)
    return geometry.centers_at_points(plan.init)
