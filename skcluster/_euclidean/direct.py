"""Nearest centres from every distance, for jobs too small to repay any bounds.

Rounding the centres would take longer than the search, and compiling the bounds would
double the time of a first fit.
"""

from typing import Self

import numpy as np

from skcluster._data.ties import TIE
from skcluster._data.validation import check_reach
from skcluster._euclidean.distances import distance, norms_for
from skcluster._euclidean.points import Points
from skcluster._runtime.compile import Rows, as_rows, compiled
from skcluster._runtime.types import Array, Matrix


class NoBounds:
    """The `Bounds` of a small job. They skip nothing, so they keep nothing."""

    def __init__(self, points: Points, centers: Array, offsets: Array | None) -> None:
        check_reach(np.maximum(points.reach, abs(centers - points.origin).max()))
        self._points, self._centers = points, centers
        self._offsets = None if offsets is None else offsets - offsets.min()

    def move_to(self, centers: Array) -> None:
        self._centers = centers

    def forget(self, rows: Array) -> None:
        pass

    def for_others(self) -> Self:
        return self

    def assign(
        self, start: int, barred: Array, labels: Array, changed: Array
    ) -> tuple[int, float]:
        assert len(changed) == len(labels), "a small job is a single task"
        squares = direct_squares(self._points.X, self._centers)
        if self._offsets is not None:
            squares += self._offsets
        if len(barred):
            squares[np.arange(len(barred)), barred] = np.inf
        return _relabel(squares, labels, changed), 0.0


def n_products(X: Matrix, n_centers: int) -> int:
    """Return the work of `direct_squares`; a row's overhead counts as eight values."""
    return (X.size + 8 * X.shape[0]) * n_centers


def direct_squares(X: Matrix, centers: Array) -> Array:
    """Return the (n, k) values of `distance`."""
    out = np.empty((X.shape[0], len(centers)))
    _to_all(as_rows(X), as_rows(centers), norms_for(X, centers), out)
    return out


def first_nearest(squares: Array) -> Array:
    """Return the first column in each row that ties with the least."""
    labels = np.zeros(len(squares), np.int32)
    _relabel(squares, labels, np.empty(len(squares), np.int64))
    return labels


@compiled
def _to_all(rows: Rows, centers: Rows, norms: Array, out: Array) -> None:
    """Write `out`, reading each centre once."""
    for c in range(np.uint64(len(centers))):
        for i in range(np.uint64(len(out))):
            out[i, c] = distance(rows, i, centers, norms, c)


@compiled
def _relabel(squares: Array, labels: Array, changed: Array) -> int:
    """Write `labels`, list the rows whose label `changed`, and return their number."""
    n_changed = 0
    for i in range(len(squares)):
        least, label = np.inf, 0
        # Going down, a centre that ties with the best so far takes its place.
        for c in range(squares.shape[1] - 1, -1, -1):
            square = squares[i, np.uint64(c)]
            label = c if square <= least * (1 + TIE) else label
            least = square if square < least else least
        changed[n_changed] = i
        n_changed += labels[i] != label
        labels[i] = label
    return n_changed
