"""Nearest centres among many, with a bound for each row and group of nearby centres.

One gap per row is lost as soon as any of a thousand centres moves far. Here a row looks
only at its own centre's group, and at those whose lower bound has fallen to its upper
one (Yinyang k-means: Ding and others, 2015). A centre that jumps far moves to a spare
group, so that the bounds on the group that it left still hold.
"""

from copy import copy
from math import ceil
from typing import Self

import numpy as np

from skcluster._data.sampling import spaced
from skcluster._euclidean.bounds import UP
from skcluster._euclidean.differences import blank_positions, pack_positions
from skcluster._euclidean.distances import own_distances
from skcluster._euclidean.groups import bound_by_balls, nearby_order
from skcluster._euclidean.panels import RoundedCenters
from skcluster._euclidean.points import Points
from skcluster._euclidean.visits import ANY_DISTANCE, Groups, assign_by_groups
from skcluster._runtime.simd import LANES
from skcluster._runtime.types import Array

#: A row's entries for each group: more groups skip more centres, but each takes time
#: and four bytes a row.
_ENTRIES_PER_GROUP = 2
#: The groups that even the narrowest rows have.
_LEAST_GROUPS = 28
#: Spare groups for each one in use: memory against how often all must be made anew.
_SPARE_SHARE = 1 / 8
#: For a single assignment of fewer rows, sorting the centres costs more than it saves.
_WORTH_SORTING = 8192
#: The values, and the most rows, that visit the groups together: full batches against
#: cache misses.
_BLOCK_VALUES, _BLOCK_ROWS = 2**18, 1024
#: Rows from whose bounds the length of a jump is estimated.
_JUMP_SAMPLE = 64


class YinyangBounds:
    """The `Bounds` of many centres. Those that are `fixed` need no spare groups."""

    def __init__(self, points: Points, rounded: RoundedCenters, fixed: bool) -> None:
        self._points, self._rounded = points, rounded
        n_rows, n_centers = points.n_rows, len(rounded.centers)
        n_wanted = max(_LEAST_GROUPS, 0 if fixed else points.width / _ENTRIES_PER_GROUP)
        size = LANES * ceil(n_centers / LANES / n_wanted)
        self._n_sorted = ceil(n_centers / size)
        n_spare = 0 if fixed else ceil(self._n_sorted * _SPARE_SHARE)
        n_groups = LANES * ceil((self._n_sorted + n_spare) / LANES)
        self._groups = Groups(
            upper=np.full(n_rows, ANY_DISTANCE, np.float32),
            lower=np.empty((n_rows, n_groups), np.float32),
            slot_of=np.empty(n_centers, np.int64),
            group_of=np.empty(n_centers, np.int64),
            steps=np.zeros(n_centers),
            group_steps=np.zeros(n_groups, np.float32),
            positions=blank_positions(points, n_groups * size),
            size=size,
            block_rows=int(
                np.clip(_BLOCK_VALUES / (points.width + 1), LANES, _BLOCK_ROWS)
            ),
        )
        self._regroup(is_sorted=not fixed or n_rows >= _WORTH_SORTING)

    def move_to(self, centers: Array) -> None:
        groups, members = self._groups, self._rounded.panels.members
        old, numbers = self._rounded.centers, np.arange(len(centers))
        squares = own_distances(centers, old, numbers, self._points.workers)
        groups.steps[:] = np.sqrt(squares) * self._rounded.panels.scale
        moved = np.flatnonzero(squares).astype(np.int64, copy=False)
        self._rounded.move_to(centers, moved)
        is_jump = groups.steps > self._jump_length()
        if self._next_slot + np.count_nonzero(is_jump) > len(members):
            self._regroup()
            return
        if is_jump.any():
            self._rehouse(np.flatnonzero(is_jump))
        self._pack(groups.slot_of[moved])
        by_slot = np.append(np.where(is_jump, 0, groups.steps), 0)[members]
        groups.group_steps[:] = by_slot.reshape(-1, groups.size).max(axis=1) * UP

    def forget(self, rows: Array) -> None:
        self._groups.upper[rows] = ANY_DISTANCE
        self._groups.lower[rows, : ceil(self._next_slot / self._groups.size)] = 0

    def for_others(self) -> Self:
        bounds, groups = copy(self), self._groups
        bounds._groups = groups._replace(
            upper=np.full_like(groups.upper, ANY_DISTANCE),
            lower=groups.lower.copy(),
            group_steps=np.zeros_like(groups.group_steps),
        )
        return bounds

    def assign(
        self, start: int, barred: Array, labels: Array, changed: Array
    ) -> tuple[int, float]:
        points, rounded = self._points, self._rounded
        given = points.rows, points.directions, points.radii, rounded.centers
        bounds = rounded.panels, barred, self._groups
        n_changed, n_visits = assign_by_groups(*given, *bounds, labels, start, changed)
        n_bounds = len(changed) * len(self._groups.group_steps)
        return n_changed, n_bounds / 4 + n_visits * points.cost(self._groups.size)

    def _jump_length(self) -> float:
        """Return a step that leaves a cluster, and sends most rows to its group."""
        upper, lower = (spaced(bounds, _JUMP_SAMPLE) for bounds in self._groups[:2])
        gaps = lower[:, : self._n_sorted] - upper[:, None]
        return float(max(np.median(upper), np.median(gaps)))

    def _regroup(self, is_sorted: bool = True) -> None:
        """Fill the first groups with all the centres, and bound them afresh."""
        groups, rounded = self._groups, self._rounded
        slots = np.arange(len(rounded.centers))
        order = nearby_order(rounded.positions(), groups.size) if is_sorted else slots
        groups.slot_of[order], groups.group_of[order] = slots, slots // groups.size
        members = np.full(len(groups.group_steps) * groups.size, len(slots), np.int32)
        members[slots] = order
        rounded.lay_out(members)
        #: The first free slot of the spare groups.
        self._next_slot = self._n_sorted * groups.size
        self._pack(np.arange(self._next_slot, dtype=np.int64))
        groups.group_steps[:] = 0
        if is_sorted:
            given = rounded.centers, groups.group_of, rounded.panels.scale
            bound_by_balls(self._points, *given, groups.lower)
        else:
            groups.lower[:] = np.inf
            groups.lower[:, : self._n_sorted] = 0

    def _rehouse(self, jumped: Array) -> None:
        """Move these centres to the spare groups, and drop the bounds on those."""
        groups, members = self._groups, self._rounded.panels.members
        left, taken = groups.slot_of[jumped], self._next_slot + np.arange(len(jumped))
        members[left], members[taken] = len(groups.steps), jumped
        groups.slot_of[jumped], groups.group_of[jumped] = taken, taken // groups.size
        self._next_slot += len(jumped)
        first, end = taken[0] // groups.size, ceil(self._next_slot / groups.size)
        self._pack(np.append(left, np.arange(self._next_slot, end * groups.size)))
        groups.lower[:, first:end] = 0

    def _pack(self, slots: Array) -> None:
        rounded = self._rounded
        rounded.pack(slots)
        pack_positions(rounded.centers, rounded.panels, slots, self._groups.positions)
