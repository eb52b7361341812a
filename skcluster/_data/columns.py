"""Sparse rows without their empty columns, so that dense centres cost by the rest.

Hashed text has a million columns, and uses a few thousand.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skcluster._data.sampling import spaced
from skcluster._runtime.compile import Rows, as_rows, compiled
from skcluster._runtime.types import Array, Matrix

#: Dropping columns is worth a copy of the indices if at most this share is left.
_USED_SHARE = 0.5
#: Dense rows that are looked at first. They nearly always show most columns in use.
_GLANCE = 64


class UsedColumns(NamedTuple):
    """The columns that hold any entry, in order, and how many there are in all."""

    columns: Array
    n_features: int

    def narrow(self, X: Matrix, n_extra: int = 0) -> Matrix:
        """Return these columns of `X`, which has no entry in others.

        Sparse rows share their values with `X`, and get `n_extra` more empty columns.
        """
        if isinstance(X, np.ndarray):
            return X.take(self.columns, axis=1)
        places = np.empty(self.n_features, dtype=X.indices.dtype)
        places[self.columns] = np.arange(len(self.columns))
        shape = X.shape[0], len(self.columns) + n_extra
        if not X.data.all():  # a stored zero may be in any column
            X = X.copy()
            X.eliminate_zeros()
        return sparse.csr_array((X.data, places[X.indices], X.indptr), shape=shape)

    def widen(self, centers: Array) -> Array:
        """Return narrow `centers` with all the columns."""
        wide = np.zeros((len(centers), self.n_features), dtype=centers.dtype)
        wide[:, self.columns] = centers
        return wide


def used_columns(X: Matrix, start: Array | None = None) -> UsedColumns | None:
    """Return the columns that `X` or a `start` uses; None if too few are not.

    Dense rows lose the same columns, so that storage does not steer a search.
    """
    is_used, most = np.zeros(X.shape[1], dtype=bool), _USED_SHARE * X.shape[1]
    if isinstance(X, np.ndarray):
        spaced(X, _GLANCE).any(axis=0, out=is_used)
        if np.count_nonzero(is_used) <= most:
            X.any(axis=0, out=is_used)
    else:
        is_used[X.indices[X.data != 0]] = True
    if start is not None:
        is_used |= start.any(axis=0)
    is_used[0] = True  # rows need one column at least
    if np.count_nonzero(is_used) > most:
        return None
    return UsedColumns(np.flatnonzero(is_used), X.shape[1])


def narrowed(X: Matrix, centers: Array) -> tuple[Matrix, Array]:
    """Return rows and centres with the same distances, in fewer columns if that pays.

    What a centre has in the columns that no row uses becomes one last column.
    """
    used = None if isinstance(X, np.ndarray) else used_columns(X)
    if used is None:
        return X, centers
    narrow = np.empty((len(centers), len(used.columns) + 1))
    _fold(as_rows(centers), used.columns, narrow)
    return used.narrow(X, n_extra=1), narrow


@compiled
def _fold(centers: Rows, columns: Array, out: Array) -> None:
    """Write the centres' `columns` to `out`, and then the length of what is left."""
    for c in range(len(centers)):
        rest, gap_start = 0.0, np.uint64(0)
        for at in range(len(columns) + 1):
            gap_end = np.uint64(columns[at] if at < len(columns) else centers.shape[1])
            for j in range(gap_start, gap_end):
                rest += np.float64(centers[c, j]) * np.float64(centers[c, j])
            out[c, at] = centers[c, gap_end] if at < len(columns) else np.sqrt(rest)
            gap_start = gap_end + np.uint64(1)


def folded(X: Matrix, width: int) -> Matrix:
    """Return rows in at most `width` columns, with about the same distances.

    Columns whose indices agree modulo `width` are added up, with alternate signs.
    """
    if X.shape[1] <= width:
        return X
    if isinstance(X, np.ndarray):
        return folded(sparse.csr_array(X), width).toarray()
    laps, columns = np.divmod(X.indices, width)
    values = np.where(laps % 2, -X.data, X.data)
    X = sparse.csr_array((values, columns, X.indptr.copy()), (X.shape[0], width))
    X.sum_duplicates()
    return X
