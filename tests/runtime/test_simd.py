"""Each vector operation does what NumPy does, lane by lane."""

import numba
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from skcluster._runtime import simd
from skcluster._runtime.simd import LANES, load, store


@numba.njit
def on_floats(a, b, out, bits):
    x, y = load(a, 1), load(b, 1)  # not aligned
    store(out, 0, x + y)
    store(out, LANES, x - 0.5)
    store(out, 2 * LANES, x * y)
    store(out, 3 * LANES, simd.minimum(x, y))
    store(out, 4 * LANES, simd.maximum(x, y))
    store(out, 5 * LANES, simd.root(x))
    store(out, 6 * LANES, simd.same_bits(simd.same_bits(x)))
    store(out, 7 * LANES, simd.add_product(simd.zeros_for(a) + 1, x, 3))
    store(bits, 0, simd.same_bits(x))
    simd.prefetch(a, 10**12)
    return simd.at_most(x, y), simd.lowest_bit(simd.at_most(y, x))


@numba.njit
def on_integers(a, b, out, floats):
    x, y = load(a, 0), load(b, 0)
    store(out, 0, x & ~15 | simd.count_from(0))
    store(out, LANES, simd.minimum(x, y))
    store(out, 2 * LANES, simd.maximum(x, y))
    store(out, 3 * LANES, simd.evens(x, y))
    store(out, 4 * LANES, simd.odds(x, y))
    store(out, 5 * LANES, simd.add_product(simd.count_from(-7), x, y))
    store(out, 6 * LANES, simd.add_product(simd.zeros_for(a), x, b[0]))
    store(floats, 0, simd.as_floats(x))


def test_floats_that_differ_in_their_last_bit():
    a = np.float32([9, 0, 1e-45, 1e-38, 1e18, *np.geomspace(1e-3, 7, LANES - 4)])
    b = np.nextafter(a, np.resize(np.float32([0, np.inf, -np.inf]), len(a)))
    b[5::4] = a[5::4]
    out, bits = np.empty((8, LANES), np.float32), np.empty(LANES, np.int32)
    mask, first = on_floats(a, b, out, bits)
    x, y = a[1:], b[1:]
    exact = [x + y, x - 0.5, x * y, np.minimum(x, y), np.maximum(x, y), np.sqrt(x), x]
    assert_array_equal(out[:7], exact)
    assert_allclose(out[7], 1 + 3 * x, rtol=2**-23)
    assert_array_equal(bits, x.view(np.int32))
    assert mask == (x <= y) @ 2 ** np.arange(LANES)
    assert first == np.argmax(y <= x) == 1


def test_integers_and_pairs_at_the_ends_of_their_range():
    ends = np.int16([-32767, -32000, -1, 0, 1, 32000, 32767])
    a, b = np.random.default_rng(0).choice(ends, (2, LANES, 2))
    x, y = a.view(np.int32).ravel(), b.view(np.int32).ravel()
    out, floats = np.empty((7, LANES), np.int32), np.empty(LANES, np.float32)
    on_integers(x, y, out, floats)
    lanes, both, wide = np.arange(LANES), np.r_[x, y], a.astype(np.int64)
    expected = [x & ~15 | lanes, np.minimum(x, y), np.maximum(x, y), both[::2]]
    expected += [both[1::2], lanes - 7 + (wide * b).sum(axis=1), wide @ b[0]]
    assert_array_equal(out, expected)
    assert_array_equal(floats, x.astype(np.float32))
