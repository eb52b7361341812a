"""Centres, rounded like the rows and laid out in panels of `LANES` for the products.

A centre's place in the panels is its slot. Slots without a centre hold padding that is
far from every row.
"""

from typing import NamedTuple

import numpy as np

from skcluster._data.validation import check_reach
from skcluster._euclidean.distances import norms_for, write_norms
from skcluster._euclidean.points import Points, round_rows, words
from skcluster._runtime.compile import as_rows, compiled
from skcluster._runtime.simd import LANES
from skcluster._runtime.types import Array

#: The scaled radius of the padding.
FAR = 1e9


class Panels(NamedTuple):
    """Centres as compiled code takes them."""

    directions: Array  #: (panel, word, lane)
    radii: Array  #: per slot, float32, times `scale`
    squares: Array  #: per slot, float32: the square of `radii`, plus the scaled offset
    members: Array  #: per slot, its centre; the number of centres for padding
    norms: Array  #: per centre, as `distance` takes them
    offsets: Array  #: per centre, what is added to its squared distances; not negative
    origin: Array
    scale: float  #: takes every row and centre into about the unit ball
    unit: float  #: the product of two equal directions
    cosine_error: float


class RoundedCenters:
    """Keeps the `panels` of `centers`, which may move to any means of the rows."""

    panels: Panels

    def __init__(
        self, points: Points, centers: Array, offsets: Array | None = None
    ) -> None:
        self._points, self.centers = points, centers
        self._norms, n_centers = norms_for(points.X, centers), len(centers)
        # The entry after the last centre's is the padding's.
        self._radii, self._offsets = np.zeros(n_centers + 1), np.zeros(n_centers + 1)
        self._directions = points.blank(n_centers + 1)
        self._directions[-1] = 0
        self._round(np.arange(n_centers, dtype=np.int64))
        reach = np.maximum(points.reach, self._radii.max())
        if offsets is not None:
            self._offsets[:-1] = offsets - offsets.min()
            reach = np.maximum(reach, np.sqrt(self._offsets.max()))
        check_reach(reach)
        self._scale = float(1 / reach) if reach else 1.0

    def positions(self) -> Array:
        """Return the centres' rough positions in the unit ball, as float32."""
        lengths = self._radii[:-1, None] * self._scale / self._points.unit
        return self._directions[:-1] * lengths.astype(np.float32)

    def in_order(self) -> Panels:
        """Make and return `panels` in which each centre has the slot of its number."""
        n_centers = len(self.centers)
        slots = np.arange(-(-n_centers // LANES) * LANES, dtype=np.int64)
        self.lay_out(np.minimum(slots, n_centers, dtype=np.int32))
        self.pack(slots)
        return self.panels

    def lay_out(self, members: Array) -> None:
        """Make `panels` with these `members`, for `pack` to fill."""
        template = words(self._directions)
        self.panels = Panels(
            _aligned((len(members) // LANES, template.shape[1], LANES), template.dtype),
            np.empty(len(members), np.float32),
            np.empty(len(members), np.float32),
            members,
            self._norms,
            self._offsets,
            self._points.origin,
            self._scale,
            self._points.unit**2,
            self._points.cosine_error,
        )

    def move_to(self, centers: Array, moved: Array) -> None:
        """Round those of the new `centers` that `moved`, ready for `pack`."""
        self.centers = centers
        self._round(moved)
        if not self._points.is_dense:
            write_norms(as_rows(centers), moved, self._norms)

    def pack(self, slots: Array) -> None:
        """Bring these slots of `panels` up to date with their members."""
        _pack(words(self._directions), self._radii, slots, self.panels)

    def _round(self, which: Array) -> None:
        points, rows = self._points, as_rows(self.centers)
        shared = points.origin, points.unit, self._radii, self._directions
        points.workers.over_rows(
            lambda start, stop: round_rows(rows, which[start:stop], *shared),
            len(which),
            cost=len(which) * points.n_features / 2,
        )


def _aligned(shape: tuple[int, int, int], dtype: np.dtype) -> Array:
    """Return room for 32-bit words, in which no vector straddles cache lines."""
    size = shape[0] * shape[1] * shape[2]
    room = np.empty(size + LANES, dtype)
    skip = -room.__array_interface__["data"][0] // room.itemsize % LANES
    return room[skip : skip + size].reshape(shape)


@compiled
def _pack(directions: Array, radii: Array, slots: Array, panels: Panels) -> None:
    """Write the directions, radii and squares of `panels` in `slots`."""
    packed, scale = panels.directions, panels.scale
    for at in range(np.uint64(len(slots))):
        slot = np.uint32(slots[at])
        c = np.uint32(panels.members[slot])
        radius = radii[c] * scale if c < len(radii) - 1 else FAR
        panels.radii[slot] = radius
        panels.squares[slot] = radius * radius + panels.offsets[c] * scale * scale
        panel, lane = slot // np.uint32(LANES), slot % np.uint32(LANES)
        for word in range(directions.shape[1]):
            packed[panel, word, lane] = directions[c, word]
