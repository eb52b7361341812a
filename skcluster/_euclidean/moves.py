"""Compiled loops that move single rows between clusters, at their exact cost.

A `table` has a line for each cluster: its weighted sum of rows, then the columns named
below. The centre is the sum over the mass, so a move touches only the entries that the
row stores. The mass is the cluster's weight or, on the sphere, the length of its sum.
"""

from typing import NamedTuple

import numpy as np

from skcluster._runtime.compile import Rows, by_layout, compiled, entry, inner, span
from skcluster._runtime.types import Array

#: The number of rows, the squared length of the sum, and the mass.
SIZE, SQUARE, MASS = -3, -2, -1
#: A cost is lower than another only below this share of it, so rounding sways nothing.
_CLEARLY = 1 - 1e-8
#: A difference under this share of its terms has lost too many digits.
_CANCELLED = 1e-5


class Objective(NamedTuple):
    """What the inertia is measured in."""

    on_sphere: bool
    resolution: float  #: squared distances up to this one are rounding error


def _dense_distance(rows: Rows, i: int, table: Array, c: int, factor: float) -> float:
    total = 0.0
    for j in range(rows.shape[1]):
        difference = rows[i, j] - table[c, j] * factor
        total += difference * difference
    return total


def _sparse_distance(rows: Rows, i: int, table: Array, c: int, factor: float) -> float:
    stored, rest = 0.0, table[c, SQUARE]
    first, end = span(rows, i)
    for position in range(first, end):
        j, value = entry(rows, i, position)
        stored += (value - table[c, j] * factor) ** 2
        rest -= table[c, j] ** 2
    scale = factor * factor
    if stored + rest * scale < _CANCELLED * table[c, SQUARE] * scale:
        rest, position = 0.0, first
        for column in range(table.shape[1] + SIZE):
            if position < end and rows[1][position] == column:
                position += np.uint64(1)
            else:
                rest += table[c, column] ** 2
    return stored + rest * scale


_distance_to_scaled = by_layout(_dense_distance, _sparse_distance)


@inner
def _distance(rows: Rows, i: int, table: Array, c: int, objective: Objective) -> float:
    """Return the squared distance from row `i` to centre `c`."""
    factor = 1 / table[c, MASS] if table[c, MASS] > 0 else 0.0
    distance = _distance_to_scaled(rows, i, table, c, factor)
    return distance if distance > objective.resolution else 0.0


@inner
def _worth(distance: float, weight: float, mass: float, objective: Objective) -> float:
    """Return what a row costs by joining or, with a negative weight, saves by leaving.

    A row that is nearly all of its cluster saves nothing, and so stays.
    """
    after = mass + weight
    if mass <= 0 or after <= _CANCELLED * mass:
        return 0.0
    if objective.on_sphere:
        after = (after + np.sqrt(abs(after * after - weight * mass * distance))) / 2
    return abs(weight) * (mass / after) * distance


@inner
def _add(
    rows: Rows, i: int, weight: float, table: Array, c: int, objective: Objective
) -> None:
    """Add row `i` to line `c` of `table`; with a negative weight, take it away."""
    growth = 0.0
    first, end = span(rows, i)
    for position in range(first, end):
        j, value = entry(rows, i, position)
        growth += weight * value * (2 * table[c, j] + weight * value)
        table[c, j] += weight * value
    table[c, SIZE] += np.sign(weight)
    table[c, SQUARE] += growth
    table[c, MASS] += weight
    if objective.on_sphere:
        table[c, MASS] = np.sqrt(abs(table[c, SQUARE]))


@compiled
def transfer(
    rows: Rows,
    weights: Array,
    objective: Objective,
    moved: Array,
    old_and_new: Array,
    table: Array,
    first: int,
    end: int,
) -> None:
    """Write lines `first` to `end` of `table`, as the `moved` rows change clusters."""
    for at in range(len(moved)):
        i = np.uint64(moved[at])
        for side in range(2):
            c, weight = old_and_new[side, at], (2 * side - 1) * weights[i]
            if first <= c < end:
                _add(rows, i, weight, table, np.uint64(c), objective)


@compiled
def sweep(
    rows: Rows,
    weights: Array,
    objective: Objective,
    visited: Array,
    n_passes: int,
    labels: Array,
    targets: Array,
    table: Array,
    changed: Array,
) -> float:
    """Move each `visited` row to its target if that gains; return the total gain.

    Writes `labels`, `targets` (the way back), `table`, and for each cluster the last
    visit that `changed` it, counted from one.
    """
    total, visit = 0.0, 0
    for _ in range(n_passes):
        for at in range(len(visited)):
            i, visit = np.uint64(visited[at]), visit + 1
            own, target = np.uint64(labels[i]), np.uint64(targets[i])
            weight, last = weights[i], visit - len(visited)
            if (changed[own] <= last and changed[target] <= last) or own == target:
                continue
            near = 0.0
            if table[own, SIZE] > 1:
                near = _distance(rows, i, table, own, objective)
            far = _distance(rows, i, table, target, objective)
            saving = _worth(near, -weight, table[own, MASS], objective)
            cost = _worth(far, weight, table[target, MASS], objective)
            if cost < saving * _CLEARLY:
                _add(rows, i, -weight, table, own, objective)
                _add(rows, i, weight, table, target, objective)
                labels[i], targets[i] = target, own
                changed[own] = changed[target] = visit
                total += saving - cost
    return total


@compiled
def bisect(
    rows: Rows,
    weights: Array,
    objective: Objective,
    members: Array,
    starts: Array,
    table: Array,
    n_passes: int,
    clusters: Array,
    sides: Array,
    other_sides: Array,
    gains: Array,
) -> None:
    """Write `sides`, `other_sides` and `gains` for a trial split of each of `clusters`.

    Cluster c has the `members` from `starts[c]` on. The first of them moves to an empty
    twin, which costs nothing, and others follow it.
    """
    halves, changed = np.empty((2, table.shape[1])), np.empty(2, np.int64)
    for c in clusters:
        visited = members[starts[c] : starts[c + 1]]
        for j in range(table.shape[1]):
            halves[0, j], halves[1, j] = table[c, j], 0.0
        for i in visited:
            sides[i], other_sides[i] = 0, 1
        changed[0] = changed[1] = 0
        state = sides, other_sides, halves, changed
        gains[c] = sweep(rows, weights, objective, visited, n_passes, *state)


@compiled
def rate(
    rows: Rows,
    weights: Array,
    objective: Objective,
    visited: Array,
    labels: Array,
    table: Array,
    changed: Array,
    hints: Array,
    starts: Array,
    salt: int,
    rivals: Array,
    ratings: Array,
) -> None:
    """Write `rivals` and `ratings` of the `visited` rows near a `changed` cluster.

    A row keeps the two cheapest of its two rivals and two `hints`: the best rival of
    another row in its own cluster, and of one in its best rival. Its rating is its
    error, what it saves by leaving, and what it costs at that rival.
    """
    tried = np.empty(4, np.int32)
    for at in range(len(visited)):
        i = np.uint64(visited[at])
        own, weight = labels[i], weights[i]
        tried[0], tried[1] = rivals[0, i], rivals[1, i]
        if not (changed[own] or changed[tried[0]] or changed[tried[1]]):
            continue
        # Knuth's multiplicative hash: a draw that does not depend on the threads.
        luck = (visited[at] + salt) * 2654435761 & 0xFFFFFFFF
        for t in range(2):
            c = tried[0] if t else own
            tried[2 + t] = hints[starts[c] + (luck * (starts[c + 1] - starts[c]) >> 32)]
        best, second, least, next_least = own, own, np.inf, np.inf
        for t in range(4):
            c, is_new = tried[t], tried[t] != own
            for earlier in range(t):
                is_new &= tried[earlier] != c
            if is_new:
                far = _distance(rows, i, table, np.uint64(c), objective)
                cost = _worth(far, weight, table[c, MASS], objective)
                if cost < least * _CLEARLY:
                    best, second, least, next_least = c, best, cost, least
                elif cost < next_least * _CLEARLY:
                    second, next_least = c, cost
        rivals[0, i], rivals[1, i] = best, second
        near = 0.0
        if table[own, SIZE] > 1:
            near = _distance(rows, i, table, np.uint64(own), objective)
        ratings[0, i], ratings[2, i] = weight * near, least
        ratings[1, i] = _worth(near, -weight, table[own, MASS], objective)
