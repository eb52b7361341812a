"""The bounded sample of rows that a picture shows."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from skcluster._data.validation import check_parameter, check_rows, dense
from skcluster._runtime.types import Array, Data, Matrix
from skcluster.plot._models import for_arrays, has_kernel, unwrap


class Sample(NamedTuple):
    """Some rows of the user's `X`, as the clusterer sees them."""

    rows: Matrix  #: for a precomputed kernel, its values among these rows
    labels: Array
    indices: Array  #: positions in `X`, in rising order
    n_total: int
    columns: list[str] | None  #: the column names of `X`
    steps: list[Any]
    clusterer: Any  #: takes arrays

    @property
    def n_clusters(self) -> int:
        """Return k."""
        return len(self.clusterer.representative_indices_)

    @property
    def caption(self) -> str:
        """Say how much of `X` this is."""
        if len(self.indices) == self.n_total:
            return f"{self.n_total:,} row{'s' * (self.n_total != 1)}"
        return f"{len(self.indices):,} of {self.n_total:,} rows"


def draw_sample(
    model: BaseEstimator,
    X: Data,
    max_rows: int,
    random_state: int | np.random.RandomState | None,
) -> Sample:
    """Draw at most `max_rows` rows, pass them through `model`, and label them."""
    steps, clusterer = unwrap(model)
    check_parameter("max_rows", max_rows, kind=Integral, least=1)
    n_total = _count_rows(X)
    is_precomputed = has_kernel(clusterer, "precomputed")
    if is_precomputed and n_total != clusterer.n_features_in_:
        raise ValueError(
            "With kernel='precomputed' only the training rows can be drawn, since a "
            f"test x train block lacks K(x, x). X has {n_total} rows, and the model "
            f"was fitted on {clusterer.n_features_in_}."
        )
    kept = np.asarray(clusterer.representative_indices_)
    indices = _choose(n_total, max_rows, kept, check_random_state(random_state))
    rows = _take(X, indices)
    for step in steps:
        rows = step.transform(rows)
    labels = clusterer.predict(rows)
    rows = check_rows(rows)
    if is_precomputed:
        rows = _square_block(rows, indices)
    columns = [str(name) for name in X.columns] if hasattr(X, "columns") else None
    return Sample(rows, labels, indices, n_total, columns, steps, for_arrays(clusterer))


def _count_rows(X: Data) -> int:
    shape = (len(X),) if isinstance(X, list | tuple) else getattr(X, "shape", ())
    if not shape or not isinstance(shape[0], Integral):
        raise TypeError(
            "X must be an array, data frame, sparse matrix or list whose number of "
            f"rows is known; got {type(X).__name__}."
        )
    if not shape[0]:
        raise ValueError("X has no rows to draw.")
    return int(shape[0])


def _choose(
    n_total: int, max_rows: int, kept: Array, rng: np.random.RandomState
) -> Array:
    """Draw evenly, but include `kept`, so that even small clusters show."""
    if n_total <= max_rows:
        return np.arange(n_total)
    kept = np.unique(kept[kept < n_total])[:max_rows]
    # Unlike RandomState, a Generator draws without shuffling all the positions.
    generator = np.random.default_rng(rng.randint(2**31 - 1))
    drawn = generator.choice(n_total, max_rows, replace=False)
    return np.sort(np.r_[kept, drawn[~np.isin(drawn, kept)]][:max_rows])


def _take(X: Data, indices: Array) -> Data:
    if isinstance(X, list | tuple):
        return [X[index] for index in indices]
    if sparse.issparse(X):
        return X.tocsr()[indices]
    rows = X.iloc[indices] if hasattr(X, "iloc") else X[indices]
    return rows.compute() if hasattr(X, "dask") else rows


def _square_block(rows: Matrix, indices: Array) -> Array:
    block = dense(rows[:, indices])
    if abs(block - block.T).max() > 1e-3 * abs(block).max():
        raise ValueError(
            "With kernel='precomputed', X must be the symmetric kernel matrix that "
            "the model was fitted on."
        )
    return block
