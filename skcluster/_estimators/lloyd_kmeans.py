"""The `LloydKMeans` estimator."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

from skcluster._data.blocks import Block, Blocks, apply_lazily
from skcluster._data.rows import DistinctRows, distinct_rows
from skcluster._data.sphere import unit_rows
from skcluster._data.validation import check_parameter, check_points
from skcluster._estimators.base import BaseKMeans, input_labels
from skcluster._euclidean.centroids import Centroids
from skcluster._euclidean.distributed import (
    BlockPartition,
    BlockSpace,
    sample_blocks,
    survey,
)
from skcluster._euclidean.sketch import sample_size
from skcluster._euclidean.space import EuclideanPartition, EuclideanSpace
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._scoring import summarize
from skcluster._solver.lloyd import Run


class LloydKMeans(BaseKMeans):
    """K-means by Lloyd's algorithm, under Euclidean or cosine distance.

    Each iteration assigns every row to its nearest centre, then moves each centre to
    the mean of its rows. Exact bounds skip most of that work and change no label.

    With ``refine=False`` or a given start this is the textbook loop, step for step.
    The default first searches for a better start, and runs the same loop from it.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters, k.
    metric : {"euclidean", "cosine"}, default="euclidean"
        ``"cosine"`` gives spherical k-means: centres have unit length and the inertia
        is the weighted sum of 1 - cos. An all-zero row is at distance 1 from every
        centre, moves none, and gets label 0.
    init : {"random", "k-means++"} or array-like of shape (n_clusters, n_features), \
default="random"
        The start: k different rows at random, greedy k-means++, or the given centres.
    n_init : int or "auto", default=1
        The number of restarts; the lowest inertia wins. ``"auto"`` means 1.
    refine : bool or "auto", default="auto"
        Whether to search from `init` for a better start, by adding centres where the
        error is high and dropping the least useful. ``"auto"`` searches unless the
        start is given.
    max_iter : int, default=100
        The most iterations of the loop. Reaching it gives a `ConvergenceWarning`.
    tol : float, default=1e-4
        The loop stops when no label changes, or when the centres' summed squared
        movement is at most `tol` times the mean variance of the features.
    keep_history : bool, default=False
        Whether to record every iteration in `history_`.
    n_jobs : int, default=None
        The number of threads, as in joblib. ``None`` means as many as BLAS may use
        now. It never changes the result.
    verbose : int, default=0
        1 shows a progress bar for each long phase.
    random_state : int, RandomState instance or None, default=None
        Seeds the start and the search. An integer gives the same result for any order
        of the rows.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres. `predict` and `transform` use nothing else, so you may assign it.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training row; the same as ``predict(X)``. After a fit on
        Dask it is lazy, and a pickle leaves it out.
    inertia_ : float
        The weighted sum of squared distances from the rows to their centres.
    n_iter_ : int
        The number of iterations of the loop, after any search.
    representative_indices_ : ndarray of shape (n_clusters,)
        For each cluster, the position in `X` of its row nearest the centre.
    history_ : list of Bunch
        With `keep_history`, each iteration's `labels`, their `inertia`, and the
        `centers` that they were assigned to.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names seen in `fit`, if they were all strings.

    See Also
    --------
    KernelKMeans : The same loop in a kernel's feature space.

    Examples
    --------
    >>> from skcluster import LloydKMeans
    >>> X = [[1, 2], [1.5, 1.8], [5, 8], [8, 8], [1, 0.6], [9, 11]]
    >>> model = LloydKMeans(n_clusters=2, init=X[:2]).fit(X)
    >>> model.cluster_centers_.round(2)
    array([[1.17, 1.47],
           [7.33, 9.  ]])
    >>> round(model.inertia_, 2)
    15.98
    >>> model.predict([[0, 0], [10, 10]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str = "euclidean",
        init: Any = "random",
        n_init: int | str = 1,
        refine: bool | str = "auto",
        max_iter: int = 100,
        tol: float = 1e-4,
        keep_history: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.init = init
        self.n_init = n_init
        self.refine = refine
        self.max_iter = max_iter
        self.tol = tol
        self.keep_history = keep_history
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    @property
    def _is_cosine(self) -> bool:
        return self.metric == "cosine"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_parameter("metric", self.metric, "euclidean", "cosine")

    def _fit(self, X: Matrix, weights: Array, workers: Workers) -> Run:
        start = self._start(X)
        if self._is_cosine:
            rows, blank_weight = _distinct_directions(X, weights, workers)
        else:
            rows, blank_weight = distinct_rows(X, weights, workers), 0.0

        def describe(partition: EuclideanPartition) -> Bunch:
            centers, inertia = partition.centers, partition.inertia()
            return Bunch(
                centers=centers.astype(X.dtype),
                labels=input_labels(
                    X,
                    rows,
                    partition.labels,
                    lambda X: Centroids(centers, self._is_cosine).labels(X, workers),
                ),
                inertia=inertia / 2 + blank_weight if self._is_cosine else inertia,
            )

        space = EuclideanSpace(rows.X, rows.weights, workers, on_sphere=self._is_cosine)
        run = self._solve(space, start, self._seeds(), describe, self.tol / X.shape[1])
        final = describe(run.partition)
        self.cluster_centers_ = final.centers
        self.labels_ = final.labels
        self.inertia_ = final.inertia
        self.representative_indices_ = rows.source[run.partition.representatives()]
        self._summarize(rows, run.partition.labels)
        return run

    def _fit_blocks(self, blocks: Blocks, workers: Workers) -> Run:
        start, seeds, k = self._start(blocks), self._seeds(), int(self.n_clusters)
        on_sphere = self._is_cosine
        seen = blocks.seen_through(_directions) if on_sphere else blocks
        n_sought = k if self._refines or isinstance(start, str) else 0
        rows = sample_blocks(seen, sample_size(k), n_sought, seeds[0], workers)
        sample = EuclideanSpace(rows.X, rows.weights, workers, on_sphere=on_sphere)

        def describe(partition: BlockPartition) -> Bunch:
            model = Centroids(partition.centers, on_sphere)
            return Bunch(
                centers=model.centers.astype(blocks.dtype),
                labels=apply_lazily(model.labels, blocks.X),
                inertia=survey(blocks, model, k)[0],
            )

        run = self._solve(
            BlockSpace(seen, sample), start, seeds, describe, self.tol / blocks.shape[1]
        )
        model = Centroids(run.partition.centers, on_sphere)
        self.cluster_centers_ = model.centers.astype(blocks.dtype)
        self._adopt_blocks(blocks, model)
        self._summarize(rows, model.labels(rows.X, workers))
        return run

    def _start(self, X: Matrix | Blocks) -> str | Array:
        if isinstance(self.init, str):
            return self.init
        return self._as_centers(check_points(self.init, self.n_clusters, X), "init")

    def _summarize(self, rows: DistinctRows, labels: Array) -> None:
        self._summary = summarize(
            rows.X,
            rows.weights,
            labels,
            self.n_clusters,
            geometry=self.metric,
            keep_rows=False,
        )

    def _fitted_model(self) -> Centroids:
        centers = np.asarray(self.cluster_centers_)
        if centers.ndim != 2 or not centers.size or not np.isfinite(centers).all():
            raise ValueError(
                "cluster_centers_ must be finite, with shape (n_clusters, n_features); "
                f"it has shape {centers.shape}."
            )
        return Centroids(self._as_centers(centers, "cluster_centers_"), self._is_cosine)

    def _as_centers(self, points: Array, name: str) -> Array:
        """Return `points` as the spaces take centres."""
        dtype = np.float32 if points.dtype == np.float32 else np.float64
        points = np.array(points, dtype=dtype, order="C")
        if self._is_cosine:
            points, is_blank = unit_rows(points, Workers())
            if is_blank.any():
                raise ValueError(
                    f"{name} has an all-zero row, which has no direction for "
                    "metric='cosine'."
                )
        return points.astype(np.float64, copy=False)


def _directions(block: Block, workers: Workers) -> Block:
    X, is_blank = unit_rows(block.X, workers)
    return block._replace(X=X).where(~is_blank)


def _distinct_directions(
    X: Matrix, weights: Array, workers: Workers
) -> tuple[DistinctRows, float]:
    """Return the distinct unit rows, and the weight of the all-zero rows left out."""
    X, is_blank = unit_rows(X, workers)
    rows = distinct_rows(X, np.where(is_blank, 0, weights), workers)
    if not len(rows.weights):  # any direction serves as the centre of nothing
        axis = np.eye(1, X.shape[1], dtype=X.dtype)
        rows = DistinctRows(axis, np.ones(1), np.flatnonzero(weights)[:1], rows.target)
    return rows, float(weights[is_blank].sum())
