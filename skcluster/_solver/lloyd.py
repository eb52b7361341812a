"""Lloyd's loop, its stop rule, and the repair of empty clusters."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

import numpy as np

from skcluster._data.ties import coarse
from skcluster._runtime.progress import progress
from skcluster._solver.partition import Partition

Settled = TypeVar("Settled", bound=Partition)

#: The gain at which `settle` stops if a better run is to follow, and if none is.
ROUGHLY, FULLY = 1e-3, 1e-5


class StopRule(NamedTuple):
    """Stop after `max_iter` iterations, or when the centres move by at most `tol`."""

    max_iter: int
    tol: float


class Ending(Enum):
    """Why a run stopped."""

    CONVERGED = auto()
    CYCLED = auto()
    MAX_ITER = auto()


class Run(NamedTuple):
    """A finished loop. However it ended, the rows are assigned to its centres."""

    partition: Partition
    n_iter: int
    ending: Ending
    history: list[Any]


def lloyd(
    partition: Partition,
    stop: StopRule,
    record: Callable[[Partition], Any] | None = None,
    phase: str | None = None,
) -> Run:
    """Alternate update and assignment until `stop` is met.

    An iteration is an assignment and the update that follows it. `record` is called
    between the two, and its results make the history. A `phase` names a progress bar.
    """
    history: list[Any] = []
    seen: set[int] = set()
    changed, shift = True, np.inf
    steps = range(stop.max_iter + 1)
    for n_done in progress(steps, phase or "", bool(phase), partition.inertia):
        rows, clusters = _plan_repair(partition)
        if shift <= stop.tol and not rows:
            return Run(partition, n_done, Ending.CONVERGED, history)
        if (changed or rows) and (digest := partition.digest()) is not None:
            if digest in seen:
                ending = Ending.CONVERGED if partition.may_cycle else Ending.CYCLED
                return Run(partition, n_done, ending, history)
            seen.add(digest)
        if n_done == stop.max_iter:
            break
        if record is not None:
            history.append(record(partition))
        if rows:
            partition.move(np.array(rows), np.array(clusters))
        elif not changed:
            shift = 0.0  # the next round reports it, so that a bar counts this one
            continue
        shift = partition.update()
        changed = partition.assign()
    return Run(partition, stop.max_iter, Ending.MAX_ITER, history)


def settle(
    partition: Settled,
    gain: float = 1e-4,
    max_iter: int = 100,
    tol: float = np.inf,
    phase: str | None = None,
) -> Settled:
    """Run the loop until a step is within `tol` and the share `gain` of the inertia."""
    # An update lowers the inertia by each cluster's weight times its squared step.
    tol = min(tol, gain * len(partition.centers) * partition.unexplained())
    lloyd(partition, StopRule(max_iter, tol), phase=phase)
    return partition


def rank(partition: Partition) -> float:
    """Return the inertia, rounded so that the first of two equal partitions wins."""
    return float(coarse(partition.inertia()))


def _plan_repair(partition: Partition) -> tuple[list[int], list[int]]:
    """Pair the empty clusters with the worst-served rows that others can spare."""
    sizes = partition.sizes()
    if np.count_nonzero(sizes) == len(sizes):
        return [], []
    empty, spare = np.flatnonzero(sizes == 0), sizes - 1
    rows: list[int] = []
    # Each cluster holds back one row at most, so k candidates are enough.
    for row, label in zip(*partition.farthest(len(sizes)), strict=True):
        if spare[label] > 0 and len(rows) < len(empty):
            spare[label] -= 1
            rows.append(row)
    return rows, empty[: len(rows)].tolist()
