"""Fast k-means and kernel k-means for scikit-learn."""

from skcluster._lloyd_kmeans import LloydKMeans

__all__ = ["LloydKMeans"]
__version__ = "0.1.0"
