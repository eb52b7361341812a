"""One pass of `partial_fit`, against the whole fit and against MiniBatchKMeans."""

import numpy as np
from common import (
    DATA,
    duration,
    geometric_mean,
    header,
    load,
    mebibytes,
    mixture,
    patches,
    peak_memory,
    race,
    row,
    run,
    timed,
)
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import rbf_kernel

from skcluster import KernelKMeans, LloydKMeans

BATCHES = 4096, 256


def questions():
    texts = np.load(DATA / "embeddings/banking77.npz")["text"]
    return TfidfVectorizer().fit_transform(texts)


INPUTS = [
    ("mixture", 20, lambda: mixture(1_000_000, 16, 20, seed=7)),
    ("mnist", 10, lambda: load("real/mnist", np.float32)[0]),
    ("patches", 64, patches),
    ("banking77 TF-IDF", 20, questions),
]


def orders(X, labels):
    """Yield the rows shuffled, and sorted by cluster."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    yield "shuffled", X[shuffled]
    yield "sorted", X[shuffled[np.argsort(labels[shuffled], kind="stable")]]


def cut(X, size):
    return [X[start : start + size] for start in range(0, X.shape[0], size)]


def streamed(model, batches):
    for batch in batches:
        model.partial_fit(batch)
    return model


def inertia(model, X):
    return np.square(model.transform(X).min(axis=1), dtype=np.float64).sum()


def lloyd():
    columns = "skcluster", "MiniBatchKMeans", "Time / peer's"
    header("One pass", "Data", "k", "Order", "Batch", *columns, "Inertia", "Peer's")
    ratios = []
    for name, k, make in INPUTS:
        data = make()
        whole = LloydKMeans(k, random_state=0).fit(data)
        for order, X in orders(data, whole.labels_):
            for size in BATCHES:

                def contestant(estimator, X=X, k=k, batches=cut(X, size)):  # noqa: B008
                    def call():
                        model = streamed(estimator(k, random_state=0), batches)
                        model.predict(X)
                        return model

                    return call

                calls = {
                    each: contestant(each) for each in (LloydKMeans, MiniBatchKMeans)
                }
                times, models = race(calls, repeats=1)
                ratios.append(times[LloydKMeans] / times[MiniBatchKMeans])
                row(
                    f"{name} {X.shape[0]:,} x {X.shape[1]:,}",
                    k,
                    order,
                    f"{size:,}",
                    *map(duration, times.values()),
                    f"{ratios[-1]:.1f}x",
                    *(
                        f"{inertia(each, X) / whole.inertia_ - 1:+.2%}"
                        for each in models.values()
                    ),
                )
    print(
        f"\nGeometric mean of the time over the peer's: {geometric_mean(ratios):.2f}x."
    )


def kernel():
    header("RBF", "Data", "k", "Order", "Time", "Objective")
    for name, k, make in INPUTS:
        data = make()[:50_000]
        data = sparse.csr_array(data) if sparse.issparse(data) else data
        whole = KernelKMeans(k, random_state=0).fit(data)
        sample = data[np.random.default_rng(1).choice(data.shape[0], 6000, False)]
        K = rbf_kernel(sample.astype(np.float64), gamma=whole.gamma_)

        def objective(model, K=K, sample=sample):
            members = model.predict(sample) == np.arange(model.n_clusters)[:, None]
            within = (members @ K * members).sum(axis=1)
            return K.trace() - (within / members.sum(axis=1).clip(1)).sum()

        for order, X in orders(data, whole.labels_):
            model, batches = KernelKMeans(k, random_state=0), cut(X, BATCHES[0])
            seconds = timed(lambda m=model, b=batches: streamed(m, b))[0]
            excess = objective(model) / objective(whole) - 1
            shape = f"{name} {X.shape[0]:,} x {X.shape[1]:,}"
            row(shape, k, order, duration(seconds), f"{excess:+.2%}")


def growth():
    header("Ten times the stream", "Rows", "Time", "Peak memory")
    batches = cut(mixture(409_600, 16, 20, seed=8), 4096)
    streamed(LloydKMeans(20), batches)
    for laps in 1, 10:

        def call(laps=laps):
            streamed(LloydKMeans(20, random_state=0), batches * laps)

        seconds = race({"ours": call}, 3)[0]["ours"]
        row(f"{409_600 * laps:,}", duration(seconds), mebibytes(peak_memory(call)))


if __name__ == "__main__":
    run(lloyd, kernel, growth)
