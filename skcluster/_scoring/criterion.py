"""The criterion: real borders between clusters count for it, false ones against."""

import numpy as np

from skcluster._parallel import Workers
from skcluster._rows import distinct_rows
from skcluster._scoring.blobs import Blobs, describe, widths
from skcluster._scoring.sample import draw, sample_size
from skcluster._scoring.valleys import crossings
from skcluster._typing import Array, Matrix

#: Clusters count as separate once their means are this many summed deviations apart.
#: The halves of a Gaussian are 1.32 apart, and those of a uniform bar 1.73.
SEPARATE = 1.9


def score_labels(X: Matrix, labels: Array, workers: Workers) -> float:
    """Return the criterion for any `labels` (integers from 0) of the rows `X`."""
    rows = distinct_rows(X, np.ones(len(labels)), workers)
    chosen, counts = draw(rows.weights, sample_size(X.shape[1]))
    X, labels = rows.X[chosen].astype(np.float64), labels[rows.source[chosen]]
    return judge(describe(X, counts, labels), X.shape[1], X, counts, labels, workers)


def judge(
    blobs: Blobs,
    n_dimensions: float,
    X: Matrix,
    counts: Array,
    labels: Array,
    workers: Workers,
) -> float:
    """Sum the credits of the k - 1 weakest borders that link the clusters."""
    n_clusters = len(blobs.labels)
    if n_clusters == 1:
        return 0.0
    labels = blobs.labels.searchsorted(labels)
    between, across = crossings(X, counts, labels, n_clusters, workers)
    depths = np.log((np.minimum.outer(across, across) + 1) / (between + 1))
    evidence = np.maximum(2 * (widths(blobs, n_dimensions) - SEPARATE), depths - 2)
    return float(np.tanh(_spanning_edges(evidence)).sum())


def _spanning_edges(lengths: Array) -> Array:
    """Return the edge lengths of a minimum spanning tree, by Prim's algorithm."""
    edges = np.empty(len(lengths) - 1)
    outside = np.arange(len(lengths)) > 0
    reach = lengths[0]
    for step in range(len(edges)):
        node = np.where(outside, reach, np.inf).argmin()
        edges[step], outside[node] = reach[node], False
        reach = np.minimum(reach, lengths[node])
    return edges
