"""The criterion behind `score` and `separation_score`."""

from skcluster._scoring.judge import Judge, score_labels
from skcluster._scoring.model import score_model
from skcluster._scoring.summary import (
    blank_summary,
    compact_summary,
    summarize,
    upgrade_summary,
)

__all__ = [
    "Judge",
    "blank_summary",
    "compact_summary",
    "score_labels",
    "score_model",
    "summarize",
    "upgrade_summary",
]
