"""Nearest centres among a few, with one bound per row (Hamerly, 2010).

A row keeps its label while the gap between its nearest and second nearest centre
outlasts the centres' movement. A gap is stored plus the movement accumulated when it
was measured, so a row that passes costs one comparison and no write.
"""

from copy import copy
from typing import Any, Self

import numpy as np

from skcluster._euclidean.bounds import (
    DOWN,
    UNDERFLOW,
    UP,
    closest,
    new_batch,
    new_candidates,
    rank_lanes,
    shortlist,
    write_lower_bounds,
)
from skcluster._euclidean.panels import Panels, RoundedCenters
from skcluster._euclidean.points import Points, fetch
from skcluster._runtime.compile import Rows, compiled
from skcluster._runtime.simd import LANES, root, store
from skcluster._runtime.types import Array


class HamerlyBounds:
    """The `Bounds` of a few centres, each of which has the slot of its own number."""

    def __init__(self, points: Points, rounded: RoundedCenters) -> None:
        self._points, self._rounded = points, rounded
        self._row_cost = points.cost(len(rounded.centers))
        rounded.in_order()
        #: Per row, at most (second nearest - nearest) + `_drift[label]`.
        self._gaps = np.full(points.n_rows, -np.inf)
        #: Per centre, how much its rows' gaps may have closed since the start.
        self._drift = np.zeros(len(rounded.centers))

    def move_to(self, centers: Array) -> None:
        rounded, moved = self._rounded, np.empty(len(centers), np.int64)
        scale = rounded.panels.scale
        moved = moved[: _advance(rounded.centers, centers, scale, self._drift, moved)]
        rounded.move_to(centers, moved)
        rounded.pack(moved)

    def forget(self, rows: Array) -> None:
        self._gaps[rows] = -np.inf

    def for_others(self) -> Self:
        bounds = copy(self)
        bounds._gaps = np.full_like(self._gaps, -np.inf)
        return bounds

    def assign(
        self, start: int, barred: Array, labels: Array, changed: Array
    ) -> tuple[int, float]:
        points, rounded = self._points, self._rounded
        given = points.rows, points.directions, points.radii, rounded.centers
        bounds = rounded.panels, barred, self._drift, self._gaps
        n_changed, n_doubtful = _assign(*given, *bounds, labels, start, changed)
        return n_changed, len(changed) / 2 + n_doubtful * self._row_cost


@compiled
def _advance(old: Array, new: Array, scale: float, drift: Array, moved: Array) -> int:
    """Add each centre's step, and the longest step of the others, to `drift`.

    Lists the centres that `moved`, and returns their number.
    """
    longest = second_longest = 0.0
    farthest = n_moved = 0
    for c in range(len(new)):
        square = 0.0
        for j in range(new.shape[1]):
            square += (new[c, j] - old[c, j]) * (new[c, j] - old[c, j])
        step = np.sqrt(square) * scale * UP
        drift[c] += step
        moved[n_moved] = c
        n_moved += step > 0
        if step > longest:
            longest, second_longest, farthest = step, longest, c
        elif step > second_longest:
            second_longest = step
    for c in range(len(new)):
        rival = second_longest if c == farthest else longest
        # The factor keeps a short step from being lost in a long sum.
        drift[c] = (drift[c] + rival) * (1 + 1e-15)
    return n_moved


@compiled
def _assign(
    rows: Rows,
    directions: Rows,
    radii: Array,
    centers: Array,
    panels: Panels,
    barred: Array,
    drift: Array,
    gaps: Array,
    labels: Array,
    start: int,
    changed: Array,
) -> tuple[Any, Any]:
    """Write `gaps` and `labels` for `len(changed)` rows, and list those that `changed`.

    Returns how many rows changed, and how many were measured.
    """
    doubtful, count = np.empty(len(changed), np.uint64), np.uint64(0)
    for i in range(np.uint64(start), np.uint64(start + len(changed))):
        doubtful[count] = i
        count += np.uint64(gaps[i] <= drift[labels[i]])
    n_doubtful, n_changed = np.int64(count), np.uint64(0)

    batch, candidates = new_batch(len(panels.members)), new_candidates(len(centers))
    uppers, new_gaps = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    # Numba compiles a helper once more for each constant that it is given.
    zero, all_lanes = np.int64(0), np.int64(LANES)
    for first in range(0, n_doubtful, LANES):
        size = LANES if first + LANES <= n_doubtful else n_doubtful - first
        for lane in range(size):
            i = batch.rows[lane] = doubtful[np.uint64(first + lane)]
            batch.radii[lane] = radii[i] * panels.scale
            if first + lane + 2 * LANES < n_doubtful:
                fetch(directions, doubtful[np.uint64(first + lane + 2 * LANES)])
        write_lower_bounds(directions, panels, zero, batch, all_lanes)
        for lane in range(size if len(barred) else 0):
            batch.lower[lane, barred[batch.rows[lane]]] = np.inf
        _, upper, others = rank_lanes(panels, zero, batch, all_lanes)
        store(uppers, 0, upper)
        store(new_gaps, 0, root(others) * DOWN - root(upper) * UP)

        for lane in range(size):
            i, label = batch.rows[lane], np.uint32(batch.leaders[lane])
            gap = np.float64(new_gaps[lane])
            if not gap > 0:  # a close call
                n_candidates, second = shortlist(
                    panels, zero, batch, lane, uppers[lane], candidates, zero
                )
                c, least = closest(rows, i, centers, panels, candidates, n_candidates)
                for at in range(n_candidates):
                    if candidates.centers[at] != c and candidates.squares[at] < second:
                        second = candidates.squares[at]
                label = np.uint32(c)
                gap = np.sqrt(second) * DOWN - np.sqrt(least + UNDERFLOW) * UP
            gaps[i] = gap + drift[label]
            changed[n_changed] = i
            n_changed += np.uint64(labels[i] != label)
            labels[i] = label
    return np.int64(n_changed), n_doubtful
