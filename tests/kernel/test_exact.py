"""Exact `KernelKMeans` is the textbook loop in a kernel's feature space."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
from cases import SIX_ROWS, assert_consistent, blobs, cloud, may_not_converge
from joblib import Parallel, parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from oracles import kernel_objective, plain_kernel_lloyd, to_means
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.cluster import SpectralClustering
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel
from sklearn.metrics import adjusted_rand_score, homogeneity_score
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels, rbf_kernel

from skcluster import KernelKMeans, LloydKMeans

MERCER = {
    "poly": ({"gamma": 1, "coef0": 1, "degree": 2}, lambda X: (X @ X.T + 1) ** 2),
    "rbf": ({"gamma": 0.4}, lambda X: np.exp(-0.4 * cdist(X, X) ** 2)),
    "sigmoid": (
        {"gamma": 0.05, "coef0": -0.2},
        lambda X: np.tanh(0.05 * X @ X.T - 0.2),
    ),
}
WITH_GAMMA = "rbf", "laplacian", "poly", "sigmoid", "chi2"
both_algorithms = pytest.mark.parametrize("algorithm", ["exact", "lowrank"])


def gaussian(x, y, width=1.0):
    return np.exp(-((x - y) ** 2).sum() / width)


def test_the_worked_example():
    model = KernelKMeans(2, kernel="linear", init=SIX_ROWS[:2], keep_history=True)
    assert model.fit(SIX_ROWS).history_[0].labels.tolist() == [0, 1, 1, 1, 1, 1]
    assert model.inertia_ == pytest.approx(15.98)


@pytest.mark.parametrize("working_memory", [1024, 0.01], ids=["stored", "tiled"])
@pytest.mark.parametrize("kernel", MERCER)
def test_every_iteration_equals_the_plain_loop(kernel, working_memory):
    X, (params, formula) = cloud(700), MERCER[kernel]
    weights = np.random.default_rng(1).uniform(0.1, 3, len(X))
    K = formula(X)
    steps = plain_kernel_lloyd(K, np.arange(5), weights)
    model = KernelKMeans(
        5, kernel=kernel, init=X[:5], tol=0, keep_history=True, **params
    )
    with config_context(working_memory=working_memory):
        model.fit(X, sample_weight=weights)
    assert_array_equal([step.labels for step in model.history_], steps)
    assert model.inertia_ == pytest.approx(kernel_objective(K, steps[-1], weights))
    expected = np.maximum(to_means(K, steps[-1], weights), 0)
    assert_allclose(model.transform(X) ** 2, expected, atol=1e-9)


def test_a_negative_sigmoid_gamma():
    X, start = cloud(60), np.arange(60) % 3
    K = np.tanh(-0.3 * X @ X.T - 1)
    shared = {"n_clusters": 3, "init": start, "max_iter": 2}
    with may_not_converge():
        named = KernelKMeans(kernel="sigmoid", gamma=-0.3, coef0=-1, **shared).fit(X)
        given = KernelKMeans(kernel="precomputed", **shared).fit(K)
    assert_array_equal(named.labels_, given.labels_)
    assert named.inertia_ == pytest.approx(given.inertia_)


def test_the_stop_rule_measures_movement_against_the_total_variance():
    X = cloud(600)
    for tol in 0, 1e-3, 1e-2:
        kernel = KernelKMeans(6, kernel="linear", init=X[:6], tol=tol).fit(X)
        lloyd = LloydKMeans(6, init=X[:6], tol=tol * X.shape[1]).fit(X)
        assert kernel.n_iter_ == lloyd.n_iter_
        assert_array_equal(kernel.labels_, lloyd.labels_)
        assert kernel.inertia_ == pytest.approx(lloyd.inertia_)
        assert_allclose(kernel.transform(X * 2), lloyd.transform(X * 2))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "kernel", [*kernel_metrics(), gaussian, Matern(2.0), RBF() + WhiteKernel()]
)
@pytest.mark.filterwarnings("ignore:.*zero diagonal")  # as additive_chi2 has
def test_every_kernel_agrees_with_its_precomputed_matrix(kernel, form):
    X, new = abs(cloud(60)), abs(cloud(20, seed=1))
    shared = {"n_clusters": 3, "init": np.arange(60) % 3, "tol": 0}
    named = KernelKMeans(kernel=kernel, **shared).fit(form(X))
    params = {} if named.gamma_ is None else {"gamma": named.gamma_}
    K = pairwise_kernels(X, X.copy(), metric=kernel, **params)
    given = KernelKMeans(kernel="precomputed", **shared).fit(form(K))
    assert_array_equal(named.labels_, given.labels_)
    assert named.inertia_ == pytest.approx(given.inertia_)
    block = pairwise_kernels(new, X, metric=kernel, **params)
    assert_array_equal(named.predict(form(new)), given.predict(form(block)))


def test_kernel_params_reach_callables_and_named_kernels():
    X = cloud(40)
    models = [
        KernelKMeans(3, init=X[:3], gamma=0.25),
        KernelKMeans(3, init=X[:3], kernel_params={"gamma": 0.25}),
        KernelKMeans(3, init=X[:3], kernel=gaussian, kernel_params={"width": 4}),
    ]
    assert_allclose([model.fit(X).inertia_ for model in models], models[0].inertia_)


def test_the_scaled_rbf_gamma_is_one_over_the_summed_variances():
    X = cloud() * [1, 10, 100]
    assert KernelKMeans(2).fit(X).gamma_ == pytest.approx(1 / X.var(axis=0).sum())


@both_algorithms
@pytest.mark.parametrize("kernel", WITH_GAMMA)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_few_wild_rows_do_not_set_the_width(form, kernel, algorithm):
    X, y = blobs(300)
    X, weights = abs(X), 1 + np.arange(300) % 4
    model = KernelKMeans(5, kernel=kernel, algorithm=algorithm, random_state=0)
    gamma = model.fit(X[2:], sample_weight=weights[2:]).gamma_
    X[0, 1] = X[1, 2] = 999_999_999
    model.fit(form(X), sample_weight=weights)
    assert model.gamma_ == pytest.approx(gamma)
    assert homogeneity_score(y[2:], model.labels_[2:]) == pytest.approx(1)


def test_a_wild_row_in_a_dask_block_does_not_set_the_width():
    X, y = blobs(30_000)
    X[20_000, 1] = 999_999_999
    model = KernelKMeans(3, random_state=0).fit(da.from_array(X, chunks=(7000, 4)))
    assert model.gamma_ == pytest.approx(1 / X[:20_000].var(axis=0).sum(), rel=0.02)
    assert adjusted_rand_score(y, model.predict(X)) > 0.999


def test_tails_and_far_clusters_count_in_the_width():
    rng, weights = np.random.default_rng(0), np.ones(500)
    tailed, split, heavy = rng.lognormal(size=(500, 2)), cloud(500), cloud(500)
    split[:25] += 100
    heavy[0] = 1e9  # one row, but with a third of the weight
    for X, first in (tailed, 1), (split, 1), (heavy, 250):
        weights[0] = first
        variance = np.cov(X.T, aweights=weights, ddof=0).trace()
        model = KernelKMeans(2, random_state=0).fit(X, sample_weight=weights)
        assert model.gamma_ * variance == pytest.approx(1)


@both_algorithms
@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "linear"])
def test_sparse_rows_with_a_timestamp_equal_dense_ones(kernel, algorithm):
    X = cloud(300, 6) * (cloud(300, 6, seed=1) > 0.5)
    X[:, 2] = 1e8 + cloud(300, 1)[:, 0]
    model = KernelKMeans(4, kernel=kernel, algorithm=algorithm, random_state=0)
    distances, labels = model.fit_transform(X), model.labels_
    assert_allclose(model.fit_transform(sparse.csr_array(X)), distances, rtol=1e-6)
    assert_array_equal(model.labels_, labels)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_rbf_is_accurate_in_a_group_that_is_far_from_the_rest(form):
    X = cloud(200)
    X[:, 0] = (1e8 + X[:, 0]) * (np.arange(200) < 60)
    model = KernelKMeans(5, gamma=0.3, tol=0, random_state=0).fit(form(X))
    expected = to_means(np.exp(-0.3 * cdist(X, X, "sqeuclidean")), model.labels_)
    assert_allclose(model.transform(form(X)) ** 2, expected, rtol=1e-6)


def test_a_joblib_context_starts_no_pool_for_a_tile(monkeypatch):
    monkeypatch.setattr(Parallel, "__call__", lambda *_: pytest.fail("started a pool"))
    with parallel_config(n_jobs=2):
        assert_consistent(KernelKMeans(3).fit(cloud()), cloud())


@both_algorithms
@pytest.mark.parametrize(
    "kernel", ["rbf", "laplacian", "poly", "chi2", "cosine", "linear"]
)
def test_units_leave_the_default_labels_alone(kernel, algorithm):
    X = abs(cloud())
    model = KernelKMeans(4, kernel=kernel, algorithm=algorithm, random_state=0)
    labels = model.fit_predict(X)
    for unit in 1e-20, 0.3048, 1e20:
        assert_array_equal(model.fit_predict(X * unit), labels)


def test_memory_is_linear_in_the_rows():
    X, _ = blobs(8000)
    model = KernelKMeans(3, algorithm="exact", random_state=0).fit(X[:100])
    tracemalloc.start()
    model.fit(X).transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2  # a byte for each pair


def test_an_indefinite_kernel_that_cycles_stops_and_warns():
    X = cloud(40)
    model = KernelKMeans(
        2, kernel="sigmoid", gamma=-1, coef0=0, refine=False, random_state=0
    )
    with pytest.warns(ConvergenceWarning, match="cycle"):
        model.fit(X)
    assert model.n_iter_ < 20
    assert_array_equal(model.labels_, model.predict(X))


@both_algorithms
def test_a_kernel_that_is_too_narrow_warns_and_stays_finite(algorithm):
    X = cloud(80)
    model = KernelKMeans(3, gamma=1e9, algorithm=algorithm, random_state=0)
    with may_not_converge(), pytest.warns(UserWarning, match="gamma"):
        model.fit(X)
    assert_consistent(model, X)
    assert np.isfinite(model.score(X))


@both_algorithms
@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"kernel": lambda x, y: np.nan}, "NaN"),
        ({"kernel": lambda x, y: 1.0 if x[0] == y[0] else np.nan}, "NaN"),
        ({"kernel": "poly", "gamma": 1e9, "degree": 60}, "overflows"),
        ({"kernel": "poly", "degree": 2.5}, "degree"),
        ({"kernel_params": {"gama": 1}}, "gama"),
        ({"gamma": 1, "kernel_params": {"gamma": 2}}, "give it once"),
        ({"gamma": -1}, "gamma"),
        ({"kernel": "gauss"}, "nearest_neighbors"),
        ({"kernel": "chi2"}, "Negative values"),
        ({"init": [0, 1]}, "init"),
    ],
)
def test_a_faulty_kernel_is_refused_by_name(params, message, algorithm):
    with pytest.raises(ValueError, match=message):
        KernelKMeans(2, algorithm=algorithm, **params).fit(cloud(30))


def test_a_faulty_precomputed_matrix():
    X = cloud(30)
    K, model = rbf_kernel(X), KernelKMeans(2, kernel="precomputed", random_state=0)
    with pytest.raises(ValueError, match="square"):
        model.fit(K[:20])
    with pytest.raises(ValueError, match="symmetric"):
        model.fit(np.triu(K))
    with may_not_converge(), pytest.warns(UserWarning, match="zero diagonal"):
        model.fit(cdist(X, X))
    model.fit(rbf_kernel(X.astype(np.float32)))
    with pytest.raises(ValueError, match="30 features"):
        model.predict(K[:, :20])
    with pytest.raises(ValueError, match="one label for each row"):
        model.set_params(init=K[:2]).fit(K)
    with pytest.raises(ValueError, match="lowrank"):
        model.set_params(init="random", algorithm="lowrank").fit(K)


@pytest.mark.parametrize("seed", range(3))
def test_the_advice_for_a_graph_matches_spectral_clustering(seed):
    rng, y = np.random.default_rng(seed), np.repeat(range(3), [100, 150, 200])
    activity = np.minimum(1 + rng.pareto(1.5, len(y)), 60)
    chances = np.outer(activity, activity) * np.where(y[:, None] == y, 0.02, 0.001)
    A = np.triu(rng.random(chances.shape) < chances, 1) * 1.0
    A += A.T
    d, model = A.sum(axis=1), KernelKMeans(3, kernel="precomputed", random_state=0)
    assert d.max() > 30 * d.min()
    with may_not_converge(), pytest.warns(UserWarning, match="distances.*adjacency"):
        model.fit(A)
    K = np.linalg.matrix_power((np.eye(len(d)) + A / d[:, None]) / 2, 16) / d
    peer = SpectralClustering(3, affinity="precomputed", random_state=0).fit(A)
    ours = adjusted_rand_score(y, model.fit_predict(K, sample_weight=d))
    assert ours > max(adjusted_rand_score(y, peer.labels_) - 0.02, 0.9)


def test_a_precomputed_kernel_has_no_transform():
    for name in "transform", "fit_transform":
        assert hasattr(KernelKMeans(), name)
        assert not hasattr(KernelKMeans(kernel="precomputed"), name)


def test_weights_on_a_precomputed_kernel():
    K, weights = rbf_kernel(cloud(50)), np.arange(50) % 4.0
    model = KernelKMeans(3, kernel="precomputed", tol=0, random_state=0)
    labels = model.fit_predict(K, sample_weight=weights)
    assert_array_equal(labels, to_means(K, labels, weights).argmin(axis=1))
    assert model.inertia_ == pytest.approx(kernel_objective(K, labels, weights))
