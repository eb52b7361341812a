"""Rows that are all in memory."""

import numpy as np

from skcluster._bordered import bordered
from skcluster._data.rows import distinct_rows, weighted_rows
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.geometry import Geometry, Method, Outcome, Source
from skcluster._solver.partition import Partition, RowPartition, nearest_members
from skcluster._solver.restarts import Plan
from skcluster._solver.rules.copies import Copies
from skcluster._solver.rules.limits import Limits
from skcluster._solver.rules.trim import BLANK_DISTANCE, full_distances


class InMemory(Source):
    """The solver sees the distinct rows, and their labels are spread over `X`."""

    def __init__(
        self, X: Matrix, weights: Array, method: Method, plan: Plan, workers: Workers
    ) -> None:
        self._X, self._weights, self._workers = X, weights, workers
        self._is_pairwise = method.metric == "precomputed"
        seen, counted = method.view(X, weights, workers)
        if method.merges_rows(plan):
            rows = distinct_rows(seen, counted, workers)
        else:
            rows = weighted_rows(seen, counted)
        if not len(rows.weights):  # any direction serves as the centre of nothing
            axis, first = np.eye(1, X.shape[1], dtype=X.dtype), weights.nonzero()[0][:1]
            rows = rows._replace(X=axis, weights=np.ones(1), source=first)
        self.rows, self.longest = rows, len(rows.weights)
        self._left_out = np.flatnonzero(rows.target < 0)
        if plan.rules:
            self.copies = Copies(rows.target, weights, len(rows.weights))

    def outcome(
        self, geometry: Geometry, partition: Partition, *, is_final: bool
    ) -> Outcome:
        assert isinstance(partition, RowPartition)
        centers = geometry.model(partition.centers)
        borders = geometry.borders(partition)
        model, rows, workers = bordered(centers, borders), self.rows, self._workers
        if isinstance(partition.rule, Limits):
            labels, inertia, nearest = self._dealt(partition, partition.rule)
            inertia *= geometry.unit
            left_out = np.flatnonzero(self._weights == 0)
        else:
            labels, errors = geometry.assignment(partition, model)
            inertia, left_out = float(rows.weights @ errors), self._left_out
            nearest = self._nearest(partition, rows.source, labels, errors)
            labels = labels.take(rows.target)
            if is_final and not geometry.is_settled(partition):
                labels, left_out = model.labels(self._X, workers), left_out[:0]

        if self._weights[left_out].any():  # ignored by the metric, but not weightless
            labels[left_out], errors = model.nearest(self._X[left_out], workers)
            inertia += float(self._weights[left_out] @ errors)
        elif len(left_out):
            labels[left_out] = model.labels(self._X[left_out], workers)
        return Outcome(centers, labels, inertia, nearest, borders)

    def labelled_rows(self, outcome: Outcome) -> tuple[Matrix, Array, Array]:
        if self._is_pairwise:  # a row's position is also that of its column
            return self._X, self._weights, outcome.labels
        return self.rows.X, self.rows.weights, outcome.labels[self.rows.source]

    def _dealt(
        self, partition: RowPartition, rule: Limits
    ) -> tuple[Array, float, Array]:
        """Return labels, inertia and representatives, with parted rows dealt out."""
        rows, dealt = self.rows, rule.dealt()
        labels = partition.labels.take(rows.target)
        labels[dealt.rows] = dealt.clusters
        is_whole = ~np.isin(rows.source, dealt.rows)
        positions = np.append(rows.source[is_whole], dealt.rows)
        weights = np.append(rows.weights[is_whole], dealt.weights)
        clusters, targets = labels[positions], rows.target[positions]
        errors = np.where(clusters < 0, 0, BLANK_DISTANCE)
        is_measured = (clusters >= 0) & (targets >= 0)
        errors[is_measured] = full_distances(
            partition, targets[is_measured], clusters[is_measured]
        )
        nearest = self._nearest(partition, positions, clusters, errors)
        return labels, float(weights @ errors), nearest

    def _nearest(
        self, partition: RowPartition, positions: Array, labels: Array, errors: Array
    ) -> Array:
        """Return the position of each cluster's best row; any row for an empty one."""
        members = nearest_members(labels, errors, len(partition.sizes()))
        nearest = positions[members]
        for empty in np.flatnonzero(members < 0).tolist():
            nearest[empty] = self.rows.source[partition.nearest_row(empty)]
        return nearest
