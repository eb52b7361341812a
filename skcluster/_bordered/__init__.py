"""How a model with size limits or trimming labels a row."""

from skcluster._bordered.model import bordered

__all__ = ["bordered"]
