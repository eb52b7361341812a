"""Groups of nearby centres, and first bounds on a row's distance to each group."""

import numpy as np

from skcluster._euclidean.bounds import DOWN, UP, new_batch, write_lower_bounds
from skcluster._euclidean.distances import own_distances
from skcluster._euclidean.means import weighted_sums
from skcluster._euclidean.panels import Panels, RoundedCenters
from skcluster._euclidean.points import Points
from skcluster._runtime.compile import Rows, compiled
from skcluster._runtime.simd import LANES, load, root, store
from skcluster._runtime.types import Array

#: Rounds of two-means for each cut: tighter groups against the time to find them.
_N_ROUNDS = 2


def nearby_order(positions: Array, size: int) -> Array:
    """Return an order of the `positions` in which each run of `size` is close together.

    They are halved again and again, across the line between the halves' means.
    """

    def halve(members: Array) -> list[Array]:
        if len(members) <= size:
            return [members]
        part, cut = positions[members], size * -(-len(members) // (2 * size))
        part -= part.mean(axis=0)
        axis = part[np.einsum("ij,ij->i", part, part).argmax()]
        for _ in range(_N_ROUNDS):
            along = part @ axis
            axis = np.sign(along - np.partition(along, cut)[cut]) @ part
        order = members[np.argsort(part @ axis)]
        return halve(order[:cut]) + halve(order[cut:])

    return np.concatenate(halve(np.arange(len(positions))))


def bound_by_balls(
    points: Points, centers: Array, group_of: Array, scale: float, lower: Array
) -> None:
    """Write to `lower` each row's distance to a ball round each group, times `scale`.

    Columns beyond the last group get infinity.
    """
    sizes = np.bincount(group_of)
    means = weighted_sums(centers, 1 / sizes[group_of], group_of, len(sizes))
    squares = np.zeros(len(sizes))
    np.maximum.at(
        squares, group_of, own_distances(centers, means, group_of, points.workers)
    )
    ball_radii = np.full(lower.shape[1], -np.inf, np.float32)
    ball_radii[: len(sizes)] = np.sqrt(squares) * scale * UP
    panels = RoundedCenters(points, means).in_order()
    given = points.directions, points.radii, panels, scale / panels.scale, ball_radii
    lower[:, len(panels.members) :] = np.inf
    points.workers.over_rows(
        lambda start, stop: _to_balls(*given, lower, start, stop),
        points.n_rows,
        cost=points.n_rows * points.cost(len(means)),
    )


@compiled
def _to_balls(
    directions: Rows,
    radii: Array,
    panels: Panels,
    rescale: float,
    ball_radii: Array,
    lower: Array,
    start: int,
    stop: int,
) -> None:
    """Write `lower`, for the balls whose middles are in `panels`."""
    width = len(panels.members)
    batch = new_batch(width)
    for first in range(start, stop, LANES):
        size = min(LANES, stop - first)
        for lane in range(size):
            batch.rows[lane] = first + lane
            batch.radii[lane] = radii[first + lane] * panels.scale
        write_lower_bounds(directions, panels, np.int64(0), batch, size)
        for lane in range(size):
            for group in range(0, width, LANES):
                middles = root(load(batch.lower, lane * width + group))
                edges = middles * (rescale * DOWN) - load(ball_radii, group)
                store(lower, (first + lane) * lower.shape[1] + group, edges * DOWN)
