"""The rows' coordinates in the span of some landmarks."""

import warnings

import numpy as np

from skcluster._data.blocks import Block
from skcluster._euclidean.points import Points
from skcluster._euclidean.sketch import sample_rows
from skcluster._kernel.exact.geometry import is_narrow, warn_of_narrow
from skcluster._kernel.expansion import Expansion
from skcluster._kernel.functions import Kernel
from skcluster._kernel.gram import ComputedGram
from skcluster._kernel.lowrank.basis import choose_basis
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.geometry import Source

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
        basis = choose_basis(pool, weights, n_clusters, n_landmarks, rng)
        self.missed, self.is_indefinite = basis.missed, basis.is_indefinite
        self._support, self._mean = basis.landmarks, basis.mean
        self._among = pool.against(self._support, self._support)
        self.count = self._support.shape[0]
        self._projection = np.vstack([basis.axes, np.zeros(self.count)])
        self.width = len(self._projection)
        self._offset = self._projection @ (self._among @ self._mean)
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
        model = self._expand(self._mean + centers @ self._projection)
        return model._replace(norms=model.norms + centers[:, -1] ** 2)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"pool": None}  # a worker needs only the landmarks

    def _expand(self, coef: Array) -> Expansion:
        norms = (coef @ self._among * coef).sum(axis=1)
        return Expansion(self.kernel._asdict(), self._support, coef, norms)


def choose_landmarks(
    kernel: Kernel,
    source: Source,
    n_landmarks: int | str,
    seed: int,
    workers: Workers,
    n_clusters: int,
) -> LandmarkMap:
    """Return a feature map whose landmarks come from the rows at hand."""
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
