"""The criterion: real borders between clusters count for it, false ones against."""

import numpy as np

from skcluster._data.rows import distinct_rows
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._scoring.blobs import Blobs, clearances, describe
from skcluster._scoring.sample import draw, sample_size
from skcluster._scoring.valleys import crossings

#: A valley counts once its depth passes this: chance gaps in a thin curve reach it.
_DEEP = 1.7
#: Edges added to both counts, so that a few rows prove no valley.
_PRIOR = 3
#: In a curved space, a gap counts by how empty its border is: as a log, beyond this.
_NEARLY_EMPTY = 2.5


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
    is_curved: bool = False,
) -> float:
    """Sum the credits of the k - 1 weakest borders that link the clusters.

    A kernel's feature space `is_curved`: any two pieces of a cluster look like blobs.
    """
    n_clusters = len(blobs.labels)
    if n_clusters == 1:
        return 0.0
    labels = blobs.labels.searchsorted(labels)
    middles, borders = crossings(X, counts, labels, n_clusters, workers)
    gaps = 2 * clearances(blobs, n_dimensions)
    if is_curved:
        emptiness = np.log((middles + 1) / (borders + 0.1)) - _NEARLY_EMPTY
        gaps = np.where(gaps > 0, emptiness, gaps)
    evidence = np.maximum(gaps, np.log((middles + _PRIOR) / (borders + _PRIOR)) - _DEEP)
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
