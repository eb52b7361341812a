"""The promises on generated input. SKCLUSTER_EXAMPLES sets how much of it."""

import os
import pickle

import numpy as np
import pytest
from cases import assert_consistent, every_space, make
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import squared_distances
from scipy import sparse

from skcluster import LloydKMeans

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:The kernel is so narrow"
)
seeded = settings(
    max_examples=int(os.environ.get("SKCLUSTER_EXAMPLES", 25)),
    derandomize=True,
    database=None,
    deadline=None,
)


@st.composite
def problems(draw, most_rows=60, most_features=6):
    """Draw rows, integer weights, parameters, and a generator for whatever else."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(1, most_rows)), draw(st.integers(1, most_features))
    X = {
        "normal": lambda: rng.normal(size=shape),
        "grid": lambda: rng.integers(-2, 3, shape) * 1.0,
        "heavy": lambda: rng.standard_cauchy(shape),
        "gappy": lambda: rng.random(shape) * (rng.random(shape) < 0.4),
    }[draw(st.sampled_from(["normal", "grid", "heavy", "gappy"]))]()
    X *= draw(st.sampled_from([1, 1e-6, 1e6]))
    weights = rng.integers(0, 4, len(X))
    weights[0] += 1
    params = {
        "n_clusters": draw(st.integers(1, min(np.count_nonzero(weights), 20))),
        "init": draw(st.sampled_from(["random", "k-means++"])),
        "refine": draw(st.booleans()),
        "n_init": draw(st.integers(1, 2)),
        "max_iter": draw(st.sampled_from([1, 3, 300])),
        "tol": draw(st.sampled_from([0, 1e-4, 10])),
    }
    return X, weights, params, rng


@every_space
@seeded
@given(problem=problems(), dtype=st.sampled_from([np.float32, np.float64]))
def test_labels_and_inertia_describe_the_returned_centres(space, problem, dtype):
    X, weights, params, _ = problem
    X = X.astype(dtype)
    model = make(space, **params).fit(X, sample_weight=weights)
    assert_consistent(model, X, weights, rtol=1e-3 if dtype == np.float32 else 1e-6)
    assert np.isfinite(model.score(X))


@every_space
@seeded
@given(problem=problems())
def test_a_converged_fit_has_no_empty_cluster(space, problem):
    X, _, params, rng = problem
    X = rng.normal(size=(len(X), X.shape[1] + 1))
    labels = make(space, **params | {"max_iter": 300}).fit_predict(X)
    assert len(set(labels)) == params["n_clusters"]


@every_space
@seeded
@given(problem=problems())
def test_threads_order_and_repeats_change_nothing(space, problem):
    X, weights, params, rng = problem
    repeated = rng.permutation(np.repeat(X, weights, axis=0))
    ours = make(space, n_jobs=1, **params).fit(X, sample_weight=weights)
    theirs = make(space, n_jobs=3, **params).fit(repeated)
    assert_array_equal(ours.labels_, theirs.predict(X))
    assert_array_equal(ours.transform(X), theirs.transform(X))


@every_space
@seeded
@given(problem=problems())
def test_sparse_rows_give_the_labels_of_dense_ones(space, problem):
    X, weights, params, _ = problem
    ours = make(space, **params).fit(sparse.coo_array(X), sample_weight=weights)
    theirs = make(space, **params).fit(np.asfortranarray(X), sample_weight=weights)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(
        ours.transform(X), theirs.transform(X), 1e-5, 1e-5 * abs(X).max() + 1e-5
    )


@every_space
@seeded
@given(problem=problems())
def test_neither_inputs_nor_the_model_are_written_to(space, problem):
    X, weights, params, _ = problem
    weights = weights.astype(float)
    inputs = pickle.dumps((X, weights))
    model = make(space, **params).fit(X, sample_weight=weights)
    fitted = pickle.dumps(model)
    model.predict(X), model.transform(X), model.score(X, sample_weight=weights)
    assert pickle.dumps((X, weights)) == inputs
    assert pickle.dumps(model) == fitted


@seeded
@given(
    problem=problems(most_rows=3000, most_features=70),
    form=st.sampled_from([np.asarray, np.float32, sparse.csr_array]),
    offset=st.sampled_from([0, 0, 1e3]),
)
def test_pruned_labels_equal_unpruned_ones(problem, form, offset):
    X, weights, params, _ = problem
    X = (X + offset * (form is not sparse.csr_array)).astype(np.float32).astype(float)
    params |= {"refine": False, "max_iter": 15, "keep_history": True, "random_state": 0}
    model = LloydKMeans(**params).fit(form(X), sample_weight=weights)
    for step in model.history_:
        distances = squared_distances(X, step.centers)
        is_nearest = distances <= distances.min(axis=1, keepdims=True) * (1 + 1e-12)
        assert_array_equal(step.labels, is_nearest.argmax(axis=1))
