"""Quick clusterings of the same rows for many k, each from its neighbour's answer."""

import numpy as np

from skcluster._runtime.types import Array
from skcluster._solver.partition import Partition
from skcluster._solver.protocol import GramSpace, VectorSpace
from skcluster._solver.search.policy import resize, search, sketches


class Ladder:
    """Solves `space` for any k up to `most`, in one sketch of it."""

    def __init__(
        self, space: VectorSpace | GramSpace, most: int, rng: np.random.Generator
    ) -> None:
        self._rows, self._sample = sketches(space, most, rng)
        self._rng = rng
        self._centers: dict[int, Array] = {}

    def labels(self, n_clusters: int) -> Array:
        """Return a label for each row of the space."""
        solved, sample = self._centers, self._sample
        if n_clusters not in solved:
            found: Partition
            if solved:
                nearest = min(solved, key=lambda k: abs(k - n_clusters))
                start = sample.partition(solved[nearest])
                found = resize(sample, start, n_clusters, self._rng)
            else:
                found = search(sample, n_clusters, "k-means++", self._rng, np.inf)
            solved[n_clusters] = found.centers
        return self._rows.partition(solved[n_clusters]).labels
