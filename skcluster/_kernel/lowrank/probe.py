"""What landmarks miss, measured against the exact kernel on a small sample.

A row's product with itself is left out throughout: what only one row has averages out
of any centre.
"""

import numpy as np

from skcluster._data.matrices import squared_norms
from skcluster._data.sampling import subsample
from skcluster._euclidean.axes import leading_axes
from skcluster._kernel.gram import ComputedGram
from skcluster._kernel.landmarks import Landmarks
from skcluster._runtime.types import Array

#: Rows in the sample, and the most leading axes: accuracy against time.
_ROWS, _MOST_AXES = 1280, 64
#: Enough landmarks miss at most this share of the variance between clusters, and move
#: borders so little that the labels' objective rises by at most this share.
_TARGET_MISSED, _TARGET_LOSS = 0.1, 3e-4
#: Their centres are so near the true means that `inertia_` is at most this much higher.
_TARGET_EXCESS = 0.01


class Probe:
    """A sample of the rows of `gram`, which `cells` labels by rough clusters."""

    def __init__(
        self,
        gram: ComputedGram,
        weights: Array,
        cells: Array,
        n_clusters: int,
        rng: np.random.Generator,
    ) -> None:
        self._rows, weights = subsample(weights, _ROWS, rng)
        K = gram.against(gram.X[self._rows], gram.X[self._rows])
        self._shares = shares = weights / weights.sum()
        self._variance = shares @ (K.diagonal() - K @ shares)
        self._mixes = _leading_mixes(K, shares, min(n_clusters, _MOST_AXES), rng)
        self._along = np.vdot(self._mixes, K @ self._mixes)
        cells = cells[self._rows]
        members = (np.flatnonzero(cells == cell) for cell in np.unique(cells))
        self._cells = [(m, K[np.ix_(m, m)]) for m in members if len(m) > 1]

    def judge(self, landmarks: Landmarks) -> tuple[float, bool]:
        """Return the share of between-cluster variance missed, and if they will do."""
        if landmarks.is_complete:
            return 0.0, True
        missed, between = self._between(landmarks)
        # Misplaced borders cost in the second order; the factor is empirical.
        loss = missed**2 * between / max(1 - between, 0.01) / 3
        finds_clusters = missed <= _TARGET_MISSED and loss <= _TARGET_LOSS
        return missed, finds_clusters and self._excess(landmarks) <= _TARGET_EXCESS

    def _between(self, landmarks: Landmarks) -> tuple[float, float]:
        """Return the missed share of the leading axes' variance, and theirs of all."""
        own = landmarks.residuals[self._rows] @ squared_norms(self._mixes)
        along = self._along - own
        if not (along > 0 and self._variance > 0):
            return 0.0, 0.0
        kept = np.square(landmarks.features[:, self._rows] @ self._mixes).sum()
        return float(abs(1 - kept / along)), float(along / self._variance)

    def _excess(self, landmarks: Landmarks) -> float:
        """Return the share that the cells' objective gains from spanned centres."""
        excess = objective = 0.0
        for members, K in self._cells:
            shares = self._shares[members]
            pairs = np.outer(shares, shares) / shares.sum()
            np.fill_diagonal(pairs, 0)
            excess += np.vdot(pairs, landmarks.missed_products(self._rows[members], K))
            objective += np.vdot(pairs, K.diagonal() - K)
        return excess / objective if objective > 0 else 0.0


def _leading_mixes(
    K: Array, shares: Array, count: int, rng: np.random.Generator
) -> Array:
    """Return the rows' `count` principal axes, where clusters lie, as sums of rows."""
    roots = np.sqrt(shares)[:, None]

    def centered(vectors: Array) -> Array:
        return roots * vectors - np.outer(shares, roots.T @ vectors)

    def apply(vectors: Array) -> Array:
        products = K @ centered(vectors)
        return roots * (products - shares @ products)

    return centered(leading_axes(apply, rng.standard_normal((len(K), count))))
