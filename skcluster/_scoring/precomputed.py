"""Coordinates for rows known only by their precomputed kernel values."""

import numpy as np

from skcluster._runtime.types import Array
from skcluster._scoring.sample import thin

#: Directions with less than this share of the first one's variance are rounding noise.
_NOISE = 1e-6
#: Columns of the kernel that place a row. More resolve narrower kernels.
_LANDMARKS = 120
#: Training rows whose values in those columns a model keeps: detail against its size.
_KEPT_ROWS = 400


def rows_to_keep(weights: Array) -> tuple[Array, Array, Array]:
    """Return the rows to keep, their weights, and which of them are the landmarks."""
    weighted = np.flatnonzero(weights)
    kept, kept_weights = thin(weights[weighted], _KEPT_ROWS)
    return weighted[kept], kept_weights, thin(np.ones(len(kept)), _LANDMARKS)[0]


def coordinate_map(gram: Array) -> tuple[Array, float]:
    """Return what turns kernel values at the landmarks into feature-space coordinates.

    `gram` is the kernel among the landmarks. The second result is the number of
    dimensions that they spread over, in effect.
    """
    centred = gram - gram.mean(axis=0)
    values, vectors = np.linalg.eigh(centred - centred.mean(axis=1, keepdims=True))
    kept = values > _NOISE * np.abs(values).max()
    if not kept.any():
        return np.zeros((len(gram), 1)), 1.0
    values, vectors = values[kept], vectors[:, kept]
    shares = values / values.sum()
    return (vectors - vectors.mean(axis=0)) / np.sqrt(values), 1 / (shares @ shares)
