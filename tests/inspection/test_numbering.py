"""Renumbering changes the numbers of the clusters, everywhere, and nothing else."""

import pickle
from itertools import permutations

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from cases import SPACES, blobs, cloud, every_space, make
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import clone
from sklearn.cluster import KMeans
from sklearn.frozen import FrozenEstimator
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcluster import KernelKMeans, LloydKMeans
from skcluster.inspection import align_clusters, sort_clusters
from skcluster.model_selection import NoSplit

#: Not its own inverse, so that applying it backwards shows. The last entry is for -1.
NUMBERS = np.array([2, 0, 3, 6, 1, 4, 5, -1])
ORDER, K = NUMBERS[:-1].argsort(), 7


def shuffled(model, X):
    return align_clusters(model, X, NUMBERS[np.asarray(model.predict(X))])


def arrays_by_cluster(value, path=""):
    """Yield every array in a model's state that has an axis as long as k."""
    if isinstance(value, dict | list | tuple):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from arrays_by_cluster(each, f"{path}/{key}")
    elif getattr(value, "shape", ())[:1] == (K,):
        yield path, value.toarray() if sparse.issparse(value) else value


@pytest.mark.parametrize(
    "rules", [{}, {"trim": 0.1, "min_cluster_size": 17}], ids=["plain", "ruled"]
)
@pytest.mark.parametrize("space", [*SPACES, "precomputed"])
def test_every_attribute_and_method_follows(space, rules):
    X, new = cloud(), cloud(60, seed=1)
    params = {"keep_history": True, "refine": False, "random_state": 0} | rules
    if space == "precomputed":
        X, new = rbf_kernel(X), rbf_kernel(new, X)
        model = KernelKMeans(K, kernel="precomputed", **params).fit(X)
    else:
        model = make(space, K, **params).fit(X)
    stored = pickle.dumps(model)
    aligned = pickle.loads(pickle.dumps(shuffled(model, X)))

    assert pickle.dumps(model) == stored
    assert vars(aligned).keys() == vars(model).keys()
    assert_array_equal(aligned.labels_, NUMBERS[model.labels_])
    assert aligned.labels_.dtype == model.labels_.dtype
    assert_array_equal(aligned.predict(new), NUMBERS[model.predict(new)])
    if space != "precomputed":
        assert_allclose(aligned.transform(new), model.transform(new)[:, ORDER])
    for rows in X, new:
        assert aligned.score(rows) == pytest.approx(model.score(rows), abs=1e-6)
    for after, before in zip(aligned.history_, model.history_, strict=True):
        assert_array_equal(after.labels, NUMBERS[before.labels])

    # Whatever else is kept for each cluster, now or later, must have moved too.
    before, after = (dict(arrays_by_cluster(vars(each))) for each in (model, aligned))
    assert "/representative_indices_" in before
    for path, values in before.items():
        if not path.startswith("/_summary") or values.dtype.kind == "f":
            assert_array_equal(after[path], values[ORDER], err_msg=path)


@pytest.mark.parametrize("space", ["euclidean", "lowrank"])
def test_lazy_labels_stay_lazy(space):
    X = da.from_array(cloud(), chunks=(80, 3))
    model = make(space, K, keep_history=True, refine=False, tol=0.1).fit(X)
    aligned = shuffled(model, X)
    assert isinstance(aligned.labels_, da.Array)
    assert_array_equal(aligned.labels_, NUMBERS[model.labels_.compute()])
    assert_array_equal(aligned.labels_, aligned.predict(X))
    assert_array_equal(
        aligned.history_[0].labels, NUMBERS[model.history_[0].labels.compute()]
    )


@pytest.mark.parametrize("start", ["fit", "partial_fit"])
@every_space
def test_a_stream_goes_on_under_the_new_numbers(space, start):
    X, _ = blobs(420, n_features=7, n_blobs=K)
    model = getattr(make(space, K), start)(X[:280])
    aligned = shuffled(model, X)
    for each in model, aligned:
        each.partial_fit(X[280:])
    assert_array_equal(aligned.labels_, NUMBERS[model.labels_])
    assert_array_equal(aligned.predict(X), NUMBERS[model.predict(X)])
    assert aligned.n_samples_seen_ == 420


def test_a_chosen_k_keeps_its_scores():
    X, y = blobs()
    model = LloydKMeans(range(2, 5), random_state=0).fit(X)
    aligned = align_clusters(model, X, y)
    assert_array_equal(aligned.labels_, y)
    assert (aligned.n_clusters_, aligned.scores_) == (3, model.scores_)


def test_assigned_centres_are_renumbered():
    X = np.array([[0.0], [1], [5], [9]])
    for model in LloydKMeans(), LloydKMeans(3).fit(X), LloydKMeans(2).fit(X):
        model.cluster_centers_ = [[9], [0]]
        assert sort_clusters(model, X, by=0).predict(X).tolist() == [0, 0, 1, 1]


def test_wrappers_are_copied_whole():
    X = cloud()
    pipeline = make_pipeline(StandardScaler(), LloydKMeans(K, random_state=0))
    search = GridSearchCV(pipeline, {"lloydkmeans__tol": [0]}, cv=NoSplit()).fit(X)
    for model in search, search.best_estimator_, FrozenEstimator(pipeline.fit(X)):
        labels = model.predict(X)
        aligned = shuffled(model, X)
        assert type(aligned) is type(model)
        assert_array_equal(aligned.predict(X), NUMBERS[labels])
        assert_array_equal(model.predict(X), labels)
    assert shuffled(pipeline, X)[0] is not pipeline[0]


@pytest.mark.parametrize("n_before", [3, 5, 7])
def test_no_other_numbering_keeps_more_labels(n_before):
    X = cloud()
    model = LloydKMeans(5, random_state=0).fit(X)
    labels = (
        LloydKMeans(n_before, trim=0.1, random_state=1).fit(cloud(seed=1)).predict(X)
    )
    best = max(
        (np.take(p, model.labels_) == labels).sum() for p in permutations(range(5))
    )
    assert (align_clusters(model, X, labels).labels_ == labels).sum() == best


def test_missing_labels_do_not_count_and_a_new_cluster_takes_the_spare_number():
    X, y = blobs()
    model = LloydKMeans(3, random_state=0).fit(X)
    for dtype in float, "Int64", object:
        labels = pd.Series(np.array([1, np.nan, 0])[y]).astype(dtype)
        assert_array_equal(
            align_clusters(model, X, labels).labels_, np.take([1, 2, 0], y)
        )


def test_tied_rows_have_no_say_and_keep_agreeing_with_predict():
    X = np.repeat([[1, 0], [0, 1], [0, 0]], [2, 3, 4], axis=0)
    model = LloydKMeans(2, metric="cosine", init=[[1, 0], [0, 1]]).fit(X)
    ordered = sort_clusters(model, X)
    assert ordered.labels_.tolist() == [1, 1, 0, 0, 0, 0, 0, 0, 0]
    assert_array_equal(ordered.labels_, ordered.predict(X))


@every_space
def test_the_monthly_refit_keeps_the_numbers(space):
    X, _ = blobs(600, n_features=6, n_blobs=6)
    model = make_pipeline(StandardScaler(), make(space, 6)).fit(X[:400])
    first = model.predict(X)
    for end in 500, 600:
        rows = X[:end] * 1.02
        refit = clone(model).fit(rows)
        model = align_clusters(refit, rows, model.predict(rows))
        assert (model.predict(X) == first).mean() > 0.99


@pytest.mark.parametrize(
    ("form", "by"),
    [
        (np.asarray, 1),
        (np.ndarray.tolist, -2),
        (sparse.coo_array, 1),
        (da.from_array, 1),
        (pd.DataFrame, 1),
        (lambda X: pd.DataFrame(X, columns=list("abc")), "b"),
        (lambda X: pl.DataFrame(X, schema=list("abc")), "b"),
        (lambda X: pl.DataFrame(X, schema=list("abc")), 1),
        (np.asarray, cloud()[:, 1]),
    ],
)
def test_sorting_by_a_column(form, by):
    X = cloud()
    model = LloydKMeans(K, trim=0.1, refine=False, random_state=0).fit(form(X))
    for ascending, sign in (None, 1), (False, -1):
        labels = np.asarray(
            sort_clusters(model, form(X), by, ascending=ascending).labels_
        )
        assert (sign * np.diff([X[labels == c, 1].mean() for c in range(K)]) > 0).all()


def test_sorting_by_size_puts_the_largest_first_and_empty_clusters_last():
    X = np.repeat([[0], [10], [20], [30]], [2, 5, 3, 4], axis=0)
    model = LloydKMeans(4, random_state=0).fit(X)
    assert sort_clusters(model, X).cluster_centers_.ravel().tolist() == [10, 30, 20, 0]
    ordered = sort_clusters(model, X[2:], ascending=True)
    assert ordered.cluster_centers_.ravel().tolist() == [20, 30, 10, 0]


def test_bad_input_is_refused():
    X, y = blobs()
    model = LloydKMeans(3, random_state=0).fit(X)
    for labels, message in [
        (y[1:], "labels has shape"),
        (y + 0.5, "whole numbers"),
        (y - 2, "whole numbers"),
        (y * 0 - 1, "nothing to align to"),
        (np.take(list("abc"), y), "must hold numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            align_clusters(model, X, labels)
    for by, message in ("spend", "by='spend'"), (4, "below 4"), (y[1:], "by has shape"):
        with pytest.raises(ValueError, match=message):
            sort_clusters(model, X, by)
    with pytest.raises(TypeError, match="got KMeans"):
        sort_clusters(KMeans(), X)
