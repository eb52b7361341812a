"""A few dense coordinates for wide rows: their leading principal components."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

from skcluster._data.origin import origin_of, shifted
from skcluster._data.rows import squared_norms
from skcluster._data.validation import dense
from skcluster._euclidean.axes import leading_axes
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers, tiles

#: An origin and leading principal axes, or None for rows that are narrow as they are.
Sketch: TypeAlias = dict[str, Array] | None

#: Rows from which the axes are estimated.
_SAMPLE = 4096
#: Wider rows are first folded into this many columns, which bounds the axes' memory.
_FOLDED = 2**14
#: Rows in one task.
_TASK_ROWS = 1024


def fit_sketch(X: Matrix, width: int) -> Sketch:
    """Return up to `width` axes of `X`, whatever its storage and its units."""
    n_rows, n_features = X.shape
    if n_features <= width:
        return None
    origin = origin_of(X)
    sample = _folded(shifted(X[:: -(-n_rows // _SAMPLE)], origin))
    # Rows count by direction alone, or a wild one would hide every other axis.
    norms = squared_norms(sample)
    shares = 1 / np.where(norms > 0, norms, np.inf)[:, None]
    start = np.random.default_rng(0).standard_normal((sample.shape[1], width))
    axes = leading_axes(lambda axes: sample.T @ (shares * (sample @ axes)), start)
    return {"origin": origin, "axes": axes}


def sketched(X: Matrix, sketch: Sketch, workers: Workers) -> Array:
    """Return the coordinates of any rows."""
    if sketch is None:
        return dense(X)
    parts = workers.map(
        lambda tile: _folded(shifted(X[tile], sketch["origin"])) @ sketch["axes"],
        tiles(X.shape[0], _TASK_ROWS),
    )
    return np.vstack(parts)


def _folded(X: Matrix) -> Matrix:
    """Add up the columns whose indices agree modulo `_FOLDED`."""
    if X.shape[1] <= _FOLDED:
        return X
    X = sparse.csr_array(X)
    return sparse.csr_array(
        (X.data, X.indices % _FOLDED, X.indptr), (X.shape[0], _FOLDED)
    )
