"""Telling numbers, dates, categories, texts and identifiers apart."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np

from skcluster._runtime.types import Array
from skcluster.inspection._columns import VECTORIZERS, Column
from skcluster.inspection._groups import Groups
from skcluster.inspection._profiles import Categories, Numbers, Profile
from skcluster.inspection._words import is_missing

#: Strings that seldom repeat are texts from this many words on average, or else names.
_TEXT_WORDS = 3
#: Up to this many different strings may be categories even if each occurs once.
_FEW_LEVELS = 5
#: More different phrases than this are texts, even if they often repeat.
_MOST_LEVELS = 200


def profile_of(column: Column, groups: Groups) -> Profile | Literal["text", "names"]:
    """Profile a column, or say that it holds texts, or names that identify rows."""
    name, values = column.name, column.values
    if column.is_index or _is_identifier(column):
        return "names"
    if values.dtype.kind in "mM" and not np.isnat(values).all():
        return _times(name, values, groups)
    if values.dtype.kind in "iuf" and not column.is_categorical:
        numbers = values.astype(np.float64)
        if not ((numbers == 0) | (numbers == 1) | np.isnan(numbers)).all():
            return Numbers(name, numbers, groups)
    elif any(isinstance(step, VECTORIZERS) for step in column.steps[:1]):
        return "text"

    codes, levels = _encode(values)
    known = [level for level in levels if level is not None]
    if known and not column.is_categorical:
        if values.dtype == object and (typed := _typed(levels, known)) is not None:
            return profile_of(column._replace(values=typed[codes]), groups)
        is_varied = len(known) > max(len(values) / 2, _FEW_LEVELS)
        is_wordy = np.mean([len(str(each).split()) for each in known]) >= _TEXT_WORDS
        if is_wordy and (is_varied or len(known) > _MOST_LEVELS):
            return "text"
        if is_varied:
            return "names"
    return Categories(name, codes, levels, groups)


def _is_identifier(column: Column) -> bool:
    """Tell whether a column that the model drops has an integer for each row."""
    values = column.values
    if column.is_used or values.dtype.kind not in "iu":
        return False
    return len(np.unique(values)) == len(values) > _FEW_LEVELS


def _encode(values: Array) -> tuple[Array, list[Any]]:
    """Return each value's code, and the distinct values; None for all missing ones."""
    if values.dtype != object:
        distinct, codes = np.unique(values, return_inverse=True)
        found = distinct.tolist()
    else:
        seen: dict[Any, int] = {}
        keys = (each if each.__hash__ else str(each) for each in values)
        codes = np.array([seen.setdefault(key, len(seen)) for key in keys])
        found = list(seen)
    found = [None if is_missing(each) else each for each in found]
    # In a fixed order, so that the order of the rows settles no tie.
    levels = sorted(set(found), key=lambda level: (level is None, str(level)))
    places = {level: place for place, level in enumerate(levels)}
    return np.array([places[each] for each in found])[codes], levels


def _typed(levels: list[Any], known: list[Any]) -> Array | None:
    """Return Python numbers, dates or durations as an array of their own type."""
    if all(isinstance(each, bool) for each in known):
        return None
    if all(isinstance(each, Real | Decimal) for each in known):
        return np.array(levels, dtype=np.float64)
    if all(isinstance(each, timedelta) for each in known):
        return np.array(levels, dtype="m8[us]")
    if all(isinstance(each, date) for each in known):
        local = [
            each.replace(tzinfo=None) if isinstance(each, datetime) else each
            for each in levels
        ]
        return np.array(local, dtype="M8[us]")
    return None


def _times(name: str, values: Array, groups: Groups) -> Numbers:
    """Profile dates or durations: in whole days if they all are, or else in seconds."""
    kind, known = values.dtype.kind, values[~np.isnat(values)]
    dtype = (
        f"{kind}8[D]" if (known.astype(f"{kind}8[D]") == known).all() else f"{kind}8[s]"
    )
    numbers = np.where(np.isnat(values), np.nan, values.astype(dtype).astype(np.int64))
    return Numbers(name, numbers, groups, lambda at: np.int64(at).astype(dtype))
