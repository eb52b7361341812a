"""A point amid the rows. Measured from there, a large common offset costs no digits.

The origin is a median, so it is non-zero only in columns that most rows store. Moving
sparse rows to it fills those columns and no others, and the rows stay sparse.
"""

import numpy as np
from scipy import sparse

from skcluster._data.sampling import spaced
from skcluster._runtime.types import Array, Matrix

#: Rows whose median is the origin. A median ignores outliers; a few rows are enough.
_ORIGIN_SAMPLE = 15
#: Sparse rows keep zero as their origin unless the median is this share of a typical
#: squared length. Below it, moving them saves no digit.
_OFFSET_SHARE = 0.25


def origin_of(X: Matrix) -> Array:
    """Return a float64 point amid the rows, or zero if sparse rows lie around that."""
    sample = spaced(X, _ORIGIN_SAMPLE)
    if isinstance(X, np.ndarray):
        return _median(sample)
    origin = np.zeros(X.shape[1])
    columns, counts = np.unique(sample.indices, return_counts=True)
    common = columns[2 * counts >= sample.shape[0]]
    if len(common):
        medians = _median(sample[:, common].toarray())
        # Filling in columns is not worth it for an offset like that of common words.
        with np.errstate(over="ignore"):
            typical = np.median(sample.multiply(sample).sum(axis=1))
            if medians @ medians >= _OFFSET_SHARE * typical:
                origin[common] = medians
    return origin


def shifted(X: Matrix, origin: Array) -> Matrix:
    """Return `X - origin` in float64. Sparse rows stay sparse."""
    if isinstance(X, np.ndarray):
        return X - origin
    X = storing(X, np.flatnonzero(origin))
    values = X.data - origin[X.indices]
    return sparse.csr_array((values, X.indices.copy(), X.indptr.copy()), shape=X.shape)


def storing(X: Matrix, columns: Array) -> Matrix:
    """Return sparse `X` with an entry, zero if need be, in `columns` of every row."""
    n_rows = X.shape[0]
    if not len(columns) or np.isin(X.indices, columns).sum() == n_rows * len(columns):
        return X
    # A sum of sparse arrays drops zeros, so the new entries are marked as imaginary.
    marks = sparse.csr_array(
        (
            np.full(n_rows * len(columns), 1j, dtype=np.complex64),
            np.tile(columns, n_rows),
            np.arange(n_rows + 1) * len(columns),
        ),
        shape=X.shape,
    )
    marked = marks + X
    values = np.ascontiguousarray(marked.data.real)
    return sparse.csr_array((values, marked.indices, marked.indptr), shape=X.shape)


def _median(sample: Array) -> Array:
    return np.sort(sample, axis=0)[len(sample) // 2].astype(np.float64)
