"""Find the parts of a smiley face, with no labels and without being told k.

Usage: python examples/smiley.py [picture.png]
"""

import sys

import matplotlib.pyplot as plt
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

from skcluster import KernelKMeans, LloydKMeans
from skcluster.datasets import make_smiley
from skcluster.model_selection import NoSplit
from skcluster.plot import plot_clusters, plot_search

X, parts = make_smiley(1200, random_state=0)

lloyd = LloydKMeans(n_clusters=4, random_state=0).fit(X)
grid = {"n_clusters": range(2, 8), "kernel": ["rbf", "nearest_neighbors"]}
search = GridSearchCV(KernelKMeans(random_state=0), grid, cv=NoSplit()).fit(X)

print(f"The search chose {search.best_params_}")
for name, model in {"LloydKMeans": lloyd, "KernelKMeans": search}.items():
    agreement = adjusted_rand_score(parts, model.predict(X))
    print(f"{name}: adjusted Rand index {agreement:.2f}")

_, axes = plt.subplots(1, 3, figsize=(11, 3.7), layout="constrained")
plot_clusters(lloyd, X, ax=axes[0]).set_title("LloydKMeans")
plot_clusters(search, X, ax=axes[1]).set_title("KernelKMeans, tuned without labels")
plot_search(search, ax=axes[2])
for ax in axes[:2]:
    ax.set(aspect="equal", xticks=[], yticks=[], xlabel="", ylabel="")
if len(sys.argv) > 1:
    plt.savefig(sys.argv[1])
else:
    plt.show()
