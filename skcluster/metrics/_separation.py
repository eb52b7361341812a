"""`separation_score`."""

from numpy.typing import ArrayLike

from skcluster._data.validation import check_rows, encode_labels
from skcluster._runtime.types import Data
from skcluster._runtime.workers import Workers
from skcluster._scoring import score_labels


def separation_score(X: Data, labels: ArrayLike) -> float:
    """Judge how well any labels separate the rows; the criterion behind `score`.

    The k - 1 weakest borders that link the clusters each earn up to 1 if there is a gap
    or a valley of density along them, and lose if they cut through a cluster. Clusters
    may have any shape. The formula and its blind spots are in ``docs/choosing.md``.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        The rows. Large inputs are judged on a fixed sample of at most 2,000.
    labels : array-like of shape (n_samples,)
        Each row's cluster, as numbers or strings. -1 is a cluster like any other.

    Returns
    -------
    score : float
        Higher is better. One cluster scores 0.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from skcluster.metrics import separation_score
    >>> X, rings = make_circles(400, factor=0.3, noise=0.05, random_state=0)
    >>> separation_score(X, rings) > 0 > separation_score(X, X[:, 0] > 0)
    True
    """
    X = check_rows(X)
    with Workers() as workers:
        return score_labels(X, encode_labels(labels, X.shape[0]), workers)
