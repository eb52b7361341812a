"""Features from landmarks, and how many landmarks a kernel needs."""

import warnings

import numpy as np

from skcluster._data.blocks import Block
from skcluster._euclidean.points import Points
from skcluster._euclidean.sketch import sample_rows
from skcluster._kernel.exact.geometry import is_narrow, warn_of_narrow
from skcluster._kernel.expansion import Expansion
from skcluster._kernel.functions import Kernel
from skcluster._kernel.gram import ComputedGram
from skcluster._kernel.landmarks import Landmarks, LeadingAxes
from skcluster._runtime.memory import require_memory
from skcluster._runtime.progress import progress
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.geometry import Source

#: ``n_landmarks="auto"`` starts from this many and two more for each cluster.
_FEWEST = 32
#: It stops at this many, or four per cluster.
_MOST = 1024
#: It aims to miss at most this share of the variance between clusters, and to raise the
#: objective by at most this share.
_TARGET_MISSED, _TARGET_LOSS = 0.1, 3e-4
#: It keeps this many principal axes of the features, and three more for each cluster.
#: Fewer save memory and time; more hardly change a label.
_AXES = 32
#: Missing more than this share, the features cannot be trusted to find the clusters.
UNTRUSTED = 0.15
#: Rows that landmarks are chosen among: more find rarer ones, and cost time.
_POOL = 8192
#: Features are kept in float32 from this many values up.
_SINGLE_FROM = 2**24


def pool_size(n_clusters: int, n_landmarks: int | str) -> int:
    """Return how many rows to choose the landmarks among."""
    return max(
        _POOL, 4 * (4 * n_clusters if isinstance(n_landmarks, str) else n_landmarks)
    )


class LandmarkMap:
    """Features from landmarks that are chosen in a weighted sample of `n_rows` rows.

    The last feature is zero for every row. A start given as points puts its distance
    from the landmarks' hull there, so that the first assignment is not skewed.
    """

    def __init__(
        self,
        pool: ComputedGram,
        weights: Array,
        n_rows: int,
        n_clusters: int,
        n_landmarks: int | str,
        rng: np.random.Generator,
    ) -> None:
        self.kernel, self.pool, self.n_clusters = pool.kernel, pool, n_clusters
        landmarks = Landmarks(pool, weights, rng)
        #: The estimated share of the variance between clusters that the features miss.
        self.missed = 0.0
        if isinstance(n_landmarks, str):
            self.missed = _grow_enough(landmarks, pool, weights, n_clusters, rng)
        else:
            count = min(n_landmarks, len(weights))
            require_memory(16 * count * len(weights), "Lower n_landmarks.")
            landmarks.grow(count)
        #: Whether the kernel's negative part outweighs the part that features can hold.
        self.is_indefinite = landmarks.is_mostly_negative
        self._support = pool.X[landmarks.rows]
        self._among = pool.against(self._support, self._support)
        projection, n_axes = landmarks.projection, _AXES + 3 * n_clusters
        if isinstance(n_landmarks, str) and len(projection) > n_axes:
            projection = landmarks.principal_axes(n_axes) @ projection
        self.count = len(landmarks.rows)
        self._projection = np.vstack([projection, np.zeros(self.count)])
        self.width = len(self._projection)
        self._offset = self._projection @ self._among[0]
        self.dtype = np.float32 if n_rows * self.width >= _SINGLE_FROM else np.float64

    def features(self, X: Matrix, workers: Workers) -> Array:
        """Return the rows' features."""
        out = np.empty((X.shape[0], self.width), dtype=self.dtype)

        def fill(tile: slice, rows: Matrix, products: Array) -> None:
            np.subtract(products.T, self._offset, out=out[tile], casting="same_kind")

        self._expand(self._projection).over_tiles(fill, X, workers)
        return out

    def embed(self, block: Block, workers: Workers) -> Block:
        """Return a Dask block with features in place of its rows."""
        return block._replace(X=self.features(block.X, workers))

    def centers_at_points(self, points: Array, workers: Workers) -> Array:
        """Return centres at the images of `points`."""
        centers = self.features(points, workers).astype(np.float64)
        origin = self.model(np.zeros((1, self.width)))
        missed = origin.nearest(points, workers)[1] - (centers**2).sum(axis=1)
        centers[:, -1] = np.sqrt(np.maximum(missed, 0))
        return centers

    def model(self, centers: Array) -> Expansion:
        """Return `centers`, given as features, as sums of the landmarks."""
        coef = centers @ self._projection
        coef[:, 0] += 1
        model = self._expand(coef)
        return model._replace(norms=model.norms + centers[:, -1] ** 2)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"pool": None}  # a worker needs only the landmarks

    def _expand(self, coef: Array) -> Expansion:
        norms = (coef @ self._among * coef).sum(axis=1)
        return Expansion(self.kernel._asdict(), self._support, coef, norms)


def _grow_enough(
    landmarks: Landmarks,
    gram: ComputedGram,
    weights: Array,
    n_clusters: int,
    rng: np.random.Generator,
) -> float:
    """Add landmarks until the features miss little, and return the share they miss."""
    axes = LeadingAxes(gram, weights, n_clusters, rng)
    counts = [_FEWEST + 2 * n_clusters]
    most = min(max(_MOST, 4 * n_clusters), len(weights))
    while counts[-1] < most:
        counts.append(min(counts[-1] * 3 // 2, most))
    for count in progress(counts, "landmarks", gram.workers.verbose):
        landmarks.grow(min(count, len(weights)))
        if landmarks.is_complete:
            return 0.0
        missed, between = axes.shares(landmarks)
        # Misplaced borders cost in the second order; the factor is empirical.
        loss = missed**2 * between / max(1 - between, 0.01) / 3
        if missed <= _TARGET_MISSED and loss <= _TARGET_LOSS:
            break
    return missed


def choose_landmarks(
    kernel: Kernel,
    source: Source,
    n_landmarks: int | str,
    seed: int,
    workers: Workers,
    n_clusters: int,
) -> LandmarkMap:
    """Return a feature map whose landmarks are among the rows at hand."""
    X, weights = source.rows.X, source.rows.weights
    rng = np.random.default_rng([seed, 1])
    if source.is_whole:
        size = pool_size(n_clusters, n_landmarks)
        chosen, weights = sample_rows(
            Points(X, workers), weights, size, n_clusters, rng
        )
        X = X[chosen]
    pool = ComputedGram(kernel, X, workers)
    return LandmarkMap(pool, weights, source.longest, n_clusters, n_landmarks, rng)


def check_features(features: LandmarkMap) -> None:
    """Refuse features that cannot stand for their kernel, or warn of poor ones."""
    if features.is_indefinite:
        raise ValueError(
            f"kernel={features.kernel.function!r} is too far from positive definite "
            "for landmarks to stand for it. Use algorithm='exact' on rows in memory, "
            "or other kernel parameters."
        )
    if is_narrow(features.kernel, features.pool, features.n_clusters):
        warn_of_narrow(features.kernel)
    elif features.missed > UNTRUSTED:
        warnings.warn(
            f"The kernel is far from low rank: {features.count} landmarks miss "
            f"{features.missed:.0%} of the variance between clusters. Lower gamma, "
            "raise n_landmarks, or use algorithm='exact'.",
            UserWarning,
            stacklevel=2,
        )
