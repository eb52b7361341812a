"""Size limits against k-means-constrained, and what limits and trimming cost."""

import numpy as np
import pandas as pd
from common import (
    DATA,
    duration,
    geometric_mean,
    header,
    load,
    mebibytes,
    mixture,
    peak_memory,
    race,
    row,
    run,
    timed,
)
from joblib import parallel_config
from sklearn.preprocessing import scale

from skcluster import KernelKMeans, LloydKMeans

#: Each kind of limit, as multiples of the mean size.
LIMITS = {"equal": (1, 1), "band": (0.8, 1.2), "floor": (0.75, None)}
#: In the README of zhu-he/regularized-k-means, for ten clusters of equal size.
PUBLISHED_MNIST = 1.5356e11


def customers():
    """Return each CDNOW customer's number of purchases, discs and dollars."""
    purchases = pd.read_csv(DATA / "tabular/cdnow.csv.gz")
    by_customer = purchases.groupby(purchases.columns[0])
    return np.column_stack(
        [by_customer.size(), by_customer.sum(numeric_only=True).iloc[:, -2:]]
    )


def unit_rows(name, n_rows):
    X = load(f"embeddings/{name}")[0]
    X = np.random.default_rng(0).permutation(X)[:n_rows]
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def cases():
    yield "s1", scale(load("shapes/sipu/s1")[0]), 15, "equal"
    yield "a3", scale(load("shapes/sipu/a3")[0]), 40, "band"
    yield "pendigits", scale(load("real/pendigits")[0]), 10, "equal"
    yield "stackoverflow", unit_rows("stackoverflow", 8000), 20, "floor"
    yield "banking77", unit_rows("banking77", 5000), 77, "equal"
    yield "mixture", mixture(5000, 16, 100), 100, "band"
    yield "customers", scale(customers().astype(float)), 10, "floor"
    yield "letter", scale(load("real/letter")[0]), 26, "floor"
    yield "mixture", mixture(50_000, 2, 10), 10, "band"


def sizes_for(kind, n_rows, k):
    lower, upper = LIMITS[kind]
    return int(lower * n_rows / k), upper and int(np.ceil(upper * n_rows / k))


def objective(X, labels):
    """Return the inertia of `labels` about their own means."""
    X = X.astype(np.float64)
    return sum(
        X[labels == c].var(axis=0).sum() * (labels == c).sum() for c in set(labels)
    )


def peer():
    from k_means_constrained import KMeansConstrained

    columns = "Data", "Shape", "k", "Limits", "Ours", "Peer", "Speed-up", "Inertia"
    header("Against k-means-constrained", *columns)
    ratios = []
    for name, X, k, kind in cases():
        lower, upper = sizes_for(kind, len(X), k)
        ours = LloydKMeans(
            k, min_cluster_size=lower, max_cluster_size=upper, random_state=0
        )
        theirs = KMeansConstrained(k, lower, upper, n_init=3, n_jobs=-1, random_state=0)
        if not ratios:  # start its worker processes
            theirs.set_params(max_iter=1).fit(X).set_params(max_iter=300)
        seconds = race({"ours": lambda X=X, ours=ours: ours.fit(X)}, repeats=3)[0][
            "ours"
        ]
        with parallel_config(max_nbytes=None):  # it fails on joblib's read-only maps
            peer_seconds = timed(lambda X=X, theirs=theirs: theirs.fit(X))[0]
        excess = objective(X, ours.labels_) / objective(X, theirs.labels_) - 1
        ratios.append(peer_seconds / seconds)
        times = duration(seconds), duration(peer_seconds), f"{ratios[-1]:.0f}x"
        row(name, f"{len(X):,} x {X.shape[1]}", k, kind, *times, f"{excess:+.2%}")
    row("Geometric mean", *[""] * 5, f"{geometric_mean(ratios):.0f}x", "")


def mnist():
    header(
        "MNIST in ten equal clusters", "Seed", "Time", "Inertia", "Against published"
    )
    X = load("real/mnist", np.float32)[0][:60_000]
    LloydKMeans(10, max_cluster_size=0.1).fit(X[:2000])
    for seed in range(3):
        model = LloydKMeans(10, max_cluster_size=0.1, random_state=seed)
        seconds, inertia = timed(lambda model=model: model.fit(X).inertia_)
        row(
            seed,
            duration(seconds),
            f"{inertia:.5g}",
            f"{inertia / PUBLISHED_MNIST - 1:+.3%}",
        )


def against_free(X, estimator, k, repeats, **rules):
    """Return the cells that compare a fit under `rules` with the free fit."""
    free, ruled = estimator(k, random_state=0), estimator(k, random_state=0, **rules)
    calls = {"free": lambda: free.fit(X), "ruled": lambda: ruled.fit(X)}
    seconds = race(calls, repeats)[0]
    ratio = seconds["ruled"] / seconds["free"]
    return duration(seconds["free"]), duration(seconds["ruled"]), f"{ratio:.1f}x"


def million():
    columns = "Free fit", "Equal sizes", "Ratio", "Peak memory", "An n x k array"
    header("1,000,000 x 16 in 100 clusters", *columns)
    X, equal = mixture(1_000_000, 16, 100), {"max_cluster_size": 0.01}
    cells = against_free(X, LloydKMeans, 100, 1, **equal)
    peak = peak_memory(lambda: LloydKMeans(100, random_state=0, **equal).fit(X))
    row(*cells, mebibytes(peak), mebibytes(8 * 100 * len(X)))


def trim():
    header("trim=0.05", "Data", "Shape", "Model", "k", "Free fit", "Trimmed", "Ratio")
    letter = scale(load("real/letter")[0])
    for name, X, estimator, k in [
        ("s1", load("shapes/sipu/s1")[0], LloydKMeans, 15),
        ("letter", letter, LloydKMeans, 26),
        ("mnist", load("real/mnist", np.float32)[0], LloydKMeans, 10),
        ("mixture", mixture(1_000_000, 16, 20), LloydKMeans, 20),
        ("letter", letter[:5000], KernelKMeans, 26),
        ("mixture", mixture(100_000, 16, 10), KernelKMeans, 10),
    ]:
        cells = against_free(X, estimator, k, 3, trim=0.05)
        row(name, f"{len(X):,} x {X.shape[1]}", f"`{estimator.__name__}`", k, *cells)


if __name__ == "__main__":
    run(peer, mnist, million, trim)
