"""Put the polynomial, Gaussian and sigmoid kernels side by side on two rings.

Usage: python examples/mercer_kernels.py [picture.png]
"""

import sys

import matplotlib.pyplot as plt
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score

from skcluster import KernelKMeans
from skcluster.plot import plot_clusters

X, rings = make_circles(600, factor=0.3, noise=0.05, random_state=0)

# Only the Gaussian kernel is local, and only it follows the rings.
kernels = {
    "(x·y + 1)³": {"kernel": "poly", "gamma": 1, "coef0": 1, "degree": 3},
    "exp(-5 ‖x - y‖²)": {"kernel": "rbf", "gamma": 5},
    "tanh(2 x·y - 1)": {"kernel": "sigmoid", "gamma": 2, "coef0": -1},
}

_, axes = plt.subplots(1, 3, figsize=(11, 4), layout="constrained")
for ax, (formula, params) in zip(axes, kernels.items(), strict=True):
    model = KernelKMeans(n_clusters=2, random_state=0, **params).fit(X)
    agreement = adjusted_rand_score(rings, model.labels_)
    print(f"{params['kernel']}: adjusted Rand index {agreement:.2f}")
    plot_clusters(model, X, ax=ax)
    ax.set(title=f"{params['kernel']}: {formula}", aspect="equal")
if len(sys.argv) > 1:
    plt.savefig(sys.argv[1])
else:
    plt.show()
