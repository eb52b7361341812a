"""Labelled sets of shapes, and two ways to keep some of them out of any tuning.

`by_role` leaves out whole families. `labelled_sets` splits each family in two: public
sets alternate between the halves in the order of their paths, and generated sets take
even seeds for the tuning half and odd seeds for the held-out half.
"""

import numpy as np
from scipy.spatial import KDTree
from sklearn.datasets import make_moons
from sklearn.preprocessing import scale

from skcluster.datasets import make_smiley

HALVES = ("tuning", "held-out")
# Larger public sets are sampled down to this, which keeps the searches to minutes.
MAX_ROWS = 2000


def stack(parts, rng):
    """Return the parts' rows, shuffled, and the part that each came from."""
    y = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    order = rng.permutation(len(y))
    return np.vstack(parts)[order], y[order]


def polar(radius, angle):
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def mixture(rng):
    """Draw 3 to 9 round Gaussians of unequal size and spread in 2 to 20 features.

    The closest pair of centres is 5 to 8 of its wider member's deviations apart.
    """
    k, n_features = rng.integers(3, 10), rng.integers(2, 21)
    spreads = rng.uniform(0.5, 1.5, k)
    centers = rng.uniform(size=(k, n_features))
    gaps = np.linalg.norm(centers[:, None] - centers, axis=2)
    gaps /= np.maximum.outer(spreads, spreads)
    centers *= rng.uniform(5, 8) / gaps[np.triu_indices(k, 1)].min()
    sizes = rng.integers(30, 151, k)
    parts = [
        rng.normal(center, spread, (size, n_features))
        for center, spread, size in zip(centers, spreads, sizes, strict=True)
    ]
    return stack(parts, rng)


def sheared(rng):
    parts = [
        rng.normal(size=(rng.integers(80, 250), 2)) * [rng.uniform(2, 4), 0.5]
        + [rng.uniform(-4, 4), 3.5 * row]
        for row in range(rng.integers(3, 6))
    ]
    X, y = stack(parts, rng)
    return X @ np.linalg.qr(rng.normal(size=(2, 2)))[0], y


def rings(rng):
    noise, parts = rng.uniform(0.05, 0.14), []
    for radius in range(1, rng.integers(3, 6)):
        size = rng.integers(150, 350)
        parts.append(polar(rng.normal(radius, noise, size), rng.uniform(0, 6.28, size)))
    return stack(parts, rng)


def spirals(rng):
    k, size, noise = rng.integers(2, 5), rng.integers(120, 350), rng.uniform(0.03, 0.15)
    parts = []
    for arm in range(k):
        turn = np.sqrt(rng.uniform(4, 64, size))
        points = polar(turn, turn + 2 * np.pi * arm / k)
        parts.append(rng.normal(points, noise))
    return stack(parts, rng)


def bands(rng):
    noise, parts = rng.uniform(0.1, 0.19), []
    for row in range(rng.integers(2, 5)):
        x = rng.uniform(0, 8, rng.integers(200, 400))
        parts.append(np.column_stack([x, rng.normal(row + 0.5 * np.sin(x), noise)]))
    return stack(parts, rng)


def moons(rng):
    sizes = tuple(int(size) for size in rng.integers(100, 400, 2))
    return make_moons(sizes, noise=rng.uniform(0.05, 0.12), random_state=seed_of(rng))


def smiley(rng):
    size, noise = int(rng.integers(300, 1200)), rng.uniform(0.02, 0.06)
    return make_smiley(size, noise=noise, random_state=seed_of(rng))


def scattered(rng, draw, count, gap):
    """Draw `count` parts, and move each from afar until it is `gap` from the rest."""
    parts = [draw()]
    while len(parts) < count:
        part, placed = draw(), KDTree(np.vstack(parts))
        step = polar(gap / 4, rng.uniform(0, 2 * np.pi))
        part += 8 * np.ptp(np.vstack([placed.data, part])) * step / gap
        while placed.query(part - step)[0].min() > gap and part.mean(0) @ step[0] > 0:
            part -= step
        parts.append(part)
    return stack(parts, rng)


def turned(points, rng):
    return points @ np.linalg.qr(rng.normal(size=(2, 2)))[0]


def unequal(rng):
    """Draw round Gaussians in a chain, whose sizes and spreads differ severalfold."""
    center, last, parts = np.zeros((1, 2)), 0, []
    for _ in range(rng.integers(3, 7)):
        spread = rng.uniform(0.3, 1.5)
        center = center + polar(rng.uniform(2.2, 3) * (spread + last), rng.normal())
        parts.append(rng.normal(center, spread, (int(30 * 12 ** rng.random()), 2)))
        last = spread
    return stack(parts, rng)


def slabs(rng):
    """Draw uniform rectangles of unequal width and density, with narrow gaps."""
    left, parts = 0, []
    for _ in range(rng.integers(2, 6)):
        width = rng.uniform(0.5, 3)
        size = int(width * rng.uniform(80, 250))
        parts.append(rng.uniform([left, 0], [left + width, 5], (size, 2)))
        left += width + rng.uniform(0.25, 0.5)
    return stack(parts, rng)


def strokes(rng):
    """Draw thin random curves of unequal length that nearly touch."""

    def draw():
        size = rng.integers(60, 350)
        heading = rng.uniform(0, 6.28) + np.cumsum(rng.normal(0, 0.04, size))
        path = np.cumsum(polar(rng.exponential(0.03, size), heading), axis=0)
        return rng.normal(path - path.mean(axis=0), 0.02)

    return scattered(rng, draw, rng.integers(3, 8), gap=0.25)


def littered(rng):
    """Draw rings, bands or moons, and a tenth as many rows of uniform noise."""
    X, y = (rings, bands, moons)[rng.integers(3)](rng)
    noise = rng.uniform(X.min(axis=0) - 1, X.max(axis=0) + 1, (len(y) // 10, 2))
    return np.vstack([X, noise]), np.r_[y, np.full(len(noise), -1)]


def haloes(rng):
    """Draw dense cores, each inside a sparse ring."""
    parts = []
    for place in range(rng.integers(1, 4)):
        size, center = rng.integers(120, 300), [11 * place, 0]
        ring = polar(rng.normal(3.5, 0.4, size), rng.uniform(0, 6.28, size))
        parts += [rng.normal(center, 0.5, (rng.integers(60, 400), 2)), ring + center]
    return stack(parts, rng)


def zigzags(rng):
    noise, parts = rng.uniform(0.05, 0.16), []
    for row in range(rng.integers(2, 5)):
        x = rng.uniform(0, 6, rng.integers(100, 300))
        parts.append(rng.normal(np.c_[x, 1.3 * row + abs(x % 2 - 1)], noise))
    return stack(parts, rng)


def helices(rng):
    k, noise, parts = rng.integers(2, 4), rng.uniform(0.08, 0.2), []
    for arm in range(k):
        turn = rng.uniform(0, 12, rng.integers(200, 500))
        points = np.c_[polar(1, turn + 2 * np.pi * arm / k), 0.7 * turn]
        parts.append(rng.normal(points, noise))
    return stack(parts, rng)


def rays(rng):
    """Draw the arms of a star, which thin out toward their tips."""
    k, parts = rng.integers(3, 8), []
    for arm in range(k):
        reach = 0.5 + rng.gamma(2, 0.8, rng.integers(60, 250))
        parts.append(rng.normal(polar(reach, 2 * np.pi * arm / k), 0.12))
    return stack(parts, rng)


def tailed(rng):
    """Draw blobs with heavy tails on a grid."""
    places = rng.choice(9, rng.integers(3, 8), replace=False)
    parts = [
        rng.standard_t(3, (rng.integers(50, 300), 2)) + 7 * np.array(divmod(place, 3))
        for place in places
    ]
    return stack(parts, rng)


def ellipses(rng):
    """Draw long Gaussians at any angle, whose fringes touch."""

    def draw():
        spreads = rng.uniform(1, 3), rng.uniform(0.2, 0.7)
        return turned(rng.normal(0, spreads, (rng.integers(60, 300), 2)), rng)

    return scattered(rng, draw, rng.integers(3, 7), gap=0.3)


def seed_of(rng):
    return int(rng.integers(2**31))


CLASSIC = mixture, sheared, rings, spirals, bands, moons, smiley


def generated(family, half, count):
    """Yield `count` sets of one family as (name, X, y)."""
    for seed in range(HALVES.index(half), 2 * count, 2):
        yield f"{family.__name__}-{seed}", *family(np.random.default_rng(seed))


def public(folder):
    """Return the sets under `folder` as (name, X, y)."""
    paths = sorted(folder.glob("shapes/*/*.npz"))
    if not paths:
        raise SystemExit(f"No sets under {folder / 'shapes'}: set SKCLUSTER_DATA.")
    sets = []
    for path in paths:
        with np.load(path) as stored:
            X, y = stored["X"].astype(float), stored["y"].astype(int)
        if len(y) > MAX_ROWS:
            rows = np.random.default_rng(0).choice(len(y), MAX_ROWS, replace=False)
            X, y = X[rows], y[rows]
        sets.append((path.stem, scale(X) if path.parent.name == "uci" else X, y))
    return sets


def labelled_sets(folder, half):
    """Yield one half of the public sets, then three sets of each of seven families."""
    yield from public(folder)[HALVES.index(half) :: 2]
    for family in CLASSIC:
        yield from generated(family, half, 3)


def by_role(folder):
    """Return lists of sets, by their part in the tuning of the neighbour kernel."""

    def drawn(families, half, count):
        return [each for family in families for each in generated(family, half, count)]

    tuned = drawn(CLASSIC, "tuning", 3)
    tuned += drawn((unequal, slabs, strokes, littered), "tuning", 5)
    left_out = haloes, zigzags, helices, rays, tailed, ellipses
    return {
        "Tuned on: the public sets": public(folder),
        "Tuned on: 11 families": tuned,
        "Left out: 6 families": drawn(left_out, "held-out", 10),
    }
