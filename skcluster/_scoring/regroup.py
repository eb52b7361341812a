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
from skcluster._scoring.criterion import merges, renumbered, split_bits
from skcluster._scoring.evidence import Evidence, Scene, weigh_borders
from skcluster._scoring.valleys import Links

#: Edges from each row that hold a clump together. Fewer would leave crumbs.
_CLUMPING = 5


def clumps(graph: Links) -> Array:
    """Return a number for each node, shared by all that near neighbours link it to."""
    return _components(graph.neighbors[:, :_CLUMPING])


def unseen_apart(
    scene: Scene, labels: Array, clumps: Array, is_kept: Array, workers: Workers
) -> Array:
    """Return the parts' labels, with new ones for clusters that the model never saw.

    The last parts are held-out rows, in `clumps`. A clump's rows of one label are such
    a cluster unless they have a false border with the training rows of that label.
    """
    labels, n_trained = renumbered(labels), len(labels) - len(clumps)
    pieces = _crossed(np.r_[np.zeros(n_trained, np.intp), 1 + clumps], labels)
    names = np.empty(pieces.max() + 1, dtype=np.intp)
    names[pieces] = labels
    # The trained clusters are the first pieces, so they come first in their pairs.
    (first, second), credits, _ = weigh_borders(scene, pieces, is_kept, workers)
    rejoins = (first < n_trained) & (names[first] == names[second]) & (credits <= 0)
    groups = np.arange(len(names))
    groups[second[rejoins]] = first[rejoins]
    return renumbered(groups[pieces])


def across_holes(graph: Links, labels: Array, is_held_out: Array) -> Array | None:
    """Return the nodes' clusters, broken into components, if they only cut at holes.

    A fold leaves holes in a thin shape, and the model takes them for borders. Then its
    labels cut edges of held-out rows, and none between two training rows.
    """
    nodes = np.arange(len(labels))[:, None]
    linked = np.where(graph.ranks <= graph.ranks.shape[1], graph.neighbors, nodes)
    is_cut = labels[linked] != labels[nodes]
    if not is_cut.any() or (is_cut & ~is_held_out[linked] & ~is_held_out[nodes]).any():
        return None
    return _crossed(_components(linked), labels)


def merged_to(
    n_clusters: int, scene: Scene, labels: Array, is_kept: Array, workers: Workers
) -> Array:
    """Close the borders that earn least, until at most `n_clusters` labels are left."""
    n_spare = labels.max() + 1 - n_clusters
    if n_spare <= 0:
        return labels
    pairs, credits, shares = weigh_borders(scene, labels, is_kept, workers)
    earnings = credits * [split_bits(*sides) for sides in shares[pairs.T].tolist()]
    groups = np.arange(len(shares))
    for first, second, *_ in islice(merges(Evidence(pairs, earnings, shares)), n_spare):
        groups[groups == groups[second]] = groups[first]
    return groups[labels]


def _components(linked: Array) -> Array:
    """Return the connected components, given the nodes that each node is linked to."""
    n_nodes, degree = linked.shape
    links = np.ones(linked.size), linked.ravel(), degree * np.arange(n_nodes + 1)
    return connected_components(sparse.csr_array(links, shape=(n_nodes, n_nodes)))[1]


def _crossed(major: Array, minor: Array) -> Array:
    """Return a label for each combination of two labels, in their order."""
    keys = major.astype(np.intp) * (minor.max() + 1) + minor
    return np.unique(keys, return_inverse=True)[1]
