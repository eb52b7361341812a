"""`plot_search`."""

from collections import Counter
from numbers import Real
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skcluster._estimators.base import BaseKMeans
from skcluster._estimators.pipelines import is_search
from skcluster._runtime.types import Array
from skcluster.plot._style import INK, LITERAL, axes_or_new, palette, whole_ticks

#: Settings that get a colour and a legend entry; the lower-scoring rest are grey.
_MOST_NAMED = 7
#: Scattered values of k that span this factor get a logarithmic axis.
_WIDE = 20


class _Results(NamedTuple):
    """One entry for each candidate, and what is known of all."""

    ks: Array
    settings: list[tuple[tuple[str, Any], ...]]
    scores: Array
    spreads: Array
    best: int
    name: str
    is_own: bool  #: whether the scores are the estimators' own, where 0 has a meaning


def plot_search(
    search: BaseEstimator, *, ax: Axes | None = None, metric: str | None = None
) -> Axes:
    """Draw a fitted search's score over k, and mark the winner.

    Each setting of the other parameters gets a line, and the best seven are named. A
    band around the winner's line spans one standard deviation across the folds. The
    title says so if no candidate beats "no clusters", or the winner is at the edge.

    Parameters
    ----------
    search : estimator
        A fitted search over ``n_clusters``, such as a
        `~sklearn.model_selection.GridSearchCV`; an estimator that was fitted with
        ``n_clusters="auto"`` or a range; or a Pipeline ending in either.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.
    metric : str, default=None
        Which of several scorers to draw. None means the one named by ``refit``.

    Returns
    -------
    ax : matplotlib Axes
        The axes drawn on.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.model_selection import GridSearchCV
    >>> from skcluster import LloydKMeans
    >>> from skcluster.plot import plot_search
    >>> X, _ = make_blobs(300, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    >>> search = GridSearchCV(LloydKMeans(random_state=0), {"n_clusters": range(2, 7)})
    >>> ax = plot_search(search.fit(X))
    >>> ax.get_title()
    'Best: k = 3'
    >>> plt.close(ax.figure)
    """
    while isinstance(search, Pipeline | FrozenEstimator):
        search = search[-1] if isinstance(search, Pipeline) else search.estimator
    ks, settings, scores, spreads, best, name, is_own = (
        _of_search(search, metric) if is_search(search) else _of_model(search)
    )

    ax = axes_or_new(ax)
    ranked = dict.fromkeys(settings[at] for at in [best, *np.argsort(-scores)])
    colors, entries = palette(_MOST_NAMED), []
    for rank, setting in enumerate(ranked):
        line = np.flatnonzero([each == setting for each in settings])
        line = line[np.argsort(ks[line], kind="stable")]
        color = colors[rank] if rank < _MOST_NAMED else "0.8"
        order = 2 + 1 / (rank + 2)
        (drawn,) = ax.plot(ks[line], scores[line], "o-", c=color, ms=4, zorder=order)
        if rank == 0:
            band = scores[line] - spreads[line], scores[line] + spreads[line]
            ax.fill_between(ks[line], *band, color=color, alpha=0.15, lw=0)
        if rank < _MOST_NAMED:
            entries.append((drawn, _describe(setting) or "defaults"))
        elif rank == _MOST_NAMED:
            entries.append((drawn, f"{len(ranked) - _MOST_NAMED} more"))
    ax.scatter(ks[best], scores[best], 260, "gold", marker="*", ec=INK, zorder=3)
    if len(ranked) > 1:
        _draw_legend(ax, entries)
    title = ", ".join(
        filter(None, [f"Best: k = {ks[best]}", _describe(settings[best])])
    )
    lines = shorten(title, 60, placeholder=" ..."), _doubt(ks, scores, best, is_own)
    ax.set_title("\n".join(filter(None, lines)), **LITERAL)
    ax.margins(y=0.1)
    ax.set_xlabel("number of clusters, k")
    ax.set_ylabel(name, **LITERAL)
    if ks.max() > _WIDE * ks.min() and len(set(ks)) < np.ptp(ks) / 2:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    else:
        ax.xaxis.set_major_locator(whole_ticks())
    return ax


def _of_model(model: Any) -> _Results:
    if not isinstance(model, BaseKMeans):
        raise TypeError(
            "search must be a fitted search, such as a GridSearchCV, or an estimator "
            f"that chose its own k; got {type(model).__name__}."
        )
    check_is_fitted(model)
    if not hasattr(model, "scores_"):
        raise ValueError(
            "The model did not choose its k: fit it with n_clusters='auto' or a range."
        )
    ks, scores = np.array(list(model.scores_)), np.array(list(model.scores_.values()))
    best = list(model.scores_).index(model.n_clusters_)
    return _Results(ks, [()] * len(ks), scores, 0 * scores, best, "score", True)


def _of_search(search: Any, metric: str | None) -> _Results:
    check_is_fitted(search)
    metric = _choose_metric(search, metric)
    scores = np.asarray(search.cv_results_[f"mean_test_{metric}"], dtype=np.float64)
    if not np.isfinite(scores).any():
        raise ValueError(f"No candidate of the search has a finite test {metric}.")
    scores = np.where(np.isfinite(scores), scores, np.nan)
    spreads = np.asarray(search.cv_results_[f"std_test_{metric}"])
    # The search's choice stands, unless it was made by another of its scorers.
    is_judge = not isinstance(search.refit, str) or metric in ("score", search.refit)
    best = getattr(search, "best_index_", None) if is_judge else None
    best = int(np.nanargmax(scores) if best is None else best)
    clusterer = search.estimator
    while isinstance(clusterer, Pipeline):
        clusterer = clusterer[-1]
    is_own = search.scoring is None and isinstance(clusterer, BaseKMeans)
    name = f"mean test {metric}"
    return _Results(*_candidates(search), scores, spreads, best, name, is_own)


def _doubt(ks: Array, scores: Array, best: int, is_own: bool) -> str:
    """Say why the winner may not be the answer, if there is a reason."""
    if is_own and scores[best] <= 0:
        return 'No candidate beats "no clusters", which scores 0'
    if ks.min() < ks[best] == ks.max():
        return "That is the largest k tried: try more"
    if 2 < ks[best] == ks.min() < ks.max():
        return "That is the smallest k tried: try fewer"
    return ""


def _choose_metric(search: Any, metric: str | None) -> str:
    prefix = "mean_test_"
    known = [key[len(prefix) :] for key in search.cv_results_ if key.startswith(prefix)]
    if metric is None:
        metric = known[0] if len(known) == 1 else search.refit
    if metric not in known:
        raise ValueError(f"metric must name one of the search's scores: {known}.")
    return str(metric)


def _candidates(search: Any) -> tuple[Array, list[tuple[tuple[str, Any], ...]]]:
    """Return each candidate's k, and its other parameters as (name, value) pairs."""
    candidates = search.cv_results_["params"]
    keys = list(dict.fromkeys(key for params in candidates for key in params))
    short = {key: key.rpartition("__")[2] for key in keys}
    k_keys = [key for key in keys if short[key] == "n_clusters"]
    if len(k_keys) != 1:
        raise ValueError(
            f"The search must vary exactly one n_clusters parameter; it varies {keys}."
        )
    (k_key,), uses = k_keys, Counter(short.values())
    names = {key: short[key] if uses[short[key]] == 1 else key for key in keys}
    ks, settings = [], []
    for at, params in enumerate(candidates):
        model = clone(search.estimator).set_params(**clone(params, safe=False))
        ks.append(model.get_params()[k_key])
        others = {names[key]: params[key] for key in params if key != k_key}
        if "n_resources" in search.cv_results_:  # successive halving repeats candidates
            others["n_resources"] = search.cv_results_["n_resources"][at]
        settings.append(tuple((name, _comparable(others[name])) for name in others))
    return np.array(ks), settings


def _comparable(value: object) -> object:
    return value if isinstance(value, Real | str) else " ".join(repr(value).split())


def _describe(setting: tuple[tuple[str, Any], ...]) -> str:
    return ", ".join(
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in setting
    )


def _draw_legend(ax: Axes, entries: list[tuple[Any, str]]) -> None:
    # A legend parses its labels, and may drop those that start with an underscore.
    handles = [handle for handle, _ in entries]
    legend = ax.legend(handles, ["setting"] * len(entries), fontsize="small")
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label if len(label) <= 70 else f"{label[:67]}...", **LITERAL)
