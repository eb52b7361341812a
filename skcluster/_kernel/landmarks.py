"""Low-rank features from landmarks, by randomly pivoted Cholesky.

Landmarks are drawn in blocks, by how much of each row the earlier ones miss (Chen,
Epperly, Tropp and Webber). Features are coordinates in the landmarks' affine hull, with
the first landmark as origin. Distances do not depend on the origin, and this one also
serves kernels that are positive only on differences, such as ``additive_chi2``.
"""

import numpy as np
from scipy import linalg

from skcluster._data.sampling import draw
from skcluster._kernel.gram import Gram
from skcluster._runtime.types import Array
from skcluster._runtime.workers import tiles

#: Residuals under this share of the kernel's values are rounding error.
_NOISE = 1e-11
#: Landmarks per block, least and most: small blocks choose better, large ones faster.
_BLOCK = 16, 128
#: Rows per task of a block's matrix products.
_COLUMNS = 2048


class Landmarks:
    """A growing set of landmarks among the rows of `gram`.

    With `from_zero` the origin is the feature space's own, so the hull is the whole
    span. That is nearer to the rows' means, but needs a positive semi-definite kernel.

    Attributes
    ----------
    rows : ndarray of shape (m,)
        The landmarks.
    origin : ndarray of shape (m,)
        The features' origin, as a sum of the landmarks.
    projection : ndarray of shape (rank, m)
        The features' axes, as sums of the landmarks.
    features : ndarray of shape (rank, n)
        The features of all rows of `gram`.
    residuals : ndarray of shape (n,)
        The squared distances from the rows to the hull.
    """

    def __init__(
        self,
        gram: Gram,
        weights: Array,
        rng: np.random.Generator,
        from_zero: bool = False,
    ) -> None:
        self._gram, self._weights, self._rng = gram, weights, rng
        self.rows = draw(weights, 0 if from_zero else 1, rng)
        self.origin = np.ones(len(self.rows))
        self._to_origin = np.zeros(len(weights))
        if not from_zero:
            self._to_origin = gram.rows(self.rows)[0]
        self._origin_norm = self._to_origin[self.rows].sum()
        self.residuals = gram.diagonal - 2 * self._to_origin + self._origin_norm
        self.residuals[self.rows] = 0
        self.projection = np.zeros((0, len(self.rows)))
        self.features = np.zeros((0, len(weights)))
        self._noise = _NOISE * (
            abs(gram.diagonal) + abs(self._to_origin) + abs(self._origin_norm)
        )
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

    def add(self, new: Array) -> None:
        """Make landmarks of the rows `new`."""
        self._add(new, self._room(len(self.rows) + len(new)))

    def grow(self, count: int) -> None:
        """Draw landmarks until there are `count`, or nothing is left to add."""
        room = self._room(max(count, len(self.rows)))
        while len(self.rows) < count and not self.is_complete:
            chances = self._weights * self.residuals * (self.residuals > self._noise)
            chances /= chances.sum()
            size = int(np.clip(len(self.rows) // 2, *_BLOCK))
            size = min(size, count - len(self.rows), int(np.count_nonzero(chances)))
            self._add(self._rng.choice(len(chances), size, False, chances), room)

    def missed_products(self, rows: Array, K: Array) -> Array:
        """Return what the features miss of `K`, the kernel among `rows`."""
        features, to_origin = self.features[:, rows], self._to_origin[rows]
        missed = K - features.T @ features
        return missed - to_origin - (to_origin - self._origin_norm)[:, None]

    def _room(self, count: int) -> Array:
        """Return a copy of the features, with room for `count` in all."""
        room = np.empty((count, len(self._weights)))
        room[: len(self.features)] = self.features
        return room

    def _add(self, new: Array, room: Array) -> None:
        """Add the landmarks `new`, writing their features to `room`."""
        gram, first, known = self._gram, self._to_origin, self.features[:, new].T
        offsets = (first[new] - self._origin_norm)[:, None]
        values = gram.rows(new)
        among = self.missed_products(new, values[:, new])
        # In units of each row's rounding error, so that a huge row drowns no other.
        units = np.sqrt(np.where(self._noise[new], self._noise[new], 1))[:, None]
        eigenvalues, vectors = linalg.eigh(among / units / units.T, check_finite=False)
        self._indefinite = max(self._indefinite, -eigenvalues[0])
        kept = eigenvalues > max(self._indefinite, 0.5)
        whiten = (vectors[:, kept] / units / np.sqrt(eigenvalues[kept])).T
        rank, explained = len(self.features), whiten @ known
        added = room[rank : rank + len(whiten)]

        def fill(columns: slice) -> None:
            added[:, columns] = whiten @ (values[:, columns] - first[columns] - offsets)
            added[:, columns] -= explained @ self.features[:, columns]

        gram.workers.map(fill, tiles(len(first), _COLUMNS))
        on_old = -explained @ self.projection
        on_old -= np.outer(whiten.sum(axis=1), self.origin)
        zeros = np.zeros((rank, len(new)))
        self.projection = np.block([[self.projection, zeros], [on_old, whiten]])
        self.rows = np.concatenate([self.rows, new])
        self.origin = np.concatenate([self.origin, np.zeros(len(new))])
        self.features = room[: rank + len(added)]
        self.residuals -= np.einsum("ij,ij->j", added, added)
        self.residuals[new] = np.minimum(self.residuals[new], 0)
