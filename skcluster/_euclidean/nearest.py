"""The nearest centre of every row, kept up to date as the centres move.

A row's label is defined by `distance`, in float64, with ties to the lower index. Two
cheaper tests settle nearly every row first. Each allows for its own rounding error, so
neither can change a label, whatever the threads or the processor:

1. The gap between a row's nearest and second nearest centre outlasts the centres'
   movement since it was measured (Hamerly).
2. The rounded `floors` put one centre clearly ahead.

A gap is stored plus the movement accumulated when it was measured, so a row that passes
costs one comparison and no write. Gaps are in the probe's units.
"""

from typing import Any

import numpy as np

from skcluster._data.rows import squared_norms
from skcluster._data.ties import TIE
from skcluster._euclidean.distances import distance
from skcluster._euclidean.points import Points, Probe, Prober, excess, fetch, floors
from skcluster._runtime.compile import Rows, compiled, inner
from skcluster._runtime.simd import (
    LANES,
    count_from,
    evens,
    load,
    maximum,
    minimum,
    odds,
    root,
    same_bits,
    store,
)
from skcluster._runtime.types import Array

#: Factors that round a bound outwards by more than float32 rounds it inwards.
_DOWN, _UP = 1 - 3e-7, 1 + 3e-7
#: A key that sorts after that of every distance.
_LAST = 2**31 - 1
_NO_ROWS = np.empty(0, dtype=np.int32)


class NearestCenters:
    """Labels for `points`, under centres that may move between calls of `assign`."""

    def __init__(self, points: Points, centers: Array) -> None:
        self._points, self._centers = points, centers
        self._prober, self._norms = Prober(points, centers), squared_norms(centers)
        self._row_cost, self._n_measured = points.cost(len(centers)), points.n_rows
        self.labels = np.full(points.n_rows, -1, dtype=np.int32)
        self._moved = np.empty(points.n_rows, dtype=np.int64)
        #: Per row, at most (second nearest - nearest) + `_drift[label]`.
        self._gaps = np.full(points.n_rows, -np.inf)
        #: Per centre, how much its rows' gaps may have closed since the start.
        self._drift = np.zeros(len(centers))

    def assign(self, centers: Array, barred: Array = _NO_ROWS) -> Array:
        """Bring `labels` up to date, and return the rows that changed, in order.

        On a first call, `barred` may name one centre per row that it cannot have.
        """
        points, probe = self._points, self._prober.probe
        if centers is not self._centers:
            _advance(self._centers, centers, probe.scale, self._drift, self._norms)
            self._prober.move_to(centers)
            self._centers = centers
        given = points.rows, points.directions, points.radii, centers, self._norms
        bounds = probe, barred, self._drift, self._gaps, self.labels

        def assign_range(start: int, stop: int) -> tuple[Array, int]:
            moved = self._moved[start:stop]
            n_moved, n_measured = _assign(*given, *bounds, start, moved)
            return moved[:n_moved], n_measured

        cost = points.n_rows / 2 + self._n_measured * self._row_cost
        results = points.workers.over_rows(assign_range, points.n_rows, cost)
        moved, counts = zip(*results, strict=True)
        self._n_measured = sum(counts)
        return moved[0] if len(moved) == 1 else np.concatenate(moved)

    def forget(self, rows: Array) -> None:
        """Measure `rows` at the next `assign`: their labels were set from outside."""
        self._gaps[rows] = -np.inf


def nearest_labels(points: Points, centers: Array, barred: Array = _NO_ROWS) -> Array:
    """Return the index of each row's nearest centre, its `barred` one aside."""
    nearest = NearestCenters(points, centers)
    nearest.assign(centers, barred)
    return nearest.labels


def capped_distances(points: Points, centers: Array, caps: Array) -> Array:
    """Return the (k, n) squared distances, or a row's entry in `caps` if lower."""
    out, probe = np.empty((len(centers), points.n_rows)), Prober(points, centers).probe
    given = points.rows, points.directions, points.radii, centers
    shared = *given, squared_norms(centers), probe, caps, out
    points.workers.over_rows(
        lambda start, stop: _cap(*shared, start, stop),
        points.n_rows,
        cost=points.n_rows * points.cost(len(centers)) + out.size,
    )
    return out


@compiled
def _advance(old: Array, new: Array, scale: float, drift: Array, norms: Array) -> None:
    """Add each centre's step and its rivals' longest to `drift`, and write `norms`."""
    longest = second_longest = 0.0
    leader = 0
    for c in range(len(new)):
        step = norm = 0.0
        for j in range(new.shape[1]):
            step += (new[c, j] - old[c, j]) * (new[c, j] - old[c, j])
            norm += new[c, j] * new[c, j]
        step = np.sqrt(step) * scale * _UP
        drift[c] += step
        norms[c] = norm
        if step > longest:
            longest, second_longest, leader = step, longest, c
        elif step > second_longest:
            second_longest = step
    for c in range(len(new)):
        # The factor keeps a short step from being lost in a long sum.
        drift[c] = (drift[c] + (second_longest if c == leader else longest)) * (
            1 + 1e-15
        )


@compiled
def _assign(
    rows: Rows,
    directions: Rows,
    radii: Array,
    centers: Array,
    norms: Array,
    probe: Probe,
    barred: Array,
    drift: Array,
    gaps: Array,
    labels: Array,
    start: int,
    moved: Array,
) -> tuple[Any, Any]:
    """Write `gaps` and `labels` for `len(moved)` rows; list the changed in `moved`.

    Returns how many rows changed, and how many were measured.
    """
    count = np.uint64(0)
    for i in range(np.uint64(start), np.uint64(start + len(moved))):
        moved[count] = i
        count += np.uint64(gaps[i] <= drift[labels[i]])
    n_doubtful, n_moved = np.int64(count), np.uint64(0)

    picked = np.empty(LANES, np.uint64)
    bounds = np.empty((LANES, len(probe.radii)), np.float32)
    keys = np.empty((2 * LANES, LANES), np.int32)
    batch = np.empty((3, LANES), np.float32)
    mask = LANES - 1
    while mask < len(probe.radii) - 1:
        mask = 2 * mask + 1
    for first in range(0, n_doubtful, LANES):
        size = LANES if first + LANES <= n_doubtful else n_doubtful - first
        for row in range(LANES):
            i = picked[row] = moved[np.uint64(first + (row if row < size else 0))]
            batch[0, row] = radii[np.uint64(i)] * probe.scale
            if first + row + 2 * LANES < n_doubtful:
                fetch(directions, moved[np.uint64(first + row + 2 * LANES)])
        floors(directions, picked, batch, probe, bounds)
        for row in range(LANES if len(barred) else 0):
            bounds[row, barred[picked[row]]] = np.inf

        best, second = _two_lowest(bounds, mask, keys)
        store(keys, 0, best & mask)
        for row in range(LANES):
            batch[1, row] = probe.radii[np.uint32(keys[0, row])]
        ceiling = same_bits(best | mask) + excess(
            load(batch, 0), load(batch, LANES), probe
        )
        store(batch, LANES, ceiling * _UP)
        store(
            batch,
            2 * LANES,
            root(same_bits(second & ~mask)) * _DOWN - root(ceiling) * _UP,
        )

        for row in range(size):
            at, label, gap = (
                picked[row],
                np.uint32(keys[0, row]),
                np.float64(batch[2, row]),
            )
            if not gap > 0:
                label, gap = _measure(
                    rows, at, centers, norms, probe.scale, bounds, row, batch[1, row]
                )
                gap -= 1e-7 * batch[0, row]  # what `distance` may lose on sparse rows
            gaps[at] = gap + drift[label]
            moved[n_moved] = at
            n_moved += np.uint64(labels[at] != label)
            labels[at] = label
    return np.int64(n_moved), n_doubtful


@inner
def _two_lowest(bounds: Array, mask: int, keys: Array) -> tuple[Any, Any]:
    """Return the lowest and second lowest key of each row of `bounds`, as two vectors.

    A key is a bound whose last bits, those in `mask`, are replaced by its column. The
    bits of positive floats sort as the floats do.
    """
    width, seconds = bounds.shape[1], LANES * LANES
    for row in range(LANES):
        best = second = count_from(0) | _LAST
        for first in range(0, width, LANES):
            key = same_bits(load(bounds, row * width + first)) & ~mask | count_from(
                first
            )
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


@inner
def _measure(
    rows: Rows,
    i: int,
    centers: Array,
    norms: Array,
    scale: float,
    bounds: Array,
    row: int,
    ceiling: float,
) -> tuple[Any, float]:
    """Return the label and gap of a close call among the centres under `ceiling`."""
    least = second = np.inf
    label = np.uint32(0)
    # Going down, a centre that ties with the best so far takes its place.
    for c in range(len(centers) - 1, -1, -1):
        value = np.float64(bounds[row, c])
        if value <= ceiling:
            value = distance(rows, i, centers, norms, np.uint64(c)) * scale * scale
            if value <= least * (1 + TIE):
                label = np.uint32(c)
            if value < least:
                least, value = value, least
        second = value if value < second else second
    return label, np.sqrt(second) * _DOWN - np.sqrt(least) * _UP


@compiled
def _cap(
    rows: Rows,
    directions: Rows,
    radii: Array,
    centers: Array,
    norms: Array,
    probe: Probe,
    caps: Array,
    out: Array,
    start: int,
    stop: int,
) -> None:
    """Write `out`, measuring only the distances whose floor is under the cap."""
    picked = np.empty(LANES, np.uint64)
    bounds = np.empty((LANES, len(probe.radii)), np.float32)
    batch = np.empty((3, LANES), np.float32)
    for first in range(start, stop, LANES):
        for row in range(LANES):
            picked[row] = first + row if first + row < stop else first
            batch[0, row] = radii[picked[row]] * probe.scale
        floors(directions, picked, batch, probe, bounds)
        for c in range(len(centers)):
            for row in range(LANES):
                i = picked[row]
                value = caps[i]
                if bounds[row, c] < value * probe.scale * probe.scale:
                    exact = distance(rows, i, centers, norms, np.uint64(c))
                    value = exact if exact < value else value
                out[c, i] = value
