"""`align_clusters` and `sort_clusters`."""

from collections.abc import Callable
from copy import deepcopy
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator

from skcluster._data.blocks import is_dask
from skcluster._data.validation import check_one_per_row, check_parameter
from skcluster._estimators.renumber import relabel, renumber
from skcluster._runtime.types import Array, Data
from skcluster._solver.matching import matching_numbers
from skcluster.inspection._models import label_rows, prepare, unwrap
from skcluster.inspection._rows import count_rows, take
from skcluster.inspection._words import is_missing

Model = TypeVar("Model", bound=BaseEstimator)


def align_clusters(model: Model, X: Data, labels: ArrayLike) -> Model:
    """Return a copy of `model` whose cluster numbers agree best with `labels`.

    A refit numbers its clusters afresh. This gives them the numbers under which the
    most rows of `X` keep their label. The clusters themselves do not change, and every
    attribute and method follows the new numbers.

    The numbers still run from 0 to k - 1, so a label of k or more cannot be kept.
    Clusters without a match take the spare numbers.

    Parameters
    ----------
    model : estimator
        A fitted `LloydKMeans` or `KernelKMeans`, or a Pipeline or search ending in one.
    X : array-like, data frame, sparse matrix, list of texts or Dask collection
        Rows that `model` can predict.
    labels : array-like of shape (n_samples,)
        A cluster number for each row, such as last month's model gives. A row with -1
        or a missing label does not count.

    Returns
    -------
    model : estimator
        A copy of the whole of `model`, which is itself left as it was.

    See Also
    --------
    sort_clusters : Numbers in order of size, or of a column.

    Examples
    --------
    >>> from skcluster import LloydKMeans
    >>> from skcluster.inspection import align_clusters
    >>> X = [[1], [2], [10], [11], [20], [21]]
    >>> model = LloydKMeans(3, random_state=0).fit(X)
    >>> aligned = align_clusters(model, X, [2, 2, 0, 0, 0, 1])
    >>> aligned.labels_.tolist(), aligned.cluster_centers_.ravel().tolist()
    ([2, 2, 0, 0, 1, 1], [10.5, 20.5, 1.5])
    """
    unwrap(model)
    given = _one_number_per_row("labels", labels, count_rows(X))
    given = np.nan_to_num(given, nan=-1)
    if (wrong := given[(given < -1) | (given % 1 != 0)]).size:
        raise ValueError(
            f"labels must be whole numbers from 0, or -1 for none; got {wrong[0]:g}."
        )
    if given.max() < 0:
        raise ValueError(
            "Every one of the labels is -1 or missing: nothing to align to."
        )

    def match(found: Array, k: int) -> Array:
        earlier = given.clip(max=k).astype(np.intp)
        return matching_numbers(found, earlier, np.ones(len(found)), k)

    return _with_numbers(model, X, match)


def sort_clusters(
    model: Model,
    X: Data,
    by: str | int | ArrayLike = "size",
    *,
    ascending: bool | None = None,
) -> Model:
    """Return a copy of `model` with its clusters in order of size or of a column.

    The clusters themselves do not change, and every attribute and method follows the
    new numbers. A cluster that has no row in `X` comes last.

    Parameters
    ----------
    model : estimator
        A fitted `LloydKMeans` or `KernelKMeans`, or a Pipeline or search ending in one.
    X : array-like, data frame, sparse matrix, list of texts or Dask collection
        Rows that `model` can predict.
    by : "size", str, int or array-like of shape (n_samples,), default="size"
        The number of rows; or the mean of a column of `X`, given by name or position;
        or the mean of these values. Means skip missing values.
    ascending : bool, default=None
        Whether cluster 0 has the least. By default the largest cluster comes first,
        and the lowest mean.

    Returns
    -------
    model : estimator
        A copy of the whole of `model`, which is itself left as it was.

    See Also
    --------
    align_clusters : The numbers of an earlier model.

    Examples
    --------
    >>> from skcluster import LloydKMeans
    >>> from skcluster.inspection import sort_clusters
    >>> X = [[1], [10], [11], [12], [20], [21]]
    >>> model = LloydKMeans(3, random_state=0).fit(X)
    >>> sort_clusters(model, X).labels_.tolist()
    [2, 0, 0, 0, 1, 1]
    >>> sort_clusters(model, X, by=0).labels_.tolist()
    [0, 1, 1, 1, 2, 2]
    """
    unwrap(model)
    check_parameter("ascending", ascending, None, False, True)
    n_rows, is_by_size = count_rows(X), isinstance(by, str) and by == "size"
    values = np.ones(n_rows)
    if not is_by_size:
        given = by if np.ndim(by) else _column(X, by)
        values = _one_number_per_row("by", given, n_rows)
    sign = 1 if ascending or (ascending is None and not is_by_size) else -1

    def rank(found: Array, k: int) -> Array:
        counts = (found >= 0) & ~np.isnan(values)
        sizes = np.bincount(found[counts], minlength=k)
        sums = np.bincount(found[counts], values[counts], k)
        keys = sizes if is_by_size else sums / np.maximum(sizes, 1)
        return np.lexsort((sign * keys, sizes == 0)).argsort()

    return _with_numbers(model, X, rank)


def _with_numbers(
    model: Model, X: Data, choose: Callable[[Array, int], Array]
) -> Model:
    """Copy `model`, with the numbers that `choose` makes of the labels and k."""
    steps, clusterer = unwrap(model)
    rows, k = prepare(steps, X), clusterer._n_features_out
    labels = label_rows(clusterer, rows)
    is_tied = _find_ties(clusterer, rows, labels)
    renumbered = renumber(clusterer, choose(np.where(is_tied, -1, labels), k))
    if is_tied.any() and np.array_equal(getattr(clusterer, "labels_", ()), labels):
        tied = np.flatnonzero(is_tied)
        renumbered.labels_[tied] = renumbered.predict(take(rows, tied))
    return deepcopy(model, {id(clusterer): renumbered})


def _find_ties(clusterer: Any, rows: Data, labels: Array) -> Array:
    """Tell which rows go to the lowest number, as a text with no known word does.

    Such a row belongs to no one cluster, so it has no say in the numbers. Under size
    limits the fit has settled the ties, and lazy labels cannot be written to.
    """
    is_lazy = is_dask(getattr(clusterer, "labels_", None))
    if is_lazy or hasattr(clusterer, "cluster_offsets_"):
        return np.zeros(len(labels), dtype=bool)
    backwards = np.arange(clusterer._n_features_out)[::-1]
    others = np.asarray(renumber(clusterer, backwards).predict(rows))
    return others != relabel(labels, backwards)


def _column(X: Data, key: Any) -> Any:
    """Return the column of `X` that has this name, or else this position."""
    names = list(getattr(X, "columns", ()))
    if key in names:
        return X[key]
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)
    n_columns = len(names) or (X.shape[1] if len(X.shape) == 2 else 0)
    if not isinstance(key, Integral) or not -n_columns <= int(key) < n_columns:
        known = f"one of {names}" if names else f"a position below {n_columns}"
        raise ValueError(
            f"by={key!r} is not valid: use 'size', a value for each row, or a column "
            f"of X ({known})."
        )
    if names:
        return X[names[key]]
    return X.tocsr()[:, [key]].toarray().ravel() if sparse.issparse(X) else X[:, key]


def _one_number_per_row(name: str, given: Any, n_rows: int) -> Array:
    """Return `given` as floats, with NaN for any that is missing."""
    values = np.asarray(given)
    check_one_per_row(name, values, n_rows)
    if values.dtype.kind in "mM":
        return np.where(np.isnat(values), np.nan, values.astype(np.int64))
    if values.dtype == object:
        values = np.array([np.nan if is_missing(each) else each for each in values])
    if values.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must hold numbers; its first value is {values.item(0)!r}."
        )
    return values.astype(np.float64)
