"""What a fit keeps for `score`, the `Judge` of many fits, and rows left out."""

import pickle

import numpy as np
import pytest
from cases import blobs, cloud, make
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import rbf_kernel

from skcluster import KernelKMeans, LloydKMeans
from skcluster._data.rows import distinct_rows
from skcluster._runtime.workers import Workers
from skcluster._scoring import (
    Judge,
    blank_summary,
    score_model,
    summarize,
    upgrade_summary,
)
from skcluster.metrics import separation_score


def summary_of(X, labels, keep_rows=False):
    rows = distinct_rows(X, np.ones(len(X)), Workers())
    described = rows.X, rows.weights, labels[rows.source], labels.max() + 1
    return summarize(*described, Workers(), geometry="euclidean", keep_rows=keep_rows)


def scored(summary, X, predict):
    return score_model(summary, X, np.ones(len(X)), predict, Workers())


@pytest.mark.parametrize(("n_rows", "ks"), [(300, [1, 3, 40]), (12_000, [3, 300])])
def test_a_judge_gives_the_score_on_the_training_rows(n_rows, ks):
    X, _ = blobs(n_rows, spread=3)
    weights = np.random.default_rng(0).integers(0, 4, n_rows).astype(float)
    rows = distinct_rows(X, weights, Workers())
    judge = Judge(rows.X, rows.weights, Workers(), geometry="euclidean")
    for k in ks:
        model = make("euclidean", k, refine=False).fit(X, sample_weight=weights)
        found = judge.score(model.predict(rows.X[judge.rows(k)]), k)
        assert found == model.score(X, sample_weight=weights)
        expected = separation_score(X, model.labels_, sample_weight=weights)
        assert found == pytest.approx(expected)


@pytest.mark.parametrize("n_rows", [90, 600])
def test_a_judge_of_a_precomputed_kernel(n_rows):
    K, weights = (
        rbf_kernel(blobs(n_rows, spread=2)[0], gamma=0.01),
        np.arange(n_rows) % 3.0,
    )
    judge = Judge(K, weights, Workers(), geometry="precomputed")
    for k in 2, 3, 6:
        model = KernelKMeans(k, kernel="precomputed", random_state=0)
        labels = model.fit_predict(K, sample_weight=weights)
        expected = model.score(K, sample_weight=weights)
        assert judge.score(labels[judge.rows(k)], k) == pytest.approx(expected)


@pytest.mark.parametrize("form", [np.array, np.float32, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [200, 2500])
def test_under_cosine_the_score_is_the_separation_of_directions(n_rows, form):
    X, _ = blobs(n_rows, spread=4)
    X = form(np.r_[X, 3 * X[:40], np.zeros((5, 4))])
    model = make("cosine").fit(X)
    expected = separation_score(X, model.labels_, metric="cosine")
    assert model.score(X) == pytest.approx(expected)


def test_equal_rows_with_different_labels_count_in_any_order():
    X, y = blobs(spread=2)
    X, y = np.r_[X, X[:30]], np.r_[y, (y[:30] + 1) % 3]
    score = separation_score(X, y)
    assert score < separation_score(X[:90], y[:90]) - 0.3
    for seed in range(3):
        rng = np.random.default_rng(seed)
        order, names = rng.permutation(len(y)), rng.permutation(3)
        assert separation_score(X[order], names[y[order]]) == pytest.approx(score)


def test_given_centres_are_judged_on_the_given_rows_alone():
    X, _ = blobs(spread=3)
    predict = make("euclidean").fit(X[::2]).predict
    found = scored(blank_summary("euclidean", 3), X, predict)
    assert found == pytest.approx(separation_score(X, predict(X)))


@pytest.mark.parametrize("keep_rows", [False, True])
@pytest.mark.parametrize("k", [2, 3, 4])
def test_held_out_rows_score_about_as_all_rows_together(k, keep_rows):
    X, _ = blobs(1500, spread=2)
    model = make("euclidean", k).fit(X[:1200])
    found = scored(
        summary_of(X[:1200], model.labels_, keep_rows), X[1200:], model.predict
    )
    assert found == pytest.approx(separation_score(X, model.predict(X)), abs=0.35)


def test_the_summary_grows_in_proportion_to_k():
    X, y = make_blobs(
        9000, n_features=4, centers=3000, cluster_std=0.01, random_state=0
    )
    assert len(pickle.dumps(summary_of(X, y))) < 5 * 3000 * 4 * 8


def test_a_stored_table_of_all_pairs_is_upgraded():
    X, _ = blobs(900, spread=3)
    model = LloydKMeans(14, random_state=0).fit(X[:700])
    members = [X[:700][model.labels_ == c] for c in range(14)]
    means = np.array([rows.mean(axis=0) for rows in members])
    along = [
        [np.var(rows @ (to - mean)) / (np.sum((to - mean) ** 2) or 1) for to in means]
        for rows, mean in zip(members, means, strict=True)
    ]
    sizes = np.bincount(model.labels_).astype(float)
    variances = np.array([rows.var(axis=0).sum() for rows in members])
    old = {"blobs": (np.arange(14), sizes, means, variances, np.array(along))}
    new = upgrade_summary(old | {"geometry": "euclidean", "n_clusters": 14})
    assert scored(new, X[700:], model.predict) == pytest.approx(model.score(X[700:]))


class TestRowsLeftOut:
    def test_far_rows_cost_their_share_and_no_more(self):
        X, y = blobs(300)
        far = np.random.default_rng(0).uniform(-300, 300, (30, 4))
        found = separation_score(np.r_[X, far], np.r_[y, [-1] * 30])
        assert found == pytest.approx(separation_score(X, y) * 300 / 330, rel=0.1)

    @pytest.mark.parametrize("width", [0.2, 0.5, 1])
    def test_leaving_out_a_band_forges_no_border(self, width):
        X = cloud(1000, 2) - 0.3
        is_kept, sides = abs(X[:, 0]) > width, (X[:, 0] > 0).astype(int)
        assert separation_score(X[is_kept], sides[is_kept]) > 0
        assert separation_score(X, np.where(is_kept, sides, -1)) < 0

    def test_they_are_no_cluster(self):
        X, y = blobs()
        assert separation_score(X, np.full(len(X), -1)) == 0
        assert separation_score(X, np.where(y == 0, -1, 0)) == 0
        assert separation_score(X, np.where(y == 0, "-1", "0")) > 0

    @pytest.mark.parametrize("keep_rows", [False, True])
    def test_a_model_that_trims(self, keep_rows):
        X, _ = blobs(600)
        model = make("euclidean").fit(X)
        X[::20] += np.random.default_rng(0).uniform(-200, 200, (30, 4))

        def predict(X):
            return np.where(model.transform(X).min(axis=1) > 6, -1, model.predict(X))

        summary = summary_of(X[:400], predict(X[:400]), keep_rows)
        expected = separation_score(X[:400], predict(X[:400]))
        assert scored(summary, X[:400], predict) == pytest.approx(expected)
        assert scored(summary, X[400:], predict) == pytest.approx(expected, abs=0.15)
        assert scored(summary, X[400::20], predict) == 0


def test_an_unknown_metric_is_refused():
    with pytest.raises(ValueError, match="metric"):
        separation_score(*blobs(), metric="manhattan")
