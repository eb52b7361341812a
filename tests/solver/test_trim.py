"""Trimmed k-means."""

import pickle

import dask.array as da
import numpy as np
import pytest
from cases import SPACES, cloud, every_space, make, with_and_without_search
from numpy.testing import assert_allclose, assert_array_equal
from oracles import squared_distances
from scipy import sparse
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.metrics.pairwise import pairwise_kernels

from skcluster import KernelKMeans, LloydKMeans
from skcluster.metrics import (
    kernel_silhouette_samples,
    kernel_silhouette_score,
    make_cluster_scorer,
)


def littered(n_features=2, n_rows=500, seed=0, is_clumped=False):
    """Return five blobs with 4% of the rows far away, and labels with -1 for those."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 5
    X = rng.normal(size=(n_rows, n_features))
    radius = 10 + 2 * n_features**0.5
    X[:, :2] += radius * np.column_stack([np.cos(1.25 * y), np.sin(1.25 * y)])
    far = rng.normal(size=(n_rows // 25, n_features)) + 100 * is_clumped
    lengths = 8 * radius * (1 + (not is_clumped) * rng.random((len(far), 1)))
    X[: len(far)] = far / np.linalg.norm(far, axis=1, keepdims=True) * lengths
    y[: len(far)] = -1
    return X, y


def assert_recovered(labels, y):
    assert_array_equal(labels < 0, y < 0)
    assert adjusted_rand_score(y, labels) == 1


@pytest.mark.parametrize("space", [space for space in SPACES if space != "cosine"])
@pytest.mark.parametrize("n_features", [2, 10, 40])
@pytest.mark.parametrize("is_clumped", [False, True])
def test_far_rows_capture_no_centre(space, n_features, is_clumped):
    X, y = littered(n_features, seed=n_features, is_clumped=is_clumped)
    model = make(space, 5, trim=0.04).fit(X)
    assert_recovered(model.labels_, y)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.labels_)
    assert (model.predict(2 * X[y < 0]) == -1).all()
    assert np.isfinite(model.score(X))


@pytest.mark.parametrize("space", ["euclidean", "exact"])
def test_far_rows_capture_no_seed(space):
    X, y = littered()
    model = make(space, 5, trim=0.04, init="k-means++", refine=False)
    assert_recovered(model.fit_predict(X), y)


@pytest.mark.parametrize("space", ["euclidean", "lowrank"])
def test_far_rows_capture_no_centre_in_a_sample(space):
    X, y = littered(3, n_rows=25_000)
    assert_recovered(make(space, 5, trim=0.04).fit_predict(X), y)


@every_space
@with_and_without_search
def test_the_farthest_share_is_left_out(space, refine):
    X = cloud(200)
    model = make(space, 4, trim=0.1, refine=refine).fit(X)
    distances, is_kept = model.transform(X), model.labels_ >= 0
    least = distances.min(axis=1)
    assert is_kept.sum() == 180
    assert_array_equal(is_kept, least <= model.trim_distance_)
    assert_allclose(model.trim_distance_, least[is_kept].max(), rtol=1e-3)
    assert_array_equal(model.labels_[is_kept], distances.argmin(axis=1)[is_kept])
    assert_array_equal(model.predict(X), model.labels_)
    power = 1 if space == "cosine" else 2
    assert_allclose(model.inertia_, (least[is_kept] ** power).sum(), rtol=1e-6)
    assert_array_equal(model.labels_[model.representative_indices_], range(4))


def test_the_loop_is_the_plain_trimmed_one():
    X = cloud(1000)
    model = LloydKMeans(5, trim=0.15, init=X[:5], tol=0, keep_history=True).fit(X)
    centers = X[:5]
    for step in model.history_:
        squares = squared_distances(X, centers)
        labels = squares.argmin(axis=1)
        labels[squares.min(axis=1).argsort()[-150:]] = -1
        assert_array_equal(step.labels, labels)
        centers = np.array([X[labels == c].mean(axis=0) for c in range(5)])
    assert model.n_iter_ > 10
    assert_allclose(model.cluster_centers_, centers)


@every_space
def test_weights_equal_repeats(space):
    X, weights = cloud(80), np.random.default_rng(0).integers(4, size=80)
    weighted = make(space, trim=0.2).fit(X, sample_weight=weights)
    repeated = make(space, trim=0.2).fit(X.repeat(weights, axis=0))
    assert_array_equal(weighted.labels_.repeat(weights), repeated.labels_)
    assert 0 < weights[weighted.labels_ < 0].sum() <= 0.2 * weights.sum()


def test_rows_that_tie_at_the_cutoff_stay_in():
    X = np.array([[-9], [-3], [-1], [0], [1], [3], [9]]) / 10
    model = LloydKMeans(1, trim=3.5 / 8, init=[[0]]).fit(X)
    assert_array_equal(model.labels_, [-1, 0, 0, 0, 0, 0, -1])
    assert_allclose(model.trim_distance_, 0.3)


@pytest.mark.parametrize(("n_blank", "label"), [(10, -1), (30, 0)])
def test_all_zero_rows_count_in_the_share_under_cosine(n_blank, label):
    X = abs(cloud(100))
    X[:n_blank] = 0
    model = make("cosine", trim=0.2).fit(sparse.csr_array(X))
    assert (model.labels_[:n_blank] == label).all()
    assert (model.labels_ < 0).sum() == (20 if label else 0)
    assert_array_equal(model.predict(X), model.labels_)


@every_space
def test_equal_rows_are_never_trimmed(space):
    X = np.ones((50, 2))
    assert not make(space, 1, trim=0.2).fit(X).labels_.any()


def test_trimmed_rows_do_not_count_in_gamma():
    X, y = littered()
    gamma = KernelKMeans(5, trim=0.04, random_state=0).fit(X).gamma_
    assert_allclose(gamma, 1 / X[y >= 0].var(axis=0).sum())


@pytest.mark.parametrize("kernel", ["rbf", "linear", "sigmoid"])
def test_a_precomputed_kernel_trims_no_row_that_its_function_keeps(kernel):
    X, new, start = cloud(100), 2 * cloud(100, seed=1), np.arange(100) % 3
    params = {} if kernel == "linear" else {"gamma": 0.05}
    named = KernelKMeans(3, kernel=kernel, trim=0.1, init=start, **params).fit(X)
    given = KernelKMeans(3, kernel="precomputed", trim=0.1, init=start)
    given.fit(pairwise_kernels(X, metric=kernel, **params))
    assert_array_equal(given.labels_, named.labels_)
    if kernel != "sigmoid":  # which is indefinite, and has no bound
        labels = given.predict(pairwise_kernels(new, X, metric=kernel, **params))
        differs = labels != named.predict(new)
        assert (labels[differs] >= 0).all()
        assert differs.sum() <= (5 if kernel == "linear" else 0) < (labels < 0).sum()


@pytest.mark.parametrize("space", ["euclidean", "lowrank"])
def test_dask_agrees_with_memory(space):
    X, y = littered()
    model = make(space, 5, trim=0.04).fit(da.from_array(X, chunks=(250, 2)))
    assert_recovered(model.labels_.compute(), y)
    assert_allclose(model.inertia_, make(space, 5, trim=0.04).fit(X).inertia_, 1e-3)


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_silhouettes_leave_out_trimmed_rows(kernel):
    X, y = littered(n_rows=100)
    given, kept = X, X[y >= 0]
    if kernel == "precomputed":
        given, kept = X @ X.T, kept @ kept.T
    expected = kernel_silhouette_samples(kept, y[y >= 0], kernel=kernel)
    values = kernel_silhouette_samples(given, y, kernel=kernel)
    assert_array_equal(np.isnan(values), y < 0)
    assert_allclose(values[y >= 0], expected)
    model = KernelKMeans(5, kernel=kernel, trim=0.04, random_state=0).fit(given)
    scorer = make_cluster_scorer(kernel_silhouette_score, kernel=kernel)
    assert_allclose(scorer(model, given), expected.mean())


def test_a_scorer_hides_trimmed_rows_from_its_metric():
    X, y = littered(n_rows=100)
    model = LloydKMeans(5, trim=0.04, random_state=0).fit(X)
    score = make_cluster_scorer(silhouette_score)(model, X)
    assert_allclose(score, silhouette_score(X[y >= 0], y[y >= 0]))


def test_a_refit_without_trimming_forgets_the_cutoff():
    X, _ = littered()
    model = LloydKMeans(5, trim=0.04).fit(X).set_params(trim=0).fit(X)
    assert not hasattr(model, "trim_distance_")
    assert model.predict(X).min() == 0


@pytest.mark.parametrize("trim", [-0.1, 0.5, np.nan, None, "0.1"])
def test_a_share_outside_the_range_is_refused(trim):
    with pytest.raises(ValueError, match=r"trim must be a number in \[0, 0.5\)"):
        LloydKMeans(2, trim=trim).fit(cloud())
