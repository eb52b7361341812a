"""Operations that take dense and sparse rows alike."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers


def dense(X: Matrix) -> Array:
    """Return a few rows as an array."""
    return X if isinstance(X, np.ndarray) else X.toarray()


def compact(X: Matrix) -> Matrix:
    """Return a few rows as a sparse array if that takes fewer bytes."""
    if sparse.issparse(X) or X.dtype not in (np.float32, np.float64):
        return X
    is_smaller = np.count_nonzero(X) * (X.itemsize + 4) + 4 * len(X) < X.nbytes
    return sparse.csr_array(X) if is_smaller else X


def squared_norms(X: Matrix) -> Array:
    """Return each row's squared length."""
    if isinstance(X, np.ndarray):
        return np.einsum("ij,ij->i", X, X)
    return X.multiply(X).sum(axis=1)


def stack(parts: Sequence[Matrix]) -> Matrix:
    """Return `parts` one after another; as a sparse array if any is sparse."""
    if len(parts) == 1:
        return parts[0]
    if any(map(sparse.issparse, parts)):
        return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    return np.concatenate(parts)


def take_rows(X: Matrix, indices: Array, workers: Workers) -> Matrix:
    """Return `X[indices]`, sooner."""
    if not isinstance(X, np.ndarray):
        return X[indices]
    taken = np.empty((len(indices), X.shape[1]), dtype=X.dtype)
    workers.over_rows(
        # Any mode but the default writes to `out` without a buffer.
        lambda start, stop: X.take(indices[start:stop], 0, taken[start:stop], "clip"),
        len(indices),
        cost=taken.size / 2,
    )
    return taken
