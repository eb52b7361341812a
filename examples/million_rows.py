"""Cluster a million rows with each estimator, behind progress bars.

Usage: python examples/million_rows.py [picture.png]
"""

import sys
from time import perf_counter

import matplotlib.pyplot as plt
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score

from skcluster import KernelKMeans, LloydKMeans
from skcluster.plot import plot_clusters

centers = [(5 * x + 2.5 * (y % 2), 4.5 * y) for x in range(6) for y in range(5)]
blobs = make_blobs(1_000_000, centers=centers, cluster_std=0.7, random_state=0)
rings = make_circles(1_000_000, factor=0.3, noise=0.05, random_state=0)

# At this size KernelKMeans takes its low-rank path, whose time is linear in the rows.
lloyd = LloydKMeans(n_clusters=len(centers), verbose=1, random_state=0)
kernel = KernelKMeans(n_clusters=2, gamma=3, verbose=1, random_state=0)

_, axes = plt.subplots(1, 2, figsize=(12, 5), layout="constrained")
for ax, model, (X, truth) in (axes[0], lloyd, blobs), (axes[1], kernel, rings):
    start = perf_counter()
    model.fit(X)
    seconds = perf_counter() - start
    print(
        f"{type(model).__name__}: {len(X):,} rows in {seconds:.1f} s, "
        f"adjusted Rand index {adjusted_rand_score(truth, model.labels_):.2f}"
    )
    plot_clusters(model, X, ax=ax)
if len(sys.argv) > 1:
    plt.savefig(sys.argv[1])
else:
    plt.show()
