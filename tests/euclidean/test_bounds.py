"""The bounds of docs/bounds.md hold on inputs that are built to strain them."""

import numpy as np
import pytest
from oracles import squared_distances
from scipy import sparse

from skcluster._euclidean import bounds
from skcluster._euclidean.differences import (
    blank_positions,
    pack_positions,
    place_row,
    write_sharp_bounds,
)
from skcluster._euclidean.panels import RoundedCenters
from skcluster._euclidean.points import Points
from skcluster._runtime.compile import compiled
from skcluster._runtime.simd import LANES, store
from skcluster._runtime.workers import Workers


@compiled
def all_bounds(rows, directions, radii, panels, positions, lower, sharp, ranked):
    """Write every bound for the first `LANES` rows, and return their leaders."""
    batch, zero, size = bounds.new_batch(lower.shape[1]), np.int64(0), np.int64(LANES)
    row = np.empty(positions.shape[1], np.float32)
    for lane in range(LANES - 1, -1, -1):
        batch.rows[0] = batch.rows[lane] = lane
        batch.radii[0] = batch.radii[lane] = radii[lane] * panels.scale
        place_row(rows, lane, panels, row)
        write_sharp_bounds(directions, row, panels, positions, zero, batch)
        for slot in range(lower.shape[1]):
            sharp[lane, slot] = batch.lower[0, slot]
    bounds.write_lower_bounds(directions, panels, zero, batch, size)
    for lane, slot in np.ndindex(lower.shape):
        lower[lane, slot] = batch.lower[lane, slot]
    below, above, others = bounds.rank_lanes(panels, zero, batch, size)
    store(ranked, 0, below)
    store(ranked, LANES, above)
    store(ranked, 2 * LANES, others)
    return batch.leaders


def rounded_one_way(rng, n_features, unit):
    """Return directions whose entries all lie just either side of a half."""
    entries = np.floor(unit / np.sqrt(n_features)) - 1 + rng.choice([0.499, 0.501], 60)
    X = np.repeat(entries[:, None], n_features, axis=1)
    X[:, 0] = np.sqrt(unit**2 - (X[:, 1:] ** 2).sum(axis=1))
    return X * rng.choice([-1, 1], (60, 1)) * rng.uniform(1, 1.01, (60, 1))


def far_crowd(rng, n_features, unit):
    return 1e4 + rng.normal(size=(60, n_features)) * np.geomspace(1e-9, 1, 60)[:, None]


def every_size(rng, n_features, unit):
    return rng.normal(size=(60, n_features)) * 10.0 ** rng.integers(-30, 1, (60, 1))


def repeats(rng, n_features, unit):
    return rng.normal(size=(4, n_features))[rng.integers(4, size=60)]


@pytest.mark.parametrize("make", [rounded_one_way, far_crowd, every_size, repeats])
@pytest.mark.parametrize(
    ("form", "n_features"),
    [(np.asarray, 2), (np.asarray, 300), (np.asarray, 3201), (sparse.csr_array, 300)],
)
def test_bounds_enclose_the_distances(make, form, n_features):
    rng = np.random.default_rng(0)
    for scale, has_offsets in [(1, False), (1e-90, False), (1e100, True)]:
        unit = Points(form(np.ones((LANES, n_features))), Workers()).unit
        X, centers = np.split(scale * make(rng, n_features, unit), [LANES])
        exact = squared_distances(X, centers)
        offsets = has_offsets * exact[0] - has_offsets * exact[0].min()
        points = Points(form(X), Workers(), origin=np.zeros(n_features))
        panels = RoundedCenters(points, centers, offsets).in_order()
        slots = np.arange(len(panels.members), dtype=np.int64)
        positions = blank_positions(points, len(slots))
        pack_positions(centers, panels, slots, positions)
        lower, sharp = np.empty((2, LANES, len(slots)))
        below, above, others = ranked = np.empty((3, LANES), np.float32)
        given = points.rows, points.directions, points.radii, panels, positions
        leaders = np.arange(LANES), all_bounds(*given, lower, sharp, ranked)

        exact = (exact + offsets) * panels.scale**2
        lower, sharp = lower[:, : len(centers)], sharp[:, : len(centers)]
        assert (lower <= exact).all()
        assert (sharp <= exact).all()
        assert (below <= exact[leaders]).all()
        assert (exact[leaders] <= above).all()
        # They are of use, too: the errors are those of the rounding.
        assert (exact - lower <= 4 * points.cosine_error + 1e-5).all()
        if points.is_dense:
            assert (np.sqrt(sharp) >= 0.999 * np.sqrt(exact) - 1e-6).all()
        exact[leaders] = np.inf
        assert (others <= exact.min(axis=1)).all()
