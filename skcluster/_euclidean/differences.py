"""Sharper lower bounds for one dense row, from float32 differences (docs/bounds.md).

The error of a rounded product grows with the distance from the origin, so it cannot
tell apart the centres of a tight, far crowd, such as patches of sky. A difference can.
"""

import numpy as np

from skcluster._euclidean.bounds import UNDERFLOW, Batch, write_lower_bounds
from skcluster._euclidean.panels import FAR, Panels
from skcluster._euclidean.points import Points
from skcluster._runtime.compile import Rows, by_layout, compiled
from skcluster._runtime.simd import (
    LANES,
    add_product,
    load,
    maximum,
    root,
    store,
    zeros_for,
)
from skcluster._runtime.types import Array

#: The most that one rounding to float32 changes a number, as a share of it.
_EPSILON = 2.0**-24


def blank_positions(points: Points, n_slots: int) -> Array:
    """Return room for the centres' scaled positions, as (panel, coordinate, lane).

    The last coordinate is the root of the offset. Sparse rows need no positions.
    """
    n_panels = n_slots // LANES if points.is_dense else 0
    return np.empty((n_panels, points.n_features + 1, LANES), np.float32)


@compiled
def pack_positions(
    centers: Array, panels: Panels, slots: Array, positions: Array
) -> None:
    """Write `positions` in `slots`."""
    origin, scale = panels.origin, panels.scale
    for at in range(len(slots) if len(positions) else 0):
        panel, lane = slots[at] // LANES, slots[at] % LANES
        c = panels.members[slots[at]]
        is_padding = c == len(centers)
        for j in range(len(origin)):
            value = 0.0 if is_padding else (centers[c, j] - origin[j]) * scale
            positions[panel, j, lane] = value
        last = FAR if is_padding else np.sqrt(panels.offsets[c]) * scale
        positions[panel, len(origin), lane] = last


def _place_dense(rows: Rows, i: int, panels: Panels, out: Array) -> None:
    for j in range(rows.shape[1]):
        out[j] = (rows[i, j] - panels.origin[j]) * panels.scale
    out[rows.shape[1]] = 0


#: `place_row(rows, i, panels, out)`: write the position of row `i` to `out`.
place_row = by_layout(_place_dense, lambda rows, i, panels, out: None)


def _from_differences(
    directions: Rows,
    row: Array,
    panels: Panels,
    positions: Array,
    first_slot: int,
    batch: Batch,
) -> None:
    shrink = 1 - (len(row) + 8) * _EPSILON
    margin = 2.2 * _EPSILON * batch.radii[0] + np.sqrt(UNDERFLOW)
    for slot in range(0, batch.lower.shape[1], LANES):
        at = (first_slot + slot) * len(row)
        a = b = c = d = zeros_for(positions)
        for j in range(len(row)):
            difference = load(positions, at + j * LANES) - row[j]
            # Four sums take turns, so that none waits for its last addition.
            a, b, c, d = b, c, d, add_product(a, difference, difference)
        lower = maximum(root(a + b + c + d) * shrink - margin, 0)
        store(batch.lower, slot, lower * lower)


def _from_products(
    directions: Rows,
    row: Array,
    panels: Panels,
    positions: Array,
    first_slot: int,
    batch: Batch,
) -> None:
    write_lower_bounds(directions, panels, first_slot, batch, np.int64(1))


#: Writes the first lane of `batch.lower`, for the run that starts at `first_slot`.
#: That lane's position is `row`.
write_sharp_bounds = by_layout(_from_differences, _from_products)
