"""A `cv` for searches that judge a clustering on the rows it was fitted on."""

from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.metadata_routing import MetadataRequest

from skcluster._runtime.types import Array, Data

__all__ = ["NoSplit"]


class NoSplit(BaseCrossValidator):
    """Fit and score once, on all rows.

    A search is five times quicker than with the default folds, and sees every row of
    a thin shape or a small cluster. Use it with a score that does not reward more
    clusters for their own sake, such as the estimators' own.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.model_selection import GridSearchCV
    >>> from skcluster import LloydKMeans
    >>> from skcluster.model_selection import NoSplit
    >>> X, _ = make_blobs(200, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    >>> grid = {"n_clusters": range(1, 7)}
    >>> search = GridSearchCV(LloydKMeans(random_state=0), grid, cv=NoSplit())
    >>> search.fit(X).best_params_
    {'n_clusters': 3}
    """

    def split(
        self, X: Data, y: object = None, groups: object = None
    ) -> Iterator[tuple[Array, Array]]:
        """Yield the one split.

        Parameters
        ----------
        X : array-like of length n_samples
            The rows.
        y, groups : None
            Ignored.

        Yields
        ------
        train, test : ndarray of shape (n_samples,)
            Both hold the position of every row.
        """
        rows = np.arange(X.shape[0] if hasattr(X, "shape") else len(X))
        yield rows, rows.copy()

    def get_n_splits(
        self, X: Data = None, y: object = None, groups: object = None
    ) -> int:
        """Return the number of splits.

        Parameters
        ----------
        X, y, groups : None
            Ignored.

        Returns
        -------
        n_splits : int
            Always 1.
        """
        return 1

    def get_metadata_routing(self) -> MetadataRequest:
        """Return a request for no metadata.

        Returns
        -------
        routing : MetadataRequest
            An empty request.
        """
        return MetadataRequest(owner=type(self).__name__)
