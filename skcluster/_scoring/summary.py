"""What a fit remembers of its rows for `score`.

A summary is a dict of arrays and built-in types:

``geometry``, ``n_clusters``
    As given to `summarize`.
``fingerprint``
    Tells the training rows when `score` is given them again.
``clusters``
    The fields of `Clusters`, unless no row has a cluster or the kernel is precomputed.
    In a pickle, their means are sparse if that is smaller.
``used``
    The fields of `UsedColumns`, if ``clusters`` has only those.
``rows``
    A few rows, their weights and their labels, if the model may keep rows.
``columns``, ``landmarks``
    For a precomputed kernel: the columns that ``rows`` has, and the rows among them
    that those columns stand for.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from skcluster._data.columns import UsedColumns, used_columns
from skcluster._data.matrices import compact, dense, take_rows
from skcluster._data.rows import distinct_rows, generic_direction
from skcluster._data.sampling import spaced
from skcluster._data.ties import TIE
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._scoring.blobs import as_blobs, bulk, measure_lines, nearest_means
from skcluster._scoring.criterion import renumbered
from skcluster._scoring.precomputed import rows_to_keep
from skcluster._scoring.sample import ROWS_PER_CLUSTER, n_graph_rows, thin
from skcluster._scoring.steps import column_steps

Summary: TypeAlias = dict[str, Any]

#: Numbers that a model may keep from its training rows: graph detail against its size.
_KEPT_VALUES = 48_000
#: Rows that show the columns' steps. Held-out rows show those that these miss.
_STEP_ROWS = 64
#: Describing more clusters than this would take as long as finding them, and double the
#: model. Their held-out rows are judged alone.
_MOST_DESCRIBED = 512
#: Rows in a fingerprint, and the most columns.
_FINGERPRINT_ROWS, _FINGERPRINT_WIDTH = 16, 64


class Clusters(NamedTuple):
    """The fields of `Blobs` and of `Shapes` for the clusters that have rows."""

    labels: Array
    blobs: tuple[Array, ...]
    shapes: tuple[Array, Array]
    steps: Array


def summarize(
    X: Matrix,
    weights: Array,
    labels: Array,
    n_clusters: int,
    workers: Workers,
    *,
    geometry: str,
    keep_rows: bool,
) -> Summary:
    """Return what `score_model` needs to know of the distinct training rows `X`.

    `geometry` is "euclidean", "cosine" (`X` has unit rows) or "precomputed" (`X` is
    the kernel matrix). Without `keep_rows` only each cluster's moments are kept. Rows
    with the label -1 are left out.
    """
    summary = blank_summary(geometry, n_clusters)
    if geometry == "precomputed":
        chosen, kept_weights, landmarks = rows_to_keep(weights)
        X = dense(X[:, chosen[landmarks]])
        return summary | {
            "fingerprint": _fingerprint(distinct_rows(X, weights, workers).X),
            "rows": (X[chosen].astype(np.float64), kept_weights, labels[chosen]),
            "columns": chosen[landmarks],
            "landmarks": landmarks,
        }

    summary["fingerprint"], size = _fingerprint(X), n_graph_rows(X.shape[1])
    if n_clusters > _MOST_DESCRIBED:
        return summary
    chosen, weights = thin(weights, max(size, ROWS_PER_CLUSTER * n_clusters))
    if len(chosen) < len(labels):
        X, labels = take_rows(X, chosen, workers), labels[chosen]
    used = used_columns(X)
    if used:
        summary["used"] = tuple(used)
    if clusters := describe(used.narrow(X) if used else X, weights, labels, workers):
        summary["clusters"] = tuple(clusters)
    if keep_rows and X.shape[1] <= _KEPT_VALUES:
        chosen, weights = thin(weights, min(size, _KEPT_VALUES // X.shape[1]))
        summary["rows"] = dense(X[chosen]).astype(np.float64), weights, labels[chosen]
    return summary


def compact_summary(summary: Summary) -> Summary:
    """Return `summary` as a pickle holds it."""
    if "clusters" not in summary:
        return summary
    labels, (means, *moments), *rest = summary["clusters"]
    return summary | {"clusters": (labels, (compact(means), *moments), *rest)}


def stored_clusters(summary: Summary) -> Clusters | None:
    """Return the clusters that `summarize` described, in all the columns."""
    if "clusters" not in summary:
        return None
    clusters = Clusters(*summary["clusters"])
    means, steps = dense(clusters.blobs[0]), clusters.steps
    if "used" in summary:
        used = UsedColumns(*summary["used"])
        means, steps = used.widen(means), used.widen(steps[None])[0]
    return clusters._replace(blobs=(means, *clusters.blobs[1:]), steps=steps)


def blank_summary(geometry: str, n_clusters: int) -> Summary:
    """Return the summary of a model that knows no rows, such as given centres."""
    return {"geometry": geometry, "n_clusters": int(n_clusters)}


def upgrade_summary(old: Summary) -> Summary:
    """Return a summary of version 0.1.0, which has a k x k table, in today's form."""
    summary = {key: old[key] for key in old if key != "blobs"}
    if "blobs" in old:
        labels, sizes, means, variances, along = old["blobs"]
        counts, nearest = np.maximum(sizes, 1), nearest_means(means, Workers())
        blobs = means, sizes, counts, 1 / counts, variances
        shapes = _shapes(nearest, np.take_along_axis(along, nearest, 1), variances)
        summary["clusters"] = labels, blobs, shapes, np.zeros(means.shape[1])
    return summary


def describe(
    X: Matrix, weights: Array, labels: Array, workers: Workers
) -> Clusters | None:
    """Describe the clusters of a few rows, if any row has one."""
    is_kept = labels >= 0
    if not is_kept.any():
        return None
    if not is_kept.all():
        X, weights, labels = X[is_kept], weights[is_kept], labels[is_kept]
    parts, names = as_blobs(X, weights), np.bincount(labels).nonzero()[0]
    labels = renumbered(labels)
    blobs, shares = bulk(parts, labels, is_kept[is_kept], workers)
    nearest = nearest_means(blobs.means, workers)
    steps = column_steps(spaced(X, _STEP_ROWS).astype(np.float64, copy=False))
    ends = np.array([np.arange(len(names)).repeat(nearest.shape[1]), nearest.ravel()])
    lines = measure_lines(X, labels, shares, blobs.means, ends, steps, workers)
    shapes = _shapes(nearest, lines.variances.reshape(nearest.shape), blobs.variances)
    return Clusters(names, tuple(blobs), shapes, steps)


def was_made_from(summary: Summary, X: Matrix) -> bool:
    """Tell whether `X` holds the rows that `summarize` was given."""
    n_rows, mix = summary.get("fingerprint", (0, None))
    return n_rows == X.shape[0] and bool(
        np.abs(_fingerprint(X)[1] - mix).max() <= TIE * np.abs(mix).max()
    )


def _fingerprint(X: Matrix) -> tuple[int, Array]:
    """Return the number of rows, and a mix of a few of them."""
    few = spaced(X, _FINGERPRINT_ROWS)
    mix = generic_direction(few.shape[0]) @ few
    if len(mix) > _FINGERPRINT_WIDTH:
        columns = mix.nonzero()[0]
        mix = np.bincount(
            columns % _FINGERPRINT_WIDTH, mix[columns], _FINGERPRINT_WIDTH
        )
    return X.shape[0], mix


def _shapes(nearest: Array, along: Array, variances: Array) -> tuple[Array, Array]:
    """Return the fields of `Shapes`, in few bytes."""
    shares = along / np.where(variances > 0, variances, np.inf)[:, None]
    return nearest.astype(np.min_scalar_type(len(nearest))), shares.astype(np.float32)
