"""The default search finds every cluster, and hands over to the plain loop."""

import numpy as np
import pytest
from cases import cloud, make
from numpy.testing import assert_array_equal
from oracles import kernel_objective, plain_lloyd
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel

from skcluster import KernelKMeans, LloydKMeans


def separated(sizes, spread=0.015):
    """Return clusters on a grid of directions, at least ten deviations apart."""
    rng = np.random.default_rng(0)
    grid = np.mgrid[-1:1:8j, -1:1:8j].reshape(2, -1).T
    centers = np.c_[rng.permutation(grid)[: len(sizes)], np.full(len(sizes), 1.5)]
    y = np.repeat(np.arange(len(sizes)), sizes)
    return centers[y] + rng.normal(scale=spread, size=(len(y), 3)), y


@pytest.mark.parametrize("space", ["euclidean", "cosine", "exact", "lowrank"])
@pytest.mark.parametrize("sizes", [[20] * 50, [500] * 3 + [5] * 5], ids=["50", "100:1"])
def test_every_cluster_is_found_from_every_seed(sizes, space):
    X, y = separated(sizes)
    for seed in range(20):
        labels = make(space, len(sizes), random_state=seed).fit_predict(X)
        assert adjusted_rand_score(y, labels) == 1, seed
    plain = [
        make(space, len(sizes), init="random", refine=False, random_state=seed)
        for seed in range(3)
    ]
    assert min(adjusted_rand_score(y, model.fit_predict(X)) for model in plain) < 1


@pytest.mark.parametrize("space", ["euclidean", "lowrank"])
def test_a_sample_of_large_data_keeps_small_far_clusters(space):
    rng = np.random.default_rng(0)
    y = np.repeat(range(5), [40_000, 40_000, 3, 3, 3])
    centers = np.array([[0, 0], [30, 0], [900, 0], [0, 900], [-900, 0]])
    X = centers[y] + rng.normal(scale=0.02, size=(len(y), 2))
    for seed in range(3):
        model = make(space, 5, random_state=seed)
        assert adjusted_rand_score(y, model.fit_predict(X)) == 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_wide_sparse_topics_are_found_as_in_dense_form(metric):
    rng = np.random.default_rng(0)
    y = np.arange(400) % 5
    rates = 0.02 + 0.15 * (np.arange(600) % 10 == y[:, None])
    X = rng.poisson(rates).astype(float)
    model = LloydKMeans(5, metric=metric, random_state=0)
    labels = model.fit_predict(sparse.csr_array(X))
    assert adjusted_rand_score(y, labels) > 0.9
    assert_array_equal(model.fit_predict(X), labels)


def test_storage_does_not_steer_the_search_of_large_data():
    X = cloud(30_000, 40)
    model = LloydKMeans(20, random_state=0)
    assert_array_equal(model.fit_predict(sparse.csr_array(X)), model.fit_predict(X))


def test_the_result_is_a_fixed_point_of_the_plain_loop():
    X = cloud(3000)
    model = LloydKMeans(12, tol=0, keep_history=True, random_state=0).fit(X)
    steps, _ = plain_lloyd(X, model.history_[0].centers)
    assert len(steps) == 2
    assert_array_equal(model.labels_, steps[-1])
    assert model.n_iter_ == len(model.history_) <= 2


@pytest.mark.parametrize("space", ["euclidean", "cosine", "exact", "lowrank"])
def test_a_given_start_is_searched_from_only_on_request(space):
    X, y = separated([20] * 12)
    start = X[[0, 1, 2, 3, 4, 5, 40, 60, 80, 100, 120, 140]]
    plain = make(space, 12, init=start).fit_predict(X)
    assert_array_equal(plain, make(space, 12, init=start, refine=False).fit_predict(X))
    assert adjusted_rand_score(y, plain) < 0.9
    searched = make(space, 12, init=start, refine=True).fit_predict(X)
    assert adjusted_rand_score(y, searched) == 1


def test_a_narrow_kernel_improves_where_the_plain_loop_freezes():
    X = np.random.default_rng(0).random((300, 2))
    start, K = np.arange(300) % 4, rbf_kernel(X, gamma=4000)
    frozen = KernelKMeans(4, gamma=4000, init=start).fit(X)
    searched = KernelKMeans(4, gamma=4000, init=start, refine=True, random_state=0).fit(
        X
    )
    assert searched.inertia_ == pytest.approx(kernel_objective(K, searched.labels_))
    assert searched.inertia_ < frozen.inertia_ - 0.5
