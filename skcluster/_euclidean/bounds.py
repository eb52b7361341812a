"""Bounds on squared distances from rounded products, for `LANES` rows at a time.

docs/bounds.md derives them. They are in the scaled units of `Panels`, and each allows
for its own rounding error, so they skip work but never change a label.
"""

from typing import Any, NamedTuple

import numpy as np

from skcluster._data.ties import TIE
from skcluster._euclidean.distances import distance
from skcluster._euclidean.panels import Panels
from skcluster._runtime.compile import Rows, borrowing, by_layout, inner, span
from skcluster._runtime.simd import (
    LANES,
    add_product,
    as_floats,
    count_from,
    evens,
    has_many_registers,
    load,
    maximum,
    minimum,
    odds,
    same_bits,
    store,
    zeros_for,
)
from skcluster._runtime.types import Array

#: Float32's error in a bound, over the two squared radii; and its underflow.
ROUNDING, UNDERFLOW = 1e-6, 1e-34
#: Factors that round a bound outwards by more than float32 rounds it inwards.
DOWN, UP = 1 - 3e-7, 1 + 3e-7
#: A key that sorts after that of every bound.
_LAST_KEY = 2**31 - 1


class Batch(NamedTuple):
    """Room to compare up to `LANES` rows with a run of slots. Each row has a lane."""

    rows: Array  #: the rows; lanes that are not in use must name some row too
    radii: Array  #: their scaled radii
    lower: Array  #: (lane, slot of the run): lower bounds on the squared distances
    leaders: Array  #: the slot of the run with the lowest bound
    leader_radii: Array
    keys: Array  #: two vectors for each lane, for `_two_lowest`


class Candidates(NamedTuple):
    """Room for the centres that the bounds leave in a close call."""

    centers: Array
    squares: Array  #: their scaled squared distances from the row


@inner
def new_candidates(n_centers: int) -> Candidates:
    """Return room for all the centres."""
    return Candidates(np.empty(n_centers, np.int32), np.empty(n_centers, np.float64))


@inner
def new_batch(n_slots: int) -> Batch:
    """Return a batch for runs of `n_slots`, a multiple of `LANES`."""
    batch = Batch(
        np.empty(LANES, np.uint64),
        np.empty(LANES, np.float32),
        np.empty((LANES, n_slots), np.float32),
        np.empty(LANES, np.int32),
        np.empty(LANES, np.float32),
        np.empty(2 * LANES * LANES, np.int32),
    )
    for lane in range(LANES):
        batch.rows[lane] = 0
    store(batch.radii, 0, zeros_for(batch.radii))
    store(batch.leader_radii, 0, zeros_for(batch.radii))
    return batch


def _dense_products(
    directions: Rows, rows: Array, size: int, packed: Array, first: int, out: Array
) -> None:
    n_words, width = packed.shape[1], out.shape[1]
    for panel in range(width // LANES):
        # Four or eight rows by one panel: the sums stay in registers.
        for lane in range(0, size, 8 if has_many_registers() else 4):
            i0, i1, i2, i3 = rows[lane], rows[lane + 1], rows[lane + 2], rows[lane + 3]
            if has_many_registers():
                i4, i5 = rows[lane + 4], rows[lane + 5]
                i6, i7 = rows[lane + 6], rows[lane + 7]
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zeros_for(packed)
            for j in range(n_words):
                centers = load(packed, ((first + panel) * n_words + j) * LANES)
                s0 = add_product(s0, centers, directions[i0, j])
                s1 = add_product(s1, centers, directions[i1, j])
                s2 = add_product(s2, centers, directions[i2, j])
                s3 = add_product(s3, centers, directions[i3, j])
                if has_many_registers():
                    s4 = add_product(s4, centers, directions[i4, j])
                    s5 = add_product(s5, centers, directions[i5, j])
                    s6 = add_product(s6, centers, directions[i6, j])
                    s7 = add_product(s7, centers, directions[i7, j])
            at = lane * width + panel * LANES
            store(out, at, as_floats(s0))
            store(out, at + width, as_floats(s1))
            store(out, at + 2 * width, as_floats(s2))
            store(out, at + 3 * width, as_floats(s3))
            if has_many_registers():
                store(out, at + 4 * width, as_floats(s4))
                store(out, at + 5 * width, as_floats(s5))
                store(out, at + 6 * width, as_floats(s6))
                store(out, at + 7 * width, as_floats(s7))


def _sparse_products(
    directions: Rows, rows: Array, size: int, packed: Array, first: int, out: Array
) -> None:
    n_words, width = packed.shape[1], out.shape[1]
    for panel in range(width // LANES):
        for lane in range(size):
            total = zeros_for(packed)
            begin, end = span(directions, rows[lane])
            for position in range(begin, end):
                j = directions[1][position]
                centers = load(packed, ((first + panel) * n_words + j) * LANES)
                total = add_product(total, centers, directions[0][position])
            store(out, lane * width + panel * LANES, total)


#: Writes the products of `size` rows with the panels from `first` on to `out`.
_products = by_layout(_dense_products, _sparse_products)


@borrowing
def write_lower_bounds(
    directions: Rows, panels: Panels, first_slot: int, batch: Batch, size: int
) -> None:
    """Write `batch.lower` in `size` lanes, for the run that starts at `first_slot`."""
    lower, width = batch.lower, batch.lower.shape[1]
    _products(
        directions, batch.rows, size, panels.directions, first_slot // LANES, lower
    )
    product_error = panels.cosine_error * panels.unit
    for slot in range(0, width, LANES):
        squares = load(panels.squares, first_slot + slot) * (1 - ROUNDING) - UNDERFLOW
        factors = load(panels.radii, first_slot + slot) * (-2 / panels.unit)
        for lane in range(size):
            at, radius = lane * width + slot, batch.radii[lane]
            cross = (load(lower, at) + product_error) * factors
            bound = add_product(
                squares, cross + radius * np.float32(1 - ROUNDING), radius
            )
            store(lower, at, maximum(bound, 0))


@borrowing
def upper_bounds(lower: Any, radii: Any, center_radii: Any, panels: Panels) -> Any:
    """Return the most that squared distances with these `lower` bounds can be."""
    squares = radii * radii + center_radii * center_radii
    return (
        lower * (1 + 3 * ROUNDING)  # an offset, which is no more than the whole
        + squares * (2 * ROUNDING)
        + radii * center_radii * (4 * panels.cosine_error)
        + 2 * UNDERFLOW
    )


@borrowing
def rank_lanes(
    panels: Panels, first_slot: int, batch: Batch, size: int
) -> tuple[Any, ...]:
    """Write `batch.leaders` from `batch.lower`, and return three vectors of bounds.

    They are below the leader's squared distance, above it, and below all the others'.
    """
    mask = LANES - 1
    while mask < batch.lower.shape[1] - 1:
        mask = 2 * mask + 1
    best, second = _two_lowest(batch.lower, size, mask, batch.keys)
    store(batch.leaders, 0, best & mask)
    for lane in range(size):
        slot = np.uint64(first_slot + batch.leaders[lane])
        batch.leader_radii[lane] = panels.radii[slot]
    above = upper_bounds(
        same_bits(best | mask),
        load(batch.radii, 0),
        load(batch.leader_radii, 0),
        panels,
    )
    return same_bits(best & ~mask), above, same_bits(second & ~mask)


@borrowing
def _two_lowest(values: Array, size: int, mask: int, keys: Array) -> tuple[Any, Any]:
    """Return the lowest and second lowest key in `size` rows of `values`, as vectors.

    A key is a value whose last bits, those in `mask`, are replaced by its column. The
    bits of positive floats sort as the floats do. Writes `keys`.
    """
    width, seconds = values.shape[1], LANES * LANES
    for row in range(LANES):
        best = second = count_from(0) | _LAST_KEY
        for first in range(0, width if row < size else 0, LANES):
            bits = same_bits(load(values, row * width + first))
            key = bits & ~mask | count_from(first)
            best, second = minimum(best, key), minimum(second, maximum(best, key))
        store(keys, row * LANES, best)
        store(keys, seconds + row * LANES, second)
    # A knock-out: each match halves the lanes of two vectors and joins them in one.
    for match in range(LANES - 1):
        at = 2 * match % LANES * LANES
        a, b = load(keys, at), load(keys, at + LANES)
        c, d = load(keys, seconds + at), load(keys, seconds + at + LANES)
        best = minimum(evens(a, b), odds(a, b))
        second = minimum(
            maximum(evens(a, b), odds(a, b)), minimum(evens(c, d), odds(c, d))
        )
        store(keys, match * LANES, best)
        store(keys, seconds + match * LANES, second)
    return best, second


@borrowing
def shortlist(
    panels: Panels,
    first_slot: int,
    batch: Batch,
    lane: int,
    upper: float,
    candidates: Candidates,
    count: int,
) -> tuple[int, float]:
    """Add the centres whose bound in `lane` is at most `upper` to `count` candidates.

    Returns the new count, and the lowest bound of the centres that were left out.
    """
    rest = np.float32(np.inf)
    for slot in range(batch.lower.shape[1]):
        bound = batch.lower[lane, slot]
        if bound > upper:
            rest = bound if bound < rest else rest
        elif panels.members[first_slot + slot] < len(candidates.centers):
            candidates.centers[count] = panels.members[first_slot + slot]
            count += 1
    return count, np.float64(rest)


@borrowing
def scaled_square(rows: Rows, i: int, centers: Array, panels: Panels, c: int) -> float:
    """Return the squared distance, with its offset, that the bounds are on."""
    square = distance(rows, i, centers, panels.norms, c) + panels.offsets[c]
    return square * panels.scale * panels.scale


@borrowing
def closest(
    rows: Rows,
    i: int,
    centers: Array,
    panels: Panels,
    candidates: Candidates,
    count: int,
) -> tuple[int, float]:
    """Return the first of the nearest among `count` candidates, and its square.

    This defines a label. Writes `candidates.squares`.
    """
    least = np.inf
    for at in range(count):
        c = np.uint64(candidates.centers[at])
        square = candidates.squares[at] = scaled_square(rows, i, centers, panels, c)
        least = square if square < least else least
    label, square, tied = len(centers), least, least * (1 + TIE)
    for at in range(count):
        if candidates.centers[at] < label and candidates.squares[at] <= tied:
            label, square = candidates.centers[at], candidates.squares[at]
    # There are candidates unless a centre is not a number; callers index by the label.
    return label if label < len(centers) else 0, square
