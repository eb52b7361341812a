"""A layout for more clusters than one projection can show."""

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.manifold import TSNE
from sklearn.utils.extmath import randomized_svd

from skcluster._runtime.types import Array, Matrix

#: The dimensions in which rows are compared: time against detail.
_DIMENSIONS = 50
#: Places for each cluster. The spare ones become gaps between families of clusters.
_PLACES = 1.25
#: The clusters that t-SNE tries to keep near each one.
_PERPLEXITY = 8
#: How far rows may reach from the middle of their place, whose width is 1.
RADIUS = 0.3


def cluster_map(rows: Matrix, labels: Array) -> tuple[Array, Array]:
    """Give each cluster a place in a grid, near the clusters that it resembles.

    Returns the rows' positions, and the place of each label that occurs, in rising
    order. In its place, a cluster is drawn on its own two principal components. All
    have one scale, so a loose cluster looks larger than a tight one.
    """
    if not sparse.issparse(rows):
        rows = rows - np.median(rows, axis=0)
    left, lengths, _ = randomized_svd(rows, _DIMENSIONS, n_iter=2, random_state=0)
    rows, labels = left * lengths, np.unique(labels, return_inverse=True)[1]
    means, offsets = [], np.zeros((len(rows), 2))
    for cluster in range(labels.max() + 1):
        own = rows[labels == cluster]
        means.append(own.mean(axis=0))
        left, lengths, _ = np.linalg.svd(own - means[-1], full_matrices=False)
        offsets[labels == cluster, : len(lengths)] = (left * lengths)[:, :2]
    reach = np.hypot(*offsets.T)[:, None]
    offsets /= np.maximum(reach, np.quantile(reach, 0.98) or 1)
    places = _places(np.array(means))
    return places[labels] + RADIUS * offsets, places


def _places(means: Array) -> Array:
    """Lay the means out by t-SNE, and move each to a place of its own."""
    tsne = TSNE(perplexity=_PERPLEXITY, random_state=0).set_output(transform="default")
    spots = tsne.fit_transform(means / (abs(means).max() or 1))
    side = int(np.ceil(np.sqrt(_PLACES * len(means))))
    grid = np.indices((side, side)).reshape(2, -1).T.astype(np.float64)
    spots = (spots - spots.min(axis=0)) / np.ptp(spots, axis=0) * (side - 1)
    return grid[linear_sum_assignment(cdist(spots, grid, "sqeuclidean"))[1]]
