"""Centres in a kernel's feature space, as weighted sums of stored rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from skcluster._data.matrices import dense
from skcluster._data.ties import TIE
from skcluster._kernel.combinations import Terms, long_side
from skcluster._kernel.functions import TILE, Kernel
from skcluster._kernel.gram import ComputedGram, Gram, StoredGram
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers, tiles


def nearest_centers(products: Array, norms: Array) -> tuple[Array, Array]:
    """Return each row's nearest centre, and its squared distance less K(x, x).

    `products` is (centres, rows). Ties within rounding go to the lower index.
    """
    scores = norms[:, None] - 2 * products
    least = scores.min(axis=0)
    scores -= least + TIE * abs(least)
    labels = (scores <= TIE * abs(norms)[:, None]).argmax(axis=0)
    return labels.astype(np.int32), least


class Expansion(NamedTuple):
    """Centres `coef @ phi(support)`. `_asdict` gives state fit to store."""

    kernel: dict[str, Any] | None  #: a `Kernel`'s fields; None if precomputed
    support: Matrix  #: prepared rows; None if precomputed
    coef: Matrix
    norms: Array  #: the centres' squared lengths

    @property
    def name(self) -> Any:
        """The `kernel` parameter that this was fitted with."""
        return self.kernel["function"] if self.kernel else "precomputed"

    def labels(self, X: Matrix, workers: Workers) -> Array:
        """Return each row's nearest centre."""
        labels = np.empty(X.shape[0], dtype=np.int32)

        def fill(tile: slice, rows: Matrix, products: Array) -> None:
            labels[tile] = nearest_centers(products, self.norms)[0]

        self.over_tiles(fill, X, workers)
        return labels

    def nearest(self, X: Matrix, workers: Workers) -> tuple[Array, Array]:
        """Return each row's nearest centre and its squared distance to it."""
        labels, distances = np.empty(X.shape[0], dtype=np.int32), np.empty(X.shape[0])

        def fill(tile: slice, rows: Matrix, products: Array) -> None:
            labels[tile], least = nearest_centers(products, self.norms)
            distances[tile] = least + self._diagonal(rows)

        self.over_tiles(fill, X, workers)
        return labels, distances

    def distances(self, X: Matrix, workers: Workers) -> Array:
        """Return the (n, k) distances; zero where an indefinite kernel has none."""
        out = np.empty((X.shape[0], len(self.norms)), dtype=X.dtype)

        def fill(tile: slice, rows: Matrix, products: Array) -> None:
            squared = self.norms[:, None] - 2 * products + self._diagonal(rows)
            distances = np.sqrt(np.maximum(squared, 0))
            if distances.max() > np.finfo(X.dtype).max:
                raise ValueError(
                    f"Distances in the kernel's feature space overflow {X.dtype}: "
                    "rescale X, or pass it as float64."
                )
            out[tile] = distances.T

        self.over_tiles(fill, X, workers)
        return out

    def gram(self, X: Matrix, workers: Workers) -> Gram:
        """Return the fitted kernel among any rows; if precomputed, that is `X`."""
        if self.kernel is None:
            return StoredGram(X, workers)
        return ComputedGram(Kernel(**self.kernel), X, workers)

    def over_tiles(
        self, use: Callable[[slice, Matrix, Array], None], X: Matrix, workers: Workers
    ) -> None:
        """Call `use(tile, prepared rows, their products with the centres)` over `X`."""
        kernel = self.kernel and Kernel(**self.kernel)
        side = min(kernel.tile(X), kernel.tile(self.support)) if kernel else TILE
        terms = Terms(self.coef, long_side(side, X.shape[0]))

        def measure(tile: slice) -> None:
            rows = kernel.prepare(X[tile]) if kernel else X[tile]

            def block(part: slice) -> Array:
                if kernel:
                    return kernel.block(self.support[part], rows)
                return dense(rows[:, part]).T

            use(tile, rows, terms.combine(block, rows.shape[0]))

        cuts = tiles(X.shape[0], long_side(side, self.coef.shape[1]))
        workers.map(measure, cuts, phase="kernel tiles")

    def _diagonal(self, rows: Matrix) -> Array:
        assert self.kernel is not None
        return Kernel(**self.kernel).diagonal(rows)
