"""Pipelines, searches, metadata routing and progress bars."""

import pickle

import pytest
from cases import blobs, cloud, every_space, make
from numpy.testing import assert_array_equal
from sklearn import clone, config_context
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcluster import KernelKMeans, LloydKMeans
from skcluster.model_selection import NoSplit


@every_space
def test_a_pipeline_can_be_cloned_and_pickled(space):
    X, y = blobs()
    pipeline = make_pipeline(StandardScaler(), make(space))
    labels = pipeline.fit_predict(X)
    assert adjusted_rand_score(y, labels) == 1
    assert_array_equal(clone(pipeline).fit(X).predict(X), labels)
    assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(X), labels)


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (LloydKMeans(), {"metric": ["euclidean", "cosine"]}),
        (KernelKMeans(), {"kernel": ["rbf", "poly"], "gamma": [0.01, 0.1]}),
        (KernelKMeans(kernel="precomputed"), {}),
    ],
)
def test_a_parallel_search_with_a_given_scorer(model, grid):
    X, y = blobs()
    X = X if grid else rbf_kernel(X, gamma=0.01)
    grid = grid | {"n_clusters": [2, 3, 4], "random_state": [0]}
    search = GridSearchCV(model, grid, scoring="adjusted_rand_score", n_jobs=2).fit(
        X, y
    )
    assert (search.best_params_["n_clusters"], search.best_score_) == (3, 1)


@every_space
@pytest.mark.parametrize("cv", [3, NoSplit()], ids=str)
def test_weights_are_routed_through_a_pipeline_and_a_search(space, cv):
    X, y = blobs(240, n_blobs=4)
    weights = (y < 3) * 2.0
    with config_context(enable_metadata_routing=True):
        model = make(space).set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=True)
        scaler = StandardScaler(with_mean=False, with_std=False)
        pipeline = make_pipeline(scaler.set_fit_request(sample_weight=False), model)
        labels = pipeline.fit_predict(X, sample_weight=weights)
        if hasattr(pipeline, "set_score_request"):  # scikit-learn 1.6 needs it
            pipeline.set_score_request(sample_weight=True)
        grid = {f"{pipeline.steps[1][0]}__n_clusters": [2, 3, 4]}
        search = GridSearchCV(pipeline, grid, cv=cv).fit(X, sample_weight=weights)
    assert_array_equal(labels, make(space).fit_predict(X, sample_weight=weights))
    assert_array_equal(search.predict(X), labels)


@every_space
def test_progress_is_shown_only_on_request_and_changes_nothing(space, capsys):
    X = cloud(2500)
    silent = make(space, init="k-means++").fit(X)
    assert capsys.readouterr() == ("", "")
    verbose = make(space, init="k-means++", verbose=1).fit(X)
    shown = capsys.readouterr().err
    for words in "seeding", "search", "iterations", "inertia=":
        assert words in shown
    assert ("kernel tiles" in shown) or space != "exact"
    assert_array_equal(verbose.labels_, silent.labels_)
