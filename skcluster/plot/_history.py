"""`plot_history`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke
from sklearn.base import BaseEstimator

from skcluster._runtime.types import Array, Data
from skcluster.inspection._models import unwrap
from skcluster.plot._sample import Sample, draw_sample
from skcluster.plot._style import INK, draw_rows, palette, whole_ticks
from skcluster.plot._views import View, make_view

#: A new figure shows at most this many iterations; with the objective, a 2 x 3 grid.
_MOST_STEPS = 5


def plot_history(
    model: BaseEstimator,
    X: Data,
    *,
    ax: Axes | Sequence[Axes] | Array | None = None,
    max_rows: int = 2000,
    random_state: int | np.random.RandomState | None = 0,
) -> Any:
    """Draw iterations of the assign-and-update loop, and the falling objective.

    Each panel colours the rows by that iteration's assignment. Rings mark the centres
    they were assigned to, crosses the centres after the update, and lines the paths so
    far. A kernel's centres cannot be drawn, so its panels show the assignments alone.
    Rows are laid out as in `plot_clusters`. Where there are more iterations than
    panels, the titles say which are left out.

    The objective is ``history_[i].inertia``, which is measured after the assignment
    and before the update: to the rings, not the crosses.

    Fit with ``keep_history=True``, and with ``refine=False`` or a given start: the
    history begins after the search for a better start, which leaves few steps to see.

    Parameters
    ----------
    model : estimator
        A fitted `LloydKMeans` or `KernelKMeans`, or a Pipeline or search ending in one.
    X : array-like, data frame or sparse matrix
        The rows that `model` was fitted on, in the same order.
    ax : matplotlib Axes or sequence of Axes, default=None
        None makes a figure of up to five iterations, from the first to the last. Of
        several axes the last gets the objective, and any left over are hidden. A single
        one is split between the last iteration and the objective.
    max_rows : int, default=2000
        Larger inputs are sampled. The objective is always that of all the rows.
    random_state : int, RandomState instance or None, default=0
        Seeds the sample.

    Returns
    -------
    ax : ndarray of Axes, or Axes
        The panels, with the objective last; or `ax` itself if that was a single Axes.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import make_blobs
    >>> from skcluster import LloydKMeans
    >>> from skcluster.plot import plot_history
    >>> X, _ = make_blobs(300, centers=4, random_state=0)
    >>> model = LloydKMeans(4, refine=False, keep_history=True, random_state=0).fit(X)
    >>> axes = plot_history(model, X)
    >>> axes[0].get_title(), axes[-1].get_ylabel()
    ('Iteration 1', 'inertia')
    >>> plt.close(axes[0].figure)
    """
    history = getattr(unwrap(model)[1], "history_", None)
    if not history:
        raise ValueError(
            "The model kept no history: fit it with keep_history=True, and with "
            "refine=False to see every step."
        )
    sample = draw_sample(model, X, max_rows, random_state)
    if sample.n_total != len(history[0].labels):
        raise ValueError(
            f"X has {sample.n_total} rows, and the history is of "
            f"{len(history[0].labels)}: pass the rows that the model was fitted on."
        )
    view = make_view(sample)
    paths = None
    if view.place is not None:
        centers = [step.centers for step in history]
        centers.append(sample.clusterer.cluster_centers_)
        paths = np.stack([view.place(each) for each in centers], axis=1)

    panels = _panels(ax, len(history))
    steps = _spread(len(history), len(panels) - 1)
    for panel, step, before in zip(panels, steps, [-1, *steps], strict=False):
        _draw_step(
            panel, sample, view, np.asarray(history[step].labels[sample.indices])
        )
        if paths is not None:
            _draw_paths(panel, paths, step)
        panel.set_title(_title(step, before))
    for panel in panels[len(steps) : -1]:
        panel.set_axis_off()
    _draw_objective(panels[-1], np.array([step.inertia for step in history]), steps)
    return ax if isinstance(ax, Axes) else panels


def _panels(ax: Any, n_iter: int) -> Array:
    if ax is None:
        count = min(n_iter, _MOST_STEPS) + 1
        n_rows = 1 if count <= 3 else 2
        n_columns = -(-count // n_rows)
        size = 3.7 * n_columns, 3.3 * n_rows
        figure = plt.figure(figsize=size, layout="constrained")
        ax = [figure.add_subplot(n_rows, n_columns, at + 1) for at in range(count)]
    elif isinstance(ax, Axes):
        ax.set_axis_off()
        ax = [ax.inset_axes((0, 0, 0.55, 1)), ax.inset_axes((0.72, 0, 0.28, 1))]
    panels = np.asarray(ax, dtype=object).ravel()
    if not all(isinstance(panel, Axes) for panel in panels) or len(panels) < 2:
        raise TypeError("ax must be a matplotlib Axes, or a sequence of two or more.")
    return panels


def _spread(n_iter: int, count: int) -> Array:
    """Choose iterations to show: the last, and more of the early, eventful ones."""
    count = min(count, n_iter)
    steps = np.geomspace(n_iter, 1, count)[::-1].round().astype(np.intp) - 1
    return np.maximum(steps, np.arange(count))


def _title(step: int, before: int) -> str:
    """Name an iteration, and those left out since the panel `before` it."""
    title, first, last = f"Iteration {step + 1}", before + 2, step
    if first > last:
        return title
    return f"{title} ({first if first == last else f'{first} to {last}'} not shown)"


def _draw_step(ax: Axes, sample: Sample, view: View, labels: Array) -> None:
    if view.is_strips:
        moves = np.c_[np.zeros(len(labels)), labels - sample.labels]
        view = view._replace(points=view.points + moves)
    draw_rows(ax, view, labels, scale=0.7)


def _draw_paths(ax: Axes, paths: Array, step: int) -> None:
    """Draw the centres up to the update of `step`; `paths` is (k, n_iter + 1, 2)."""
    size = 70 if len(paths) <= 10 else 30
    halo = [withStroke(linewidth=2.6, foreground="white")]
    lines = list(paths[:, : step + 2])
    ax.add_collection(LineCollection(lines, colors=INK, lw=1.2, path_effects=halo))
    before, after = paths[:, step], paths[:, step + 1]
    style: dict[str, Any] = {"edgecolors": INK, "zorder": 3}
    ax.scatter(before[:, 0], before[:, 1], 2.2 * size, facecolors="none", **style)
    ax.scatter(after[:, 0], after[:, 1], size, palette(len(paths)), marker="X", **style)
    ax.update_datalim(paths.reshape(-1, 2))  # the same limits in every panel


def _draw_objective(ax: Axes, inertias: Array, steps: Array) -> None:
    iterations = np.arange(1, len(inertias) + 1)
    ax.plot(iterations, inertias, color=INK, marker="o", markevery=steps.tolist())
    ax.xaxis.set_major_locator(whole_ticks())
    ax.set(title="Objective before each update", xlabel="iteration", ylabel="inertia")
