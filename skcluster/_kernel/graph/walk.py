"""Smoothing by a short random walk on a graph."""

from functools import partial

import numpy as np
from scipy import sparse

from skcluster._runtime.compile import Rows, as_rows, compiled, entry, span
from skcluster._runtime.types import Array
from skcluster._runtime.workers import Workers

#: The chance of staying put at a step. Without it, values could swing to and fro.
_STAYING = 0.3


def walk(
    edges: sparse.csr_array, values: Array, n_steps: int, workers: Workers
) -> Array:
    """Return the mean of `values` where a walk from each node ends. Spoils `values`."""
    rows, values = as_rows(edges), np.ascontiguousarray(values)
    out = np.empty_like(values)
    for _ in range(n_steps):
        step = partial(_step, rows, values, out)
        workers.over_rows(step, len(values), cost=edges.nnz * values.shape[1] / 2)
        values, out = out, values
    return values


@compiled
def _step(edges: Rows, values: Array, out: Array, start: int, stop: int) -> None:
    """Write `out` for the nodes from `start` to `stop`."""
    total = np.empty(values.shape[1])
    for node in range(start, stop):
        total[:], degree = 0.0, 0.0
        first, end = span(edges, node)
        for position in range(first, end):
            neighbor, weight = entry(edges, node, position)
            degree += weight
            for j in range(len(total)):
                total[j] += weight * values[neighbor, j]
        moving = (1 - _STAYING) / degree
        for j in range(len(total)):
            out[node, j] = _STAYING * values[node, j] + moving * total[j]
