"""Trimmed k-means (Cuesta-Albertos, Gordaliza and Matrán): far rows sit out."""

from typing import Any

import numpy as np

from skcluster._runtime.types import Array
from skcluster._solver.partition import NO_PARTS, Borders, Parts, RowPartition, Rule

#: The squared distance from the blank row to any centre: its cosine is zero.
BLANK_DISTANCE = 2.0
#: Weights and squared distances that differ by less than this share are equal.
_TIE = 1e-10
#: Rows whose distance is within this share of the cutoff's are always measured.
_NEAR = 1e-6
#: The cutoff is first taken to move at most this share of the centres' longest step.
_USUAL = 0.15
#: Rows that are sorted for each that should be trimmed. Too few, and all are sorted.
_SORTED = 1.3


def farthest_kept(squares: Array, weights: Array, budget: float) -> float:
    """Return the most of `squares` that is left once `budget` weight is trimmed."""
    # Only the farthest rows need sorting: a few more than equal weights would trim.
    guess = int(_SORTED * len(squares) * max(budget, 0) / weights.sum()) + 1
    first = max(len(squares) - guess, 0)
    rows = np.flatnonzero(squares >= np.partition(squares, first)[first])
    if weights[rows].sum() <= budget:
        rows = np.arange(len(squares))
    rows = rows[np.argsort(-squares[rows])]
    n_trimmed = weights[rows].cumsum()[:-1].searchsorted(budget, "right")
    return float(squares[rows[n_trimmed]])


def with_ties(square: float, partition: RowPartition) -> float:
    """Return the largest squared distance that only rounding tells from `square`."""
    return square + _TIE * abs(square) + float(np.median(partition.resolution)) / 100


def safe_cutoff(kept: float, trimmed: float, partition: RowPartition) -> float:
    """Return a cutoff just far enough above `kept` for `predict` to agree."""
    room = min((trimmed - kept) / 2, partition.precision * abs(kept))
    return max(kept + room, with_ties(kept, partition))


def full_distances(partition: RowPartition, rows: Array, clusters: Array) -> Array:
    """Return `distances_between`, with what the space misses of them."""
    squares = partition.distances_between(rows, clusters)
    residuals = partition.residuals()
    return squares if residuals is None else squares + residuals[rows]


class Trim(Rule):
    """Each row goes to its nearest centre, but for the farthest `share` of the weight.

    A row's distance changes by no more than the centres move. So a row that is well
    inside or outside the cutoff need not be measured for a while.
    """

    def __init__(self, share: float, weights: Array, blank_weight: float) -> None:
        self._weights, self._blank_weight = weights, blank_weight
        #: The weight that may be trimmed, beyond that of the rows that are.
        self._spare = share * (weights.sum() + blank_weight) * (1 + _TIE)
        self._is_trimmed = np.zeros(len(weights), bool)
        self._centers: Any = None
        #: How far the centres and the cutoff have come, and for each row, at what value
        #: of this to measure it again.
        self._travel, self._due = 0.0, np.zeros(len(weights))
        #: The squared distances on either side of the cutoff.
        self._kept = self._trimmed = 0.0

    def assign(self, partition: RowPartition) -> tuple[Array, Parts]:
        labels, before = partition.nearest().copy(), self._cutoff
        step = 0.0 if self._centers is None else partition.longest_step(self._centers)
        self._centers = partition.centers
        # The cutoff can move as far as a centre, but seldom does.
        for allowed in _USUAL * step, step:
            rows = np.flatnonzero(self._due <= self._travel + step + allowed)
            squares = full_distances(partition, rows, labels[rows])
            self._judge(partition, rows, squares)
            if abs(self._cutoff - before) <= allowed or len(rows) == len(labels):
                break
        self._travel += step + abs(self._cutoff - before)
        margins = abs(np.sqrt(squares.clip(0)) - self._cutoff)
        self._due[rows] = margins + (self._travel - _NEAR * self._cutoff)
        np.putmask(labels, self._is_trimmed, -1)
        return labels, NO_PARTS

    def borders(self, partition: RowPartition) -> Borders:
        self._due[:] = 0  # the nearest trimmed row may be any
        self.assign(partition)
        return Borders(cutoff=safe_cutoff(self._kept, self._trimmed, partition))

    @property
    def _cutoff(self) -> float:
        return max(self._kept, 0) ** 0.5

    def _judge(self, partition: RowPartition, rows: Array, squares: Array) -> None:
        """Choose which of `rows` to trim, while the others stay as they are."""
        weights = self._weights[rows]
        budget = self._spare + weights @ self._is_trimmed[rows]
        if self._blank_weight:
            squares = np.append(squares, BLANK_DISTANCE)
            weights = np.append(weights, self._blank_weight)
        self._kept = farthest_kept(squares, weights, budget)
        is_trimmed = squares > with_ties(self._kept, partition)
        self._trimmed = squares[is_trimmed].min(initial=np.inf)
        self._is_trimmed[rows] = is_trimmed = is_trimmed[: len(rows)]
        self._spare = budget - weights[: len(rows)] @ is_trimmed
