"""Fits with hundreds to thousands of clusters, against KMeans and superkmeans."""

from functools import partial

import numpy as np
from common import (
    DATA,
    duration,
    embeddings,
    geometric_mean,
    header,
    inertia,
    load,
    mebibytes,
    mixture,
    patches,
    peak_memory,
    row,
    run,
    timed,
)
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import HashingVectorizer

from skcluster import KernelKMeans, LloydKMeans

#: The fit that docs/search.md advises for a quick codebook.
QUICK = {"init": "top-down", "refine": False, "tol": 1e9}


def mnist():
    return load("real/mnist", np.float32)[0]


def table():
    return make_classification(12_000, 21, n_informative=10, random_state=0)[0]


def birch1():
    return load("shapes/sipu/birch1")[0]


def hashed_text():
    with np.load(DATA / "embeddings/banking77.npz") as file:
        return HashingVectorizer().transform(file["text"][::4][:3000])


INPUTS = [
    (mnist, 256),
    (mnist, 1024),
    (embeddings, 1024),
    (patches, 2048),
    (table, 2500),
    (birch1, 6000),
    (hashed_text, 20),
    (hashed_text, 100),
]


def name_of(make, X):
    return f"{make.__name__.replace('_', ' ')} {X.shape[0]:,} x {X.shape[1]:,}"


def warm_time(call):
    """Return the seconds of a second call, and its result: the first may compile."""
    call()
    return timed(call)


def default():
    header(
        "The default fit",
        "Data",
        "k",
        "skcluster",
        "KMeans",
        "Speed-up",
        "Inertia over KMeans",
    )
    ratios = []
    for make, k in INPUTS:
        X = make()
        seconds, ours = warm_time(partial(LloydKMeans(k, random_state=0).fit, X))
        peer_seconds, peer = timed(partial(KMeans(k, random_state=0).fit, X))
        ratios.append(peer_seconds / seconds)
        row(
            name_of(make, X),
            f"{k:,}",
            *map(duration, (seconds, peer_seconds)),
            f"{ratios[-1]:.1f}x",
            f"{ours.inertia_ / peer.inertia_ - 1:+.2%}",
        )
    print(f"\nGeometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x.")


def codebook():
    from superkmeans import SuperKMeans

    def peer(X, k, *, with_labels):
        model = SuperKMeans(k, X.shape[1], hierarchical=True)
        centers = model.train(X)
        if with_labels:
            model.assign_training_points(X, centers)
        return centers

    header(
        "A quick codebook",
        "Data",
        "k",
        "superkmeans",
        "with labels",
        "Quick fit",
        "Inertia over superkmeans",
        "Default fit",
        "Inertia over superkmeans",
    )
    for make, k in (embeddings, 4096), (patches, 4096), (patches, 16_384):
        X = make()
        labelled = timed(partial(peer, X, k, with_labels=True))[0]
        alone, centers = timed(partial(peer, X, k, with_labels=False))
        cells, theirs = [duration(alone), duration(labelled)], inertia(X, centers)
        for params in QUICK, {}:
            seconds, model = warm_time(
                partial(LloydKMeans(k, random_state=0, **params).fit, X)
            )
            cells += duration(seconds), f"{model.inertia_ / theirs - 1:+.1%}"
        row(name_of(make, X), f"{k:,}", *cells)


def growth():
    header(
        "Ten times the clusters or the rows",
        "Fit",
        "From",
        "To",
        "Times",
        "Growth",
        "Peak memory",
    )
    narrow, wide = mixture(300_000, 8, 20), patches()
    for estimator, X, *sizes in (
        (
            LloydKMeans,
            wide,
            (50_000, 10),
            (50_000, 100),
            (50_000, 1000),
            (50_000, 10_000),
        ),
        (LloydKMeans, wide, (10_000, 500), (100_000, 500)),
        (LloydKMeans, narrow, (3000, 200), (30_000, 200), (300_000, 200)),
        (KernelKMeans, narrow, (5000, 5), (5000, 50), (5000, 500)),
        (KernelKMeans, narrow, (30_000, 10), (30_000, 100), (300_000, 100)),
    ):
        last = None
        for n_rows, k in sizes:
            fit = partial(estimator(k, random_state=0).fit, X[:n_rows])
            seconds, peak = warm_time(fit)[0], peak_memory(fit)
            shape = f"{n_rows:,} x {X.shape[1]}, k = {k:,}"
            if last:
                times = f"{duration(last[1])}, {duration(seconds)}"
                ratio = f"{seconds / last[1]:.1f}x"
                row(estimator.__name__, last[0], shape, times, ratio, mebibytes(peak))
            last = shape, seconds


if __name__ == "__main__":
    run(default, codebook, growth)
