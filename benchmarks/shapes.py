"""Finding shapes with k given."""

import warnings

import numpy as np
from common import DATA, header, row, run
from genieclust import Genie
from shape_sets import by_role
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score

from skcluster import KernelKMeans


def agreements(X, y):
    k, is_labelled = int(y.max() + 1), y >= 0
    models = (
        KernelKMeans(k, kernel="nearest_neighbors", random_state=0),
        Genie(k),
        SpectralClustering(k, affinity="nearest_neighbors", random_state=0),
    )
    with warnings.catch_warnings(action="ignore"):
        found = [model.fit_predict(X) for model in models]
    return [adjusted_rand_score(y[is_labelled], each[is_labelled]) for each in found]


def given():
    columns = "nearest_neighbors", "Genie", "SpectralClustering"
    header("Mean ARI with k given", "Sets", "Count", *columns)
    for role, sets in by_role(DATA).items():
        means = np.mean([agreements(X, y) for _, X, y in sets], axis=0)
        row(role, len(sets), *(f"{value:.3f}" for value in means))


if __name__ == "__main__":
    run(given)
