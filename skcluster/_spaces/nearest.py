"""The nearest centre of every row, kept up to date as the centres move.

A row's label is defined by `distance`, in float64, with ties to the lower index. Three
cheaper tests settle nearly every row first. Each allows for its own rounding error, so
none can change a label, whatever the threads, blocks or BLAS:

1. The gap between a row's nearest and second nearest centre outlasts the centres'
   movement since it was measured (Hamerly).
2. For wide rows, the same holds per group of centres, or holds again once the few
   doubtful groups are measured (Ding and others' Yinyang).
3. A float32 matrix product puts one centre clearly ahead.

Bounds are stored plus the movement accumulated when they were measured, so a row that
passes costs one comparison and no write. They are in the probe's units.
"""

from typing import NamedTuple

import numpy as np

from skcluster._compile import Rows, compiled, inner
from skcluster._spaces.distances import (
    BLOCK,
    LANES,
    Points,
    Probe,
    distance,
    fill_probe,
    products,
)
from skcluster._ties import TIE
from skcluster._typing import Array

#: Group bounds cost a pass of their own: they pay from this many features and centres.
_GROUPS_FROM = 48, 24
#: With more than this share of its groups in doubt, a row is quicker through BLAS.
_DOUBTFUL_SHARE = 0.25
#: Covers float32 underflow in a squared distance, in the probe's units.
_UNDERFLOW = 1e-34
#: Factors that round a bound outwards by more than float32 rounds it inwards.
_DOWN, _UP = 1 - 2e-7, 1 + 2e-7


class Bounds(NamedTuple):
    """What is known of the rows' distances without measuring them again."""

    labels: Array
    gaps: Array  #: per row, at most (second nearest - nearest) + `gap_drift[label]`
    uppers: Array  #: per row, at least the distance to its centre - `drift[label]`
    lowers: Array  #: per row and group, at most the distance + `group_drift[group]`
    drift: Array  #: per centre, how far it has travelled
    gap_drift: Array  #: per centre, how much its rows' gaps may have closed
    group_drift: Array  #: per group, the sum of its longest steps
    group_size: int
    rounding: float  #: an estimate's error, over the row's and centre's squared lengths


class NearestCenters:
    """Labels for `points`, under centres that may move between calls of `assign`."""

    def __init__(self, points: Points, centers: Array) -> None:
        self._points, self._centers = points, centers
        self._probe = points.probe(centers, np.dtype(np.float32))
        self._n_measured = n_rows = points.n_rows
        group_size, n_groups = _groups(points, len(centers))
        n_terms = points.width if points.is_dense else np.diff(points.X.indptr).max()
        self.labels = np.full(n_rows, -1, dtype=np.int32)
        self._moved = np.empty(n_rows, dtype=np.int64)
        self._bounds = Bounds(
            self.labels,
            gaps=np.full(n_rows, -np.inf),
            uppers=np.empty(n_rows if n_groups else 0),
            lowers=np.empty((n_rows, n_groups), dtype=np.float32),
            drift=np.zeros(len(centers)),
            gap_drift=np.zeros(len(centers)),
            group_drift=np.zeros(n_groups, dtype=np.float32),
            group_size=group_size,
            rounding=float(n_terms + 16) * 2.0**-24,
        )

    def assign(self, centers: Array, barred: Array = np.empty(0, np.int32)) -> Array:
        """Bring `labels` up to date, and return the rows that changed, in order.

        On a first call, `barred` may name one centre per row that it cannot have.
        """
        points, probe, bounds = self._points, self._probe, self._bounds
        norms = np.empty(len(centers))
        _advance(self._centers, centers, probe.scale, bounds, norms)
        fill_probe(centers, probe, points.is_dense)
        self._centers = centers

        def assign_range(start: int, stop: int) -> tuple[Array, int]:
            moved = self._moved[start:stop]
            shared = points.rows, points.lengths, probe, bounds, moved
            n_doubtful = count = _screen(start, stop, bounds, moved)
            if len(bounds.group_drift):
                count = _screen_groups(*shared, count)
            return moved[: _settle(*shared, count, centers, norms, barred)], n_doubtful

        cost = points.n_rows / 2 + self._n_measured * points.cost(len(centers))
        results = points.workers.over_rows(assign_range, points.n_rows, cost)
        self._n_measured = sum(n_doubtful for _, n_doubtful in results)
        return np.concatenate([moved for moved, _ in results])

    def forget(self, rows: Array) -> None:
        """Measure `rows` at the next `assign`: their labels were set from outside."""
        self._bounds.gaps[rows] = -np.inf


def nearest_labels(points: Points, centers: Array) -> Array:
    """Return the index of each row's nearest centre."""
    nearest = NearestCenters(points, centers)
    nearest.assign(centers)
    return nearest.labels


def _groups(points: Points, n_centers: int) -> tuple[int, int]:
    """Return the size and number of groups. Their bounds take under half of X's room."""
    least_features, least_centers = _GROUPS_FROM
    if not points.is_dense or points.width < least_features or n_centers < least_centers:
        return n_centers, 0
    size = LANES * -(-n_centers // (LANES * (points.n_features // 2)))
    return size, -(-n_centers // size)


@compiled
def _advance(old: Array, new: Array, scale: float, bounds: Bounds, norms: Array) -> None:
    """Add the centres' steps to the drifts in `bounds`, and write `norms`."""
    steps = np.empty(len(new), np.float64)
    longest = second_longest = group_longest = 0.0
    for c in range(len(new)):
        step = norm = 0.0
        for j in range(new.shape[1]):
            step += (new[c, j] - old[c, j]) ** 2
            norm += new[c, j] ** 2
        step = np.sqrt(step) * scale * _UP
        steps[c], norms[c] = step, norm
        if step > longest:
            longest, second_longest = step, longest
        elif step > second_longest:
            second_longest = step
        group_longest = step if step > group_longest else group_longest
        ends_group = (c + 1) % bounds.group_size == 0 or c + 1 == len(new)
        if ends_group and len(bounds.group_drift) and group_longest:
            group = c // bounds.group_size
            bounds.group_drift[group] = (bounds.group_drift[group] + group_longest) * _UP
            group_longest = 0.0
    for c in range(len(new)):
        rival = second_longest if steps[c] == longest else longest
        # The factor keeps a short step from being lost in a long sum.
        bounds.drift[c] = (bounds.drift[c] + steps[c]) * (1 + 1e-15)
        bounds.gap_drift[c] = (bounds.gap_drift[c] + steps[c] + rival) * (1 + 1e-15)


@compiled
def _screen(start: int, stop: int, bounds: Bounds, doubtful: Array) -> int:
    """Write the rows that fail the first test to `doubtful`, and count them."""
    labels, gaps, gap_drift = bounds.labels, bounds.gaps, bounds.gap_drift
    count = np.uint64(0)
    for i in range(np.uint64(start), np.uint64(stop)):
        doubtful[count] = i
        count += np.uint64(gaps[i] <= gap_drift[labels[i]])
    return np.int64(count)


@compiled
def _screen_groups(
    rows: Array,
    lengths: Array,
    probe: Probe,
    bounds: Bounds,
    doubtful: Array,
    count: int,
) -> int:
    """Keep in `doubtful` the rows that fail the second test; tighten the others."""
    labels, gaps, uppers, lowers = bounds[:4]
    group_drift, rounding, scaled = bounds.group_drift, bounds.rounding, probe.scaled
    n_groups, n_features = lowers.shape[1], rows.shape[1]
    row = np.empty(n_features, np.float32)
    n_kept = 0
    for slot in range(count):
        i = np.uint64(doubtful[slot])
        doubtful[n_kept] = i
        n_kept += 1
        if gaps[i] == -np.inf:
            continue
        own = np.uint64(labels[i])
        upper = np.float32((uppers[i] + bounds.drift[own]) * _UP)
        n_open = 0
        for group in range(n_groups):
            n_open += lowers[i, group] - group_drift[group] <= upper
        if n_open == 0:
            n_kept -= 1
            continue

        cross = np.float32(0)
        for j in range(n_features):
            row[j] = (rows[i, j] - probe.origin[j]) * probe.scale
            cross += row[j] * scaled[own, j]
        length = lengths[i] * probe.scale**2
        terms = (length + probe.lengths[own]) * (1 + rounding)
        upper = np.float32(np.sqrt(terms + cross + _UNDERFLOW) * _UP)
        uppers[i] = upper - bounds.drift[own]
        n_open = 0
        for group in range(n_groups):
            n_open += lowers[i, group] - group_drift[group] <= upper
        if n_open > _DOUBTFUL_SHARE * n_groups:
            continue

        stays = True
        for group in range(n_groups):
            if lowers[i, group] - group_drift[group] > upper:
                continue
            least = np.inf
            for first in range(group * bounds.group_size, (group + 1) * bounds.group_size, LANES):
                if first >= len(scaled):
                    break
                c = np.uint64(first)
                a0 = a1 = a2 = a3 = np.float32(0)
                for j in range(n_features):
                    a0 += row[j] * scaled[c, j]
                    a1 += row[j] * scaled[c + np.uint64(1), j]
                    a2 += row[j] * scaled[c + np.uint64(2), j]
                    a3 += row[j] * scaled[c + np.uint64(3), j]
                crosses = a0, a1, a2, a3
                for lane in range(LANES):
                    terms = (length + probe.lengths[first + lane]) * (1 - rounding)
                    if first + lane != labels[i] and terms + crosses[lane] < least:
                        least = terms + crosses[lane]
            lower = _root(least - _UNDERFLOW) * _DOWN
            if lower <= upper:
                stays = False
                break
            lowers[i, group] = (lower + group_drift[group]) * _DOWN
        n_kept -= stays
    return n_kept


@inner
def _root(value: float) -> float:
    return np.sqrt(value if value > 0 else 0.0)


@compiled
def _settle(
    rows: Rows,
    lengths: Array,
    probe: Probe,
    bounds: Bounds,
    doubtful: Array,
    count: int,
    centers: Array,
    norms: Array,
    barred: Array,
) -> int:
    """Label the doubtful rows and renew their bounds; keep those that moved."""
    labels, gaps, uppers, lowers = bounds[:4]
    rounding, squared_scale = bounds.rounding, probe.scale**2
    shrink = np.float32(1 - rounding)
    center_lengths, gap_drift = probe.lengths, bounds.gap_drift
    picked = np.empty(BLOCK, np.int64)
    nearest = np.empty(BLOCK, np.float32)
    best, second = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32)
    exact = np.empty(len(centers), np.float64)
    n_moved = 0
    for start in range(0, count, BLOCK):
        size = BLOCK if count - start > BLOCK else count - start
        for slot in range(size):
            picked[slot] = doubtful[np.uint64(start + slot)]
            best[slot] = second[slot] = np.inf
        cross = products(rows, picked, size, probe)
        if len(barred):
            for slot in range(size):
                cross[barred[picked[slot]], slot] = np.inf

        # Across rows and without branches, so that it vectorises.
        for lanes in range(len(center_lengths) // LANES):
            for slot in range(size):
                low, next_low, index = best[slot], second[slot], nearest[slot]
                for lane in range(LANES):
                    c = np.uint64(lanes * LANES + lane)
                    value = cross[c, slot] + center_lengths[c] * shrink
                    high = value if value > low else low
                    next_low = high if high < next_low else next_low
                    index = np.float32(c) if value < low else index
                    low = value if value < low else low
                best[slot], second[slot], nearest[slot] = low, next_low, index

        for slot in range(size):
            i, label = np.uint64(picked[slot]), np.uint32(nearest[slot])
            length = lengths[i] * squared_scale
            floor = length * (1 - rounding) - _UNDERFLOW
            error = 2 * (rounding * (length + center_lengths[label]) + _UNDERFLOW)
            ceiling = best[slot] + error
            upper = np.sqrt(floor + ceiling)
            gap = _root(floor + second[slot]) - upper
            if not gap > 0:
                least, gap = np.inf, -np.inf
                for k in range(len(centers)):
                    exact[k] = np.inf
                    if cross[k, slot] + center_lengths[k] * shrink <= ceiling:
                        exact[k] = distance(rows, i, centers, norms, np.uint64(k))
                        least = exact[k] if exact[k] < least else least
                for k in range(len(centers)):
                    if exact[k] <= least * (1 + TIE):
                        label = np.uint32(k)
                        break
            gaps[i] = gap + gap_drift[label]
            doubtful[n_moved] = i
            n_moved += labels[i] != label
            labels[i] = label
            if len(uppers):
                uppers[i] = upper - bounds.drift[label]
                cross[label, slot], second[slot] = np.inf, floor * _DOWN

        for group in range(lowers.shape[1]):
            for slot in range(size):
                best[slot] = np.inf
            for k in range(group * bounds.group_size, (group + 1) * bounds.group_size):
                if k < len(centers):
                    c = np.uint64(k)
                    for slot in range(size):
                        value = cross[c, slot] + center_lengths[c] * shrink
                        best[slot] = value if value < best[slot] else best[slot]
            drift = bounds.group_drift[group]
            for slot in range(size):
                value = best[slot] + second[slot]
                value = np.sqrt(value if value > 0 else np.float32(0))
                best[slot] = (value + drift) * np.float32(_DOWN * _DOWN)
            for slot in range(size):
                lowers[np.uint64(picked[slot]), group] = best[slot]
    return n_moved
