"""`partial_fit`."""

from abc import abstractmethod
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from skcluster._data.validation import check_rows, check_weighted, check_weights
from skcluster._estimators.base import BaseKMeans
from skcluster._estimators.choice import candidates_of
from skcluster._estimators.fitting import fit_source
from skcluster._runtime.types import Array, Data, Matrix
from skcluster._runtime.workers import Workers
from skcluster._solver.geometry import Method
from skcluster._solver.restarts import Plan
from skcluster._sources.memory import InMemory
from skcluster._sources.stream import Stream, Streamed, describe_batch, n_cells


class StreamingKMeans(BaseKMeans):
    """An estimator that also learns from batches."""

    def partial_fit(
        self, X: Data, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add a batch to the rows seen so far, and keep the clusters good for them all.

        Batches go into a weighted summary of bounded size, which can hold rows, so
        their order hardly matters. The centres are found again whenever the new rows
        are many or unlike the earlier ones, and keep their numbers as far as they last.

        It continues from `fit` or from a pickle; `fit` starts afresh. The model is
        unfitted until it has seen k rows. Size limits are refused.

        Parameters
        ----------
        X : array-like, frame or sparse matrix of shape (n_samples, n_features)
            The batch, of any size. `labels_`, `inertia_` and `representative_indices_`
            then describe it, and `n_samples_seen_` counts all rows.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row of the batch.

        Returns
        -------
        self : object
            The estimator. If the call raises or is interrupted, it is left as it was.

        Examples
        --------
        >>> from skcluster import LloydKMeans
        >>> model = LloydKMeans(2, random_state=0)
        >>> for batch in [[0.0], [1.0]], [[2.0]], [[10.0], [12.0]]:
        ...     model = model.partial_fit(batch)
        >>> sorted(model.cluster_centers_.ravel().tolist())
        [1.0, 11.0]
        """
        self._check_parameters()
        method, draft = self._method(), self._copy(vars(self))
        self._check_continuable(method)
        if getattr(X, "shape", ())[:1] == (0,):
            return self
        X = check_rows(X, draft, reset=not hasattr(self, "n_features_in_"))
        weights = check_weights(sample_weight, X.shape[0], may_be_zero=True)
        with Workers(self._n_threads(is_fitted=False)) as workers:
            draft._take(X, weights, method, workers)
        self.__dict__ = draft.__dict__
        return self

    @abstractmethod
    def _stand_ins(self, workers: Workers) -> tuple[Matrix, Array]:
        """Return weighted points that stand for the rows of the last `fit`."""

    def _check_continuable(self, method: Method) -> None:
        if self._rules.has_limits or hasattr(self, "cluster_offsets_"):
            raise ValueError(
                "partial_fit cannot keep to min_cluster_size or max_cluster_size, "
                "which need all rows in one place: use fit."
            )
        if not isinstance(self.init, str) and np.ndim(self.init) == 1:
            raise ValueError(
                "partial_fit cannot start from labels, which are for the rows of one "
                "table: give init as points, or by name."
            )
        fitted = (
            self._summary["geometry"] if hasattr(self, "_summary") else method.metric
        )
        if fitted != method.metric:
            raise ValueError(
                f"The earlier rows were seen as {fitted!r}, and the parameters now say "
                f"{method.metric!r}: set them back, or start afresh with fit."
            )

    def _take(
        self, X: Matrix, weights: Array, method: Method, workers: Workers
    ) -> None:
        """Add a batch to the stream, and set the attributes."""
        stream, is_fitted = self._open_stream(X, workers), self.__sklearn_is_fitted__()
        self.n_samples_seen_ = n_seen = getattr(self, "n_samples_seen_", 0) + X.shape[0]
        candidates = candidates_of(self.n_clusters) or ()
        size = n_cells(max(candidates, default=getattr(self, "n_clusters_", 8) * 2))
        costs = np.zeros(X.shape[0])
        if is_fitted:
            labels, errors = self._predictor().nearest(X, workers)
            costs = np.where(labels < 0, self._borders().cutoff or 0, errors)
        check_weighted(weights, abs(costs).max() ** 0.5, is_part=True)
        seen, counted = method.view(X, weights, workers)
        stream = stream.extended(seen, counted, counted * costs, size, n_seen)

        if is_fitted:
            is_other_k = bool(candidates) and self._n_features_out not in candidates
            is_due = stream.is_stale or is_other_k or self.keep_history
        else:
            is_due = stream.fresh[0] > 0
        is_due = is_due and n_seen >= min(candidates, default=1)
        if is_due or stream.is_full:
            stream = stream.folded(size, n_seen, workers)
        if is_due:
            stream = self._solve(stream, (X, weights), method, workers)
        elif is_fitted:
            given = self._predictor(), self._n_features_out, X, weights, labels, errors
            self.inertia_, self.representative_indices_ = describe_batch(
                *given, workers
            )
            self.labels_ = labels
        self._stream = stream._asdict()

    def _open_stream(self, X: Matrix, workers: Workers) -> Stream:
        if hasattr(self, "_stream"):
            return Stream(**self._stream)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        if not hasattr(self, "_cluster_weights"):
            return Stream.begin(seed, X[:0], np.zeros(0))
        points, weights = self._stand_ins(workers)
        kept = np.flatnonzero(weights)
        return Stream.begin(seed, points[kept], weights[kept], max(self.inertia_, 0))

    def _solve(
        self,
        stream: Stream,
        batch: tuple[Matrix, Array],
        method: Method,
        workers: Workers,
    ) -> Stream:
        """Find the centres of the summary, from today's if there are any."""
        n_seen, is_fitted = self.n_samples_seen_, self.__sklearn_is_fitted__()
        rng = np.random.RandomState([stream.seed, n_seen % 2**32])
        plan, scores = self._plan(batch[0], n_seen, rng), None
        if plan.candidates is not None:
            plan, scores = self._choose(stream, plan, method, workers)
        # The rows of an earlier `fit` have been trimmed already.
        trim = self.trim * stream.sampled_share
        plan = plan._replace(
            rules=plan.rules._replace(trim=trim) if plan.rules and trim else None
        )
        source = Streamed(
            stream, batch, method, self.trim, self._borders().cutoff, workers
        )
        earlier = None
        if is_fitted:
            earlier = self._predictor().labels(source.rows.X, workers)
            if self._n_features_out == plan.n_clusters and earlier.max() >= 0:
                is_brief = plan.refine and not stream.needs_search
                plan = plan._replace(init=earlier, is_brief=is_brief)
        dtype = source.rows.X.dtype
        step = partial(self._history_step, dtype) if self.keep_history else None
        result = fit_source(source, method, plan, workers, step, earlier)
        self._warn_of(result.run, len(source.rows.weights), 5)
        self.__dict__ = self._unfitted_copy(*_OF_THE_STREAM).__dict__
        self._adopt(result._replace(scores=scores), dtype)
        return stream.with_inertia(source.sampled_inertia)

    def _choose(
        self, stream: Stream, plan: Plan, method: Method, workers: Workers
    ) -> tuple[Plan, dict[int, float] | None]:
        """Choose k on the sample, since the cells' means have lost their spread."""
        is_known = self.__sklearn_is_fitted__() and (
            plan.candidates == "auto" or self._n_features_out in (plan.candidates or ())
        )
        if is_known and not stream.is_sampled:
            k, scores = self._n_features_out, getattr(self, "scores_", None)
        else:
            X, weights = stream.sample if len(stream.sample[1]) else stream.cells[:2]
            source = InMemory(X, weights, method, plan, workers)
            result = fit_source(source, method, plan, workers)
            k, scores = len(result.cluster_weights), result.scores
        return plan._replace(n_clusters=k, candidates=None), scores


#: The attributes that outlast new centres.
_OF_THE_STREAM = "n_features_in_", "feature_names_in_", "n_samples_seen_"
