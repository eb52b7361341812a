"""The leading eigenvectors of a matrix that is known through its products."""

from collections.abc import Callable

import numpy as np

from skcluster._runtime.types import Array

#: Products with the matrix. Clustering needs only a rough span of the leading axes.
_N_PRODUCTS = 4
#: Directions this much shorter than the longest, when squared, are rounding error.
_NEGLIGIBLE = 1e-13


def leading_axes(apply: Callable[[Array], Array], start: Array) -> Array:
    """Return orthonormal columns, by subspace iteration from those of `start`."""
    axes = _orthonormal(start)
    for _ in range(_N_PRODUCTS):
        axes = _orthonormal(apply(axes))
    return axes


def _orthonormal(vectors: Array) -> Array:
    """Unlike QR, add no arbitrary direction where the columns are dependent."""
    lengths = abs(vectors).max(axis=0)
    vectors = vectors[:, lengths > 0] / lengths[lengths > 0]
    values, rotation = np.linalg.eigh(vectors.T @ vectors)
    kept = (values > _NEGLIGIBLE * values.max(initial=0)).nonzero()[0][::-1]
    return vectors @ (rotation[:, kept] / np.sqrt(values[kept]))
