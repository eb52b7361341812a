"""Fitted centres give each row the same answer, however many come with it."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import squared_distances
from scipy import sparse

from skcluster._data.columns import used_columns
from skcluster._euclidean.centroids import Centroids
from skcluster._runtime.workers import Workers


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_row_at_a_time_with_ties(dtype, form):
    X, centers = np.split(np.random.default_rng(0).integers(5, size=(600, 4)), [300])
    expected = squared_distances(X, centers).argmin(axis=1)
    X, model = form(X.astype(float)), Centroids(centers.astype(dtype))
    model.centers.flags.writeable = False
    assert_array_equal(model.labels(X, Workers()), expected)
    for i in range(0, 300, 5):
        assert model.labels(X[i : i + 1], Workers()) == expected[i]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("method", ["labels", "nearest", "distances"])
@pytest.mark.parametrize("n_rows", [1, 10_000])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_unusable_centres_are_refused(value, n_rows, method, form):
    X, centers = form(np.eye(n_rows, 6).clip(max=np.eye(1, 6))), np.eye(3, 6)
    centers[1, 5] = value
    with pytest.raises(ValueError, match="overflow" if value == 1e200 else "finite"):
        getattr(Centroids(centers), method)(X, Workers())


def test_hashed_rows_cost_by_the_columns_that_they_use():
    rng = np.random.default_rng(0)
    columns, centers = rng.choice(2**18, 90, replace=False), np.zeros((20, 2**18))
    centers[:, columns] = rng.normal(size=(20, 90))
    narrow = rng.normal(size=(500, 90)) * (rng.random((500, 90)) < 0.1)
    narrow[:, 60:] = 0  # the centres have columns that no row has
    i, j = narrow.nonzero()
    X = sparse.csr_array((narrow[i, j], (i, columns[j])), shape=(500, 2**18))
    expected, model = squared_distances(narrow, centers[:, columns]), Centroids(centers)
    assert_allclose(model.distances(X, Workers()) ** 2, expected)
    assert_allclose(model.nearest(X, Workers())[1], expected.min(axis=1))
    tracemalloc.start()
    assert_array_equal(model.labels(X, Workers()), expected.argmin(axis=1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < centers.nbytes / 10

    used = used_columns(X, centers)
    assert len(used.columns) <= 91
    assert_array_equal(used.widen(used.narrow(centers)), centers)
    assert_allclose(used.narrow(X) @ used.narrow(centers).T, X @ centers.T)


def test_a_batch_among_very_many_centres():
    rng = np.random.default_rng(0)
    centers = rng.integers(2, size=(9000, 256)).astype(np.float32)
    centers[8000:8020] = centers[5:25]
    X = np.vstack([centers[7990:8030], rng.integers(2, size=(20, 256))])
    with Workers(2) as workers:
        labels = Centroids(centers).labels(X, workers)
    assert_array_equal(labels, squared_distances(X, centers).argmin(axis=1))
