"""An early refusal of work that would run out of memory."""

import numpy as np

#: Needs under this many bytes are not worth a check.
_SMALL = 2**27


def require_memory(n_bytes: float, advice: str) -> None:
    """Raise a `MemoryError` with `advice` unless `n_bytes` can be had."""
    if n_bytes < _SMALL:
        return
    import psutil

    error = MemoryError(
        f"This needs about {n_bytes / 2**30:.3g} GiB of memory, more than is "
        f"available. {advice}"
    )
    if n_bytes > psutil.virtual_memory().available:
        raise error
    try:
        np.empty(int(n_bytes), dtype=np.uint8)  # meets a cap on the address space
    except MemoryError:
        raise error from None
