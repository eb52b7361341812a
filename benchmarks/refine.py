"""The default fit, against KMeans with one and ten starts and the bkmeans package."""

import numpy as np
from bkmeans import BKMeans
from common import (
    DATA,
    duration,
    geometric_mean,
    header,
    inertia,
    load,
    mixture,
    photo,
    row,
    run,
    timed,
)
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_classification
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from skcluster import LloydKMeans

N_SEEDS = 3
#: The best inertia for skin at k = 25 in R-Mussabayev/bigmeans.
SKIN_PUBLISHED = 1.0228e8
INPUTS = [
    ("a3", 50, lambda: load("shapes/sipu/a3")[0]),
    ("birch1", 100, lambda: load("shapes/sipu/birch1")[0]),
    ("unbalance", 8, lambda: load("shapes/sipu/unbalance")[0]),
    ("letter", 26, lambda: load("real/letter")[0]),
    ("skin", 25, lambda: load("real/skin")[0]),
    ("mnist", 10, lambda: load("real/mnist", np.float32)[0]),
    ("photo", 32, photo),
    ("mixture", 15, lambda: mixture(20_000, 4, 15, seed=1)),
    ("mixture", 40, lambda: mixture(100_000, 32, 40, seed=2)),
]
MODELS = {
    "skcluster": LloydKMeans,
    "KMeans": KMeans,
    "KMeans x10": lambda k, **seed: KMeans(k, n_init=10, **seed),
    "bkmeans": lambda k, **seed: BKMeans(n_clusters=k, **seed),
}


def measure(X, k, models, seeds):
    """Return each model's mean seconds and mean inertia; seeds are interleaved."""
    results = {name: [] for name in models}
    for make in models.values():
        make(k, random_state=0).fit(X[:: 1 + len(X) // 2000])
    for seed in seeds:
        for name, make in models.items():
            model = make(k, random_state=seed)
            seconds = timed(lambda model=model: model.fit(X))[0]
            results[name].append((seconds, inertia(X, model.cluster_centers_)))
    return {name: np.mean(pairs, axis=0) for name, pairs in results.items()}


def articles():
    X = TfidfTransformer().fit_transform(sparse.load_npz(DATA / "text/bbc_X.npz"))
    y = np.load(DATA / "text/bbc_labels.npz")["y"]
    header("BBC articles, k = 5, ten seeds", "Model", "Worst ARI", "Best ARI")
    for name, model in (
        ("skcluster", LloydKMeans(5, metric="cosine")),
        ("KMeans", KMeans(5)),
    ):
        labels = [
            model.set_params(random_state=seed).fit_predict(X) for seed in range(10)
        ]
        scores = [adjusted_rand_score(y, each) for each in labels]
        row(name, f"{min(scores):.2f}", f"{max(scores):.2f}")


def default():
    header(
        "The default fit",
        "Data",
        "k",
        *MODELS,
        "Inertia over best search",
        "over KMeans",
    )
    over_search, over_single = [], []
    for name, k, make in INPUTS:
        X = make()
        ours, single, *searches = measure(X, k, MODELS, range(N_SEEDS)).values()
        fastest, lowest = np.min(searches, axis=0)
        over_search.append(fastest / ours[0])
        over_single.append(single[0] / ours[0])
        row(
            f"{name} {X.shape[0]:,} x {X.shape[1]}",
            k,
            *(duration(result[0]) for result in (ours, single, *searches)),
            f"{ours[1] / lowest - 1:+.2%}",
            f"{ours[1] / single[1] - 1:+.2%}",
        )
        if name == "skin":
            over_published = ours[1] / SKIN_PUBLISHED - 1
    print(
        f"\nGeometric mean: {geometric_mean(over_search):.1f}x over the faster "
        f"search, {geometric_mean(over_single):.2f}x over KMeans. "
        f"skin is {over_published:+.2%} from the published inertia."
    )


def unseen_inputs():
    """Yield the family, rows and k of inputs that no constant was tuned on."""
    for folder, step in ("tables", slice(1, None, 2)), ("shapes/uci", slice(None)):
        for path in sorted((DATA / folder).glob("*.npz"))[step]:
            X, y = load(f"{folder}/{path.stem}")
            for k in sorted({len(set(y)), 12}):
                yield folder, scale(X), k
    for seed, (n_rows, n_features, k) in enumerate(
        [(500, 3, 6), (4000, 6, 18), (8000, 20, 35), (6000, 4, 80), (25_000, 10, 9)]
    ):
        spreads = np.random.default_rng(seed).uniform(1, 5, k)
        X = make_blobs(
            n_rows, n_features, centers=k, cluster_std=spreads, random_state=seed
        )[0]
        yield "make_blobs", X, k
        X = make_classification(
            n_rows, n_features + 2, n_informative=n_features, random_state=seed
        )[0]
        yield "make_classification", X, k


def unseen():
    excesses = {}
    for family, X, k in unseen_inputs():
        ours, *searches = (
            np.mean(
                [
                    MODELS[name](k, random_state=seed).fit(X).inertia_
                    for seed in range(3)
                ]
            )
            for name in ("skcluster", "KMeans x10", "bkmeans")
        )
        excesses.setdefault(family, []).append(ours / min(searches) - 1)
    header(
        "Inertia over the better search, on unseen data",
        "Data",
        "Cases",
        "Mean",
        "Worst",
        "Over 0.1%",
    )
    for family, values in excesses.items():
        n_over = sum(value > 1e-3 for value in values)
        row(
            family,
            len(values),
            f"{np.mean(values):+.2%}",
            f"{max(values):+.2%}",
            n_over,
        )


if __name__ == "__main__":
    run(default, articles, unseen)
