"""Clusters seen as blobs: by their weight, mean and spread alone."""

from typing import NamedTuple

import numpy as np

from skcluster._data.matrices import stack
from skcluster._euclidean.distances import own_distances
from skcluster._euclidean.means import weighted_sums
from skcluster._neighbors.exact import nearest_rows
from skcluster._runtime.compile import Rows, as_rows, compiled, entry, span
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
    return Blobs(X, weights, ones, ones, 0 * ones)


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
    is_inside = is_trusted
    for _ in range(_ROUNDS):
        weights = np.bincount(labels, parts.weights * is_inside)
        shares = parts.weights * is_inside / weights[labels]
        means = weighted_sums(parts.means, shares, labels, len(weights))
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
    ends: Array,
    steps: Array,
    workers: Workers,
) -> Lines:
    """Measure the lines from each cluster in `ends[0]` to its partner in `ends[1]`."""
    members = labels.astype(np.min_scalar_type(len(means))).argsort(kind="stable")
    firsts = labels[members].searchsorted(np.arange(len(means) + 1))
    given = as_rows(X), members, firsts, shares, means, steps, ends
    n_lines, n_features = ends.shape[1], X.shape[1]
    out = np.empty((3, n_lines))
    workers.over_rows(
        lambda start, stop: _measure(*given, start, stop, np.empty(n_features), out),
        n_lines,
        cost=n_lines * (n_features + X.size / len(means)) / 4,
    )
    return Lines(*out)


@compiled
def _measure(
    rows: Rows,
    members: Array,
    firsts: Array,
    shares: Array,
    means: Array,
    steps: Array,
    ends: Array,
    start: int,
    stop: int,
    vector: Array,
    out: Array,
) -> None:
    """Write `Lines` to `out`; `vector` is room for one line.

    Cluster c's `members` start at `firsts[c]`.
    """
    for line in range(start, stop):
        a, b = np.uint64(ends[0, line]), np.uint64(ends[1, line])
        square = middle = stepped = variance = 0.0
        for j in range(len(vector)):
            vector[j] = difference = means[b, j] - means[a, j]
            square += difference * difference
        # A unit vector keeps the squares of the places within range.
        factor = 1 / np.sqrt(square) if square > 0 else 0.0
        for j in range(len(vector)):
            vector[j] = part = vector[j] * factor
            middle += part * means[a, j]
            stepped += (part * steps[j]) * (part * steps[j])
        for at in range(firsts[a], firsts[a + np.uint64(1)]):
            i, place = np.uint64(members[at]), 0.0
            first, end = span(rows, i)
            for position in range(first, end):
                column, value = entry(rows, i, position)
                place += value * vector[column]
            variance += shares[i] * (place - middle) * (place - middle)
        out[0, line], out[1, line], out[2, line] = square, variance, stepped
