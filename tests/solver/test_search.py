"""The default search finds every cluster, and hands over to the plain loop."""

import numpy as np
import pytest
from cases import assert_consistent, cloud, every_space, make
from numpy.testing import assert_array_equal
from oracles import kernel_objective, plain_lloyd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize

from skcluster import KernelKMeans, LloydKMeans
from skcluster._euclidean.space import EuclideanSpace
from skcluster._kernel.exact.space import KernelSpace
from skcluster._kernel.gram import StoredGram
from skcluster._runtime.workers import Workers
from skcluster._solver.lloyd import settle
from skcluster._solver.search.momentum import coast
from skcluster._solver.search.policy import resize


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


def test_an_exact_kernel_finds_topics_that_landmarks_miss():
    rng = np.random.default_rng(0)
    y = np.arange(1500) % 4
    X = normalize(rng.poisson(0.01 + 0.024 * (np.arange(3000) % 4 == y[:, None])))
    K = rbf_kernel(X, gamma=0.5)
    for seed in range(3):
        model = KernelKMeans(4, kernel="precomputed", random_state=seed)
        assert adjusted_rand_score(y, model.fit_predict(K)) > 0.8


def test_the_span_of_means_keeps_how_much_nearer_a_row_is_to_each():
    X, labels = cloud(80, 9), np.arange(80) % 4
    weights = np.random.default_rng(0).uniform(1, 3, 80)
    space = KernelSpace(StoredGram(X @ X.T, Workers()), weights)
    exact = space.partition(space.centers_of(labels, 4))
    span = space.span(exact)
    flat = span.partition(span.centers_of(exact.labels, 4))
    missed = exact.distances_to(np.arange(4)) - flat.distances_to(np.arange(4))
    assert span.n_features == 3
    assert np.ptp(missed, axis=0) == pytest.approx(0, abs=1e-9)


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


@pytest.mark.parametrize("max_iter", [15, 300])
def test_momentum_gets_further_than_the_loop_and_keeps_rows_nearest(max_iter):
    X = np.sort(np.random.default_rng(0).random(4000))[:, None]
    space = EuclideanSpace(X, np.ones(len(X)), Workers())
    plain, fast = (space.partition(X[:2000:100].copy()) for _ in range(2))
    settle(plain, 0, max_iter)
    coast(fast, max_iter, 0, False)
    assert fast.inertia() < plain.inertia()
    assert_array_equal(fast.labels, abs(X - fast.centers.T).argmin(axis=1))


def test_no_single_move_improves_a_small_table():
    X = cloud(60, 5)
    for seed in range(5):
        model = LloydKMeans(9, random_state=seed).fit(X)
        for row, cluster in np.ndindex(60, 9):
            labels = model.labels_.copy()
            labels[row] = cluster
            assert kernel_objective(X @ X.T, labels) > model.inertia_ * (1 - 2e-6)


class TestManyClusters:
    @pytest.mark.parametrize("space", ["euclidean", "cosine", "exact", "lowrank"])
    def test_every_cluster_is_found(self, space):
        X, y = make_blobs(1600, 10, centers=200, cluster_std=0.3, random_state=0)
        for seed in range(3):
            labels = make(space, 200, random_state=seed).fit_predict(X)
            assert adjusted_rand_score(y, labels) == 1, seed

    def test_small_clusters_end_well_below_kmeans(self):
        X = cloud(2000, 8)
        model = LloydKMeans(400, random_state=0).fit(X)
        assert model.inertia_ < 0.95 * KMeans(400, random_state=0).fit(X).inertia_
        assert_array_equal(plain_lloyd(X, model.cluster_centers_)[0][-1], model.labels_)

    @pytest.mark.parametrize("metric", ["euclidean", "cosine"])
    @pytest.mark.parametrize("init", ["top-down", "k-means++"])
    @pytest.mark.parametrize("refine", [True, False])
    def test_storage_order_weights_and_threads_change_nothing(
        self, metric, init, refine
    ):
        rng = np.random.default_rng(0)
        X, weights = rng.poisson(0.7, (8000, 12)) * 1.0, rng.integers(0, 3, 8000)
        model = LloydKMeans(
            150, metric=metric, init=init, refine=refine, random_state=0
        )
        labels = model.set_params(n_jobs=1).fit_predict(X, sample_weight=weights)
        repeated = sparse.csr_array(rng.permutation(np.repeat(X, weights, axis=0)))
        assert_array_equal(model.set_params(n_jobs=3).fit(repeated).predict(X), labels)

    @pytest.mark.parametrize("unit", [1e-100, 1e100])
    def test_units_change_nothing(self, unit):
        X, model = cloud(900), LloydKMeans(150, random_state=0)
        labels = model.fit_predict(X * unit, sample_weight=np.full(900, unit**0.3))
        assert_array_equal(labels, model.fit_predict(X))

    def test_weights_of_very_different_sizes(self):
        X, weights = cloud(900), 10.0 ** np.random.default_rng(0).uniform(-15, 15, 900)
        model = LloydKMeans(150, tol=0, random_state=0).fit(X, sample_weight=weights)
        assert len(set(model.labels_)) == 150
        assert_consistent(model, X, weights)

    @every_space
    def test_as_many_clusters_as_rows_or_more(self, space):
        X = cloud(140)
        assert len(set(make(space, 140).fit_predict(X))) == 140 or space == "graph"
        with pytest.warns(ConvergenceWarning, match="distinct rows"):
            model = make(space, 200).fit(np.tile(X, (2, 1)))
        assert model.inertia_ == pytest.approx(0, abs=1e-9)

    def test_a_given_start_is_searched_from(self):
        X, y = make_blobs(1600, 10, centers=200, cluster_std=0.3, random_state=0)
        model = LloydKMeans(
            200, init=X[np.arange(200) % 50], refine=True, random_state=0
        )
        assert adjusted_rand_score(y, model.fit_predict(X)) == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [(1, 30), (29, 30), (30, 30), (90, 30), (300, 30), (20, 150), (400, 150)],
)
def test_a_change_of_k_finds_every_cluster_and_leaves_its_start_alone(before, after):
    X, y = make_blobs(1500, 10, centers=after, cluster_std=0.3, random_state=0)
    space = EuclideanSpace(X, np.ones(len(X)), Workers())
    start = settle(space.partition(X[:before].copy()))
    labels, centers = start.labels.copy(), start.centers.copy()
    found = resize(space, start, after, np.random.default_rng(0))
    assert len(found.centers) == after
    assert adjusted_rand_score(y, found.labels) == 1
    assert_array_equal(start.labels, labels)
    assert_array_equal(start.centers, centers)


@pytest.mark.parametrize(("before", "after"), [(5, 1), (200, 1), (3, 12), (3, 130)])
def test_a_change_of_k_to_one_cluster_or_to_more_than_the_rows(before, after):
    X = cloud(300 if before > after else 10)
    space = EuclideanSpace(X, np.ones(len(X)), Workers())
    start = settle(space.partition(X[:before].copy()))
    found = resize(space, start, after, np.random.default_rng(0))
    assert len(found.centers) == after
    expected = X.var(axis=0).sum() * len(X) if after == 1 else 0
    assert found.inertia() == pytest.approx(expected)
