"""Which rows are near a border, when each centre has an offset.

A row's cost in a cluster is its squared distance plus the cluster's offset. Two bounds
per row outlast changes of the centres and the offsets, as Hamerly's do: one above the
distance to its own centre, and one below its cost in any other cluster.
"""

import numpy as np

from skcluster._data.matrices import squared_norms
from skcluster._euclidean.bounds import (
    DOWN,
    UP,
    new_batch,
    rank_lanes,
    write_lower_bounds,
)
from skcluster._euclidean.panels import Panels, RoundedCenters
from skcluster._euclidean.points import Points, fetch
from skcluster._runtime.compile import Rows, compiled
from skcluster._runtime.simd import LANES, store
from skcluster._runtime.types import Array


class Margins:
    """The bounds of `points`, under the centres and offsets of the last `screen`."""

    def __init__(self, points: Points, centers: Array) -> None:
        self._points, self._centers = points, centers
        self._offsets = np.zeros(len(centers))
        self._labels = np.zeros(points.n_rows, np.int32)
        self._own = np.full(points.n_rows, np.inf)
        self._others = np.zeros(points.n_rows)

    def screen(
        self, centers: Array, rows: Array, offsets: Array, reach: Array
    ) -> tuple[Array, Array]:
        """Return the labels and close calls of `rows`, as a partition's `screen`."""
        points, offsets = self._points, offsets - offsets.min()
        bounds = self._labels, self._own, self._others
        steps = np.sqrt(squared_norms(centers - self._centers)) * UP
        change = steps, steps.max(), (offsets - self._offsets).min()
        points.workers.over_rows(
            lambda *range_: _loosen(*change, *bounds, *range_),
            points.n_rows,
            cost=points.n_rows,
        )
        self._centers, self._offsets = centers, offsets

        panels = RoundedCenters(points, centers, offsets).in_order()
        given = points.directions, points.radii, panels, reach
        labels = np.empty(len(rows), np.int32)

        def screen_range(start: int, stop: int) -> Array:
            return start + _screen(
                *given, rows[start:stop], *bounds, labels[start:stop]
            )

        cost = len(rows) * (1 + points.cost(len(centers)) / 4)
        close = points.workers.over_rows(screen_range, len(rows), cost)
        return labels, np.concatenate(close)


@compiled
def _loosen(
    steps: Array,
    longest: float,
    least_rise: float,
    labels: Array,
    own: Array,
    others: Array,
    start: int,
    stop: int,
) -> None:
    """Write `own` and `others`, for the centres' steps and the offsets' least rise."""
    for i in range(np.uint64(start), np.uint64(stop)):
        own[i] += steps[np.uint64(labels[i])]
        # (d - s)^2 is at least d^2 - 2 d s, and no offset is negative.
        bound = others[i] - 2 * longest * np.sqrt(others[i]) + least_rise
        others[i] = bound if bound > 0 else 0.0


@compiled
def _screen(
    directions: Rows,
    radii: Array,
    panels: Panels,
    reach: Array,
    rows: Array,
    labels: Array,
    own: Array,
    others: Array,
    out: Array,
) -> Array:
    """Renew the bounds whose margin is within `reach`; list the rows that stay so.

    Writes `labels`, `own` and `others`, and the labels of `rows` to `out`.
    """
    offsets, unit = panels.offsets, 1 / (panels.scale * panels.scale)
    doubtful, n_doubtful, n_close = np.empty(len(rows), np.int64), 0, 0
    for at in range(len(rows)):
        i = np.uint64(rows[at])
        out[at], doubtful[np.uint64(n_doubtful)] = labels[i], at
        margin = others[i] - own[i] * own[i] - offsets[np.uint64(labels[i])]
        n_doubtful += margin <= reach[np.uint64(labels[i])]

    batch, found = new_batch(len(panels.members)), np.empty(2 * LANES, np.float32)
    zero, all_lanes = np.int64(0), np.int64(LANES)
    for first in range(0, n_doubtful, LANES):
        size = min(LANES, n_doubtful - first)
        for lane in range(size):
            i = batch.rows[lane] = np.uint64(rows[doubtful[first + lane]])
            batch.radii[lane] = radii[i] * panels.scale
            if first + lane + 2 * LANES < n_doubtful:
                fetch(directions, rows[doubtful[first + lane + 2 * LANES]])
        write_lower_bounds(directions, panels, zero, batch, all_lanes)
        _, upper, lower = rank_lanes(panels, zero, batch, all_lanes)
        store(found, 0, upper * UP)
        store(found, LANES, lower * DOWN)
        for lane in range(size):
            at, i, label = doubtful[first + lane], batch.rows[lane], batch.leaders[lane]
            cost, others[i] = found[lane] * unit, found[LANES + lane] * unit
            own[i] = np.sqrt(max(cost - offsets[label], 0.0))
            out[at] = labels[i] = label
            doubtful[n_close] = at
            n_close += others[i] - cost <= reach[label]
    return doubtful[:n_close]
