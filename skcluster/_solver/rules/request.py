"""What the user asked of the assignment, and whether it can be had."""

from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from skcluster._runtime.memory import require_memory
from skcluster._runtime.types import Array
from skcluster._solver.partition import Partition, RowPartition, Rule
from skcluster._solver.rules.copies import Copies
from skcluster._solver.rules.limits import Limits
from skcluster._solver.rules.trim import Trim

#: A product of a share and a weight may be off by this share.
_ROUNDING = 1e-13
#: Bytes that size limits need for each pair of clusters.
_PER_PAIR = 100


class Rules(NamedTuple):
    """The parameters `min_cluster_size`, `max_cluster_size` and `trim`."""

    min_size: float | None = None
    max_size: float | None = None
    trim: float = 0.0
    #: The user's rows, once a fit has them in memory.
    copies: Copies | None = None

    @property
    def has_limits(self) -> bool:
        """Whether either size is limited."""
        return self.min_size is not None or self.max_size is not None

    def check(self) -> None:
        """Refuse values that no rows could make sense of."""
        for name, size in _named(self.min_size, self.max_size):
            most = np.inf if isinstance(size, Integral) else 1
            if size is not None and not (_is_number(size) and 0 < size <= most):
                raise ValueError(
                    f"{name} must be None, a number of rows from 1 up, or a float in "
                    f"(0, 1] for a share of them; got {size!r}."
                )
        if not (_is_number(self.trim) and 0 <= self.trim < 0.5):
            raise ValueError(f"trim must be a number in [0, 0.5); got {self.trim!r}.")

    def feasible(self, weights: Array) -> tuple[int, float]:
        """Return the fewest and the most clusters that can meet the limits."""
        lower, upper, kept = self._amounts(weights)
        most = np.floor(kept / lower * (1 + _ROUNDING)) if lower else np.inf
        return max(int(np.ceil(kept / upper * (1 - _ROUNDING))), 1), most

    def check_feasible(self, weights: Array, n_clusters: int) -> None:
        """Refuse limits that `n_clusters` of rows with `weights` cannot meet."""
        (lower, upper, kept), k = self._amounts(weights), n_clusters
        fewest, most = self.feasible(weights)
        floor, cap = (f"{name}={size}" for name, size in _named(*self[:2]))
        unit = "rows" if (weights == 1).all() else "rows by weight"
        after = f" after trim={self.trim}" if self.trim else ""
        rest = f"there are {kept:.10g}{after}"
        if self.max_size is not None and lower > upper * (1 + _ROUNDING):
            raise ValueError(
                f"{floor} is more than {cap}: no cluster has at least {lower:.10g} and "
                f"at most {upper:.10g} {unit}."
            )
        if k > most:
            raise ValueError(
                f"{floor} cannot be met: {k} clusters need {k} x {lower:.10g} = "
                f"{k * lower:.10g} {unit}, and {rest}. Lower it, or n_clusters."
            )
        if k < fewest:
            raise ValueError(
                f"{cap} cannot be met: {k} clusters hold {k} x {upper:.10g} = "
                f"{k * upper:.10g} {unit}, and {rest}. Raise it, or n_clusters."
            )
        require_memory(
            _PER_PAIR * k**2, "Ask for fewer clusters, or drop the size limits."
        )

    def are_met(self, partition: Partition) -> bool:
        """Tell whether a partition of the distinct rows meets the limits."""
        assert isinstance(partition, RowPartition)
        k, (_, clusters, weights) = len(partition.sizes()), partition.members()
        (lower, upper, _), sizes = self._sizes(k), np.bincount(clusters, weights, k)
        if self.copies and not self.trim:
            sizes[0] += self.copies.blank_weight
        return bool(lower <= sizes.min() and sizes.max() <= upper)

    def trimming(self, weights: Array) -> Rule | None:
        """Return a new rule for rows with `weights` that only trims, if at all."""
        blank_weight = self.copies.blank_weight if self.copies else 0.0
        return Trim(self.trim, weights, blank_weight) if self.trim else None

    def limits(self, weights: Array, n_clusters: int) -> Limits:
        """Return a new rule for the distinct rows of `copies`, which have `weights`."""
        assert self.copies is not None
        if self.copies.blank_weight == self.copies.weights.sum():
            weights = np.zeros_like(weights)  # the one row is only a placeholder
        return Limits(weights, n_clusters, self._sizes(n_clusters), self.copies)

    def scaled_limits(self, weights: Array, n_clusters: int) -> Limits:
        """Return a new rule for other rows that stand for the untrimmed ones."""
        assert self.copies is not None
        lower, upper, trimmed = self._sizes(n_clusters)
        scale = weights.sum() / (self.copies.weights.sum() - trimmed)
        return Limits(weights, n_clusters, (lower * scale, upper * scale, 0.0))

    def _amounts(self, weights: Array) -> tuple[float, float, float]:
        """Return the two limits as weights, and the weight that trimming leaves."""
        total = float(weights.sum())
        trimmed = self.trim * total
        if _are_whole(weights):
            trimmed = np.floor(trimmed * (1 + _ROUNDING))
        kept = total - trimmed
        lower, upper = (
            float(size) * (1 if isinstance(size, Integral) else kept)
            for size in (self.min_size or 0, self.max_size or 1.0)
        )
        return lower, upper, kept

    def _sizes(self, n_clusters: int) -> tuple[float, float, float]:
        """Return the least and the most weight of a cluster, and the trimmed weight."""
        assert self.copies is not None
        weights = self.copies.weights
        lower, upper, kept = self._amounts(weights)
        below = above = kept / n_clusters
        if _are_whole(weights):
            # A share is rounded inwards, unless that leaves no sizes that add up.
            lower, below = np.ceil(lower * (1 - _ROUNDING)), np.floor(below)
            upper, above = np.floor(upper * (1 + _ROUNDING)), np.ceil(above)
        return min(lower, below), min(max(upper, above), kept), weights.sum() - kept


def _named(*sizes: float | None) -> zip:
    return zip(("min_cluster_size", "max_cluster_size"), sizes, strict=True)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _are_whole(weights: Array) -> bool:
    return bool((weights == np.rint(weights)).all())
