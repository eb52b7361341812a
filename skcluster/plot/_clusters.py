"""`plot_clusters`."""

import textwrap
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.metrics import pairwise_distances_argmin

from skcluster._kernel.functions import NON_NEGATIVE, is_row_function
from skcluster._runtime.types import Array, Data
from skcluster.inspection._groups import Groups
from skcluster.inspection._models import has_kernel, unwrap
from skcluster.inspection._rows import take
from skcluster.inspection._survey import check_data, read
from skcluster.inspection._words import shorten, show
from skcluster.plot._map import RADIUS, cluster_map
from skcluster.plot._regions import label_grid
from skcluster.plot._sample import Sample, draw_sample
from skcluster.plot._style import (
    INK,
    LITERAL,
    axes_or_new,
    draw_rows,
    fitting_size,
    palette,
)
from skcluster.plot._views import View, compared_rows, make_view

#: Cells across the map of regions, and how often they are halved along its borders.
#: A kernel written as a Python function of two rows can afford far fewer predictions.
_GRID, _COARSE_GRID = (64, 3), (16, 3)
#: Beyond this many clusters, a new figure is larger and the discs are smaller.
_FEW_CLUSTERS = 20
#: Beyond this many, numbers would hide the rows, and dots stand in.
_MOST_NUMBERED = 300
#: Rounds in which discs that overlap push each other away.
_NUDGES = 30
#: A projection shows many clusters if this share of rows lie nearest their own there.
_IN_PLACE = 0.7
#: The terms that name a cluster, and the characters in a line of them.
_NAMING_TERMS, _TERM_WIDTH = 3, 18
#: The size of those names in points, and the least at which terms are still drawn.
_NAME_SIZE, _LEAST_NAME_SIZE = 8, 5
#: Inches for each cluster of a map, with and without terms.
_PLACE, _BARE_PLACE = (1.2, 0.95), (0.7, 0.65)
#: Rows of a precomputed kernel that are projected, at a cost quadratic in them.
_KERNEL_ROWS = 2000


def plot_clusters(
    model: BaseEstimator,
    X: Data,
    *,
    data: Data = None,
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
    projected on two principal components, where separate clusters may overlap. If more
    than 20 clusters mostly do, each is drawn in a place of its own instead, near those
    that it resembles.

    Clusters of texts are named by their top terms. Rows that `trim` leaves out are
    black crosses.

    Parameters
    ----------
    model : estimator
        A fitted `LloydKMeans` or `KernelKMeans`, or a Pipeline or search ending in one.
    X : array-like, data frame or sparse matrix
        Rows that `model` can predict. For ``kernel="precomputed"``, the training
        matrix, of which at most 2,000 rows are drawn by kernel PCA.
    data : list of texts or data frame, default=None
        The texts behind `X`, one for each row, if `model` takes their embeddings.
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
    check_data(data, sample.n_total)
    view, terms = make_view(sample), _top_terms(sample, data)
    if _is_crowded(sample, view):
        return _draw_map(ax, sample, terms)
    if view.place is None:
        clusters, rows = _representatives(sample)
        marks, kind = view.points[rows], "their representatives"
    else:
        clusters = np.arange(sample.n_clusters)
        marks, kind = view.place(sample.clusterer.cluster_centers_), "the centres"

    is_many = len(clusters) > _FEW_CLUSTERS
    ax = axes_or_new(ax, size=np.array([9, 7]) if is_many or terms else None)
    draw_rows(ax, view, sample.labels)
    _draw_marks(ax, marks, clusters, palette(sample.n_clusters))
    if regions and view.to_input is not None:
        _draw_regions(ax, sample, view, marks, view.to_input)
    if terms and not is_many:
        _list_terms(ax, terms[:-1])
    ax.set_title(f"k = {sample.n_clusters}: {sample.caption} and {kind}")
    return ax


def _top_terms(sample: Sample, data: Data) -> list[list[str]]:
    """Return a few terms for each cluster and for -1, if the rows have texts."""
    if data is None and not sample.steps:
        return []
    given = sample.given if data is None else take(data, sample.indices)
    if sparse.issparse(given):  # its columns have no names
        return []
    groups = Groups(sample.labels, np.ones(len(sample.labels)), sample.n_clusters)
    steps = sample.steps if data is None else []
    terms = read(given, steps, groups, None, _NAMING_TERMS).terms
    return [[shorten(show(term.name), _TERM_WIDTH) for term in own] for own in terms]


def _is_crowded(sample: Sample, view: View) -> bool:
    """Tell whether a projection lays many clusters on top of each other."""
    is_kept = sample.labels >= 0
    clusters, labels = np.unique(sample.labels[is_kept], return_inverse=True)
    is_projected = sample.rows.shape[1] > 2
    if not is_projected or not _FEW_CLUSTERS < len(clusters) <= _MOST_NUMBERED:
        return False
    points = view.points[is_kept]
    sums = np.column_stack([np.bincount(labels, axis) for axis in points.T])
    means = sums / np.bincount(labels)[:, None]
    return (pairwise_distances_argmin(points, means) == labels).mean() < _IN_PLACE


def _draw_map(ax: Axes | None, sample: Sample, terms: list[list[str]]) -> Axes:
    points, places = cluster_map(compared_rows(sample), sample.labels)
    counts = np.ptp(places, axis=0) + 1
    needed = counts * (_PLACE if terms else _BARE_PLACE)
    ax = axes_or_new(ax, size=np.maximum(needed + np.array([0.3, 0.8]), [7, 5]))
    note = "Like clusters are neighbours. Each is drawn on its own two principal axes."
    draw_rows(ax, View(points, [note, ""], None), sample.labels)
    ax.set(xticks=[], yticks=[], frame_on=False)
    ax.set_xlim(places[:, 0].min() - 0.5, places[:, 0].max() + 0.5)
    ax.set_ylim(places[:, 1].min() - 1 + RADIUS, places[:, 1].max() + RADIUS)
    ax.set_title(f"k = {sample.n_clusters}: {sample.caption}, cluster by cluster")
    style = {"color": INK, "ha": "center", "va": "top", "in_layout": False, **LITERAL}
    size = fitting_size(ax, _NAME_SIZE, needed)
    if size < _LEAST_NAME_SIZE:  # room for the numbers alone
        terms, size = [], fitting_size(ax, _NAME_SIZE, counts * _BARE_PLACE / 2)
    for cluster, (x, y) in zip(np.unique(sample.labels), places, strict=True):
        name = str(cluster) if cluster >= 0 else "outliers"
        if terms:
            whole = (term.replace(" ", "\N{NO-BREAK SPACE}") for term in terms[cluster])
            name = f"{name}: {', '.join(whole)}".removesuffix(": ")
            name = textwrap.fill(name, _TERM_WIDTH + 1, max_lines=2, placeholder="")
        ax.text(x, y - RADIUS, name.rstrip(","), size=size, **style)
    return ax


def _list_terms(ax: Axes, terms: list[list[str]]) -> None:
    """Name the clusters in a legend, which keeps any entry for the outliers."""
    handles = [
        Patch(color=color, label=f"{cluster}: {', '.join(terms[cluster])}")
        for cluster, color in enumerate(palette(len(terms)))
    ] + ax.get_legend_handles_labels()[0]
    legend = ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1))
    for text in legend.get_texts():
        text.set(size="small", **LITERAL)


def _representatives(sample: Sample) -> tuple[Array, Array]:
    """Return the clusters that have rows in the sample, and each one's most central."""
    if has_kernel(sample.clusterer, "precomputed"):
        remoteness = ~np.isin(sample.indices, sample.clusterer.representative_indices_)
    else:
        remoteness = np.asarray(sample.clusterer.transform(sample.rows)).min(axis=1)
    order = np.argsort(remoteness, kind="stable")
    clusters, firsts = np.unique(sample.labels[order], return_index=True)
    return clusters[clusters >= 0], order[firsts[clusters >= 0]]


def _draw_marks(ax: Axes, marks: Array, clusters: Array, colors: Array) -> None:
    if len(marks) > _MOST_NUMBERED:
        ax.scatter(marks[:, 0], marks[:, 1], s=8, c=INK, linewidths=0, zorder=3)
        return
    scale = 1 if len(marks) <= _FEW_CLUSTERS else 0.8
    area = 170 * scale**2 * (1.5 if len(marks) > 100 else 1)
    if len(marks) > _FEW_CLUSTERS:
        origins, marks = marks, _nudged(ax, marks, np.sqrt(area) + 1)
        ax.plot(*np.array([origins, marks]).transpose(2, 0, 1), c=INK, lw=0.5)
    ax.scatter(
        marks[:, 0],
        marks[:, 1],
        s=area,
        c="white",
        edgecolors=colors[clusters].tolist(),
        linewidths=1.6 * scale**2,
        zorder=3,
    )
    for cluster, (x, y) in zip(clusters, marks, strict=True):
        ax.annotate(
            str(cluster),
            (x, y),
            color=INK,
            size=7.5 * scale,
            weight="bold",
            ha="center",
            va="center_baseline",
            zorder=4,
        )


def _nudged(ax: Axes, marks: Array, gap: float) -> Array:
    """Return the marks, with any that are within `gap` points of another moved off."""
    spans = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
    to_gaps = np.array(ax.bbox.size) / ax.figure.dpi * 72 / spans / gap
    # A slight shake parts marks that are in the very same place.
    spots = marks * to_gaps + np.random.default_rng(0).normal(0, 1e-9, marks.shape)
    for _ in range(_NUDGES):
        steps = spots[:, None] - spots
        lengths = np.linalg.norm(steps, axis=2, keepdims=True) + 1e-12
        spots += (steps / lengths * np.maximum(1 - lengths, 0)).sum(axis=1) / 2
    return spots / to_gaps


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

    shown = np.vstack([view.framed(sample.labels), marks])
    spans = np.ptp(shown, axis=0)
    margins = np.where(spans > 0, 0.06 * spans, np.maximum(0.06 * abs(shown[0]), 0.5))
    low, high = shown.min(axis=0) - margins, shown.max(axis=0) + margins
    is_slow = is_row_function(kernel)
    labels = label_grid(predict, low, high, *(_COARSE_GRID if is_slow else _GRID))
    tints = np.c_[palette(sample.n_clusters), np.full(sample.n_clusters, 0.16)]
    tints = np.vstack([tints, np.zeros(4)])  # no cluster owns what is beyond the trim
    ax.imshow(
        (255 * tints).astype(np.uint8)[labels],
        extent=(low[0], high[0], low[1], high[1]),
        origin="lower",
        aspect=ax.get_aspect(),
        zorder=0,
    )
