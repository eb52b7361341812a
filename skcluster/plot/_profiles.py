"""`plot_profiles`."""

import textwrap
from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from sklearn.base import BaseEstimator

from skcluster._data.validation import check_parameter
from skcluster._runtime.types import Array, Data
from skcluster.inspection._survey import Survey, survey
from skcluster.inspection._words import counted, percent, shorten, show
from skcluster.plot._style import INK, LITERAL, axes_or_new, fitting_size

#: The size of the cells' text in points, and the least at which it is still drawn.
_TEXT_SIZE, _LEAST_SIZE = 9, 4
#: Inches that a character and a line of that text need, with their margins.
_CHARACTER, _LINE = 0.078, 0.25
#: The most characters in a cell, or in a line of a column's title.
_CELL_WIDTH = 24
#: The most terms for each cluster.
_MOST_TERMS = 6


class _Strip(NamedTuple):
    """One column of the picture, from the first cluster down."""

    title: str
    cells: list[str]
    contrasts: list[float]

    @property
    def width(self) -> int:
        """Return the characters that it needs."""
        return 2 + max(map(len, [*self.title.split("\n"), *self.cells]))


def plot_profiles(
    model: BaseEstimator,
    X: Data,
    *,
    data: Data = None,
    feature_names: Sequence[str] | None = None,
    max_features: int = 12,
    ax: Axes | None = None,
    random_state: int | np.random.RandomState | None = 0,
) -> Axes:
    """Draw the clusters against the columns or terms that tell them apart.

    Each cluster is a line. A cell gives its median or its commonest category, in the
    units of `X`. Red means higher or commoner than in the rest of the rows, and blue
    lower. For texts, each line holds the cluster's own top terms.

    Parameters
    ----------
    model, X, data, feature_names
        As in `skcluster.inspection.describe_clusters`.
    max_features : int, default=12
        The most columns. Of a wider table, those that say most are drawn.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a figure of the size that the clusters need. In axes
        too small for the text, only the colours are drawn.
    random_state : int, RandomState instance or None, default=0
        Seeds the sample of more than 50,000 rows.

    Returns
    -------
    ax : matplotlib Axes
        The axes drawn on.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from skcluster import LloydKMeans
    >>> from skcluster.plot import plot_profiles
    >>> wine = load_wine()
    >>> model = make_pipeline(StandardScaler(), LloydKMeans(3)).fit(wine.data)
    >>> ax = plot_profiles(model, wine.data, feature_names=wine.feature_names)
    >>> ax.get_title()
    '178 rows in 3 clusters: typical values in 12 of 13 columns'
    >>> plt.close(ax.figure)
    """
    check_parameter("max_features", max_features, kind=Integral, least=1)
    n_terms = min(max_features, _MOST_TERMS)
    found = survey(model, X, data, feature_names, n_terms, random_state)
    values, terms = _value_strips(found, max_features), _term_strips(found)
    if not values and not terms:
        raise ValueError(
            "There is no column or term to draw. If X is a precomputed kernel, pass "
            "the rows behind it as `data`."
        )
    shares, decimals = found.sizes / found.sizes.sum(), int(len(found.sizes) > 12)
    names = [
        f"{'outliers' if label < 0 else label} "
        f"({counted(found.sizes[label], 'row')}, {percent(shares[label], decimals)})"
        for label in found.clusters
    ] + ["all rows"] * bool(values)

    strips = [*values, *terms]
    needed = np.array([_CHARACTER * sum(s.width for s in strips), _LINE * len(names)])
    ax = axes_or_new(ax, size=np.maximum(needed + np.array([3.2, 1.2]), [7, 2.8]))
    _draw_strips(ax, strips, names)
    ax.set_title(_title(found, len(values), bool(terms)), size="medium")
    size = fitting_size(ax, _TEXT_SIZE, needed)
    if size < _LEAST_SIZE:
        width, height = np.ceil(needed)
        ax.set_xlabel(f"The cells' text needs axes of {width:g} by {height:g} inches.")
    _write_cells(ax, strips, size)
    return ax


def _value_strips(found: Survey, count: int) -> list[_Strip]:
    strips = []
    for profile in found.reading.best_profiles(count):
        name = shorten(show(profile.name), 3 * _CELL_WIDTH)
        cells = [
            profile.cell(label, _CELL_WIDTH) if found.sizes[label] else ""
            for label in found.clusters
        ]
        strips.append(
            _Strip(
                textwrap.fill(name, _CELL_WIDTH),
                [*cells, profile.cell(None, _CELL_WIDTH)],
                profile.contrasts[found.clusters].tolist(),
            )
        )
    return strips


def _term_strips(found: Survey) -> list[_Strip]:
    """Return a strip of each cluster's best term, one of its second best, and so on."""
    terms, strips = found.reading.terms, []
    for rank in range(max(map(len, terms), default=0)):
        strip = _Strip(f"term {rank + 1}", [], [])
        for label in found.clusters:
            term = terms[label][rank] if rank < len(terms[label]) else None
            strip.cells.append(shorten(show(term.name), _CELL_WIDTH) if term else "")
            strip.contrasts.append(term.inside - term.outside if term else 0)
        strips.append(strip)
    return strips


def _title(found: Survey, n_shown: int, has_terms: bool) -> str:
    n_columns = len(found.reading.profiles)
    values = "typical values"
    if n_shown < n_columns:
        values += f" in {n_shown} of {n_columns:,} columns"
    shown = " and ".join([values] * bool(n_shown) + ["top terms"] * has_terms)
    n_rows, n_clusters = found.sizes.sum(), len(found.sizes) - 1
    return f"{counted(n_rows, 'row')} in {counted(n_clusters, 'cluster')}: {shown}"


def _edges(strips: list[_Strip]) -> Array:
    return np.cumsum([0, *(strip.width for strip in strips)])


def _draw_strips(ax: Axes, strips: list[_Strip], names: list[str]) -> None:
    """Colour the cells, and name the lines, the columns and the colours."""
    contrasts, edges = np.zeros((len(names), len(strips))), _edges(strips)
    for at, strip in enumerate(strips):
        contrasts[: len(strip.contrasts), at] = strip.contrasts
    # The dark ends of the scale are left out, so that black text reads everywhere.
    colors = ListedColormap(colormaps["RdBu_r"](np.linspace(0.2, 0.8, 101)))
    lines = np.arange(len(names) + 1) - 0.5
    mesh = ax.pcolormesh(
        edges, lines, contrasts, cmap=colors, vmin=-1, vmax=1, ec="white", lw=0.5
    )
    titles = [strip.title for strip in strips]
    ax.set_xticks((edges[:-1] + edges[1:]) / 2, titles, size=_TEXT_SIZE, **LITERAL)
    ax.set_yticks(range(len(names)), names, size=_TEXT_SIZE)
    ax.set(ylim=(lines[-1], lines[0]), ylabel="cluster", frame_on=False)
    is_long = len(names) > 30
    ax.tick_params(length=0, labeltop=True, labelbottom=is_long)
    bar = ax.figure.colorbar(
        mesh, ax=ax, shrink=min(1, 12 / len(names)), anchor=(0, 1), aspect=14, pad=0.02
    )
    bar.set_ticks(
        [-1, 0, 1], labels=["lower", "like\nthe rest", "higher, or\ncommoner"]
    )
    bar.ax.set_ylim(-1 if contrasts.min() < 0 else 0, 1)
    bar.ax.tick_params(labelsize=_TEXT_SIZE - 1)


def _write_cells(ax: Axes, strips: list[_Strip], size: float) -> None:
    """Write in the cells at `size`, or thin out the names if that is too small."""
    ax.tick_params(labelsize=max(size, _LEAST_SIZE + 2))
    if size < _LEAST_SIZE + 2:
        ax.tick_params(axis="x", labelrotation=90, labelbottom=False)
    if size < _LEAST_SIZE:
        step, names = int(np.ceil(_LEAST_SIZE / size)), ax.get_yticklabels()
        ax.set_yticks(range(0, len(names), step), [n.get_text() for n in names[::step]])
        return
    style = {"size": size, "color": INK, "ha": "center", "va": "center", **LITERAL}
    for strip, middle in zip(strips, ax.get_xticks(), strict=True):
        for line, cell in enumerate(strip.cells):
            ax.text(middle, line, cell, in_layout=False, **style)
