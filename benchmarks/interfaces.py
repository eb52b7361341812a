"""Every entry point beside its nearest peer, small and large; start-up; and growth."""

import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial

import numpy as np
import pandas as pd
from common import (
    duration,
    geometric_mean,
    header,
    mebibytes,
    mixture,
    peak_memory,
    race,
    row,
    run,
)
from kernel import nystroem_model, scaled_gamma, tslearn_model
from scipy import sparse
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import euclidean_distances, silhouette_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler, normalize

from skcluster import KernelKMeans, LloydKMeans, metrics

SEED = 11  # no other benchmark uses it
rows = partial(mixture, seed=SEED)


def text(n_rows, n_topics=20, n_words=20_000, length=120):
    """Return TF-IDF rows: a third of each one's words follow its topic's Zipf law."""
    rng = np.random.default_rng(SEED)
    zipf = 1 / np.arange(10, n_words + 10)
    ranks = rng.choice(n_words, (n_rows, length), p=zipf / zipf.sum())
    topics = np.array([rng.permutation(n_words) for _ in range(n_topics)])
    ranks[:, ::3] = topics[rng.integers(n_topics, size=(n_rows, 1)), ranks[:, ::3]]
    starts = np.arange(n_rows + 1) * length
    counts = sparse.csr_matrix(
        (np.ones(ranks.size), ranks.ravel(), starts), (n_rows, n_words)
    )
    counts.sum_duplicates()
    return TfidfTransformer().fit_transform(counts)


def calling(method, X, *models, **arguments):
    return [partial(getattr(model, method), X, **arguments) for model in models]


def default_fit(n_rows):
    models = LloydKMeans(5, random_state=0), KMeans(5, n_init=10, random_state=0)
    return calling("fit", rows(n_rows, 6, 5), *models)


def grid_search(n_rows):
    searches = [
        GridSearchCV(
            Pipeline([("scale", StandardScaler()), ("model", model)]),
            {"model__n_clusters": range(2, 9)},
        )
        for model in (LloydKMeans(random_state=0), KMeans(n_init=10, random_state=0))
    ]
    return calling("fit", rows(n_rows, 6, 5), *searches)


def applying(method, n_rows):
    X = rows(300_000, 24, 30)
    models = [
        model(30, random_state=0).fit(X[:5000]) for model in (LloydKMeans, KMeans)
    ]
    return calling(method, X[:n_rows], *models)


def same_start(start, **params):
    shared = {"init": start, "n_init": 1, "tol": 0, "max_iter": 30}
    return LloydKMeans(len(start), **shared, **params), KMeans(len(start), **shared)


def weighted_frame(n_rows):
    X, weights = rows(n_rows, 12, 15), np.random.default_rng(SEED).uniform(1, 5, n_rows)
    frame = pd.DataFrame(X, columns=list("abcdefghijkl"))
    return calling("fit", frame, *same_start(X[:15]), sample_weight=weights)


def sparse_text(n_rows):
    X = text(n_rows)
    start = np.vstack([X[first::20].mean(axis=0) for first in range(20)])
    return calling("fit", X, *same_start(np.asarray(start)))


def embeddings(n_rows):
    X = normalize(rows(n_rows, 384, 50, np.float32))
    return calling("fit", X, *same_start(X[:50], metric="cosine"))


def seeding(n_rows):
    shared = {"init": "k-means++", "max_iter": 1, "random_state": 0}
    models = LloydKMeans(64, refine=False, **shared), KMeans(64, **shared)
    return calling("fit", rows(n_rows, 384, 64, np.float32), *models)


def neighbors(n_rows):
    models = (
        KernelKMeans(6, kernel="nearest_neighbors", random_state=0),
        SpectralClustering(6, affinity="nearest_neighbors", random_state=0),
    )
    return calling("fit", rows(n_rows, 3, 6), *models)


def exact_predict(n_rows):
    X = rows(2000 + n_rows, 10, 6)
    models = KernelKMeans(6, random_state=0), tslearn_model(6, gamma=scaled_gamma(X))
    return calling("predict", X[2000:], *(model.fit(X[:2000]) for model in models))


def lowrank_models(k, gamma):
    ours = KernelKMeans(k, gamma=gamma, algorithm="lowrank", random_state=0)
    return ours, nystroem_model(k, gamma)


def lowrank_predict(n_rows):
    X = rows(200_000, 10, 6)
    models = lowrank_models(6, scaled_gamma(X))
    return calling("predict", X[:n_rows], *(model.fit(X[:30_000]) for model in models))


def lowrank_fit(n_rows):
    X = rows(n_rows, 10, 6)
    return calling("fit", X, *lowrank_models(6, scaled_gamma(X)))


def sparse_kernel(n_rows):
    X = text(n_rows, 6, n_words=2000)
    ours, peer = KernelKMeans(6, gamma=1, random_state=0), tslearn_model(6, gamma=1)
    return partial(ours.fit, X), partial(
        peer.fit, X.toarray()
    )  # tslearn needs it dense


def gaussian(x, y):
    return np.exp(-0.1 * ((x - y) ** 2).sum())


def callable_kernel(n_rows):
    models = (
        KernelKMeans(6, kernel=gaussian, random_state=0),
        tslearn_model(6, gaussian),
    )
    return calling("fit", rows(n_rows, 10, 6), *models)


def precomputed(n_rows):
    ours = KernelKMeans(6, kernel="precomputed", random_state=0)
    return calling(
        "fit", rbf_kernel(rows(n_rows, 10, 6)), ours, tslearn_model(6, "precomputed")
    )


def judging(metric, n_rows):
    X = rows(n_rows, 10, 6)
    labels = KMeans(6, random_state=0).fit_predict(X)
    return partial(metric, X, labels), partial(silhouette_score, X, labels)


def distances(metric, n_rows):
    X = rows(n_rows, 10, 6)
    return (lambda: metric(X).shape), (lambda: euclidean_distances(X).shape)


TEN = "KMeans(n_init=10)"
WORK = [
    ("Default fit", TEN, default_fit, 200, 50_000),
    ("Grid search in a Pipeline", TEN, grid_search, 200, 5000),
    ("predict", "KMeans", partial(applying, "predict"), 1, 300_000),
    ("transform", "KMeans", partial(applying, "transform"), 1, 300_000),
    ("Weighted frame, same start", "KMeans", weighted_frame, 2000, 200_000),
    ("Sparse text, same start", "KMeans", sparse_text, 2000, 30_000),
    ("Cosine embeddings, same start", "KMeans", embeddings, 2000, 50_000),
    ("k-means++", "KMeans(max_iter=1)", seeding, 2000, 40_000),
    ("nearest_neighbors", "SpectralClustering", neighbors, 1000, 20_000),
    ("Exact predict", "tslearn", exact_predict, 1, 5000),
    ("Sparse kernel", "tslearn", sparse_kernel, 300, 3000),
    ("Callable kernel", "tslearn", callable_kernel, 100, 600),
    ("Precomputed kernel", "tslearn", precomputed, 300, 3000),
    ("Low-rank fit", "Nystroem + KMeans", lowrank_fit, 5000, 200_000),
    ("Low-rank predict", "Nystroem + KMeans", lowrank_predict, 1, 200_000),
    (
        "Kernel silhouette",
        "silhouette_score",
        partial(judging, partial(metrics.kernel_silhouette_score, kernel="linear")),
        500,
        15_000,
    ),
    (
        "separation_score",
        "silhouette_score",
        partial(judging, metrics.separation_score),
        500,
        15_000,
    ),
    (
        "kernel_distances",
        "euclidean_distances",
        partial(distances, partial(metrics.kernel_distances, kernel="linear")),
        500,
        8000,
    ),
    (
        "normalized_distances",
        "euclidean_distances",
        partial(distances, metrics.normalized_distances),
        500,
        8000,
    ),
]


def table(work=WORK):
    warnings.simplefilter("ignore", ConvergenceWarning)
    header(
        "Every interface",
        "Work",
        "Rows",
        "Peer",
        "skcluster",
        "Peer's time",
        "Speed-up",
    )
    ratios = []
    for name, peer, make, *sizes in work:
        for n_rows in sizes:
            calls = dict(enumerate(make(n_rows)))
            ours, theirs = race(calls, 5 if n_rows == sizes[0] else 3)[0].values()
            row(
                name,
                f"{n_rows:,}",
                peer,
                duration(ours),
                duration(theirs),
                f"{theirs / ours:.1f}x",
            )
            if peer.startswith(("KMeans", "Spectral")):
                ratios.append(theirs / ours)
    print(f"\nOver KMeans and SpectralClustering: {geometric_mean(ratios):.1f}x.")


def startup():
    def process(module, name, is_first):
        code = (
            f"import numpy, {module}; {module}.{name}().fit(numpy.random.rand(200, 4))"
        )
        with tempfile.TemporaryDirectory() as empty:
            cache = {"NUMBA_CACHE_DIR": empty} if is_first else {}
            subprocess.run(
                [sys.executable, "-c", code], env=os.environ | cache, check=True
            )

    calls = {"KMeans": partial(process, "sklearn.cluster", "KMeans", False)}
    for name in "LloydKMeans", "KernelKMeans":
        calls[name] = partial(process, "skcluster", name, False)
        calls[f"{name}, first ever"] = partial(process, "skcluster", name, True)
    times = race(calls, 3)[0]
    header(
        "A process that imports and fits 200 rows", "Estimator", "Time", "Over KMeans"
    )
    for name, seconds in times.items():
        row(name, duration(seconds), f"{seconds / times['KMeans']:.2f}x")


def growth():
    warnings.simplefilter("ignore", ConvergenceWarning)
    X, loop = rows(1_000_000, 20, 12), {"max_iter": 20, "tol": 0}
    flat = rows(200_000, 3, 6)
    header(
        "Ten times the rows", "Fit", "Rows", "Time", "Growth", "Peak memory", "Growth"
    )
    for name, model, data in (
        ("LloydKMeans, 20 iterations", LloydKMeans(12, init=X[:12], **loop), X),
        (
            "Cosine, 20 iterations",
            LloydKMeans(12, metric="cosine", init=X[:12], **loop),
            X,
        ),
        ("LloydKMeans, default", LloydKMeans(12, random_state=0), X),
        ("KernelKMeans, default", KernelKMeans(12, random_state=0), X),
        (
            "nearest_neighbors",
            KernelKMeans(6, kernel="nearest_neighbors", random_state=0),
            flat,
        ),
    ):
        calls = {n: partial(model.fit, data[:n]) for n in (len(data) // 10, len(data))}
        (small, large), peaks = (
            race(calls, 3)[0].values(),
            [peak_memory(call) for call in calls.values()],
        )
        row(
            name,
            f"{len(data):,}",
            duration(large),
            f"{large / small:.1f}x",
            mebibytes(peaks[1]),
            f"{peaks[1] / peaks[0]:.1f}x",
        )


if __name__ == "__main__":
    run(table, startup, growth)
