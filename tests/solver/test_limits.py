"""Size limits, against linear programs."""

import pickle

import dask.array as da
import numpy as np
import pytest
from cases import (
    blobs,
    cloud,
    every_space,
    make,
    may_not_converge,
    with_and_without_search,
)
from numpy.testing import assert_allclose, assert_array_equal
from oracles import squared_distances
from scipy import sparse
from scipy.optimize import linear_sum_assignment, linprog
from sklearn.metrics.pairwise import rbf_kernel

from skcluster import KernelKMeans, LloydKMeans
from skcluster._euclidean.space import EuclideanSpace
from skcluster._runtime.workers import Workers
from skcluster._solver.partition import Parts
from skcluster._solver.rules import transport
from skcluster._solver.rules.copies import Copies
from skcluster._solver.rules.limits import Limits
from skcluster._solver.rules.request import Rules

LIMITS = {
    "equal": {"min_cluster_size": 30, "max_cluster_size": 30},
    "band": {"min_cluster_size": 25, "max_cluster_size": 33},
    "floor": {"min_cluster_size": 28},
    "cap": {"max_cluster_size": 32},
}


def least_cost(costs, weights, lower, upper, trimmed=0.0):
    """Return the cost of the cheapest way to spread the rows' weights."""
    n, k = costs.shape
    by_row = sparse.kron(sparse.eye(n), np.ones((1, k)))
    sizes = sparse.kron(np.ones((1, n)), sparse.eye(k))
    return linprog(
        costs.ravel(),
        sparse.vstack([by_row, sizes, -sizes]),
        np.r_[weights, [upper] * k, [-lower] * k],
        np.ones((1, n * k)),
        [weights.sum() - trimmed],
    ).fun


def uneven(seed=0):
    """Return 120 rows in blobs of 66, 30, 18 and 6."""
    X, y = blobs(264, n_blobs=4, spread=2, seed=seed)
    return X[np.arange(264) // 4 < np.array([66, 30, 18, 6])[y]]


def errors_of(model, X):
    """Return what each row would add to the inertia in each cluster."""
    return model.transform(X) ** (1 if getattr(model, "metric", "") == "cosine" else 2)


def assert_within(model, weights=None, slack=0.0):
    is_kept = model.labels_ >= 0
    weights = None if weights is None else weights[is_kept]
    sizes = np.bincount(model.labels_[is_kept], weights, model.n_clusters)
    assert sizes.min() >= (model.min_cluster_size or 0) - slack
    assert sizes.max() <= (model.max_cluster_size or np.inf) + slack


@pytest.mark.parametrize("most_options", [4, 2**19])
@pytest.mark.parametrize("seed", range(30))
def test_each_assignment_is_the_cheapest(seed, most_options, monkeypatch):
    monkeypatch.setattr(transport, "_MOST_OPTIONS", most_options)
    rng = np.random.default_rng(seed)
    n, k = rng.integers(8, 60), rng.integers(1, 8)
    X = rng.integers(3, size=(n, 2)) * 1.0 if seed % 3 else rng.normal(size=(n, 2))
    weights = rng.choice([np.ones(n), rng.integers(1, 9, n), rng.random(n) ** 3 + 1e-3])
    trimmed = weights.sum() * rng.choice([0, 0.2])
    mean = (weights.sum() - trimmed) / k
    sizes = mean * rng.choice([0, 0.7, 1]), mean * rng.choice([k, 1.2, 1]), trimmed
    space = EuclideanSpace(X, weights, Workers())
    partition = space.partition(X[rng.integers(n, size=k)], Limits(weights, k, sizes))
    for _ in range(3):
        costs = squared_distances(X, partition.centers)
        assert_allclose(
            partition.inertia(), least_cost(costs, weights, *sizes), atol=1e-6
        )
        rows, clusters, amounts = partition.members()
        assert np.bincount(clusters, amounts, k).min() > sizes[0] - 1e-8
        assert np.bincount(clusters, amounts, k).max() < sizes[1] + 1e-8
        costs += partition.borders().offsets
        assert_allclose(costs[rows, clusters], costs[rows].min(axis=1), atol=1e-9)
        partition.update()
        partition.assign()


def test_prices_from_a_sample_lead_to_the_cheapest_assignment():
    X = np.random.default_rng(0).exponential(size=(6000, 1))
    centers = np.array([[0.1], [2.0], [5.0]])
    space = EuclideanSpace(X, np.ones(6000), Workers())
    partition = space.partition(centers, Limits(space.weights, 3, (2000, 2000, 0)))
    assert_array_equal(partition.labels, X[:, 0].argsort().argsort() // 2000)


@pytest.mark.parametrize("seed", range(20))
def test_dealing_changes_no_size_by_as_much_as_the_heaviest_row(seed):
    rng = np.random.default_rng(seed)
    target, weights = np.arange(16) % 12, rng.random(16) + 0.1
    shares = rng.dirichlet([0.5] * 4, 12) * np.bincount(target, weights)[:, None]
    parts = Parts(*np.nonzero(shares), shares.ravel())
    dealt = Copies(target, weights, 12).deal(parts)
    assert_array_equal(np.sort(dealt.rows), np.arange(16))
    sizes = np.bincount(dealt.clusters, weights[dealt.rows], 4)
    assert abs(sizes - shares.sum(axis=0)).max() < weights.max()


@every_space
@with_and_without_search
@pytest.mark.parametrize("limits", LIMITS)
def test_limits_hold_at_the_least_cost(space, refine, limits):
    X = uneven()
    model = make(space, 4, refine=refine, **LIMITS[limits]).fit(X)
    assert_within(model)
    errors = errors_of(model, X)
    sizes = model.min_cluster_size or 0, model.max_cluster_size or len(X)
    assert_allclose(model.inertia_, errors[np.arange(len(X)), model.labels_].sum())
    assert_allclose(model.inertia_, least_cost(errors, np.ones(len(X)), *sizes), 1e-6)
    priced = errors + model.cluster_offsets_
    for labels in model.labels_, model.predict(X):
        assert_allclose(
            priced[np.arange(len(X)), labels], priced.min(axis=1), atol=1e-7
        )
    if space != "graph":  # where rows of one component can tie
        assert_array_equal(model.predict(X), model.labels_)


def test_every_iteration_of_equal_sizes_is_a_cheapest_matching():
    X = cloud(60).round()  # with ties, and equal rows
    model = LloydKMeans(
        4, max_cluster_size=15, init=X[:4], keep_history=True, tol=0
    ).fit(X)
    assert_array_equal(model.history_[0].centers, X[:4])
    for step in model.history_:
        costs = squared_distances(X, step.centers)
        seats = costs.repeat(15, axis=1)
        assert_array_equal(np.bincount(step.labels), [15] * 4)
        assert_allclose(costs[np.arange(60), step.labels].sum(), step.inertia)
        assert_allclose(step.inertia, seats[linear_sum_assignment(seats)].sum())
    means = [X[model.labels_ == c].mean(axis=0) for c in range(4)]
    assert_allclose(model.cluster_centers_, means, atol=1e-12)


@every_space
@pytest.mark.parametrize("n_other", [0, 10])
@pytest.mark.parametrize("limits", ["equal", "floor"])
def test_limits_hold_when_most_rows_are_equal(space, n_other, limits):
    X = np.vstack([np.ones((120 - n_other, 3)), cloud(n_other)])
    model = make(space, 4, **LIMITS[limits]).fit(X)
    assert_within(model)
    errors = errors_of(model, X)[np.arange(120), model.labels_]
    assert_allclose(model.inertia_, errors.sum(), atol=1e-9)
    assert_array_equal(model.labels_[model.representative_indices_], range(4))


@every_space
def test_a_weighted_size_misses_by_less_than_the_heaviest_row(space):
    X, weights = uneven(), np.random.default_rng(0).integers(7, size=120) / 3
    size = int(weights.sum() / 4)
    model = make(space, 4, min_cluster_size=size, max_cluster_size=size + 1)
    model.fit(X, sample_weight=weights)
    assert_within(model, weights, slack=weights.max() - 1e-9)
    errors = errors_of(model, X)[np.arange(120), model.labels_]
    assert_allclose(model.inertia_, weights @ errors)
    assert_array_equal(model.labels_[weights == 0], model.predict(X[weights == 0]))


def test_a_row_above_the_cap_leaves_no_cluster_empty():
    X, weights = cloud(51), np.r_[100, np.ones(50)]
    model = LloydKMeans(3, max_cluster_size=50, random_state=0)
    assert len(set(model.fit(X, sample_weight=weights).labels_)) == 3


@pytest.mark.parametrize("n_blank", [5, 50, 120])
def test_all_zero_rows_count_in_sizes_under_cosine(n_blank):
    X = uneven()
    X[:n_blank] = 0
    with may_not_converge():  # blank rows alone do not count as filling a cluster
        model = make("cosine", 4, **LIMITS["equal"]).fit(X)
    assert_within(model)
    assert_allclose(
        model.inertia_, least_cost(model.transform(X), np.ones(120), 30, 30)
    )


@every_space
def test_limits_and_trimming_work_together(space):
    X = np.vstack([uneven(), 40 * cloud(5, 4)])
    model = make(space, 4, min_cluster_size=0.25, max_cluster_size=0.25, trim=0.04)
    assert_array_equal(np.bincount(model.fit(X).labels_ + 1), [5, 30, 30, 30, 30])
    least = least_cost(errors_of(model, X), np.ones(125), 30, 30, 5)
    assert_allclose(model.inertia_, least, 1e-6)
    assert_array_equal(model.predict(X) < 0, model.labels_ < 0)


@every_space
@with_and_without_search
def test_limits_that_the_free_fit_meets_do_not_raise_its_inertia(space, refine):
    X = cloud(100).round(1)[np.arange(130) % 100]
    free = make(space, 6, refine=refine).fit(X)
    sizes = np.bincount(free.labels_).tolist()
    limits = {"min_cluster_size": min(sizes), "max_cluster_size": max(sizes)}
    model = make(space, 6, refine=refine, **limits).fit(X)
    assert model.inertia_ <= free.inertia_ * (1 + 1e-9)
    assert not hasattr(free, "cluster_offsets_")


@pytest.mark.parametrize(
    ("limits", "sizes"),
    [
        ({"min_cluster_size": 1 / 3, "max_cluster_size": 1 / 3}, [33, 33, 34]),
        ({"min_cluster_size": 0.255}, [26, 26, 48]),
        ({"max_cluster_size": 0.345}, [32, 34, 34]),
    ],
)
def test_a_share_is_rounded_to_rows(limits, sizes):
    X = 1.3 ** np.arange(100)[:, None]
    labels = LloydKMeans(3, random_state=0, **limits).fit_predict(X)
    assert sorted(np.bincount(labels)) == sizes


def test_storage_order_and_threads_change_no_label():
    X, order = uneven(), np.random.default_rng(0).permutation(120)
    model = make("euclidean", 4, **LIMITS["band"])
    labels = model.fit_predict(X)
    assert_array_equal(model.fit_predict(sparse.csr_array(X)), labels)
    assert_array_equal(model.fit_predict(X[order]), labels[order])
    assert_array_equal(model.set_params(n_jobs=3).fit_predict(X), labels)


def test_a_precomputed_kernel_agrees_with_its_function():
    X, start = uneven(), np.arange(120) % 4
    K = rbf_kernel(X, gamma=0.01)
    given = KernelKMeans(4, kernel="precomputed", init=start, **LIMITS["equal"]).fit(K)
    named = KernelKMeans(4, gamma=0.01, init=start, **LIMITS["equal"]).fit(X)
    assert_array_equal(given.labels_, named.labels_)
    assert_array_equal(pickle.loads(pickle.dumps(given)).predict(K), named.labels_)


def test_auto_skips_a_k_that_cannot_meet_the_limits():
    model = make("euclidean", "auto", min_cluster_size=20, max_cluster_size=40)
    model.fit(uneven())
    assert set(model.scores_) <= {3, 4, 5, 6}
    assert model.n_clusters_ == len(model.cluster_offsets_)


def test_new_rows_arrive_in_the_fitted_proportions():
    X = np.random.default_rng(0).exponential(size=(60_000, 2))
    model = LloydKMeans(5, max_cluster_size=0.2, random_state=0).fit(X[::2])
    assert_allclose(np.bincount(model.predict(X[1::2])) / 30_000, 0.2, atol=0.015)


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"min_cluster_size": 31}, "4 x 31 = 124 rows, and there are 120"),
        ({"max_cluster_size": 0.2}, "4 x 24 = 96 rows, and there are 120"),
        ({"min_cluster_size": 30, "trim": 0.1}, "there are 108 after trim=0.1"),
        ({"min_cluster_size": 9, "max_cluster_size": 8}, "at least 9 and at most 8"),
        ({"min_cluster_size": 0}, "min_cluster_size must be"),
        ({"max_cluster_size": 30.0}, "max_cluster_size must be"),
        ({"max_cluster_size": True}, "max_cluster_size must be"),
    ],
)
@pytest.mark.parametrize("space", ["euclidean", "exact"])
def test_impossible_limits_give_the_arithmetic(space, limits, message):
    with pytest.raises(ValueError, match=message):
        make(space, 4, **limits).fit(uneven())


def test_the_feasible_numbers_of_clusters():
    assert Rules(10, 30).feasible(np.ones(100)) == (4, 10)
    assert Rules(0.1, 1 / 3, 0.3).feasible(np.ones(100)) == (3, 10)
    assert Rules(None, None, 0.1).feasible(np.ones(100)) == (1, np.inf)


def test_dask_refuses_limits():
    with pytest.raises(ValueError, match="need all rows in one place"):
        LloydKMeans(2, min_cluster_size=5).fit(da.from_array(cloud()))
