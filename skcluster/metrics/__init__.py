"""Ways to judge any clustering, and distances in a kernel's feature space."""

from skcluster.metrics._kernel import (
    kernel_distances,
    kernel_silhouette_samples,
    kernel_silhouette_score,
    normalized_distances,
)
from skcluster.metrics._scorer import make_cluster_scorer
from skcluster.metrics._separation import separation_score

__all__ = [
    "kernel_distances",
    "kernel_silhouette_samples",
    "kernel_silhouette_score",
    "make_cluster_scorer",
    "normalized_distances",
    "separation_score",
]
