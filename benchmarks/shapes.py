"""Finding shapes with k given, and choosing k and the kernel without labels."""

import warnings

import numpy as np
import pandas as pd
from common import DATA, header, row, run
from genieclust import Genie
from joblib import Parallel, delayed
from shape_sets import HALVES, generated, labelled_sets, mixture
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skcluster import KernelKMeans, LloydKMeans
from skcluster.metrics import make_cluster_scorer
from skcluster.model_selection import NoSplit

N_MIXTURES = 25
SILHOUETTE = make_cluster_scorer(silhouette_score, worst=-1)


def agreement(y, labels):
    return adjusted_rand_score(y[y >= 0], labels[y >= 0])


def over(sets, measure):
    """Return the mean of `measure(X, y)` over the sets."""

    def quietly(X, y):
        with warnings.catch_warnings(action="ignore"):
            return measure(X, y)

    return np.mean(Parallel(-1)(delayed(quietly)(X, y) for _, X, y in sets), axis=0)


def given():
    def measure(X, y):
        k = int(y.max() + 1)
        models = (
            KernelKMeans(k, kernel="nearest_neighbors", random_state=0),
            Genie(k),
            SpectralClustering(k, affinity="nearest_neighbors", random_state=0),
        )
        return [agreement(y, model.fit_predict(X)) for model in models]

    header(
        "Mean ARI with k given",
        "Half",
        "Sets",
        "nearest_neighbors",
        "Genie",
        "SpectralClustering",
    )
    for half in HALVES:
        sets = list(labelled_sets(DATA, half))
        row(half, len(sets), *(f"{value:.3f}" for value in over(sets, measure)))


def mixtures():
    def measure(X, y):
        searches = (LloydKMeans, None), (KernelKMeans, None), (KMeans, SILHOUETTE)
        grid = {"n_clusters": range(2, 13)}
        return [
            GridSearchCV(model(random_state=0), grid, scoring=scoring)
            .fit(X)
            .best_params_["n_clusters"]
            == y.max() + 1
            for model, scoring in searches
        ]

    columns = "LloydKMeans", "KernelKMeans", "KMeans with a silhouette"
    header(f"The true k, of {N_MIXTURES} mixtures", "Half", "Rows", *columns)
    for half in HALVES:
        sets = list(generated(mixture, half, N_MIXTURES))
        by_cluster = [(name, X[np.argsort(y)], np.sort(y)) for name, X, y in sets]
        for order, each in ("shuffled", sets), ("sorted", by_cluster):
            row(half, order, *(f"{value:.0%}" for value in over(each, measure)))


def joint_grid(X):
    ks, scale = range(2, 11), 1 / X.var(axis=0).sum()
    return [
        {"n_clusters": ks, "kernel": ["nearest_neighbors"]},
        {
            "n_clusters": ks,
            "kernel": ["rbf"],
            "gamma": scale * np.array([0.3, 1, 4, 16]),
        },
    ]


def joint():
    def measure(X, y):
        scoring = {
            "score": lambda model, X, y: model.score(X),
            "silhouette": SILHOUETTE,
            "truth": lambda model, X, y: agreement(y, model.labels_),
        }
        search = GridSearchCV(
            KernelKMeans(random_state=0),
            joint_grid(X),
            scoring=scoring,
            cv=NoSplit(),
            refit=False,
        )
        results = search.fit(X, y).cv_results_
        return [
            results["mean_test_truth"][results[f"mean_test_{name}"].argmax()]
            for name in scoring
        ]

    header(
        "Mean ARI of the chosen k, kernel and gamma",
        "Half",
        "Sets",
        "score",
        "silhouette",
        "Best in the grid",
    )
    for half in HALVES:
        sets = [each for each in labelled_sets(DATA, half) if each[2].max() < 10]
        row(half, len(sets), *(f"{value:.3f}" for value in over(sets, measure)))


def penguins():
    X = pd.read_csv(DATA / "tabular/penguins.csv").filter(regex="_mm$|_g$")
    header("The k chosen for the penguins", "Model", "Five folds", "NoSplit")
    for model in LloydKMeans, KernelKMeans, KMeans:
        steps = SimpleImputer(), StandardScaler(), model(random_state=0)
        pipeline = Pipeline(list(zip(["impute", "scale", "model"], steps, strict=True)))
        searches = (
            GridSearchCV(pipeline, {"model__n_clusters": range(2, 11)}, cv=cv)
            for cv in (5, NoSplit())
        )
        row(
            model.__name__,
            *(each.fit(X).best_params_["model__n_clusters"] for each in searches),
        )


if __name__ == "__main__":
    run(given, mixtures, joint, penguins)
