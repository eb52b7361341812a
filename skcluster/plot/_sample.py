"""The bounded sample of rows that a picture shows."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from skcluster._data.matrices import dense
from skcluster._data.validation import check_parameter, check_rows
from skcluster._runtime.types import Array, Data, Matrix
from skcluster.inspection._models import (
    for_arrays,
    has_kernel,
    label_rows,
    prepare,
    unwrap,
)
from skcluster.inspection._rows import count_rows, take
from skcluster.inspection._words import counted


class Sample(NamedTuple):
    """Some rows of the user's `X`, as the clusterer sees them."""

    rows: Matrix  #: for a precomputed kernel, its values among these rows
    labels: Array
    indices: Array  #: positions in `X`, in rising order
    n_total: int
    given: Data  #: the same rows, as the user gave them
    steps: list[Any]
    clusterer: Any  #: takes arrays

    @property
    def n_clusters(self) -> int:
        """Return k."""
        return self.clusterer._n_features_out

    @property
    def columns(self) -> list[str] | None:
        """Return the column names of `X`, if it has any."""
        has_names = hasattr(self.given, "columns")
        return [str(name) for name in self.given.columns] if has_names else None

    @property
    def caption(self) -> str:
        """Say how much of `X` this is."""
        if len(self.indices) == self.n_total:
            return counted(self.n_total, "row")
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
    n_total = count_rows(X)
    is_precomputed = has_kernel(clusterer, "precomputed")
    if is_precomputed and n_total != clusterer.n_features_in_:
        raise ValueError(
            "With kernel='precomputed' only the training rows can be drawn, since a "
            f"test x train block lacks K(x, x). X has {n_total} rows, and the model "
            f"was fitted on {clusterer.n_features_in_}."
        )
    kept = np.asarray(getattr(clusterer, "representative_indices_", []), dtype=np.intp)
    indices = _choose(n_total, max_rows, kept, check_random_state(random_state))
    given = take(X, indices)
    rows = prepare(steps, given)
    labels = label_rows(clusterer, rows)
    rows = check_rows(rows)
    if is_precomputed:
        rows = _square_block(rows, indices)
    return Sample(rows, labels, indices, n_total, given, steps, for_arrays(clusterer))


def _choose(
    n_total: int, max_rows: int, kept: Array, rng: np.random.RandomState
) -> Array:
    """Draw evenly, but include `kept`, so that even small clusters show."""
    if n_total <= max_rows:
        return np.arange(n_total)
    kept = np.unique(kept[(kept >= 0) & (kept < n_total)])[:max_rows]
    # Unlike RandomState, a Generator draws without shuffling all the positions.
    generator = np.random.default_rng(rng.randint(2**31 - 1))
    drawn = generator.choice(n_total, max_rows, replace=False)
    return np.sort(np.r_[kept, drawn[~np.isin(drawn, kept)]][:max_rows])


def _square_block(rows: Matrix, indices: Array) -> Array:
    block = dense(rows[:, indices])
    if abs(block - block.T).max() > 1e-3 * abs(block).max():
        raise ValueError(
            "With kernel='precomputed', X must be the symmetric kernel matrix that "
            "the model was fitted on."
        )
    return block
