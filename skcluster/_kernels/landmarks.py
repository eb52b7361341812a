"""Low-rank features from landmarks, by randomly pivoted Cholesky.

Landmarks are drawn in blocks, by how much of each row the earlier ones miss (Chen,
Epperly, Tropp and Webber). Features are coordinates in the landmarks' affine hull, with
the first landmark as origin. Distances do not depend on the origin, and this one also
serves kernels that are positive only on differences, such as ``additive_chi2``.
"""

import numpy as np
from scipy import linalg

from skcluster._axes import leading_axes
from skcluster._kernels.gram import Gram
from skcluster._parallel import tiles
from skcluster._sampling import draw
from skcluster._typing import Array

#: Residuals under this share of the kernel's values are rounding error.
_NOISE = 1e-11
#: Landmarks per block, least and most: small blocks choose better, large ones faster.
_BLOCK = 16, 128
#: Rows per task of a block's matrix products.
_COLUMNS = 2048


class Landmarks:
    """A growing set of landmarks among the rows of `gram`.

    Attributes
    ----------
    rows : ndarray of shape (m,)
        The landmarks.
    projection : ndarray of shape (rank, m)
        A row's features are ``projection @ (K(rows, x) - K(rows, rows[0]))``.
    features : ndarray of shape (rank, n)
        The features of all rows of `gram`.
    residuals : ndarray of shape (n,)
        The squared distances from the rows to the hull.
    """

    def __init__(self, gram: Gram, weights: Array, rng: np.random.Generator) -> None:
        self._gram, self._weights, self._rng = gram, weights, rng
        self.rows = draw(weights, 1, rng)
        self._to_first = gram.rows(self.rows)[0]
        first = self._to_first[self.rows[0]]
        self.residuals = gram.diagonal - 2 * self._to_first + first
        self.residuals[self.rows] = 0
        self.projection = np.zeros((0, 1))
        self.features = np.zeros((0, len(weights)))
        self._noise = _NOISE * (abs(gram.diagonal) + abs(self._to_first) + abs(first))
        # An indefinite kernel's negative eigenvalues show how far to trust small ones.
        self._indefinite = 0.0

    @property
    def is_complete(self) -> bool:
        """Whether no further landmark can add a feature."""
        return not (self.residuals > self._noise).any()

    @property
    def is_mostly_negative(self) -> bool:
        """Whether features overstate the rows' distances by as much as they explain."""
        excess = np.maximum(-self.residuals - self._noise, 0) @ self._weights
        explained = np.einsum("ij,ij->j", self.features, self.features) @ self._weights
        return bool(excess > explained / 2)

    def grow(self, count: int) -> None:
        """Add landmarks until there are `count`, or nothing is left to add."""
        room = np.empty((max(count, len(self.rows)), len(self._weights)))
        room[: len(self.features)] = self.features
        while len(self.rows) < count and not self.is_complete:
            chances = self._weights * self.residuals * (self.residuals > self._noise)
            chances /= chances.sum()
            size = int(np.clip(len(self.rows) // 2, *_BLOCK))
            size = min(size, count - len(self.rows), np.count_nonzero(chances))
            self._add(self._rng.choice(len(chances), size, False, chances), room)

    def missed_share(
        self, n_clusters: int, probe: Array, weights: Array, K: Array
    ) -> tuple[float, float]:
        """Estimate the share of the variance between clusters that the features miss.

        Also returns the share of all variance that lies between clusters. Clusters lie
        along the kernel's leading axes, which are found on the rows `probe`, with
        `weights` and kernel matrix `K`. A row's product with itself is left out: what
        only one row has averages out of any centre.
        """
        roots = np.sqrt(weights / weights.sum())
        features = self.features[:, probe]

        def centered(vectors: Array) -> Array:
            weighted = roots[:, None] * vectors
            return weighted - roots[:, None] ** 2 * weighted.sum(axis=0)

        def apply(vectors: Array) -> Array:
            products = K @ centered(vectors)
            return roots[:, None] * (products - roots**2 @ products)

        start = np.random.default_rng(0).standard_normal((len(probe), n_clusters))
        mixes = centered(leading_axes(apply, start))
        own = self.residuals[probe] @ (mixes**2).sum(axis=1)
        total = (mixes * (K @ mixes)).sum() - own
        kept = ((features @ mixes) ** 2).sum()
        variance = roots**2 @ (K.diagonal() - K @ roots**2)
        if not (total > 0 and variance > 0):
            return 0.0, 0.0
        return float(abs(1 - kept / total)), float(total / variance)

    def principal_axes(self, count: int) -> Array:
        """Return as rows about the `count` directions in which the features vary most."""
        shares = self._weights / self._weights.sum()
        spread = (self.features - (self.features @ shares)[:, None]) * np.sqrt(shares)
        start = spread @ self._rng.standard_normal((len(shares), count))
        return leading_axes((spread @ spread.T).dot, start).T

    def _add(self, new: Array, room: Array) -> None:
        """Add the landmarks `new`, writing their features to `room`."""
        gram, first, known = self._gram, self._to_first, self.features[:, new].T
        offsets = (first[new] - first[self.rows[0]])[:, None]
        values = gram.rows(new)
        among = values[:, new] - first[new] - offsets - known @ known.T
        eigenvalues, vectors = linalg.eigh(among, check_finite=False)
        self._indefinite = max(self._indefinite, -eigenvalues[0])
        kept = eigenvalues > max(self._indefinite, self._noise[new].min() / 2)
        whiten = (vectors[:, kept] / np.sqrt(eigenvalues[kept])).T
        rank, explained = len(self.features), whiten @ known
        added = room[rank : rank + len(whiten)]

        def fill(columns: slice) -> None:
            added[:, columns] = whiten @ (values[:, columns] - first[columns] - offsets)
            added[:, columns] -= explained @ self.features[:, columns]

        gram.workers.map(fill, tiles(len(first), _COLUMNS))
        on_old = -explained @ self.projection
        on_old[:, 0] -= whiten.sum(axis=1)
        zeros = np.zeros((rank, len(new)))
        self.projection = np.block([[self.projection, zeros], [on_old, whiten]])
        self.rows = np.concatenate([self.rows, new])
        self.features = room[: rank + len(added)]
        self.residuals -= np.einsum("ij,ij->j", added, added)
        self.residuals[new] = np.minimum(self.residuals[new], 0)
