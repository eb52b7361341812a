"""Rows in a kernel's feature space, exactly, and without the n x n matrix.

A partition keeps the k x n sums of weighted kernel rows over each cluster. One pass
over the kernel builds them; after that, a row that moves costs one kernel row.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skcluster._data.ties import TIE
from skcluster._data.validation import check_weighted
from skcluster._euclidean.means import DRAINED
from skcluster._euclidean.space import EuclideanSpace
from skcluster._kernel.combinations import indicator
from skcluster._kernel.expansion import nearest_centers
from skcluster._kernel.gram import Gram
from skcluster._kernel.landmarks import Landmarks
from skcluster._runtime.types import Array, Matrix
from skcluster._solver.partition import NO_PARTS, Parts, RowPartition, Rule
from skcluster._solver.protocol import GramSpace

#: The share of its weight that leaves a row without any say.
_NEGLIGIBLE = 1e-30

#: Means spread less than this share of their most along an axis only by rounding.
_FLAT = 1e-8


class AtPoints(NamedTuple):
    """Centres known by their kernel values, and by one of the last three fields."""

    products: Array  #: (k, n), with every row
    norms: Array  #: (k,), with themselves
    rows: Array | None = None  #: the rows that they sit on
    points: Array | None = None  #: the prepared points that they sit on
    members: Parts | None = None  #: the weights that they are the means of


class AtMeans(NamedTuple):
    """Centres at the means of labelled rows."""

    labels: Array
    n_clusters: int


class KernelSpace(GramSpace):
    """A space whose centres are `AtPoints` or `AtMeans`."""

    def __init__(self, gram: Gram, weights: Array) -> None:
        check_weighted(weights, abs(gram.diagonal).max() ** 0.5)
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

    def without(self, is_dropped: Array) -> "KernelSpace":
        # The rows stay in the matrix, so that centres carry over with their products.
        return KernelSpace(
            self.gram, self.weights * np.where(is_dropped, _NEGLIGIBLE, 1)
        )

    def embedding(self, n_landmarks: int, rng: np.random.Generator) -> EuclideanSpace:
        landmarks = Landmarks(self.gram, self.weights, rng)
        landmarks.grow(min(n_landmarks, len(self.weights)))
        features = np.zeros((len(self.weights), max(len(landmarks.features), 1)))
        features[:, : len(landmarks.features)] = landmarks.features.T
        return EuclideanSpace(features, self.weights, self.workers, is_derived=True)

    def span(self, partition: RowPartition) -> EuclideanSpace:
        partition.update()
        filled, labels = np.unique(partition.labels, return_inverse=True)
        products = partition.centers.products[filled]
        products -= products.mean(axis=0)
        shares = self.weights / np.bincount(labels, self.weights)[labels]
        among = indicator(labels, shares, len(filled)) @ products.T
        values, axes = np.linalg.eigh(among - among.mean(axis=0))
        kept = values > _FLAT * abs(values).max()
        features = np.zeros((len(labels), max(kept.sum(), 1)))
        features[:, : kept.sum()] = products.T @ (axes[:, kept] / np.sqrt(values[kept]))
        return EuclideanSpace(features, self.weights, self.workers, is_derived=True)

    def expansion(self, centers: AtPoints) -> tuple[Array | None, sparse.csc_array]:
        """Return rows, by cluster, and the coefficients that make them the centres."""
        k = len(centers.norms)
        if centers.members is None:
            return centers.rows, indicator(np.arange(k), np.ones(k), k)
        order = np.argsort(centers.members.clusters, kind="stable")
        rows, clusters, weights = centers.members.where(order)
        totals = np.bincount(clusters, weights, k)
        shares = weights / totals[clusters]
        return rows, indicator(clusters, shares, k)[_stand_ins(totals)]


class KernelPartition(RowPartition):
    """A partition of a `KernelSpace`."""

    resolution: Array

    def __init__(
        self, space: KernelSpace, centers: AtPoints | AtMeans, rule: Rule | None
    ) -> None:
        self._gram, self.weights, self.rule = space.gram, space.weights, rule
        self.resolution = 10 * TIE * abs(self._gram.diagonal)
        k = centers.n_clusters if isinstance(centers, AtMeans) else len(centers.norms)
        #: The labels and the parts that `_sums` and `cluster_weights` were taken over.
        self._summed = np.full(len(self.weights), -1, dtype=np.int32), NO_PARTS
        self.cluster_weights: Array = np.zeros(k)
        self._peak_weights = np.zeros(k)
        self._sums = np.zeros((k, len(self.weights)))
        if isinstance(centers, AtMeans):
            self.labels = centers.labels.astype(np.int32)
            self._take_means()
        else:
            self.labels, self.centers = self._summed[0].copy(), centers
        self.assign()

    def assign(self) -> bool:
        labels, parts = self.labels, self.parts
        if self.rule:
            self.labels, self.parts = self.rule.assign(self)
        else:
            self.labels = self.nearest()
        return not (np.array_equal(labels, self.labels) and parts.equals(self.parts))

    def update(self) -> float:
        old = self.centers
        self._take_means()
        crossed = self._cluster_means(old.products, self.centers.members)
        shifts = self.centers.norms + old.norms - 2 * crossed
        # An indefinite kernel can make either of these negative.
        shift = abs(shifts[self.cluster_weights > 0]).sum()
        return self._over_variance(shift)

    def unexplained(self) -> float:
        return self._over_variance(self.inertia() / self.members().weights.sum())

    def move(self, rows: Array, clusters: Array) -> None:
        self.labels[rows] = clusters

    def sizes(self) -> Array:
        return np.bincount(self.members().clusters, minlength=len(self.cluster_weights))

    def nearest(self) -> Array:
        return nearest_centers(*self.centers[:2])[0]

    def residuals(self) -> None:
        return None

    def distances(self) -> Array:
        rows = np.arange(len(self.labels))
        return self.distances_between(rows, self.labels) * (self.labels >= 0)

    def distances_between(self, rows: Array, clusters: Array) -> Array:
        products, norms = self.centers[:2]
        own = products[clusters, rows]
        distances = self._gram.diagonal[rows] - 2 * own + norms[clusters]
        distances[abs(distances) <= self.resolution[rows] / 1000] = 0
        return distances

    def distances_from(self, rows: Array) -> Array:
        products, norms = self.centers[:2]
        return self._gram.diagonal[rows, None] - 2 * products.T[rows] + norms

    def distances_to(self, clusters: Array) -> Array:
        products, norms = self.centers[:2]
        return self._gram.diagonal - 2 * products[clusters] + norms[clusters, None]

    def _take_means(self) -> None:
        """Put the centres at the means of the current members."""
        members, k = self.members(), len(self.cluster_weights)
        self.cluster_weights = np.bincount(members.clusters, members.weights, k)
        is_drained = (self.cluster_weights < DRAINED * self._peak_weights).any()
        is_moved = self.labels != self._summed[0]
        is_moved[self.parts.rows] = is_moved[self._summed[1].rows] = True
        moved = np.flatnonzero(is_moved)
        if is_drained or 2 * len(moved) > len(self.labels):
            order = np.argsort(self.labels, kind="stable")
            coef = self._coefficients(order, self.labels, self.parts)
            self._sums = self._gram.combine_all(order, coef)
            self._peak_weights[:] = 0
        elif len(moved):
            joins = self._coefficients(moved, self.labels, self.parts)
            leaves = self._coefficients(moved, *self._summed)
            self._sums += self._gram.combine(moved, joins - leaves)
        self._summed = self.labels.copy(), self.parts
        np.maximum(self._peak_weights, self.cluster_weights, out=self._peak_weights)
        stand_ins = _stand_ins(self.cluster_weights)
        products = self._sums[stand_ins]
        products /= self.cluster_weights[stand_ins, None]
        norms = self._cluster_means(products, members)
        self.centers = AtPoints(products, norms[stand_ins], members=members)

    def _over_variance(self, square: float) -> float:
        rows, _, weights = self.centers.members or self.members()
        to_mean = self.cluster_weights @ self.centers.products / weights.sum()
        variance = abs(weights @ (self._gram.diagonal - to_mean)[rows] / weights.sum())
        return float(square / variance if variance else square)

    def _cluster_means(self, products: Array, members: Parts) -> Array:
        """Return each centre's mean product with the members of its cluster."""
        rows, clusters, weights = members
        terms = weights / self.cluster_weights[clusters] * products[clusters, rows]
        return np.bincount(clusters, terms, len(self.cluster_weights))

    def _coefficients(self, rows: Array, labels: Array, parts: Parts) -> Matrix:
        """Return the weight in each cluster of `rows`, which include the parted."""
        k, labels = len(self.cluster_weights), labels[rows]
        coef = indicator(labels.clip(0), self.weights[rows] * (labels >= 0), k)
        if len(parts.rows):
            pieces = parts.weights, (parts.clusters, parts.rows)
            coef += sparse.csc_array(pieces, (k, len(self.weights)))[:, rows]
        return coef


def _stand_ins(cluster_weights: Array) -> Array:
    """Return whose mean each cluster takes: an empty one has none of its own."""
    is_filled = cluster_weights > 0
    return np.where(is_filled, np.arange(len(is_filled)), is_filled.argmax())
