"""A fit that chooses its own k."""

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
import pytest
from cases import assert_consistent, blobs, cloud, every_space, make
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcluster.datasets import make_smiley
from skcluster.model_selection import NoSplit
from skcluster.plot import plot_search


@every_space
@pytest.mark.parametrize("refine", [True, False])
@pytest.mark.parametrize("asked", ["auto", range(2, 8), [9, 4, 1], np.array([3, 4])])
def test_the_true_k_is_chosen(space, asked, refine):
    X, y = blobs(300, 5, 4)
    model = make(space, asked, init="k-means++", refine=refine).fit(X)
    assert model.n_clusters_ == max(model.scores_, key=model.scores_.get) == 4
    assert adjusted_rand_score(y, model.labels_) == 1
    assert model.scores_[4] == pytest.approx(model.score(X))
    assert list(model.scores_) == sorted(model.scores_ if asked[0] == "a" else asked)
    assert model.transform(X).shape == (300, len(model.get_feature_names_out()))
    assert_consistent(model, X)


@pytest.mark.parametrize(("k", "seed"), [(1, 0), (2, 1), (17, 2), (57, 3), (150, 4)])
def test_auto_finds_few_or_many_blobs_without_trying_every_k(k, seed):
    X, y = make_blobs(6000, n_features=16, centers=k, random_state=seed)
    model = make("euclidean", "auto").fit(X)
    assert model.n_clusters_ == k
    assert adjusted_rand_score(y, model.labels_) == 1
    assert len(model.scores_) < 45


def test_auto_stops_once_the_score_has_fallen():
    assert max(make("euclidean", "auto").fit(blobs(20_000)[0]).scores_) < 100


def test_a_shape_and_a_precomputed_kernel():
    X, y = make_smiley(600, random_state=0)
    assert adjusted_rand_score(y, make("graph", "auto").fit_predict(X)) > 0.99
    K, weights = rbf_kernel(blobs(120)[0], gamma=0.01), np.arange(120) % 5
    model = make("exact", "auto", kernel="precomputed")
    assert model.fit(K, sample_weight=weights).n_clusters_ == 3


@every_space
def test_order_repeats_threads_and_storage_do_not_change_the_choice(space):
    X, weights = blobs(200, spread=4)[0], np.arange(200) % 3
    repeated = np.random.default_rng(0).permutation(np.repeat(X, weights, axis=0))
    ours = make(space, "auto", n_jobs=1).fit(X, sample_weight=weights)
    theirs = make(space, "auto", n_jobs=3).fit(sparse.csr_array(repeated))
    assert ours.scores_ == pytest.approx(theirs.scores_)
    assert_array_equal(ours.labels_, theirs.predict(X))


@pytest.mark.parametrize("space", ["euclidean", "cosine", "lowrank"])
def test_on_dask_the_choice_is_made_on_the_sample(space):
    X, y = blobs(30_000, 5, 4)
    model = make(space, range(1, 7)).fit(da.from_array(X, chunks=(8000, 5)))
    assert adjusted_rand_score(y, model.labels_.compute()) == 1


@every_space
def test_a_k_that_cannot_meet_the_limits_is_skipped(space):
    X = blobs(120)[0]
    for asked in "auto", range(1, 9):
        model = make(space, asked, min_cluster_size=24, max_cluster_size=60).fit(X)
        assert (list(model.scores_), model.n_clusters_) == ([2, 3, 4, 5], 3)
    with pytest.raises(ValueError, match="6 x 24"):
        make(space, [6, 7], min_cluster_size=24).fit(X)


@pytest.mark.parametrize("space", ["euclidean", "exact"])
def test_trimmed_rows_do_not_count_as_clusters(space):
    X, y = blobs(300)
    X[:6], y[:6] = cloud(6, 4) * 500, -1
    model = make(space, range(1, 7), trim=0.02).fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1


@pytest.mark.parametrize("n_rows", [1, 2, 12])
def test_auto_on_a_handful_of_rows(n_rows):
    model = make("euclidean", "auto").fit(blobs(n_rows)[0])
    assert model.n_clusters_ == (3 if n_rows == 12 else 1)


def test_a_given_k_sets_no_scores_and_candidates_beyond_the_rows_are_skipped():
    model = make("euclidean", range(2, 50)).fit(blobs(12)[0])
    assert max(model.scores_) == 12
    assert not hasattr(model.set_params(n_clusters=2).fit(cloud()), "scores_")
    assert model.n_clusters_ == 2


@pytest.mark.parametrize("asked", ["best", [], [0, 2], [2.5], range(200, 205), [True]])
def test_faulty_candidates_are_named(asked):
    with pytest.raises(ValueError, match="n_clusters"):
        make("euclidean", asked).fit(cloud())


def test_a_given_start_is_for_one_k():
    with pytest.raises(ValueError, match="init is a start for one k"):
        make("euclidean", "auto", init=cloud(3)).fit(cloud())


@pytest.mark.parametrize(
    ("X", "ks", "title"),
    [
        (blobs()[0], range(1, 7), "Best: k = 3"),
        (blobs(200, 6, 6)[0], range(2, 5), "Best: k = 4\nThat is the largest k"),
        (blobs()[0], range(3, 7), "Best: k = 3\nThat is the smallest k"),
        (cloud(), range(2, 5), 'No candidate beats "no clusters"'),
    ],
)
def test_the_picture_of_a_choice_says_when_to_doubt_it(X, ks, title):
    plt.switch_backend("agg")
    scaler = StandardScaler(with_std=False)
    own = make_pipeline(scaler, make("euclidean", ks)).fit(X)
    grid = GridSearchCV(make("euclidean"), {"n_clusters": ks}, cv=NoSplit()).fit(X)
    for ax in plot_search(own), plot_search(grid):
        assert title in ax.get_title()
        assert ("\n" in ax.get_title()) == (title != "Best: k = 3")
        assert_array_equal(ax.lines[0].get_xdata(), ks)
    with pytest.raises(ValueError, match="did not choose"):
        plot_search(make("euclidean").fit(X))
    plt.close("all")
