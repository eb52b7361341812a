"""The user's own columns, and what the steps of a Pipeline take each of them for."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from skcluster._estimators.pipelines import steps_of
from skcluster._runtime.types import Array, Data

VECTORIZERS = CountVectorizer, HashingVectorizer


class Column(NamedTuple):
    """One column of a table."""

    name: str
    values: Array
    #: Whether its values are names, even if they look like numbers.
    is_categorical: bool = False
    #: Whether the model reads it.
    is_used: bool = True
    #: The fitted steps that it passes through.
    steps: Sequence[Any] = ()
    #: Whether it only tells which row is which.
    is_index: bool = False


def read_columns(
    X: Data, steps: list[Any], feature_names: Sequence[str] | None = None
) -> list[Column]:
    """Split a table in memory into columns. `steps` are those that it is given to."""
    names, series = _split(X, steps)
    routes = _routes(steps, names)
    if feature_names is not None:
        names = check_names(feature_names, len(series))
    return _index_of(X, names) + [
        Column(
            name,
            np.asarray(values),
            str(getattr(values, "dtype", "")) == "category" or _encodes(route or []),
            route is not None,
            route or [],
        )
        for name, values, route in zip(_unique(names), series, routes, strict=True)
    ]


def _index_of(X: Data, names: list[Any]) -> list[Column]:
    """Return a pandas frame's index as a column, if it has a name, as a key does."""
    name = X.index.name if hasattr(X, "iloc") and X.ndim == 2 else None
    if name is None or name in names:
        return []
    return [Column(str(name), np.asarray(X.index), is_used=False, is_index=True)]


def check_names(feature_names: Sequence[str] | None, n_columns: int) -> list[str]:
    """Return one name for each column; by default x0, x1 and so on."""
    if feature_names is None:
        return [f"x{index}" for index in range(n_columns)]
    if np.shape(feature_names) != (n_columns,):
        raise ValueError(
            f"feature_names has shape {np.shape(feature_names)}; it needs one name for "
            f"each of the {n_columns} columns."
        )
    return [str(name) for name in feature_names]


def _split(X: Data, steps: list[Any]) -> tuple[list[Any], list[Any]]:
    """Return the names and the values of the columns."""
    if hasattr(X, "column_names"):  # an Arrow table
        return X.column_names, X.columns
    if hasattr(X, "columns"):
        is_pandas = hasattr(X, "iloc")
        series = [values for _, values in X.items()] if is_pandas else X.get_columns()
        return list(X.columns), series
    if isinstance(X, list):
        if isinstance(X[0], Mapping):
            keys = list(dict.fromkeys(key for row in X for key in row))
            return keys, [_objects([row.get(key) for row in X]) for key in keys]
        holds_texts = steps and isinstance(steps[0], VECTORIZERS)
        X = _objects(X) if holds_texts else np.array(X, dtype=object)
    if len(X.shape) == 1:
        return [getattr(X, "name", None) or "x0"], [X]
    X = X.toarray() if sparse.issparse(X) else np.asarray(X)
    X = X.reshape(len(X), X[0].size)
    return check_names(None, X.shape[1]), list(X.T)


def _objects(values: list[Any]) -> Array:
    return np.fromiter(values, dtype=object, count=len(values))


def _unique(names: list[Any]) -> list[str]:
    """Return the names as text, with a number after any that came before."""
    taken: dict[str, None] = {}
    for name in map(str, names):
        free, count = name, 1
        while free in taken:
            count += 1
            free = f"{name} ({count})"
        taken[free] = None
    return list(taken)


def _routes(steps: list[Any], names: list[Any]) -> list[list[Any] | None]:
    """Return the steps that each column passes through; None if it is dropped."""
    if not steps or not isinstance(steps[0], ColumnTransformer):
        return [steps] * len(names)
    splitter = steps[0]
    routes: list[list[Any] | None] = [None if splitter.remainder == "drop" else []]
    routes *= len(names)
    for name, part, key in splitter.transformers_:
        if name != "remainder":
            for position in _positions(key, names):
                if part != "drop":
                    routes[position] = steps_of(part)
                elif not routes[position]:
                    routes[position] = None
    return routes


def _positions(key: Any, names: list[Any]) -> list[int]:
    """Return the columns that a `ColumnTransformer` selects with `key`."""

    def position(each: Any) -> Any:
        return names.index(each) if isinstance(each, str) else each

    if isinstance(key, slice):  # a slice of names includes its end
        stop = position(key.stop) + 1 if isinstance(key.stop, str) else key.stop
        return list(range(len(names))[position(key.start) : stop : key.step])
    keys = np.atleast_1d(key)
    if keys.dtype == bool:
        return np.flatnonzero(keys).tolist()
    return [position(each) for each in keys.tolist()]


def _encodes(steps: list[Any]) -> bool:
    """Tell whether the steps take their input for categories."""
    first = next((step for step in steps if not isinstance(step, SimpleImputer)), None)
    return isinstance(first, OneHotEncoder | OrdinalEncoder)
