"""The metrics equal obvious oracles."""

import pickle

import numpy as np
import pytest
from cases import blobs, cloud
from numpy.testing import assert_allclose, assert_array_equal
from oracles import feature_distances
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import davies_bouldin_score, silhouette_samples, silhouette_score
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from skcluster import KernelKMeans, LloydKMeans
from skcluster.datasets import make_smiley
from skcluster.metrics import (
    kernel_distances,
    kernel_silhouette_samples,
    kernel_silhouette_score,
    make_cluster_scorer,
    normalized_distances,
)
from skcluster.model_selection import NoSplit


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("kernel", "params"),
    [
        ("rbf", {"gamma": 0.3}),
        ("poly", {"gamma": 1, "degree": 2, "coef0": 2}),
        ("sigmoid", {"gamma": 0.5, "coef0": 0}),
        ("linear", {}),
    ],
)
def test_distances_and_silhouettes_follow_the_kernel(kernel, params, form):
    X = cloud(1100)
    labels = (X[:, 0] > 0) + 2 * (X[:, 1] > 1)
    labels[0] = 9
    K = pairwise_kernels(X, metric=kernel, **params)
    distances = feature_distances(K)
    expected = silhouette_samples(distances, labels, metric="precomputed")
    for rows, options in (
        (X, {"kernel": kernel, **params}),
        (K, {"kernel": "precomputed"}),
    ):
        assert_allclose(kernel_distances(form(rows), **options), distances, atol=1e-6)
        found = kernel_silhouette_samples(form(rows), labels, **options)
        assert_allclose(found, expected, atol=1e-6)


def test_the_linear_silhouette_is_that_of_scikit_learn_at_any_offset():
    X, y = blobs(spread=4)
    names = np.array(["a", "b", "c"])[y]
    found = kernel_silhouette_score(X + 1e7, names, kernel="linear")
    assert found == pytest.approx(silhouette_score(X, y))


def test_the_neighbour_kernel_is_that_of_the_estimator():
    X, y = make_smiley(random_state=0)
    model = KernelKMeans(4, kernel="nearest_neighbors", tol=0, random_state=0).fit(X)
    squares = kernel_distances(X, kernel="nearest_neighbors", n_clusters=4) ** 2
    members = [model.labels_ == c for c in range(4)]
    inertia = sum(squares[rows][:, rows].sum() / (2 * rows.sum()) for rows in members)
    assert inertia == pytest.approx(model.inertia_)
    assert kernel_silhouette_score(X, y, kernel="nearest_neighbors") > 0.5


@pytest.mark.parametrize("labels", [[0] * 5, range(5), [0, 1]])
def test_silhouettes_refuse_labels_that_have_none(labels):
    with pytest.raises(ValueError, match="labels has"):
        kernel_silhouette_score(cloud(5), labels)


def test_normalized_distances_follow_the_min_max_formula():
    D = pdist(cloud(40))
    expected = squareform((D - D.min()) / (D.max() - D.min()))
    assert_allclose(normalized_distances(cloud(40)), expected, atol=1e-9)


@pytest.mark.parametrize("X", [np.eye(4) / 3, np.ones((3, 2)), [[1], [5]], [[1]]])
def test_equal_distances_are_normalized_to_zero(X):
    assert_array_equal(normalized_distances(X), np.zeros((len(X), len(X))))


def test_a_scorer_sees_the_rows_as_the_clusterer_saw_them():
    X = blobs()[0] * [1, 1000, 1, 1]
    inner = make_pipeline(MinMaxScaler(), "passthrough", LloydKMeans(3, random_state=0))
    model = make_pipeline(StandardScaler(), inner).fit(X)
    scaled, labels = MinMaxScaler().fit_transform(X), model.predict(X)
    scorer = pickle.loads(
        pickle.dumps(make_cluster_scorer(kernel_silhouette_score, gamma=2))
    )
    assert scorer(model, X) == pytest.approx(
        kernel_silhouette_score(scaled, labels, gamma=2)
    )
    scorer = make_cluster_scorer(davies_bouldin_score, greater_is_better=False)
    assert scorer(model, X) == pytest.approx(-davies_bouldin_score(scaled, labels))


def test_a_scorer_looks_inside_frozen_estimators():
    X = blobs()[0] * [1, 1000, 1, 1]
    pipeline = make_pipeline(StandardScaler(), LloydKMeans(3, random_state=0)).fit(X)
    search = GridSearchCV(pipeline, {}, cv=NoSplit()).fit(X)
    frozen = FrozenEstimator(pipeline)
    expected = silhouette_score(pipeline[0].transform(X), pipeline.predict(X))
    scorer = make_cluster_scorer(silhouette_score)
    for model in (
        frozen,
        make_pipeline(frozen),
        FrozenEstimator(frozen),
        FrozenEstimator(search),
    ):
        assert scorer(model, X) == pytest.approx(expected)


def test_a_scorer_is_finite_where_its_metric_is_undefined():
    X, y = blobs()
    X = X[np.argsort(y)]
    scorer, grid = make_cluster_scorer(silhouette_score), {"n_clusters": [1, 2, 3]}
    search = GridSearchCV(LloydKMeans(random_state=0), grid, scoring=scorer).fit(X)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert search.set_params(cv=NoSplit()).fit(X).best_params_ == {"n_clusters": 3}
    assert make_cluster_scorer(lambda X, labels: np.nan, worst=-1)(search, X) == -1
    with pytest.raises(ValueError, match="gamma"):
        make_cluster_scorer(kernel_silhouette_score, gamma=-1)(search, X)


def test_no_split_yields_all_rows_once():
    for X in cloud(4), sparse.csr_array(cloud(4)), list("abcd"):
        assert_array_equal(list(NoSplit().split(X)), [[range(4), range(4)]])
    assert NoSplit().get_n_splits() == 1


def test_the_smiley_is_seeded_and_has_four_parts():
    X, y = make_smiley(160, noise=0, random_state=0)
    assert_allclose(np.linalg.norm(X[y == 0], axis=1), 1)
    assert X[y == 1, 0].max() < 0 < X[y == 2, 0].min()
    assert X[y == 3, 1].max() < 0
    assert_array_equal(*(make_smiley(random_state=1)[0] for _ in range(2)))
    with pytest.raises(ValueError, match="noise"):
        make_smiley(noise=-1)
