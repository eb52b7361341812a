"""The kernel among the training rows: computed on demand, or a stored matrix."""

import warnings
from abc import ABC, abstractmethod
from copy import copy
from functools import partial
from itertools import product
from typing import TypeAlias

import numpy as np

from skcluster._data.matrices import dense, stack
from skcluster._kernel.combinations import Terms, long_side
from skcluster._kernel.functions import TILE, Kernel, make_kernel
from skcluster._runtime.compile import as_rows, compiled
from skcluster._runtime.progress import progress
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers, tiles

Index: TypeAlias = Array | slice

#: The asymmetry, over the largest value, that float32 rounding can explain.
_ASYMMETRY = 1e-5


class Gram(ABC):
    """A symmetric n x n kernel matrix, read in tiles."""

    diagonal: Array
    tile: int
    workers: Workers

    @abstractmethod
    def block(self, rows: Index, columns: Index) -> Array:
        """Return the values at `rows` and `columns`, for reading only."""

    def rows(self, rows: Array) -> Array:
        """Return a few whole rows."""
        out = np.empty((len(rows), len(self.diagonal)))

        def fill(columns: slice) -> None:
            out[:, columns] = self.block(rows, columns)

        self.workers.map(fill, self._column_tiles(len(rows)))
        return out

    def combine(self, rows: Array, coef: Matrix) -> Array:
        """Return `coef @ K[rows]`."""
        terms = Terms(coef, self.tile)
        out = np.empty((terms.count, len(self.diagonal)))

        def fill(columns: slice) -> None:
            out[:, columns] = terms.combine(
                lambda tile: self.block(rows[tile], columns),
                columns.stop - columns.start,
            )

        self.workers.map(fill, self._column_tiles(len(rows)))
        return out

    def combine_all(self, order: Array, coef: Matrix) -> Array:
        """`combine` every row, in `order`, using each tile of a triangle both ways."""
        terms = Terms(coef, self.tile)
        members = [order[tile] for tile, _, _ in terms.parts]
        out = np.zeros((terms.count, len(order)))

        def both_ways(a: int, b: int) -> tuple[Array, Array]:
            values = self.block(members[a], members[b])
            return terms.parts[a][2] @ values, terms.parts[b][2] @ values.T

        for a in progress(range(len(members)), "kernel tiles", self.workers.verbose):
            tile_a, entered_a, _ = terms.parts[a]
            sums = self.workers.map(partial(both_ways, a), range(a + 1))
            for (tile_b, entered_b, _), (to_b, to_a) in zip(
                terms.parts, sums, strict=False
            ):
                out[entered_a, tile_b] += to_b
                if tile_b != tile_a:
                    out[entered_b, tile_a] += to_a
        return out[:, np.argsort(order)]

    def stored(self) -> "StoredGram":
        """Compute the whole matrix."""
        cuts = tiles(len(self.diagonal), self.tile)
        K = np.empty((len(self.diagonal),) * 2)

        def fill(rows: slice, columns: slice) -> None:
            K[rows, columns] = values = self.block(rows, columns)
            if rows != columns:
                K[columns, rows] = values.T

        for a in progress(range(len(cuts)), "kernel tiles", self.workers.verbose):
            self.workers.map(partial(fill, cuts[a]), cuts[: a + 1])
        np.fill_diagonal(K, self.diagonal)
        return StoredGram(K, self.workers)

    def _column_tiles(self, n_rows: int) -> list[slice]:
        return tiles(len(self.diagonal), long_side(self.tile, n_rows))


class ComputedGram(Gram):
    """Values computed when they are asked for, so memory is linear in the rows."""

    def __init__(self, kernel: Kernel, X: Matrix, workers: Workers) -> None:
        self.kernel, self.workers = kernel, workers
        self.X = kernel.prepare(X)
        self.diagonal, self.tile = kernel.diagonal(self.X), kernel.tile(self.X)

    @classmethod
    def linear(cls, X: Matrix, workers: Workers) -> "ComputedGram":
        """Return the kernel whose distances are Euclidean."""
        return cls(make_kernel(X, np.ones(X.shape[0]), "linear"), X, workers)

    def block(self, rows: Index, columns: Index) -> Array:
        A = self.X[rows]
        return self.kernel.block(A, A if rows is columns else self.X[columns])

    def extended(self, points: Matrix) -> "ComputedGram":
        """Return the kernel among these rows and then `points`, mixtures of them."""
        points = self.kernel._replace(origin=None).prepare(points)  # shifted already
        longer = copy(self)
        longer.X = stack([self.X, points])
        longer.diagonal = np.concatenate([self.diagonal, self.kernel.diagonal(points)])
        return longer

    def against(self, A: Matrix, B: Matrix | None = None) -> Array:
        """Return the kernel between the prepared rows `A` and `B`, or all rows."""
        B = self.X if B is None else B
        out = np.empty((A.shape[0], B.shape[0]))

        def fill(pair: tuple[slice, ...]) -> None:
            out[pair] = self.kernel.block(A[pair[0]], B[pair[1]])

        self.workers.map(fill, list(product(*(tiles(n, self.tile) for n in out.shape))))
        return out


class StoredGram(Gram):
    """A dense or sparse matrix of either precision."""

    tile = TILE

    def __init__(self, K: Matrix, workers: Workers) -> None:
        self.K, self.workers = K, workers
        self.diagonal = K.diagonal().astype(np.float64)

    def block(self, rows: Index, columns: Index) -> Array:
        if not isinstance(rows, slice) and not isinstance(columns, slice):
            rows = rows[:, None]
        return dense(self.K[rows, columns]).astype(np.float64, copy=False)

    def combine_all(self, order: Array, coef: Matrix) -> Array:
        return self.combine(order, coef)  # whole rows are the quickest to read


class DistanceGram(Gram):
    """The feature-space distances that another `Gram` implies."""

    def __init__(self, gram: Gram) -> None:
        self._gram, self.tile, self.workers = gram, gram.tile, gram.workers
        # Lowered by their rounding error, so that equal rows are at distance zero.
        self._lengths = gram.diagonal - 1e-15 * abs(gram.diagonal)
        self.diagonal = np.zeros(len(gram.diagonal))

    def block(self, rows: Index, columns: Index) -> Array:
        values = self._gram.block(rows, columns)
        out = np.empty(values.shape)
        _distances(as_rows(values), self._lengths[rows], self._lengths[columns], out)
        return out


@compiled
def _distances(K: Array, row_lengths: Array, column_lengths: Array, out: Array) -> None:
    """Write `out`, given each row's and each column's kernel value with itself."""
    for i in range(len(out)):
        for j in range(out.shape[1]):
            # The compiler may reorder a sum; sorted terms keep the result symmetric.
            longer = max(row_lengths[i], column_lengths[j]) - K[i, j]
            shorter = min(row_lengths[i], column_lengths[j]) - K[i, j]
            out[i, j] = np.sqrt(max(longer + shorter, 0.0))


def check_precomputed(K: Matrix, workers: Workers) -> None:
    """Refuse a matrix that no kernel can have given, and warn of a doubtful one."""
    if K.shape[0] != K.shape[1]:
        raise ValueError(
            f"kernel='precomputed' needs a square matrix in fit; X has shape {K.shape}."
        )
    gram, cuts = StoredGram(K, workers), tiles(K.shape[0], TILE // 2)

    def extremes(pair: tuple[slice, slice]) -> tuple[float, float]:
        values = gram.block(*pair)
        with np.errstate(over="ignore"):
            return abs(values - gram.block(*pair[::-1]).T).max(), abs(values).max()

    pairs = [(a, b) for index, a in enumerate(cuts) for b in cuts[index:]]
    asymmetry, largest = np.max(workers.map(extremes, pairs, cost=3 * K.size), axis=0)
    if asymmetry > _ASYMMETRY * largest:
        raise ValueError(
            "kernel='precomputed' needs a symmetric matrix; X and its transpose differ "
            f"by up to {asymmetry:.3g}."
        )
    if largest > 1e290:
        raise ValueError("Sums of the precomputed kernel overflow float64: rescale it.")
    if largest and abs(gram.diagonal).max() <= _ASYMMETRY * largest:
        warnings.warn(
            "The precomputed matrix has a zero diagonal, unlike a kernel. If it holds "
            "distances D, pass exp(-gamma * D**2). If it is a graph's adjacency matrix "
            "A, with degrees d, pass matrix_power((eye(len(d)) + A / d[:, None]) / 2, "
            "16) / d, and sample_weight=d.",
            UserWarning,
            stacklevel=2,
        )
