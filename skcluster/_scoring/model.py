"""Scoring a fitted model: held-out rows are judged together with its summary."""

from collections.abc import Callable

import numpy as np

from skcluster._data.rows import distinct_rows, stack
from skcluster._data.sphere import directions
from skcluster._data.validation import dense
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._scoring.blobs import Blobs, joined
from skcluster._scoring.borders import Scene, Shapes, find_borders
from skcluster._scoring.criterion import adopted, criterion, renumbered, split_bits
from skcluster._scoring.judge import Judge
from skcluster._scoring.summary import Clusters, Summary, describe, fingerprint
from skcluster._scoring.valleys import neighbor_graph

#: Fingerprints this near each other, for their size, differ by rounding alone.
_ROUNDING = 1e-12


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
    labels = predict(X[rows.source[judge.rows(k)]])

    clusters = Clusters(*summary["clusters"]) if "clusters" in summary else None
    # The training rows must not count twice. Some fits leave them unmerged.
    if _was_trained_on(summary, rows.X) or _was_trained_on(summary, points):
        clusters = None
    elif kept is not None and judge.is_curved:
        kept = kept[0] @ judge.to_coordinates, *kept[1:]
        clusters = describe(kept[0], kept[1], kept[2], workers)
    if clusters is None or labels.max() < 0:
        return judge.score(labels, k)

    scene, n_trained = (
        _pooled_scene(judge, k, clusters, kept, workers),
        len(clusters.labels),
    )
    is_kept = np.r_[np.ones(n_trained, dtype=bool), labels >= 0]
    labels = np.r_[clusters.labels, adopted(judge.parts(k).means, labels, workers)]
    labels = _regrouped(scene, renumbered(labels), is_kept, n_trained, k, workers)
    return criterion(scene, labels, is_kept, workers)


def _was_trained_on(summary: Summary, X: Matrix) -> bool:
    n_rows, mix = summary.get("fingerprint", (0, None))
    return n_rows == X.shape[0] and np.allclose(
        fingerprint(X)[1], mix, rtol=0, atol=_ROUNDING * np.abs(mix).max()
    )


def _pooled_scene(
    judge: Judge,
    n_clusters: int,
    clusters: Clusters,
    kept: tuple[Array, Array, Array] | None,
    workers: Workers,
) -> Scene:
    """Return the trained `clusters` as parts, followed by the judge's rows."""
    owners = len(clusters.labels) + judge.owners(n_clusters)
    if kept is None:
        graph = judge.graph
    else:
        X, weights, labels = kept
        weights = np.r_[
            judge.node_weights / judge.node_weights.mean(),
            (labels >= 0) * weights / weights.mean(),
        ]
        nodes = distinct_rows(stack([judge.nodes, X]), weights, workers)
        graph = neighbor_graph(nodes.X, nodes.weights, workers)
        owners = np.r_[owners, clusters.labels.searchsorted(labels)][nodes.source]
    steps = np.where(judge.steps > 0, judge.steps, clusters.steps)
    return Scene(
        joined(Blobs(*clusters.blobs), judge.parts(n_clusters)),
        graph,
        owners,
        steps,
        judge.n_dimensions,
        judge.is_curved,
        Shapes(*clusters.shapes),
    )


def _regrouped(
    scene: Scene,
    labels: Array,
    is_kept: Array,
    n_trained: int,
    n_clusters: int,
    workers: Workers,
) -> Array:
    """Return the parts' labels, with room made for clusters that the model never saw.

    In a sorted table, a fold may hold such a cluster. Held-out rows that have a real
    border with the training rows of their label become a cluster of their own. The
    borders that earn least are then closed, to bring the count back to `n_clusters`.
    """
    is_held_out = np.arange(len(labels)) >= n_trained
    halves = renumbered(2 * labels + is_held_out)
    names = np.empty(halves.max() + 1, dtype=np.intp)
    names[halves] = labels
    pairs, credits, _ = find_borders(scene, halves, is_kept, workers)
    is_whole = np.bincount(names) == 1
    is_whole[names[pairs[0, (names[pairs[0]] == names[pairs[1]]) & (credits <= 0)]]] = (
        True
    )
    if is_whole.all():
        return labels

    labels = renumbered(2 * labels + (is_held_out & ~is_whole[labels]))
    pairs, credits, shares = find_borders(scene, labels, is_kept, workers)
    earnings = credits * [split_bits(*sides) for sides in shares[pairs.T].tolist()]
    groups, n_spare = np.arange(len(shares)), len(shares) - n_clusters
    for first, second in pairs.T[earnings.argsort(kind="stable")]:
        if n_spare <= 0:
            break
        if groups[first] != groups[second]:
            groups[groups == groups[second]] = groups[first]
            n_spare -= 1
    return groups[labels]
