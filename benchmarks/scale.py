"""Dask: speed against dask-ml, and data that is larger than the workers' memory."""

import resource
import tempfile
import warnings
from pathlib import Path

import dask
import dask.array as da
import numpy as np
from common import duration, header, mebibytes, race, row, run, timed
from distributed import Client, LocalCluster
from sklearn.exceptions import ConvergenceWarning

from skcluster import LloydKMeans

N_FEATURES, K, BLOCK = 16, 20, 250_000
WORKER_MEMORY = 2**30


def two_workers(**options):
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=40,
        **options,
    )


def block(index):
    """Return one block of a mixture whose components all blocks share."""
    centers = np.random.default_rng(0).normal(size=(K, N_FEATURES))
    rng = np.random.default_rng([1, index])
    return centers[rng.integers(K, size=BLOCK)] + rng.normal(size=(BLOCK, N_FEATURES))


def lazy_rows(read, sources):
    parts = [dask.delayed(read)(source) for source in sources]
    return da.concatenate(
        [da.from_delayed(part, (BLOCK, N_FEATURES), float) for part in parts]
    )


def on_disk():
    n_blocks = -(-3 * 2 * WORKER_MEMORY // (BLOCK * N_FEATURES * 8))
    header(
        "Data on disk, two workers of 1 GiB",
        "Model",
        "Data",
        "Time",
        "Client's peak memory",
    )
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.npy") for index in range(n_blocks)]
        for index, path in enumerate(paths):
            np.save(path, block(index))
        with two_workers(memory_limit=WORKER_MEMORY) as cluster, Client(cluster):
            X = lazy_rows(np.load, paths)
            seconds = timed(lambda: LloydKMeans(K, random_state=0).fit(X))[0]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    size = f"{X.shape[0]:,} x {N_FEATURES}, {mebibytes(X.nbytes)}"
    row("LloydKMeans", size, duration(seconds), mebibytes(peak))


def speed():
    import dask_ml.cluster

    warnings.simplefilter("ignore", ConvergenceWarning)
    shared = {"n_clusters": K, "init": block(0)[:K], "max_iter": 10, "tol": 0}
    models = LloydKMeans(**shared), dask_ml.cluster.KMeans(**shared)
    header(
        "10,000,000 x 16, k = 20, ten iterations",
        "Scheduler",
        "skcluster",
        "dask-ml",
        "Speed-up",
        "Largest gap between centres",
    )

    def compare(name):
        X = lazy_rows(block, range(10_000_000 // BLOCK)).persist()
        calls = {
            model: lambda model=model: model.fit(X).cluster_centers_ for model in models
        }
        times, centers = race(calls, repeats=1)
        ours, theirs = times.values()
        gap = abs(np.subtract(*centers.values())).max()
        row(
            name,
            duration(ours),
            duration(theirs),
            f"{theirs / ours:.1f}x",
            f"{gap:.0e}",
        )

    compare("threads")
    with two_workers(memory_limit=None) as cluster, Client(cluster):
        compare("two processes")


if __name__ == "__main__":
    run(on_disk, speed)
