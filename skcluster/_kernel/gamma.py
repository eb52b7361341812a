"""The rules behind ``gamma="scale"``. Each cancels the units of the data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skcluster._data.origin import origin_of
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import tiles

#: Values converted to float64 at a time.
_TILE_VALUES = 2**17


class Moments(NamedTuple):
    """The total weight of some rows, and each feature's mean and variance."""

    weight: float
    means: Array
    variances: Array


def moments_of(X: Matrix, weights: Array) -> Moments:
    """Return the moments of weighted rows."""
    with np.errstate(all="ignore"):
        return Moments(weights.sum(), *_moments(X, weights / weights.sum()))


def merge_moments(parts: Sequence[Moments]) -> Moments:
    """Return the moments of all the rows behind `parts`."""
    weights, means, variances = map(np.array, zip(*parts, strict=True))
    between = moments_of(means, weights)
    within = weights @ variances / between.weight
    return between._replace(variances=between.variances + within)


def scaled_gamma(kernel: str, X: Matrix, moments: Moments) -> float:
    """Return one over the typical size of what `kernel` multiplies by gamma."""
    _, means, variances = moments
    with np.errstate(all="ignore"):
        if kernel == "rbf":
            size = variances.sum()
        elif kernel == "laplacian":
            size = np.sqrt(variances).sum()
        elif kernel == "chi2":
            size = (variances[means > 0] / means[means > 0]).sum()
        else:
            size = (variances + means**2).sum()
        is_constant = size == 0 and not (X[:1] != X[-1:]).sum()
        gamma = 1.0 if is_constant else float(1 / size)
    if not 0 < gamma < np.inf:
        raise ValueError(
            "gamma='scale' is undefined: the squares of the values in X overflow or "
            "underflow float64. Rescale the data, for example with MaxAbsScaler."
        )
    return gamma


def _moments(X: Matrix, shares: Array) -> tuple[Array, Array]:
    """Return each feature's weighted mean and variance."""
    if not isinstance(X, np.ndarray):
        means = X.T @ shares
        stored = np.repeat(shares, np.diff(X.indptr))
        squares = stored * (X.data - means[X.indices]) ** 2
        n_features = X.shape[1]
        unstored = 1 - np.bincount(X.indices, stored, n_features)
        unstored[np.bincount(X.indices, minlength=n_features) == len(shares)] = 0
        return means, np.bincount(X.indices, squares, n_features) + unstored * means**2
    origin = origin_of(X)
    offsets, squares = np.zeros((2, X.shape[1]))
    for tile in tiles(len(X), 1 + _TILE_VALUES // X.shape[1]):
        rows = X[tile] - origin
        offsets += shares[tile] @ rows
        squares += shares[tile] @ np.square(rows, out=rows)
    return origin + offsets, np.maximum(squares - offsets**2, 0)
