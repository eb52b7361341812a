"""Rows in a kernel's feature space, exactly, and without the n x n matrix.

A partition keeps the k x n sums of weighted kernel rows over each cluster. One pass
over the kernel builds them; after that, a row that moves costs one kernel row.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skcluster._data.ties import TIE
from skcluster._euclidean.means import WORN
from skcluster._euclidean.space import EuclideanSpace
from skcluster._kernel.combinations import indicator
from skcluster._kernel.expansion import nearest_centers
from skcluster._kernel.gram import Gram
from skcluster._kernel.landmarks import Landmarks
from skcluster._runtime.types import Array
from skcluster._solver.partition import RowPartition, Rule
from skcluster._solver.protocol import GramSpace


class AtPoints(NamedTuple):
    """Centres known by their kernel values, and by one of the last three fields."""

    products: Array  #: (k, n), with every row
    norms: Array  #: (k,), with themselves
    rows: Array | None = None  #: the rows that they sit on
    points: Array | None = None  #: the prepared points that they sit on
    members: Array | None = None  #: the labels that they are the means of


class AtMeans(NamedTuple):
    """Centres at the means of labelled rows."""

    labels: Array
    n_clusters: int


class KernelSpace(GramSpace):
    """A space whose centres are `AtPoints` or `AtMeans`."""

    def __init__(self, gram: Gram, weights: Array) -> None:
        self.gram, self.weights, self.workers = gram, weights, gram.workers

    def pass_cost(self, n_clusters: int) -> float:
        return float(len(self.weights)) ** 2

    def distances_to_rows(self, rows: Array, caps: Array) -> Array:
        diagonal = self.gram.diagonal
        distances = diagonal[rows, None] + diagonal - 2 * self.gram.rows(rows)
        distances[distances <= TIE * abs(diagonal)] = 0
        return np.minimum(distances, caps, out=distances)

    def distances_among(self, rows: Array) -> Array:
        diagonal = self.gram.diagonal[rows]
        return diagonal[:, None] + diagonal - 2 * self.gram.block(rows, rows)

    def centers_at(self, rows: Array) -> AtPoints:
        return AtPoints(self.gram.rows(rows), self.gram.diagonal[rows], rows)

    def centers_of(self, labels: Array, n_clusters: int) -> AtMeans:
        return AtMeans(labels, n_clusters)

    def partition(
        self, centers: AtPoints | AtMeans, rule: Rule | None = None
    ) -> "KernelPartition":
        return KernelPartition(self, centers, rule)

    def embedding(self, n_landmarks: int, rng: np.random.Generator) -> EuclideanSpace:
        landmarks = Landmarks(self.gram, self.weights, rng)
        landmarks.grow(min(n_landmarks, len(self.weights)))
        features = np.zeros((len(self.weights), max(len(landmarks.features), 1)))
        features[:, : len(landmarks.features)] = landmarks.features.T
        return EuclideanSpace(features, self.weights, self.workers, is_derived=True)

    def expansion(self, centers: AtPoints) -> tuple[Array | None, sparse.csc_array]:
        """Return rows, by cluster, and the coefficients that make them the centres."""
        k = len(centers.norms)
        if centers.members is None:
            return centers.rows, indicator(np.arange(k), np.ones(k), k)
        totals = np.bincount(centers.members, self.weights, k)
        order = np.argsort(centers.members, kind="stable")
        members = centers.members[order]
        shares = self.weights[order] / totals[members]
        return order, indicator(members, shares, k)[_stand_ins(totals)]


class KernelPartition(RowPartition):
    """A partition of a `KernelSpace`."""

    def __init__(
        self, space: KernelSpace, centers: AtPoints | AtMeans, rule: Rule | None
    ) -> None:
        self._gram, self.weights, self._rule = space.gram, space.weights, rule
        self._rows = np.arange(len(self.weights))
        self.resolution = 10 * TIE * abs(self._gram.diagonal)
        k = centers.n_clusters if isinstance(centers, AtMeans) else len(centers.norms)
        #: The labels that `_sums` and `cluster_weights` were taken over.
        self._members = np.full(len(self.weights), -1, dtype=np.int32)
        self.cluster_weights: Array = np.zeros(k)
        self._peak_weights = np.zeros(k)
        if isinstance(centers, AtMeans):
            self.labels = centers.labels.astype(np.int32)
            self._take_means()
        else:
            self.labels, self.centers = self._members.copy(), centers
        self.assign()

    def assign(self) -> bool:
        previous, nearest = self.labels, nearest_centers(*self.centers[:2])[0]
        self.labels = self._rule(self, nearest) if self._rule else nearest
        return not np.array_equal(previous, self.labels)

    def update(self) -> float:
        old = self.centers
        self._take_means()
        crossed = self._cluster_means(old.products[self.labels, self._rows])
        shifts = self.centers.norms + old.norms - 2 * crossed
        # An indefinite kernel can make either of these negative.
        shift = abs(shifts[self.cluster_weights > 0]).sum()
        return self._over_variance(shift)

    def unexplained(self) -> float:
        return self._over_variance(self.inertia() / self.weights.sum())

    def move(self, rows: Array, clusters: Array) -> None:
        self.labels[rows] = clusters

    def digest(self) -> int:
        return hash(self.labels.tobytes())

    def sizes(self) -> Array:
        return np.bincount(self.labels, minlength=len(self.cluster_weights))

    def distances(self) -> Array:
        products, norms = self.centers[:2]
        own = products[self.labels, self._rows]
        distances = self._gram.diagonal - 2 * own + norms[self.labels]
        distances[abs(distances) <= self.resolution / 1000] = 0
        return distances

    def distances_to(self, clusters: Array) -> Array:
        products, norms = self.centers[:2]
        return self._gram.diagonal - 2 * products[clusters] + norms[clusters, None]

    def _take_means(self) -> None:
        """Put the centres at the means of the current labels."""
        k = len(self.cluster_weights)
        self.cluster_weights = np.bincount(self.labels, self.weights, k)
        is_worn = (self.cluster_weights < WORN * self._peak_weights).any()
        moved = np.flatnonzero(self.labels != self._members)
        if is_worn or 2 * len(moved) > len(self.labels):
            order = np.argsort(self.labels, kind="stable")
            coef = self._indicator(self.labels[order], self.weights[order])
            self._sums = self._gram.combine_all(order, coef)
            self._peak_weights[:] = 0
        elif len(moved):
            joins = self._indicator(self.labels[moved], self.weights[moved])
            leaves = self._indicator(self._members[moved], self.weights[moved])
            self._sums += self._gram.combine(moved, joins - leaves)
        self._members = self.labels.copy()
        np.maximum(self._peak_weights, self.cluster_weights, out=self._peak_weights)
        stand_ins = _stand_ins(self.cluster_weights)
        products = self._sums[stand_ins]
        products /= self.cluster_weights[stand_ins, None]
        norms = self._cluster_means(products[self.labels, self._rows])
        self.centers = AtPoints(products, norms[stand_ins], members=self._members)

    def _over_variance(self, square: float) -> float:
        shares = self.weights / self.weights.sum()
        to_mean = self.cluster_weights @ self.centers.products / self.weights.sum()
        variance = abs(shares @ (self._gram.diagonal - to_mean))
        return float(square / variance if variance else square)

    def _cluster_means(self, values: Array) -> Array:
        shares = self.weights / self.cluster_weights[self.labels]
        return np.bincount(self.labels, shares * values, len(self.cluster_weights))

    def _indicator(self, labels: Array, values: Array) -> sparse.csc_array:
        return indicator(labels, values, len(self.cluster_weights))


def _stand_ins(cluster_weights: Array) -> Array:
    """Return whose mean each cluster takes: an empty one has none of its own."""
    is_filled = cluster_weights > 0
    return np.where(is_filled, np.arange(len(is_filled)), is_filled.argmax())
