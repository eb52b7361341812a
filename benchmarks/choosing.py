"""Choosing k and the kernel without labels: the ARI of each criterion's choice."""

import warnings

import numpy as np
import pandas as pd
from common import DATA, header, load, row, run
from joblib import Parallel, delayed
from scipy import sparse
from shape_sets import HALVES, generated, labelled_sets, mixture
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score
from sklearn.metrics import silhouette_score as silhouette
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler, normalize, scale

from skcluster import KernelKMeans, LloydKMeans
from skcluster.metrics import make_cluster_scorer
from skcluster.model_selection import NoSplit

#: Tables by the start of their names. Those of one subject are in the same half.
TABLES = {
    "tuning": "ecoli har htru2 optical pen_ pumpkin rice seeds weather wireless zoo",
    "held-out": "breast coil20 derma echo iris mammo sms statlog student wine",
}
N_MIXTURES = 25
TEXT_ROWS = 6000
TEXT_KS = np.geomspace(2, 320, 16).round().astype(int)
#: Above this many features a mixture's covariances are diagonal only.
FULL_COVARIANCES = 40
PEERS = "Silhouette", "Calinski-Harabasz", "Mixture's BIC"


def agreement(y, labels):
    return adjusted_rand_score(y[y >= 0], labels[y >= 0])


def each(sets, measure):
    """Return `measure(X, y)` for each of the sets."""

    def quietly(X, y):
        with warnings.catch_warnings(action="ignore"):
            return measure(X, y)

    return np.array(Parallel(-1)(delayed(quietly)(X, y) for _, X, y in sets))


def best_k(model, X, ks, cv=5):
    search = GridSearchCV(model, {"n_clusters": ks}, cv=cv, refit=False)
    return search.fit(X).best_params_["n_clusters"]


def by_indices(X, fits):
    """Return the fits that the silhouette and Calinski-Harabasz prefer."""
    X = X.toarray() if sparse.issparse(X) else X
    return [
        max(fits, key=lambda fit, index=index: index(X, fit.labels_))
        for index in (silhouette, calinski_harabasz_score)
    ]


def by_bic(X, ks, n_init=3):
    """Return the Gaussian mixture with the lowest BIC."""
    kinds = ["diag", "full"] if X.shape[1] <= FULL_COVARIANCES else ["diag"]
    mixtures = (
        GaussianMixture(k, covariance_type=kind, n_init=n_init, random_state=0).fit(X)
        for k in ks
        for kind in kinds
    )
    return min(mixtures, key=lambda fit: fit.bic(X))


def choices(model, X, y, ks, n_init):
    """Return the k and the ARI of each criterion's choice, and of the best fit."""
    fits = {k: model(k).fit(X) for k in ks}
    chosen = [
        max(fits.values(), key=lambda fit: fit.score(X)),
        fits[best_k(model(2), X, ks)],
        *by_indices(X, fits.values()),
        max(fits.values(), key=lambda fit: agreement(y, fit.labels_)),
    ]
    results = [(fit.n_clusters, agreement(y, fit.labels_)) for fit in chosen]
    if sparse.issparse(X):  # a mixture needs dense rows
        results.insert(-1, (np.nan, np.nan))
    else:
        fit = by_bic(X.astype(np.float64), ks, n_init)
        results.insert(-1, (fit.n_components, agreement(y, fit.predict(X))))
    return results


def table_sets(half):
    for path in sorted(DATA.glob("tables/*.npz")):
        if path.stem.startswith(tuple(TABLES[half].split())):
            X, y = load(f"tables/{path.stem}")
            yield path.stem, scale(X), y


def tables():
    def measure(X, y):
        ks = range(2, np.clip(2 * (y.max() + 1), 13, 40) + 1)
        return choices(lambda k: LloydKMeans(k, random_state=0), X, y, ks, n_init=3)

    columns = "score, NoSplit", "score, five folds", *PEERS, "Best k"
    header("Mean ARI of the chosen k on tables", "Half", "Sets", *columns)
    found = {half: each(table_sets(half), measure)[:, :, 1] for half in HALVES}
    for half, values in (found | {"all": np.vstack([*found.values()])}).items():
        row(half, len(values), *(f"{value:.3f}" for value in values.mean(axis=0)))


def text_sets():
    def some(y):
        return np.random.default_rng(0).permutation(len(y))[:TEXT_ROWS]

    for name in "banking77", "stackoverflow", "snippets":
        X, y = load(f"embeddings/{name}", np.float32)
        yield f"{name}, embeddings", normalize(X[some(y)]), y[some(y)]
    with np.load(DATA / "embeddings/banking77.npz") as file:
        texts, y = file["text"][some(file["y"])], file["y"][some(file["y"])]
    X = TfidfVectorizer(sublinear_tf=True, min_df=2).fit_transform(texts)
    yield "banking77, TF-IDF", X, y
    X = normalize(TruncatedSVD(100, random_state=0).fit_transform(X))
    yield "banking77, TF-IDF and SVD", X, y
    counts = sparse.load_npz(DATA / "text/bbc_X.npz")
    with np.load(DATA / "text/bbc_labels.npz") as file:
        X, y = TfidfTransformer(sublinear_tf=True).fit_transform(counts), file["y"]
    yield "BBC, TF-IDF", X, y


def text():
    def model(k):
        return LloydKMeans(k, metric="cosine", random_state=0)

    def measure(X, y):
        return choices(model, X, y, TEXT_KS[len(y) >= 18 * TEXT_KS].tolist(), n_init=1)

    columns = "score, NoSplit", "score, five folds", *PEERS, "Best k"
    header("ARI (and k) of the choice on text", "Data", "Classes", *columns)
    sets = list(text_sets())
    found = each(sets, measure)
    for (name, _, y), results in zip(sets, found, strict=True):
        cells = ("" if np.isnan(k) else f"{ari:.2f} ({k:.0f})" for k, ari in results)
        row(name, y.max() + 1, *cells)
    row(
        "Mean of the embeddings",
        "",
        *(f"{a:.2f}" for a in found[:3, :, 1].mean(axis=0)),
    )


def mixtures():
    ks = range(2, 13)

    def ours(X, y):
        models = LloydKMeans(random_state=0), KernelKMeans(random_state=0)
        return [best_k(model, X, ks) == y.max() + 1 for model in models]

    def theirs(X, y):
        fits = [KMeans(k, n_init=10, random_state=0).fit(X) for k in ks]
        found = [fit.n_clusters for fit in by_indices(X, fits)]
        return np.array([*found, by_bic(X, ks).n_components]) == y.max() + 1

    columns = "LloydKMeans", "sorted", "KernelKMeans", "sorted", *PEERS
    header(f"The true k, of {N_MIXTURES} mixtures", "Half", *columns)
    for half in HALVES:
        sets = list(generated(mixture, half, N_MIXTURES))
        by_cluster = [(name, X[np.argsort(y)], np.sort(y)) for name, X, y in sets]
        found = np.stack([each(sets, ours), each(by_cluster, ours)], axis=2)
        shares = np.r_[found.mean(axis=0).ravel(), each(sets, theirs).mean(axis=0)]
        row(half, *(f"{share:.0%}" for share in shares))


def joint():
    scoring = {
        "score": lambda model, X, y: model.score(X),
        "silhouette": make_cluster_scorer(silhouette, worst=-1),
        "truth": lambda model, X, y: agreement(y, model.labels_),
    }

    def measure(X, y):
        ks, gammas = range(2, 11), np.array([0.3, 1, 4, 16]) / X.var(axis=0).sum()
        grid = [
            {"n_clusters": ks, "kernel": ["nearest_neighbors"]},
            {"n_clusters": ks, "kernel": ["rbf"], "gamma": gammas},
        ]
        model = KernelKMeans(random_state=0)
        search = GridSearchCV(model, grid, scoring=scoring, cv=NoSplit(), refit=False)
        results = search.fit(X, y).cv_results_
        return [
            results["mean_test_truth"][results[f"mean_test_{name}"].argmax()]
            for name in scoring
        ]

    columns = "Half", "Sets", "score", "Silhouette", "Best in the grid"
    header("Mean ARI of the chosen k, kernel and gamma", *columns)
    for half in HALVES:
        sets = [found for found in labelled_sets(DATA, half) if found[2].max() < 10]
        row(
            half, len(sets), *(f"{ari:.3f}" for ari in each(sets, measure).mean(axis=0))
        )


def penguins():
    X = pd.read_csv(DATA / "tabular/penguins.csv").filter(regex="_mm$|_g$")
    header("The k chosen for the penguins", "Model", "Five folds", "NoSplit")
    for model in LloydKMeans, KernelKMeans, KMeans:
        steps = SimpleImputer(), StandardScaler(), model(random_state=0)
        pipeline = Pipeline(list(zip(["impute", "scale", "model"], steps, strict=True)))
        searches = (
            GridSearchCV(pipeline, {"model__n_clusters": range(2, 11)}, cv=cv).fit(X)
            for cv in (5, NoSplit())
        )
        row(model.__name__, *(s.best_params_["model__n_clusters"] for s in searches))


def continuum():
    purchases = pd.read_csv(DATA / "tabular/cdnow.csv.gz")
    days = pd.to_datetime(purchases["date"], format="%Y%m%d")
    purchases["age"] = (days.max() - days).dt.days
    customers = purchases.groupby("customer_id").agg(
        recency=("age", "min"), frequency=("age", "size"), spend=("dollar_value", "sum")
    )
    X, ks = scale(np.log1p(customers)), (1, 2, 3, 4, 6, 8, 12)
    header("The score of cdnow's customers", "k", *ks)
    fits = (LloydKMeans(k, random_state=0).fit(X) for k in ks)
    row("score", *(f"{fit.score(X):.2f}" for fit in fits))


if __name__ == "__main__":
    run(tables, text, mixtures, joint, penguins, continuum)
