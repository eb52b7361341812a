"""The gap between two blobs: how far apart their means are, for their spreads."""

import numpy as np

from skcluster._runtime.types import Array
from skcluster._scoring.blobs import Blobs, Lines

#: Blobs count as separate once their means are this many summed deviations apart. The
#: halves of a Gaussian are 1.32 apart.
_SEPARATE = 1.5
#: And up to this many more if they lie along the line between them, as the pieces of a
#: curve do: the halves of a uniform bar are 1.73 apart, and chance gaps widen that.
_IN_LINE = 0.65
#: A blob with this share of its variance along that line counts as wholly in line.
_WHOLLY = 0.6
#: Rows' worth of the pair's common variance that steadies each blob's own.
_BORROWED = 2
#: Rows imagined on the border, so that two lone rows have a spread between them.
_ON_BORDER = 0.1


def gaps(
    blobs: Blobs, pairs: Array, lines: Lines, n_dimensions: float
) -> tuple[Array, Array]:
    """Return by how much each pair is more than separate, and whether it is on steps.

    `pairs` and each of `lines` have two rows, one for each side of the border. A pair
    is on steps if both its blobs are thinner than the columns that part them can show.
    """
    counts, noise, squares = blobs.counts[pairs], blobs.noise[pairs], lines.squares[0]
    along = _steadied(lines.variances, counts, squares)
    total = _steadied(blobs.variances[pairs], counts, squares)
    # A value of a discrete column stands for half a step on either side.
    blur = lines.steps[0] / 4
    # A cut through a cluster leaves both sides thin along the line between them, so
    # that line is taken to have at least the average feature's variance.
    spreads = np.sqrt(np.maximum(np.maximum(along, total / n_dimensions), blur))
    # The wider blob counts for more: a cut-off tail is wide, and the rest narrow.
    unit = 1.5 * spreads.max(axis=0) + 0.5 * spreads.min(axis=0)
    # In many dimensions, sampling noise alone sets two means well apart.
    distances = np.sqrt(np.maximum(squares - (total * noise).sum(axis=0), 0))
    in_line = np.minimum(_ratio(along, total).max(axis=0) / _WHOLLY, 1)
    # One standard error more is needed: k-means finds the widest gaps that chance made.
    needed = _SEPARATE + _IN_LINE * in_line**2 + np.sqrt(noise.sum(axis=0))
    return _ratio(distances, unit) - needed, blur > along.max(axis=0)


def _steadied(variances: Array, counts: Array, squares: Array) -> Array:
    """Return unbiased variances, drawn towards that of the two sides together."""
    scatter, freedom = counts * variances, counts - 1
    common = scatter.sum(axis=0) + _ON_BORDER * squares / 4
    common /= freedom.sum(axis=0) + _ON_BORDER
    return (scatter + _BORROWED * common) / (freedom + _BORROWED)


def _ratio(top: Array, bottom: Array) -> Array:
    return top / np.where(bottom > 0, bottom, np.inf)
