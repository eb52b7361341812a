"""Check that more than 2**31 values are indexed correctly. Needs 14 GiB of memory."""

import tempfile

import numpy as np

from skcluster import LloydKMeans

N_ROWS, N_FEATURES = 2**21 + 1000, 1024

if __name__ == "__main__":
    # Each row has a value of its own. The last thousand lie beyond position 2**31.
    with tempfile.TemporaryFile() as file:
        X = np.memmap(file, np.float32, "w+", shape=(N_ROWS, N_FEATURES))
    truth = np.arange(N_ROWS) >= 2**21
    X[:, 0], X[truth, -1] = np.arange(N_ROWS) / 2**22, 50
    for sign in 1, -1:  # sorts the small cluster to each end of the distinct rows
        X[truth, -1] *= sign
        model = LloydKMeans(2, init=X[[0, -1]]).fit(X)
        assert (model.labels_ == truth).all()
        assert (model.predict(X) == truth).all()
        assert (model.transform(X).argmin(axis=1) == truth).all()
        expected = sum(
            X[rows, 0].var(dtype=float) * rows.sum() for rows in (truth, ~truth)
        )
        assert np.isclose(model.inertia_, expected)
    print(f"{X.size:,} values: labels, distances and inertia are right.")
