"""The compiled assignment under bounds for groups of centres.

Doubtful rows are taken a block at a time. Each queues for the groups that it must look
at, and each group then meets its queue in batches, so the products stay wide.
"""

from typing import Any, NamedTuple

import numpy as np

from skcluster._euclidean.bounds import (
    DOWN,
    UNDERFLOW,
    UP,
    Batch,
    Candidates,
    closest,
    new_batch,
    new_candidates,
    rank_lanes,
    scaled_square,
    shortlist,
    write_lower_bounds,
)
from skcluster._euclidean.differences import place_row, write_sharp_bounds
from skcluster._euclidean.panels import Panels
from skcluster._runtime.compile import Rows, borrowing, compiled, inner
from skcluster._runtime.simd import (
    LANES,
    at_most,
    load,
    lowest_bit,
    minimum,
    root,
    store,
    zeros_for,
)
from skcluster._runtime.types import Array

#: An upper bound on every scaled distance.
ANY_DISTANCE = 1e15


class Groups(NamedTuple):
    """Runs of `size` slots, and the rows' bounds on them. Distances are scaled."""

    upper: Array  #: per row, at least the distance to its nearest centre
    lower: Array  #: (row, group): at most the distance to any centre but the row's own
    slot_of: Array  #: per centre
    group_of: Array  #: per centre
    steps: Array  #: per centre, its movement since the last assignment
    group_steps: Array  #: per group, the longest of its centres' steps
    positions: Array  #: as `write_sharp_bounds` takes them
    size: int
    block_rows: int


class _Block(NamedTuple):
    """Doubtful rows. A row's leader is the centre with its lowest bound so far."""

    rows: Array
    radii: Array  #: scaled
    homes: Array  #: the group that each looks at first
    leaders: Array  #: their slots
    leader_lower: Array  #: at most the distance to the leader
    mates_lower: Array  #: at most the distance to the other centres of its group
    rivals_lower: Array  #: at most the distance to those of the other groups visited
    queues: Array  #: per group, the places in `rows` of those that must look at it
    queue_lengths: Array
    ranked: Array  #: (3, `LANES`): the roots of the last results of `rank_lanes`


@compiled
def assign_by_groups(
    rows: Rows,
    directions: Rows,
    radii: Array,
    centers: Array,
    panels: Panels,
    barred: Array,
    groups: Groups,
    labels: Array,
    start: int,
    changed: Array,
) -> tuple[Any, Any]:
    """Write `groups` and `labels` for `len(changed)` rows; list those that `changed`.

    Returns how many rows changed, and how many times a row looked at a group.
    """
    block, batch = _new_block(groups), new_batch(groups.size)
    candidates = new_candidates(len(centers))
    position = np.empty(groups.positions.shape[1], np.float32)
    next_row, stop = np.uint64(start), np.uint64(start + len(changed))
    n_changed, n_visits = np.uint64(0), 0
    while next_row < stop:
        size = np.uint64(0)
        while next_row < stop and size < np.uint64(groups.block_rows):
            block.rows[size] = next_row
            size += np.uint64(_loosen(groups, next_row, labels[next_row]))
            next_row += np.uint64(1)

        # A row's home group comes first, since that gives it a tight upper bound.
        for is_at_home in (True, False):
            for place in range(size):
                if is_at_home:
                    block.radii[place] = radii[block.rows[place]] * panels.scale
                    _queue_at_home(groups, labels, block, place)
                else:
                    _queue_nearby(groups, block, place)
            for group in range(len(block.queues)):
                if block.queue_lengths[group]:
                    _visit(directions, panels, barred, groups, group, block, batch)
                    n_visits += block.queue_lengths[group]
                    block.queue_lengths[group] = 0

        for place in range(size):
            i, mates_lower = block.rows[place], block.mates_lower[place]
            label = np.uint32(panels.members[block.leaders[place]])
            groups.lower[i, np.uint64(groups.group_of[label])] = mates_lower
            if min(mates_lower, block.rivals_lower[place]) <= groups.upper[i]:
                batch.rows[0], batch.radii[0] = i, block.radii[place]
                given = rows, directions, centers, panels, barred, groups
                label = np.uint32(_decide(*given, label, batch, position, candidates))
            changed[n_changed] = i
            n_changed += np.uint64(labels[i] != label)
            labels[i] = label
    return np.int64(n_changed), n_visits


@inner
def _new_block(groups: Groups) -> _Block:
    n_rows, n_groups = groups.block_rows, groups.lower.shape[1]
    return _Block(
        np.empty(n_rows, np.uint64),
        np.empty(n_rows, np.float32),
        np.empty(n_rows, np.uint32),
        np.empty(n_rows, np.uint32),
        np.empty(n_rows, np.float32),
        np.empty(n_rows, np.float32),
        np.empty(n_rows, np.float32),
        # The extra room keeps the queues' ends from sharing a set of the cache.
        np.empty((n_groups, n_rows + LANES), np.uint32),
        np.zeros(n_groups, np.uint32),
        np.empty((3, LANES), np.float32),
    )


@borrowing
def _loosen(groups: Groups, i: int, label: int) -> bool:
    """Widen the bounds of row `i` by the centres' steps; tell if it is now in doubt."""
    step = groups.steps[np.uint32(label if label >= 0 else 0)]
    groups.upper[i] = upper = np.float32((groups.upper[i] + step) * UP)
    least = zeros_for(groups.lower) + np.inf
    for first in range(0, groups.lower.shape[1], LANES):
        at = np.int64(i) * groups.lower.shape[1] + first
        lower = (load(groups.lower, at) - load(groups.group_steps, first)) * DOWN
        store(groups.lower, at, lower)
        least = minimum(least, lower)
    return at_most(least, upper) != 0


@borrowing
def _queue_at_home(groups: Groups, labels: Array, block: _Block, place: int) -> None:
    """Queue a row of `block` for its centre's group; without one, for the nearest."""
    i, home = block.rows[place], np.uint32(0)
    if labels[i] >= 0:
        home = np.uint32(groups.group_of[np.uint32(labels[i])])
    else:
        least = np.float32(np.inf)
        for group in range(groups.lower.shape[1]):
            home = np.uint32(group if groups.lower[i, group] < least else home)
            least = min(least, groups.lower[i, group])
    block.homes[place] = home
    block.leader_lower[place] = block.rivals_lower[place] = ANY_DISTANCE
    _enqueue(block, home, place)


@borrowing
def _queue_nearby(groups: Groups, block: _Block, place: int) -> None:
    """Queue a row of `block` for the other groups that may hold a nearer centre."""
    i, home = block.rows[place], np.int64(block.homes[place])
    for first in range(0, groups.lower.shape[1], LANES):
        lower = load(groups.lower, np.int64(i) * groups.lower.shape[1] + first)
        home_bit = np.int64(home // LANES == first // LANES) << home % LANES
        near = at_most(lower, groups.upper[i]) & ~home_bit
        while near:
            _enqueue(block, np.uint32(first + lowest_bit(near)), place)
            near &= near - 1


@borrowing
def _enqueue(block: _Block, group: int, place: int) -> None:
    length = block.queue_lengths[group]
    block.queues[group, length], block.queue_lengths[group] = place, length + 1


@borrowing
def _visit(
    directions: Rows,
    panels: Panels,
    barred: Array,
    groups: Groups,
    group: int,
    block: _Block,
    batch: Batch,
) -> None:
    """Write the bounds in `groups` and the leaders in `block`, for one queue."""
    first_slot, length = group * groups.size, np.int64(block.queue_lengths[group])
    column, ranked = np.uint64(group), block.ranked
    for first in range(0, length, LANES):
        size = LANES if first + LANES <= length else length - first
        for lane in range(size):
            place = block.queues[column, np.uint64(first + lane)]
            batch.rows[lane], batch.radii[lane] = block.rows[place], block.radii[place]
        write_lower_bounds(directions, panels, first_slot, batch, size)
        _bar(barred, groups, first_slot, batch, size)
        lowers, uppers, mates = rank_lanes(panels, first_slot, batch, size)
        store(ranked, 0, root(lowers) * DOWN)
        store(ranked, LANES, root(uppers) * UP)
        store(ranked, 2 * LANES, root(mates) * DOWN)
        for lane in range(size):
            place, i = block.queues[column, np.uint64(first + lane)], batch.rows[lane]
            groups.lower[i, column] = beaten = ranked[0, lane]
            if ranked[0, lane] < block.leader_lower[place]:
                beaten = block.leader_lower[place]
                block.leaders[place] = first_slot + batch.leaders[lane]
                block.leader_lower[place] = ranked[0, lane]
                block.mates_lower[place] = ranked[2, lane]
                groups.upper[i] = min(groups.upper[i], ranked[1, lane])
            block.rivals_lower[place] = min(block.rivals_lower[place], beaten)


@borrowing
def _bar(
    barred: Array, groups: Groups, first_slot: int, batch: Batch, size: int
) -> None:
    """Write infinity to `batch.lower` where a row meets its barred centre."""
    for lane in range(size if len(barred) else 0):
        slot = groups.slot_of[barred[batch.rows[lane]]] - first_slot
        if 0 <= slot < groups.size:
            batch.lower[lane, slot] = np.inf


@borrowing
def _decide(
    rows: Rows,
    directions: Rows,
    centers: Array,
    panels: Panels,
    barred: Array,
    groups: Groups,
    leader: int,
    batch: Batch,
    row: Array,
    candidates: Candidates,
) -> int:
    """Return the label of the close call in the first lane; write its bounds.

    `row` is room for its position.
    """
    i, lane, count = batch.rows[0], np.int64(0), np.int64(0)
    square = scaled_square(rows, i, centers, panels, np.uint64(leader))
    upper = min(np.float64(groups.upper[i]), np.sqrt(square + UNDERFLOW) * UP)
    groups.lower[i, groups.group_of[leader]] = 0
    place_row(rows, i, panels, row)
    for group in range(groups.lower.shape[1]):
        if groups.lower[i, group] <= upper:
            first = group * groups.size
            write_sharp_bounds(directions, row, panels, groups.positions, first, batch)
            _bar(barred, groups, first, batch, np.int64(1))
            count, rest = shortlist(
                panels, first, batch, lane, upper * upper, candidates, count
            )
            groups.lower[i, group] = np.sqrt(rest) * DOWN
    label, square = closest(rows, i, centers, panels, candidates, count)
    groups.upper[i] = np.sqrt(square + UNDERFLOW) * UP
    for at in range(count):
        c, lower = candidates.centers[at], np.sqrt(candidates.squares[at]) * DOWN
        if c != label and lower < groups.lower[i, groups.group_of[c]]:
            groups.lower[i, groups.group_of[c]] = lower
    return label
