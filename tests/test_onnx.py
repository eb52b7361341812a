"""An exported model gives, in onnxruntime, what the estimator gives."""

import numpy as np
import onnx
import pandas as pd
import pytest
from cases import blobs, cloud
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import skcluster.onnx  # noqa: F401
from skcluster import KernelKMeans, LloydKMeans

RULES = {
    "plain": {},
    "limits": {"max_cluster_size": 0.21},
    "trim": {"trim": 0.1},
    "both": {"min_cluster_size": 0.19, "trim": 0.1},
}


def run(model, X, **options):
    graph = to_onnx(model, X[:1], **options)
    onnx.checker.check_model(graph, full_check=True)
    feed = {"X": X}
    if isinstance(X, pd.DataFrame):
        feed = {name: X[[name]].to_numpy() for name in X}
    return InferenceSession(graph.SerializeToString()).run(["label", "scores"], feed)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_labels_and_distances_are_the_estimator_s(metric, rules, dtype):
    X = cloud(300).astype(dtype)
    model = LloydKMeans(5, metric=metric, random_state=0, **RULES[rules]).fit(X)
    rows = np.vstack([X, 1.5 * cloud(2000, seed=1), np.zeros(3)]).astype(dtype)
    labels, distances = run(model, rows)
    assert_array_equal(labels, model.predict(rows))
    assert (labels != distances.argmin(axis=1)).any() == (rules != "plain")
    assert (labels.dtype, distances.dtype) == (np.int64, dtype)
    assert_allclose(distances, model.transform(rows), atol=1e-6)


@pytest.mark.parametrize("opset", [13, 15, 18])
def test_a_large_offset_costs_no_accuracy(opset):
    X = (cloud(500) + 1e5).astype(np.float32)
    model = LloydKMeans(5, random_state=0).fit(X)
    labels, distances = run(model, X, target_opset=opset)
    assert_array_equal(labels, model.labels_)
    assert_allclose(distances, model.transform(X), rtol=1e-5)


def test_ties_go_to_the_lower_index_and_integers_get_float_distances():
    X = np.indices((9, 9)).reshape(2, -1).T.astype(np.int64)
    model = LloydKMeans(4, random_state=0).fit(X)
    model.cluster_centers_ = np.array([[5.3, 0.1], [2.7, 0.1], [0.1, 2.7], [2.7, 7.9]])
    labels, distances = run(model, X)
    assert_array_equal(labels, model.predict(X))
    assert_allclose(distances, model.transform(X), rtol=1e-5)


def test_one_cluster_of_one_feature():
    X = cloud(20, 1)
    model = LloydKMeans(1, trim=0.2).fit(X)
    assert_array_equal(run(model, X)[0], model.labels_)


def test_a_frame_is_exported_alone_and_behind_a_column_transformer():
    X, y = blobs()
    table = pd.DataFrame(X.astype(np.float32), columns=list("abcd"))
    model = LloydKMeans(3, random_state=0).fit(table)
    assert_array_equal(run(model, table)[0], model.labels_)

    table["kind"] = pd.Series(np.take(["x", "y", "z"], y[::-1]), dtype=object)
    prepare = make_column_transformer(
        (StandardScaler(), list("abcd")), (OneHotEncoder(), ["kind"])
    )
    model = make_pipeline(prepare, LloydKMeans(3, trim=0.1, random_state=0)).fit(table)
    labels, distances = run(model, table)
    assert_array_equal(labels, model.predict(table))
    assert_allclose(distances, model.transform(table), atol=1e-5)


def test_what_cannot_be_exported_is_refused():
    X = cloud()
    kernel = KernelKMeans(3, random_state=0).fit(X)
    for model in kernel, make_pipeline(StandardScaler().fit(X), kernel):
        with pytest.raises(
            NotImplementedError, match="KernelKMeans cannot be exported"
        ):
            to_onnx(model, X[:1])
    with pytest.raises(NotFittedError):
        to_onnx(LloydKMeans(), X[:1])
    with pytest.raises(ValueError, match="2 features, and the model takes 3"):
        to_onnx(LloydKMeans(3).fit(X), X[:1, :2])
