"""Clusters seen as blobs: by their size, mean and spread alone."""

from typing import NamedTuple

import numpy as np

from skcluster._data.origin import origin_of, shifted
from skcluster._data.rows import squared_norms, stack
from skcluster._runtime.types import Array, Matrix

#: Clusters count as separate once their means are this many summed deviations apart.
#: The halves of a Gaussian are 1.32 apart, and those of a uniform bar 1.73.
_SEPARATE = 1.85
#: And this many more if they lie wholly along the line between them, as the pieces of a
#: curve do: chance gaps widen those.
_IN_LINE = 0.65


class Blobs(NamedTuple):
    """One entry for each cluster that has rows."""

    labels: Array
    sizes: Array
    means: Array
    total: Array  #: the variance summed over the features
    along: Array  #: [a, b] is the variance of a along the line to the mean of b


def describe(X: Matrix, counts: Array, labels: Array) -> Blobs:
    """Describe the clusters of a few rows. `labels` are integers from 0."""
    present = np.bincount(labels).nonzero()[0]
    labels = present.searchsorted(labels)
    sizes, averaging = _averaging(counts, labels)
    origin = origin_of(X)
    X = shifted(X, origin)
    means = averaging @ X
    total = np.maximum(averaging @ squared_norms(X) - squared_norms(means), 0)
    among = means @ means.T
    products = X @ means.T - among.take(labels, axis=0)
    products -= products[np.arange(len(labels)), labels, None]
    gaps = np.sqrt(_from_products(among))
    products /= np.where(gaps > 0, gaps, np.inf).take(labels, axis=0)
    return Blobs(
        present,
        sizes,
        means + origin,
        total,
        averaging @ np.square(products, out=products),
    )


def clearances(blobs: Blobs, n_dimensions: float) -> Array:
    """Return how much further apart each two blobs are than separate ones must be."""
    sizes, total, squares = (
        blobs.sizes[:, None],
        blobs.total[:, None],
        _squared_gaps(blobs.means),
    )
    # A cut through a cluster leaves both sides thin along the line between them, so
    # that line is taken to have at least the average feature's variance.
    variances = np.maximum(blobs.along, total / n_dimensions)
    # One imagined row on the border keeps a handful of rows from looking compact.
    spreads = np.sqrt((sizes * variances + squares / 4) / (sizes + 1))
    # In many dimensions, sampling noise alone sets two means well apart.
    gaps = np.sqrt(np.maximum(squares - total / sizes - (total / sizes).T, 0))
    # The wider blob counts for more: a cut-off tail is wide, and the rest narrow.
    unit = spreads + spreads.T + abs(spreads - spreads.T) / 2
    widths = np.divide(gaps, unit, out=gaps, where=gaps > 0)
    in_line = blobs.along / (total + 1e-9 * squares + np.finfo(np.float64).tiny)
    return (
        widths - _SEPARATE - _IN_LINE * np.maximum(in_line, in_line.T).clip(0, 1) ** 2
    )


def side_by_side(trained: Blobs, X: Matrix, counts: Array, labels: Array) -> Blobs:
    """Return the `trained` blobs, followed by those of new, labelled rows."""
    # Each trained mean joins as a row of its own, to give the new blobs lines to it.
    n_trained, marks = len(trained.labels), np.arange(len(trained.labels))
    both = describe(
        stack([trained.means, X]),
        np.concatenate([trained.sizes, counts]),
        np.concatenate([marks, n_trained + labels]),
    )
    both.labels[:] = np.concatenate(
        [trained.labels, both.labels[n_trained:] - n_trained]
    )
    both.total[:n_trained] = trained.total
    # A new blob lies about where its namesake does. Towards its own, take the widest.
    along = trained.along + np.diag(trained.along.max(axis=1))
    namesakes = trained.labels.searchsorted(both.labels).clip(max=n_trained - 1)
    both.along[:n_trained] = along[:, namesakes]
    return both


def merge(blobs: Blobs, groups: Array) -> Blobs:
    """Merge the blobs that have the same entry in `groups`, which labels the result."""
    between = describe(blobs.means, blobs.sizes, groups)
    averaging = _averaging(blobs.sizes, between.labels.searchsorted(groups))[1]
    return between._replace(
        total=between.total + averaging @ blobs.total,
        along=between.along + averaging @ blobs.along @ averaging.T,
    )


def _averaging(counts: Array, labels: Array) -> tuple[Array, Array]:
    """Return the clusters' sizes, and the matrix that takes their means."""
    sizes = np.bincount(labels, counts)
    averaging = np.zeros((len(sizes), len(labels)))
    averaging[labels, np.arange(len(labels))] = counts / sizes.take(labels)
    return sizes, averaging


def _squared_gaps(means: Array) -> Array:
    centered = means - origin_of(means)
    return _from_products(centered @ centered.T)


def _from_products(products: Array) -> Array:
    return np.maximum(
        products.diagonal() + products.diagonal()[:, None] - 2 * products, 0
    )


def ward_groups(blobs: Blobs, n_groups: int) -> Array:
    """Return a group for each blob, by making the merges that add least inertia."""
    sizes, groups = blobs.sizes.copy(), np.arange(len(blobs.sizes))
    costs = _squared_gaps(blobs.means)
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
