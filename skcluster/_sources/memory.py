"""Rows that are all in memory."""

import numpy as np

from skcluster._data.rows import distinct_rows, weighted_rows
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.geometry import Geometry, Method, Outcome, Source
from skcluster._solver.partition import Partition, RowPartition, nearest_members
from skcluster._solver.restarts import Plan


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

    def outcome(
        self, geometry: Geometry, partition: Partition, *, is_final: bool
    ) -> Outcome:
        assert isinstance(partition, RowPartition)
        rows, left_out, workers = self.rows, self._left_out, self._workers
        model = geometry.model(partition.centers)
        labels, errors = geometry.assignment(partition, model)
        inertia = float(rows.weights @ errors)
        nearest = nearest_members(labels, errors, len(partition.sizes()))
        for empty in np.flatnonzero(nearest < 0).tolist():
            nearest[empty] = partition.nearest_row(empty)

        labels = labels.take(rows.target)
        if is_final and not geometry.is_settled(partition):
            labels = model.labels(self._X, workers)
        elif self._weights[left_out].any():  # ignored by the metric, but not weightless
            labels[left_out], errors = model.nearest(self._X[left_out], workers)
            inertia += float(self._weights[left_out] @ errors)
        elif len(left_out):
            labels[left_out] = model.labels(self._X[left_out], workers)
        return Outcome(model, labels, inertia, rows.source[nearest])

    def labelled_rows(self, outcome: Outcome) -> tuple[Matrix, Array, Array]:
        if self._is_pairwise:  # a row's position is also that of its column
            return self._X, self._weights, outcome.labels
        return self.rows.X, self.rows.weights, outcome.labels[self.rows.source]
