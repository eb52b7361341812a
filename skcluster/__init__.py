"""Fast k-means and kernel k-means for scikit-learn."""

import copyreg
import importlib
import pkgutil
from typing import Any

from skcluster._estimators.kernel_kmeans import KernelKMeans
from skcluster._estimators.lloyd_kmeans import LloydKMeans

__all__ = ["KernelKMeans", "LloydKMeans"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    """Import a public module, such as `skcluster.metrics`, when it is first named."""
    if name in (module.name for module in pkgutil.iter_modules(__path__)):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def blank_estimator(name: str) -> Any:
    """Return the estimator of this name for a pickle to fill in.

    Stored models call this, so that they name no private module and those can move.
    Setting the classes' `__module__` would do the same, but hide their source.
    """
    return object.__new__(globals()[name])


def _reduce(model: KernelKMeans | LloydKMeans) -> tuple[Any, ...]:
    return blank_estimator, (type(model).__name__,), model.__getstate__()


copyreg.pickle(KernelKMeans, _reduce)
copyreg.pickle(LloydKMeans, _reduce)
