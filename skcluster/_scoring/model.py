"""Scoring a fitted model: held-out rows are judged together with its summary."""

from collections.abc import Callable

import numpy as np

from skcluster._data.matrices import dense, stack
from skcluster._data.rows import distinct_rows
from skcluster._data.sphere import directions
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._scoring.blobs import Blobs, as_blobs, joined
from skcluster._scoring.criterion import adopted, criterion
from skcluster._scoring.evidence import Scene, Shapes
from skcluster._scoring.judge import Judge
from skcluster._scoring.regroup import across_holes, clumps, merged_to, unseen_apart
from skcluster._scoring.summary import (
    Clusters,
    Summary,
    describe,
    stored_clusters,
    was_made_from,
)
from skcluster._scoring.valleys import link_neighbors


def score_model(
    summary: Summary,
    X: Matrix,
    weights: Array,
    predict: Callable[[Matrix], Array],
    workers: Workers,
) -> float:
    """Judge a model's clusters on its training `summary` and the rows `X` together."""
    geometry, k = summary["geometry"], summary["n_clusters"]
    if geometry == "cosine":
        X, weights = directions(X, weights, workers)
    if k == 1 or not weights.any():
        return 0.0
    points, kept, gram = X, summary.get("rows"), None
    if geometry == "precomputed":
        points = dense(X[:, summary["columns"]])
        gram = summary["rows"][0][summary["landmarks"]]
    rows = distinct_rows(points, weights, workers)
    judge = Judge(rows.X, rows.weights, workers, geometry=geometry, landmark_gram=gram)
    clusters = stored_clusters(summary)
    # The training rows must not count twice. Some fits leave them unmerged.
    if was_made_from(summary, rows.X) or was_made_from(summary, points):
        clusters = None
    elif kept is not None and judge.is_curved:
        kept = kept[0] @ judge.to_coordinates, kept[1], kept[2]
        clusters = describe(kept[0], kept[1], kept[2], workers)
    if clusters is None:
        return judge.score(predict(X[rows.source[judge.rows(k)]]), k)

    labels = predict(X[rows.source[judge.node_rows]])
    if labels.max() < 0:
        return 0.0
    scene, pieces, is_kept = _pooled(judge, labels, clusters, kept, workers)
    labels = merged_to(k, scene, pieces, is_kept, workers)
    return criterion(scene, labels, is_kept, workers)


def _pooled(
    judge: Judge,
    labels: Array,
    clusters: Clusters,
    kept: tuple[Array, Array, Array] | None,
    workers: Workers,
) -> tuple[Scene, Array, Array]:
    """Join the trained `clusters` and any `kept` rows with the judge's labelled nodes.

    Returns the scene, the piece of a cluster that each of its parts is in, and whether
    each part is kept in rather than left out.
    """
    parts = joined(Blobs(*clusters.blobs), as_blobs(judge.nodes, judge.node_weights))
    n_trained, graph = len(clusters.labels), judge.graph
    owners = n_trained + np.arange(len(labels))
    is_kept = np.concatenate([np.ones(n_trained, dtype=bool), labels >= 0])
    labels = np.concatenate([clusters.labels, adopted(judge.nodes, labels, workers)])
    steps = np.where(judge.steps > 0, judge.steps, clusters.steps)
    space = steps, judge.n_dimensions, judge.is_curved

    if kept is not None:
        X, weights, kept_labels = kept
        weights = np.r_[graph.weights, (kept_labels >= 0) * weights / weights.mean()]
        nodes = distinct_rows(stack([judge.nodes, X]), weights, workers)
        graph = link_neighbors(nodes.X, nodes.weights, workers)
        owners = np.r_[owners, clusters.labels.searchsorted(kept_labels)][nodes.source]
        pieces = across_holes(graph, labels[owners], owners >= n_trained)
        if pieces is not None and is_kept.all():
            parts = as_blobs(nodes.X, nodes.weights)
            scene = Scene(parts, graph, np.arange(len(pieces)), *space)
            return scene, pieces, is_kept[owners]
    scene = Scene(parts, graph, owners, *space, Shapes(*clusters.shapes))
    # A clump of rows that are all left out has nothing to be placed by.
    held_out = (
        clumps(judge.graph) if is_kept.all() else np.zeros(len(judge.node_rows), int)
    )
    return scene, unseen_apart(scene, labels, held_out, is_kept, workers), is_kept
