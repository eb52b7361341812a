"""A map of which cluster owns each point of the plane."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter

from skcluster._runtime.types import Array


def label_grid(
    predict: Callable[[Array], Array],
    low: Array,
    high: Array,
    n_cells: int,
    n_halvings: int,
) -> Array:
    """Return labels on a square grid from `low` to `high`, indexed by y and then x.

    The grid starts `n_cells` wide. Each halving of its cells asks `predict` only near
    a border, so a sharp picture takes a few percent of its pixels in predictions.
    """
    labels = np.zeros((n_cells + 1, n_cells + 1), dtype=np.intp)
    is_unsure = np.ones(labels.shape, dtype=bool)
    for level in range(n_halvings + 1):
        if level:
            labels = labels.repeat(2, axis=0).repeat(2, axis=1)[:-1, :-1]
            is_unsure = maximum_filter(labels, 5) != minimum_filter(labels, 5)
            is_unsure[::2, ::2] = False
        if is_unsure.any():
            shares = np.argwhere(is_unsure)[:, ::-1] / (len(labels) - 1)
            labels[is_unsure] = predict(low + shares * (high - low))
    return labels
