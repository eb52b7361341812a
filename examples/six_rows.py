"""Follow the textbook loop on six rows, one step at a time.

Usage: python examples/six_rows.py [picture.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from skcluster import LloydKMeans
from skcluster.plot import plot_history

X = np.array([[1, 2], [1.5, 1.8], [5, 8], [8, 8], [1, 0.6], [9, 11]])

# A given start, here the first two rows, runs the plain loop with no search before it.
model = LloydKMeans(n_clusters=2, init=X[:2], keep_history=True).fit(X)

for number, step in enumerate(model.history_, start=1):
    print(f"Iteration {number}")
    print(f"  centres  {step.centers.round(4).tolist()}")
    print(f"  labels   {step.labels.tolist()}")
    print(f"  inertia  {step.inertia:.2f}")
print(f"No label changed, so the loop stopped at inertia {model.inertia_:.2f}.")

plot_history(model, X)
if len(sys.argv) > 1:
    plt.savefig(sys.argv[1])
else:
    plt.show()
