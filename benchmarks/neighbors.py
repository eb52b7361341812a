"""The neighbour kernel on embeddings, images and tables, against UMAP and KMeans.

`speed` and `growth` are timed. `quality` and `new_rows` need no quiet machine.
"""

import warnings
from functools import partial

import numpy as np
from common import (
    DATA,
    duration,
    header,
    load,
    mebibytes,
    mixture,
    peak_memory,
    row,
    run,
    timed,
)
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import normalize, scale

from skcluster import KernelKMeans, LloydKMeans

#: These, and the sibling of pendigits among the tables, took part in the tuning.
TUNED = (
    *("mnist", "pendigits", "banking77", "snippets", "breast_tissue", "coil20"),
    *("dermatology", "ecoli", "har", "statlog", "pen_based"),
)


def labelled_sets():
    """Yield the name, rows and classes of each set with five classes or more."""
    for name in "mnist", "usps", "pendigits", "letter":
        yield f"real/{name}", *load(f"real/{name}", np.float32)
    for folder, prepare in ("embeddings", normalize), ("tables", scale):
        for path in sorted((DATA / folder).glob("*.npz")):
            X, y = load(f"{folder}/{path.stem}")
            if y.max() >= 4:
                yield f"{folder}/{path.stem}", prepare(X).astype(np.float32), y


def ours(X, k):
    return KernelKMeans(k, kernel="nearest_neighbors", random_state=0).fit(X)


def layout(X):
    """Return UMAP's layout. It has no seed, which would hold it to one core."""
    from umap import UMAP

    with warnings.catch_warnings(action="ignore"):
        return UMAP(n_components=5, min_dist=0).fit_transform(X)


def peer(points, k):
    return KMeans(k, n_init=10, random_state=0).fit(points)


def lloyd(X, k):
    return LloydKMeans(k, random_state=0).fit(X)


def agreement(fit, X, y):
    return adjusted_rand_score(y, fit(X, int(y.max()) + 1).labels_)


def figures(values):
    return (f"{value:.3f}" for value in values)


def quality():
    columns = "nearest_neighbors", "UMAP + KMeans", "LloydKMeans"
    header("ARI with k given", "Data", "Rows", "k", "Tuned on", *columns)
    groups = {"all": [], "embeddings": [], "those not tuned on": []}
    for name, X, y in labelled_sets():
        contestants = (ours, X), (peer, layout(X)), (lloyd, X)
        scores = [agreement(fit, rows, y) for fit, rows in contestants]
        is_tuned = name.split("/")[1].startswith(TUNED)
        memberships = True, name.startswith("embeddings"), not is_tuned
        for group, is_member in zip(groups.values(), memberships, strict=True):
            group += [scores] * is_member
        tuned = "yes" if is_tuned else "no"
        row(name[:28], f"{len(y):,}", y.max() + 1, tuned, *figures(scores))
    for title, group in groups.items():
        row(f"**Mean of {title}**", "", "", "", *figures(np.mean(group, axis=0)))


def fold_scores(X, y, trained, new):
    model = ours(X[trained], int(y.max()) + 1)
    pairs = (y[trained], model.labels_), (y[new], model.predict(X[new]))
    return [adjusted_rand_score(*pair) for pair in pairs]


def new_rows():
    header("Mean ARI over five folds", "Data", "Training rows", "Held-out fifth")
    scores, splitter = [], KFold(5, shuffle=True, random_state=0)
    for name, X, y in labelled_sets():
        folds = [fold_scores(X, y, *fold) for fold in splitter.split(X)]
        scores.append(np.mean(folds, axis=0))
        row(name[:28], *figures(scores[-1]))
    row("**Mean**", *figures(np.mean(scores, axis=0)))


def speed():
    X, y = load("real/mnist", np.float32)
    header("All of mnist", "Method", "Time", "ARI", "Time over ours")
    fits = {
        "nearest_neighbors": lambda X: ours(X, 10),
        "UMAP + KMeans": lambda X: peer(layout(X), 10),
    }
    for fit in fits.values():
        fit(X[:12_000])  # enough rows for both to compile their approximate searches
    results = [timed(partial(fit, X)) for fit in fits.values()]
    for name, (seconds, model) in zip(fits, results, strict=True):
        score = adjusted_rand_score(y, model.labels_)
        row(name, duration(seconds), f"{score:.3f}", f"{seconds / results[0][0]:.1f}x")


def growth(sizes=(100_000, 1_000_000)):
    columns = "Rows", "Time", "Growth", "Peak memory", "Growth"
    header("A mixture in 64 features, k = 10", *columns)
    X, costs = mixture(sizes[-1], 64, 10, np.float32), []
    ours(X[:12_000], 10)
    for size in sizes:
        fit = partial(ours, X[:size], 10)
        memory, seconds = peak_memory(fit), timed(fit)[0]
        costs.append((seconds, memory))
        slower, larger = (f"{ratio:.1f}x" for ratio in np.divide(costs[-1], costs[0]))
        row(f"{size:,}", duration(seconds), slower, mebibytes(memory), larger)


if __name__ == "__main__":
    run(quality, new_rows, speed, growth)
