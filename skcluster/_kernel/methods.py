"""The three kinds of `kernel`: a function, a given matrix, and the neighbour graph."""

from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np

from skcluster._data.blocks import Block
from skcluster._data.rows import distinct_rows
from skcluster._kernel.core import core_of
from skcluster._kernel.exact.geometry import ExactKernel, PrecomputedKernel
from skcluster._kernel.functions import check_kernel, is_row_function, make_kernel
from skcluster._kernel.gamma import Moments, merge_moments, moments_of
from skcluster._kernel.gram import ComputedGram, Gram, StoredGram, check_precomputed
from skcluster._kernel.graph.geometry import GraphKernel
from skcluster._kernel.graph.trimmed import TrimmedGraph
from skcluster._kernel.lowrank.features import UNTRUSTED, choose_landmarks, pool_size
from skcluster._kernel.lowrank.geometry import LowRankKernel
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.geometry import Geometry, Method, Source
from skcluster._solver.restarts import Plan
from skcluster._solver.search.policy import sample_size

#: ``algorithm="auto"`` is exact up to this many distinct rows.
_EXACT_ROWS = 20_000
#: And up to this many, if landmarks cannot stand for the kernel.
_AFFORDABLE_ROWS = 100_000


class KernelMethod(Method):
    """A `Method` that can also give the kernel among rows, with no fit."""

    @abstractmethod
    def gram(self, X: Matrix, n_clusters: int, workers: Workers) -> Gram:
        """Return the kernel among all the rows of `X`."""


def kernel_method(
    options: tuple[Any, ...],
    n_neighbors: int,
    algorithm: str = "exact",
    n_landmarks: int | str = "auto",
) -> KernelMethod:
    """Check and use `options`: the parameters from `kernel` to `kernel_params`."""
    check_kernel(n_neighbors, *options)
    if options[0] == "nearest_neighbors":
        return _NeighborGraph(int(n_neighbors))
    if options[0] != "precomputed":
        return _Function(options, algorithm, n_landmarks)
    if algorithm == "lowrank":
        raise ValueError(
            "algorithm='lowrank' cannot serve kernel='precomputed', whose matrix is "
            "already built: use algorithm='exact' or 'auto'."
        )
    return _Precomputed()


def threads_for(kernel: object, n_jobs: int | None) -> int | None:
    """Return `n_jobs`; or 1 where threads would only fight over the interpreter."""
    return 1 if is_row_function(kernel) else n_jobs


class _Function(KernelMethod):
    def __init__(
        self, options: tuple[Any, ...], algorithm: str, n_landmarks: int | str
    ) -> None:
        self._options, self._algorithm = options, algorithm
        self._n_landmarks = n_landmarks
        self.local_only = "algorithm='exact'" if algorithm == "exact" else None

    def sample_for(self, plan: Plan) -> tuple[int, int]:
        k = plan.most
        return max(sample_size(k), pool_size(k, self._n_landmarks)), k

    def prepare(self, source: Source, plan: Plan, workers: Workers) -> Geometry:
        rows, k, n_rows = source.rows, plan.n_clusters, len(source.rows.weights)
        core = core_of(source, plan, workers)
        moments = None if plan.trim else partial(source.reduce, _moments, merge_moments)
        kernel = make_kernel(*core.rows[:2], *self._options, moments=moments)
        may_be_exact = self._algorithm != "lowrank" and source.is_whole
        if not may_be_exact or (self._algorithm == "auto" and n_rows > _EXACT_ROWS):
            choose = partial(
                choose_landmarks,
                kernel,
                core,
                self._n_landmarks,
                plan.seeds[0],
                workers,
            )
            features = choose(k)
            # Whoever sets their number wants landmarks, and is warned if it is too low.
            is_close = features.missed <= UNTRUSTED or self._n_landmarks != "auto"
            serves = is_close and not features.is_indefinite
            if serves or not may_be_exact or n_rows > _AFFORDABLE_ROWS:
                return LowRankKernel(features, choose, rows, workers)
        return ExactKernel(kernel, rows, k, len(plan.seeds), workers)

    def gram(self, X: Matrix, n_clusters: int, workers: Workers) -> Gram:
        kernel = make_kernel(X, np.ones(X.shape[0]), *self._options)
        return ComputedGram(kernel, X, workers)


class _Precomputed(KernelMethod):
    metric, local_only = "precomputed", "kernel='precomputed'"

    def view(self, X: Matrix, weights: Array, workers: Workers) -> tuple[Matrix, Array]:
        check_precomputed(X, workers)
        return X, weights

    def merges_rows(self, plan: Plan) -> bool:
        return False

    def prepare(self, source: Source, plan: Plan, workers: Workers) -> Geometry:
        return PrecomputedKernel(source.rows, plan.n_clusters, workers)

    def gram(self, X: Matrix, n_clusters: int, workers: Workers) -> Gram:
        check_precomputed(X, workers)
        return StoredGram(X, workers)


class _NeighborGraph(KernelMethod):
    local_only = "kernel='nearest_neighbors'"

    def __init__(self, n_neighbors: int) -> None:
        self._n_neighbors = n_neighbors

    def merges_rows(self, plan: Plan) -> bool:
        return True  # a graph must have equal rows as one, whatever their labels

    def prepare(self, source: Source, plan: Plan, workers: Workers) -> Geometry:
        given = source.rows, plan.n_clusters, self._n_neighbors, workers
        return TrimmedGraph(plan.trim, *given) if plan.trim else GraphKernel(*given)

    def gram(self, X: Matrix, n_clusters: int, workers: Workers) -> Gram:
        rows = distinct_rows(X, np.ones(X.shape[0]), workers)
        graph = GraphKernel(rows, n_clusters, self._n_neighbors, workers)
        return ComputedGram.linear(graph.space.points.X[rows.target], workers)


def _moments(block: Block, workers: Workers) -> Moments:
    return moments_of(block.X, block.weights)
