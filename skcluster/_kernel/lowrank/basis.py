"""Which landmarks to take, how many, and which axes of their span to keep.

In many features a cluster's centre is far from the span of any few rows: the mean of m
rows still has 1 / m of the cluster's variance. The image of the cluster's own mean lies
almost along it. So the first landmarks are the means of k-means cells, as Zhang, Tsang
and Kwok propose, and rows are drawn only for what those miss.
"""

from typing import NamedTuple

import numpy as np

from skcluster._data.matrices import squared_norms
from skcluster._euclidean.space import EuclideanSpace
from skcluster._kernel.combinations import indicator
from skcluster._kernel.gram import ComputedGram
from skcluster._kernel.landmarks import Landmarks
from skcluster._kernel.lowrank.probe import Probe
from skcluster._runtime.memory import require_memory
from skcluster._runtime.progress import progress
from skcluster._runtime.types import Array, Matrix
from skcluster._solver.lloyd import ROUGHLY, settle
from skcluster._solver.seeding import seed

#: ``n_landmarks="auto"`` starts from this many and two more for each cluster.
_FEWEST = 32
#: It stops at this many, or four per cluster.
_MOST = 1024
#: It keeps this many principal axes of the features, and three more for each cluster.
#: Fewer save memory and time; more hardly change a label.
_AXES = 32
#: Cells for each cluster. With one each, a rough fit leaves two clusters in some cell.
_CELLS_PER_CLUSTER = 2
#: A row counts as at most this many times the usual length, or it would drown the rest.
_LONGEST = 1e3


class Basis(NamedTuple):
    """Orthonormal axes through the rows' mean in a kernel's feature space."""

    landmarks: Matrix  #: prepared rows
    mean: Array  #: as a sum of the landmarks
    axes: Array  #: each as a sum of the landmarks
    #: The estimated share of the variance between clusters that the landmarks miss.
    missed: float
    #: Whether the kernel's negative part outweighs the part that the axes can hold.
    is_indefinite: bool


def choose_basis(
    pool: ComputedGram,
    weights: Array,
    n_clusters: int,
    n_landmarks: int | str,
    rng: np.random.Generator,
) -> Basis:
    """Return axes along which `n_clusters` clusters of the weighted `pool` lie."""
    counts = _counts(n_clusters, n_landmarks)
    n_rows = len(weights)
    cells = _cells(pool, weights, min(_CELLS_PER_CLUSTER * n_clusters, n_rows), rng)
    probe = Probe(pool, weights, cells, n_clusters, rng)
    # A function of two rows may have no meaning between them, as for codes.
    n_means = 0 if pool.kernel.is_slow else min(cells.max() + 1, counts[0] - 1)
    if n_means:
        shares = weights / np.bincount(cells, weights)[cells]
        means = indicator(cells, shares, cells.max() + 1).tocsr() @ pool.X
        pool = pool.extended(means[:n_means])
        weights = np.concatenate([weights, np.zeros(n_means)])
    landmarks = Landmarks(pool, weights, rng, from_zero=pool.kernel.is_definite)
    if n_means:
        landmarks.add(n_rows + np.arange(n_means))
    for count in progress(counts, "landmarks", pool.workers.verbose):
        require_memory(16 * min(count, n_rows) * n_rows, "Lower n_landmarks.")
        landmarks.grow(min(count, len(weights)))
        missed, is_enough = probe.judge(landmarks)
        if is_enough:
            break

    shares = _tamed_shares(landmarks.features, weights)
    mean, axes = landmarks.features @ shares, landmarks.projection
    n_axes = _AXES + 3 * n_clusters
    if isinstance(n_landmarks, str) and len(axes) > n_axes:
        spread = (landmarks.features - mean[:, None]) * np.sqrt(shares)
        axes = np.linalg.eigh(spread @ spread.T)[1][:, : -n_axes - 1 : -1].T @ axes
    return Basis(
        pool.X[landmarks.rows],
        landmarks.origin + mean @ landmarks.projection,
        axes,
        missed,
        landmarks.is_mostly_negative,
    )


def _tamed_shares(features: Array, weights: Array) -> Array:
    """Return each row's share in the mean and the axes, less if it is very long."""
    squares = squared_norms(features.T)
    cap = _LONGEST**2 * np.median(squares)
    if cap > 0:
        weights = weights * (cap / np.maximum(squares, cap))
    return weights / weights.sum()


def _counts(n_clusters: int, n_landmarks: int | str) -> list[int]:
    """Return the numbers of landmarks to try, in rising order."""
    if not isinstance(n_landmarks, str):
        return [n_landmarks]
    counts, most = [_FEWEST + 2 * n_clusters], max(_MOST, 4 * n_clusters)
    while counts[-1] < most:
        counts.append(min(counts[-1] * 3 // 2, most))
    return counts


def _cells(
    pool: ComputedGram, weights: Array, count: int, rng: np.random.Generator
) -> Array:
    """Label the rows by a rough Euclidean k-means, leaving no number unused."""
    space = EuclideanSpace(pool.X, weights, pool.workers)
    start = space.partition(seed(space, count, "k-means++", rng))
    return np.unique(settle(start, ROUGHLY, 10).labels, return_inverse=True)[1]
