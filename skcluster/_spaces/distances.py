"""Squared Euclidean distances from rows to centres: exact ones and quick estimates."""

from typing import NamedTuple

import numpy as np

from skcluster._compile import Rows, as_rows, by_layout, compiled, entry, span
from skcluster._parallel import Workers
from skcluster._rows import origin_of, squared_norms
from skcluster._typing import Array, Matrix
from skcluster._validation import dense

#: Rows per matrix product: enough for BLAS, few enough to stay in the cache.
BLOCK = 256
#: Centres are padded to a multiple of this, for loops that take several at once.
LANES = 4
#: Estimates under this share of their terms have lost digits, and are redone exactly.
_CANCELLED = {np.dtype(np.float32): 1e-2, np.dtype(np.float64): 1e-4}
#: Squared lengths outside this range leave float64 no room to be added and scaled.
_SMALLEST, _LARGEST = 1e-280, 1e290


class Probe(NamedTuple):
    """Centres made ready for `products`."""

    origin: Array
    scale: float  #: takes every row and centre into the unit ball, so none overflows
    scaled: Array  #: -2 * scale * (centre - origin); transposed for sparse rows
    lengths: Array  #: squared lengths of scale * (centre - origin); inf for padding


class Points:
    """Rows, with an origin among them, so that a common offset costs no digits."""

    def __init__(
        self, X: Matrix, workers: Workers, origin: Array | None = None
    ) -> None:
        self.X, self.rows, self.workers = X, as_rows(X), workers
        self.n_rows, self.n_features = X.shape
        self.is_dense = isinstance(X, np.ndarray)
        #: Stored entries in the average row.
        self.width = X.size / self.n_rows
        self.origin = origin_of(X) if origin is None else origin
        #: Squared distances to the origin.
        self.lengths = self.to_own(self.origin[None], np.zeros(self.n_rows, np.int32))
        self.longest = self.lengths.max()

    def cost(self, n_centers: int) -> float:
        """Return the rough time to compare one row with the centres, in nanoseconds."""
        per_product = 0.015 if self.is_dense else 0.08
        return 10 + self.width / 4 + n_centers * (0.06 + per_product * self.width)

    def take(self, rows: Array) -> Array:
        """Return `rows` in the form of centres."""
        return dense(self.X[rows]).astype(np.float64, copy=False)

    def to_own(self, centers: Array, labels: Array) -> Array:
        """Return each row's exact squared distance to the centre that it names."""
        out, norms = np.empty(self.n_rows), squared_norms(centers)
        self.workers.over_rows(
            lambda *rows: _to_own(self.rows, *rows, centers, norms, labels, out),
            self.n_rows,
            cost=self.n_rows * (2 + self.width / 5),
        )
        return out

    def to_all(self, centers: Array, dtype: np.dtype, *, root: bool) -> Array:
        """Return the (n, k) squared distances, or with `root` the distances."""
        out = np.empty((self.n_rows, len(centers)), dtype=dtype)
        probe, norms = self.probe(centers, dtype), squared_norms(centers)
        fill_probe(centers, probe, self.is_dense)
        shared = self.lengths, centers, norms, probe, _CANCELLED[dtype], root, out
        # BLAS rounds by a row's place in its block, so tasks hold whole blocks.
        self.workers.over_rows(
            lambda *blocks: _to_all(self.rows, *blocks, *shared),
            -(-self.n_rows // BLOCK),
            cost=self.n_rows * self.cost(len(centers)) + out.size,
        )
        return out

    def probe(self, centers: Array, dtype: np.dtype) -> Probe:
        """Return an unfilled `Probe` that suits `centers` and any means of the rows."""
        reach = np.maximum(self.longest, squared_norms(centers - self.origin).max())
        if not (reach < _LARGEST) or 0 < reach < _SMALLEST:
            raise ValueError(
                "The squares of the values in X or the centres overflow or underflow "
                "float64. Rescale the data, for example with MaxAbsScaler."
            )
        shape = -(-len(centers) // LANES) * LANES, self.n_features
        return Probe(
            self.origin,
            float(reach**-0.5) if reach else 1.0,
            np.zeros(shape if self.is_dense else shape[::-1], dtype=dtype),
            np.full(shape[0], np.inf, dtype=dtype),
        )


def _dense_distance(rows: Rows, i: int, centers: Array, norms: Array, c: int) -> float:
    total = 0.0
    for j in range(rows.shape[1]):
        difference = rows[i, j] - centers[c, j]
        total += difference * difference
    return total


def _sparse_distance(rows: Rows, i: int, centers: Array, norms: Array, c: int) -> float:
    total = covered = 0.0
    first, end = span(rows, i)
    for position in range(first, end):
        j, value = entry(rows, i, position)
        total += (value - centers[c, j]) ** 2
        covered += centers[c, j] ** 2
    rest = norms[c] - covered
    return total + rest if rest > 1e-15 * covered else total


#: `distance(rows, i, centers, norms, c)`: the squared distance that defines the labels.
distance = by_layout(_dense_distance, _sparse_distance)


def _dense_products(rows: Rows, picked: Array, count: int, probe: Probe) -> Array:
    origin, scale, scaled = probe.origin, probe.scale, probe.scaled
    block = np.empty((count, rows.shape[1]), scaled.dtype)
    for slot in range(count):
        i = np.uint64(picked[slot])
        for j in range(rows.shape[1]):
            block[slot, j] = (rows[i, j] - origin[j]) * scale
    return np.dot(scaled, block.T)


def _sparse_products(rows: Rows, picked: Array, count: int, probe: Probe) -> Array:
    scale, scaled = probe.scale, probe.scaled
    out = np.empty((scaled.shape[1], count), scaled.dtype)
    sums = np.empty(scaled.shape[1], scaled.dtype)
    for slot in range(count):
        for c in range(len(sums)):
            sums[c] = 0
        first, end = span(rows, picked[slot])
        for position in range(first, end):
            j, value = entry(rows, 0, position)
            factor = scaled.dtype.type(value * scale)
            for c in range(len(sums)):
                sums[c] += factor * scaled[j, c]
        for c in range(len(sums)):
            out[c, slot] = sums[c]
    return out


#: `products(rows, picked, count, probe)`: -2 x.c in the probe's frame and precision,
#: with a row for each centre and a column for each of the first `count` picked rows.
products = by_layout(_dense_products, _sparse_products)


@compiled
def fill_probe(centers: Array, probe: Probe, is_dense: bool) -> None:
    """Write `centers` into `probe`."""
    origin, scale, scaled = probe.origin, probe.scale, probe.scaled
    for c in range(len(centers)):
        length = 0.0
        for j in range(len(origin)):
            value = (centers[c, j] - origin[j]) * scale
            length += value * value
            if is_dense:
                scaled[c, j] = -2 * value
            else:
                scaled[j, c] = -2 * value
        probe.lengths[c] = length


@compiled
def _to_own(
    rows: Rows,
    start: int,
    stop: int,
    centers: Array,
    norms: Array,
    labels: Array,
    out: Array,
) -> None:
    for i in range(np.uint64(start), np.uint64(stop)):
        out[i] = distance(rows, i, centers, norms, np.uint64(labels[i]))


@compiled
def _to_all(
    rows: Rows,
    first_block: int,
    end_block: int,
    lengths: Array,
    centers: Array,
    norms: Array,
    probe: Probe,
    cancelled: float,
    root: bool,
    out: Array,
) -> None:
    picked = np.empty(BLOCK, np.int64)
    unscale = 1 / probe.scale**2
    for start in range(first_block * BLOCK, end_block * BLOCK, BLOCK):
        count = min(BLOCK, len(out) - start)
        for slot in range(count):
            picked[slot] = start + slot
        cross = products(rows, picked, count, probe)
        for slot in range(count):
            i = np.uint64(start + slot)
            for c in range(len(centers)):
                terms = lengths[i] + probe.lengths[c] * unscale
                value = terms + cross[c, slot] * unscale
                if value < cancelled * terms + 1e-30 * unscale:
                    value = distance(rows, i, centers, norms, np.uint64(c))
                out[i, c] = np.sqrt(value) if root else value
