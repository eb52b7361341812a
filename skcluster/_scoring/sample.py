"""The bounded samples of rows on which a clustering is judged."""

import numpy as np

from skcluster._runtime.types import Array

#: Rows in the neighbour graph, at most: thinner valleys seen, against time.
_GRAPH_ROWS = 2000
#: Above this many features the graph has half as many rows: each costs far more.
_NARROW = 16
#: Rows behind the clusters' moments: smaller clusters seen, against time.
_MOMENT_ROWS = 8000
#: The fewest of them for the average cluster; the sample grows with k to keep this.
ROWS_PER_CLUSTER = 32


def n_graph_rows(n_features: int) -> int:
    """Return how many rows the neighbour graph has, at most."""
    return _GRAPH_ROWS if n_features <= _NARROW else _GRAPH_ROWS // 2


def n_moment_rows(n_clusters: int) -> int:
    """Return how many rows give the moments. Nearby k share one sample."""
    size = _MOMENT_ROWS
    while size < ROWS_PER_CLUSTER * n_clusters:
        size *= 4
    return size


def thin(weights: Array, size: int) -> tuple[Array, Array]:
    """Return the positions of at most `size` rows, and the rows each stands for.

    Few rows are all taken. Otherwise one is drawn from each of `size` stretches of
    equal weight, at a fixed random place: an even stride would turn a grid into
    stripes.
    """
    if len(weights) <= size:
        return np.arange(len(weights)), weights / weights.mean()
    ends = weights.cumsum()
    places = np.arange(size) + np.random.default_rng(0).random(size)
    counts = np.bincount(ends.searchsorted(places * (ends[-1] / size)))
    rows = np.flatnonzero(counts)
    return rows, counts[rows] * (len(weights) / size)
