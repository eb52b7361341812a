"""A few dense coordinates for wide rows: their leading principal components."""

from typing import TypeAlias

import numpy as np

from skcluster._data.columns import folded
from skcluster._data.matrices import dense, squared_norms
from skcluster._data.origin import origin_of, shifted
from skcluster._data.sampling import spaced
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
    if X.shape[1] <= width:
        return None
    origin = origin_of(X)
    sample = folded(shifted(spaced(X, _SAMPLE), origin), _FOLDED)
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
    origin, axes = sketch["origin"], sketch["axes"]
    parts = workers.map(
        lambda tile: folded(shifted(X[tile], origin), _FOLDED) @ axes,
        tiles(X.shape[0], _TASK_ROWS),
    )
    return np.vstack(parts)
