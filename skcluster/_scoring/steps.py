"""The steps of discrete columns: 1 for a flag, a count or a rating, before scaling."""

import numpy as np

from skcluster._runtime.types import Array, Matrix


def column_steps(X: Matrix) -> Array:
    """Return each column's least gap between adjacent values that both recur, or 0."""
    n_rows, n_features = X.shape
    if isinstance(X, np.ndarray):
        values = np.sort(X.T).ravel()
        columns = np.repeat(np.arange(n_features), n_rows)
    else:
        values, columns = _sorted_entries(X)
    is_repeat = (values[1:] == values[:-1]) & (columns[1:] == columns[:-1])
    # Four values in a row, as two pairs: the lower pair ends at `lower`.
    lower = 1 + np.flatnonzero(is_repeat[:-2] & ~is_repeat[1:-1] & is_repeat[2:])
    lower = lower[columns[lower] == columns[lower + 1]]
    steps = np.full(n_features, np.inf)
    np.minimum.at(steps, columns[lower], values[lower + 1] - values[lower])
    return np.where(steps < np.inf, steps, 0)


def _sorted_entries(X: Matrix) -> tuple[Array, Array]:
    """Return the values and their columns, by column and value, with two zeros each.

    A column with one entry has no step, and is left out.
    """
    n_stored = np.bincount(X.indices)
    may_recur = n_stored > 1
    stored, entries = np.flatnonzero(may_recur), may_recur[X.indices]
    blanks = np.repeat(stored, np.minimum(X.shape[0] - n_stored[stored], 2))
    values = np.append(X.data[entries], np.zeros(len(blanks)))
    columns = np.append(X.indices[entries], blanks)
    order = np.lexsort((values, columns))
    return values[order], columns[order]
