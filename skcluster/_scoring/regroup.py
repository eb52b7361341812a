"""Making up for the folds of a sorted table, which hide whole regions from a model.

A search asks how good k clusters are on all the rows. So the clusters are broken where
the held-out rows show that the model lacked a region, and merged back to k.
"""

from itertools import islice

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skcluster._runtime.types import Array
from skcluster._runtime.workers import Workers
from skcluster._scoring.borders import Borders, Scene, find_borders
from skcluster._scoring.criterion import merges, renumbered, split_bits
from skcluster._scoring.valleys import Graph, mutual_edges


def unseen_apart(
    scene: Scene, labels: Array, is_held_out: Array, is_kept: Array, workers: Workers
) -> Array:
    """Return the parts' labels, with new ones for clusters that the model never saw.

    Those are held-out rows that have a real border with the training rows of their
    label, or lie too far from them to have any.
    """
    labels = renumbered(labels)
    halves = renumbered(2 * labels + is_held_out)
    names = np.empty(halves.max() + 1, dtype=np.intp)
    names[halves] = labels
    pairs, credits, _ = find_borders(scene, halves, is_kept, workers)
    first, second = names[pairs]
    is_whole = np.bincount(names) == 1
    is_whole[first[(first == second) & (credits <= 0)]] = True
    return renumbered(2 * labels + (is_held_out & ~is_whole[labels]))


def across_holes(graph: Graph, labels: Array, is_held_out: Array) -> Array | None:
    """Return the nodes' clusters, broken into components, if they only cut at holes.

    A fold leaves holes in a thin shape, and the model takes them for borders. Then its
    labels cut edges of held-out rows, and none between two training rows.
    """
    ends = mutual_edges(graph)
    cut = ends[:, labels[ends[0]] != labels[ends[1]]]
    if not cut.size or not is_held_out[cut].any(axis=0).all():
        return None
    links = sparse.coo_array((np.ones(ends.shape[1]), ends), shape=(len(labels),) * 2)
    components = connected_components(links.tocsr(), directed=False)[1]
    return np.unique(labels * len(labels) + components, return_inverse=True)[1]


def merged_to(
    n_clusters: int, scene: Scene, labels: Array, is_kept: Array, workers: Workers
) -> Array:
    """Close the borders that earn least, until at most `n_clusters` labels are left."""
    n_spare = labels.max() + 1 - n_clusters
    if n_spare <= 0:
        return labels
    pairs, credits, shares = find_borders(scene, labels, is_kept, workers)
    earnings = credits * [split_bits(*sides) for sides in shares[pairs.T].tolist()]
    groups = np.arange(len(shares))
    for first, second, *_ in islice(merges(Borders(pairs, earnings, shares)), n_spare):
        groups[groups == groups[second]] = groups[first]
    return groups[labels]
