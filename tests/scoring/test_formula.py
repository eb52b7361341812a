"""`separation_score` against the formula of docs/choosing.md, in plain loops."""

from itertools import combinations
from math import log, log2, sqrt, tanh

import numpy as np
import pytest
from cases import blobs, cloud
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_moons

from skcluster import LloydKMeans
from skcluster._scoring.steps import column_steps
from skcluster.metrics import separation_score


def slow_step(column):
    values, counts = np.unique(column, return_counts=True)
    recurring = [i for i in range(len(values) - 1) if min(counts[i : i + 2]) > 1]
    return min((values[i + 1] - values[i] for i in recurring), default=0)


class Bulk:
    """A cluster without its wild rows."""

    def __init__(self, X, weights, is_inside):
        for _ in range(3):
            self.X, self.weight = X[is_inside], weights[is_inside].sum()
            self.shares = weights[is_inside] / self.weight
            self.mean, self.n = self.shares @ self.X, len(self.X)
            self.variance = self.shares @ ((self.X - self.mean) ** 2).sum(axis=1)
            is_inside = ((X - self.mean) ** 2).sum(axis=1) <= 12 * self.variance
        self.noise = (self.shares**2).sum()


def slow_gap(a, b, steps):
    """Return the gap, and whether the steps of columns explain it."""
    distance = np.linalg.norm(a.mean - b.mean)
    line = (a.mean - b.mean) / distance

    def steadied(of_a, of_b):
        common = (a.n * of_a + b.n * of_b + distance**2 / 40) / (a.n + b.n - 1.9)
        return [(c.n * v + 2 * common) / (c.n + 1) for c, v in [(a, of_a), (b, of_b)]]

    along = steadied(*(c.shares @ ((c.X - c.mean) @ line) ** 2 for c in (a, b)))
    total = steadied(a.variance, b.variance)
    blur = ((line * steps / 2) ** 2).sum()
    narrow, wide = sorted(
        sqrt(max(along[i], total[i] / len(line), blur)) for i in (0, 1)
    )
    true = sqrt(max(distance**2 - total[0] * a.noise - total[1] * b.noise, 0))
    in_line = min(max(along[0] / total[0], along[1] / total[1]) / 0.6, 1)
    needed = 1.5 + 0.65 * in_line**2 + sqrt(a.noise + b.noise)
    return true / (1.5 * wide + 0.5 * narrow) - needed, blur > max(along)


def slow_graph(distances, weights, labels, bulks):
    """Return the edges across each cluster and between each two, and the cohesion."""
    ranks, sizes = distances.argsort(axis=1).argsort(axis=1), np.bincount(labels)
    across, between = np.zeros(len(bulks)), np.zeros((len(bulks), len(bulks)))
    inside = asked = 0
    for i, j in zip(*np.nonzero((ranks > 0) & (ranks <= 16)), strict=True):
        a, b = labels[i], labels[j]
        if ranks[i, j] <= min(8, sizes[a] - 1):
            inside, asked = inside + weights[i] * (a == b), asked + weights[i]
        reach = 1 + min(16, sizes[a] / 2, sizes[b] / 2)
        edge = 2 * weights[i] * max(1 - max(ranks[i, j], ranks[j, i]) / reach, 0)
        if a == b:
            across[a] += 0.2 * edge * distances[i, j] / sqrt(bulks[a].variance)
        else:
            between[[a, b], [b, a]] += edge / 2
    return across, between, inside / asked


def slow_score(X, labels, weights):
    distances, is_kept, weights = cdist(X, X), labels >= 0, weights / weights.mean()
    labels = labels[is_kept][distances[:, is_kept].argmin(axis=1)]
    members = [labels == c for c in range(labels.max() + 1)]
    bulks = [Bulk(X[rows], weights[rows], is_kept[rows]) for rows in members]
    across, between, cohesion = slow_graph(distances, weights, labels, bulks)
    steps, means = np.array([slow_step(c) for c in X.T]), [c.mean for c in bulks]
    is_near = cdist(means, means).argsort(axis=1).argsort(axis=1) <= 10
    leaks = np.log((between.sum(axis=1) + 3) / (1.5 * across + 3))
    shares = np.array([c.weight for c in bulks]) / sum(c.weight for c in bulks)

    borders = []
    for a, b in combinations(range(len(bulks)), 2):
        if is_near[a, b] or is_near[b, a] or between[a, b]:
            gap, is_on_steps = slow_gap(bulks[a], bulks[b], steps)
            depth = log((min(across[a], across[b]) + 3) / (between[a, b] + 3))
            by_gap = 2 * gap - max((leaks[a] + leaks[b]) / 2, 0)
            valley = depth * (not is_on_steps) - 1.7
            credit = tanh(max(by_gap, valley if valley > 0 else valley / 2))
            ties = *sorted(-shares[[a, b]])[::-1], np.linalg.norm(means[a] - means[b])
            borders.append((credit, ties, a, b))

    def entropy(groups):
        return -sum(shares[g].sum() * log2(shares[g].sum()) for g in groups)

    groups, earned, lost = [[c] for c in range(len(bulks))], 0, 0
    for credit, _, a, b in sorted(borders):
        sides = [group for group in groups if a in group or b in group]
        largest = min(shares[group].max() for group in sides)
        if len(sides) == 2 and 4 * min(shares[[a, b]]) >= largest:
            merged = [g for g in groups if g not in sides] + [sides[0] + sides[1]]
            bits, groups = entropy(groups) - entropy(merged), merged
            earned, lost = earned + bits * max(credit, 0), lost + bits * min(credit, 0)
    return (earned + entropy(groups)) * cohesion**3 * (
        weights @ is_kept / len(X)
    ) + lost


def rows_of(kind, rng):
    X, _ = blobs(160, 4, 4, spread=3, seed=rng.integers(100))
    if kind == "moons":
        return make_moons(200, noise=0.08, random_state=rng.integers(100))[0]
    if kind == "noise":
        return cloud(150, 12, seed=rng.integers(100))
    if kind == "flags":
        return np.c_[X, 20 * rng.integers(2, size=160), 9 * rng.integers(3, size=160)]
    if kind == "islands":
        return np.r_[X, X[::-1] * 1.1 + 500]
    if kind == "strays":
        X[:6] += rng.normal(size=(6, 4)) * 25
    return X


@pytest.mark.parametrize("k", [2, 5, 30])
@pytest.mark.parametrize(
    "kind", ["blobs", "moons", "noise", "flags", "islands", "strays"]
)
def test_the_score_is_the_formula(kind, k):
    rng = np.random.default_rng([k, *kind.encode()])
    X = rows_of(kind, rng)
    labels = LloydKMeans(k, init="k-means++", refine=False, random_state=0).fit_predict(
        X
    )
    assert separation_score(X, labels) == pytest.approx(
        slow_score(X, labels, X[:, 0] ** 0)
    )

    weights, is_left_out = rng.lognormal(0, 0.5, len(X)), rng.random(len(X)) < 0.1
    is_left_out[np.unique(labels, return_index=True)[1]] = False
    labels = np.where(is_left_out, -1, labels)
    for form in np.array, sparse.csr_array:
        found = separation_score(form(X), labels, sample_weight=weights)
        assert found == pytest.approx(slow_score(X, labels, weights))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [1, 3, 4, 9, 60])
def test_the_steps_of_columns(form, n_rows):
    rng = np.random.default_rng(n_rows)
    X = rng.integers(-2, 3, (n_rows, 200)) ** 3 * (rng.random((n_rows, 200)) < 0.7) / 2
    X[:, 0], X[:, 1] = 0, rng.normal(size=n_rows)
    assert_array_equal(column_steps(form(X)), [slow_step(column) for column in X.T])
