"""The one path through a fit, and what can be plugged into it."""

import numpy as np
import pytest
from cases import cloud, every_space, make
from numpy.testing import assert_array_equal
from sklearn.metrics.pairwise import rbf_kernel

from skcluster._runtime.workers import Workers
from skcluster._solver.restarts import best_run
from skcluster._sources.memory import InMemory


def prepare(model, X):
    method, plan = model._method(), model._plan(X, len(X), np.random.RandomState(0))
    source = InMemory(X, np.ones(len(X)), method, plan, Workers())
    return source, method.prepare(source, plan, Workers()), plan


def solve(source, geometry, plan):
    run = best_run(geometry.space, plan.init, plan)
    return source.outcome(geometry, run.partition, is_final=False)


@every_space
def test_prepared_rows_can_be_solved_again_for_another_k(space):
    X = cloud()
    source, geometry, plan = prepare(make(space, 3), X)
    for k in 3, 6, 3:
        outcome = solve(source, geometry.for_clusters(k), plan._replace(n_clusters=k))
        assert_array_equal(outcome.labels, make(space, k).fit_predict(X))


def test_equal_rows_can_be_kept_apart():
    X, start = np.tile(cloud(20), (3, 1)), np.arange(60) // 20
    assert len(prepare(make("exact"), X)[0].rows.weights) == 20
    assert len(prepare(make("exact", init=start), X)[0].rows.weights) == 60


@every_space
def test_a_fitted_model_ignores_parameters_until_the_next_fit(space):
    X = cloud()
    model = make(space).fit(X)
    before = model.transform(X), model.score(X), model.get_feature_names_out().tolist()
    changes = {
        "n_clusters": 7,
        "metric": "cosine" if space != "cosine" else "euclidean",
    }
    changes |= {"kernel": "precomputed", "gamma": 9, "n_neighbors": 2, "degree": 1}
    model.set_params(**{key: changes[key] for key in changes if hasattr(model, key)})
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.transform(X), before[0])
    assert (model.score(X), model.get_feature_names_out().tolist()) == before[1:]


def test_a_precomputed_model_gains_no_transform_from_a_new_parameter():
    model = make("exact", kernel="precomputed").fit(rbf_kernel(cloud()))
    with pytest.raises(AttributeError):
        model.set_params(kernel="rbf").transform(cloud())
    assert model.fit_transform(cloud()).shape == (150, 3)
