"""Cheaper stand-ins for a set of rows: fewer of them, or fewer columns."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from skcluster._data.blocks import Block, Blocks
from skcluster._data.matrices import stack
from skcluster._data.origin import shifted
from skcluster._data.rows import DistinctRows, distinct_rows
from skcluster._data.sampling import draw, draw_evenly, subsample
from skcluster._euclidean.axes import leading_axes
from skcluster._euclidean.distances import own_distances
from skcluster._euclidean.nearest import nearest_labels
from skcluster._euclidean.points import Points
from skcluster._runtime.types import Array
from skcluster._runtime.workers import Workers, tiles

#: Rows per cluster that the cells of a sample are chosen from.
_PILOT_PER_CLUSTER = 32
#: Rows that the axes are taken from: a base, and more per axis.
_AXES_BASE, _AXES_PER_AXIS = 2048, 16
#: Rows per task of a projection.
_TILE = 512


def sample_rows(
    points: Points, weights: Array, size: int, n_clusters: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return at most `size` rows, and weights with which they stand for all.

    The rows are cut into cells. Rows that are far from their cell's centre, or in a
    light cell, are more likely to be drawn, so a small, far cluster is not lost.
    """
    if points.n_rows <= size:
        return np.arange(points.n_rows), weights
    centers = _cell_centers(points, weights, n_clusters, rng)
    cells = nearest_labels(points, centers)
    errors = weights * own_distances(points.X, centers, cells, points.workers)
    cell_weights = np.bincount(cells, weights)
    in_cell = 1 / (len(centers) * np.where(cell_weights, cell_weights, 1))
    chances = weights * (1 / weights.sum() + in_cell / 2).take(cells)
    if errors.any():
        chances += errors / errors.sum()
    # Going cell by cell gives each its fair share, which lowers the noise.
    order = np.argsort(cells.astype(np.min_scalar_type(len(centers))), kind="stable")
    drawn, probabilities = draw_evenly(chances[order], size, rng)
    return order[drawn], weights[order[drawn]] / probabilities


def _cell_centers(
    points: Points, weights: Array, n_clusters: int, rng: np.random.Generator
) -> Array:
    """Return rows that cover the bulk of the data, drawn by distance in rounds."""
    rows = draw_evenly(weights, _PILOT_PER_CLUSTER * n_clusters, rng)[0]
    pilot = Points(points.X[rows], points.workers)
    centers, chances = np.empty((0, points.n_features)), np.ones(len(rows))
    for _ in range(3):
        if chances.any():
            drawn = np.unique(draw(chances, 1 + n_clusters // 2, rng))
            centers = np.vstack([centers, pilot.take(drawn)])
            cells = nearest_labels(pilot, centers)
            chances = own_distances(pilot.X, centers, cells, pilot.workers)
    return centers


def sample_blocks(
    blocks: Blocks, size: int, n_sought: int, seed: int, workers: Workers
) -> DistinctRows:
    """Return at most `size` weighted rows that stand for all: a sample of samples.

    If `n_sought` clusters are to be found in it, it takes care to keep small, far ones.
    """
    thin = partial(_thin, size, n_sought, seed)
    X, weights, _ = blocks.reduce(partial(_sample_block, thin), thin)
    return distinct_rows(X, weights, workers)


def _sample_block(thin: Any, block: Block, workers: Workers) -> Any:
    return thin([block[:3]])


def _thin(size: int, n_sought: int, seed: int, parts: Sequence[Any]) -> Any:
    X, weights, positions = map(stack, zip(*parts, strict=True))
    if len(weights) <= size:
        return X, weights, positions
    rng = np.random.default_rng([seed, positions[0], len(positions)])
    if not n_sought:
        rows, weights = subsample(weights, size, rng)
    else:
        with Workers(1) as workers:
            points = Points(X, workers)
            rows, weights = sample_rows(points, weights, size, n_sought, rng)
    return X[rows], weights, positions[rows]


def project_rows(
    points: Points, weights: Array, n_axes: int, center: bool, rng: np.random.Generator
) -> Array:
    """Return the rows' coordinates on about their first `n_axes` principal axes.

    k centres span k - 1 axes, and little but noise lies beyond the leading ones.
    """
    rows, weights = subsample(weights, _AXES_BASE + _AXES_PER_AXIS * n_axes, rng)
    shares = weights / weights.sum()
    unit = points.reach or 1.0  # keeps the products within range

    origin = center * points.origin

    def scaled(rows: Array | slice) -> Any:
        return shifted(points.X[rows], origin) / unit

    parts = [(scaled(rows[tile]), shares[tile]) for tile in tiles(len(rows), 2 * _TILE)]
    mean = center * sum(share @ X for X, share in parts)

    def spread(part: tuple[Any, Array], coordinates: Array) -> Array:
        X, share = part
        weighted = share[:, None] * coordinates
        return X.T @ weighted - np.outer(mean, weighted.sum(axis=0))

    def covariance_times(axes: Array) -> Array:
        terms = points.workers.map(
            lambda part: spread(part, part[0] @ axes - mean @ axes), parts
        )
        return np.sum(terms, axis=0)

    # Mixing rows, not columns, gives the same span however the columns are rotated.
    mixes = [rng.standard_normal((len(share), n_axes)) for _, share in parts]
    axes = leading_axes(
        covariance_times, np.sum(list(map(spread, parts, mixes)), axis=0)
    )
    out = np.zeros((points.n_rows, max(axes.shape[1], 1)))

    def fill(tile: slice) -> None:
        out[tile, : axes.shape[1]] = (scaled(tile) @ axes - mean @ axes) * unit

    points.workers.map(fill, tiles(points.n_rows, _TILE))
    return out
