"""The starts that `init` names."""

import numpy as np
import pytest
from cases import assert_consistent, cloud, every_space, make
from scipy.spatial.distance import cdist

from skcluster._euclidean.space import EuclideanSpace
from skcluster._runtime.workers import Workers
from skcluster._solver import seeding


def test_a_batch_of_additions_has_the_chances_of_single_ones():
    X = np.array([[0.0], [1], [3], [3.5], [6], [6.3], [7]])
    space = EuclideanSpace(X, np.array([1.0, 3, 1, 2, 1, 1, 2]), Workers())
    start, rng = X[:, 0] ** 2, np.random.default_rng(0)
    batched, single = [], []
    for _ in range(1500):
        batched += seeding._best_additions(space, start.copy(), 8, 2, rng)[1:2]
        nearest = seeding.best_addition(space, start, 2, rng)[1]
        single.append(seeding.best_addition(space, nearest, 2, rng)[0])
    shares = [np.bincount(rows, minlength=7) / len(rows) for rows in (batched, single)]
    assert shares[0] == pytest.approx(shares[1], abs=0.07)


def test_a_batch_of_additions_keeps_the_nearest_distances():
    X = cloud(500)
    space = EuclideanSpace(X, np.ones(500), Workers())
    nearest = cdist(X[:40], X, "sqeuclidean").min(axis=0)
    added = seeding._best_additions(space, nearest, 20, 60, np.random.default_rng(0))
    assert len(set(added)) > 10
    expected = cdist(X[[*range(40), *added]], X, "sqeuclidean").min(axis=0)
    assert nearest == pytest.approx(expected)


@every_space
@pytest.mark.parametrize(
    ("init", "k"), [("top-down", 1), ("top-down", 60), ("k-means++", 60)]
)
def test_a_start_fills_every_cluster(space, init, k):
    X = cloud(400)
    model = make(space, k, init=init, refine=False).fit(X)
    assert len(set(model.labels_)) == k
    assert_consistent(model, X)


@pytest.mark.parametrize("space", ["euclidean", "exact"])
def test_a_top_down_start_spends_centres_where_the_error_is(space):
    X = np.r_[cloud(1500, 2) / 100, cloud(500, 2, seed=1)]
    top_down, random = (
        make(space, 100, init=init, refine=False, tol=1e9).fit(X).inertia_
        for init in ("top-down", "random")
    )
    assert top_down < random / 2
