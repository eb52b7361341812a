"""Choose k for a table with gaps and a text column, and show a row for each cluster.

Usage: python examples/customer_table.py [picture.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import KNNImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skcluster import LloydKMeans
from skcluster.plot import plot_clusters, plot_search, plot_silhouette

# Made-up customers of four kinds, a few of whom gave no age.
rng = np.random.default_rng(0)
kind = rng.integers(4, size=600)
table = pd.DataFrame(
    {
        "age": rng.normal(np.take([24, 41, 68, 45], kind), 4).round(),
        "visits": rng.normal(np.take([22, 9, 20, 34], kind), 2).round(),
        "basket": rng.normal(np.take([25, 130, 45, 95], kind), 7).round(2),
        "channel": np.take(["app", "web", "shop", "shop"], kind),
    }
)
table.loc[rng.choice(len(table), 20), "age"] = np.nan

prepare = make_column_transformer(
    (make_pipeline(StandardScaler(), KNNImputer()), ["age", "visits", "basket"]),
    (OneHotEncoder(handle_unknown="ignore"), ["channel"]),
)
pipeline = Pipeline([("prepare", prepare), ("cluster", LloydKMeans(random_state=0))])
search = GridSearchCV(pipeline, {"cluster__n_clusters": range(2, 9)}).fit(table)

model = search.best_estimator_["cluster"]
print(f"The search chose k = {model.n_clusters}. The most typical row of each cluster:")
typical = table.iloc[model.representative_indices_].reset_index(drop=True)
print(typical.assign(rows=np.bincount(model.labels_)))

_, axes = plt.subplots(1, 3, figsize=(14, 4.2), layout="constrained")
plot_search(search, ax=axes[0])
plot_clusters(search, table, ax=axes[1])
plot_silhouette(search, table, ax=axes[2])
if len(sys.argv) > 1:
    plt.savefig(sys.argv[1])
else:
    plt.show()
