"""Nearest centres from every distance, for jobs too small to repay any bounds.

Rounding the centres would take longer than the search, and compiling the bounds would
double the time of a first fit.
"""

import numpy as np

from skcluster._data.ties import TIE
from skcluster._data.validation import check_reach
from skcluster._euclidean.distances import distance, norms_for
from skcluster._euclidean.points import Points
from skcluster._runtime.compile import Rows, as_rows, compiled
from skcluster._runtime.types import Array, Matrix

#: For `barred`, if every row may have any centre.
NO_ROWS = np.empty(0, dtype=np.int32)
#: Nanoseconds for one distance: a base, and more for each dense or sparse entry.
_COST_BASE, _COST_DENSE, _COST_SPARSE = 2.5, 0.1, 1.5
#: Up to this many nanoseconds, measuring all distances beats rounding the centres.
_SMALL_JOB = 50_000
_NO_CENTERS = as_rows(np.empty((0, 0)))


class DirectNearest:
    """The `Nearest` of a small job. It keeps every squared distance."""

    def __init__(self, points: Points, centers: Array, offsets: Array | None) -> None:
        check_reach(np.maximum(points.reach, abs(centers - points.origin).max()))
        self._points, self._measured = points, _NO_CENTERS
        self._offsets = None if offsets is None else (offsets - offsets.min())[:, None]
        self._squares = np.empty((len(centers), points.n_rows))
        self.labels = np.full(points.n_rows, -1, dtype=np.int32)

    def assign(self, centers: Array, barred: Array = NO_ROWS) -> Array:
        points, squares, new = self._points, self._squares, as_rows(centers)
        _to_all(points.rows, new, self._measured, norms_for(points.X, centers), squares)
        self._measured = new
        if self._offsets is not None:
            squares = squares + self._offsets
        changed, self._own = np.empty(points.n_rows, np.int64), np.empty(points.n_rows)
        return changed[: _relabel(squares, barred, self.labels, self._own, changed)]

    def forget(self, rows: Array) -> None:
        pass

    def distances(self) -> Array:
        return self._own

    def second_distances(self) -> Array:
        return first_nearest(self._squares, self.labels)[1]


def is_small_job(X: Matrix, n_centers: int) -> bool:
    """Tell whether `direct_squares` is the quickest way to the nearest centres."""
    per_entry = _COST_DENSE if isinstance(X, np.ndarray) else _COST_SPARSE
    return (_COST_BASE * X.shape[0] + per_entry * X.size) * n_centers <= _SMALL_JOB


def direct_squares(X: Matrix, centers: Array) -> Array:
    """Return the (k, n) values of `distance`."""
    out = np.empty((len(centers), X.shape[0]))
    _to_all(as_rows(X), as_rows(centers), _NO_CENTERS, norms_for(X, centers), out)
    return out


def first_nearest(squares: Array, barred: Array = NO_ROWS) -> tuple[Array, Array]:
    """Return for each row the first centre that ties with the least, and its square."""
    n_rows = squares.shape[1]
    labels, own = np.zeros(n_rows, np.int32), np.empty(n_rows)
    _relabel(squares, barred, labels, own, np.empty(n_rows, np.int64))
    return labels, own


@compiled
def _to_all(rows: Rows, centers: Rows, old: Rows, norms: Array, out: Array) -> None:
    """Write `out`, reading each centre once; skip those that are the same in `old`."""
    for c in range(np.uint64(len(centers))):
        has_moved = len(old) == 0
        for j in range(old.shape[1]):
            has_moved |= centers[c, j] != old[c, j]
        for i in range(np.uint64(out.shape[1] if has_moved else 0)):
            out[c, i] = distance(rows, i, centers, norms, c)


@compiled
def _relabel(
    squares: Array, barred: Array, labels: Array, own: Array, changed: Array
) -> int:
    """Write `labels` and `own` squares; list and count the rows that `changed`."""
    n_changed, may_bar = 0, len(barred) > 0 and len(squares) > 1
    for i in range(np.uint64(len(labels))):
        least, label, skipped = np.inf, 0, barred[i] if may_bar else -1
        # Going down, a centre that ties with the best so far takes its place.
        for c in range(len(squares) - 1, -1, -1):
            square = np.inf if c == skipped else squares[np.uint64(c), i]
            label = c if square <= least * (1 + TIE) else label
            least = square if square < least else least
        changed[n_changed] = i
        n_changed += labels[i] != label
        labels[i], own[i] = label, squares[np.uint64(label), i]
    return n_changed
