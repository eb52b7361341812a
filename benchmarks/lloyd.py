"""Lloyd's loop from the same start, against KMeans, scikit-learn-intelex and faiss."""

import warnings

import faiss
import numpy as np
import sklearnex.cluster
from common import (
    duration,
    geometric_mean,
    header,
    inertia,
    load,
    mixture,
    photo,
    race,
    row,
)
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from skcluster import LloydKMeans

MAX_ITER = 100
INPUTS = [
    ("mixture", 10, lambda: mixture(5_000, 8, 10)),
    ("letter", 26, lambda: load("real/letter")[0]),
    ("usps", 10, lambda: load("real/usps")[0]),
    ("photo", 64, lambda: photo(dtype=np.float32)),
    ("mixture", 20, lambda: mixture(300_000, 16, 20)),
    ("mixture", 100, lambda: mixture(100_000, 128, 100, np.float32)),
    ("mixture", 256, lambda: mixture(30_000, 768, 256, np.float32)),
    ("mnist", 64, lambda: load("real/mnist", np.float32)[0]),
]


def contestants(X, start):
    k = len(start)
    same = {"init": start, "n_init": 1, "tol": 0, "max_iter": MAX_ITER}
    n_iter = LloydKMeans(k, **same).fit(X).n_iter_

    def fit_faiss():
        # faiss works in float32. It gets our number of iterations, and every row.
        model = faiss.Kmeans(
            X.shape[1], k, niter=n_iter, max_points_per_centroid=len(X)
        )
        model.train(X, init_centroids=start.astype(np.float32))
        return model.centroids

    return {
        "skcluster": lambda: LloydKMeans(k, **same).fit(X).cluster_centers_,
        "lloyd": lambda: KMeans(k, **same).fit(X).cluster_centers_,
        "elkan": lambda: KMeans(k, algorithm="elkan", **same).fit(X).cluster_centers_,
        "intelex": lambda: sklearnex.cluster.KMeans(k, **same).fit(X).cluster_centers_,
        "faiss": fit_faiss,
    }


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    names = ["skcluster", "lloyd", "elkan", "intelex", "faiss"]
    header("Lloyd's loop", "Data", "k", *names, "Speed-up", "Inertia / fastest peer's")
    ratios = []
    for name, k, make in INPUTS:
        X = make()
        distinct = np.unique(X[np.random.default_rng(0).choice(len(X), 4 * k)], axis=0)
        start = np.random.default_rng(0).permutation(distinct)[:k]
        times, centers = race(contestants(X, start), 2 if X.size > 1e7 else 5)
        peer = min(names[1:], key=times.get)
        ratios.append(times[peer] / times["skcluster"])
        row(
            f"{name} {X.shape[0]:,} x {X.shape[1]} {X.dtype}",
            k,
            *(duration(times[name]) for name in names),
            f"{ratios[-1]:.1f}x",
            f"{inertia(X, centers['skcluster']) / inertia(X, centers[peer]):.5f}",
        )
    print(f"\nGeometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x.")


if __name__ == "__main__":
    main()
