"""What a fit remembers for `score`, and how held-out rows are judged with it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from skcluster._data.rows import distinct_rows, squared_norms, stack, take_rows
from skcluster._data.sphere import unit_rows
from skcluster._data.validation import dense
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._scoring.blobs import (
    Blobs,
    clearances,
    describe,
    merge,
    side_by_side,
    ward_groups,
)
from skcluster._scoring.criterion import judge
from skcluster._scoring.profiles import coordinate_map
from skcluster._scoring.sample import draw, sample_size

#: Numbers that a model may keep from its training rows: graph detail against its size.
_KEPT_VALUES = 48_000
#: Columns of a precomputed kernel that place a row. More resolve narrower kernels, and
#: leave room for fewer rows.
_LANDMARKS = 120


def summarize(
    X: Matrix,
    weights: Array,
    labels: Array,
    n_clusters: int,
    *,
    geometry: str,
    keep_rows: bool,
) -> dict[str, Any]:
    """Return what `score_model` needs to know of the distinct training rows `X`.

    `geometry` is "euclidean", "cosine" (`X` has unit rows) or "precomputed" (`X` is
    the kernel matrix). Without `keep_rows` only each cluster's moments are kept.
    """
    summary: dict[str, Any] = {"geometry": geometry, "n_clusters": int(n_clusters)}
    if geometry == "precomputed":
        weighted = np.flatnonzero(weights)
        chosen, counts = draw(weights[weighted], _KEPT_VALUES // _LANDMARKS)
        chosen = weighted[chosen]
        landmarks = draw(np.ones(len(chosen)), _LANDMARKS)[0]
        columns = chosen[landmarks]
        rows = dense(X[np.ix_(chosen, columns)]).astype(np.float64, copy=False)
        summary |= {"landmarks": landmarks, "columns": columns}
        return summary | {"rows": (rows, counts, labels[chosen])}

    size = sample_size(X.shape[1])
    chosen, counts = draw(weights, size)
    rows = X if len(weights) <= size else take_rows(X, chosen, Workers())
    labels = labels[chosen]
    summary["blobs"] = tuple(describe(rows, counts, labels))
    if keep_rows and X.shape[1] <= _KEPT_VALUES:
        chosen, counts = draw(counts, min(size, _KEPT_VALUES // X.shape[1]))
        summary["rows"] = dense(rows[chosen]).astype(np.float64), counts, labels[chosen]
    return summary


def score_model(
    summary: dict[str, Any],
    X: Matrix,
    weights: Array,
    predict: Callable[[Matrix], Array],
    workers: Workers,
) -> float:
    """Judge a model's clusters on its training `summary` and the rows `X` together."""
    if summary["geometry"] == "cosine":
        X, is_blank = unit_rows(X, workers)
        weights = np.where(is_blank, 0, weights)
        if not weights.any():
            return 0.0
    is_precomputed = summary["geometry"] == "precomputed"
    points = dense(X[:, summary["columns"]]) if is_precomputed else X
    rows = distinct_rows(points, weights, workers)
    chosen, counts = draw(rows.weights, sample_size(points.shape[1]))
    labels = predict(X[rows.source[chosen]])
    points = rows.X[chosen].astype(np.float64, copy=False)
    n_dimensions, kept = points.shape[1], summary.get("rows")

    if is_precomputed:
        profiles, *rest = summary["rows"]
        to_coordinates, n_dimensions = coordinate_map(profiles[summary["landmarks"]])
        points, kept = points @ to_coordinates, (profiles @ to_coordinates, *rest)
        trained = describe(*kept)
    else:
        trained = Blobs(*summary["blobs"])

    both, n_trained = side_by_side(trained, points, counts, labels), len(trained.labels)
    if _is_same(trained, both):  # the training rows must not count twice
        blobs = describe(points, counts, labels)
    else:
        groups = _regroup(both, n_trained, summary["n_clusters"], n_dimensions)
        blobs = merge(both, groups)
        labels = groups[n_trained + both.labels[n_trained:].searchsorted(labels)]
        if kept is not None:
            union = distinct_rows(
                stack([points, kept[0]]), np.r_[counts, kept[1]], workers
            )
            labels = np.r_[labels, groups[trained.labels.searchsorted(kept[2])]]
            points, counts, labels = union.X, union.weights, labels[union.source]
    return judge(blobs, n_dimensions, points, counts, labels, workers, is_precomputed)


def _is_same(trained: Blobs, both: Blobs) -> bool:
    """Tell whether the new blobs are the trained ones over again."""
    new = slice(len(trained.labels), None)
    return np.array_equal(both.sizes[new], trained.sizes) and bool(
        (
            squared_norms(both.means[new] - trained.means)
            <= 1e-10 * trained.total.max()
        ).all()
    )


def _regroup(
    both: Blobs, n_trained: int, n_clusters: int, n_dimensions: float
) -> Array:
    """Return the cluster of each training blob, then of each held-out blob.

    In a sorted table, a fold may hold a cluster that the model never saw. A held-out
    blob that is separate from its namesake becomes a cluster of its own, and the
    cheapest merges then bring the count back to the model's k.
    """
    same = both.labels[n_trained:, None] == both.labels[:n_trained]
    apart = clearances(both, n_dimensions)[n_trained:, :n_trained] > 0
    unseen = n_trained + np.flatnonzero((same & apart).any(axis=1))
    groups = both.labels.astype(np.intp)
    if not len(unseen):
        return groups
    groups[unseen] = groups.max() + 1 + np.arange(len(unseen))
    merged = merge(both, groups)
    return ward_groups(merged, n_clusters)[merged.labels.searchsorted(groups)]
