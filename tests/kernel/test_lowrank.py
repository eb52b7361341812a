"""Landmarks, and the choice between them and the exact kernel."""

import pickle

import numpy as np
import pytest
from cases import assert_consistent, blobs, cloud
from numpy.testing import assert_allclose, assert_array_equal
from oracles import kernel_objective, to_means
from scipy import sparse
from sklearn.datasets import make_blobs, make_circles
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel

from skcluster import KernelKMeans
from skcluster._kernel import methods


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly", "linear"])
@pytest.mark.parametrize("start", ["rows", "points", "labels"])
def test_with_every_row_a_landmark_it_equals_the_exact_fit(start, kernel):
    X = cloud(200)
    init = {"rows": X[:4], "points": cloud(4, seed=1) / 2, "labels": np.arange(200) % 4}
    shared = {"kernel": kernel, "init": init[start], "tol": 0, "keep_history": True}
    exact = KernelKMeans(4, algorithm="exact", **shared).fit(X)
    lowrank = KernelKMeans(4, algorithm="lowrank", n_landmarks=10**6, **shared).fit(X)
    assert (exact.algorithm_, lowrank.algorithm_) == ("exact", "lowrank")
    for ours, theirs in zip(lowrank.history_, exact.history_, strict=True):
        assert_array_equal(ours.labels, theirs.labels)
        assert ours.inertia == pytest.approx(theirs.inertia)
    assert lowrank.inertia_ == pytest.approx(exact.inertia_)
    assert_allclose(lowrank.transform(X), exact.transform(X), rtol=1e-5)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly"])
@pytest.mark.parametrize("n_landmarks", [1, 4, 15, 60, "auto"])
@pytest.mark.filterwarnings("ignore:The kernel is far from low rank")
def test_inertia_is_never_under_the_exact_objective(n_landmarks, kernel):
    X, weights = cloud(400, 5), np.random.default_rng(0).uniform(0.1, 2, 400)
    model = KernelKMeans(
        4, kernel=kernel, algorithm="lowrank", n_landmarks=n_landmarks, random_state=0
    )
    labels = model.fit_predict(X, sample_weight=weights)
    K = pairwise_kernels(X, metric=kernel, gamma=model.gamma_)
    assert model.inertia_ >= kernel_objective(K, labels, weights) * (1 - 1e-9)
    assert_consistent(model, X, weights)


@pytest.mark.parametrize(
    ("kernel", "n_features", "spread"),
    [
        ("rbf", 2, 1),
        ("rbf", 10, 1),
        ("rbf", 30, 6),
        ("rbf", 100, 1),
        ("rbf", 800, 6),
        ("laplacian", 30, 6),
    ],
)
def test_default_landmarks_come_within_two_percent(kernel, n_features, spread):
    X, _ = make_blobs(1500, n_features, centers=6, cluster_std=spread, random_state=0)
    model = KernelKMeans(6, kernel=kernel, algorithm="lowrank", random_state=0).fit(X)
    K, labels = pairwise_kernels(X, metric=kernel, gamma=model.gamma_), model.labels_
    exact = np.sqrt(to_means(K, labels))
    assert model.inertia_ == pytest.approx(kernel_objective(K, labels), rel=0.02)
    assert np.quantile(abs(model.transform(X) / exact - 1), 0.999) < 0.02
    assert_allclose(exact[model.representative_indices_, range(6)], exact.min(0), 0.02)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "kernel", ["chi2", "additive_chi2", "cosine", Matern(9.0)], ids=str
)
def test_the_other_kernels_come_as_near(kernel, form):
    X = abs(blobs(400, 12, spread=2)[0])
    model = KernelKMeans(3, kernel=kernel, algorithm="lowrank", random_state=0).fit(
        form(X)
    )
    params = {} if model.gamma_ is None else {"gamma": model.gamma_}
    exact = kernel_objective(
        pairwise_kernels(X, metric=kernel, **params), model.labels_
    )
    assert 1 - 1e-9 < model.inertia_ / exact < 1.02


@pytest.mark.parametrize("seed", range(5))
def test_rings_are_still_found_just_past_the_switch_to_low_rank(seed):
    X, rings = make_circles(20_001, noise=0.05, factor=0.4, random_state=seed)
    model = KernelKMeans(2, gamma=5, random_state=seed).fit(X)
    assert model.algorithm_ == "lowrank"
    assert adjusted_rand_score(rings, model.labels_) > 0.99


def test_a_function_is_only_called_on_the_users_rows():
    X, table = np.arange(90.0)[:, None], rbf_kernel(blobs()[0], gamma=0.02)
    values = {(i, j): value for (i, j), value in np.ndenumerate(table)}
    model = KernelKMeans(3, kernel=lambda a, b: values[a[0], b[0]], algorithm="lowrank")
    assert adjusted_rand_score(blobs()[1], model.fit_predict(X)) == 1


def test_large_rings_are_separated_by_a_model_that_keeps_only_landmarks():
    X, rings = make_circles(100_000, factor=0.3, noise=0.05, random_state=0)
    model = KernelKMeans(2, gamma=5, random_state=0).fit(X)
    assert model.algorithm_ == "lowrank"
    assert adjusted_rand_score(rings, model.labels_) > 0.999
    assert_consistent(model, X)
    del model.labels_
    assert len(pickle.dumps(model)) < 20_000


def test_auto_is_exact_up_to_twenty_thousand_rows():
    X, _ = blobs(20_001, 3)
    model = KernelKMeans(3, kernel="linear", random_state=0)
    assert model.fit(X[:-1]).algorithm_ == "exact"
    assert model.fit(X).algorithm_ == "lowrank"


def test_auto_goes_exact_or_warns_when_the_kernel_is_far_from_low_rank(monkeypatch):
    X = cloud(4000, 6)
    monkeypatch.setattr(methods, "_EXACT_ROWS", 1000)
    assert KernelKMeans(3, random_state=0).fit(X).algorithm_ == "lowrank"
    narrow = KernelKMeans(3, gamma=3, n_landmarks="auto", random_state=0)
    assert narrow.fit(X).algorithm_ == "exact"
    monkeypatch.setattr(methods, "_AFFORDABLE_ROWS", 2000)
    with pytest.warns(UserWarning, match="far from low rank.*gamma"):
        assert narrow.fit(X).algorithm_ == "lowrank"


@pytest.mark.parametrize("algorithm", ["auto", "lowrank"])
def test_a_given_number_of_landmarks_warns_if_it_is_too_low(algorithm, monkeypatch):
    monkeypatch.setattr(methods, "_EXACT_ROWS", 1000)
    model = KernelKMeans(3, n_landmarks=100, algorithm=algorithm, random_state=0)
    model.fit(cloud(2000, 6))
    with pytest.warns(UserWarning, match="far from low rank: 100 landmarks"):
        assert model.set_params(gamma=3).fit(cloud(2000, 6)).algorithm_ == "lowrank"


def test_rows_that_nearly_coincide_make_sound_landmarks():
    X = np.repeat(cloud(12), 20, axis=0) + cloud(240, seed=1) * 1e-9
    model = KernelKMeans(3, algorithm="lowrank", n_landmarks=200, random_state=0).fit(X)
    exact = kernel_objective(rbf_kernel(X, gamma=model.gamma_), model.labels_)
    assert model.inertia_ == pytest.approx(exact)
    assert_consistent(model, X)


def test_an_indefinite_kernel_gives_a_sound_model_or_a_clear_error():
    X, y = blobs(300)
    model = KernelKMeans(3, kernel="sigmoid", algorithm="lowrank", random_state=0).fit(
        X
    )
    assert adjusted_rand_score(y, model.labels_) == 1
    assert_array_equal(model.labels_, model.predict(X))
    with pytest.raises(ValueError, match="positive definite"):
        model.set_params(gamma=-0.01, coef0=0).fit(X)
