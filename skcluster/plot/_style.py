"""The colours, marks and text that the pictures share."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb
from matplotlib.ticker import MaxNLocator

from skcluster._runtime.types import Array
from skcluster.inspection._words import counted
from skcluster.plot._views import View

#: For text that came from the user, in which "$" and "_" are only characters.
LITERAL: dict = {"parse_math": False, "usetex": False}
INK = "0.15"


def axes_or_new(ax: Axes | None, size: Array | None = None) -> Axes:
    """Return `ax`, or the axes of a new figure, of this `size` in inches if given."""
    if ax is None:
        return plt.subplots(figsize=size, layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be a matplotlib Axes; got {type(ax).__name__}.")
    return ax


def fitting_size(ax: Axes, size: float, needed: Array) -> float:
    """Return a text `size`, reduced if `ax` lacks the inches that are `needed`."""
    figure: Any = ax.figure.figure
    if (engine := figure.get_layout_engine()) is not None:
        engine.execute(figure)
    return size * min(1, *(ax.bbox.size / figure.dpi / needed))


def palette(count: int) -> Array:
    """Return `count` different RGB colours. A cluster's depends only on its number."""
    first = colormaps["tab10"](np.arange(10))[:, :3]
    later = np.arange(max(count - len(first), 0))
    # Steps of the golden ratio keep hues apart; three shades tell close ones apart.
    hues = (0.13 + later * (np.sqrt(5) - 1) / 2) % 1
    shades = np.array([[0.8, 0.9], [0.85, 0.55], [0.45, 0.85]])[later % 3]
    return np.vstack([first, hsv_to_rgb(np.c_[hues, shades])])[:count]


def whole_ticks() -> MaxNLocator:
    """Return a locator for an axis that counts."""
    return MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)


def draw_rows(ax: Axes, view: View, labels: Array, scale: float = 1) -> None:
    """Scatter the rows, smaller the more there are, and name the axes.

    Rows with the label -1 are black crosses. Far ones are drawn at the frame, so that
    they do not squeeze the clusters into a corner.
    """
    n_rows, is_kept = len(view.points), labels >= 0
    size = scale * np.clip(300 / np.sqrt(n_rows), 3, 50)
    ax.scatter(
        view.points[is_kept, 0],
        view.points[is_kept, 1],
        s=size,
        c=palette(labels.max() + 1)[labels[is_kept]],
        alpha=0.85,
        linewidths=0,
        rasterized=n_rows > 2000,
    )
    if not is_kept.all():
        outliers, framed = view.points[~is_kept], view.framed(labels)[~is_kept]
        name = counted(len(outliers), "outlier")
        if n_far := np.count_nonzero((framed != outliers).any(axis=1)):
            name += f", {n_far:,} of them beyond the edge"
        x, y = framed.T
        ax.scatter(x, y, s=size + 8, c=INK, marker="x", lw=0.7, label=name)
        ax.legend(loc="best", fontsize="small")
    ax.set_xlabel(view.names[0], **LITERAL)
    ax.set_ylabel(view.names[1], **LITERAL)
    if view.is_strips:
        ax.yaxis.set_major_locator(whole_ticks())
