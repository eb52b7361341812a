"""Clusters seen as blobs: by their weight, mean and spread alone."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skcluster._data.rows import squared_norms, stack
from skcluster._data.validation import dense
from skcluster._euclidean.distances import own_distances
from skcluster._neighbors.exact import nearest_rows
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers

#: A row is wild if its squared distance from its cluster's mean is this many times the
#: average. Lower would clip a Gaussian's tails; higher lets a typo widen a cluster.
_WILD = 12
#: Rounds of leaving out wild rows. One very wild row hides the milder ones.
_ROUNDS = 3
#: The nearest means with which a cluster has a border: borders missed, against time.
N_NEAREST = 10


class Blobs(NamedTuple):
    """Groups of rows. A single row is a blob too, so blobs can stand in for rows."""

    means: Matrix
    weights: Array
    counts: Array  #: the number of distinct rows
    noise: Array  #: the sum of the rows' squared shares: 1 / count for equal weights
    variances: Array  #: summed over the features


def as_blobs(X: Matrix, weights: Array) -> Blobs:
    """Return each row as a blob of its own."""
    ones = np.ones(len(weights))
    return Blobs(X.astype(np.float64, copy=False), weights, ones, ones, 0 * ones)


def joined(first: Blobs, second: Blobs) -> Blobs:
    """Return the `first` blobs followed by the `second`."""
    return Blobs(*map(stack, zip(first, second, strict=True)))


def bulk(
    parts: Blobs, labels: Array, is_trusted: Array, workers: Workers
) -> tuple[Blobs, Array]:
    """Merge the `parts` of each cluster, leaving out the wild ones.

    `labels` run from 0, and each has a part that `is_trusted` to place the cluster at
    first. Also returns each part's share of its cluster, which is 0 if it is wild.
    """
    is_inside, n_parts = is_trusted, len(labels)
    for _ in range(_ROUNDS):
        weights = np.bincount(labels, parts.weights * is_inside)
        shares = parts.weights * is_inside / weights[labels]
        averaging = sparse.csc_array((shares, labels, np.arange(n_parts + 1)))
        means = np.ascontiguousarray(dense(averaging @ parts.means))
        squares = own_distances(parts.means, means, labels, workers)
        variances = np.bincount(labels, shares * (squares + parts.variances))
        counted, is_inside = is_inside, squares <= _WILD * variances[labels]
        if np.array_equal(counted, is_inside):
            break
    counts = np.bincount(labels, parts.counts * counted)
    noise = np.bincount(labels, shares**2 * parts.noise)
    return Blobs(means, weights, counts, noise, variances), shares


def nearest_means(means: Array, workers: Workers) -> Array:
    """Return for each mean the indices of those nearest it, itself among them."""
    if len(means) <= N_NEAREST + 1:
        return np.tile(np.arange(len(means)), (len(means), 1))
    return nearest_rows(means, means, N_NEAREST + 1, workers)[0]


class Lines(NamedTuple):
    """What is measured along the line from one cluster's mean to another's."""

    squares: Array  #: the squared length
    variances: Array  #: of the first cluster's parts, as points
    steps: Array  #: the squared step of the columns, by how much the line follows each


def measure_lines(
    X: Matrix,
    labels: Array,
    shares: Array,
    means: Array,
    ends: tuple[Array, Array],
    steps: Array,
) -> Lines:
    """Measure the lines between `ends`, which are sorted by their first cluster."""
    starts, stops = ends
    order = labels.astype(np.min_scalar_type(len(means))).argsort(kind="stable")
    X, shares, edges = X[order], shares[order], np.arange(len(means) + 1)
    members = pairwise(labels[order].searchsorted(edges).tolist())
    outgoing = pairwise(starts.searchsorted(edges).tolist())
    lines, stepped = Lines(*np.zeros((3, len(starts)))), steps.nonzero()[0]
    for mean, rows, own in zip(means, members, outgoing, strict=True):
        inside, leaving = slice(*rows), slice(*own)
        vectors = means[stops[leaving]]
        vectors -= mean
        lines.squares[leaving] = squares = squared_norms(vectors)
        squares = squares + (squares == 0)
        places = (X[inside] @ vectors.T - vectors @ mean) / np.sqrt(squares)
        lines.variances[leaving] = shares[inside] @ places**2
        shown = vectors[:, stepped] ** 2 / squares[:, None]
        lines.steps[leaving] = shown @ steps[stepped] ** 2
    return lines
