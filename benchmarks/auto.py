"""A fit that chooses its own k, against a loop over KMeans, HDBSCAN and evoc."""

import numpy as np
from common import duration, header, load, race, row, run, timed
from evoc import EVoC
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score
from sklearn.preprocessing import normalize

from skcluster import LloydKMeans

#: HDBSCAN is quadratic in many features, so all contestants see this many rows at most.
TEXT_ROWS = 6000


def candidates():
    ks = range(2, 31)
    header(
        "k from 2 to 30", "Blobs", "skcluster", "KMeans loop", "Speed-up", "k", "Its k"
    )
    for n_blobs in 7, 19:
        X, _ = make_blobs(30_000, 16, centers=n_blobs, cluster_std=3, random_state=5)

        def loop(X=X):
            fits = (KMeans(k, n_init=10, random_state=0).fit(X) for k in ks)
            return max(fits, key=lambda fit: calinski_harabasz_score(X, fit.labels_))

        model = LloydKMeans(ks, random_state=0).fit(X)
        ours, (theirs, peer) = timed(lambda m=model, X=X: m.fit(X))[0], timed(loop)
        times = duration(ours), duration(theirs), f"{theirs / ours:.0f}x"
        row(n_blobs, *times, model.n_clusters_, peer.n_clusters)


def blobs():
    header('"auto" on 20,000 rows', "Blobs", "Features", "k", "Tried", "ARI", "Time")
    for seed, n_blobs in enumerate([1, 2, 5, 12, 30, 77, 150, 300]):
        n_features = (8, 32)[seed % 2]
        X, y = make_blobs(20_000, n_features, centers=n_blobs, random_state=100 + seed)
        model = LloydKMeans("auto", random_state=0)
        seconds = race({"ours": lambda m=model, X=X: m.fit(X)}, 1)[0]["ours"]
        ari = f"{adjusted_rand_score(y, model.labels_):.3f}"
        found = model.n_clusters_, len(model.scores_), ari, duration(seconds)
        row(n_blobs, n_features, *found)


def embeddings():
    models = {
        "skcluster": LloydKMeans("auto", metric="cosine", random_state=0),
        "HDBSCAN": HDBSCAN(min_cluster_size=15, copy=False),
        "evoc": EVoC(random_state=0),
    }
    header(
        '"auto" on embeddings', "Data", "Classes", "Model", "k", "Noise", "ARI", "Time"
    )
    for index, name in enumerate(["snippets", "stackoverflow", "banking77"]):
        X, y = load(f"embeddings/{name}", np.float32)
        rows = np.random.default_rng(1).permutation(len(y))[:TEXT_ROWS]
        X, y = normalize(X[rows]), y[rows]
        for title, model in models.items():
            if not index and title != "HDBSCAN":
                model.fit(X)  # compiles
            seconds, labels = timed(lambda m=model, X=X: m.fit_predict(X))
            # Each noise row counts, as a cluster of its own.
            apart = np.where(labels < 0, -1 - np.arange(len(y)), labels)
            found = labels.max() + 1, f"{(labels < 0).mean():.0%}"
            ari = f"{adjusted_rand_score(y, apart):.2f}"
            row(name, y.max() + 1, title, *found, ari, duration(seconds))


if __name__ == "__main__":
    run(candidates, blobs, embeddings)
