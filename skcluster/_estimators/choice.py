"""The choice of k within one fit: which candidates to try, and how each is solved."""

from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from skcluster._data.ties import coarse
from skcluster._runtime.progress import progress
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._scoring import Judge
from skcluster._solver.geometry import Geometry, Method, Source
from skcluster._solver.partition import RowPartition
from skcluster._solver.protocol import Centers
from skcluster._solver.restarts import Plan, best_run
from skcluster._solver.rules.request import Rules
from skcluster._solver.search.ladder import Ladder

#: ``"auto"`` asks for this many rows in the average cluster; but a small table may
#: have up to `_ALWAYS` clusters, of `_FEWEST_ROWS` rows.
_ROWS_PER_CLUSTER, _ALWAYS, _FEWEST_ROWS = 20, 8, 4
#: Coarse steps multiply k by this. Smaller ones miss fewer narrow peaks, and cost time.
_STEP = 1.25
#: They go on to this multiple of the best k, and at least to this k: many clusters,
#: when they are merged into a few, look like none.
_BEYOND, _AT_LEAST = 3, 40
#: The score has clearly fallen once it is this many bits, or this share, down.
_FALL, _FALL_SHARE = 0.5, 1 / 3
#: One sketch serves every k up to this one, and each further one this many times more.
TYPICAL_K, _TIER = 16, 4


class Choice(NamedTuple):
    """The winner, ready for its full fit, and the score of each k that was tried."""

    n_clusters: int
    geometry: Geometry
    start: str | Centers
    scores: dict[int, float]


def candidates_of(n_clusters: Any) -> Sequence[int] | None:
    """Check the parameter. Return the k to choose among, in order; None for "auto"."""
    if isinstance(n_clusters, str) and n_clusters == "auto":
        return None
    is_several = (
        isinstance(n_clusters, range | list | tuple) or np.ndim(n_clusters) == 1
    )
    values = list(n_clusters) if is_several else [n_clusters]
    if not values or not all(
        isinstance(k, Integral) and not isinstance(k, bool) and int(k) >= 1
        for k in values
    ):
        raise ValueError(
            f"n_clusters={n_clusters!r} is not valid: use an integer of at least 1, a "
            "range or list of them, or 'auto'."
        )
    return sorted({int(k) for k in values})


def choose(
    source: Source, method: Method, geometry: Geometry, plan: Plan, workers: Workers
) -> Choice:
    """Score the plan's candidates on the rows at hand, and return the best."""
    rows, solver = source.rows, _Solver(geometry, plan, source.rows.X)
    is_square = method.metric != "precomputed" or len(rows.source) == rows.X.shape[1]
    X = rows.X if is_square else rows.X[:, rows.source]
    judge = Judge(X, rows.weights, workers, geometry=method.metric)
    scores: dict[int, float] = {}
    tried: Iterable[int]
    if isinstance(plan.candidates, str):
        tried = _coarse_to_fine(scores, *_span(len(rows.weights), plan.rules))
    else:
        tried = plan.candidates or ()
    for k in progress(tried, "choosing k", workers.verbose):
        labels = solver.labels(k)
        scores[k] = judge.score(labels[judge.rows(k)], k)
        if k == _best(scores):
            best, best_labels = k, labels
    geometry = solver.geometry.for_clusters(best)
    # The full fit begins at the labels that were judged, or makes the same run again.
    start = geometry.space.centers_of(best_labels, best) if solver.climbs else plan.init
    return Choice(best, geometry, start, dict(sorted(scores.items())))


def _span(n_rows: int, rules: Rules | None) -> tuple[int, int]:
    """Return the least and the greatest k of ``"auto"``."""
    fewest, most = 1, np.inf
    if rules and rules.copies:
        fewest, most = rules.feasible(rules.copies.weights)
    sensible = max(n_rows // _ROWS_PER_CLUSTER, min(n_rows // _FEWEST_ROWS, _ALWAYS))
    return fewest, int(max(min(sensible, most), fewest))


def _coarse_to_fine(scores: dict[int, float], least: int, most: int) -> Iterator[int]:
    """Yield values of k. The caller enters each one's score before it asks for more."""
    k = least
    yield k
    while k < most and not _has_fallen(scores):
        k = min(max(round(k * _STEP), k + 1), most)
        yield k
    while True:  # halve the gaps on both sides of the best k, wherever that moves
        tried = sorted(scores)
        at = tried.index(_best(scores))
        middles = {(tried[at] + k) // 2 for k in tried[max(at - 1, 0) : at + 2]}
        if not (new := sorted(middles - scores.keys())):
            return
        yield from new


def _has_fallen(scores: dict[int, float]) -> bool:
    """Tell whether the last two scores are well under the best, and not recovering."""
    best, values = _best(scores), list(scores.values())
    if max(scores) < max(_BEYOND * best, _AT_LEAST) or len(values) < 3:
        return False
    low = scores[best] - min(_FALL, _FALL_SHARE * abs(scores[best]))
    return max(values[-2:]) < low and values[-1] <= values[-3]


def _best(scores: dict[int, float]) -> int:
    return max(scores, key=lambda k: (float(coarse(scores[k])), -k))


class _Solver:
    """Clusters the rows `X` for one k after another."""

    def __init__(self, geometry: Geometry, plan: Plan, X: Matrix) -> None:
        self.geometry, self._plan, self._X = geometry, plan, X
        #: Whether each k starts from its neighbour's answer, or needs a run of its own.
        self.climbs = plan.refine and not plan.rules
        self._rng = np.random.default_rng([plan.seeds[0], 2])
        self._ladders: dict[int, Ladder] = {}

    def labels(self, k: int) -> Array:
        if k == 1:
            return np.zeros(self._X.shape[0], dtype=np.int32)
        geometry = self.geometry.for_clusters(k)
        if geometry is not self.geometry:
            self.geometry, self._ladders = geometry, {}
        if self.climbs:
            most = TYPICAL_K
            while most < k:
                most *= _TIER
            if most not in self._ladders:
                self._ladders[most] = Ladder(geometry.space.local, most, self._rng)
            return self._ladders[most].labels(k)
        if self._plan.rules:
            geometry.measure_residuals(self._X)
        plan = self._plan._replace(n_clusters=k, seeds=self._plan.seeds[:1])
        partition = best_run(geometry.space, plan.init, plan).partition
        assert isinstance(partition, RowPartition)
        return partition.labels
