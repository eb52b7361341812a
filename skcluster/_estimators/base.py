"""What the two estimators share: the outline of `fit`, its checks and its warnings."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.base import ClassNamePrefixFeaturesOutMixin as NamedColumnsMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Bunch, Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from skcluster._data.blocks import Blocks, apply_lazily, check_lazy_rows, is_dask
from skcluster._data.rows import DistinctRows
from skcluster._data.validation import check_parameter, check_rows, check_weights
from skcluster._euclidean.distributed import sample_blocks, survey
from skcluster._euclidean.sketch import sample_size
from skcluster._runtime.types import Array, Data, Matrix
from skcluster._runtime.workers import Workers
from skcluster._scoring import score_model
from skcluster._solver.lloyd import Ending, Run, StopRule
from skcluster._solver.protocol import Centers, Space
from skcluster._solver.restarts import Plan, solve
from skcluster._solver.seeding import SEEDERS


class Model(Protocol):
    """Fitted centres."""

    def labels(self, X: Matrix, workers: Workers) -> Array:
        """Return each row's nearest centre."""

    def distances(self, X: Matrix, workers: Workers) -> Array:
        """Return the (n, k) distances."""


class BaseKMeans(NamedColumnsMixin, ClusterMixin, TransformerMixin, BaseEstimator, ABC):
    """Base of `LloydKMeans` and `KernelKMeans`."""

    n_clusters: int
    init: Any
    n_init: int | str
    refine: bool | str
    max_iter: int
    tol: float
    keep_history: bool
    n_jobs: int | None
    verbose: int
    random_state: int | np.random.RandomState | None
    labels_: Array
    inertia_: float
    representative_indices_: Array
    #: What `score` knows of the training rows.
    _summary: dict[str, Any]

    def fit(
        self, X: Data, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : array-like, frame, sparse or Dask array of shape (n_samples, n_features)
            The rows to cluster.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            An integer weight equals repeating the row, and zero equals leaving it out.

        Returns
        -------
        self : object
            The fitted estimator. If `fit` raises or is interrupted, the estimator is
            left as it was.
        """
        previous = vars(self).copy()
        try:
            self._check_parameters()
            self.__dict__.pop("history_", None)
            if is_dask(X):
                X = Blocks(check_lazy_rows(X, self, reset=True), sample_weight)
                fit = partial(self._fit_blocks, X)
            else:
                X = check_rows(X, self, reset=True)
                fit = partial(self._fit, X, check_weights(sample_weight, X.shape[0]))
            if X.shape[0] < self.n_clusters:
                raise ValueError(
                    f"n_clusters={self.n_clusters} is more than the rows of X "
                    f"(n_samples={X.shape[0]}): ask for fewer clusters."
                )
            with Workers(self._n_threads, self.verbose) as workers:
                run = fit(workers)
            self._warn_of(run)
        except BaseException:
            self.__dict__ = previous
            raise
        return self

    def fit_predict(
        self, X: Data, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Cluster the rows of `X` and return their labels.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The same as `labels_`.
        """
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(
        self, X: Data, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Cluster the rows of `X` and return their distances to the centres.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        distances : ndarray of shape (n_samples, n_clusters)
            The same as `transform(X)`.
        """
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Data) -> Array:
        """Return the nearest centre of each row; ties go to the lower index.

        Parameters
        ----------
        X : array-like, frame, sparse or Dask array of shape (n_samples, n_features)
            The rows to label.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Cluster indices; a lazy Dask array if `X` is a Dask collection.
        """
        return self._apply("labels", X)

    def transform(self, X: Data) -> Array:
        """Return the distance from each row to each centre.

        Parameters
        ----------
        X : array-like, frame, sparse or Dask array of shape (n_samples, n_features)
            The rows to measure.

        Returns
        -------
        distances : ndarray of shape (n_samples, n_clusters)
            Euclidean distances, in the feature space for a kernel; 1 - cos for
            ``metric="cosine"``. They have the precision of `X`, and are lazy if it is.
        """
        return self._apply("distances", X)

    def score(
        self, X: Data, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Judge how well the clusters are separated, for choosing a model.

        Unlike `KMeans.score` this is not the negative inertia, which always favours
        more clusters. It is finite, and comparable on the same rows across k, kernels
        and kernel parameters (across k only for a precomputed kernel). The formula is
        that of `skcluster.metrics.separation_score`, on a bounded sample of `X`
        together with a summary of the training rows.

        Parameters
        ----------
        X : array-like, frame, sparse or Dask array of shape (n_samples, n_features)
            The rows to judge on: held-out ones, or the training rows.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            An integer weight equals repeating the row.

        Returns
        -------
        score : float
            Higher is better.
        """
        check_is_fitted(self, "_summary")
        with Workers(self._n_threads) as workers:
            if is_dask(X):
                blocks = Blocks(check_lazy_rows(X, self), sample_weight)
                size = sample_size(self._n_features_out)
                X, weights, *_ = sample_blocks(blocks, size, 0, 0, workers)
            else:
                X = check_rows(X, self)
                weights = check_weights(sample_weight, X.shape[0])
            predict = partial(self._fitted_model().labels, workers=workers)
            return score_model(self._summary, X, weights, predict, workers)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        # Lazy labels would drag the training data along.
        state = dict(super().__getstate__())
        if is_dask(state.get("labels_")):
            del state["labels_"]
            if "history_" in state:
                state["history_"] = [
                    Bunch(**{key: step[key] for key in step if key != "labels"})
                    for step in state["history_"]
                ]
        return state

    @property
    def _n_threads(self) -> int | None:
        return self.n_jobs

    @property
    def _refines(self) -> bool:
        return (
            isinstance(self.init, str) if self.refine == "auto" else bool(self.refine)
        )

    @abstractmethod
    def _fit(self, X: Matrix, weights: Array, workers: Workers) -> Run:
        """Set the fitted attributes."""

    @abstractmethod
    def _fit_blocks(self, blocks: Blocks, workers: Workers) -> Run:
        """Set the fitted attributes, from rows in Dask blocks."""

    @abstractmethod
    def _fitted_model(self) -> Model:
        """Return the centres, ready for new rows."""

    def _apply(self, method: Literal["labels", "distances"], X: Data) -> Any:
        check_is_fitted(self)
        function = getattr(self._fitted_model(), method)
        if is_dask(X):
            n_columns = self._n_features_out if method == "distances" else None
            return apply_lazily(function, check_lazy_rows(X, self), n_columns)
        X = check_rows(X, self)
        with Workers(self._n_threads) as workers:
            return function(X, workers)

    def _check_parameters(self) -> None:
        check_parameter("n_clusters", self.n_clusters, kind=Integral, least=1)
        check_parameter("n_init", self.n_init, "auto", kind=Integral, least=1)
        check_parameter("refine", self.refine, "auto", False, True)
        check_parameter("max_iter", self.max_iter, kind=Integral, least=1)
        check_parameter("tol", self.tol, kind=Real, least=0)
        check_parameter("keep_history", self.keep_history, False, True)
        check_parameter("n_jobs", self.n_jobs, None, kind=Integral)
        check_parameter("verbose", self.verbose, False, True, kind=Integral, least=0)
        if isinstance(self.init, str) or np.ndim(self.init) == 0:
            check_parameter("init", self.init, *SEEDERS)

    def _seeds(self) -> Array:
        """Return a seed for each restart. Runs from a given start are all the same."""
        is_random = isinstance(self.init, str) or self._refines
        n_runs = self.n_init if is_random and not isinstance(self.n_init, str) else 1
        return check_random_state(self.random_state).randint(2**31 - 1, size=n_runs)

    def _solve(
        self,
        space: Space,
        start: str | Centers,
        seeds: Array,
        record: Callable[[Any], Any],
        tol: float,
    ) -> Run:
        """Run the solver, and set `n_iter_` and `history_`."""
        plan = Plan(
            int(self.n_clusters),
            start,
            self._refines,
            seeds.tolist(),
            StopRule(int(self.max_iter), tol),
            record if self.keep_history else None,
        )
        run = solve(space, plan)
        self.n_iter_ = run.n_iter
        if self.keep_history:
            self.history_ = run.history
        return run

    def _adopt_blocks(self, blocks: Blocks, model: Model) -> None:
        """Set the attributes that describe all the rows, under the final `model`."""
        self.labels_ = apply_lazily(model.labels, blocks.X)
        self.inertia_, self.representative_indices_ = survey(
            blocks, model, self.n_clusters
        )

    def _warn_of(self, run: Run) -> None:
        n_filled = np.count_nonzero(run.partition.sizes())
        if run.ending is Ending.MAX_ITER:
            message = (
                f"The loop had not converged after max_iter={self.max_iter} "
                "iterations. Raise max_iter or tol."
            )
        elif run.ending is Ending.CYCLED:
            message = (
                "The loop was stopped because its labels cycle, as they can when the "
                "kernel is indefinite. Try other kernel parameters."
            )
        elif n_filled < self.n_clusters:
            message = (
                f"Only {n_filled} of n_clusters={self.n_clusters} clusters have rows: "
                "there are too few distinct rows, as the metric or kernel sees them."
            )
        else:
            return
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def input_labels(
    X: Matrix, rows: DistinctRows, labels: Array, predict: Callable[[Matrix], Array]
) -> Array:
    """Spread the distinct rows' `labels` over `X`, and `predict` the rows left out."""
    spread = labels.take(rows.target)
    left_out = np.flatnonzero(rows.target < 0)
    if len(left_out):
        spread[left_out] = predict(X[left_out])
    return spread
