"""``kernel="nearest_neighbors"`` follows shapes."""

import pickle
import tracemalloc

import numpy as np
import pytest
from cases import assert_consistent, blobs, cloud, make
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from skcluster._data.rows import distinct_rows
from skcluster._kernel.graph import features
from skcluster._kernel.graph.geometry import GraphKernel
from skcluster._neighbors import search
from skcluster._runtime.workers import Workers
from skcluster.datasets import make_smiley

FORMS = np.asarray, sparse.csr_array
SHAPES = {
    "smiley": (4, lambda n, seed: make_smiley(n, random_state=seed)),
    "moons": (2, lambda n, seed: make_moons(n, noise=0.07, random_state=seed)),
    "rings": (
        2,
        lambda n, seed: make_circles(n, noise=0.05, factor=0.5, random_state=seed),
    ),
}


@pytest.mark.parametrize("n_rows", [500, 6000])
@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_are_found_in_training_rows_and_in_new_ones(shape, n_rows):
    k, draw = SHAPES[shape]
    (X, y), (new, new_y) = draw(n_rows, 0), draw(300, 1)
    model = make("graph", k).fit(X)
    assert adjusted_rand_score(y, model.labels_) > 0.99
    assert adjusted_rand_score(new_y, model.predict(new)) > 0.98
    assert_consistent(model, X)


def test_with_more_components_than_clusters_the_nearest_ones_are_joined():
    y = np.arange(240) % 6
    X = cloud(240, 2) * 0.05 + np.c_[np.take([0, 2, 4, 50, 52, 54], y), np.zeros(240)]
    assert adjusted_rand_score(y // 3, make("graph", 2).fit_predict(X)) == 1


@pytest.mark.parametrize(
    ("k", "expected"),
    [(2, [0, 0, 0, 1]), (3, [0, 0, 1, 2]), (4, [0, 1, 2, 3])],
)
@pytest.mark.parametrize(("size", "n_features"), [(2000, 2), (700, 12)])
def test_a_small_far_group_keeps_its_cluster(size, n_features, k, expected):
    y = np.repeat(range(4), [size, size, size, 60])
    X = cloud(len(y), n_features)
    X[:, 0] += np.take([0, 20, 45, 1045], y)
    labels = make("graph", k).fit_predict(X)
    assert adjusted_rand_score(np.take(expected, y), labels) == 1


def test_a_small_near_group_does_not_take_a_cluster_from_a_large_one():
    X, y = make_moons(1000, noise=0.05, random_state=0)
    knot = 0.001 * cloud(12, 2) + [0, 1.6]
    labels = make("graph", 2).fit_predict(np.r_[X, knot])
    assert adjusted_rand_score(np.r_[y, [0] * 12], labels) == 1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_rows", [400, 3000])
def test_weights_of_any_range_leave_the_shapes_whole(n_rows, seed):
    X, y = make_moons(n_rows, noise=0.05, random_state=seed)
    weights = np.exp(-100 * np.random.default_rng(seed).random(n_rows))
    model = make("graph", 2).fit(X, sample_weight=weights)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert_consistent(model, X, weights)


def test_topics_made_of_knots_are_found():
    """Like paraphrases, a row's nearest neighbours are mostly in its own knot."""
    knots, topics = blobs(180, 60, n_blobs=6, spread=3)
    X, y = np.repeat(knots, 8, axis=0), np.repeat(topics, 8)
    X += cloud(len(X), 60, seed=1)
    assert adjusted_rand_score(y, make("graph", 6).fit_predict(X)) > 0.88


def test_new_rows_of_a_noisy_cloud_are_labelled_as_well_as_training_rows():
    X, y = blobs(3000, 100, n_blobs=4, spread=4.5)
    model = make("graph", 4).fit(X[:1500])
    trained = adjusted_rand_score(y[:1500], model.labels_)
    assert adjusted_rand_score(y[1500:], model.predict(X[1500:])) > trained - 0.08 > 0.5


def test_shapes_are_found_among_many_features_of_noise():
    X, y = make_circles(1000, noise=0.03, factor=0.4, random_state=0)
    X = np.c_[X, 0.03 * cloud(1000, 30)]
    assert adjusted_rand_score(y, make("graph", 2).fit_predict(X)) == 1


def test_sparse_rows_with_one_huge_column_get_the_dense_labels():
    X = cloud(400, 40).clip(1) - 1
    X[:, 0] += 1e8
    labels = [make("graph", 5).fit_predict(form(X)) for form in FORMS]
    assert_array_equal(*labels)


@pytest.mark.parametrize("form", FORMS)
def test_an_approximate_search_keeps_the_promises(form, monkeypatch):
    monkeypatch.setattr(search, "EXACT_ROWS", 1000)
    X = cloud(2500, 70).clip(0)
    model = make("graph", 5, n_jobs=1).fit(form(X))
    assert model.algorithm_ == "approximate"
    assert_consistent(model, form(X))
    backwards = make("graph", 5, n_jobs=3).fit_predict(X[::-1])
    assert_array_equal(backwards[::-1], model.labels_)
    stored = pickle.loads(pickle.dumps(model))
    assert [stored.predict(row[None])[0] for row in X[:20]] == list(model.labels_[:20])


def test_the_graph_is_built_once_for_every_k(monkeypatch):
    rows = distinct_rows(cloud(300, 5), np.ones(300), Workers())
    fresh, first = (GraphKernel(rows, k, 10, Workers()) for k in (7, 3))
    monkeypatch.delattr(features, "neighbor_graph")
    again = first.for_clusters(7)
    assert_array_equal(*(each.centers_at_points(rows.X) for each in (fresh, again)))
    assert first.for_clusters(3) is first


@pytest.mark.parametrize("seed", range(5))
def test_with_fewer_components_than_clusters_none_is_spanned(seed):
    X, y = blobs(300, n_blobs=2, seed=seed)
    labels = make("graph", 5).fit_predict(X)
    assert [len(set(y[labels == c])) for c in range(5)] == [1] * 5


@pytest.mark.parametrize("jitter", [0, 1e-12, 1e-7])
def test_bunches_of_near_duplicates_do_not_break_the_graph(jitter):
    X, y = make_moons(300, noise=0.05, random_state=0)
    X, y = np.repeat(X, 15, axis=0), np.repeat(y, 15)
    X += jitter * cloud(len(X), 2)
    model = make("graph", 2).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert model.algorithm_ == ("thinned" if jitter else "exact")
    assert_consistent(model, X)


def test_more_neighbours_than_rows_are_clipped():
    X, _ = blobs(12)
    fits = [make("graph", n_neighbors=count).fit(X) for count in (11, 10**6)]
    assert_array_equal(*(model.transform(X) for model in fits))


def test_no_matrix_of_all_pairs_is_built():
    X, _ = blobs(12_000, 20)
    model = make("graph").fit(X[:200])
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2  # a byte for each pair
