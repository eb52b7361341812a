"""Slow, obvious versions of the formulas."""

import numpy as np
from scipy.spatial.distance import cdist


def squared_distances(X, centers):
    return cdist(X, centers, "sqeuclidean")


def plain_lloyd(X, centers, weights=None, on_sphere=False):
    """Return every iteration's labels until none changes, and the last centres."""
    weights = np.ones(len(X)) if weights is None else weights
    steps = []
    if on_sphere:
        X = X / np.linalg.norm(X, axis=1, keepdims=True)
    while len(steps) < 2 or (steps[-1] != steps[-2]).any():
        if on_sphere:
            centers = centers / np.linalg.norm(centers, axis=1, keepdims=True)
        labels = squared_distances(X, centers).argmin(axis=1)
        steps.append(labels)
        centers = np.array(
            [
                np.average(X[labels == c], 0, weights[labels == c])
                for c in range(len(centers))
            ]
        )
    if on_sphere:
        centers = centers / np.linalg.norm(centers, axis=1, keepdims=True)
    return steps, centers


def to_means(K, labels, weights=None):
    """Return the three-term squared distance from each row to each cluster's mean."""
    weights = np.ones(len(K)) if weights is None else weights
    columns = []
    for cluster in range(labels.max() + 1):
        shares = weights * (labels == cluster) / weights[labels == cluster].sum()
        columns.append(K.diagonal() - 2 * K @ shares + shares @ K @ shares)
    return np.column_stack(columns)


def kernel_objective(K, labels, weights=None):
    weights = np.ones(len(K)) if weights is None else weights
    return weights @ to_means(K, labels, weights)[np.arange(len(K)), labels]


def plain_kernel_lloyd(K, rows, weights=None):
    """Return every iteration's labels, from centres on `rows`, until none changes."""
    steps = [(K.diagonal()[rows] - 2 * K[:, rows]).argmin(axis=1)]
    while len(steps) < 2 or (steps[-1] != steps[-2]).any():
        steps.append(to_means(K, steps[-1], weights).argmin(axis=1))
    return steps


def feature_distances(K):
    squares = K.diagonal()[:, None] - 2 * K + K.diagonal()
    return np.sqrt(np.maximum(squares, 0))
