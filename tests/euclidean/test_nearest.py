"""Skipping rows and centres never changes a label, for few centres or for many."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import squared_distances
from scipy import sparse

from skcluster import LloydKMeans
from skcluster._euclidean import yinyang
from skcluster._euclidean.nearest import (
    capped_distances,
    closer_pairs,
    nearest_labels,
    track_nearest,
)
from skcluster._euclidean.points import Points
from skcluster._runtime.workers import Workers


def first_nearest(squares):
    return (squares <= squares.min(axis=1, keepdims=True) * (1 + 1e-12)).argmax(axis=1)


def grid(rng, n_rows, n_features):
    """Return small whole numbers, among which ties are common."""
    side = max(2, round((4 * n_rows) ** (1 / n_features)))
    return rng.integers(side, size=(n_rows, n_features)).astype(float)


def crowds(rng, n_rows, n_features):
    """Return far crowds, in some of which no rounded product can tell rows apart."""
    crowd = rng.integers(8, size=n_rows)
    X = rng.normal(size=(n_rows, n_features)) * 0.1 ** crowd[:, None]
    X += 5 * rng.normal(size=(8, n_features))[crowd]
    return X * (rng.random((8, n_features)) < 0.3 + 2 / n_features)[crowd]


SHAPES = pytest.mark.parametrize(
    ("form", "n_features", "k"),
    [
        (np.asarray, 2, 2),
        (np.asarray, 2, 40),
        (np.asarray, 2, 2000),
        (np.asarray, 9, 500),
        (np.asarray, 25, 30),
        (np.asarray, 25, 1100),
        (np.asarray, 101, 420),
        (sparse.csr_array, 30, 30),
        (sparse.csr_array, 3, 2000),
        (sparse.csr_array, 60, 420),
    ],
)


@SHAPES
@pytest.mark.parametrize("make", [grid, crowds])
def test_every_iteration_has_the_labels_of_the_plain_loop(make, form, n_features, k):
    X = make(np.random.default_rng(0), 3000, n_features)
    model = LloydKMeans(k, init=X[:k], tol=0, keep_history=True, n_jobs=2).fit(form(X))
    assert len(model.history_) > 1 + (k > 2)
    for step in model.history_:
        assert_array_equal(
            step.labels, first_nearest(squared_distances(X, step.centers))
        )
    assert_array_equal(model.predict(form(X)), model.labels_)


@SHAPES
def test_centres_that_jump_and_labels_set_from_outside(form, n_features, k):
    rng = np.random.default_rng(0)
    X = grid(rng, 2600, n_features)
    centers = X[:k].copy()
    nearest = track_nearest(Points(form(X), Workers()), centers)
    for n_jumps in (0, 1, 20, 0, k // 4, k // 2, 3):
        centers, before = centers.copy(), nearest.labels.copy()
        centers[rng.choice(k, n_jumps)] = X[rng.choice(len(X), n_jumps)]
        centers[rng.choice(k, 9)] += 0.25
        changed, squares = nearest.assign(centers), squared_distances(X, centers)
        assert_array_equal(nearest.labels, first_nearest(squares))
        assert_array_equal(changed, np.flatnonzero(nearest.labels != before))
        assert_allclose(nearest.distances(), squares.min(axis=1), 1e-12)
        squares[np.arange(len(X)), nearest.labels] = np.inf
        assert_allclose(nearest.second_distances(), squares.min(axis=1), 1e-12)
        rows = rng.choice(len(X), 50)
        nearest.labels[rows] = rng.choice(k, 50)
        nearest.forget(rows)


@pytest.mark.parametrize("n_features", [2, 101])
def test_a_few_jumps_cost_a_small_share_of_a_pass(n_features, monkeypatch):
    X = np.random.default_rng(0).normal(size=(4000, n_features))
    centers, assign, n_pairs = X[:1600].copy(), yinyang.assign_by_groups, []
    nearest = track_nearest(Points(X, Workers()), centers)
    nearest.assign(centers)

    def counted(*given):
        n_changed, n_visits = assign(*given)
        n_pairs.append(n_visits * given[6].size)
        return n_changed, n_visits

    monkeypatch.setattr(yinyang, "assign_by_groups", counted)
    nearest.assign(np.vstack([3 * X[-30:], centers[30:]]))
    assert 0 < sum(n_pairs) < len(X) * len(centers) / 6


@SHAPES
def test_offsets_and_barred_centres(form, n_features, k):
    rng = np.random.default_rng(0)
    X, centers = np.split(grid(rng, 1100 + k, n_features), [1100])
    points, offsets = Points(form(X), Workers()), rng.integers(4, size=k) - 9.0
    squares = squared_distances(X, centers) + offsets - offsets.min()
    labels = nearest_labels(points, centers, offsets=offsets)
    assert_array_equal(labels, first_nearest(squares))
    squares[np.arange(len(X)), labels] = np.inf
    assert_array_equal(
        nearest_labels(points, centers, labels, offsets), first_nearest(squares)
    )


@pytest.mark.parametrize("n_features", [2, 40])
@pytest.mark.parametrize("k", [2, 1200])
def test_rows_a_hair_from_a_border(n_features, k):
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(k, n_features))
    pairs = squared_distances(centers, centers).argsort(axis=1)[rng.choice(k, 9000), :2]
    lean = rng.choice([-1, 1], (9000, 1)) * np.geomspace(1e-10, 1e-2, 9000)[:, None]
    X = centers[pairs[:, 0]] * (0.5 + lean) + centers[pairs[:, 1]] * (0.5 - lean)
    assert_array_equal(
        nearest_labels(Points(X, Workers()), centers),
        np.where(lean[:, 0] > 0, *pairs.T),
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("shares", [[1], [0.8], [0.3], [1, 1], [1, 0.3]])
def test_sparse_rows_with_a_large_column_get_the_dense_answer(shares, metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 50)) * (rng.random((400, 50)) < 0.1)
    for column, (share, size) in enumerate(zip(shares, [1e8, 1e5], strict=False)):
        X[:, 7 + column] = (size + rng.normal(size=400)) * (rng.random(400) < share)
    dense, stored = (
        LloydKMeans(6, metric=metric, init=X[:6]).fit(form(X))
        for form in (np.asarray, sparse.csr_array)
    )
    assert_array_equal(stored.labels_, dense.labels_)
    assert_allclose(stored.inertia_, dense.inertia_, rtol=1e-6)
    assert_allclose(stored.cluster_centers_, dense.cluster_centers_, 1e-12, 1e-15)
    assert_array_equal(dense.predict(sparse.csr_array(X)), dense.labels_)
    distances = dense.transform(sparse.csr_array(X))
    assert_allclose(distances, dense.transform(X), 1e-6, atol=1e-30)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("k", [2, 37])
def test_the_pairs_under_their_caps(k, form):
    rng = np.random.default_rng(0)
    X, centers = np.split(grid(rng, 963 + k, 3), [963])
    caps, squares = rng.choice([0, 9, 50, np.inf], 963), squared_distances(X, centers)
    points = Points(form(X), Workers())
    assert_array_equal(capped_distances(points, centers, caps), squares.T.clip(0, caps))
    found_centers, rows, found = closer_pairs(points, centers, caps)
    assert_array_equal([rows, found_centers], np.nonzero(squares < caps[:, None]))
    assert_array_equal(found, squares[rows, found_centers])


@pytest.mark.parametrize("share", [1, 0.8, 0.3])
@pytest.mark.parametrize("shape", [(3000, 400), (20_000, 30)])
def test_the_sketches_of_sparse_rows_with_a_large_column(shape, share):
    rng = np.random.default_rng(0)
    means = 3 * rng.normal(size=(6, shape[1]))[rng.integers(6, size=shape[0])]
    X = (means + rng.normal(size=shape)) * (rng.random(shape) < 0.1)
    X[:, 7] = (1e8 + rng.normal(size=len(X))) * (rng.random(len(X)) < share)
    model = LloydKMeans(6, random_state=0)
    assert_array_equal(model.fit_predict(sparse.csr_array(X)), model.fit_predict(X))
