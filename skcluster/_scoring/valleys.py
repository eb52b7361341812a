"""Clusters seen on a neighbour graph: by how few edges cross their borders."""

from typing import NamedTuple

import numpy as np

from skcluster._neighbors.exact import nearest_rows
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers

#: Edges from each row. More steady the count; fewer see narrower gaps.
_NEIGHBORS = 16
#: The nearest of them that `cohesion` asks. More would favour coarser clusters.
_ASKED = 8
#: A plane through a cluster cuts about this share of its edges' length over its radius.
_CUT = 0.2


class Links(NamedTuple):
    """Each node's nearest other nodes, nearest first."""

    neighbors: Array
    lengths: Array
    ranks: Array  #: the worse of the ranks, from 1, that an edge's ends give each other
    weights: Array  #: of the nodes, with a mean of 1


def link_neighbors(X: Matrix, weights: Array, workers: Workers) -> Links:
    """Link each row of `X` to its nearest."""
    X, size = X.astype(np.float64, copy=False), min(_NEIGHBORS + 1, len(weights))
    found, lengths = nearest_rows(X, X, size, workers)
    neighbors = found[:, 1:]
    is_mutual = found[neighbors] == np.arange(len(weights))[:, None, None]
    is_mutual[:, :, 0] = False
    returned = is_mutual.argmax(axis=2)
    ranks = np.where(returned > 0, np.maximum(returned, range(1, size)), size)
    return Links(neighbors, lengths[:, 1:], ranks, weights / weights.mean())


def crossings(
    graph: Links, labels: Array, variances: Array
) -> tuple[Array, Array, Array]:
    """Count the edges across each cluster's middle, and those between clusters.

    Returns the former, and the latter as the two ends' clusters and the edges' weights.
    """
    # A small cluster's edges reach no further than half its rows.
    reach = 1 + np.minimum(_NEIGHBORS, np.bincount(labels)[labels] / 2)
    limits = np.minimum(reach[:, None], reach[graph.neighbors])
    edges = 2 * np.maximum(1 - graph.ranks / limits, 0) * graph.weights[:, None]
    others = labels[graph.neighbors]
    is_inner = others == labels[:, None]
    spans = (edges * graph.lengths * is_inner).sum(axis=1)
    radii = np.sqrt(np.where(variances > 0, variances, np.inf))
    across = _CUT * np.bincount(labels, spans, len(radii)) / radii
    crossing = np.nonzero(~is_inner & (edges > 0))
    # Each edge is met from both its ends.
    ends = np.array([labels[crossing[0]], others[crossing]])
    return across, ends, edges[crossing] / 2


def cohesion(graph: Links, labels: Array) -> float:
    """Return the share of the nodes' nearest neighbours that are in their cluster.

    A node is asked for no more neighbours than its cluster could give it.
    """
    others = labels[graph.neighbors[:, :_ASKED]]
    is_asked = np.arange(others.shape[1]) < np.bincount(labels)[labels, None] - 1
    asked = graph.weights @ is_asked.sum(axis=1)
    inside = graph.weights @ (is_asked & (others == labels[:, None])).sum(axis=1)
    return inside / asked if asked else 1.0
