"""A draft's running figures equal those worked out from its labels."""

import numpy as np
import pytest
from cases import cloud
from scipy import sparse
from sklearn.preprocessing import normalize

from skcluster._euclidean.space import EuclideanSpace
from skcluster._runtime.workers import Workers
from skcluster._solver.search.local import shrink


class Case:
    def __init__(self, form, on_sphere, offset):
        rng = np.random.default_rng(0)
        X = cloud(120, 6) * (rng.random((120, 6)) < 0.7)
        X[::2, 0] += offset
        self.X, self.on_sphere = normalize(X) if on_sphere else X, on_sphere
        self.weights = rng.uniform(0.5, 3, 120)
        space = EuclideanSpace(
            form(self.X), self.weights, Workers(), on_sphere=on_sphere
        )
        self.draft = space.draft(2 * (np.arange(120) % 8), rng)

    def inertia(self, labels):
        total = 0.0
        for cluster in set(labels):
            X, weights = self.X[labels == cluster], self.weights[labels == cluster]
            center = np.average(X, axis=0, weights=weights)
            center /= np.linalg.norm(center) if self.on_sphere else 1
            total += weights @ np.square(X - center).sum(axis=1)
        return total


@pytest.fixture(
    params=[
        (form, *geometry)
        for form in (np.array, sparse.csr_array)
        for geometry in [(False, 0), (True, 0), (False, 1e7)]
    ],
    ids=lambda case: f"{case[0].__name__}-sphere={case[1]}-offset={case[2]:g}",
)
def case(request):
    return Case(*request.param)


def test_moves_gain_what_they_report(case):
    draft = case.draft
    assert draft.n_clusters == 8
    draft.look_around()
    before = case.inertia(draft.labels)
    assert draft.inertia() == pytest.approx(before)
    gain = draft.move_rows()
    assert gain > 0.1
    assert case.inertia(draft.labels) == pytest.approx(before * (1 - gain))
    assert draft.inertia() == pytest.approx(before * (1 - gain))


def test_moves_end_where_no_row_gains_at_any_cluster(case):
    draft = case.draft
    for _ in range(30):
        draft.look_around()
        draft.move_rows()
    least = case.inertia(draft.labels) * (1 - 1e-7)
    for row, cluster in np.ndindex(30, 8):
        labels = draft.labels.copy()
        labels[row] = cluster
        assert case.inertia(labels) > least


def test_splits_gain_what_they_promise(case):
    draft, chosen = case.draft, np.array([5, 0, 2])
    for n_clusters in 11, 14:
        before, gains = case.inertia(draft.labels), draft.split_gains()
        draft.split(chosen)
        assert set(draft.labels) == set(range(n_clusters))
        assert before - case.inertia(draft.labels) == pytest.approx(gains[chosen].sum())


def test_dropped_clusters_leave_no_gap(case):
    shrink(case.draft, 3)
    assert set(case.draft.labels) == {0, 1, 2}
    assert case.draft.inertia() == pytest.approx(case.inertia(case.draft.labels))
