"""Squared Euclidean distances from rows to centres, to full accuracy."""

import numpy as np

from skcluster._data.matrices import squared_norms
from skcluster._data.origin import origin_of
from skcluster._data.validation import check_reach
from skcluster._runtime.compile import (
    Rows,
    as_rows,
    by_layout,
    compiled,
    entry,
    inner,
    span,
)
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers, cache_tiles

#: Results under this share of their terms have lost digits, and are redone exactly.
_CANCELLED = {np.dtype(np.float32): 1e-2, np.dtype(np.float64): 1e-4}
#: A difference that is this share of its terms keeps 13 digits, more than a tie needs.
#: A centre's entry is large if its square is more than this share of the squared norm.
_SOUND_SHARE = 2.0**-8
#: A centre's `norms` are its sum of squares, that of its small entries alone, and the
#: number of its large entries.
_WHOLE, _SMALL, _N_LARGE = range(3)


def _dense_distance(rows: Rows, i: int, centers: Array, norms: Array, c: int) -> float:
    total = 0.0
    for j in range(rows.shape[1]):
        difference = np.float64(rows[i, j]) - centers[c, j]
        total += difference * difference
    return total


def _sparse_distance(rows: Rows, i: int, centers: Array, norms: Array, c: int) -> float:
    # In the columns that the row lacks, the centre's squares are its norm less the
    # others. Its large entries are counted instead, since they would cancel.
    stored = small = 0.0
    n_large = 0
    first, end = span(rows, i)
    for position in range(first, end):
        j, value = entry(rows, i, position)
        center = np.float64(centers[c, j])
        is_large = center * center > _SOUND_SHARE * norms[c, _WHOLE]
        stored += (value - center) * (value - center)
        small += 0.0 if is_large else center * center
        n_large += is_large
    if n_large == norms[c, _N_LARGE]:
        total = stored + (norms[c, _SMALL] - small)
        if total >= _SOUND_SHARE * norms[c, _SMALL]:
            return total
        return stored + _unstored_squares(rows, i, centers, c)
    # The row lacks a large entry, so the distance is a sound share of the whole norm.
    covered = 0.0
    for position in range(first, end):
        center = np.float64(centers[c, entry(rows, i, position)[0]])
        covered += center * center
    return stored + (norms[c, _WHOLE] - covered)


@inner
def _unstored_squares(rows: Rows, i: int, centers: Array, c: int) -> float:
    """Return the sum of a centre's squares in the columns that a sparse row lacks."""
    total, gap_start = 0.0, np.uint64(0)
    first, end = span(rows, i)
    for position in range(first, end + np.uint64(1)):
        gap_end = np.uint64(rows[1][position] if position < end else centers.shape[1])
        for j in range(gap_start, gap_end):
            total += np.float64(centers[c, j]) * np.float64(centers[c, j])
        gap_start = gap_end + np.uint64(1)
    return total


#: `distance(rows, i, centers, norms, c)`: the squared distance that defines the labels.
distance = by_layout(_dense_distance, _sparse_distance)


def norms_for(X: Matrix, centers: Array) -> Array:
    """Return the `norms` that `distance` needs between rows such as `X` and centres."""
    norms = np.empty((len(centers), 3))
    if not isinstance(X, np.ndarray):
        write_norms(as_rows(centers), np.arange(len(centers), dtype=np.int64), norms)
    return norms


@compiled
def write_norms(centers: Rows, which: Array, norms: Array) -> None:
    """Write the `norms` of the centres in `which`."""
    for c in which:
        whole = small = n_large = 0.0
        for j in range(centers.shape[1]):
            whole += np.float64(centers[c, j]) * np.float64(centers[c, j])
        for j in range(centers.shape[1]):
            square = np.float64(centers[c, j]) * np.float64(centers[c, j])
            is_large = square > _SOUND_SHARE * whole
            small += 0.0 if is_large else square
            n_large += 1.0 if is_large else 0.0
        norms[c, _WHOLE], norms[c, _SMALL], norms[c, _N_LARGE] = whole, small, n_large


def own_distances(X: Matrix, centers: Array, labels: Array, workers: Workers) -> Array:
    """Return each row's squared distance to the centre that it names."""
    rows, out, norms = as_rows(X), np.empty(len(labels)), norms_for(X, centers)
    labels = np.ascontiguousarray(labels, np.int32)  # each type is compiled anew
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
    with np.errstate(over="ignore", invalid="ignore"):
        origin = (origin_of(centers) * is_dense).astype(X.dtype)
        norms, offsets = norms_for(X, centers), centers - origin
        radii = np.sqrt(squared_norms(offsets))
    check_reach(np.maximum(radii.max(), 1))  # the least reach depends on the rows too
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

    cuts = cache_tiles(n_rows, X.size / n_rows + len(centers), least=256)
    cost = X.size + out.size * (2 + X.size / n_rows / 16)
    reach = max(workers.map(fill, cuts, cost=cost)) + radii.max()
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
