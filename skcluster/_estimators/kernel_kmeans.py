"""The `KernelKMeans` estimator."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from skcluster._data.blocks import Blocks
from skcluster._data.origin import shifted
from skcluster._data.validation import check_labels, check_parameter
from skcluster._estimators.fitting import Result
from skcluster._estimators.stored import pack, unpack
from skcluster._estimators.streaming import StreamingKMeans
from skcluster._kernel.expansion import Expansion
from skcluster._kernel.functions import NON_NEGATIVE
from skcluster._kernel.graph.geometry import GraphModel
from skcluster._kernel.methods import KernelMethod, kernel_method, threads_for
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers


class KernelKMeans(StreamingKMeans):
    """K-means in the feature space of a kernel.

    The loop is that of `LloydKMeans`, with the squared distance
    K(x, x) - 2 K(x, y) + K(y, y), so clusters need not be round. The kernel matrix is
    never built beyond scikit-learn's ``working_memory``.

    With ``refine=False`` or a given start this is the textbook loop, step for step.
    The default first searches for a better start, and runs the same loop from it.

    Parameters
    ----------
    n_clusters : int, "auto", range or list of int, default=8
        The number of clusters, k. Given candidates, the fit picks the one with the best
        `score`. ``"auto"`` tries from 1 to a twentieth of the distinct rows, coarse to
        fine, and stops where the score has clearly fallen.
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
        ``"auto"`` is exact up to 20,000 distinct rows, and up to 100,000 if
        ``n_landmarks="auto"`` cannot stand for the kernel; on Dask it is always
        low-rank. ``"nearest_neighbors"`` ignores this.
    n_landmarks : int or "auto", default="auto"
        The most landmarks for ``"lowrank"``; clipped to the rows. ``"auto"`` adds them
        until what they miss would raise the objective by about 0.03% and `inertia_` by
        about 1%, up to 1,024 or 4 k.
    min_cluster_size, max_cluster_size : int or float, default=None
        Limits on each cluster's size: a number of rows, or in (0, 1] a share of the
        rows that are not trimmed. Each assignment is the cheapest that meets them.
        Weights count as repeats, but a row is not split, so a weighted size may miss
        its limit by less than the heaviest row. Dask input cannot have limits.
    trim : float, default=0.0
        The share of the weight, in [0, 0.5), that is left out for being farthest from
        its centres. Those rows have label -1, move no centre, and add no inertia.
    init : {"k-means++", "random", "top-down"} or array-like, default="k-means++"
        The start: greedy k-means++, k different rows at random, repeated splits of the
        worst clusters, points of shape (n_clusters, n_features), or labels of shape
        (n_samples,).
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
        The number of threads, where -1 means all. ``None`` means as many as BLAS may
        use now. It never changes the result. A function of two rows gets one thread.
    verbose : int, default=0
        1 shows a progress bar for each long phase.
    random_state : int, RandomState instance or None, default=None
        Seeds the start, the search and the landmarks. An integer gives the same result
        for any order of the rows, unless the kernel is precomputed.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training row; the same as ``predict(X)``, but for rows that
        tie on a border under size limits. After a fit on Dask it is lazy, and a pickle
        leaves it out.
    inertia_ : float
        The weighted sum of squared feature-space distances from the rows to their
        centres. For ``"lowrank"`` it includes what the landmarks miss.
    n_iter_ : int
        The number of iterations of the loop, after any search.
    representative_indices_ : ndarray of shape (n_clusters,)
        For each cluster, the position in `X` of its row nearest the centre.
    gamma_ : float or None
        The `gamma` that was used; None for a kernel that takes none.
    algorithm_ : {"exact", "lowrank", "approximate", "thinned"}
        The algorithm that ran. The last two are for ``"nearest_neighbors"``: the search
        for neighbours was approximate, or the graph has only some of the rows.
    history_ : list of Bunch
        With `keep_history`, each iteration's `labels` and their `inertia`, which is
        measured before the update.
    cluster_offsets_ : ndarray of shape (n_clusters,)
        With size limits, what `predict` adds to the squared distance to each centre.
    trim_distance_ : float
        With `trim`, the distance beyond which `predict` gives -1. With size limits as
        well, it applies once the offsets are added.
    n_clusters_ : int
        The number of clusters: as given, or as chosen.
    scores_ : dict of int to float
        If k was chosen, the score of each k that was tried.
    n_samples_seen_ : int
        The number of rows given to `fit` and to every `partial_fit` since.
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
        n_clusters: int | str | Sequence[int] = 8,
        *,
        kernel: str | Callable[..., Any] = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_neighbors: int = 10,
        algorithm: str = "auto",
        n_landmarks: int | str = "auto",
        min_cluster_size: float | None = None,
        max_cluster_size: float | None = None,
        trim: float = 0.0,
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
        self.min_cluster_size = min_cluster_size
        self.max_cluster_size = max_cluster_size
        self.trim = trim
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
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.positive_only = self.kernel in NON_NEGATIVE
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.representative_indices_)

    @property
    def _fitted_kernel(self) -> Any:
        """The `kernel` of the last fit; before one, the parameter."""
        return self._fitted_model().name if hasattr(self, "_model") else self.kernel

    def _n_threads(self, *, is_fitted: bool = True) -> int | None:
        return threads_for(
            self._fitted_kernel if is_fitted else self.kernel, self.n_jobs
        )

    def _method(self) -> KernelMethod:
        check_parameter("algorithm", self.algorithm, "auto", "exact", "lowrank")
        check_parameter("n_landmarks", self.n_landmarks, "auto", kind=Integral, least=1)
        options = self.kernel, self.gamma, self.degree, self.coef0, self.kernel_params
        return kernel_method(
            options, self.n_neighbors, self.algorithm, self.n_landmarks
        )

    def _given_start(self, X: Matrix | Blocks) -> Array:
        if np.ndim(self.init) == 1:
            return check_labels(self.init, self.n_clusters, X.shape[0])
        return super()._given_start(X)

    def _adopt(self, result: Result, dtype: np.dtype) -> None:
        self.gamma_, self.algorithm_ = result.geometry.gamma, result.geometry.algorithm
        self._model = pack(result.outcome.model)
        super()._adopt(result, dtype)

    def _stand_ins(self, workers: Workers) -> tuple[Matrix, Array]:
        """Return the rows that the model keeps, which share their clusters' weights."""
        model = self._fitted_model()
        if isinstance(model, GraphModel):
            points = model.graph["nodes"]
        else:
            origin = (model.kernel or {}).get("origin")
            points = (
                model.support if origin is None else shifted(model.support, -origin)
            )
        labels, shares = model.labels(points, workers), np.ones(points.shape[0])
        if isinstance(model, Expansion) and self.algorithm_ == "exact":
            shares = np.asarray(model.coef.sum(axis=0))  # each row's part of its mean
        totals = np.bincount(labels, shares)[labels]
        weights = self._cluster_weights[labels] * shares / np.where(totals, totals, 1)
        return points, weights

    def _fitted_model(self) -> Expansion | GraphModel:
        return unpack(self._model)


def _has_rows(kernel: Any) -> bool:
    if kernel == "precomputed":
        raise AttributeError(
            "kernel='precomputed' has no transform, since a test x train block lacks "
            "K(x, x); and no partial_fit, since it has no rows to summarise."
        )
    return True


# `set_output` wraps these methods when the class is made, and would undo a decorator.
for _name, _check in (
    ("transform", lambda model: _has_rows(model._fitted_kernel)),
    ("fit_transform", lambda model: _has_rows(model.kernel)),
    ("partial_fit", lambda model: _has_rows(model.kernel)),
):
    setattr(KernelKMeans, _name, available_if(_check)(getattr(KernelKMeans, _name)))
