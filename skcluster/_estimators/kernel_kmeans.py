"""The `KernelKMeans` estimator."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import Bunch, Tags
from sklearn.utils.metaestimators import available_if

from skcluster._data.blocks import Block, Blocks, apply_lazily
from skcluster._data.rows import DistinctRows, distinct_rows, weighted_rows
from skcluster._data.validation import check_labels, check_parameter, check_points
from skcluster._estimators.base import BaseKMeans, input_labels
from skcluster._euclidean.distributed import (
    BlockPartition,
    BlockSpace,
    sample_blocks,
    survey,
)
from skcluster._euclidean.sketch import sample_size
from skcluster._kernel.exact.geometry import (
    ComputedRoute,
    PrecomputedRoute,
)
from skcluster._kernel.expansion import Expansion
from skcluster._kernel.functions import (
    NON_NEGATIVE,
    Kernel,
    check_kernel,
    is_row_function,
    make_kernel,
)
from skcluster._kernel.gamma import Moments, merge_moments, moments_of
from skcluster._kernel.gram import ComputedGram, check_precomputed
from skcluster._kernel.graph.geometry import GraphModel, GraphRoute
from skcluster._kernel.lowrank.features import (
    UNTRUSTED,
    LandmarkMap,
    LowRankRoute,
    check_features,
    choose_landmarks,
    pool_size,
)
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._scoring import summarize
from skcluster._solver.geometry import Route
from skcluster._solver.lloyd import Run

#: ``algorithm="auto"`` is exact up to this many distinct rows.
_EXACT_ROWS = 20_000
#: And up to this many, if landmarks cannot stand for the kernel.
_AFFORDABLE_ROWS = 100_000


class KernelKMeans(BaseKMeans):
    """K-means in the feature space of a kernel.

    The loop is that of `LloydKMeans`, with the squared distance
    K(x, x) - 2 K(x, y) + K(y, y), so clusters need not be round. The kernel matrix is
    never built beyond scikit-learn's ``working_memory``.

    With ``refine=False`` or a given start this is the textbook loop, step for step.
    The default first searches for a better start, and runs the same loop from it.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters, k.
    kernel : str, callable or Gaussian-process kernel, default="rbf"
        Any name that `~sklearn.metrics.pairwise.pairwise_kernels` knows, a function
        of two rows, or an object from `sklearn.gaussian_process.kernels`.
        ``"nearest_neighbors"`` follows a neighbour graph, and finds shapes with no
        width to tune. With ``"precomputed"``, `fit` takes the kernel matrix, `predict`
        and `score` take its test x train block, and there is no `transform`.
    gamma : float or "scale", default="scale"
        The coefficient of the ``"rbf"``, ``"laplacian"``, ``"poly"``, ``"sigmoid"``
        and ``"chi2"`` kernels; it may be negative for ``"sigmoid"``. ``"scale"`` is one
        over a sum across the features: of their variances for ``"rbf"``, standard
        deviations for ``"laplacian"``, mean squares for ``"poly"`` and ``"sigmoid"``,
        and variances over means for ``"chi2"``.
    degree : int, default=3
        The degree of ``"poly"``.
    coef0 : float, default=1
        The constant term of ``"poly"`` and ``"sigmoid"``.
    kernel_params : dict, default=None
        Keywords for a callable, or for a named kernel. An unknown key is an error.
    n_neighbors : int, default=10
        The neighbours of each row for ``"nearest_neighbors"``; clipped to the rows.
    algorithm : {"auto", "exact", "lowrank"}, default="auto"
        ``"exact"`` takes time quadratic in the rows, and keeps them all.
        ``"lowrank"`` takes linear time, with centres spanned by landmarks.
        ``"auto"`` is exact up to 20,000 distinct rows, and up to 100,000 if landmarks
        cannot stand for the kernel; on Dask it is always low-rank.
        ``"nearest_neighbors"`` needs no approximation, and ignores this.
    n_landmarks : int or "auto", default="auto"
        The most landmarks for ``"lowrank"``; clipped to the rows. ``"auto"`` adds them
        until what they miss would raise the objective by about 0.03%, up to 1,024 or
        4 k.
    init : {"k-means++", "random"} or array-like, default="k-means++"
        The start: greedy k-means++, k different rows at random, points of shape
        (n_clusters, n_features), or labels of shape (n_samples,).
    n_init : int or "auto", default=1
        The number of restarts; the lowest inertia wins. ``"auto"`` means 1.
    refine : bool or "auto", default="auto"
        Whether to search from `init` for a better start. ``"auto"`` searches unless
        the start is given.
    max_iter : int, default=300
        The most iterations of the loop. Reaching it gives a `ConvergenceWarning`.
    tol : float, default=1e-4
        The loop stops when no label changes, or when the centres' summed squared
        movement is at most `tol` times the total variance in the feature space.
    keep_history : bool, default=False
        Whether to record every iteration in `history_`.
    n_jobs : int, default=None
        The number of threads, as in joblib. ``None`` means as many as BLAS may use
        now. It never changes the result. A function of two rows runs on one thread.
    verbose : int, default=0
        1 shows a progress bar for each long phase.
    random_state : int, RandomState instance or None, default=None
        Seeds the start, the search and the landmarks. An integer gives the same result
        for any order of the rows, unless the kernel is precomputed.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training row; the same as ``predict(X)``. After a fit on
        Dask it is lazy, and a pickle leaves it out.
    inertia_ : float
        The weighted sum of squared feature-space distances from the rows to their
        centres. For ``"lowrank"`` it includes what the landmarks miss.
    n_iter_ : int
        The number of iterations of the loop, after any search.
    representative_indices_ : ndarray of shape (n_clusters,)
        For each cluster, the position in `X` of its row nearest the centre.
    gamma_ : float or None
        The `gamma` that was used; None for a kernel that takes none.
    algorithm_ : {"exact", "lowrank"}
        The algorithm that ran.
    history_ : list of Bunch
        With `keep_history`, each iteration's `labels` and their `inertia`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names seen in `fit`, if they were all strings.

    See Also
    --------
    LloydKMeans : The same loop on the rows themselves.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from skcluster import KernelKMeans
    >>> X, rings = make_circles(400, factor=0.3, noise=0.05, random_state=0)
    >>> labels = KernelKMeans(n_clusters=2, gamma=5, random_state=0).fit_predict(X)
    >>> adjusted_rand_score(rings, labels)
    1.0
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        kernel: str | Callable[..., Any] = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_neighbors: int = 10,
        algorithm: str = "auto",
        n_landmarks: int | str = "auto",
        init: Any = "k-means++",
        n_init: int | str = 1,
        refine: bool | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        keep_history: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.n_landmarks = n_landmarks
        self.init = init
        self.n_init = n_init
        self.refine = refine
        self.max_iter = max_iter
        self.tol = tol
        self.keep_history = keep_history
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is_precomputed
        tags.input_tags.positive_only = self.kernel in NON_NEGATIVE
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.representative_indices_)

    @property
    def _is_precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    @property
    def _n_threads(self) -> int | None:
        # Threads would only fight over the interpreter, and the function's own state.
        return 1 if is_row_function(self.kernel) else self.n_jobs

    @property
    def _kernel_options(self) -> tuple[Any, ...]:
        return self.kernel, self.gamma, self.degree, self.coef0, self.kernel_params

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_kernel(self.n_neighbors, *self._kernel_options)
        check_parameter("algorithm", self.algorithm, "auto", "exact", "lowrank")
        check_parameter("n_landmarks", self.n_landmarks, "auto", kind=Integral, least=1)
        if self._is_precomputed and self.algorithm == "lowrank":
            raise ValueError(
                "algorithm='lowrank' cannot serve kernel='precomputed', whose matrix "
                "is already built: use algorithm='exact' or 'auto'."
            )

    def _fit(self, X: Matrix, weights: Array, workers: Workers) -> Run:
        has_labels = np.ndim(self.init) == 1
        given = self._given_start(X)
        if self._is_precomputed:
            check_precomputed(X, workers)
        # Equal rows may be given different labels; a graph must have them as one.
        keeps_apart = has_labels and self.kernel != "nearest_neighbors"
        if self._is_precomputed or keeps_apart:
            rows = weighted_rows(X, weights)
        else:
            rows = distinct_rows(X, weights, workers)

        seeds = self._seeds()
        route = self._route(X, rows, seeds, workers)
        start: Any = self.init
        if has_labels:
            start = route.space.centers_of(given[rows.source], self.n_clusters)
        elif not isinstance(start, str):
            start = route.centers_at_points(given)

        def describe(partition: Any) -> Bunch:
            labels = input_labels(
                X,
                rows,
                partition.labels,
                lambda X: route.model(partition).labels(X, workers),
            )
            return Bunch(labels=labels, inertia=route.inertia(partition))

        run = self._solve(route.space, start, seeds, describe, self.tol)
        model = route.model(run.partition)
        labels, self.inertia_, nearest = route.outcome(run.partition, model)
        self._model, self.algorithm_ = model._asdict(), route.algorithm
        self.representative_indices_ = rows.source[nearest]
        if labels is None:
            self.labels_ = model.labels(X, workers)
        else:
            self.labels_ = input_labels(
                X, rows, labels, lambda X: model.labels(X, workers)
            )
        scored = rows.X, rows.weights, self.labels_[rows.source]
        self._summary = summarize(
            *((X, weights, self.labels_) if self._is_precomputed else scored),
            self.n_clusters,
            geometry="precomputed" if self._is_precomputed else "euclidean",
            keep_rows=route.algorithm == "exact",
        )
        return run

    def _fit_blocks(self, blocks: Blocks, workers: Workers) -> Run:
        needs_all_rows = self.kernel in ("precomputed", "nearest_neighbors")
        if needs_all_rows or self.algorithm == "exact":
            name = "kernel" if needs_all_rows else "algorithm"
            raise ValueError(
                f"{name}={getattr(self, name)!r} needs all rows in one place, and X is "
                "a Dask collection. Use algorithm='lowrank' with a kernel such as "
                "'rbf', or fit on X.compute() or a sample of it."
            )
        given, seeds, k = self._given_start(blocks), self._seeds(), int(self.n_clusters)
        size = max(sample_size(k), pool_size(k, self.n_landmarks))
        rows = sample_blocks(blocks, size, k, seeds[0], workers)
        moments = partial(blocks.reduce, _block_moments, merge_moments)
        pool = ComputedGram(self._settled_kernel(rows, moments), rows.X, workers)
        rng = np.random.default_rng([seeds[0], 1])
        features = LandmarkMap(
            pool, rows.weights, blocks.longest, k, self.n_landmarks, rng
        )
        check_features(features, k)
        space = BlockSpace(
            blocks.seen_through(features.view),
            LowRankRoute(features, rows, workers).space,
        )
        start: Any = self.init
        if np.ndim(given) == 1:
            start = space.centers_of(given, k)
        elif given is not None:
            start = features.centers_at_points(given, workers)

        def describe(partition: BlockPartition) -> Bunch:
            model = features.model(partition.centers)
            labels = apply_lazily(model.labels, blocks.X)
            return Bunch(labels=labels, inertia=survey(blocks, model, k)[0])

        run = self._solve(space, start, seeds, describe, self.tol)
        model = features.model(run.partition.centers)
        self._model, self.algorithm_ = model._asdict(), "lowrank"
        self._adopt_blocks(blocks, model)
        self._summary = summarize(
            rows.X,
            rows.weights,
            model.labels(rows.X, workers),
            k,
            geometry="euclidean",
            keep_rows=False,
        )
        return run

    def _given_start(self, X: Matrix | Blocks) -> Any:
        """Return `init` if it is labels or points, or else None."""
        if isinstance(self.init, str):
            return None
        if np.ndim(self.init) == 1:
            return check_labels(self.init, self.n_clusters, X.shape[0])
        if self._is_precomputed:
            raise ValueError(
                "With kernel='precomputed' there are no points to start from: give "
                "init as one label for each row."
            )
        return check_points(self.init, self.n_clusters, X)

    def _route(
        self, X: Matrix, rows: DistinctRows, seeds: Array, workers: Workers
    ) -> Route:
        """Choose how to hold the rows, and set `gamma_`."""
        self.gamma_: float | None = None
        k, n_rows = int(self.n_clusters), len(rows.weights)
        if self._is_precomputed:
            return PrecomputedRoute(X, rows, k, workers)
        if self.kernel == "nearest_neighbors":
            return GraphRoute(rows, k, int(self.n_neighbors), workers)
        kernel = self._settled_kernel(rows)
        is_auto = self.algorithm == "auto"
        if self.algorithm == "lowrank" or (is_auto and n_rows > _EXACT_ROWS):
            rng = np.random.default_rng([seeds[0], 1])
            features = choose_landmarks(kernel, rows, k, self.n_landmarks, rng, workers)
            serves = features.missed <= UNTRUSTED and not features.is_indefinite
            if serves or not is_auto or n_rows > _AFFORDABLE_ROWS:
                check_features(features, k)
                return LowRankRoute(features, rows, workers)
        return ComputedRoute(kernel, rows, k, len(seeds), workers)

    def _settled_kernel(
        self, rows: DistinctRows, moments: Callable[[], Moments] | None = None
    ) -> Kernel:
        kernel = make_kernel(
            rows.X, rows.weights, *self._kernel_options, moments=moments
        )
        has_gamma = isinstance(self.kernel, str) and "gamma" in kernel.params
        self.gamma_ = float(kernel.params["gamma"]) if has_gamma else None
        return kernel

    def _fitted_model(self) -> Expansion | GraphModel:
        return (GraphModel if "graph" in self._model else Expansion)(**self._model)


def _block_moments(block: Block, workers: Workers) -> Moments:
    return moments_of(block.X, block.weights)


def _has_rows(model: KernelKMeans) -> bool:
    if model._is_precomputed:
        raise AttributeError(
            "kernel='precomputed' has no transform: a test x train block lacks K(x, x)."
        )
    return True


# `set_output` wraps these methods when the class is made, and would undo a decorator.
for _name in "transform", "fit_transform":
    setattr(KernelKMeans, _name, available_if(_has_rows)(getattr(KernelKMeans, _name)))
