"""Random draws of rows. Rounding errors in the chances almost never change one."""

import numpy as np

from skcluster._runtime.types import Array, Matrix


def draw(chances: Array, count: int, rng: np.random.Generator) -> Array:
    """Draw `count` indices with replacement, in proportion to `chances`."""
    edges = np.cumsum(chances)
    return edges[:-1].searchsorted(rng.random(count) * edges[-1], side="right")


def draw_evenly(
    chances: Array, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Draw at most `count` different indices, at even steps through `chances`.

    Returns them with the probability that each had of being drawn.
    """
    edges = np.cumsum(chances)
    step = edges[-1] / count
    drawn = edges[:-1].searchsorted((rng.random() + np.arange(count)) * step, "right")
    drawn = drawn[np.diff(drawn, prepend=-1) > 0]
    return drawn, np.minimum(chances[drawn] / step, 1)


def subsample(
    weights: Array, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return at most `count` indices, and weights with which they stand for all."""
    if len(weights) <= count:
        return np.arange(len(weights)), weights
    drawn, chances = draw_evenly(weights, count, rng)
    return drawn, weights[drawn] / chances


def spaced(X: Matrix, count: int) -> Matrix:
    """Return at most `count` rows, at even steps."""
    return X[:: -(-X.shape[0] // count)]
