"""Low-rank features from landmarks, by randomly pivoted Cholesky.

Landmarks are drawn in blocks, by how much of each row the earlier ones miss (Chen,
Epperly, Tropp and Webber). Features are coordinates in the landmarks' affine hull, with
the first landmark as origin. Distances do not depend on the origin, and this one also
serves kernels that are positive only on differences, such as ``additive_chi2``.
"""

import numpy as np
from scipy import linalg

from skcluster._data.rows import squared_norms
from skcluster._data.sampling import draw, draw_evenly
from skcluster._euclidean.axes import leading_axes
from skcluster._kernel.gram import ComputedGram, Gram
from skcluster._runtime.types import Array
from skcluster._runtime.workers import tiles

#: Residuals under this share of the kernel's values are rounding error.
_NOISE = 1e-11
#: Landmarks per block, least and most: small blocks choose better, large ones faster.
_BLOCK = 16, 128
#: Rows per task of a block's matrix products.
_COLUMNS = 2048
#: Rows that the leading axes are found on, and the most axes: accuracy against time.
_PROBE, _PROBE_AXES = 1280, 64


class LeadingAxes:
    """The directions along which `n_clusters` clusters of the rows of `gram` would lie.

    They are found on a sample. A row's product with itself is left out: what only one
    row has averages out of any centre.
    """

    def __init__(
        self,
        gram: ComputedGram,
        weights: Array,
        n_clusters: int,
        rng: np.random.Generator,
    ) -> None:
        self._rows = np.arange(len(weights))
        if len(weights) > _PROBE:
            self._rows, chances = draw_evenly(weights, _PROBE, rng)
            weights = weights[self._rows] / chances
        K = gram.against(gram.X[self._rows], gram.X[self._rows])
        shares = weights / weights.sum()
        roots = np.sqrt(shares)[:, None]

        def centered(vectors: Array) -> Array:
            return roots * vectors - np.outer(shares, roots.T @ vectors)

        def apply(vectors: Array) -> Array:
            products = K @ centered(vectors)
            return roots * (products - shares @ products)

        start = rng.standard_normal((len(K), min(n_clusters, _PROBE_AXES)))
        self._mixes = centered(leading_axes(apply, start))
        self._along = np.vdot(self._mixes, K @ self._mixes)
        self._variance = shares @ (K.diagonal() - K @ shares)

    def shares(self, landmarks: "Landmarks") -> tuple[float, float]:
        """Return the share of the axes' variance that is missed, and theirs of all."""
        along = self._along - landmarks.residuals[self._rows] @ squared_norms(
            self._mixes
        )
        if not (along > 0 and self._variance > 0):
            return 0.0, 0.0
        kept = np.square(landmarks.features[:, self._rows] @ self._mixes).sum()
        return float(abs(1 - kept / along)), float(along / self._variance)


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
            size = min(size, count - len(self.rows), int(np.count_nonzero(chances)))
            self._add(self._rng.choice(len(chances), size, False, chances), room)

    def principal_axes(self, count: int) -> Array:
        """Return as rows the `count` directions in which the features vary most."""
        shares = self._weights / self._weights.sum()
        spread = (self.features - (self.features @ shares)[:, None]) * np.sqrt(shares)
        return np.linalg.eigh(spread @ spread.T)[1][:, : -count - 1 : -1].T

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
