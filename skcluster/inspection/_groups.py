"""Labelled rows that stand for all of `X`, and how a cluster differs from the rest."""

import numpy as np

from skcluster._runtime.types import Array

#: A contrast below this is too slight to mention, however many rows show it.
_LEAST_CONTRAST = 0.2
#: A contrast must be this many standard errors, so that chance is seldom described.
_STANDARD_ERRORS = 3.5
#: A contrast above this counts even in a cluster too small for such evidence.
_PLAIN_CONTRAST = 0.9


class Groups:
    """The clusters of weighted rows.

    Arrays by cluster have one more entry, the last, so the label -1 indexes them too.

    A *contrast* is the chance that a row of the cluster has a higher value than a row
    of the rest, less the chance that it has a lower one (Cliff's delta). For a yes or
    no, that is the difference of two shares. So it ranks columns of every kind on one
    scale from -1 to 1, and no unit or wild value sways it.
    """

    def __init__(self, labels: Array, weights: Array, n_clusters: int) -> None:
        self.count, self.weights = n_clusters + 1, weights
        # NumPy sorts short integers in linear time.
        self.labels = (labels % self.count).astype(np.min_scalar_type(self.count))
        self.sizes = np.bincount(self.labels, weights, self.count)
        self._n_rows = np.bincount(self.labels, minlength=self.count)

    def shares(self, amounts: Array) -> tuple[Array, Array]:
        """Return weights by cluster as shares of the cluster, and of the rest."""
        sizes = self.sizes.reshape(-1, *[1] * (amounts.ndim - 1))
        inside = ratio(amounts, sizes)
        outside = ratio(amounts.sum(axis=0) - amounts, sizes.sum() - sizes)
        return inside, np.where((sizes > 0) & (sizes < sizes.sum()), outside, inside)

    def is_notable(self, contrasts: Array, variance: Array | float) -> Array:
        """Tell which contrasts are worth words. `variance` is that of a single row."""
        n_rows = self._n_rows
        error = np.sqrt(variance * (ratio(1, n_rows) + ratio(1, n_rows.sum() - n_rows)))
        least = np.clip(_STANDARD_ERRORS * error, _LEAST_CONTRAST, _PLAIN_CONTRAST)
        return abs(contrasts) >= least


def ratio(above: Array | float, below: Array) -> Array:
    """Divide, and give zero where there is nothing to divide by."""
    return above / np.where(below > 0, below, np.inf)
