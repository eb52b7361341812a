"""What the two estimators share: the outline of `fit`, its checks and its warnings."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.base import ClassNamePrefixFeaturesOutMixin as NamedColumnsMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Bunch, Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from skcluster._bordered import bordered
from skcluster._data.blocks import Blocks, apply_lazily, check_lazy_rows, is_dask
from skcluster._data.validation import (
    check_parameter,
    check_points,
    check_rows,
    check_weights,
)
from skcluster._estimators.choice import TYPICAL_K, candidates_of
from skcluster._estimators.fitting import Result, fit_source
from skcluster._estimators.stored import PRIVATE, from_stored, to_stored
from skcluster._euclidean.sketch import sample_blocks
from skcluster._runtime.types import Array, Data, Matrix
from skcluster._runtime.workers import Workers
from skcluster._scoring import score_model
from skcluster._solver.geometry import Method, Model, Outcome, Source
from skcluster._solver.lloyd import Ending, Run, StopRule
from skcluster._solver.partition import Borders
from skcluster._solver.restarts import Plan
from skcluster._solver.rules.request import Rules
from skcluster._solver.search.policy import sample_size
from skcluster._solver.seeding import SEEDERS
from skcluster._sources.dask import OnDask
from skcluster._sources.memory import InMemory


class BaseKMeans(NamedColumnsMixin, ClusterMixin, TransformerMixin, BaseEstimator, ABC):
    """Base of `LloydKMeans` and `KernelKMeans`."""

    n_clusters: Any
    min_cluster_size: float | None
    max_cluster_size: float | None
    trim: float
    init: Any
    n_init: int | str
    refine: bool | str
    max_iter: int
    tol: float
    keep_history: bool
    n_jobs: int | None
    verbose: int
    random_state: int | np.random.RandomState | None
    n_clusters_: int
    n_samples_seen_: int
    labels_: Array
    inertia_: float
    representative_indices_: Array
    #: See `stored`.
    _model: dict[str, Any]
    _summary: dict[str, Any]
    _cluster_weights: Array
    _stream: dict[str, Any]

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
        self._check_parameters()
        method, draft = self._method(), self._unfitted_copy()
        open_source: Callable[[Method, Plan, Workers], Source]
        if is_dask(X):
            X = Blocks.of(X, sample_weight, draft, reset=True)
            open_source = partial(OnDask, X)
        else:
            X = check_rows(X, draft, reset=True)
            open_source = partial(InMemory, X, check_weights(sample_weight, X.shape[0]))
        plan = self._plan(X, X.shape[0], check_random_state(self.random_state))
        step = partial(self._history_step, X.dtype) if self.keep_history else None
        with Workers(self._n_threads(is_fitted=False), self.verbose) as workers:
            source = open_source(method, plan, workers)
            result = fit_source(source, method, plan, workers, step)
        self._warn_of(result.run, len(source.rows.weights))
        draft._adopt(result, X.dtype)
        draft.n_samples_seen_ = int(X.shape[0])
        self.__dict__ = draft.__dict__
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

        Size limits add `cluster_offsets_` to the squared distances. With `trim`, a row
        beyond `trim_distance_` gets -1.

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
        check_is_fitted(self)
        with Workers(self._n_threads()) as workers:
            if is_dask(X):
                blocks = Blocks.of(X, sample_weight, self)
                size = sample_size(self._n_features_out)
                X, weights, *_ = sample_blocks(blocks, size, 0, 0, workers)
            else:
                X = check_rows(X, self)
                weights = check_weights(sample_weight, X.shape[0])
            predict = partial(self._predictor().labels, workers=workers)
            return score_model(self._current_summary(), X, weights, predict, workers)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model") or hasattr(self, "cluster_centers_")

    def __getstate__(self) -> dict[str, Any]:
        return to_stored(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(from_stored(state))

    @abstractmethod
    def _method(self) -> Method:
        """Return the metric or kernel that the parameters name."""

    @abstractmethod
    def _fitted_model(self) -> Model:
        """Return the centres, ready for new rows."""

    def _current_summary(self) -> dict[str, Any]:
        """Return what `score` knows of the rows behind today's centres."""
        return self._summary

    def _predictor(self) -> Model:
        """Return the centres, with the borders that size limits or trimming gave."""
        borders = self._borders()
        is_plain = borders.offsets is None and borders.cutoff is None
        return bordered(self._fitted_model(), None if is_plain else borders)

    def _borders(self) -> Borders:
        offsets = getattr(self, "cluster_offsets_", None)
        distance = getattr(self, "trim_distance_", None)
        if offsets is not None:
            offsets = np.asarray(offsets, np.float64)
            if offsets.shape != (self._n_features_out,):
                raise ValueError(
                    f"cluster_offsets_ has shape {offsets.shape}, and there are "
                    f"{self._n_features_out} clusters: assign one offset for each."
                )
        cutoff = None if distance is None else distance**self._distance_power
        return Borders(offsets, cutoff, getattr(self, "_model", {}).get("reference"))

    @property
    def _distance_power(self) -> int:
        """The power of `transform`'s distance that a row adds to the inertia."""
        return 2

    @property
    def _rules(self) -> Rules:
        return Rules(self.min_cluster_size, self.max_cluster_size, self.trim)

    def _n_threads(self, *, is_fitted: bool = True) -> int | None:
        return self.n_jobs

    def _copy(self, attributes: Mapping[str, Any]) -> Self:
        """Return a draft for a fit to write to, so that a failure changes nothing."""
        draft = object.__new__(type(self))
        draft.__dict__ = dict(attributes)
        return draft

    def _unfitted_copy(self, *kept: str) -> Self:
        """Return a draft without the fitted attributes, apart from those `kept`."""
        names = {name for name in vars(self) if name.endswith("_") or name in PRIVATE}
        dropped = names.difference(kept)
        return self._copy({k: v for k, v in vars(self).items() if k not in dropped})

    def _adopt(self, result: Result, dtype: np.dtype) -> None:
        """Set the fitted attributes."""
        self.labels_, self.inertia_, self.representative_indices_ = result.outcome[1:4]
        offsets, cutoff, reference = result.outcome.borders or Borders()
        if offsets is not None:
            self.cluster_offsets_ = offsets
        if cutoff is not None:
            self.trim_distance_ = float(max(cutoff, 0) ** (1 / self._distance_power))
        if reference is not None:
            self._model["reference"] = reference
        self.n_iter_, self._summary = result.run.n_iter, result.summary
        self._cluster_weights = result.cluster_weights
        self.n_clusters_ = len(result.cluster_weights)
        if result.scores is not None:
            self.scores_ = result.scores
        if self.keep_history:
            self.history_ = result.run.history

    def _history_step(self, dtype: np.dtype, outcome: Outcome) -> Bunch:
        return Bunch(labels=outcome.labels, inertia=outcome.inertia)

    def _apply(self, method: Literal["labels", "distances"], X: Data) -> Any:
        check_is_fitted(self)
        function = getattr(self._predictor(), method)
        if is_dask(X):
            n_columns = self._n_features_out if method == "distances" else None
            # Later edits of the centres must not reach a lazy result.
            function = deepcopy(function)
            return apply_lazily(function, check_lazy_rows(X, self), n_columns)
        X = check_rows(X, self)
        with Workers(self._n_threads()) as workers:
            return function(X, workers)

    def _check_parameters(self) -> None:
        candidates_of(self.n_clusters)
        self._rules.check()
        check_parameter("n_init", self.n_init, "auto", kind=Integral, least=1)
        check_parameter("refine", self.refine, "auto", False, True)
        check_parameter("max_iter", self.max_iter, kind=Integral, least=1)
        check_parameter("tol", self.tol, kind=Real, least=0)
        check_parameter("keep_history", self.keep_history, False, True)
        check_parameter("n_jobs", self.n_jobs, None, kind=Integral)
        check_parameter("verbose", self.verbose, False, True, kind=Integral, least=0)
        if isinstance(self.init, str) or np.ndim(self.init) == 0:
            check_parameter("init", self.init, *SEEDERS)

    def _plan(
        self, X: Matrix | Blocks, n_rows: int, rng: np.random.RandomState
    ) -> Plan:
        """Return what the parameters ask of `n_rows` rows that are as wide as `X`."""
        is_seeded, asked = isinstance(self.init, str), candidates_of(self.n_clusters)
        is_given = asked is not None and isinstance(self.n_clusters, Integral)
        if asked and asked[0] > n_rows:
            raise ValueError(
                f"n_clusters={self.n_clusters} is more than the rows of X "
                f"(n_samples={n_rows}): ask for fewer clusters."
            )
        if not (is_given or is_seeded):
            raise ValueError(
                f"n_clusters={self.n_clusters!r} chooses k, and init is a start for "
                "one k: give init by name, or n_clusters as an integer."
            )
        possible = [k for k in asked or [TYPICAL_K] if k <= n_rows] or [n_rows]
        refine = is_seeded if self.refine == "auto" else bool(self.refine)
        # Runs from a given start are all the same.
        is_repeated = (is_seeded or refine) and self.n_init != "auto"
        n_runs = int(self.n_init) if is_repeated else 1
        return Plan(
            max(possible[0], min(possible[-1], TYPICAL_K)),
            self.init if is_seeded else self._given_start(X),
            refine,
            rng.randint(2**31 - 1, size=n_runs).tolist(),
            StopRule(int(self.max_iter), self._tolerance(X.shape[1])),
            self._rules if self._rules.has_limits or self.trim else None,
            None if is_given else possible if asked else "auto",
        )

    def _given_start(self, X: Matrix | Blocks) -> Array:
        return check_points(self.init, self.n_clusters, X)

    def _tolerance(self, n_features: int) -> float:
        """Return `tol` as a share of the total variance."""
        return self.tol

    def _warn_of(self, run: Run, n_distinct: int, depth: int = 3) -> None:
        sizes = run.partition.sizes()
        k, n_filled = len(sizes), np.count_nonzero(sizes)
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
        elif n_filled < k:
            message = f"Only {n_filled} of n_clusters={k} clusters have rows: "
            message += (
                "there are too few distinct rows."
                if n_distinct < k
                else "X has enough distinct rows, but the metric or kernel cannot tell "
                "them apart. With a kernel, raise gamma."
            )
        else:
            return
        warnings.warn(message, ConvergenceWarning, stacklevel=depth)
