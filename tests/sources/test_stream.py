"""`partial_fit`, whatever the order of the stream."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cases import blobs, cloud, every_space, make, may_not_converge
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs, make_circles
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

from skcluster._estimators.base import BaseKMeans
from skcluster._runtime.workers import Workers
from skcluster._sources.microclusters import MicroClusters, fold


def feed(model, X, size, weights=None):
    for start in range(0, X.shape[0], size):
        part = None if weights is None else weights[start : start + size]
        model.partial_fit(X[start : start + size], sample_weight=part)
    return model


def by_cluster(X, y):
    order = np.argsort(y, kind="stable")
    return X[order], y[order]


def objective(model, X):
    power = 1 if getattr(model, "metric", None) == "cosine" else 2
    return (model.transform(X).min(axis=1) ** power).sum()


@every_space
@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
def test_a_sorted_stream_gives_the_clusters_and_describes_its_last_batch(space, form):
    X, y = by_cluster(*blobs(3000, 5, 5))
    model, last = feed(make(space, 5), form(X), 500), form(X)[2500:]
    assert adjusted_rand_score(y, model.predict(form(X))) == 1
    assert model.n_samples_seen_ == 3000
    for batch in last, last[:7]:  # the second is too small to move the centres
        distances = model.partial_fit(batch).transform(batch)
        assert_array_equal(model.labels_, model.predict(batch))
        assert model.inertia_ == pytest.approx(objective(model, batch), 1e-4, 1e-9)
        nearest = distances[model.representative_indices_, range(5)]
        assert_allclose(nearest, distances.min(axis=0), 1e-4, 1e-6)
    assert model.score(form(X)) > 2


@pytest.mark.parametrize("space", ["euclidean", "cosine"])
@pytest.mark.parametrize("is_sorted", [True, False])
def test_the_inertia_is_within_a_percent_of_the_whole_fit(space, is_sorted):
    X = make_blobs(60_000, n_features=6, centers=12, cluster_std=4, random_state=0)[0]
    whole = make(space, 12).fit(X)
    stream = by_cluster(X, whole.labels_)[0] if is_sorted else X
    assert objective(feed(make(space, 12), stream, 1000), X) < 1.01 * whole.inertia_


def test_rings_are_streamed_under_a_kernel():
    X, y = by_cluster(*make_circles(8000, factor=0.3, noise=0.05, random_state=0))
    model = feed(make("exact", 2, gamma=5), X, 1000)
    assert adjusted_rand_score(y, model.predict(X)) > 0.99
    scaled = feed(make("exact", 2), X, 1000)
    assert scaled.gamma_ == pytest.approx(1 / X.var(axis=0).sum(), rel=0.1)


@pytest.mark.parametrize("space", ["euclidean", "exact"])
def test_clusters_of_only_the_first_or_the_last_batch_are_found(space):
    y = np.repeat([0, 1, 2, 3], [200, 20_000, 20_000, 200])
    X = np.array([[0, 90], [0, 0], [30, 0], [90, 90]])[y] + cloud(len(y), 2)
    model = make(space, 4).partial_fit(X[:200])
    feed(model, np.random.default_rng(0).permutation(X[200:-200]), 2000)
    assert adjusted_rand_score(y, model.partial_fit(X[-200:]).predict(X)) == 1


@every_space
def test_batches_of_one_row_and_of_none(space):
    (X, y), model = blobs(45), make(space)
    feed(model, X[:2], 1).partial_fit(X[:0])
    with pytest.raises(NotFittedError):
        model.predict(X)
    with may_not_converge():
        feed(model, X[2:], 1)
    assert adjusted_rand_score(y, model.predict(X)) == 1
    assert (model.n_samples_seen_, len(model.labels_)) == (45, 1)


def test_weights_count_and_a_batch_may_have_none():
    X, weights = cloud(900), np.arange(900) // 300 * (1 + np.arange(900) % 4)
    model = feed(make("euclidean", 1), X, 300, weights)
    assert_allclose(model.cluster_centers_[0], np.average(X, 0, weights))


@every_space
def test_a_pickled_stream_resumes_where_it_was(space):
    X = blobs(4000, spread=4)[0]
    model = feed(make(space, 4, random_state=None), X[:2200], 200)
    resumed = feed(pickle.loads(pickle.dumps(model)), X[2200:], 200)
    assert_array_equal(resumed.transform(X), feed(model, X[2200:], 200).transform(X))


@pytest.mark.parametrize("space", ["euclidean", "exact"])
def test_a_batch_that_fails_changes_nothing(space, monkeypatch):
    frame = pd.DataFrame(blobs(600)[0], columns=list("abcd"))
    model = feed(make(space), frame, 50)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="feature names should match"):
        model.partial_fit(frame.rename(columns={"a": "z"}))
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(frame * np.nan)
    with pytest.raises(ValueError, match="overflow"):
        model.partial_fit(frame * 1e200)
    with pytest.raises(ValueError, match="sample_weight"):
        model.partial_fit(frame, sample_weight=1e305)

    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr(BaseKMeans, "_warn_of", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(frame + 100)
    assert pickle.dumps(model) == before


def test_the_summary_shares_nothing_with_a_reused_buffer():
    X, buffer, model = blobs(600)[0], np.empty((20, 4)), make("euclidean")
    for buffer[:] in X.reshape(-1, 20, 4):
        model.partial_fit(buffer)
    fresh = feed(make("euclidean"), X, 20)
    assert_array_equal(model.cluster_centers_, fresh.cluster_centers_)


@pytest.mark.parametrize("space", ["euclidean", "exact"])
def test_a_steady_stream_keeps_its_numbers_and_its_size(space):
    X, y = blobs(40_000, 5, 5)
    model = make(space, 5).partial_fit(X[:40])
    numbers, sizes = model.predict(X[:5]), []
    for part in X[40:4000], X[4000:]:
        assert_array_equal(feed(model, part, 40).predict(X[:2000]), numbers[y[:2000]])
        sizes.append(len(pickle.dumps(model)))
    assert sizes[1] < 2 * sizes[0]


def test_clusters_that_last_keep_their_numbers_when_others_change():
    y = np.repeat(range(4), 300)
    X = np.array([[0, 0], [8, 0], [100, 0], [0, 100]])[y] + cloud(1200, 2)
    for seed in range(5):
        model = make("euclidean", random_state=seed).partial_fit(X[:900])
        number = model.labels_[-1]
        assert model.partial_fit(X[900:]).predict(X[899:900]) == number
        assert len(set(model.predict(X[:600]))) == 1


@every_space
def test_it_continues_from_a_fit_and_fit_starts_afresh(space):
    X, y = by_cluster(*blobs(1200, 5, 4))
    model = make(space, 4).fit(X[:900]).partial_fit(X[900:])
    assert adjusted_rand_score(y, model.predict(X)) == 1
    assert model.n_samples_seen_ == 1200
    assert pickle.dumps(model.fit(X[:90])) == pickle.dumps(make(space, 4).fit(X[:90]))


def test_the_rows_of_a_fit_keep_their_weight():
    X, weights = cloud(400), np.repeat([5, 1], 200)
    model = make("euclidean", 1).fit(X[:200], sample_weight=5).partial_fit(X[200:] + 9)
    X[200:] += 9
    assert_allclose(model.cluster_centers_[0], np.average(X, 0, weights))


@pytest.mark.filterwarnings("ignore:numpy.core:DeprecationWarning")
@pytest.mark.parametrize("kind", ["euclidean", "cosine", "exact", "lowrank", "graph"])
def test_a_model_of_the_first_release_can_be_continued(kind):
    path = Path(__file__).parents[1] / f"estimators/pickles/0.1.0-{kind}.pkl"
    model, (X, y) = pickle.loads(path.read_bytes())[0], blobs(300)
    before = model.predict(X)
    assert_array_equal(model.partial_fit(X).labels_, before)
    assert adjusted_rand_score(y, before) == 1
    assert model.n_samples_seen_ == 330


@pytest.mark.parametrize("space", ["euclidean", "exact", "graph"])
def test_trimming_leaves_out_the_far_rows_of_a_stream(space):
    X, y = by_cluster(*blobs(6000, 5, 4))
    X[::50], y[::50] = cloud(120, 5, seed=1) * 300, -1
    model = feed(make(space, 4, trim=0.03), X, 1000)
    labels = model.predict(X)
    assert (labels[y < 0] == -1).all()
    assert (labels < 0).mean() == pytest.approx(0.03, abs=0.012)
    assert adjusted_rand_score(y[labels >= 0], labels[labels >= 0]) == 1
    assert_array_equal(model.labels_, labels[5000:])


def test_a_small_batch_after_a_trimmed_fit_keeps_its_cutoff():
    X = blobs(3000)[0]
    model = make("euclidean", trim=0.05).fit(X)
    cutoff = model.trim_distance_
    assert model.partial_fit(X[:900]).trim_distance_ == pytest.approx(cutoff)


@pytest.mark.parametrize("space", ["euclidean", "exact"])
@pytest.mark.parametrize("asked", ["auto", range(1, 7)])
def test_k_grows_as_clusters_arrive(space, asked):
    (X, _), model, found = by_cluster(*blobs(1200, 5, 4)), make(space, asked), []
    for batch in X.reshape(4, -1, 5):
        found.append(model.partial_fit(batch).n_clusters_)
    assert found == [1, 2, 3, 4]
    assert max(model.scores_, key=model.scores_.get) == 4


def test_a_new_k_takes_effect_at_the_next_batch():
    X = blobs(900)[0]
    model = make("euclidean", 2).partial_fit(X).set_params(n_clusters=3)
    assert len(model.partial_fit(X[:1]).cluster_centers_) == 3


def test_hashed_rows_stay_sparse():
    rng, y = np.random.default_rng(0), np.repeat(range(3), 600)
    words = rng.integers(2**20, size=(3, 30))[
        y[:, None], rng.integers(30, size=(1800, 9))
    ]
    entries = np.ones(words.size), (np.arange(words.size) // 9, words.ravel())
    X = sparse.csr_array(entries, shape=(1800, 2**20))
    model = feed(make("cosine"), X, 600)
    assert adjusted_rand_score(y, model.predict(X)) == 1
    assert len(pickle.dumps(model)) < 2**21


def test_what_a_stream_cannot_do_is_refused():
    X = cloud()
    with pytest.raises(ValueError, match="min_cluster_size"):
        make("euclidean", min_cluster_size=5).partial_fit(X)
    with pytest.raises(ValueError, match="from labels"):
        make("exact", init=np.arange(150) % 3).partial_fit(X)
    with pytest.raises(ValueError, match="cosine"):
        make("euclidean").partial_fit(X).set_params(metric="cosine").partial_fit(X)
    assert not hasattr(make("exact", kernel="precomputed"), "partial_fit")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_cells_keep_the_weight_the_mean_and_the_scatter(form):
    X, weights = cloud(3000), np.random.default_rng(0).uniform(0.1, 3, 3000)
    cells, rng = MicroClusters(form(X[:0]), weights[:0], 0.0), np.random.default_rng(0)
    for rows in np.argsort(X[:, 0]).reshape(10, -1):
        cells = fold(cells, form(X[rows]), weights[rows], 50, rng, Workers())
    means = sparse.csr_array(cells.means).toarray()
    assert 25 <= len(means) <= 80
    assert_allclose(cells.weights @ means, weights @ X)
    squares = cells.error + cells.weights @ (means**2).sum(axis=1)
    assert squares == pytest.approx(weights @ (X**2).sum(axis=1))
