"""Squared Euclidean distances from rows to centres, to full accuracy."""

import numpy as np

from skcluster._data.origin import origin_of
from skcluster._data.rows import squared_norms
from skcluster._data.validation import check_reach
from skcluster._runtime.compile import Rows, as_rows, by_layout, compiled, entry, span
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers, tiles

#: Values and results in one matrix product: call overhead against cache misses.
_TILE_VALUES = 2**17
#: Results under this share of their terms have lost digits, and are redone exactly.
_CANCELLED = {np.dtype(np.float32): 1e-2, np.dtype(np.float64): 1e-4}


def _dense_distance(rows: Rows, i: int, centers: Array, norms: Array, c: int) -> float:
    total = 0.0
    for j in range(rows.shape[1]):
        difference = rows[i, j] - centers[c, j]
        total += difference * difference
    return total


def _sparse_distance(rows: Rows, i: int, centers: Array, norms: Array, c: int) -> float:
    total = covered = 0.0
    first, end = span(rows, i)
    for position in range(first, end):
        j, value = entry(rows, i, position)
        total += (value - centers[c, j]) ** 2
        covered += centers[c, j] ** 2
    rest = norms[c] - covered
    return total + rest if rest > 1e-15 * covered else total


#: `distance(rows, i, centers, norms, c)`: the squared distance that defines the labels.
distance = by_layout(_dense_distance, _sparse_distance)


def own_distances(X: Matrix, centers: Array, labels: Array, workers: Workers) -> Array:
    """Return each row's squared distance to the centre that it names."""
    rows, out, norms = as_rows(X), np.empty(len(labels)), squared_norms(centers)
    workers.over_rows(
        lambda start, stop: _to_own(rows, start, stop, centers, norms, labels, out),
        len(labels),
        cost=2 * len(labels) + X.size / 5,
    )
    return out


def all_distances(
    X: Matrix, centers: Array, workers: Workers, *, root: bool = False
) -> Array:
    """Return the (n, k) squared distances, or with `root` the distances."""
    is_dense, n_rows = isinstance(X, np.ndarray), X.shape[0]
    origin = (origin_of(centers) * is_dense).astype(X.dtype)
    norms, offsets = squared_norms(centers), centers - origin
    radii = np.sqrt(squared_norms(offsets))
    # Products with unit vectors neither overflow nor underflow.
    directions = (offsets.T / np.where(radii, radii, 1)).astype(X.dtype, order="C")
    out = np.empty((n_rows, len(centers)), dtype=X.dtype)
    shared = origin, centers, norms, radii, _CANCELLED[X.dtype], root

    def fill(tile: slice) -> float:
        rows = X[tile] if tile.stop - tile.start < n_rows else X
        if is_dense:
            with np.errstate(over="ignore", invalid="ignore"):
                np.matmul(rows - origin, directions, out=out[tile])
        else:
            out[tile] = rows @ directions
        return _from_products(as_rows(rows), *shared, out[tile])

    size = max(256, int(_TILE_VALUES / (X.size / n_rows + len(centers))))
    reach = max(workers.map(fill, tiles(n_rows, size))) + radii.max()
    check_reach(reach)
    if reach > float(np.finfo(X.dtype).max) and not np.isfinite(out).all():
        raise ValueError(f"Distances overflow {X.dtype}: pass X as float64.")
    return out


@compiled
def _to_own(
    rows: Rows,
    start: int,
    stop: int,
    centers: Array,
    norms: Array,
    labels: Array,
    out: Array,
) -> None:
    for i in range(np.uint64(start), np.uint64(stop)):
        out[i] = distance(rows, i, centers, norms, np.uint64(labels[i]))


@compiled
def _from_products(
    rows: Rows,
    origin: Array,
    centers: Array,
    norms: Array,
    radii: Array,
    cancelled: float,
    root: bool,
    out: Array,
) -> float:
    """Turn the products in `out` into distances, and return the largest radius."""
    longest = 0.0
    squares = np.empty(len(centers), np.float64)
    for i in range(len(out)):
        length = 0.0
        first, end = span(rows, i)
        for position in range(first, end):
            j, value = entry(rows, i, position)
            length += (value - origin[j]) * (value - origin[j])
        longest = length if length > longest else longest
        n_unsound = 0
        for c in range(len(centers)):
            terms = length + radii[c] * radii[c]
            square = terms - 2 * radii[c] * out[i, c]
            is_sound = (square >= cancelled * terms) & (square <= 3 * terms)
            squares[c] = square if is_sound else -1.0
            n_unsound += not is_sound
        for c in range(len(centers) if n_unsound else 0):
            if squares[c] < 0:
                squares[c] = distance(rows, np.uint64(i), centers, norms, np.uint64(c))
        for c in range(len(centers)):
            out[i, c] = np.sqrt(squares[c]) if root else squares[c]
    return np.sqrt(longest)
