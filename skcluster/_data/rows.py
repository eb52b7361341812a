"""The distinct rows of the data, in an order that depends on their values alone.

Everything downstream sees only these. That is why an integer weight equals repeating
a row, a zero weight equals leaving it out, and the order of the rows does not matter.
"""

from typing import NamedTuple

import numpy as np

from skcluster._data.matrices import take_rows
from skcluster._runtime.compile import Rows, as_rows, compiled, entry, span
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers


class DistinctRows(NamedTuple):
    """Rows that stand for the input's."""

    X: Matrix
    weights: Array  #: positive: the sum over the input rows that each stands for
    source: Array  #: for each row, the first input row that it stands for
    target: Array  #: for each input row, the row that stands for it, or -1 if none


def distinct_rows(X: Matrix, weights: Array, workers: Workers) -> DistinctRows:
    """Merge equal rows, drop weightless ones, and sort the rest into a new matrix.

    Rows are sorted along one fixed direction, so other units or a common offset give
    the same order. Rows are equal if their place on it and a 64-bit hash both are.
    """
    n_rows, n_features = X.shape
    places, hashes = np.empty(n_rows), np.empty(n_rows, dtype=np.uint64)
    rows, direction = as_rows(X), generic_direction(n_features)
    workers.over_rows(
        lambda start, stop: _fingerprint(rows, start, stop, direction, places, hashes),
        n_rows,
        cost=X.size / 2,
    )
    merged = np.empty(n_rows)
    source, target = np.empty(n_rows, dtype=np.intp), np.empty(n_rows, dtype=np.intp)
    arrays = places, hashes, np.array(weights), merged, source, target
    n_distinct = _merge(np.argsort(places), *arrays)
    if n_distinct < 0:
        n_distinct = _merge(np.lexsort((hashes, places)), *arrays)
    source, merged = source[:n_distinct], merged[:n_distinct]
    return DistinctRows(take_rows(X, source, workers), merged, source, target)


def weighted_rows(X: Matrix, weights: Array) -> DistinctRows:
    """Drop weightless rows, and leave the rest as they are."""
    source = np.flatnonzero(weights)
    target = np.where(weights > 0, np.cumsum(weights > 0) - 1, -1)
    kept = X if len(source) == len(weights) else X[source]
    return DistinctRows(kept, weights[source], source, target)


def generic_direction(size: int) -> Array:
    """Return a fixed vector on which different points of a grid have different places.

    No sum of rational multiples of its entries is zero.
    """
    return np.sin(np.arange(1.0, size + 1))


@compiled
def _fingerprint(
    rows: Rows, start: int, stop: int, direction: Array, places: Array, hashes: Array
) -> None:
    """Write `places` and `hashes`. Zeros add to neither, whether stored or not."""
    for i in range(start, stop):
        place, digest = 0.0, np.uint64(0)
        first, end = span(rows, i)
        for position in range(first, end):
            j, value = entry(rows, i, position)
            place += value * direction[j]
            bits = np.float64(value).view(np.uint64)
            bits += np.uint64(j) * np.uint64(0x9E3779B97F4A7C15)
            # The multipliers are SplitMix64's (Steele, Lea and Flood).
            bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            digest += bits ^ (bits >> np.uint64(31)) if value != 0 else np.uint64(0)
        places[i], hashes[i] = place, digest


@compiled
def _merge(
    order: Array,
    places: Array,
    hashes: Array,
    weights: Array,
    merged: Array,
    source: Array,
    target: Array,
) -> int:
    """Write `merged`, `source` and `target`, and return the number of distinct rows.

    Returns -1 if rows with the same place are not in the order of their hashes.
    """
    last, place, digest = -1, np.nan, np.uint64(0)
    for position in range(len(order)):
        i = order[position]
        if weights[i] == 0:
            target[i] = -1
            continue
        if places[i] == place and hashes[i] < digest:
            return -1
        if places[i] != place or hashes[i] != digest:
            last, place, digest = last + 1, places[i], hashes[i]
            merged[last], source[last] = 0.0, i
        merged[last] += weights[i]
        if i < source[last]:
            source[last] = i
        target[i] = last
    return last + 1
