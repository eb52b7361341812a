"""The nearest centre of every row, kept up to date as the centres move.

A row's label is defined by `distance`, in float64, with ties to the lower index. Bounds
from rounded products, and from the centres' movement, settle nearly every row first.
They cannot change a label, whatever the threads or the processor (docs/bounds.md).
"""

from copy import copy
from itertools import chain
from typing import Protocol, Self

import numpy as np

from skcluster._euclidean.bounds import UP, new_batch, write_lower_bounds
from skcluster._euclidean.direct import (
    NO_ROWS,
    DirectNearest,
    direct_squares,
    is_small_job,
)
from skcluster._euclidean.distances import distance, own_distances
from skcluster._euclidean.hamerly import HamerlyBounds
from skcluster._euclidean.panels import Panels, RoundedCenters
from skcluster._euclidean.points import Points
from skcluster._euclidean.yinyang import YinyangBounds
from skcluster._runtime.compile import Rows, compiled
from skcluster._runtime.simd import LANES, at_most, load, lowest_bit
from skcluster._runtime.types import Array

#: Bounds for groups pay from this many centres that move, or that are fixed.
_MANY_MOVING, _MANY_FIXED = 384, 1024
#: They pay sooner for wide rows: from this many centres, if they take a row this many
#: nanoseconds.
_MANY_WIDE, _COSTLY_ROW = 128, 300
#: Below this many pairs of a row and a centre, they are not worth compiling.
_MANY_PAIRS = 2**20


class Nearest(Protocol):
    """Labels for some rows, under centres that may move between calls of `assign`."""

    labels: Array

    def assign(self, centers: Array, barred: Array = NO_ROWS) -> Array:
        """Bring `labels` up to date, and return the rows that changed, in order.

        On a first call, `barred` may name one centre per row that it cannot have.
        """

    def forget(self, rows: Array) -> None:
        """Measure `rows` at the next `assign`: their labels were set from outside."""

    def distances(self) -> Array:
        """Return each row's squared distance to its centre, as of the last `assign`.

        This is only for centres without offsets.
        """

    def second_distances(self) -> Array:
        """Return the same for the nearest centre but its own."""


class Bounds(Protocol):
    """What lets an assignment skip rows and centres."""

    def move_to(self, centers: Array) -> None:
        """Allow for the centres' movement. Every row must then be assigned."""

    def forget(self, rows: Array) -> None:
        """Drop all that is known of `rows`."""

    def for_others(self) -> Self:
        """Return a copy that serves to find the nearest centres but the rows' own."""

    def assign(
        self, start: int, barred: Array, labels: Array, changed: Array
    ) -> tuple[int, float]:
        """Write the `labels` of `len(changed)` rows, and list those that `changed`.

        Returns how many changed, and the rough time that it took, in nanoseconds.
        """


def track_nearest(
    points: Points, centers: Array, offsets: Array | None = None, *, fixed: bool = False
) -> Nearest:
    """Return the quickest `Nearest` for the job. All give the same labels.

    A centre's entry in `offsets` is added to every squared distance to it. `fixed` says
    that the centres will not move, so that little is kept.
    """
    n_centers = len(centers)
    if is_small_job(points.X, n_centers):
        return DirectNearest(points, centers, offsets)
    rounded = RoundedCenters(points, centers, offsets)
    is_wide = points.cost(_MANY_WIDE) >= _COSTLY_ROW
    many = _MANY_FIXED if fixed else _MANY_WIDE if is_wide else _MANY_MOVING
    if n_centers >= many and points.n_rows * n_centers >= _MANY_PAIRS:
        return _BoundedNearest(points, centers, YinyangBounds(points, rounded, fixed))
    return _BoundedNearest(points, centers, HamerlyBounds(points, rounded))


class _BoundedNearest:
    """The `Nearest` of a large job. Its `bounds` skip most rows and centres."""

    def __init__(self, points: Points, centers: Array, bounds: Bounds) -> None:
        self._points, self._centers, n_rows = points, centers, points.n_rows
        self._bounds = bounds
        #: The last assignment's time is the guess at the next one's.
        self._cost = self._full_cost = n_rows * points.cost(len(centers))
        self.labels = np.full(n_rows, -1, dtype=np.int32)
        self._changed = np.empty(n_rows, dtype=np.int64)

    def assign(self, centers: Array, barred: Array = NO_ROWS) -> Array:
        if centers is not self._centers:
            self._bounds.move_to(centers)
            self._centers = centers
        if len(centers) == 1:
            barred = NO_ROWS

        def assign_range(start: int, stop: int) -> tuple[Array, float]:
            changed = self._changed[start:stop]
            n_changed, cost = self._bounds.assign(start, barred, self.labels, changed)
            return changed[:n_changed], cost

        workers = self._points.workers
        results = workers.over_rows(assign_range, len(self.labels), self._cost)
        changed, costs = zip(*results, strict=True)
        self._cost = sum(costs)
        return changed[0] if len(changed) == 1 else np.concatenate(changed)

    def forget(self, rows: Array) -> None:
        self._bounds.forget(rows)

    def distances(self) -> Array:
        points = self._points
        return own_distances(points.X, self._centers, self.labels, points.workers)

    def second_distances(self) -> Array:
        others = copy(self)
        others._bounds, others.labels = self._bounds.for_others(), self.labels.copy()
        others._changed, others._cost = np.empty_like(self._changed), self._full_cost
        others.assign(self._centers, self.labels)
        return others.distances()


def nearest_labels(
    points: Points,
    centers: Array,
    barred: Array | None = None,
    offsets: Array | None = None,
) -> Array:
    """Return the index of each row's nearest centre, its `barred` one aside."""
    nearest = track_nearest(points, centers, offsets, fixed=True)
    nearest.assign(centers, NO_ROWS if barred is None else np.asarray(barred, np.int32))
    return nearest.labels


def capped_distances(points: Points, centers: Array, caps: Array) -> Array:
    """Return the (k, n) squared distances, or a row's entry in `caps` if lower."""
    if is_small_job(points.X, len(centers)):
        return np.minimum(direct_squares(points.X, centers), caps)
    out = np.empty((len(centers), points.n_rows))
    panels = RoundedCenters(points, centers).in_order()
    given = points.rows, points.directions, points.radii, centers, panels, caps
    points.workers.over_rows(
        lambda start, stop: _cap(*given, out, start, stop),
        points.n_rows,
        cost=points.n_rows * points.cost(len(centers)) + out.size,
    )
    return out


def closer_pairs(
    points: Points, centers: Array, caps: Array
) -> tuple[Array, Array, Array]:
    """Return the centres, rows and squared distances that are under the rows' `caps`.

    The pairs are in the order of their rows, and then of their centres.
    """
    if is_small_job(points.X, len(centers)):
        squares = direct_squares(points.X, centers).T
        rows, columns = np.nonzero(squares < caps[:, None])
        return columns, rows, squares[rows, columns]
    panels = RoundedCenters(points, centers).in_order()
    given = points.rows, points.directions, points.radii, centers, panels, caps

    def search(start: int, stop: int) -> list[tuple[Array, ...]]:
        parts, room = [], LANES * len(centers) + stop - start
        while start < stop:
            found = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
            start, count = _list_closer(*given, *found, start, stop)
            parts.append(tuple(column[:count] for column in found))
        return parts

    cost = points.n_rows * points.cost(len(centers))
    parts = chain(*points.workers.over_rows(search, points.n_rows, cost))
    found_centers, found_rows, squares = map(np.concatenate, zip(*parts, strict=True))
    return found_centers, found_rows, squares


@compiled
def _list_closer(
    rows: Rows,
    directions: Rows,
    radii: Array,
    centers: Array,
    panels: Panels,
    caps: Array,
    found_centers: Array,
    found_rows: Array,
    squares: Array,
    start: int,
    stop: int,
) -> tuple[int, int]:
    """Write pairs while a batch's would fit; return the next row, and their count."""
    width, scale = len(panels.members), panels.scale
    batch, count = new_batch(width), 0
    while start < stop and count + LANES * len(centers) <= len(squares):
        size = min(LANES, stop - start)
        for lane in range(size):
            batch.rows[lane] = start + lane
            batch.radii[lane] = radii[start + lane] * scale
        write_lower_bounds(directions, panels, np.int64(0), batch, size)
        for lane in range(size):
            i = batch.rows[lane]
            for first in range(0, width, LANES):
                lower = load(batch.lower, lane * width + first)
                near = at_most(lower, caps[i] * scale * scale * UP)
                while near and first + lowest_bit(near) < len(centers):
                    c = found_centers[count] = first + lowest_bit(near)
                    square = distance(rows, i, centers, panels.norms, np.uint64(c))
                    found_rows[count], squares[count] = i, square
                    count += square < caps[i]
                    near &= near - 1
        start += size
    return start, count


@compiled
def _cap(
    rows: Rows,
    directions: Rows,
    radii: Array,
    centers: Array,
    panels: Panels,
    caps: Array,
    out: Array,
    start: int,
    stop: int,
) -> None:
    """Write `out`, measuring only the distances whose lower bound is under the cap."""
    batch, scale = new_batch(len(panels.members)), panels.scale
    for first in range(start, stop, LANES):
        for lane in range(LANES):
            i = batch.rows[lane] = first + lane if first + lane < stop else first
            batch.radii[lane] = radii[i] * scale
        write_lower_bounds(directions, panels, np.int64(0), batch, np.int64(LANES))
        for c in range(len(centers)):
            for lane in range(LANES):
                row = batch.rows[lane]
                value = caps[row]
                if batch.lower[lane, c] < value * scale * scale:
                    exact = distance(rows, row, centers, panels.norms, np.uint64(c))
                    value = exact if exact < value else value
                out[c, row] = value
