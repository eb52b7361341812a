"""Kernel k-means against tslearn, published objectives, and Nystroem with KMeans."""

import warnings

import numpy as np
from common import (
    duration,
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
from sklearn.cluster import KMeans
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import minmax_scale

from skcluster import KernelKMeans

#: From the result files of gvardakas/global-kernel-k-means-pp.
PENDIGITS_GAMMA = 0.5238901720
PENDIGITS_PUBLISHED = {10: 3761.38, 26: 2483.01, 50: 1892.13}
N_JUDGED = 30_000


def objective(X, labels, gamma):
    """Return the exact RBF objective of `labels`, without the package's help."""
    total = len(X)
    for cluster in np.unique(labels):
        rows = X[labels == cluster].astype(np.float64)
        parts = np.array_split(rows, 1 + len(rows) // 1000)
        total -= sum(rbf_kernel(part, rows, gamma).sum() for part in parts) / len(rows)
    return total


def scaled_gamma(X):
    return 1 / X.var(axis=0, dtype=np.float64).sum()


def tslearn_model(k, kernel="rbf", **params):
    with warnings.catch_warnings(action="ignore"):
        import tslearn.clustering
    warnings.filterwarnings("ignore", module="tslearn")
    return tslearn.clustering.KernelKMeans(
        k, kernel=kernel, kernel_params=params, random_state=0
    )


def nystroem_model(k, gamma):
    features = Nystroem(gamma=gamma, n_components=300, random_state=0)
    return make_pipeline(features, KMeans(k, random_state=0))


def exact():
    header(
        "Exact RBF fit",
        "Data",
        "k",
        "skcluster",
        "tslearn",
        "Speed-up",
        "Objective / tslearn's",
    )
    for name, k, X in (
        ("mixture", 8, mixture(5000, 10, 8)),
        ("usps", 10, load("real/usps")[0]),
        ("pendigits", 10, load("real/pendigits")[0]),
    ):
        gamma = scaled_gamma(X)
        models = {
            "ours": KernelKMeans(k, random_state=0),
            "peer": tslearn_model(k, gamma=gamma),
        }
        times, labels = race(
            {n: lambda m=m, X=X: m.fit(X).labels_ for n, m in models.items()}, 1
        )
        ours, theirs = (objective(X, each, gamma) for each in labels.values())
        row(
            f"{name} {X.shape[0]:,} x {X.shape[1]}",
            k,
            *map(duration, times.values()),
            f"{times['peer'] / times['ours']:.0f}x",
            f"{ours / theirs:.4f}",
        )


def published():
    X, gamma = minmax_scale(load("real/pendigits")[0]), PENDIGITS_GAMMA
    header(
        "pendigits, median of five seeds",
        "k",
        "Time",
        "Objective",
        "Published",
        "Difference",
    )
    KernelKMeans().fit(X[:3000])
    for k, best in PENDIGITS_PUBLISHED.items():
        results = []
        for seed in range(5):
            model = KernelKMeans(k, gamma=gamma, random_state=seed)
            seconds = timed(lambda model=model: model.fit(X))[0]
            results.append((seconds, objective(X, model.labels_, gamma)))
        seconds, found = np.median(results, axis=0)
        row(k, duration(seconds), f"{found:.2f}", best, f"{found / best - 1:+.3%}")
    times, _ = race(
        {
            "fit": lambda: KernelKMeans(10, gamma=gamma, random_state=0).fit(X),
            "matrix": lambda: pairwise_kernels(X, metric="rbf", gamma=gamma).shape,
        }
    )
    fit, matrix = map(duration, times.values())
    print(f"\nAt k = 10 the fit takes {fit}, and one pairwise_kernels call {matrix}.")


def memory():
    X, model = (
        mixture(100_000, 20, 12),
        KernelKMeans(12, algorithm="exact", random_state=0),
    )
    model.fit(X[:3000])
    seconds, peak = timed(lambda: peak_memory(lambda: model.fit(X)))
    print(
        f"\nExact, 100,000 x 20, k = 12: {duration(seconds)}, "
        f"{mebibytes(peak)} above the data."
    )


def large():
    columns = "Time", "Peak memory", f"Objective of {N_JUDGED:,} rows", "NMI"
    header("RBF beyond the exact limit", "Data", "k", "Model", *columns)
    million = mixture(1_000_000, 20, 12)
    for name, k, X, y in (
        ("mixture", 12, million[:100_000], None),
        ("mixture", 12, million, None),
        ("mnist", 10, *load("real/mnist", np.float32)),
    ):
        gamma = scaled_gamma(X)
        models = {
            "skcluster": KernelKMeans(k, random_state=0),
            "Nystroem + KMeans": nystroem_model(k, gamma),
        }
        calls = {n: lambda m=m, X=X: m.fit_predict(X) for n, m in models.items()}
        times, labels = race(calls, repeats=1)
        judged = np.random.default_rng(0).choice(len(X), N_JUDGED, replace=False)
        for model, call in calls.items():
            row(
                f"{name} {X.shape[0]:,} x {X.shape[1]}",
                k,
                model,
                duration(times[model]),
                mebibytes(peak_memory(call)),
                f"{objective(X[judged], labels[model][judged], gamma):.1f}",
                ""
                if y is None
                else f"{normalized_mutual_info_score(y, labels[model]):.3f}",
            )


if __name__ == "__main__":
    run(exact, published, memory, large)
