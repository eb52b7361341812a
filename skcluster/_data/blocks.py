"""Rows that live in the blocks of a Dask array. Only this module imports Dask."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from numbers import Real
from typing import Any, NamedTuple, Self, TypeAlias
from uuid import uuid4

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from skcluster._data.rows import generic_direction
from skcluster._data.validation import (
    check_one_per_row,
    check_rows,
    check_weights,
    is_single_frame,
)
from skcluster._runtime.types import Array, Data, Matrix
from skcluster._runtime.workers import Workers

#: Results that one task merges: memory on a worker against the depth of the tree.
_FAN_IN = 8
#: The share of their spread by which values may differ when they are computed again.
_JITTER = 1e-5


def is_dask(X: object) -> bool:
    """Tell whether `X` is a Dask array, data frame or series."""
    return type(X).__module__.partition(".")[0] in ("dask", "dask_expr")


def check_lazy_rows(X: Data, estimator: BaseEstimator, *, reset: bool = False) -> Any:
    """Return `X` as a Dask array in blocks of whole rows, and note or check its width.

    The values are checked later, block by block.
    """
    if X.ndim != 2:
        raise ValueError(
            f"X must have 2 dimensions, rows and features; it has {X.ndim}."
        )
    if hasattr(X, "columns"):
        from dask.dataframe.utils import make_meta

        blank = make_meta(X)
        X = X.astype(np.float32 if is_single_frame(X) else np.float64).to_dask_array()
    else:
        X = X.copy().compute_chunk_sizes() if np.isnan(X.shape[1]) else X
        blank = np.empty((1, X.shape[1]))
    validate_data(estimator, blank, reset=reset, skip_check_array=True)
    return X.rechunk({1: -1})


def apply_lazily(
    method: Callable[[Matrix, Workers], Array], X: Any, n_columns: int | None = None
) -> Any:
    """Return the labels, or `n_columns` distances, that `method` gives each row."""
    layout: dict[str, Any]
    if n_columns is None:
        blank, layout = np.empty(0, dtype=np.int32), {"drop_axis": 1}
    else:
        blank = np.empty((0, n_columns), dtype=precision_of(X))
        layout = {"chunks": (X.chunks[0], (n_columns,))}
    task = partial(_apply, method, blank)
    return X.map_blocks(task, meta=blank, name=_new_name(), **layout)


def precision_of(X: Any) -> np.dtype:
    """Return the dtype that the blocks of `X` have once they are checked."""
    return np.dtype(np.float32 if X.dtype in (np.float32, np.float16) else np.float64)


class Block(NamedTuple):
    """The rows of one block that have a positive weight."""

    X: Matrix
    weights: Array
    positions: Array  #: in the whole array
    labels: Array | None  #: if any were given

    def where(self, kept: Array) -> "Block":
        """Return the rows that the mask `kept` selects."""
        if kept.all():
            return self
        return Block._make(None if part is None else part[kept] for part in self)


View: TypeAlias = Callable[[Block, Workers], Block]


class Blocks:
    """Weighted rows that are never all in one place.

    Nothing is kept on the workers between two calls of `reduce`. So a lost worker
    loses nothing, graphs do not grow, and the rows need not fit in memory.
    """

    def __init__(self, X: Any, sample_weight: ArrayLike | None) -> None:
        self._X = _with_lengths(X)
        self.shape, self.dtype = self._X.shape, precision_of(X)
        #: The rows of the largest block.
        self.longest = max(self._X.chunks[0])
        self._views: tuple[View, ...] = ()
        #: By block, a checksum of the rows and one of the weights, from the first pass.
        self._checksums: dict[int, Array] = {}
        self._weights: Any = sample_weight
        if not isinstance(sample_weight, Real | None):
            self._weights = self._aligned(sample_weight)

    @classmethod
    def of(
        cls, X: Data, weights: Any, estimator: BaseEstimator, *, reset: bool = False
    ) -> Self:
        """Return what a user passed, and note or check its width."""
        rows = check_lazy_rows(X, estimator, reset=reset)
        if not (hasattr(X, "columns") and hasattr(weights, "to_dask_array")):
            return cls(rows, weights)
        lengths = _lengths(X)
        if lengths != _lengths(weights):
            return cls(rows, weights)
        # Apart, a frame and its column would each repeat a shuffle, in their own order.
        both = X.map_partitions(_side_by_side, weights, align_dataframes=False)
        both = both.to_dask_array(lengths)
        return cls(both[:, :-1].astype(rows.dtype), both[:, -1])

    @property
    def X(self) -> Any:
        """The rows. A block that differs from the first pass's fails to compute."""
        task = partial(_unchanged, self._checksums)
        return self._X.map_blocks(
            task, meta=np.empty((0, 0), self._X.dtype), name=_new_name()
        )

    def seen_through(self, view: View) -> Self:
        """Return these blocks with `view` applied to each whenever it is read."""
        seen = copy(self)
        seen._views = *self._views, view
        return seen

    def reduce(
        self,
        measure: Callable[[Block, Workers], Any],
        merge: Callable[[Sequence[Any]], Any],
        labels: Array | None = None,
    ) -> Any:
        """Measure each block where it lives, and merge the results in a fixed order."""
        import dask.array as da

        starts = np.cumsum((0, *self._X.chunks[0][:-1]))
        results = da.map_blocks(
            partial(_measure, measure, self._views, bool(self._checksums)),
            self._X,
            self._weights,
            da.from_array(starts[:, None], chunks=1),
            None if labels is None else self._aligned(labels),
            chunks=(1, 1),
            meta=np.empty((0, 0), dtype=object),
            name=_new_name(),
        )
        merged = da.reduction(
            results,
            partial(_merge, merge),
            partial(_merge, merge),
            axis=0,
            keepdims=True,
            dtype=object,
            split_every=_FAN_IN,
            meta=np.empty((0, 0), dtype=object),
        )
        result, checksums = merged.compute()[0, 0]
        for start, sums in checksums.items():
            _require_same(self._checksums.setdefault(start, sums), sums)
        if result is None:
            raise ValueError(
                "No row counts: every sample_weight is zero, or metric='cosine' met "
                "only all-zero rows."
            )
        return result

    def _aligned(self, values: Any) -> Any:
        """Return one value per row as a column, in the blocks of the rows."""
        import dask.array as da

        if hasattr(values, "to_dask_array"):
            values = values.astype(np.float64).to_dask_array()
        values = _with_lengths(values) if is_dask(values) else np.asarray(values)
        check_one_per_row("sample_weight", values, self.shape[0])
        chunks = self._X.chunks[0], 1
        if is_dask(values):
            return values[:, None].rechunk(chunks)
        return da.from_array(values[:, None], chunks, name=False).persist()  # sent once


def _lengths(frame: Any) -> tuple[int, ...]:
    return tuple(frame.map_partitions(len).compute())


def _side_by_side(frame: Any, weights: Any) -> Any:
    frame = frame.astype(np.float64).set_axis(range(frame.shape[1]), axis=1)
    return frame.assign(weight=weights.astype(np.float64).to_numpy())


def _checksum(values: Array) -> tuple[float, float]:
    """Return a sum that depends on the order of `values`, and its rounding error."""
    offsets = values - values.mean(dtype=np.float64)
    noise = _JITTER * np.linalg.norm(offsets)
    noise += 4 * np.finfo(values.dtype).eps * abs(values[0]) * len(values) ** 0.5
    return offsets @ np.linspace(-1, 1, len(values)), float(noise)


def _row_checksum(X: Matrix) -> tuple[float, float]:
    with np.errstate(all="ignore"):
        return _checksum(X @ generic_direction(X.shape[1]).astype(X.dtype))


def _require_same(first: Array, now: Array) -> None:
    if (abs(first[..., 0] - now[..., 0]) > first[..., 1]).any():
        raise ValueError(
            "A block of X or sample_weight changed between two passes, as the order of "
            "rows can after set_index, merge or shuffle. Call persist() on the "
            "collection first, and take X and the weights from its result."
        )


def _unchanged(checksums: dict[int, Array], X: Data, block_info: Any) -> Data:
    if X.shape[0]:
        first = checksums[block_info[0]["array-location"][0][0]][0]
        _require_same(first, np.array(_row_checksum(check_rows(X))))
    return X


def _with_lengths(X: Any) -> Any:
    return X.copy().compute_chunk_sizes() if np.isnan(X.shape[0]) else X


def _new_name() -> str:
    return f"skcluster-{uuid4().hex}"  # saves Dask from hashing the model


def _apply(method: Callable[[Matrix, Workers], Array], blank: Array, X: Data) -> Array:
    if not X.shape[0]:
        return blank
    with Workers(1) as workers:
        return method(check_rows(X), workers)


def _measure(
    measure: Callable[[Block, Workers], Any],
    views: tuple[View, ...],
    is_checked: bool,
    X: Data,
    weights: Any,
    start: Array,
    labels: Array | None,
) -> Array:
    n_rows, result, checksums = X.shape[0], None, {}
    if n_rows:
        is_column = np.ndim(weights) > 0
        weights = weights[:, 0] if is_column else weights
        weights = check_weights(weights, n_rows, may_be_zero=True)
        labels = None if labels is None else labels[:, 0]
        with config_context(assume_finite=is_checked):
            X = check_rows(X)
        of_weights = _checksum(weights) if is_column else (0.0, 0.0)
        checksums[start.item()] = np.array([_row_checksum(X), of_weights])
        block = Block(
            X, weights, np.arange(start.item(), start.item() + n_rows), labels
        )
        block = block.where(weights > 0)
        with Workers(1) as workers:
            for view in views:
                block = view(block, workers) if len(block.weights) else block
            if len(block.weights):
                result = measure(block, workers)
    return _boxed((result, checksums))


def _merge(merge: Callable[[Sequence[Any]], Any], boxes: Array, **_: object) -> Array:
    results = [result for result, _ in boxes.ravel() if result is not None]
    checksums = {key: sums[key] for _, sums in boxes.ravel() for key in sums}
    if len(results) > 1:
        results = [merge(results)]
    return _boxed((results[0] if results else None, checksums))


def _boxed(result: object) -> Array:
    box = np.empty((1, 1), dtype=object)
    box[0, 0] = result
    return box
