"""Data sets, timing and tables shared by the benchmarks."""

import argparse
import os
import time
import tracemalloc
from pathlib import Path

import numpy as np
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.preprocessing import normalize

DATA = Path(os.environ.get("SKCLUSTER_DATA", Path(__file__).parents[2] / "shared/data"))
#: Seconds of rest before a timed call: the last peer's threads may still be spinning.
REST = 0.15


def load(name, dtype=np.float64):
    """Return `X` and `y` of a public data set, such as "real/letter"."""
    with np.load(DATA / f"{name}.npz") as file:
        return np.ascontiguousarray(file["X"], dtype=dtype), file["y"]


def photo(name="china.jpg", dtype=np.float64):
    return (load_sample_image(name).reshape(-1, 3) / 255).astype(dtype)


def patches(count=100_000):
    """Return squares of 6 x 6 pixels from the photo."""
    image = load_sample_image("china.jpg")
    found = extract_patches_2d(image, (6, 6), max_patches=count, random_state=0)
    return (found.reshape(count, -1) / 255).astype(np.float32)


def embeddings():
    """Return the three sets of sentence embeddings, pooled, with unit length."""
    names = "banking77", "stackoverflow", "snippets"
    return normalize(np.vstack([load(f"embeddings/{n}", np.float32)[0] for n in names]))


def mixture(n_rows, n_features, n_components, dtype=np.float64, seed=0):
    """Return unit Gaussians of unequal size that overlap: centres about 4 apart."""
    rng = np.random.default_rng(seed)
    spread = 4 / np.sqrt(2 * n_features) * n_components ** (1 / n_features)
    centers = rng.normal(scale=spread, size=(n_components, n_features))
    labels = rng.choice(n_components, n_rows, p=rng.dirichlet([5] * n_components))
    return (centers[labels] + rng.normal(size=(n_rows, n_features))).astype(dtype)


def inertia(X, centers):
    """Return the k-means objective of `centers`, in float64."""
    from sklearn.metrics import pairwise_distances_argmin_min

    X, centers = X.astype(np.float64), centers.astype(np.float64)
    return (pairwise_distances_argmin_min(X, centers)[1] ** 2).sum()


def timed(call):
    """Return the seconds that `call()` takes, and its result."""
    time.sleep(REST)
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def race(calls, repeats=5):
    """Return each call's median seconds and its result: interleaved, after a warm-up.

    A call that takes under `REST` is timed on its second run in a row, so that no
    contestant pays for waking from the rest.
    """
    first = {name: timed(call) for name, call in calls.items()}
    times = {name: [] for name in calls}
    for _ in range(repeats):
        for name, call in calls.items():
            seconds = timed(call)[0]
            if seconds < REST:
                start = time.perf_counter()
                call()
                seconds = time.perf_counter() - start
            times[name].append(seconds)
    return (
        {name: float(np.median(seconds)) for name, seconds in times.items()},
        {name: result for name, (_, result) in first.items()},
    )


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def header(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def peak_memory(call):
    """Return the most bytes that `call()` holds at once, as tracemalloc counts them."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def mebibytes(n_bytes):
    return f"{n_bytes / 2**20:,.0f} MiB"


def run(*parts):
    """Run the `parts` that the command line names, or all of them."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("part", nargs="*", help=", ".join(by_name))
    for name in parser.parse_args().part or by_name:
        by_name[name]()
