"""Pictures of fitted models. They need matplotlib, which is the ``plot`` extra."""

from skcluster.plot._clusters import plot_clusters
from skcluster.plot._history import plot_history
from skcluster.plot._profiles import plot_profiles
from skcluster.plot._search import plot_search
from skcluster.plot._silhouette import plot_silhouette

__all__ = [
    "plot_clusters",
    "plot_history",
    "plot_profiles",
    "plot_search",
    "plot_silhouette",
]
