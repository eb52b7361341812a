"""Values as a reader would write them."""

from datetime import datetime, time, timedelta
from numbers import Integral, Real
from typing import Any

import numpy as np

TIMES = "\N{MULTIPLICATION SIGN}"
MISSING = "missing"


def is_missing(value: Any) -> bool:
    """Tell whether `value` is None, or one of the NaNs, which never equal anything."""
    is_same = value == value
    return value is None or (np.ndim(is_same) == 0 and str(is_same) != "True")


def show(value: Any, digits: int = 3) -> str:
    """Return any value as one line of printable text."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]").item()
    if is_missing(value):
        return MISSING
    if isinstance(value, Real) and not isinstance(value, bool):
        return _number(value, digits)
    if isinstance(value, datetime):
        is_day = value.time() == time()
        return f"{value:%Y-%m-%d}" if is_day else f"{value:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, timedelta):
        return str(value).removesuffix(", 0:00:00")
    text = " ".join(str(value).split())
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _number(value: Any, digits: int) -> str:
    """Keep `digits` significant digits, and all of those before the point."""
    size = abs(value)
    if not isinstance(value, Integral) and not 10 ** (digits - 1) <= size < 1e15:
        return f"{value + 0.0:.{digits}g}"
    # Years and identifiers take no commas.
    is_plain = size < 10_000 or isinstance(value, Integral)
    return str(round(value)) if is_plain else f"{round(value):,}"


def percent(share: float, decimals: int = 0) -> str:
    """Return a share in percent, never rounded to none or to all."""
    step = 10.0**-decimals
    if 0 < share * 100 < step / 2:
        return f"<{step:g}%"
    if 1e-7 < 100 - share * 100 <= step / 2:
        return f">{100 - step:g}%"
    return f"{share:.{decimals}%}"


def shorten(text: str, width: int) -> str:
    """Cut `text` to `width` characters."""
    return text if len(text) <= width else text[: width - 1].rstrip() + "…"


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
