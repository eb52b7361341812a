"""`make_cluster_scorer`."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from skcluster._data.validation import check_parameter, check_rows
from skcluster._estimators.pipelines import steps_of
from skcluster._runtime.types import Data
from skcluster.metrics._separation import separation_score


def make_cluster_scorer(
    metric: Callable[..., float],
    *,
    greater_is_better: bool = True,
    worst: float = -1e12,
    **kwargs: Any,
) -> Callable[..., float]:
    """Turn a `metric(X, labels)` into a `scoring` argument for a search.

    Inside a Pipeline, frozen or not, the metric sees the rows as the clusterer does.
    It does not see the rows that `trim` leaves out, unless it is `separation_score`,
    which has its own way to count them.

    Parameters
    ----------
    metric : callable
        Such as `kernel_silhouette_score` or `sklearn.metrics.silhouette_score`.
    greater_is_better : bool, default=True
        False negates the metric, as `sklearn.metrics.davies_bouldin_score` needs.
    worst : float, default=-1e12
        The score where the metric is undefined: it is not finite, or it refuses rows
        that are all in one cluster or each in their own. -1 suits a silhouette.
    **kwargs
        Passed on to `metric`.

    Returns
    -------
    scorer : callable
        Takes a fitted estimator, `X` and an ignored `y`.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.metrics import silhouette_score
    >>> from sklearn.model_selection import GridSearchCV
    >>> from skcluster import LloydKMeans
    >>> from skcluster.metrics import make_cluster_scorer
    >>> X, _ = make_blobs(200, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    >>> scorer = make_cluster_scorer(silhouette_score)
    >>> grid = {"n_clusters": [1, 2, 3, 4]}
    >>> GridSearchCV(LloydKMeans(), grid, scoring=scorer).fit(X).best_params_
    {'n_clusters': 3}
    """
    if not callable(metric):
        raise TypeError(
            f"metric={metric!r} is not valid: use a function of X and labels."
        )
    check_parameter("greater_is_better", greater_is_better, False, True)
    check_parameter("worst", worst, kind=Real)
    sign = 1 if greater_is_better else -1
    return partial(_score, partial(metric, **kwargs), sign, float(worst))


def _score(
    metric: partial[float],
    sign: int,
    worst: float,
    estimator: Any,
    X: Data,
    y: object = None,
) -> float:
    *steps, clusterer = steps_of(estimator)
    for step in steps:
        X = step.transform(X)
    labels = np.asarray(clusterer.predict(X))
    is_kept = labels != -1
    if not is_kept.any():
        return worst
    if not is_kept.all() and metric.func is not separation_score:
        X, labels = check_rows(X)[is_kept], labels[is_kept]
        if get_tags(clusterer).input_tags.pairwise and X.shape[1] == len(is_kept):
            X = X[:, is_kept]
    try:
        score = sign * float(metric(X, labels))
    except (ValueError, ZeroDivisionError):
        if 1 < len(np.unique(labels)) < len(labels):
            raise
        return worst
    return score if np.isfinite(score) else worst
