"""Thousands of clusters: 25 iterations against the specialists, and `predict`."""

import warnings
from functools import partial

import faiss
import numpy as np
from common import (
    DATA,
    duration,
    embeddings,
    geometric_mean,
    header,
    inertia,
    load,
    mixture,
    patches,
    race,
    row,
    run,
    timed,
)
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import HashingVectorizer
from superkmeans import SuperKMeans

from skcluster import LloydKMeans

N_ITER = 25


LOOP_INPUTS = [
    ("mnist", lambda: load("real/mnist", np.float32)[0], [1024]),
    ("embeddings", embeddings, [1024, 4096]),
    ("patches", patches, [2048]),
    ("letter", lambda: load("real/letter", np.float32)[0], [1024, 4096]),
    ("birch1", lambda: load("shapes/sipu/birch1", np.float32)[0], [1024, 4096]),
]


def loop_contestants(X, k):
    """Return calls that give centres. Each starts from random rows, and uses all."""
    n_rows, n_features = X.shape
    every_row = {"min_points_per_centroid": 1, "max_points_per_centroid": n_rows}

    def fit_ours():
        model = LloydKMeans(k, refine=False, max_iter=N_ITER, tol=0, random_state=0)
        return model.fit(X).cluster_centers_

    def fit_faiss(kind):
        model = kind(n_features, k, niter=N_ITER, **every_row)
        model.train(X)
        return model.centroids

    def fit_superkmeans():
        return SuperKMeans(
            k,
            n_features,
            hierarchical=False,
            iters=N_ITER,
            sampling_fraction=1.0,
            max_points_per_cluster=n_rows,
            early_termination=False,
        ).train(X)

    calls = {
        "skcluster": fit_ours,
        "faiss": lambda: fit_faiss(faiss.Kmeans),
        "superkmeans": fit_superkmeans,
    }
    if n_features >= 32:  # it refuses narrower rows
        calls["faiss.SuperKmeans"] = lambda: fit_faiss(faiss.SuperKmeans)
    return calls


def loop():
    warnings.simplefilter("ignore", ConvergenceWarning)
    names = ["skcluster", "faiss", "faiss.SuperKmeans", "superkmeans"]
    title = f"{N_ITER} iterations on all rows"
    header(title, "Data", "k", *names, "Speed-up", "Inertia / fastest peer's")
    ratios = []
    for name, make, ks in LOOP_INPUTS:
        X = make()
        for k in ks:
            calls = loop_contestants(X, k)
            times, centers = {}, {}
            for contestant, call in calls.items():
                times[contestant], centers[contestant] = timed(call)
            # Only the fastest peer is timed again: the others would take minutes.
            peer = min(times.keys() - {"skcluster"}, key=times.get)
            for contestant in ("skcluster", peer) * 2:
                times[contestant] = min(times[contestant], timed(calls[contestant])[0])
            ratios.append(times[peer] / times["skcluster"])
            row(
                f"{name} {X.shape[0]:,} x {X.shape[1]}",
                f"{k:,}",
                *(duration(times[name]) if name in times else "" for name in names),
                f"{ratios[-1]:.1f}x",
                f"{inertia(X, centers['skcluster']) / inertia(X, centers[peer]):.3f}",
            )
    print(f"\nGeometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x.")


def with_centers(centers):
    """Return our model and `KMeans`, both fitted and then given these centres."""
    rows = np.eye(2, centers.shape[1], dtype=centers.dtype)
    ours, theirs = (kind(2, init=rows).fit(rows) for kind in (LloydKMeans, KMeans))
    ours.cluster_centers_ = theirs.cluster_centers_ = centers
    return ours, theirs


def predict_inputs():
    """Yield a name, centres, rows, and the numbers of rows to label at once."""
    for n_features, dtype in ((8, np.float64), (128, np.float32)):
        X = mixture(265_000, n_features, 100, dtype)
        name = f"mixture, {n_features} x {X.dtype}"
        yield name, X[-30:], X, (1, 100, 200_000)
        yield name, X[-65_000:], X, (1, 100, 10_000)
    with np.load(DATA / "embeddings/banking77.npz") as file:
        X = HashingVectorizer().transform(file["text"])
    centers = np.vstack([np.asarray(X[c::30].mean(axis=0)) for c in range(30)])
    yield "hashed text, 2²⁰ columns", centers, X, (1, 10_000)


def predict():
    header("`predict`", "Data", "k", "Rows", "skcluster", "KMeans", "Speed-up")
    for name, centers, X, counts in predict_inputs():
        ours, theirs = with_centers(centers)
        for n_rows in counts:
            calls = {
                "ours": partial(ours.predict, X[:n_rows]),
                "theirs": partial(theirs.predict, X[:n_rows]),
            }
            times, _ = race(calls, 3)
            row(
                name,
                f"{len(centers):,}",
                f"{n_rows:,}",
                *map(duration, times.values()),
                f"{times['theirs'] / times['ours']:.1f}x",
            )


if __name__ == "__main__":
    run(loop, predict)
