"""The exact route: every kernel value counts."""

import warnings

import numpy as np
from sklearn import get_config

from skcluster._data.rows import DistinctRows
from skcluster._kernel.exact.space import AtPoints, KernelPartition, KernelSpace
from skcluster._kernel.expansion import Expansion
from skcluster._kernel.functions import Kernel
from skcluster._kernel.gram import ComputedGram, Gram, StoredGram
from skcluster._runtime.memory import require_memory
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.geometry import Outcome, Route

#: Up to this many rows, storing the matrix beats computing some of it twice.
_STORED_ROWS = 2048
#: Float64 arrays of k x n values that are alive at once, and of n values.
_PER_CLUSTER, _PER_ROW = 6, 200
#: A row whose two nearest centres are closer than this share of the kernel's values
#: could go either way in `predict`, whose tiles round differently.
_CLOSE_CALL = 1e-8
#: Rows that are checked for neighbours, and the least similarity that counts as one.
_PROBES, _NEIGHBOR = 15, 1e-3


class ExactRoute(Route):
    """The rows of a `Gram` in a `KernelSpace`."""

    def __init__(self, gram: Gram, weights: Array, n_clusters: int) -> None:
        require_memory(
            8 * len(weights) * (_PER_CLUSTER * n_clusters + _PER_ROW),
            "Ask for fewer clusters, fit a sample, or use algorithm='lowrank'.",
        )
        self.space = KernelSpace(gram, weights)


class ComputedRoute(ExactRoute):
    """A kernel function. The model keeps every distinct row."""

    def __init__(
        self,
        kernel: Kernel,
        rows: DistinctRows,
        n_clusters: int,
        n_runs: int,
        workers: Workers,
    ) -> None:
        self._kernel, self._computed = kernel, ComputedGram(kernel, rows.X, workers)
        super().__init__(self._computed, rows.weights, n_clusters)
        n_rows = len(rows.weights)
        fits = 8 * n_rows**2 <= get_config()["working_memory"] * 2**20
        if fits and (n_rows <= _STORED_ROWS or kernel.is_slow or n_runs > 2):
            self.space = KernelSpace(self._computed.stored(), rows.weights)
        self._is_narrow = is_narrow(kernel, self.space.gram, n_clusters)
        if self._is_narrow:
            warn_of_narrow(kernel)

    def centers_at_points(self, points: Array) -> AtPoints:
        self._points = self._kernel.prepare(points)
        products = self._computed.against(self._points)
        return AtPoints(products, self._kernel.diagonal(self._points), None)

    def model(self, partition: KernelPartition) -> Expansion:
        rows, coef = partition.expansion()
        support = self._points if rows is None else self._computed.X[rows]
        return Expansion(self._kernel._asdict(), support, coef, partition.centers.norms)

    def outcome(self, partition: KernelPartition, model: Expansion) -> Outcome:
        outcome = super().outcome(partition, model)
        distances = partition.distances_to(np.arange(len(model.norms)))
        size = abs(self.space.gram.diagonal) + abs(model.norms[partition.labels])
        n_near = np.count_nonzero(
            distances <= distances.min(axis=0) + _CLOSE_CALL * size
        )
        is_settled = n_near == len(size) and not self._is_narrow
        return outcome if is_settled else outcome._replace(labels=None)


class PrecomputedRoute(ExactRoute):
    """A given matrix. The model has a coefficient for each of its columns."""

    def __init__(
        self, K: Matrix, rows: DistinctRows, n_clusters: int, workers: Workers
    ) -> None:
        self._source, self._n_columns = rows.source, K.shape[1]
        kept = rows.X if len(rows.source) == K.shape[1] else rows.X[:, rows.source]
        super().__init__(StoredGram(kept, workers), rows.weights, n_clusters)

    def model(self, partition: KernelPartition) -> Expansion:
        rows, coef = partition.expansion()
        spread = np.zeros((coef.shape[0], self._n_columns))
        spread[:, self._source[rows]] = coef.toarray()
        return Expansion(None, None, spread, partition.centers.norms)

    def outcome(self, partition: KernelPartition, model: Expansion) -> Outcome:
        # The fit read columns and `predict` reads rows; they agree only to rounding.
        return super().outcome(partition, model)._replace(labels=None)


def is_narrow(kernel: Kernel, gram: Gram, n_clusters: int) -> bool:
    """Tell whether most rows are similar to no row but themselves, and it matters."""
    if not kernel.has_width or len(gram.diagonal) <= n_clusters:
        return False
    probes = np.unique(np.linspace(0, len(gram.diagonal) - 1, _PROBES).astype(np.intp))
    similarities = abs(gram.rows(probes))
    similarities[np.arange(len(probes)), probes] = 0
    is_alone = similarities.max(axis=1) < _NEIGHBOR * gram.diagonal[probes]
    return bool(is_alone.mean() > 0.5)


def warn_of_narrow(kernel: Kernel) -> None:
    """Say that the clusters mean little, and what to change."""
    gamma = kernel.params.get("gamma")
    warnings.warn(
        "The kernel is so narrow that most rows see no neighbours, so the clusters "
        "mean little. "
        + (
            "Widen it, as a lower gamma does."
            if gamma is None
            else f"Lower gamma, which is {gamma:.3g}, or scale the features."
        ),
        UserWarning,
        stacklevel=2,
    )
