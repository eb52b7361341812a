"""Fast k-means and kernel k-means for scikit-learn."""

from skcluster._estimators.kernel_kmeans import KernelKMeans
from skcluster._estimators.lloyd_kmeans import LloydKMeans

__all__ = ["KernelKMeans", "LloydKMeans"]
__version__ = "0.1.0"

# Pickles name the classes by this public path, so that the private modules can move.
KernelKMeans.__module__ = LloydKMeans.__module__ = __name__
