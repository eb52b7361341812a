"""Cluster handwritten digits, and two rings, with both estimators.

Usage: python examples/quickstart.py
"""

from sklearn.datasets import load_digits, make_circles
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from skcluster import KernelKMeans, LloydKMeans

print("Agreement with the true classes (adjusted Rand index: 0 is chance, 1 is exact)")

X, digits = load_digits(return_X_y=True)
print(f"\n{len(X):,} handwritten digits, through PCA in a Pipeline")
for name, clusterer in {
    "LloydKMeans": LloydKMeans(10, random_state=0),
    "KernelKMeans, rbf": KernelKMeans(10, random_state=0),
    "KernelKMeans, nearest_neighbors": KernelKMeans(
        10, kernel="nearest_neighbors", random_state=0
    ),
}.items():
    labels = make_pipeline(PCA(30), clusterer).fit_predict(X)
    print(f"  {name:<33}{adjusted_rand_score(digits, labels):5.2f}")

X, rings = make_circles(1000, factor=0.3, noise=0.05, random_state=0)
print("\nTwo rings, one inside the other")
for name, clusterer in {
    "LloydKMeans": LloydKMeans(2, random_state=0),
    "KernelKMeans, rbf": KernelKMeans(2, gamma=5, random_state=0),
}.items():
    print(f"  {name:<33}{adjusted_rand_score(rings, clusterer.fit_predict(X)):5.2f}")
