"""The colours, marks and text that the pictures share."""

import numpy as np
from matplotlib import colormaps
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb
from matplotlib.ticker import MaxNLocator

from skcluster._runtime.types import Array
from skcluster.plot._views import View

#: For text that came from the user, in which "$" and "_" are only characters.
LITERAL: dict = {"parse_math": False, "usetex": False}
INK = "0.15"


def axes_or_new(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new figure."""
    if ax is None:
        return plt.subplots(layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be a matplotlib Axes; got {type(ax).__name__}.")
    return ax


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


def draw_rows(ax: Axes, view: View, colors: Array, scale: float = 1) -> None:
    """Scatter the rows, smaller the more there are, and name the axes."""
    n_rows = len(view.points)
    ax.scatter(
        view.points[:, 0],
        view.points[:, 1],
        s=scale * np.clip(300 / np.sqrt(n_rows), 3, 50),
        c=colors,
        alpha=0.85,
        linewidths=0,
        rasterized=n_rows > 2000,
    )
    ax.set_xlabel(view.names[0], **LITERAL)
    ax.set_ylabel(view.names[1], **LITERAL)
    if view.is_strips:
        ax.yaxis.set_major_locator(whole_ticks())
