"""`score` finds k and the kernel without labels."""

import numpy as np
import pytest
from cases import blobs, cloud, every_space, make
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skcluster import KernelKMeans, LloydKMeans
from skcluster.datasets import make_smiley
from skcluster.metrics import separation_score
from skcluster.model_selection import NoSplit

both_splits = pytest.mark.parametrize("cv", [5, NoSplit()], ids=str)
scaled_or_not = pytest.mark.parametrize(
    "scaler", ["passthrough", StandardScaler()], ids=str
)


def search(model, X, cv=5, scaler="passthrough", **grid):
    pipeline = Pipeline([("scale", scaler), ("model", model)])
    grid = {f"model__{name}": values for name, values in grid.items()}
    found = GridSearchCV(pipeline, grid, cv=cv, error_score="raise").fit(X)
    assert np.isfinite(found.cv_results_["mean_test_score"]).all()
    return found.best_estimator_[-1]


def sorted_blobs(sizes, seed=0):
    X, y = blobs(len(sizes) * max(sizes), 5, len(sizes), seed=seed)
    return np.vstack([X[y == c][:size] for c, size in enumerate(sizes)])


@scaled_or_not
@pytest.mark.parametrize("seed", range(3))
def test_the_smiley_is_recovered(seed, scaler):
    X, y = make_smiley(random_state=seed)
    assert adjusted_rand_score(y, LloydKMeans(4, random_state=0).fit_predict(X)) < 0.5
    grid = {"n_clusters": range(2, 9), "kernel": ["linear", "rbf", "nearest_neighbors"]}
    best = search(KernelKMeans(random_state=0), X, NoSplit(), scaler, **grid)
    assert adjusted_rand_score(y, best.labels_) >= 0.99


@scaled_or_not
@pytest.mark.parametrize("n_rows", [300, 1000])
def test_two_rings_are_recovered_by_the_default_search(n_rows, scaler):
    X, y = make_circles(n_rows, factor=0.3, noise=0.05, random_state=0)
    grid = {"n_clusters": [2, 3, 4], "gamma": [0.05, 0.5, 5, 50]}
    best = search(KernelKMeans(random_state=0), X, scaler=scaler, **grid)
    assert adjusted_rand_score(y, best.labels_) > 0.95


@every_space
@both_splits
@scaled_or_not
@pytest.mark.parametrize("sizes", [[60] * 5, [30, 120, 50, 20, 80]], ids=str)
def test_sorted_rows_give_the_true_k(space, cv, scaler, sizes):
    best = search(make(space), sorted_blobs(sizes), cv, scaler, n_clusters=range(1, 9))
    assert best.n_clusters == 5


@both_splits
@pytest.mark.parametrize("seed", range(3))
def test_a_precomputed_kernel_gives_the_true_k(cv, seed):
    model = KernelKMeans(kernel="precomputed", random_state=0)
    found = GridSearchCV(model, {"n_clusters": range(1, 9)}, cv=cv, error_score="raise")
    for gamma in 0.002, 0.05:
        K = rbf_kernel(sorted_blobs([60] * 5, seed), gamma=gamma)
        assert found.fit(K).best_params_ == {"n_clusters": 5}
    X, y = make_circles(400, factor=0.3, noise=0.05, random_state=seed)
    assert (
        adjusted_rand_score(
            y, found.fit(rbf_kernel(X, gamma=5)).best_estimator_.labels_
        )
        > 0.95
    )


@both_splits
@pytest.mark.parametrize("space", ["euclidean", "exact", "graph"])
@pytest.mark.parametrize("n_features", [1, 2, 10, 200])
def test_one_gaussian_blob_is_one_cluster(space, n_features, cv):
    best = search(make(space), cloud(300, n_features), cv, n_clusters=range(1, 6))
    assert best.n_clusters == 1


@pytest.mark.parametrize("space", ["euclidean", "exact", "lowrank", "graph"])
@pytest.mark.parametrize("n_rows", [200, 5000])
def test_on_the_training_rows_it_is_the_separation_score(space, n_rows):
    X, _ = blobs(n_rows, spread=3)
    model = make(space).fit(X)
    assert model.score(X) == pytest.approx(separation_score(X, model.labels_))


@every_space
def test_any_rows_get_a_finite_score(space):
    model = make(space).fit(blobs()[0])
    for X in cloud(1, 4), np.zeros((3, 4)), cloud(40, 4) * 1e9:
        assert np.isfinite(model.score(X))


def test_separation_ignores_units_order_storage_and_names():
    X, y = blobs(spread=3.5)
    score, order = separation_score(X, y), np.random.default_rng(0).permutation(len(y))
    assert 0 < abs(score) < 1.9
    assert separation_score(X[order] * 1e-9 + 1e-5, y[order]) == pytest.approx(score)
    assert separation_score(
        sparse.csr_array(X), np.array(list("zab"))[y]
    ) == pytest.approx(score)
    assert separation_score(X, y * 0) == 0
    assert separation_score(X, order % 3) < -1.5
    assert separation_score(X, order) < 0
