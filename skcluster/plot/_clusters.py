"""`plot_clusters`."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import BaseEstimator

from skcluster._kernel.functions import NON_NEGATIVE, is_row_function
from skcluster._runtime.types import Array, Data
from skcluster.plot._models import has_kernel, unwrap
from skcluster.plot._regions import label_grid
from skcluster.plot._sample import Sample, draw_sample
from skcluster.plot._style import INK, axes_or_new, draw_rows, palette
from skcluster.plot._views import View, make_view

#: Cells across the map of regions, and how often they are halved along its borders.
#: A kernel written as a Python function of two rows can afford far fewer predictions.
_GRID, _COARSE_GRID = (64, 3), (16, 3)
#: Beyond this many clusters, numbered discs would hide the rows, and dots stand in.
_MOST_NUMBERED = 60
#: Rows of a precomputed kernel that are projected, at a cost quadratic in them.
_KERNEL_ROWS = 2000


def plot_clusters(
    model: BaseEstimator,
    X: Data,
    *,
    ax: Axes | None = None,
    regions: bool = True,
    max_rows: int = 10_000,
    random_state: int | np.random.RandomState | None = 0,
) -> Axes:
    """Draw the rows of `X`, coloured by the cluster that `model` gives them.

    Numbered discs mark the centres. A kernel's centres lie in its feature space, so
    each is stood for by the drawn row nearest to it.

    Rows appear as the clusterer sees them, after any earlier steps of a Pipeline. One
    or two features are drawn as they are, with any final scaler undone. More are
    projected on two principal components, where separate clusters may overlap.

    Parameters
    ----------
    model : estimator
        A fitted `LloydKMeans` or `KernelKMeans`, or a Pipeline or search ending in one.
    X : array-like, data frame or sparse matrix
        Rows that `model` can predict. For ``kernel="precomputed"``, the training
        matrix, of which at most 2,000 rows are drawn by kernel PCA.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.
    regions : bool, default=True
        Whether to shade, for two features, the region that each cluster owns.
    max_rows : int, default=10_000
        Larger inputs are sampled, and the title says so. A sample of the training rows
        includes every cluster's representative.
    random_state : int, RandomState instance or None, default=0
        Seeds the sample.

    Returns
    -------
    ax : matplotlib Axes
        The axes drawn on.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from skcluster import KernelKMeans
    >>> from skcluster.datasets import make_smiley
    >>> from skcluster.plot import plot_clusters
    >>> X, _ = make_smiley(random_state=0)
    >>> model = KernelKMeans(4, kernel="nearest_neighbors", random_state=0).fit(X)
    >>> ax = plot_clusters(model, X)
    >>> ax.get_title()
    'k = 4: 500 rows and their representatives'
    >>> plt.close(ax.figure)
    """
    if has_kernel(unwrap(model)[1], "precomputed"):
        max_rows = min(max_rows, _KERNEL_ROWS)
    sample = draw_sample(model, X, max_rows, random_state)
    view, colors = make_view(sample), palette(sample.n_clusters)
    if view.place is None:
        clusters, rows = _representatives(sample)
        marks, kind = view.points[rows], "their representatives"
    else:
        clusters = np.arange(sample.n_clusters)
        marks, kind = view.place(sample.clusterer.cluster_centers_), "the centres"

    ax = axes_or_new(ax)
    draw_rows(ax, view, colors[sample.labels])
    _draw_marks(ax, marks, clusters, colors)
    if regions and view.to_input is not None:
        _draw_regions(ax, sample, view, marks, view.to_input)
    ax.set_title(f"k = {sample.n_clusters}: {sample.caption} and {kind}")
    return ax


def _representatives(sample: Sample) -> tuple[Array, Array]:
    """Return the clusters that have rows in the sample, and each one's most central."""
    if has_kernel(sample.clusterer, "precomputed"):
        remoteness = ~np.isin(sample.indices, sample.clusterer.representative_indices_)
    else:
        remoteness = np.asarray(sample.clusterer.transform(sample.rows)).min(axis=1)
    order = np.argsort(remoteness, kind="stable")
    clusters, firsts = np.unique(sample.labels[order], return_index=True)
    return clusters, order[firsts]


def _draw_marks(ax: Axes, marks: Array, clusters: Array, colors: Array) -> None:
    if len(marks) > _MOST_NUMBERED:
        ax.scatter(marks[:, 0], marks[:, 1], s=8, c=INK, linewidths=0, zorder=3)
        return
    ax.scatter(
        marks[:, 0],
        marks[:, 1],
        s=170,
        c="white",
        edgecolors=colors[clusters].tolist(),
        linewidths=1.6,
        zorder=3,
    )
    for cluster, (x, y) in zip(clusters, marks, strict=True):
        ax.annotate(
            str(cluster),
            (x, y),
            color=INK,
            size=7.5,
            weight="bold",
            ha="center",
            va="center_baseline",
            zorder=4,
        )


def _draw_regions(
    ax: Axes,
    sample: Sample,
    view: View,
    marks: Array,
    to_input: Callable[[Array], Array],
) -> None:
    clusterer = sample.clusterer
    kernel = getattr(clusterer, "_fitted_kernel", None)
    least = 0 if kernel in NON_NEGATIVE else -np.inf

    def predict(points: Array) -> Array:
        return clusterer.predict(np.maximum(to_input(points), least))

    shown = np.vstack([view.points, marks])
    spans = np.ptp(shown, axis=0)
    margins = np.where(spans > 0, 0.06 * spans, np.maximum(0.06 * abs(shown[0]), 0.5))
    low, high = shown.min(axis=0) - margins, shown.max(axis=0) + margins
    is_slow = is_row_function(kernel)
    labels = label_grid(predict, low, high, *(_COARSE_GRID if is_slow else _GRID))
    tints = np.c_[palette(sample.n_clusters), np.full(sample.n_clusters, 0.16)]
    ax.imshow(
        (255 * tints).astype(np.uint8)[labels],
        extent=(low[0], high[0], low[1], high[1]),
        origin="lower",
        aspect=ax.get_aspect(),
        zorder=0,
    )
