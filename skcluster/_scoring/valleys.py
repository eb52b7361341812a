"""Clusters seen on a neighbour graph: by how few edges cross their borders."""

import numpy as np

from skcluster._neighbors.exact import nearest_rows
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._scoring.blobs import describe

#: Edges from each row. More steady the count; fewer see narrower gaps.
_NEIGHBORS = 16
#: A plane through a cluster cuts about this share of its edges' length over its radius.
_CUT = 0.2


def crossings(
    X: Matrix, counts: Array, labels: Array, n_clusters: int, workers: Workers
) -> tuple[Array, Array]:
    """Count, for each two clusters, the edges across the middle and across the border.

    The middle is that of the cluster with fewer such edges.
    """
    size = min(_NEIGHBORS + 1, len(labels))
    neighbors, lengths = nearest_rows(X, X, size, workers)
    # An edge is as weak as the worse of the ranks that its ends give each other, and a
    # small cluster's edges reach no further than half its rows.
    is_mutual = neighbors[neighbors] == np.arange(len(labels))[:, None, None]
    ranks = np.where(is_mutual.any(axis=2), is_mutual.argmax(axis=2), size)
    reach = 1 + np.minimum(_NEIGHBORS, np.bincount(labels)[labels] / 2)
    limits = np.minimum(reach[:, None], reach[neighbors])
    edges = 2 * np.maximum(1 - np.maximum(ranks, range(size)) / limits, 0)
    edges *= (counts / counts.mean())[:, None]

    pairs = labels[:, None] * n_clusters + labels[neighbors]
    between = np.bincount(pairs.ravel(), edges.ravel(), n_clusters**2)
    between = between.reshape(n_clusters, n_clusters)
    is_inner = labels[neighbors] == labels[:, None]
    spans = np.bincount(labels, (edges * lengths * is_inner).sum(axis=1), n_clusters)
    blobs, radii = describe(X, counts, labels), np.zeros(n_clusters)
    radii[blobs.labels] = np.sqrt(blobs.total)
    across = _CUT * spans / np.where(radii > 0, radii, np.inf)
    return np.minimum.outer(across, across), (between + between.T) / 2
