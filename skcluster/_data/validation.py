"""Checks of what users pass in."""

import re
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from skcluster._data.matrices import dense
from skcluster._runtime.types import Array, Data, Matrix

_ACCEPTED: dict[str, Any] = {
    "accept_sparse": "csr",
    "dtype": [np.float64, np.float32, np.float16],
    "order": "C",
}
#: The names of such columns in polars, and in pandas: plain, nullable, sparse or Arrow.
_SINGLE = re.compile(r"[Ff]loat(16|32|\[pyarrow)")
#: Up to this many values, the overhead of `check_array` outweighs its work.
_SMALL = 100_000
#: Radii outside this range leave float64 no room to square, add and scale them.
_SMALLEST, _LARGEST = 1e-125, 1e145
#: The same for weighted sums of their squares.
_LEAST_SUM, _MOST_SUM = 1e-300, 1e306


def check_rows(
    X: Data, estimator: BaseEstimator | None = None, *, reset: bool = False
) -> Matrix:
    """Return `X` as a `Matrix`; with an `estimator`, set or check its feature names."""
    is_clean = _is_small_and_clean(X)
    accepted = _ACCEPTED | {"dtype": np.float32} if is_single_frame(X) else _ACCEPTED
    try:
        if estimator is not None:
            X = validate_data(
                estimator, X, reset=reset, skip_check_array=is_clean, **accepted
            )
        elif not is_clean:
            X = check_array(X, input_name="X", **accepted)
    except TypeError as error:
        if "NAType" not in str(error):  # how pandas.NA in an object column fails
            raise
        raise ValueError("Input X contains NaN, as pandas.NA: impute it.") from error
    if not sparse.issparse(X):
        return X.astype(np.float32) if X.dtype == np.float16 else X
    X = sparse.csr_array((X.data, X.indices, X.indptr), shape=X.shape)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def is_single_frame(X: Data) -> bool:
    """Tell whether `X` is a data frame of float32 or float16 columns alone."""
    return hasattr(X, "columns") and all(
        _SINGLE.search(str(dtype)) for dtype in set(getattr(X, "dtypes", [None]))
    )


def _is_small_and_clean(X: Data) -> bool:
    """Tell whether `check_array`, which can outlast the work, has nothing to do."""
    return (
        type(X) is np.ndarray
        and X.ndim == 2
        and 0 < X.size <= _SMALL
        and X.dtype in (np.float32, np.float64)
        and X.flags.c_contiguous
        and bool(np.isfinite(X).all())
    )


def check_reach(reach: float) -> None:
    """Refuse data whose farthest point, at `reach`, has no usable squared distance."""
    if not reach < _LARGEST or 0 < reach < _SMALLEST:
        raise ValueError(
            "The squares of the values in X or the centres overflow or underflow "
            "float64. Rescale the data, for example with MaxAbsScaler."
        )


def check_weighted(weights: Array, reach: float, *, is_part: bool = False) -> None:
    """Refuse `weights` that cannot multiply the squares of distances near `reach`.

    A part of the weights may be too light to count.
    """
    with np.errstate(over="ignore"):
        total = float(weights.sum())
    is_usable = _SMALLEST <= reach < _LARGEST  # or else it is for `check_reach` to say
    least = 0 if is_part else _LEAST_SUM
    if is_usable and not least <= total * float(reach) ** 2 < _MOST_SUM:
        raise ValueError(
            f"sample_weight sums to {total:.3g}, so the weighted squared distances "
            "overflow or underflow float64. Rescale the weights."
        )


def check_weights(
    sample_weight: ArrayLike | None, n_rows: int, *, may_be_zero: bool = False
) -> Array:
    """Return one float64 weight per row."""
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=np.float64,
        order="C",
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    check_one_per_row("sample_weight", weights, n_rows)
    if not may_be_zero and not weights.any():
        raise ValueError("Every sample_weight is zero; at least one must be positive.")
    check_weighted(weights, 1, is_part=may_be_zero)
    return weights


def check_one_per_row(name: str, values: Array, n_rows: int) -> None:
    """Require one of `values` for each row."""
    if values.shape != (n_rows,):
        raise ValueError(f"{name} has shape {values.shape}; X needs shape ({n_rows},).")


def check_points(init: Data, n_clusters: int, X: Matrix) -> Array:
    """Return a start given as points, as a new float64 array."""
    points = init
    if not _is_small_and_clean(init):
        points = check_array(
            init, accept_sparse=True, dtype=np.float64, input_name="init"
        )
    if points.shape != (n_clusters, X.shape[1]):
        raise ValueError(
            f"init has shape {points.shape}; it needs shape (n_clusters, n_features) "
            f"= {(n_clusters, X.shape[1])}."
        )
    return np.array(dense(points), dtype=np.float64, order="C")


def check_labels(init: Data, n_clusters: int, n_rows: int) -> Array:
    """Return a start given as labels."""
    labels = np.asarray(init)
    if labels.shape != (n_rows,) or not np.isin(labels, range(n_clusters)).all():
        raise ValueError(
            f"init as labels needs {n_rows} integers from 0 to n_clusters - 1 = "
            f"{n_clusters - 1}, one for each row; it is {labels!r}."
        )
    return labels.astype(np.int32)


def encode_labels(labels: ArrayLike, n_rows: int) -> Array:
    """Return labels of any kind as integers from 0."""
    names = check_array(labels, ensure_2d=False, dtype=None, input_name="labels")
    check_one_per_row("labels", names, n_rows)
    return np.unique(names, return_inverse=True)[1]


def check_parameter(
    name: str,
    value: object,
    *options: object,
    kind: type | None = None,
    least: float = -np.inf,
) -> None:
    """Require one of `options`, or a finite number of this `kind` from `least` up."""
    if _is_option(value, options):
        return
    wanted = [repr(option) for option in options]
    if kind is not None:
        number: Any = value
        is_number = isinstance(value, kind) and not isinstance(value, bool)
        if is_number and np.isfinite(number) and number >= least:
            return
        noun = "an integer" if kind is Integral else "a finite number"
        wanted.append(f"{noun} of at least {least}" if np.isfinite(least) else noun)
    raise ValueError(f"{name}={value!r} is not valid: use {' or '.join(wanted)}.")


def _is_option(value: object, options: Collection[object]) -> bool:
    return (
        value is None or isinstance(value, str | bool | np.bool_)
    ) and value in options
