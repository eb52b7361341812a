"""What the clusters of a fitted model are, and numbers for them that last."""

from skcluster.inspection._describe import describe_clusters
from skcluster.inspection._description import Cluster, Description

__all__ = ["Cluster", "Description", "describe_clusters"]
