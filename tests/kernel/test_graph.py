"""``kernel="nearest_neighbors"`` follows shapes."""

import tracemalloc

import numpy as np
import pytest
from cases import assert_consistent, blobs, cloud, make
from numpy.testing import assert_array_equal
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from skcluster.datasets import make_smiley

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
