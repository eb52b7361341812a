"""Scoring many clusterings of the same rows, with one sample and one graph."""

from functools import cached_property

import numpy as np

from skcluster._data.matrices import dense, take_rows
from skcluster._data.rows import distinct_rows
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._scoring.blobs import Blobs, as_blobs
from skcluster._scoring.criterion import adopted, criterion, renumbered
from skcluster._scoring.evidence import Scene
from skcluster._scoring.precomputed import coordinate_map, rows_to_keep
from skcluster._scoring.sample import n_graph_rows, n_moment_rows, thin
from skcluster._scoring.steps import column_steps
from skcluster._scoring.valleys import Links, link_neighbors


class Judge:
    """Scores any labels of the distinct rows `X`, as `score` does on training rows.

    `X`, `weights` and `geometry` are as for `summarize`. A precomputed kernel's rows
    may be given as their values at the landmarks, together with the `landmark_gram`.
    """

    def __init__(
        self,
        X: Matrix,
        weights: Array,
        workers: Workers,
        *,
        geometry: str,
        landmark_gram: Array | None = None,
    ) -> None:
        self.is_curved, self.n_dimensions = geometry == "precomputed", float(X.shape[1])
        self._workers, self._source = workers, np.arange(len(weights))
        if self.is_curved:
            if landmark_gram is None:
                kept, _, landmarks = rows_to_keep(weights)
                X = dense(X[:, kept[landmarks]])
                landmark_gram = X[kept[landmarks]].astype(np.float64)
            X, weights, self._source, _ = distinct_rows(X, weights, workers)
            self.to_coordinates, self.n_dimensions = coordinate_map(landmark_gram)
            X = X @ self.to_coordinates
        self._X, self._weights = X, weights
        self._nodes, self.node_weights = thin(weights, n_graph_rows(X.shape[1]))
        self.node_rows = self._source[self._nodes]
        self._samples: dict[int, tuple[Array, Blobs]] = {}

    def rows(self, n_clusters: int) -> Array:
        """Return the positions in `X` of the rows whose labels `score` needs."""
        return self._source[self._sample(n_clusters)[0]]

    def score(self, labels: Array, n_clusters: int) -> float:
        """Score the `labels` of `X[self.rows(n_clusters)]`; -1 leaves a row out."""
        (chosen, parts), is_kept = self._sample(n_clusters), labels >= 0
        labels = adopted(parts.means, labels, self._workers)
        if labels.min() == labels.max():
            return 0.0
        scene = Scene(
            parts,
            self.graph,
            chosen.searchsorted(self._nodes),
            self.steps,
            self.n_dimensions,
            self.is_curved,
        )
        return criterion(scene, labels, is_kept, self._workers)

    @cached_property
    def nodes(self) -> Matrix:
        """The rows of the graph."""
        return self._X[self._nodes].astype(np.float64, copy=False)

    @cached_property
    def graph(self) -> Links:
        """The neighbour graph, which is the same for every k."""
        return link_neighbors(self.nodes, self.node_weights, self._workers)

    @cached_property
    def steps(self) -> Array:
        """The steps of the columns."""
        return column_steps(self.nodes)

    def _sample(self, n_clusters: int) -> tuple[Array, Blobs]:
        size = min(n_moment_rows(n_clusters), len(self._weights))
        if size not in self._samples:
            chosen, weights = thin(self._weights, size)
            X = self._X
            if size < len(self._weights):  # the graph's rows join, as one more draw
                share = len(self._nodes) / (len(self._nodes) + len(chosen))
                weights = np.r_[(1 - share) * weights, share * self.node_weights]
                chosen, places = np.unique(
                    np.r_[chosen, self._nodes], return_inverse=True
                )
                weights = np.bincount(places, weights)
                X = take_rows(X, chosen, self._workers)
            self._samples[size] = chosen, as_blobs(X, weights)
        return self._samples[size]


def score_labels(X: Matrix, weights: Array, labels: Array, workers: Workers) -> float:
    """Score `labels` (integers from 0, or -1) of rows that need not be distinct."""
    rows = distinct_rows(X, weights, workers)
    if not len(rows.weights):
        return 0.0
    is_counted = rows.target >= 0
    places, weights = rows.target[is_counted], weights[is_counted]
    is_kept, labels = labels[is_counted] >= 0, renumbered(labels[is_counted])
    # Equal rows with different labels stay apart. They follow the order of their
    # clusters' average places, which depends neither on names nor on the input's order.
    centers = np.bincount(labels, places) / np.bincount(labels)
    labels = centers.argsort(kind="stable").argsort()[labels]
    keys = places * len(centers) + labels
    keys, first, merged = np.unique(keys, return_index=True, return_inverse=True)
    X = rows.X if len(keys) == len(rows.weights) else rows.X[places[first]]
    labels = np.where(is_kept, labels, -1)
    n_clusters = len(centers) - (not is_kept.all())
    judge = Judge(X, np.bincount(merged, weights), workers, geometry="euclidean")
    return judge.score(labels[first[judge.rows(n_clusters)]], n_clusters)
