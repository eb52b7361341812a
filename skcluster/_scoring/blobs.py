"""Clusters seen as blobs: by their size, mean and spread alone."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from skcluster._ties import coarse
from skcluster._typing import Array, Matrix


class Blobs(NamedTuple):
    """One entry for each cluster that has rows."""

    labels: Array
    sizes: Array
    means: Array
    facing: Array  #: the variance along the line to the nearest other mean
    total: Array  #: the variance summed over the features


def describe(X: Matrix, counts: Array, labels: Array) -> Blobs:
    """Describe the clusters of a few float64 rows. `labels` are integers from 0."""
    present = np.bincount(labels).nonzero()[0]
    labels = present.searchsorted(labels)
    sizes = np.bincount(labels, counts)
    rows = np.arange(len(labels))
    shares = counts / sizes[labels]
    averaging = np.zeros((len(sizes), len(labels)))
    averaging[labels, rows] = shares
    means = averaging @ X

    centred = means - means[0]
    products = centred @ centred.T
    gaps = products.diagonal() + products.diagonal()[:, None] - 2 * products
    gaps.flat[:: len(sizes) + 1] = np.inf
    lines = means[coarse(gaps).argmin(axis=1)] - means
    lengths = np.sqrt(np.einsum("ij,ij->i", lines, lines))
    lines /= np.where(lengths > 0, lengths, 1)[:, None]

    if isinstance(X, np.ndarray):
        offsets = X - means.take(labels, axis=0)
        along = np.einsum("ij,ij->i", offsets, lines.take(labels, axis=0))
        total = np.bincount(labels, shares * np.einsum("ij,ij->i", offsets, offsets))
    else:
        owners = np.repeat(rows, np.diff(X.indptr))
        terms = X.data * lines[labels[owners], X.indices]
        along = np.bincount(owners, terms, len(rows))
        along = along - np.einsum("ij,ij->i", means, lines)[labels]
        total = averaging @ np.bincount(owners, X.data**2, len(rows))
        total = np.maximum(total - np.einsum("ij,ij->i", means, means), 0)
    return Blobs(present, sizes, means, np.bincount(labels, shares * along**2), total)


def widths(blobs: Blobs, n_dimensions: float) -> Array:
    """Return the distance between each two means, in their summed deviations."""
    _, sizes, means, facing, total = blobs
    gaps = cdist(means, means, "sqeuclidean")
    # A cut through a cluster leaves both sides thin along the line between them, so
    # that line is taken to have at least the average feature's variance.
    variances = np.maximum(facing, total / n_dimensions)
    # One imagined row on the border keeps a handful of rows from looking compact.
    spreads = np.sqrt((sizes * variances + gaps / 4) / (sizes + 1))
    # In many dimensions, sampling noise alone sets two means well apart.
    gaps = np.sqrt(np.maximum(gaps - np.add.outer(total / sizes, total / sizes), 0))
    return np.divide(gaps, spreads + spreads.T, out=gaps, where=gaps > 0)


def merge(blobs: Blobs, groups: Array) -> Blobs:
    """Merge the blobs that have the same entry in `groups`, which labels the result."""
    labels, groups = np.unique(groups, return_inverse=True)
    sizes = np.bincount(groups, blobs.sizes)
    averaging = (groups == np.arange(len(labels))[:, None]) * blobs.sizes
    averaging /= sizes[:, None]
    means = averaging @ blobs.means
    steps = ((blobs.means - means[groups]) ** 2).sum(axis=1)
    # Only the part of a step that sampling noise cannot explain widens the border.
    facing = blobs.facing + np.maximum(steps - blobs.total / blobs.sizes, 0)
    total = blobs.total + steps
    return Blobs(labels, sizes, means, averaging @ facing, averaging @ total)


def ward_groups(blobs: Blobs, n_groups: int) -> Array:
    """Return a group for each blob, by making the merges that add least inertia."""
    sizes, groups = blobs.sizes.copy(), np.arange(len(blobs.sizes))
    costs = cdist(blobs.means, blobs.means, "sqeuclidean")
    costs /= np.add.outer(1 / sizes, 1 / sizes)
    np.fill_diagonal(costs, np.inf)
    partners = costs.argmin(axis=1)
    for _ in range(len(sizes) - n_groups):
        a = costs[np.arange(len(sizes)), partners].argmin()
        b = partners[a]
        # Lance and Williams' update of the costs of merging with the union.
        union = (sizes + sizes[a]) * costs[a] + (sizes + sizes[b]) * costs[b]
        union -= sizes * costs[a, b]
        sizes[a] += sizes[b]
        costs[a] = costs[:, a] = union / (sizes + sizes[a])
        costs[b] = costs[:, b] = np.inf
        groups[groups == b] = a
        stale = (partners == a) | (partners == b)
        partners[stale] = costs[stale].argmin(axis=1)
    return groups
