"""The bounded sample of rows on which a clustering is judged."""

import numpy as np

from skcluster._runtime.types import Array

#: Rows judged, at most: smaller clusters and thinner gaps seen, against time.
_MOST_ROWS = 2000
#: Above this many features half as many rows are judged: each costs far more.
_NARROW = 16
#: Where in its stretch each draw falls. An even stride would turn a grid into stripes.
_JITTER = np.random.default_rng(0).random(_MOST_ROWS)


def sample_size(n_features: int) -> int:
    """Return how many rows are judged, at most."""
    return _MOST_ROWS if n_features <= _NARROW else _MOST_ROWS // 2


def draw(weights: Array, size: int) -> tuple[Array, Array]:
    """Return the positions of at most `size` rows, and how many rows each counts for.

    Few rows are all taken, and count for their weights, scaled up to a mean of 1 if it
    is lower. Otherwise one is drawn from each of `size` stretches of equal weight.
    """
    if len(weights) <= size:
        return np.arange(len(weights)), weights / min(weights.sum() / len(weights), 1)
    ends = weights.cumsum()
    places = (np.arange(size) + _JITTER[:size]) * (ends[-1] / size)
    rows, counts = np.unique(ends.searchsorted(places), return_counts=True)
    return rows, counts.astype(np.float64)
