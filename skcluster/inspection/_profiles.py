"""What one column of numbers or of categories says of each cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from skcluster._runtime.types import Array
from skcluster.inspection._groups import Groups, ratio
from skcluster.inspection._words import MISSING, TIMES, percent, shorten, show

#: A median at least this many times the overall one is told as a multiple of it.
_MULTIPLE = 1.5
#: Medians that differ by less than this share, as years do, are not told as a ratio.
_SLIGHT = 0.02
#: The quantiles between which a cluster's values "mostly" lie.
_BAND = 0.1, 0.9
#: The most characters of a category's name that are shown.
_NAME_WIDTH = 40


class Profile(ABC):
    """One column's typical value in each cluster, and its contrast with the rest."""

    name: str
    #: By cluster: see `Groups`.
    contrasts: Array
    #: By cluster, how much `trait` is worth saying; zero if it is not.
    strengths: Array
    #: A profile of where the column has no value, if that needs one of its own.
    gaps: tuple["Profile", ...] = ()

    @abstractmethod
    def typical(self, cluster: int | None) -> Any:
        """Return the typical value of a cluster, or of all rows."""

    @abstractmethod
    def cell(self, cluster: int | None, width: int = _NAME_WIDTH) -> str:
        """Return `typical` as text for a table; a name is cut to `width`."""

    @abstractmethod
    def trait(self, cluster: int) -> str:
        """Say how this column sets the cluster apart."""


class Numbers(Profile):
    """Medians. `restore` turns a number back into a date or a duration."""

    def __init__(
        self,
        name: str,
        values: Array,
        groups: Groups,
        restore: Callable[[float], Any] | None = None,
    ) -> None:
        self.name, self._restore = name, restore
        order = values.argsort()[: np.count_nonzero(values == values)]  # NaN is last
        if len(order) < len(values):
            self.gaps = (_Gaps(name, np.isnan(values), groups),)
        values, weights = values[order], groups.weights[order]
        labels, count = groups.labels[order], groups.count
        running = np.r_[0, weights.cumsum()]
        sizes, total = np.bincount(labels, weights, count), running[-1]

        def weight_below(limits: Any, side: Any = "left") -> Array:
            return running[values.searchsorted(limits, side)]

        # A row's rank is the weight below it less the weight above it. Within a
        # cluster these cancel, so their sum compares the cluster with the rest.
        edges = np.flatnonzero(np.r_[True, values[1:] != values[:-1], True])
        ranks = running[edges[:-1]] + running[edges[1:]] - total
        sums = np.bincount(labels, weights * ranks.repeat(np.diff(edges)), count)
        self.contrasts = ratio(sums, sizes * (sizes.sum() - sizes))

        self._overall = _quantiles(values, weights, np.array([total]), [0.5]).item()
        by_cluster = labels.argsort(kind="stable")
        self._medians, self._lows, self._highs = _quantiles(
            values[by_cluster], weights[by_cluster], sizes, [0.5, *_BAND]
        )
        self._has_ratios = restore is None and values[0] >= 0 and self._overall > 0
        self._above, self._below = (
            groups.shares(np.bincount(labels[part], weights[part], count))
            for part in (values > self._overall, values < self._overall)
        )

        # A cluster in the middle is neither high nor low, yet may have a range to
        # itself. That says less than a contrast of the same size, so it counts half.
        is_within = (values >= self._lows[labels]) & (values <= self._highs[labels])
        own = np.bincount(labels, weights * is_within, count)
        others = weight_below(self._highs, "right") - weight_below(self._lows) - own
        bands = ratio(own, sizes) - ratio(others, sizes.sum() - sizes)
        bands *= (sizes < sizes.sum()) & (self._lows < self._highs)
        self._is_middling = bands / 2 > abs(self.contrasts)
        strengths = np.where(self._is_middling, bands / 2, abs(self.contrasts))
        strengths *= groups.is_notable(strengths, variance=1 / 3)
        # Of columns that part a cluster equally well, the one farthest out is first.
        spread = weights @ abs(values - self._overall) / total
        with np.errstate(invalid="ignore"):
            reach = np.nan_to_num(ratio(abs(self._medians - self._overall), spread))
        self.strengths = strengths * (1 + 1e-6 * np.log1p(reach))

    def typical(self, cluster: int | None) -> Any:
        median = self._overall if cluster is None else self._medians[cluster]
        return self._value(median)

    def cell(self, cluster: int | None, width: int = _NAME_WIDTH) -> str:
        return show(self.typical(cluster), self._digits)

    def trait(self, cluster: int) -> str:
        name, is_high = show(self.name), self.contrasts[cluster] > 0
        median, overall = self._medians[cluster], self.cell(None)
        if self._is_middling[cluster]:
            low, high = (
                show(self._value(ends[cluster]), self._digits)
                for ends in (self._lows, self._highs)
            )
            return f"{name} mostly from {low} to {high}"
        own = self.cell(cluster)
        if own == overall or (median > self._overall) != is_high:
            return f"{name} {self._side_of_median(cluster)}"
        multiple = median / self._overall if self._has_ratios else 0
        values = f"({own} against {overall})"
        if multiple >= _MULTIPLE:
            return f"{name} {show(multiple, 2)}{TIMES} the overall median {values}"
        side = self._sides[0 if is_high else 1]
        if multiple and abs(multiple - 1) >= _SLIGHT:
            side = f"{percent(abs(multiple - 1))} {side}"
        return f"{name} {side} the overall median {values}"

    def _side_of_median(self, cluster: int) -> str:
        """Compare shares, for a cluster whose median does not show how it differs."""
        above, below = (
            np.array([inside[cluster], outside[cluster]])
            for inside, outside in (self._above, self._below)
        )
        is_above = abs(above[0] - above[1]) >= abs(below[0] - below[1])
        side, shares = (self._sides[0], above) if is_above else (self._sides[1], below)
        return f"{side} {self.cell(None)} {_in_shares(*shares)}"

    @property
    def _sides(self) -> tuple[str, str]:
        is_date = isinstance(self.typical(None), np.datetime64)
        return ("after", "before") if is_date else ("above", "below")

    def _value(self, number: float) -> Any:
        if self._restore is None or np.isnan(number):
            return float(number)
        return self._restore(number)

    @cached_property
    def _digits(self) -> int:
        """Enough digits to tell medians apart that lie far from zero, as places do."""
        medians = self._medians[np.isfinite(self._medians)]
        if not len(medians) or not np.ptp(medians):
            return 3
        return int(np.clip(np.log10(abs(medians).max() / np.ptp(medians)) + 3, 3, 15))


def _quantiles(values: Array, weights: Array, sizes: Array, at: list[float]) -> Array:
    """Return (quantiles, groups) for rising runs of values, whose weights are `sizes`.

    A quantile that falls between two values is their mean. An empty run gives NaN.
    """
    running, slack = weights.cumsum(), weights.min() / 1000
    targets = sizes.cumsum() - sizes * (1 - np.array(at)[:, None])
    lower, upper = (
        values.take(running.searchsorted(targets + shift), mode="clip")
        for shift in (-slack, slack)
    )
    return np.where(sizes > 0, lower / 2 + upper / 2, np.nan)


class Categories(Profile):
    """The commonest of `levels`, which `codes` index. None is a level for no value."""

    def __init__(
        self, name: str, codes: Array, levels: list[Any], groups: Groups
    ) -> None:
        self.name, self._levels = name, levels
        cells = groups.labels.astype(np.intp) * len(levels) + codes
        amounts = np.bincount(cells, groups.weights, groups.count * len(levels))
        amounts = amounts.reshape(groups.count, len(levels))
        self._overall = amounts.sum(axis=0) / amounts.sum()
        self._inside, self._outside = groups.shares(amounts)
        gaps, clusters = self._inside - self._outside, np.arange(groups.count)
        self.contrasts = gaps[clusters, self._inside.argmax(axis=1)]
        # What a cluster has says more than what it lacks.
        self._telling = np.maximum(gaps, -gaps / 2).argmax(axis=1)
        gaps, common = gaps[clusters, self._telling], self._overall[self._telling]
        self.strengths = abs(gaps) * groups.is_notable(gaps, common * abs(1 - common))

    def shares(self, cluster: int | None, count: int) -> dict[Any, float]:
        """Return the `count` commonest levels with their shares, commonest first."""
        shares = self._overall if cluster is None else self._inside[cluster]
        order = np.argsort(-shares, kind="stable")[:count]
        return {self._levels[at]: float(shares[at]) for at in order if shares[at]}

    def typical(self, cluster: int | None) -> Any:
        return next(iter(self.shares(cluster, 1)), None)

    def cell(self, cluster: int | None, width: int = _NAME_WIDTH) -> str:
        for level, share in self.shares(cluster, 1).items():
            return f"{shorten(_name_of(level), width)} ({percent(share)})"
        return MISSING

    def trait(self, cluster: int) -> str:
        level = self._telling[cluster]
        shares = _in_shares(self._inside[cluster, level], self._outside[cluster, level])
        return f"{show(self.name)} is {_name_of(self._levels[level])} {shares}"


class _Gaps(Categories):
    """Where a column of numbers has no value."""

    def __init__(self, name: str, is_gap: Array, groups: Groups) -> None:
        super().__init__(name, is_gap, ["present", None], groups)
        self.strengths *= self._telling == 1


def _name_of(level: Any) -> str:
    is_code = isinstance(level, int | float) and level % 1 == 0
    is_code = is_code and not isinstance(level, bool)
    return str(int(level)) if is_code else shorten(show(level, 6), _NAME_WIDTH) or '""'


def _in_shares(inside: float, outside: float) -> str:
    return f"in {percent(inside)} of rows, against {percent(outside)} of the rest"
