"""What the clusters of a fitted model are, and numbers for them that last."""

from skcluster.inspection._describe import describe_clusters
from skcluster.inspection._description import Cluster, Description
from skcluster.inspection._numbering import align_clusters, sort_clusters

__all__ = [
    "Cluster",
    "Description",
    "align_clusters",
    "describe_clusters",
    "sort_clusters",
]
