"""The choice of k on data as it comes: with typos, flags, weights and many clusters."""

import numpy as np
import pytest
from cases import blobs, cloud
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale

from skcluster import KernelKMeans, LloydKMeans
from skcluster.metrics import separation_score
from skcluster.model_selection import NoSplit

both_splits = pytest.mark.parametrize("cv", [5, NoSplit()], ids=str)


def chosen(X, ks, cv, model=None, **fit_params):
    model = model or LloydKMeans(random_state=0)
    search = GridSearchCV(model, {"n_clusters": ks}, cv=cv, error_score="raise")
    return search.fit(X, **fit_params).best_estimator_


@both_splits
@pytest.mark.parametrize(
    ("n_rows", "typo", "seed"), [(600, 1000, 1), (200, 1e9, 2), (3000, 150, 3)]
)
def test_one_typo_does_not_hide_the_clusters(n_rows, typo, seed, cv):
    X, y = make_blobs(n_rows, n_features=10, centers=4, random_state=seed)
    X[7, 3] = typo
    model = chosen(X, range(1, 8), cv)
    assert model.n_clusters in (4, 5)
    assert adjusted_rand_score(y, model.labels_) > 0.99


@both_splits
@pytest.mark.parametrize(("n_rows", "seed"), [(5000, 0), (1200, 1)])
def test_a_few_big_spenders_do_not_hide_the_groups(n_rows, seed, cv):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n_rows)
    X = np.array([[20, 2, 300], [60, 10, 100], [120, 5, 30]])[y]
    X = X * rng.normal(1, 0.12, X.shape)
    X[rng.choice(n_rows, 5), 0] *= 50
    assert adjusted_rand_score(y, chosen(scale(X), range(1, 9), cv).labels_) > 0.97


@both_splits
@pytest.mark.parametrize("column", ["one-hot", "flag", "rating"])
@pytest.mark.parametrize(("n_rows", "n_features"), [(300, 3), (1500, 5)])
def test_an_unrelated_discrete_column_adds_no_clusters(n_rows, n_features, column, cv):
    X, _ = blobs(n_rows, n_features, seed=n_rows)
    values = np.random.default_rng(n_rows).integers(3, size=n_rows)
    extra = {"one-hot": np.eye(3)[values], "flag": values == 0, "rating": values}
    assert chosen(np.c_[scale(X), extra[column]], [2, 3, 4, 6, 9], cv).n_clusters == 3


def test_many_flags_that_agree_are_clusters():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 4
    X = (rng.random((4, 24)) < 0.5)[y] ^ (rng.random((400, 24)) < 0.05)
    assert chosen(X, range(1, 8), NoSplit()).n_clusters == 4


@pytest.mark.parametrize(
    ("n_rows", "n_features", "k"), [(20_000, 32, 200), (1500, 8, 90), (15_000, 10, 600)]
)
def test_hundreds_of_clusters(n_rows, n_features, k):
    X, y = make_blobs(n_rows, n_features=n_features, centers=k, random_state=k)
    merged, cut = (
        np.maximum(y, 1),
        np.where((y == 0) & (X[:, 0] > X[y == 0, 0].mean()), k, y),
    )
    perfect = separation_score(X, y)
    assert perfect == pytest.approx(np.log2(k), rel=0.02)
    assert perfect > max(separation_score(X, merged), separation_score(X, cut))


def test_equally_good_fits_of_topics_get_about_equal_scores():
    rng = np.random.default_rng(0)
    topics = rng.normal(size=(60, 40))[rng.choice(60, 3000, p=rng.dirichlet([2] * 60))]
    X = topics + rng.normal(size=topics.shape) * rng.uniform(0.4, 1.4, (3000, 1))
    models = (LloydKMeans(60, metric="cosine", random_state=seed) for seed in range(4))
    scores = [model.fit(X).score(X) for model in models]
    assert 0 < 0.85 * max(scores) < min(scores)


@pytest.mark.parametrize(("n_rows", "n_features"), [(150, 50), (60, 4)])
def test_neither_heavy_weights_nor_repeats_make_clusters_of_noise(n_rows, n_features):
    X, ks = cloud(n_rows, n_features, seed=n_rows), [1, 2, 5, 12]
    assert chosen(np.tile(X, (10, 1)), ks, NoSplit()).n_clusters == 1
    uneven = np.random.default_rng(0).integers(1, 20, n_rows)
    for k in ks[1:]:
        model = LloydKMeans(k, random_state=0).fit(X)
        for weight in 1e-9, 10, 1e9:
            heavy = model.score(X, sample_weight=np.full(n_rows, weight))
            assert heavy == pytest.approx(model.score(X))
        assert model.fit(X, sample_weight=uneven).score(X, sample_weight=uneven) < 0


@pytest.mark.parametrize("n_features", [1, 2, 3, 4, 6])
def test_evenly_spread_rows_have_no_clusters(n_features):
    X = np.random.default_rng(n_features).random((6000, n_features))
    model = LloydKMeans(refine=False, random_state=0)
    assert chosen(X, [1, 2, 4, 8, 30], NoSplit(), model).n_clusters == 1


@pytest.mark.parametrize("n_rows", [30, 400])
@pytest.mark.parametrize("k", [2, 5])
def test_groups_in_one_column(k, n_rows):
    X = cloud(k * n_rows, 1, seed=k) + 5.5 * np.repeat(range(k), n_rows)[:, None]
    assert chosen(X, range(1, 9), NoSplit()).n_clusters == k


@pytest.mark.parametrize(("n_rows", "seed"), [(600, 0), (600, 1), (300, 2), (1500, 3)])
def test_sorted_moons_under_the_default_folds(n_rows, seed):
    X, y = make_moons(n_rows, noise=0.05, shuffle=False, random_state=seed)
    model = KernelKMeans(kernel="nearest_neighbors", random_state=0)
    assert adjusted_rand_score(y, chosen(X, range(1, 6), 5, model).labels_) == 1


@pytest.mark.parametrize("n_rows", [1000, 2000, 6000])
def test_a_chance_gap_in_a_long_moon_is_no_border(n_rows):
    X, _ = make_moons(n_rows, noise=0.05, random_state=n_rows)
    model = KernelKMeans(kernel="nearest_neighbors", random_state=0)
    assert chosen(X, range(2, 6), NoSplit(), model).n_clusters == 2


@pytest.mark.parametrize("rows", [slice(None), slice(1, None, 2)], ids=["all", "half"])
def test_k_and_the_kernel_of_the_digits(rows):
    X, y = (part[rows] for part in load_digits(return_X_y=True))
    grid = {"n_clusters": [6, 10, 12, 15], "kernel": ["cosine", "nearest_neighbors"]}
    search = GridSearchCV(KernelKMeans(random_state=0), grid, cv=NoSplit()).fit(X)
    assert adjusted_rand_score(y, search.best_estimator_.labels_) > 0.77
