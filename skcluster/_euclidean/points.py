"""Rows and centres in a rounded form that gives quick lower bounds on distances.

Each is a radius and a direction from an origin among the rows, so a common offset costs
no digits and no scale overflows. Directions are rounded to float32, or to int16, of
which a processor multiplies twice as many at once.
"""

from typing import NamedTuple

import numpy as np

from skcluster._data.origin import origin_of
from skcluster._data.validation import check_reach, dense
from skcluster._runtime.compile import (
    Rows,
    as_rows,
    by_layout,
    compiled,
    entry,
    inner,
    slot,
    span,
)
from skcluster._runtime.simd import (
    LANES,
    add_product,
    as_floats,
    load,
    maximum,
    prefetch,
    store,
    zeros_for,
)
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers

#: The length of a direction once it is rounded to whole numbers.
_UNIT = {np.int16: 32_000.0, np.float32: 2.0**24}
#: int16 is quicker, leaves more close calls, and is compiled apart. It pays from this
#: many features and this many values.
_SHORT_FROM = 24, 50_000
#: Nanoseconds to multiply one value by a panel of centres.
_PRODUCT_COST, _SPARSE_PRODUCT_COST = {np.int16: 0.125, np.float32: 0.25}, 1.5
#: Rows with more features than this are taken to be mostly zeros.
_TYPICAL_WIDTH = 1024
#: Float32's error in a floor, over the two squared radii; and its underflow.
ROUNDING, UNDERFLOW = 1e-6, 1e-34
#: The radius of the centres that fill up the last panel: far from every row.
_PADDING = 1e9


class Points:
    """Rows, as given and as `floors` takes them."""

    def __init__(
        self, X: Matrix, workers: Workers, origin: Array | None = None
    ) -> None:
        self.X, self.rows, self.workers = X, as_rows(X), workers
        self.n_rows, self.n_features = X.shape
        self.is_dense = isinstance(X, np.ndarray)
        #: Stored entries in the average row.
        self.width = X.size / self.n_rows
        self.origin = origin_of(X) * self.is_dense if origin is None else origin
        least_features, least_values = _SHORT_FROM
        is_large = self.n_features >= least_features and X.size >= least_values
        self.kind = np.int16 if self.is_dense and is_large else np.float32
        self.radii = np.empty(self.n_rows)
        out = self.blank(self.n_rows) if self.is_dense else np.empty(X.nnz, self.kind)
        shared = self.origin, _UNIT[self.kind], self.radii, out
        workers.over_rows(
            lambda *rows: _round(self.rows, *rows, *shared),
            self.n_rows,
            cost=5 * self.n_rows + X.size / 2,
        )
        self.reach = self.radii.max()
        self.directions = _words(out) if self.is_dense else (out, *self.rows[1:])
        n_terms = self.n_features if self.is_dense else np.diff(X.indptr).max()
        #: The most that rounding can change a cosine.
        self.slack = 1.5 * n_terms**0.5 / _UNIT[self.kind] + (n_terms + 4) * 2.0**-24

    def cost(self, n_centers: int) -> float:
        """Return the rough time to compare one row with the centres, in nanoseconds."""
        per_product = (
            _PRODUCT_COST[self.kind] if self.is_dense else _SPARSE_PRODUCT_COST
        )
        return _row_cost(n_centers, per_product * self.width)

    def nominal_cost(self, n_centers: int) -> float:
        """Return `cost` from the shape alone: the same however the rows are stored."""
        kind = np.int16 if self.n_features >= _SHORT_FROM[0] else np.float32
        width = min(self.n_features, _TYPICAL_WIDTH)
        return _row_cost(n_centers, _PRODUCT_COST[kind] * width)

    def take(self, rows: Array) -> Array:
        """Return `rows` in the form of centres."""
        return dense(self.X[rows]).astype(np.float64, copy=False)

    def blank(self, n_rows: int) -> Array:
        """Return room for dense directions, each a whole number of 32-bit words."""
        odd = self.n_features % 2 if self.kind is np.int16 else 0
        room = np.empty((n_rows, self.n_features + odd), dtype=self.kind)
        room[:, self.n_features :] = 0
        return room


class Probe(NamedTuple):
    """Centres as `floors` takes them."""

    panels: Array  #: (panel, word, lane): the directions of `LANES` centres together
    radii: Array  #: float32, times `scale`
    scale: float  #: takes every row and centre into the unit ball
    unit: float  #: the product of two equal directions
    slack: float


class Prober:
    """Keeps a `Probe` of `centers`, and later of any means of the rows."""

    def __init__(self, points: Points, centers: Array) -> None:
        size, unit = -(-len(centers) // LANES) * LANES, _UNIT[points.kind]
        self._radii, directions = np.empty(len(centers)), points.blank(size)
        directions[len(centers) :] = 0
        self._shared = 0, len(centers), points.origin, unit, self._radii, directions
        self._by_lane = _words(directions).reshape(size // LANES, LANES, -1)
        _round(as_rows(centers), *self._shared)
        reach = np.maximum(points.reach, self._radii.max())
        check_reach(reach)
        self.probe = Probe(
            _aligned(self._by_lane.swapaxes(1, 2)),
            np.full(size, _PADDING, dtype=np.float32),
            float(1 / reach) if reach else 1.0,
            unit**2,
            float(points.slack),
        )
        self._publish()

    def move_to(self, centers: Array) -> None:
        """Bring `probe` up to date."""
        _round(as_rows(centers), *self._shared)
        self._publish()

    def _publish(self) -> None:
        self.probe.panels[:] = self._by_lane.swapaxes(1, 2)
        self.probe.radii[: len(self._radii)] = self._radii * self.probe.scale


def _row_cost(n_centers: int, per_panel: float) -> float:
    return 5 + -(-n_centers // LANES) * (1 + per_panel)


def _words(directions: Array) -> Array:
    return directions.view(np.int32) if directions.dtype == np.int16 else directions


def _aligned(like: Array) -> Array:
    """Return room for words such as `like`, where no vector straddles cache lines."""
    room = np.empty(like.size + LANES, dtype=like.dtype)
    skip = -room.__array_interface__["data"][0] // room.itemsize % LANES
    return room[skip : skip + like.size].reshape(like.shape)


@compiled
def _round(
    rows: Rows,
    start: int,
    stop: int,
    origin: Array,
    unit: float,
    radii: Array,
    out: Array,
) -> None:
    """Write `radii`, and the directions to `out`."""
    for i in range(np.uint64(start), np.uint64(stop)):
        first, end = span(rows, i)
        squares = size = 0.0
        for position in range(first, end):
            j, value = entry(rows, i, position)
            squares += (value - origin[j]) * (value - origin[j])
            size += abs(value - origin[j])
        radii[i] = radius = np.sqrt(squares) if squares > 1e-300 else size
        factor = unit / radius if radius > 1e-300 else 0.0
        for position in range(first, end):
            j, value = entry(rows, i, position)
            out[slot(rows, i, position)] = np.rint((value - origin[j]) * factor)


def _dense_products(directions: Rows, picked: Array, panels: Array, out: Array) -> None:
    n_panels, n_words, width = panels.shape[0], panels.shape[1], out.shape[1]
    for panel in range(n_panels):
        for first in range(0, LANES, 8):
            # Eight rows by one panel: the sums stay in registers.
            i0, i1, i2 = picked[first], picked[first + 1], picked[first + 2]
            i3, i4, i5 = picked[first + 3], picked[first + 4], picked[first + 5]
            i6, i7 = picked[first + 6], picked[first + 7]
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zeros_for(panels)
            for j in range(n_words):
                centers = load(panels, (panel * n_words + j) * LANES)
                s0 = add_product(s0, centers, directions[i0, j])
                s1 = add_product(s1, centers, directions[i1, j])
                s2 = add_product(s2, centers, directions[i2, j])
                s3 = add_product(s3, centers, directions[i3, j])
                s4 = add_product(s4, centers, directions[i4, j])
                s5 = add_product(s5, centers, directions[i5, j])
                s6 = add_product(s6, centers, directions[i6, j])
                s7 = add_product(s7, centers, directions[i7, j])
            at = first * width + panel * LANES
            store(out, at, as_floats(s0))
            store(out, at + width, as_floats(s1))
            store(out, at + 2 * width, as_floats(s2))
            store(out, at + 3 * width, as_floats(s3))
            store(out, at + 4 * width, as_floats(s4))
            store(out, at + 5 * width, as_floats(s5))
            store(out, at + 6 * width, as_floats(s6))
            store(out, at + 7 * width, as_floats(s7))


def _sparse_products(
    directions: Rows, picked: Array, panels: Array, out: Array
) -> None:
    n_panels, n_words, width = panels.shape[0], panels.shape[1], out.shape[1]
    for panel in range(n_panels):
        for row in range(LANES):
            total = zeros_for(panels)
            first, end = span(directions, picked[row])
            for position in range(first, end):
                j = directions[1][position]
                centers = load(panels, (panel * n_words + j) * LANES)
                total = add_product(total, centers, directions[0][position])
            store(out, row * width + panel * LANES, total)


_products = by_layout(_dense_products, _sparse_products)


@inner
def floors(
    directions: Rows, picked: Array, radii: Array, probe: Probe, out: Array
) -> None:
    """Write lower bounds on squared distances, in the probe's units, to `out`.

    It has a column for each centre, and a row for each of the `LANES` rows `picked`,
    whose scaled radii are `radii[0]`. `excess` is the most that a bound can be too low.
    """
    _products(directions, picked, probe.panels, out)
    width = out.shape[1]
    for first in range(0, width, LANES):
        center_radii = load(probe.radii, first)
        lengths = center_radii * center_radii * (1 - ROUNDING) - UNDERFLOW
        factors = center_radii * (-2 / probe.unit)
        for row in range(LANES):
            at, radius = row * width + first, radii[0, row]
            cross = (load(out, at) + probe.slack * probe.unit) * factors
            bound = add_product(
                lengths, cross + radius * np.float32(1 - ROUNDING), radius
            )
            store(out, at, maximum(bound, 0))


@inner
def excess(radii: Array, center_radii: Array, probe: Probe) -> Array:
    """Return how far above its floor a squared distance can be, given two vectors."""
    lengths = radii * radii + center_radii * center_radii
    return (
        lengths * (2 * ROUNDING)
        + radii * center_radii * (4 * probe.slack)
        + 2 * UNDERFLOW
    )


def _fetch_dense(rows: Rows, i: int) -> None:
    # The processor follows a long row by itself, once it has the start.
    prefetch(rows, np.int64(i) * rows.shape[1])
    prefetch(rows, np.int64(i) * rows.shape[1] + 15)


#: `fetch(rows, i)`: start to bring row `i` into the cache.
fetch = by_layout(_fetch_dense, lambda rows, i: None)
