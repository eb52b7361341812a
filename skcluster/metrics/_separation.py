"""`separation_score`."""

import numpy as np
from numpy.typing import ArrayLike

from skcluster._data.sphere import directions
from skcluster._data.validation import (
    check_parameter,
    check_rows,
    check_weights,
    encode_labels,
)
from skcluster._runtime.types import Data
from skcluster._runtime.workers import Workers
from skcluster._scoring import score_labels


def separation_score(
    X: Data,
    labels: ArrayLike,
    *,
    metric: str = "euclidean",
    sample_weight: ArrayLike | None = None,
) -> float:
    """Judge how well any labels separate the rows; the criterion behind `score`.

    A border between clusters earns the bits of information that it adds to the labels
    if there is a gap or a valley of density along it, and loses them if it cuts through
    a cluster. Clusters may have any shape. The formula and its blind spots are in
    ``docs/choosing.md``.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        The rows. Large inputs are judged on a fixed sample.
    labels : array-like of shape (n_samples,)
        Each row's cluster, as numbers or strings. The number -1 leaves a row out: it
        earns nothing, but it still fills the border or the cluster in which it lies.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" judges the rows' directions, and ignores all-zero rows.
    sample_weight : array-like of shape (n_samples,), default=None
        An integer weight equals repeating the row. The weights' unit does not matter.

    Returns
    -------
    score : float
        Higher is better. One cluster scores 0, and k clearly separate clusters of equal
        size score log2(k). Cuts through data without clusters score below 0.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from skcluster.metrics import separation_score
    >>> X, rings = make_circles(400, factor=0.3, noise=0.05, random_state=0)
    >>> separation_score(X, rings) > 0 > separation_score(X, X[:, 0] > 0)
    True
    """
    check_parameter("metric", metric, "euclidean", "cosine")
    X = check_rows(X)
    weights = check_weights(sample_weight, X.shape[0])
    codes = encode_labels(labels, X.shape[0])
    codes[np.asarray(labels) == -1] = -1
    with Workers() as workers:
        if metric == "cosine":
            X, weights = directions(X, weights, workers)
        return score_labels(X, weights, codes, workers)
