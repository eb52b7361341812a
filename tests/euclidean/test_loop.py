"""`LloydKMeans` is the textbook loop."""

import pickle
import tracemalloc

import numpy as np
import pytest
from cases import SIX_ROWS, assert_consistent, blobs, cloud
from numpy.testing import assert_allclose, assert_array_equal
from oracles import plain_lloyd, squared_distances
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from skcluster import LloydKMeans
from skcluster.metrics import separation_score


def test_the_worked_example():
    model = LloydKMeans(2, init=SIX_ROWS[:2], keep_history=True).fit(SIX_ROWS)
    assert model.history_[0].labels.tolist() == [0, 1, 1, 1, 1, 1]
    assert_allclose(model.cluster_centers_, [[1.1667, 1.4667], [7.3333, 9]], atol=1e-4)
    assert model.inertia_ == pytest.approx(15.98)
    assert LloydKMeans(2).fit(SIX_ROWS).inertia_ == pytest.approx(15.98)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    ("n_rows", "n_features", "k"), [(500, 3, 5), (3000, 7, 40), (1500, 45, 17)]
)
def test_every_iteration_equals_the_plain_loop(n_rows, n_features, k, metric, form):
    X = cloud(n_rows, n_features)
    X[:, 2:][abs(X[:, 2:]) < 0.5] = 0
    weights = np.random.default_rng(1).uniform(0.1, 3, n_rows)
    steps, centers = plain_lloyd(X, X[:k], weights, metric == "cosine")
    model = LloydKMeans(k, metric=metric, init=X[:k], tol=0, keep_history=True)
    model.fit(form(X), sample_weight=weights)
    assert_array_equal([step.labels for step in model.history_], steps)
    assert model.n_iter_ == len(steps)
    assert_allclose(model.cluster_centers_, centers, atol=1e-12)
    assert_consistent(model, form(X), weights)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_history_holds_the_centres_that_the_labels_were_assigned_to(dtype):
    X = cloud(2000, 30).astype(dtype)
    model = LloydKMeans(6, refine=False, keep_history=True, random_state=0).fit(X)
    assert len(model.history_) == model.n_iter_ > 5
    assert (squared_distances(X, model.history_[0].centers).min(axis=0) == 0).all()
    for step in model.history_:
        distances = squared_distances(X, step.centers)
        assert_array_equal(step.labels, distances.argmin(axis=1))
        assert step.inertia == pytest.approx(distances.min(axis=1).sum())
    assert not hasattr(model.set_params(keep_history=False).fit(X), "history_")


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
def test_the_same_start_gives_the_result_of_kmeans(tol):
    X = cloud(1000, 4)
    ours = LloydKMeans(7, init=X[:7], tol=tol).fit(X)
    theirs = KMeans(7, init=X[:7], tol=tol).fit(X)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert_allclose(ours.transform(X + 1), theirs.transform(X + 1))


def test_restarts_keep_the_lowest_inertia():
    X, _ = blobs(400, 2, 12, spread=0.3)
    inertias = [
        LloydKMeans(12, refine=False, n_init=n, random_state=0).fit(X).inertia_
        for n in ("auto", 1, 3, 30)
    ]
    assert inertias[0] == inertias[1] >= inertias[2] >= inertias[3]
    assert inertias[3] < inertias[0]


def test_kmeans_plusplus_is_as_good_a_start_as_that_of_kmeans():
    X, _ = blobs(1000, 3, 20, spread=0.5)
    ours, theirs = [], []
    for seed in range(20):
        model = LloydKMeans(20, init="k-means++", refine=False, random_state=seed)
        ours.append(model.fit(X).inertia_)
        theirs.append(KMeans(20, random_state=seed).fit(X).inertia_)
    assert np.mean(ours) < 1.1 * np.mean(theirs)


@pytest.mark.parametrize("is_fitted", [True, False])
def test_assigned_centres_are_all_that_predictions_use(is_fitted):
    X = cloud(70_000)
    model = LloydKMeans(3).fit(X[:50]) if is_fitted else LloydKMeans()
    model.cluster_centers_ = centers = [[0, 0, 1], [1, 0, 0], [0, 2, 0], [1, 0, 0]]
    assert_array_equal(model.predict(X), cdist(X, centers).argmin(axis=1))
    assert_allclose(model.transform(X), cdist(X, centers))
    model.cluster_centers_ = [[0, 1]]
    with pytest.raises(ValueError, match="cluster_centers_"):
        model.predict(X)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_cosine_and_all_zero_rows(form):
    X, _ = blobs()
    padded = np.vstack([np.zeros((2, 4)), X * np.arange(1, 91)[:, None]])
    plain = LloydKMeans(3, metric="cosine", init=X[:3]).fit(X)
    model = LloydKMeans(3, metric="cosine", init=X[:3]).fit(form(padded))
    assert_allclose(model.cluster_centers_, plain.cluster_centers_)
    assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    assert model.labels_[:2].tolist() == [0, 0]
    assert model.inertia_ == pytest.approx(plain.inertia_ + 2)
    distances = model.transform(form(padded))
    assert (distances[:2] == 1).all()
    assert_allclose(distances[2:], cdist(X, model.cluster_centers_, "cosine"))


def test_no_array_of_rows_by_clusters_is_built():
    X, k = cloud(200_000, 2), 300
    model = LloydKMeans(k, init="k-means++", tol=1, refine=False).fit(X[:1000])
    tracemalloc.start()
    model.fit(X).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * k  # a byte for each pair


def test_wide_sparse_rows_stay_sparse():
    X = sparse.random(3000, 50_000, 4e-4, "csr", random_state=np.random.default_rng(0))
    model = LloydKMeans(3, metric="cosine", random_state=0).fit(X[:100])
    tracemalloc.start()
    model.fit(X).score(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < np.prod(X.shape)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_hashed_rows_cost_by_the_columns_that_they_use(metric):
    rng = np.random.default_rng(0)
    narrow = sparse.random(600, 300, 0.03, "csr", random_state=rng)
    columns = np.sort(rng.choice(2**20, 300, replace=False))
    X = sparse.csr_array(
        (narrow.data, columns[narrow.indices], narrow.indptr), (600, 2**20)
    )
    start = X[:4].toarray()
    model = LloydKMeans(4, metric=metric, init=start).fit(X)
    plain = LloydKMeans(4, metric=metric, init=start[:, columns]).fit(narrow)
    assert_array_equal(model.labels_, plain.labels_)
    assert_allclose(
        model.cluster_centers_[:, columns], plain.cluster_centers_, atol=1e-12
    )
    stored = pickle.dumps(model.set_params(init="random"))
    assert len(stored) < 2**17
    assert_array_equal(pickle.loads(stored).cluster_centers_, model.cluster_centers_)
    assert pickle.loads(stored).score(X[:200]) == model.score(X[:200])


def test_score_follows_assigned_centres():
    X, y = blobs(300)
    model, blank = LloydKMeans(2, random_state=0).fit(X), LloydKMeans()
    centers = np.array([X[y == c].mean(axis=0) for c in range(3)])
    model.cluster_centers_ = blank.cluster_centers_ = centers
    for rows in X, X[:150]:
        expected = separation_score(rows, y[: len(rows)])
        assert model.score(rows) == blank.score(rows) == pytest.approx(expected)
