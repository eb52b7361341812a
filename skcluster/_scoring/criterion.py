"""The criterion: the bits that real borders earn, less those that false ones waste."""

from collections.abc import Iterator
from math import log2

import numpy as np
from scipy.special import entr

from skcluster._data.ties import coarse
from skcluster._neighbors.exact import nearest_rows
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._scoring.evidence import Evidence, Scene, weigh_borders
from skcluster._scoring.valleys import cohesion

#: Earnings count by the chance that a walk of this many steps stays in its cluster.
#: More steps favour coarser clusters in data that has structure at every level.
_WALK = 3
#: A cluster does not link others that are both this many times its size: a few stray
#: rows have a doubtful border with everything.
_BRIDGE = 4


def criterion(scene: Scene, labels: Array, is_kept: Array, workers: Workers) -> float:
    """Score the `labels` of the scene's parts, of which some `is_kept`."""
    labels = renumbered(labels)
    if not labels.any():
        return 0.0
    borders = weigh_borders(scene, labels, is_kept, workers)
    bits, credits = np.array([merge[2:] for merge in merges(borders)]).T
    # The bits of all the borders of a tree sum to the entropy of the clusters' sizes.
    # What is left over belongs to clusters so far apart that they have no border.
    entropy = entr(borders.shares).sum() / np.log(2)
    earned = entropy - bits @ (1 - credits.clip(min=0))
    staying = cohesion(scene.graph, labels[scene.owners]) ** _WALK
    kept = np.average(is_kept, weights=scene.parts.weights)
    return float(earned * staying * kept + bits @ credits.clip(max=0))


def adopted(X: Matrix, labels: Array, workers: Workers) -> Array:
    """Give each row with the label -1 that of the nearest other row.

    Leaving out the rows along a border then does not make it look empty.
    """
    is_kept, labels = labels >= 0, labels.copy()
    if is_kept.any() and not is_kept.all():
        nearest = nearest_rows(X[is_kept], X[~is_kept], 1, workers)[0][:, 0]
        labels[~is_kept] = labels[is_kept][nearest]
    return labels


def renumbered(labels: Array) -> Array:
    """Return `labels` from 0 and without holes, in the same order."""
    labels = labels - labels.min()
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def split_bits(first: float, second: float) -> float:
    """Return the entropy that is lost by merging two groups with these shares."""
    both = first + second
    return sum(share * log2(both / share) for share in (first, second) if share > 0)


def merges(borders: Evidence) -> Iterator[tuple[int, int, float, float]]:
    """Merge the clusters across their weakest borders, by Kruskal's algorithm.

    Yields the two clusters, the bits and the credit of each border that joins groups.
    """
    own = coarse(borders.shares).tolist()
    parents, shares, largest = list(range(len(own))), borders.shares.tolist(), own[:]

    def root(cluster: int) -> int:
        while parents[cluster] != cluster:
            parents[cluster] = parents[parents[cluster]]
            cluster = parents[cluster]
        return cluster

    # Of equally weak borders, those between large clusters come first.
    sizes = coarse(borders.shares[borders.pairs])
    order = np.lexsort(
        (-sizes.max(axis=0), -sizes.min(axis=0), coarse(borders.credits))
    )
    ranked = *borders.pairs[:, order].tolist(), borders.credits[order].tolist()
    for first, second, credit in zip(*ranked, strict=True):
        a, b = root(first), root(second)
        smaller = min(own[first], own[second])
        if a != b and _BRIDGE * smaller >= min(largest[a], largest[b]):
            yield first, second, split_bits(shares[a], shares[b]), credit
            parents[b], largest[a] = a, max(largest[a], largest[b])
            shares[a] += shares[b]
