"""The labelled sets behind `shapes.py`, split into a tuning and a held-out half.

Public sets alternate between the halves in the order of their paths. Generated sets
take even seeds for the tuning half and odd seeds for the held-out half.
"""

import numpy as np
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


def seed_of(rng):
    return int(rng.integers(2**31))


def generated(family, half, count):
    """Yield `count` sets of one family as (name, X, y)."""
    for seed in range(HALVES.index(half), 2 * count, 2):
        yield f"{family.__name__}-{seed}", *family(np.random.default_rng(seed))


def public(folder, half):
    """Yield one half of the sets under `folder` as (name, X, y)."""
    paths = sorted(folder.glob("shapes/*/*.npz"))
    if not paths:
        raise SystemExit(f"No sets under {folder / 'shapes'}: set SKCLUSTER_DATA.")
    for path in paths[HALVES.index(half) :: 2]:
        with np.load(path) as stored:
            X, y = stored["X"].astype(float), stored["y"].astype(int)
        if len(y) > MAX_ROWS:
            rows = np.random.default_rng(0).choice(len(y), MAX_ROWS, replace=False)
            X, y = X[rows], y[rows]
        yield path.stem, scale(X) if path.parent.name == "uci" else X, y


def labelled_sets(folder, half):
    """Yield one half of the public sets, then three sets of each generated family."""
    yield from public(folder, half)
    for family in (mixture, sheared, rings, spirals, bands, moons, smiley):
        yield from generated(family, half, 3)
