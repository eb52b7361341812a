"""`plot_silhouette`."""

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import BaseEstimator
from sklearn.metrics import silhouette_samples

from skcluster._estimators.lloyd_kmeans import LloydKMeans
from skcluster._kernel.gram import ComputedGram
from skcluster._runtime.types import Array, Data
from skcluster._runtime.workers import Workers
from skcluster.inspection._models import has_kernel, is_cosine
from skcluster.inspection._words import counted
from skcluster.metrics._kernel import silhouettes
from skcluster.plot._sample import Sample, draw_sample
from skcluster.plot._style import INK, axes_or_new, palette

#: Cluster numbers that fit beside the axis without touching.
_MOST_TICKS = 36


def plot_silhouette(
    model: BaseEstimator,
    X: Data,
    *,
    ax: Axes | None = None,
    max_rows: int = 3000,
    random_state: int | np.random.RandomState | None = 0,
) -> Axes:
    """Draw each row's silhouette, sorted within its cluster, and their mean.

    A silhouette near 1 means that a row is far closer to its own cluster than to the
    next, and a negative one that it is closer to another. Distances are the model's
    own: Euclidean, cosine, or those in the kernel's feature space. So the values can
    be compared between one model's clusters, but not between kernels. Rows that
    `trim` leaves out have no silhouette.

    The cost is quadratic in the rows, so beyond `max_rows` the silhouettes are those
    within a seeded sample, and the title says so.

    Parameters
    ----------
    model : estimator
        A fitted `LloydKMeans` or `KernelKMeans`, or a Pipeline or search ending in one.
    X : array-like, data frame or sparse matrix
        Rows that `model` can predict, from two or more clusters. For
        ``kernel="precomputed"``, the training matrix.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.
    max_rows : int, default=3000
        The size of the sample. That of the training rows includes every cluster's
        representative.
    random_state : int, RandomState instance or None, default=0
        Seeds the sample.

    Returns
    -------
    ax : matplotlib Axes
        The axes drawn on.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from skcluster import LloydKMeans
    >>> from skcluster.plot import plot_silhouette
    >>> X = [[1, 2], [1.5, 1.8], [5, 8], [8, 8], [1, 0.6], [9, 11]]
    >>> ax = plot_silhouette(LloydKMeans(2, random_state=0).fit(X), X)
    >>> ax.get_title()
    'Mean silhouette 0.75, on 6 rows'
    >>> plt.close(ax.figure)
    """
    sample = draw_sample(model, X, max_rows, random_state)
    caption, is_kept = sample.caption, sample.labels >= 0
    if not is_kept.all():
        caption += f" less {counted((~is_kept).sum(), 'outlier')}"
        rows = sample.rows[is_kept]
        if has_kernel(sample.clusterer, "precomputed"):
            rows = rows[:, is_kept]
        sample = sample._replace(rows=rows, labels=sample.labels[is_kept])
    clusters, n_rows = np.unique(sample.labels), len(sample.labels)
    if not 1 < len(clusters) < n_rows:
        raise ValueError(
            "Silhouettes need two or more clusters, and more rows than clusters; the "
            f"{caption} of X fall in {len(clusters)}."
        )
    values, geometry = _silhouettes(sample)

    ax, colors = axes_or_new(ax), palette(sample.n_clusters)
    gap, edge, middles = 0.15 * n_rows / len(clusters), 0.0, []
    for cluster in clusters:
        widths = np.sort(values[sample.labels == cluster])[::-1]
        edges = edge + np.arange(len(widths) + 1)
        color = colors[cluster]
        ax.stairs(widths, edges, orientation="horizontal", fill=True, color=color)
        middles.append(edges.mean())
        edge = edges[-1] + gap
    ax.axvline(values.mean(), color=INK, linestyle="--", linewidth=1)
    ticks = _spaced(middles, edge / _MOST_TICKS)
    ax.set_yticks(np.take(middles, ticks), clusters[ticks].astype(str))
    ax.tick_params(axis="y", labelsize="medium" if len(clusters) <= 15 else "x-small")
    ax.set(
        xlim=(min(values.min(), 0) - 0.05, 1),
        ylim=(edge, -gap),
        xlabel=f"silhouette ({geometry})",
        ylabel="cluster",
        title=f"Mean silhouette {values.mean():.2f}, on {caption}",
    )
    return ax


def _silhouettes(sample: Sample) -> tuple[Array, str]:
    """Return the rows' silhouettes, and the name of their distance."""
    rows, labels, model = sample.rows, sample.labels, sample.clusterer
    if is_cosine(model):
        return silhouette_samples(rows, labels, metric="cosine"), "cosine distance"
    labels = np.unique(labels, return_inverse=True)[1]
    with Workers(model._n_threads()) as workers:
        if isinstance(model, LloydKMeans):
            gram = ComputedGram.linear(rows, workers)
            return silhouettes(gram, labels), "Euclidean distance"
        # The fitted kernel: a width or a graph must not be settled anew on the sample.
        values = silhouettes(model._fitted_model().gram(rows, workers), labels)
    if has_kernel(model, "nearest_neighbors"):
        return values, "distance on the neighbour graph"
    return values, "distance in the kernel's feature space"


def _spaced(positions: list[float], least: float) -> list[int]:
    """Return the indices of rising `positions` that are at least `least` apart."""
    kept = [0]
    for index, position in enumerate(positions):
        if position - positions[kept[-1]] >= least:
            kept.append(index)
    return kept
