"""The `LloydKMeans` estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from skcluster._data.blocks import is_dask
from skcluster._data.validation import check_parameter
from skcluster._estimators.fitting import Result
from skcluster._estimators.stored import checksums
from skcluster._estimators.streaming import StreamingKMeans
from skcluster._euclidean.centroids import Centroids
from skcluster._euclidean.geometry import Metric, as_centers
from skcluster._runtime.types import Array, Matrix
from skcluster._runtime.workers import Workers
from skcluster._scoring import blank_summary
from skcluster._solver.geometry import Outcome


class LloydKMeans(StreamingKMeans):
    """K-means by Lloyd's algorithm, under Euclidean or cosine distance.

    Each iteration assigns every row to its nearest centre, then moves each centre to
    the mean of its rows. Exact bounds skip most of that work and change no label.

    With ``refine=False`` or a given start this is the textbook loop, step for step.
    The default first searches for a better start, and runs the same loop from it.

    Parameters
    ----------
    n_clusters : int, "auto", range or list of int, default=8
        The number of clusters, k. Given candidates, the fit picks the one with the best
        `score`. ``"auto"`` tries from 1 to a twentieth of the distinct rows, coarse to
        fine, and stops where the score has clearly fallen.
    metric : {"euclidean", "cosine"}, default="euclidean"
        ``"cosine"`` gives spherical k-means: centres have unit length and the inertia
        is the weighted sum of 1 - cos. An all-zero row is at distance 1 from every
        centre, moves none, and gets label 0.
    min_cluster_size, max_cluster_size : int or float, default=None
        Limits on each cluster's size: a number of rows, or in (0, 1] a share of the
        rows that are not trimmed. Each assignment is the cheapest that meets them.
        Weights count as repeats, but a row is not split, so a weighted size may miss
        its limit by less than the heaviest row. Dask input cannot have limits.
    trim : float, default=0.0
        The share of the weight, in [0, 0.5), that is left out for being farthest from
        its centres. Those rows have label -1, move no centre, and add no inertia.
    init : {"random", "k-means++", "top-down"} or array-like, default="random"
        The start: k different rows at random, greedy k-means++, repeated splits of the
        worst clusters, or centres of shape (n_clusters, n_features).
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
        The number of threads, where -1 means all. ``None`` means as many as BLAS may
        use now. It never changes the result.
    verbose : int, default=0
        1 shows a progress bar for each long phase.
    random_state : int, RandomState instance or None, default=None
        Seeds the start and the search. An integer gives the same result for any order
        of the rows.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres. `predict` and `transform` read it, so you may assign it.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training row; the same as ``predict(X)``, but for rows that
        tie on a border under size limits. After a fit on Dask it is lazy, and a pickle
        leaves it out.
    inertia_ : float
        The weighted sum of squared distances from the rows to their centres.
    n_iter_ : int
        The number of iterations of the loop, after any search.
    representative_indices_ : ndarray of shape (n_clusters,)
        For each cluster, the position in `X` of its row nearest the centre.
    history_ : list of Bunch
        With `keep_history`, each iteration's `labels`, the `centers` that they were
        assigned to, and their `inertia`, which is measured before the update.
    cluster_offsets_ : ndarray of shape (n_clusters,)
        With size limits, what `predict` adds to the squared distance to each centre;
        to 1 - cos for ``metric="cosine"``.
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
        n_clusters: int | str | Sequence[int] = 8,
        *,
        metric: str = "euclidean",
        min_cluster_size: float | None = None,
        max_cluster_size: float | None = None,
        trim: float = 0.0,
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

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    @property
    def _fitted_metric(self) -> str:
        """The metric of the last fit; the parameter, if the centres were assigned."""
        return self._model["metric"] if hasattr(self, "_model") else self.metric

    @property
    def _distance_power(self) -> int:
        return 1 if self._fitted_metric == "cosine" else 2

    def _method(self) -> Metric:
        check_parameter("metric", self.metric, "euclidean", "cosine")
        return Metric(self.metric)

    def _tolerance(self, n_features: int) -> float:
        return self.tol / n_features

    @property
    def _has_own_centers(self) -> bool:
        """Whether `cluster_centers_` is still what the last fit made it."""
        fitted = getattr(self, "_model", {}).get("checksums", ())
        now = checksums(np.asarray(self.cluster_centers_))
        if len(now) != len(fitted):
            return False
        return np.allclose(now, fitted, 1e-12, 1e-9 * np.ptp(fitted))

    def _adopt(self, result: Result, dtype: np.dtype) -> None:
        assert isinstance(result.outcome.model, Centroids)
        # Lazy labels hold the model's centres, which a user's edit must not reach.
        is_shared = is_dask(result.outcome.labels)
        self.cluster_centers_ = result.outcome.model.centers.astype(
            dtype, copy=is_shared
        )
        self._model = {
            "metric": self.metric,
            "checksums": checksums(self.cluster_centers_),
        }
        super()._adopt(result, dtype)

    def _history_step(self, dtype: np.dtype, outcome: Outcome) -> Bunch:
        assert isinstance(outcome.model, Centroids)
        centers = outcome.model.centers.astype(dtype)
        return Bunch(centers=centers, **super()._history_step(dtype, outcome))

    def _current_summary(self) -> dict[str, Any]:
        if self._has_own_centers:
            return self._summary
        return blank_summary(self._fitted_metric, self._n_features_out)

    def _stand_ins(self, workers: Workers) -> tuple[Matrix, Array]:
        centers, weights = self._fitted_model().centers, self._cluster_weights
        if self._has_own_centers:
            return centers, weights
        return centers, np.full(len(centers), weights.sum() / len(centers))

    def _fitted_model(self) -> Centroids:
        centers = np.asarray(self.cluster_centers_)
        if centers.ndim != 2 or not centers.size:
            raise ValueError(
                "cluster_centers_ must have shape (n_clusters, n_features); it has "
                f"shape {centers.shape}."
            )
        on_sphere = self._fitted_metric == "cosine"
        return Centroids(as_centers(centers, on_sphere, "cluster_centers_"), on_sphere)
