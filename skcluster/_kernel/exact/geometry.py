"""A kernel function or a given matrix, in a `KernelSpace`."""

import warnings

import numpy as np
from sklearn import get_config

from skcluster._data.rows import DistinctRows
from skcluster._kernel.exact.space import AtPoints, KernelSpace
from skcluster._kernel.expansion import Expansion
from skcluster._kernel.functions import Kernel
from skcluster._kernel.gram import ComputedGram, Gram, StoredGram
from skcluster._runtime.memory import require_memory
from skcluster._runtime.types import Array
from skcluster._runtime.workers import Workers
from skcluster._solver.geometry import Geometry
from skcluster._solver.partition import RowPartition

#: Up to this many rows, or from this many features, storing the matrix beats computing
#: some of it twice.
_STORED_ROWS, _STORED_WIDTH = 2048, 512
#: Float64 arrays of k x n values that are alive at once, and of n values.
_PER_CLUSTER, _PER_ROW = 6, 200
#: A row whose two nearest centres are closer than this share of the kernel's values
#: could go either way in `predict`, whose tiles round differently.
_CLOSE_CALL = 1e-8
#: Rows that are checked for neighbours, and the least similarity that counts as one.
_PROBES, _NEIGHBOR = 15, 1e-3


class _GramGeometry(Geometry):
    space: KernelSpace
    keeps_rows = True

    def for_clusters(self, n_clusters: int) -> Geometry:
        require_memory(
            8 * len(self.space.weights) * (_PER_CLUSTER * n_clusters + _PER_ROW),
            "Ask for fewer clusters, fit a sample, or use algorithm='lowrank'.",
        )
        return self


class ExactKernel(_GramGeometry):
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
        self.space, self.gamma = KernelSpace(self._computed, rows.weights), kernel.gamma
        self.for_clusters(n_clusters)
        n_rows = len(rows.weights)
        fits = 8 * n_rows**2 <= get_config()["working_memory"] * 2**20
        is_costly = kernel.is_slow or rows.X.shape[1] >= _STORED_WIDTH
        if fits and (n_rows <= _STORED_ROWS or is_costly or n_runs > 2):
            self.space = KernelSpace(self._computed.stored(), rows.weights)
        self._is_narrow = is_narrow(kernel, self.space.gram, n_clusters)
        if self._is_narrow:
            warn_of_narrow(kernel)

    def centers_at_points(self, points: Array) -> AtPoints:
        points = self._kernel.prepare(points)
        products = self._computed.against(points)
        return AtPoints(products, self._kernel.diagonal(points), points=points)

    def model(self, centers: AtPoints) -> Expansion:
        rows, coef = self.space.expansion(centers)
        support = centers.points if rows is None else self._computed.X[rows]
        return Expansion(self._kernel._asdict(), support, coef, centers.norms)

    def is_settled(self, partition: RowPartition) -> bool:
        norms = partition.centers.norms
        distances = partition.distances_to(np.arange(len(norms)))
        size = abs(self.space.gram.diagonal) + abs(norms[partition.labels])
        is_near = distances <= distances.min(axis=0) + _CLOSE_CALL * size
        return np.count_nonzero(is_near) == len(size) and not self._is_narrow


class PrecomputedKernel(_GramGeometry):
    """A given matrix. The model has a coefficient for each of its columns."""

    def __init__(self, rows: DistinctRows, n_clusters: int, workers: Workers) -> None:
        self._source, self._n_columns = rows.source, rows.X.shape[1]
        K = rows.X if len(rows.source) == self._n_columns else rows.X[:, rows.source]
        self.space = KernelSpace(StoredGram(K, workers), rows.weights)
        self.reference = {"diagonal": self.space.gram.diagonal, "columns": rows.source}
        self.for_clusters(n_clusters)

    def centers_at_points(self, points: Array) -> AtPoints:
        raise ValueError(
            "With kernel='precomputed' there are no points to start from: give init as "
            "one label for each row."
        )

    def model(self, centers: AtPoints) -> Expansion:
        rows, coef = self.space.expansion(centers)
        spread = np.zeros((coef.shape[0], self._n_columns))
        spread[:, self._source[rows]] = coef.toarray()
        return Expansion(None, None, spread, centers.norms)

    def is_settled(self, partition: RowPartition) -> bool:
        return False  # the fit read columns and `predict` reads rows: they may differ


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
