"""Counting and taking rows in whatever container the user has."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from skcluster._data.blocks import is_dask
from skcluster._runtime.types import Array, Data


def count_rows(X: Data, name: str = "X") -> int:
    """Return the number of rows, which must be one or more."""
    shape = (len(X),) if isinstance(X, list | tuple) else getattr(X, "shape", ())
    if not shape:
        raise TypeError(
            f"{name} must be an array, data frame, sparse matrix or list; got "
            f"{type(X).__name__}."
        )
    count = shape[0]
    if not isinstance(count, Integral):  # Dask has yet to count them
        count = len(X if hasattr(X, "iloc") else X.copy().compute_chunk_sizes())
    if not count:
        raise ValueError(f"{name} has no rows.")
    return int(count)


def take(X: Data, indices: Array) -> Data:
    """Return the rows at the rising `indices`, in memory, in the same kind of table."""
    if isinstance(X, list | tuple):
        return [X[index] for index in indices]
    if sparse.issparse(X):
        return X.tocsr()[indices]
    if is_dask(X):
        return _take_lazily(X, indices).compute()
    if hasattr(X, "column_names"):  # an Arrow table
        return X.take(indices)
    return X.iloc[indices] if hasattr(X, "iloc") else X[indices]


def _take_lazily(X: Data, indices: Array) -> Any:
    if not hasattr(X, "map_partitions"):
        return (X.copy().compute_chunk_sizes() if np.isnan(X.size) else X)[indices]
    starts: Array = np.r_[0, np.cumsum(X.map_partitions(len).compute())]
    cuts = np.searchsorted(indices, starts).tolist()

    def pick(part: Any, partition_info: dict[str, Any]) -> Any:
        number = partition_info["number"]
        return part.iloc[indices[cuts[number] : cuts[number + 1]] - starts[number]]

    return X.map_partitions(pick, meta=X)
