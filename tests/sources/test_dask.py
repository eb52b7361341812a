"""The same estimators on Dask, on its default scheduler and on a real cluster."""

import os
import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import psutil
import pytest
from cases import blobs, cloud, make
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

from skcluster import KernelKMeans
from skcluster._euclidean.distributed import BlockPartition

distributable = pytest.mark.parametrize("space", ["euclidean", "cosine", "lowrank"])


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


def assert_same_fit(lazy, local):
    assert_allclose(lazy.cluster_centers_, local.cluster_centers_, atol=1e-10)
    assert_array_equal(lazy.labels_.compute(), local.labels_)
    assert lazy.inertia_ == pytest.approx(local.inertia_)
    assert_array_equal(lazy.representative_indices_, local.representative_indices_)


@pytest.mark.parametrize("space", ["euclidean", "cosine"])
def test_the_same_start_gives_the_local_centres(client, space):
    X, _ = blobs(3000, spread=4)
    X[7] = 0
    local = make(space, init=X[:3], tol=0).fit(X)
    lazy = make(space, init=X[:3], tol=0).fit(da.from_array(X, chunks=700))
    assert_same_fit(lazy, local)
    assert lazy.n_iter_ == local.n_iter_


def test_the_low_rank_objective_is_within_a_percent_of_the_local_one(client):
    X, _ = blobs(30_000, n_blobs=6, spread=2)
    local = make("lowrank", 6).fit(X)
    lazy = KernelKMeans(6, random_state=0).fit(da.from_array(X, chunks=7000))
    assert lazy.algorithm_ == "lowrank"
    assert lazy.gamma_ == pytest.approx(local.gamma_)
    assert lazy.inertia_ == pytest.approx(local.inertia_, rel=0.01)
    assert lazy.inertia_ == pytest.approx((lazy.transform(X).min(axis=1) ** 2).sum())
    assert_array_equal(lazy.labels_.compute(), lazy.predict(X))


def test_a_search_on_the_dask_backend_gives_the_local_result(client):
    X, _ = blobs()
    search = GridSearchCV(make("euclidean"), {"n_clusters": [2, 3, 4]})
    local = search.fit(X).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend="dask"):
        search.set_params(n_jobs=2).fit(X)
    assert_array_equal(search.cv_results_["mean_test_score"], local)


def test_a_worker_killed_in_mid_fit_changes_nothing(client, monkeypatch):
    X = da.random.default_rng(0).normal(size=(4000, 3), chunks=500).persist()
    model = make("euclidean", 4, refine=False, tol=1e-2)
    expected = model.fit(X).cluster_centers_, model.inertia_, model.labels_.compute()
    update, processes = BlockPartition.update, client.run(os.getpid)
    victims = [min(processes.values())]

    def kill_then_update(partition):
        if victims:
            psutil.Process(victims.pop()).kill()
        return update(partition)

    monkeypatch.setattr(BlockPartition, "update", kill_then_update)
    model.fit(X)
    assert not victims
    assert_array_equal(model.cluster_centers_, expected[0])
    assert model.inertia_ == expected[1]
    assert_array_equal(model.labels_.compute(), expected[2])


def uneven(X):
    return da.from_array(X, chunks=((0, 1, 149, 0, 50), (1, 3)))


def unknown(X):
    padded = da.from_array(np.r_[np.full((60, 4), 99.0), X], chunks=(50, 2))
    return padded[padded[:, 0] < 99]


def frame(X):
    return dd.from_pandas(
        pd.DataFrame(X, columns=list("abcd")).astype({"a": "Float64"}), 3
    )


def sparse_blocks(X):
    return da.from_array(X, chunks=(70, 4)).map_blocks(sparse.csr_matrix)


@pytest.mark.parametrize("form", [uneven, unknown, frame, sparse_blocks])
@pytest.mark.parametrize(
    "weigh", [np.asarray, da.from_array, lambda w: dd.from_array(w, 77)]
)
def test_any_layout_of_rows_and_weights(form, weigh):
    X, weights = blobs(200, spread=3)[0], np.arange(200) % 3 * (np.arange(200) < 150)
    local = make("euclidean", init=X[:3]).fit(X, sample_weight=weights)
    lazy = make("euclidean", init=X[:3]).fit(form(X), sample_weight=weigh(weights))
    assert_same_fit(lazy, local)
    assert_array_equal(lazy.predict(form(X)).compute(), local.labels_)
    assert_allclose(lazy.transform(form(X)).compute(), local.transform(X))
    assert lazy.score(form(X)) == pytest.approx(local.score(X))
    assert hasattr(lazy, "feature_names_in_") == (form is frame)


@distributable
def test_results_are_lazy_and_a_pickle_leaves_the_data_behind(space):
    X, y = blobs(40_000)
    X = X.astype(np.float32)
    lazy = da.from_array(X, chunks=3000)
    model = make(space, keep_history=True).fit(lazy)
    with dask.config.set(scheduler=lambda *args, **kwargs: pytest.fail("computed")):
        labels, distances = model.predict(lazy), model.transform(lazy)
        stored = pickle.dumps(model)
    assert adjusted_rand_score(y, model.labels_.compute()) == 1
    assert_array_equal(model.history_[-1].labels.compute(), labels.compute())
    assert (distances.shape, distances.dtype) == ((40_000, 3), np.float32)
    assert_allclose(distances.compute(), model.transform(X), rtol=1e-4)
    assert len(stored) < 20_000
    assert not hasattr(pickle.loads(stored), "labels_")
    assert_array_equal(pickle.loads(stored).predict(X), labels.compute())


def test_graphs_do_not_grow_and_only_a_sample_comes_back():
    X = da.random.default_rng(0).normal(size=(200_000, 4), chunks=(10_000, 4))
    sizes, received = [], []

    def scheduler(graph, keys, **options):
        sizes.append(
            len(graph.__dask_graph__() if hasattr(graph, "__dask_graph__") else graph)
        )
        result = dask.threaded.get(graph, keys, **options)
        received.append(len(pickle.dumps(result)))
        return result

    with dask.config.set(scheduler=scheduler), pytest.warns(ConvergenceWarning):
        make("euclidean", 5, refine=False, max_iter=6, tol=0).fit(X)
    assert len(sizes) > 6
    assert len(set(sizes)) == 1
    assert sum(received) < X.nbytes / 10


def test_a_small_far_cluster_survives_the_sample():
    y = np.repeat(range(3), [50_000, 50_000, 2])
    X = np.array([[0, 0], [20, 0], [5000, 0]])[y] + cloud(len(y), 2)
    labels = make("euclidean").fit_predict(da.from_array(X, chunks=(1500, 2)))
    assert adjusted_rand_score(y, labels.compute()) == 1


@distributable
def test_empty_clusters_are_repaired_or_reported(space):
    X, _ = blobs()
    model = make(space, 4, init=X[[0, 0, 0, 1]]).fit(da.from_array(X, chunks=25))
    assert len(set(model.labels_.compute())) == 4
    with pytest.warns(ConvergenceWarning, match="distinct rows"):
        model.fit(da.from_array(np.tile(X[:2], (50, 1)), chunks=25))
    assert model.n_iter_ <= 3


def test_a_start_given_as_labels():
    X, y = blobs()
    model = make("lowrank", init=(y + 1) % 3).fit(da.from_array(X, chunks=25))
    assert_array_equal(model.labels_.compute(), (y + 1) % 3)


@distributable
def test_faulty_input_gives_the_usual_errors(space):
    X = cloud()
    lazy, model = da.from_array(X.copy(), chunks=40), make(space)
    for weights in np.zeros(150), -np.ones(150), da.ones(149):
        with pytest.raises(ValueError, match="sample_weight"):
            model.fit(lazy, sample_weight=weights)
    with pytest.raises(ValueError, match="n_clusters"):
        model.fit(lazy[:2])
    with pytest.raises(ValueError, match="2 dimensions"):
        model.fit(lazy[:, 0])
    with pytest.raises(ValueError, match="3 features"):
        model.fit(lazy).predict(lazy[:, :2])
    with pytest.raises(ValueError, match=r"convert|parse"):
        model.fit(dd.from_pandas(pd.DataFrame({"a": list("wxyz")}), 2))
    X[140, 1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.fit(da.from_array(X, chunks=40))


@pytest.mark.parametrize(
    "params",
    [
        {"algorithm": "exact"},
        {"kernel": "precomputed"},
        {"kernel": "nearest_neighbors"},
    ],
)
def test_what_cannot_be_distributed_is_refused(params):
    with pytest.raises(ValueError, match="Use algorithm='lowrank'"):
        KernelKMeans(2, **params).fit(da.eye(6, chunks=3))


def reordering(X, n_blocks=4):
    """Return a frame whose blocks order their rows anew at each compute."""
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("abcw")), n_blocks)
    return frame.map_partitions(lambda part: part.sample(frac=1), meta=frame)


@distributable
def test_blocks_that_change_between_passes_are_refused(space):
    X = abs(cloud(400, 4))
    with pytest.raises(ValueError, match=r"persist\(\)"):
        make(space).fit(reordering(X))
    with pytest.raises(ValueError, match=r"persist\(\)"):
        make(space).fit(da.from_array(X, 100), sample_weight=reordering(X).w)


def test_lazy_labels_refuse_blocks_that_changed_since_the_fit():
    X, steps = cloud(), [1]
    lazy = da.from_array(X, (50, 3)).map_blocks(lambda block: block[:: steps[0]])
    model = make("euclidean").fit(lazy)
    assert_array_equal(model.labels_.compute(), model.predict(X))
    steps[0] = -1
    with pytest.raises(ValueError, match=r"persist\(\)"):
        model.labels_.compute()


def test_values_that_change_only_by_rounding_are_accepted():
    X, y = blobs()
    lazy = da.from_array(X, (30, 4)).map_blocks(
        lambda block: block * (1 + 1e-9 * np.random.default_rng().random(block.shape))
    )
    assert adjusted_rand_score(y, make("euclidean").fit_predict(lazy).compute()) == 1


@pytest.mark.parametrize("scheduler", ["sync", "threads"])
@pytest.mark.parametrize(
    "shuffle",
    [
        lambda frame: frame.set_index("key"),
        lambda frame: frame.shuffle("key"),
        lambda frame: frame.merge(frame[["key"]].drop_duplicates(split_out=3)),
    ],
)
def test_weights_from_a_shuffled_frame_meet_their_rows(shuffle, scheduler):
    X, y = blobs(600, n_blobs=2)
    table = pd.DataFrame(X, columns=list("abcd")).assign(
        w=y * 1.0, key=np.arange(600) % 7
    )
    frame, model = shuffle(dd.from_pandas(table, 5)), make("euclidean", 1)
    with dask.config.set(scheduler=scheduler):
        try:
            model.fit(frame[list("abcd")], sample_weight=frame.w)
        except ValueError as error:
            if "persist()" not in str(error):
                raise
            frame = frame.persist()
            model.fit(frame[list("abcd")], sample_weight=frame.w)
    assert_allclose(model.cluster_centers_[0], X[y == 1].mean(axis=0))


def test_numpy_weights_are_sent_once(client):
    X = da.random.default_rng(0).normal(size=(100_000, 2), chunks=(25_000, 2)).persist()
    weights = np.random.default_rng(0).random(100_000)
    limit = {"distributed.admin.large-graph-warning-threshold": "400kB"}
    with dask.config.set(limit), pytest.warns(UserWarning, match="large graph") as sent:
        make("euclidean", 2, tol=1).fit(X, sample_weight=weights)
    assert len(sent) == 1
