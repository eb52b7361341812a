"""Fast k-means and kernel k-means for scikit-learn."""

from skcluster._kernel_kmeans import KernelKMeans
from skcluster._lloyd_kmeans import LloydKMeans

__all__ = ["KernelKMeans", "LloydKMeans"]
__version__ = "0.1.0"
