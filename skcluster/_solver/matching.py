"""Numbers for clusters that agree with an earlier clustering of the same rows."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from skcluster._runtime.types import Array


def matching_numbers(
    labels: Array, earlier: Array, weights: Array, n_clusters: int
) -> Array:
    """Return the number for each cluster that keeps most weight at its `earlier` label.

    Clusters without a match take the spare numbers. Labels outside the range, such as
    -1, match nothing.
    """
    counts = (labels >= 0) & (earlier >= 0) & (earlier < n_clusters)
    pairs = labels[counts].astype(np.intp) * n_clusters + earlier[counts]
    shared = np.bincount(pairs, weights[counts], n_clusters**2)
    return linear_sum_assignment(shared.reshape(n_clusters, -1), maximize=True)[1]
