"""Distances and silhouettes in a kernel's feature space."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcluster._data.validation import check_parameter, check_rows, encode_labels
from skcluster._kernel.combinations import indicator
from skcluster._kernel.gram import (
    DistanceGram,
    Gram,
)
from skcluster._kernel.methods import kernel_method, threads_for
from skcluster._runtime.memory import require_memory
from skcluster._runtime.types import Array, Data
from skcluster._runtime.workers import Workers

#: Distances that differ by less than this share of the largest are equal.
_EQUAL = 1e-12


def kernel_distances(
    X: Data,
    *,
    kernel: str | Callable[..., Any] = "rbf",
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 1,
    kernel_params: dict[str, Any] | None = None,
    n_neighbors: int = 10,
    n_clusters: int = 8,
) -> Array:
    """Return the feature-space distances between all pairs of rows.

    Each is the root of K(x, x) - 2 K(x, y) + K(y, y), or zero where an indefinite
    kernel makes that negative.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        The rows, or their kernel matrix for ``kernel="precomputed"``.
    kernel, gamma, degree, coef0, kernel_params, n_neighbors
        As in `KernelKMeans`.
    n_clusters : int, default=8
        For ``kernel="nearest_neighbors"``, whose reach is set by k.

    Returns
    -------
    distances : ndarray of shape (n_samples, n_samples)
        Symmetric, in float64, with a zero diagonal.

    Examples
    --------
    >>> from skcluster.metrics import kernel_distances
    >>> kernel_distances([[0, 0], [3, 4]], kernel="linear").round(6)
    array([[0., 5.],
           [5., 0.]])
    """
    X, options = check_rows(X), (kernel, gamma, degree, coef0, kernel_params)
    check_parameter("n_clusters", n_clusters, kind=Integral, least=1)
    require_memory(8 * X.shape[0] ** 2, "Pass a sample of the rows.")
    with Workers(threads_for(kernel, None)) as workers:
        gram = kernel_method(options, n_neighbors).gram(X, n_clusters, workers)
        return DistanceGram(gram).stored().K


def normalized_distances(
    X: Data, *, kernel: str | Callable[..., Any] = "linear", **options: Any
) -> Array:
    """Return the distances between all pairs of rows, scaled to run from 0 to 1.

    Each is (d - min D) / (max D - min D), where D holds the distances between different
    rows. All are zero if every distance in D is the same.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        The rows.
    kernel : str or callable, default="linear"
        The default gives Euclidean distances.
    **options
        The other keywords of `kernel_distances`.

    Returns
    -------
    distances : ndarray of shape (n_samples, n_samples)
        Symmetric, in float64, with a zero diagonal.

    Examples
    --------
    >>> from skcluster.metrics import normalized_distances
    >>> normalized_distances([[0], [1], [3]]).round(6)
    array([[0. , 0. , 1. ],
           [0. , 0. , 0.5],
           [1. , 0.5, 0. ]])
    """
    distances = kernel_distances(X, kernel=kernel, **options)
    longest = distances.max()
    np.fill_diagonal(distances, longest)
    shortest = distances.min()
    np.fill_diagonal(distances, shortest)
    distances -= shortest
    distances /= longest - shortest if longest - shortest > _EQUAL * longest else np.inf
    return distances


def kernel_silhouette_samples(
    X: Data,
    labels: ArrayLike,
    *,
    kernel: str | Callable[..., Any] = "rbf",
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 1,
    kernel_params: dict[str, Any] | None = None,
    n_neighbors: int = 10,
) -> Array:
    """Return each row's silhouette under the distances of `kernel_distances`.

    It is (b - a) / max(a, b), where a is the row's mean distance to the rest of its
    cluster, and b the least mean distance to another cluster. Time is quadratic in the
    rows, and memory linear.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        The rows, or their kernel matrix for ``kernel="precomputed"``.
    labels : array-like of shape (n_samples,)
        Each row's cluster. The number -1, which `trim` gives, leaves a row out, of
        ``gamma="scale"`` too. There must be from 2 clusters to one less than the rows.
    kernel, gamma, degree, coef0, kernel_params, n_neighbors
        As in `KernelKMeans`.

    Returns
    -------
    silhouettes : ndarray of shape (n_samples,)
        From -1 to 1; 0 for a row that is alone in its cluster, and NaN for label -1.

    Examples
    --------
    >>> from skcluster.metrics import kernel_silhouette_samples
    >>> X = [[0], [1], [9], [10]]
    >>> kernel_silhouette_samples(X, [0, 0, 1, 1], kernel="linear").round(2)
    array([0.89, 0.88, 0.88, 0.89])
    """
    X, options = check_rows(X), (kernel, gamma, degree, coef0, kernel_params)
    codes, is_kept = encode_labels(labels, X.shape[0]), np.asarray(labels) != -1
    if not is_kept.all():
        X = X[is_kept][:, is_kept] if kernel == "precomputed" else X[is_kept]
    labels = np.unique(codes[is_kept], return_inverse=True)[1]
    n_rows, sizes = len(labels), np.bincount(labels)
    if not 1 < len(sizes) < n_rows:
        raise ValueError(
            f"Silhouettes need from 2 to n_samples - 1 = {n_rows - 1} clusters; labels "
            f"has {len(sizes)}."
        )
    with Workers(threads_for(kernel, None)) as workers:
        gram = kernel_method(options, n_neighbors).gram(X, len(sizes), workers)
        values = np.full(len(is_kept), np.nan)
        values[is_kept] = silhouettes(gram, labels)
    return values


def kernel_silhouette_score(X: Data, labels: ArrayLike, **options: Any) -> float:
    """Return the mean of `kernel_silhouette_samples`, over the rows not labelled -1.

    Compare it across k under one kernel. Each kernel has its own scale of distances, so
    use `separation_score` to choose between kernels.

    Parameters
    ----------
    X, labels, **options
        As in `kernel_silhouette_samples`.

    Returns
    -------
    score : float
        From -1 to 1; higher is better.

    Examples
    --------
    >>> from skcluster.metrics import kernel_silhouette_score
    >>> X = [[0], [1], [9], [10]]
    >>> round(kernel_silhouette_score(X, [0, 0, 1, 1], gamma=0.1), 2)
    0.69
    """
    return float(np.nanmean(kernel_silhouette_samples(X, labels, **options)))


def silhouettes(gram: Gram, labels: Array) -> Array:
    """Return the silhouettes of the rows of `gram`, whose `labels` run from 0."""
    n_rows, sizes = len(labels), np.bincount(labels)
    require_memory(16 * n_rows * len(sizes), "Pass a sample of the rows.")
    order = np.argsort(labels, kind="stable")
    averaging = indicator(labels[order], 1 / sizes[labels[order]], len(sizes))
    means = DistanceGram(gram).combine_all(order, averaging)
    own, n_others = (labels, np.arange(n_rows)), sizes[labels] - 1
    within = means[own] * sizes[labels] / np.maximum(n_others, 1)
    means[own] = np.inf
    between = means.min(axis=0)
    larger = np.maximum(within, between)
    return (between - within) / np.where(larger * n_others > 0, larger, np.inf)
