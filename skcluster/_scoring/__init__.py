"""The criterion behind `score` and `separation_score`."""

from skcluster._scoring.criterion import score_labels
from skcluster._scoring.model import score_model, summarize

__all__ = ["score_labels", "score_model", "summarize"]
