"""Cluster a CSV file that is read in chunks, with a progress bar.

The file is sorted by region, as exports often are. That does not matter to the result.
"""

import tempfile
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

from skcluster import LloydKMeans

COLUMNS = ["visits", "spend", "returns", "tenure"]
X, regions = make_blobs(100_000, n_features=4, centers=6, random_state=1)
table = pd.DataFrame(X, columns=COLUMNS).assign(region=regions).sort_values("region")

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "customers.csv"
    table.to_csv(path, index=False)

    def chunks(task):
        with pd.read_csv(path, usecols=COLUMNS, chunksize=5000) as reader:
            yield from tqdm(reader, task, unit=" chunks")

    # A scaler that changed in mid-stream would move the earlier rows: fit it first.
    scaler, model = StandardScaler(), LloydKMeans(6, random_state=0)
    for chunk in chunks("scaling"):
        scaler.partial_fit(chunk)
    for chunk in chunks("clustering"):
        model.partial_fit(scaler.transform(chunk))
    labels = pd.concat(
        pd.Series(model.predict(scaler.transform(chunk)))
        for chunk in chunks("labelling")
    )

print(f"{model.n_samples_seen_:,} rows in clusters of {labels.value_counts().tolist()}")
print(f"Adjusted Rand index {adjusted_rand_score(table.region, labels):.2f}")
