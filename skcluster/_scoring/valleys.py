"""Clusters seen on a neighbour graph: by how few edges cross their borders."""

import numpy as np

from skcluster._neighbor_search import nearest_rows
from skcluster._parallel import Workers
from skcluster._scoring.blobs import describe
from skcluster._typing import Array, Matrix

#: Edges from each row. More steady the count; fewer see narrower gaps.
_NEIGHBORS = 10


def crossings(
    X: Matrix, counts: Array, labels: Array, n_clusters: int, workers: Workers
) -> tuple[Array, Array]:
    """Count the edges between each two clusters, and across the middle of each one."""
    if isinstance(X, np.ndarray):
        X = X - X.mean(axis=0)
    size = min(_NEIGHBORS + 1, len(labels))
    neighbors, lengths = nearest_rows(X, X, size, workers)
    edges = np.repeat(counts / counts.mean(), size).reshape(-1, size)
    edges[:, 0] = 0
    pairs = labels[:, None] * n_clusters + labels[neighbors]
    between = np.bincount(pairs.ravel(), edges.ravel(), n_clusters**2)
    between = between.reshape(n_clusters, n_clusters)
    blobs = describe(X, counts, labels)
    spreads = np.full(n_clusters, np.inf)
    spreads[blobs.labels] = np.where(blobs.total > 0, np.sqrt(blobs.total), np.inf)
    inner = labels[neighbors] == labels[:, None]
    reach = np.bincount(labels, (edges * lengths * inner).sum(axis=1), n_clusters)
    return between + between.T, 0.3 * reach / spreads
