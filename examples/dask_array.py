"""Cluster a Dask array block by block, without ever holding all of it.

This runs on Dask's default scheduler. To use a cluster, create a
`dask.distributed.Client` first; nothing else changes.

Usage: python examples/dask_array.py
"""

import dask.array as da
import numpy as np

from skcluster import LloydKMeans

# Five blobs in eight dimensions. Each block is generated when it is needed.
n_rows, block = 500_000, 100_000
true_centers = 10 * np.eye(5, 8)
rng = da.random.default_rng(0)
blob = rng.integers(5, size=(n_rows, 1), chunks=(block, 1))
X = 10 * (blob == np.arange(8)) + rng.normal(size=(n_rows, 8), chunks=(block, 8))

model = LloydKMeans(n_clusters=5, random_state=0).fit(X)

# The centres are in memory. The labels stay lazy until they are computed.
sizes = da.bincount(model.labels_, minlength=5).compute()
print(f"{n_rows:,} rows in {X.npartitions} blocks; cluster sizes {sizes.tolist()}")
error = model.transform(true_centers).min(axis=1).max()
print(f"Every true centre has a fitted one within {error:.3f}")
