"""The rows that a kernel's width and landmarks are taken from, under trimming."""

from copy import copy

import numpy as np

from skcluster._data.rows import DistinctRows
from skcluster._euclidean.space import EuclideanSpace
from skcluster._runtime.types import Array
from skcluster._runtime.workers import Workers
from skcluster._solver.geometry import Source
from skcluster._solver.restarts import Plan
from skcluster._solver.rules.remote import is_remote


def core_of(source: Source, plan: Plan, workers: Workers) -> Source:
    """Return `source`; with trimming, a copy whose `rows` lack the most remote.

    Which rows a fit trims depends on its kernel, so these are judged as plain points.
    """
    if not plan.trim:
        return source
    rows, core = source.rows, copy(source)
    space = EuclideanSpace(rows.X, rows.weights, workers)
    core.rows = kept_rows(rows, ~is_remote(space, plan.trim, plan.n_clusters))
    return core


def kept_rows(rows: DistinctRows, is_kept: Array) -> DistinctRows:
    """Return the rows that a mask selects, as if the others had no weight."""
    renumbered = np.append(np.where(is_kept, is_kept.cumsum() - 1, -1), -1)
    X, weights, source = (column[is_kept] for column in rows[:3])
    return DistinctRows(X, weights, source, renumbered[rows.target])
