"""The rules behind ``gamma="scale"``. Each cancels the units of the data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skcluster._data.matrices import squared_norms
from skcluster._data.origin import origin_of, shifted
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import cache_tiles

#: A row is wild if it is this many times as far from the median as this share of the
#: rows. The more there are, the farther they must be, or they may be a small cluster.
_WILD = (0.99, 10), (0.97, 30), (0.9, 100)
#: Rows, at even steps through the weight, that those shares are measured on.
_QUANTILE_ROWS = 1000
#: Wild rows are left out only if they widen the kernel by more than this factor.
_MOST_INFLATION = 2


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


def scaled_gamma(kernel: str, X: Matrix, weights: Array, moments: Moments) -> float:
    """Return one over the typical size of what `kernel` multiplies by gamma.

    `moments` are those of all the rows, of which the weighted `X` may be a sample.
    """
    with np.errstate(all="ignore"):
        size, is_tame = _size(kernel, moments), ~_wild_rows(X, weights)
        if not is_tame.all():
            tame_size = _size(kernel, moments_of(X[is_tame], weights[is_tame]))
            size = size if size <= _MOST_INFLATION * tame_size else tame_size
        is_constant = size == 0 and not (X[:1] != X[-1:]).sum()
        gamma = 1.0 if is_constant else float(1 / size)
    if not 0 < gamma < np.inf:
        raise ValueError(
            "gamma='scale' is undefined: the squares of the values in X overflow or "
            "underflow float64. Rescale the data, for example with MaxAbsScaler."
        )
    return gamma


def _size(kernel: str, moments: Moments) -> float:
    _, means, variances = moments
    if kernel == "rbf":
        return variances.sum()
    if kernel == "laplacian":
        return np.sqrt(variances).sum()
    if kernel == "chi2":
        return (variances[means > 0] / means[means > 0]).sum()
    return (variances + means**2).sum()


def _wild_rows(X: Matrix, weights: Array) -> Array:
    """Tell which rows lie far beyond nearly all the others."""
    edges = np.cumsum(weights)
    steps = (np.arange(_QUANTILE_ROWS) + 0.5) / _QUANTILE_ROWS
    picked = edges[:-1].searchsorted(steps * edges[-1])
    origin = origin_of(X[picked[:: _QUANTILE_ROWS // 15]])
    cuts = cache_tiles(X.shape[0], X.size / X.shape[0])
    squares = np.concatenate([squared_norms(shifted(X[cut], origin)) for cut in cuts])
    usual = np.sort(squares[picked])
    usual = usual[usual > 0]  # where most rows are equal, the rest give the scale
    if not len(usual):
        return np.zeros(len(squares), dtype=bool)
    return squares > min(
        times**2 * usual[int(share * (len(usual) - 1))] for share, times in _WILD
    )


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
    for tile in cache_tiles(*X.shape):
        rows = X[tile] - origin
        offsets += shares[tile] @ rows
        squares += shares[tile] @ np.square(rows, out=rows)
    return origin + offsets, np.maximum(squares - offsets**2, 0)
