"""Coordinates for rows known only by their precomputed kernel values."""

import numpy as np

from skcluster._runtime.types import Array

#: Directions with less than this share of the first one's variance are rounding noise.
_NOISE = 1e-6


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
