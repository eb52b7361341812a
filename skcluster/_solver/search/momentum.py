"""Lloyd's loop with Nesterov's momentum.

Among many rows that have no clear clusters, the centres drift one way for hundreds of
iterations. Stepping ahead of the means covers that way sooner, and rolls over shallow
optima.
"""

from skcluster._data.ties import coarse
from skcluster._runtime.progress import progress
from skcluster._solver.lloyd import FULLY
from skcluster._solver.partition import RowPartition

#: The most of its last step that a centre adds: more goes further, and overshoots.
_MOMENTUM = 0.9


def coast(partition: RowPartition, max_iter: int, tol: float, verbose: bool) -> None:
    """Move centres that are an array, until a plain step would end `settle`."""
    tol = min(tol, FULLY * len(partition.centers) * partition.unexplained())
    means, error, n_gains = partition.centers, float("inf"), 0
    for _ in progress(range(max_iter), "coasting", verbose, partition.inertia):
        earlier, error = error, float(coarse(partition.unexplained()))
        n_gains = n_gains + 1 if error < earlier else 0
        is_settled = partition.update() <= tol
        step, means = partition.centers - means, partition.centers
        if not is_settled:
            partition.centers = means + min(n_gains / (n_gains + 2), _MOMENTUM) * step
        partition.assign()
        if is_settled:
            break
