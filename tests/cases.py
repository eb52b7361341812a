"""One model for each space, and the data and checks that many tests share."""

import warnings
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from skcluster import KernelKMeans, LloydKMeans

SIX_ROWS = np.array([[1, 2], [1.5, 1.8], [5, 8], [8, 8], [1, 0.6], [9, 11]])
SPACES = {
    "euclidean": (LloydKMeans, {}),
    "cosine": (LloydKMeans, {"metric": "cosine"}),
    "exact": (KernelKMeans, {}),
    "lowrank": (KernelKMeans, {"algorithm": "lowrank"}),
    "graph": (KernelKMeans, {"kernel": "nearest_neighbors"}),
}
every_space = pytest.mark.parametrize("space", SPACES)
with_and_without_search = pytest.mark.parametrize("refine", [True, False])


def make(space, n_clusters=3, **params):
    estimator, fixed = SPACES[space]
    return estimator(n_clusters, **{"random_state": 0} | fixed | params)


def blobs(n_rows=90, n_features=4, n_blobs=3, spread=1.0, seed=0):
    """Return blobs that differ in place and in direction, and their labels."""
    rng = np.random.default_rng(seed)
    centers = rng.normal(size=(n_blobs, n_features))
    centers[:n_features] += 12 * np.eye(n_blobs, n_features)[:n_features]
    centers[n_features:] *= 9
    y = np.arange(n_rows) % n_blobs
    return centers[y] + rng.normal(scale=spread, size=(n_rows, n_features)), y


def cloud(n_rows=150, n_features=3, seed=0):
    """Return rows with no clusters, on which any difference changes the labels."""
    return np.random.default_rng(seed).normal(size=(n_rows, n_features)) + 0.3


@contextmanager
def may_not_converge():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


def assert_consistent(model, X, weights=None, rtol=1e-6):
    """Check that `labels_` and `inertia_` describe the centres that were returned."""
    assert_array_equal(model.labels_, model.predict(X))
    distances = model.transform(X).astype(np.float64)
    assert np.isfinite(distances).all()
    if getattr(model, "metric", None) != "cosine":
        distances **= 2
    own = distances[np.arange(len(distances)), model.labels_]
    noise = 1e-12 * distances.max() + (1e-12 if isinstance(model, KernelKMeans) else 0)
    assert_allclose(own, distances.min(axis=1), rtol=rtol, atol=noise + 1e-300)
    weights = np.ones(len(own)) if weights is None else weights
    assert_allclose(
        model.inertia_, weights @ own, rtol=rtol, atol=noise * weights.sum()
    )
